"""Word-level metrics: which recognized words are correct, and how well confidences predict that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from netra_ocr.evaluation.metric import normalize_for_scoring

__all__ = ["CalibrationBin", "bin_confidences", "compute_calibration_error", "find_correct_words"]

_BIN_COUNT = 10


class CalibrationBin(NamedTuple):
    """One bar of a reliability diagram."""

    min_confidence: float
    word_count: int
    mean_confidence: float
    accuracy: float


def find_correct_words(words: Sequence[str], label: str) -> list[bool]:
    """Return whether each of a line's `words` has no edit in the Levenshtein alignment with `label`.

    Spaces are ignored, as in the character error rate. Text that is missing between two words counts against the one
    to which the label attaches it. A whole missing word counts against neither.
    """
    normalized_words = [normalize_for_scoring(word) for word in words]
    owners = [index for index, word in enumerate(normalized_words) for _ in word]
    label_words = [normalize_for_scoring(word) for word in label.split()]
    label_owners = [index for index, word in enumerate(label_words) for _ in word]
    is_correct = [True] * len(words)
    for opcode in Levenshtein.opcodes("".join(normalized_words), "".join(label_words)):
        if opcode.tag == "equal":
            continue
        wrong_indices = owners[opcode.src_start : opcode.src_end]
        if opcode.tag == "insert":
            if opcode.src_start > 0 and _is_inside_word(label_owners, opcode.dest_start):
                wrong_indices.append(owners[opcode.src_start - 1])
            if opcode.src_start < len(owners) and _is_inside_word(label_owners, opcode.dest_end):
                wrong_indices.append(owners[opcode.src_start])
            if _is_inside_word(owners, opcode.src_start):
                wrong_indices.append(owners[opcode.src_start])
        for index in wrong_indices:
            is_correct[index] = False
    return is_correct


def _is_inside_word(word_indices: list[int], offset: int) -> bool:
    """Whether the characters before and after `offset` are in one word."""
    return 0 < offset < len(word_indices) and word_indices[offset - 1] == word_indices[offset]


def bin_confidences(confidences: Sequence[float], is_correct: Sequence[bool]) -> list[CalibrationBin]:
    """Return the nonempty bins of ten that have equal widths."""
    confidence_array = np.array(confidences)
    outcomes = np.array(is_correct)
    bin_indices = np.minimum(confidence_array * _BIN_COUNT, _BIN_COUNT - 1).astype(int)
    bins = []
    for index in np.unique(bin_indices).tolist():
        is_member = bin_indices == index
        mean_confidence = float(confidence_array[is_member].mean())
        accuracy = float(outcomes[is_member].mean())
        bins.append(CalibrationBin(index / _BIN_COUNT, int(is_member.sum()), mean_confidence, accuracy))
    return bins


def compute_calibration_error(confidences: Sequence[float], is_correct: Sequence[bool]) -> float:
    """Return the expected calibration error: the mean over words of their bin's `|accuracy - mean_confidence|`."""
    bins = bin_confidences(confidences, is_correct)
    return sum(item.word_count * abs(item.accuracy - item.mean_confidence) for item in bins) / max(len(confidences), 1)
