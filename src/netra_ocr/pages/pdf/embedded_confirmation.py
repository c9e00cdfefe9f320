"""Decide for each line whether the pixels confirm the text that a PDF embeds for it."""

import difflib
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np
import pheasa

from netra_ocr.document import TextLine
from netra_ocr.pages.detection.types import ImageArray
from netra_ocr.pages.pdf.embedded_lines import join_glyphs
from netra_ocr.processing.decoding_ctc import merge_overlap_duplicates
from netra_ocr.processing.decoding_vocabulary import BLANK
from netra_ocr.processing.line_decoder import LineDecoder, LineResult
from netra_ocr.tokenization.normalization import normalize

if TYPE_CHECKING:
    from netra_ocr.pages.pdf.embedded_glyphs import Glyph

__all__ = ["DRAWN_BULLET", "EmbeddedTextConfirmer", "is_well_formed"]

DRAWN_BULLET = "• "
_KHMER = re.compile("[\u1780-\u17ff\u19e0-\u19ff]")
_KHMER_LETTER = re.compile("[\u1780-\u17d3]")
_NON_KHMER_WORD = re.compile(r"[^\W_\u1780-\u17ff]{3,}")
_LEADER = re.compile(r"([._-])\1{2,}")
_LEADER_LENGTH = 3
# Control, private-use, surrogate and unassigned code points.
_INVALID_CATEGORIES = {"Cc", "Co", "Cs", "Cn"}
_CONFUSABLE_GROUPS = ("lI1|ı", "oO0°", "cC", "sS", "uU", "vV", "wW", "xX×", "zZ", "'‘’`′", '"“”', "-‐‑‒–—―−", "•·●∙▪■◦")
_CONFUSABLES = str.maketrans({character: group[0] for group in _CONFUSABLE_GROUPS for character in group} | {"m": "rn"})
_COMBINING_ACCENTS = re.compile("[\u0300-\u036f\u200c\u200d\ufe00-\ufe0f]")
_UNKNOWN = "\ufffd"

# A line is unconfirmed if more than this fraction of it could not be checked against the pixels.
_MAX_UNCHECKED_FRACTION = 0.5
# A symbol outside the alphabet may be recognized as this many characters, as ¾ is as 3/4.
_MAX_CHARACTERS_PER_SYMBOL = 3
# More consecutive letters outside the alphabet than this are a wrong mapping if the pixels are legible as others.
_MAX_UNKNOWN_LETTERS = 2
_LEGIBLE_CONFIDENCE = 0.9
# Any other difference is accepted only where the recognizer's confidence is at most `_CERTAIN_CONFIDENCE`, and the
# pixels make the embedded text at least `_MIN_LIKELIHOOD_RATIO` times as likely as the recognized text.
_MIN_LIKELIHOOD_RATIO = 0.01
_CERTAIN_CONFIDENCE = 0.8
_MAX_SCORED_DIFFERENCES = 3
# Keeps logarithms finite.
_MIN_PROBABILITY = 1e-30


def is_well_formed(text: str) -> bool:
    """Return whether `text` has only assigned characters, and Khmer clusters that are valid and in logical order."""
    compact = "".join(text.replace("\u200b", "").split())
    if not compact or _UNKNOWN in compact:
        return False
    if any(unicodedata.category(character) in _INVALID_CATEGORIES for character in compact):
        return False
    if not _KHMER.search(compact):
        return True
    spaced = " ".join(text.replace("\u200b", "").split())
    is_ordered = pheasa.normalize(spaced, preserve_coeng_da=True) == unicodedata.normalize("NFC", spaced)
    return is_ordered and not pheasa.validate(normalize(spaced))


def _fold_character(character: str) -> str:
    """Map a character to a form that it shares with those that look like it."""
    decomposed = unicodedata.normalize("NFKD", character.translate(_CONFUSABLES))
    return "".join(_COMBINING_ACCENTS.sub("", decomposed).replace("⁄", "/").translate(_CONFUSABLES).split())


@dataclass(frozen=True)
class _FoldedCharacter:
    """One folded character, and the index of the character that it came from."""

    folded: str
    index: int


def _fold_text(text: str) -> list[_FoldedCharacter]:
    """Fold `text` for comparison. White space is dropped, and leaders such as `......` are cut to one length."""
    units = [
        _FoldedCharacter(folded, index) for index, character in enumerate(text) for folded in _fold_character(character)
    ]
    for leader in reversed(list(_LEADER.finditer("".join(unit.folded for unit in units)))):
        del units[leader.start() + _LEADER_LENGTH : leader.end()]
    return units


def _align_units(recognized: list[_FoldedCharacter], embedded: list[_FoldedCharacter]) -> difflib.SequenceMatcher[str]:
    recognized_characters = [unit.folded for unit in recognized]
    return difflib.SequenceMatcher(None, recognized_characters, [unit.folded for unit in embedded], autojunk=False)


def _has_different_digits(first: str, second: str) -> bool:
    first_digits = [int(character) for character in first if character.isdecimal()]
    second_digits = [int(character) for character in second if character.isdecimal()]
    return bool(first_digits and second_digits) and first_digits != second_digits


def _compute_ctc_log_likelihood(probabilities: np.ndarray, labels: Sequence[int]) -> float:
    """The CTC forward algorithm over `[frames, classes]` probabilities."""
    states = np.full(2 * len(labels) + 1, BLANK)
    states[1::2] = labels
    can_skip = states[2:] != states[:-2]
    log_probabilities = np.log(np.maximum(probabilities[:, states], _MIN_PROBABILITY), dtype=np.float64)
    forward = np.full(len(states), -np.inf)
    forward[:2] = log_probabilities[0, :2]
    for frame in log_probabilities[1:]:
        total = forward.copy()
        total[1:] = np.logaddexp(total[1:], forward[:-1])
        total[2:] = np.logaddexp(total[2:], np.where(can_skip, forward[:-2], -np.inf))
        forward = total + frame
    return float(np.logaddexp.reduce(forward[-2:]))


class EmbeddedTextConfirmer:
    """Replaces recognized text by a PDF's own text where the two agree.

    Args:
        line_decoder: The model that recognized the lines.
        allowed: If given, embedded text with any other character is not used.
    """

    def __init__(self, line_decoder: LineDecoder, allowed: str | None = None) -> None:
        self._line_decoder = line_decoder
        self._allowed = None if allowed is None else set(allowed + " ")
        vocabulary = line_decoder.vocabulary
        single_unit_tokens = [units for units in vocabulary.token_units if len(units) == 1]
        self._label_by_text = {vocabulary.decode_units(units): units[0] for units in single_unit_tokens}
        self._max_label_length = max(map(len, self._label_by_text))
        self._alphabet = set("".join(self._label_by_text))

    def revise_line(self, line: TextLine, glyphs: Sequence["Glyph"], result: LineResult, crop: ImageArray) -> None:
        """Give `line` the text of `glyphs`, in place, as far as `crop`, which was recognized as `result`, shows it."""
        text = join_glyphs(glyphs)
        if not text:
            return
        # Browsers draw a list's bullets as shapes, so they are in the pixels only.
        has_drawn_bullet = result.text.startswith(DRAWN_BULLET) and text[0].isalnum()
        prefix = DRAWN_BULLET if has_drawn_bullet else ""
        appearance = prefix + normalize(join_glyphs(glyphs, mark_superscripts=True))
        if is_well_formed(text) and self.is_confirmed(appearance, result, crop):
            line.text = prefix + normalize(text)
            line.confidence = 1.0
            line.embedded = True
        else:
            line.text = self.substitute_confirmed_words(text, line.text)

    def is_confirmed(self, text: str, result: LineResult, crop: ImageArray) -> bool:
        """Return whether `crop`, which was recognized as `result`, shows the normalized `text`."""
        if not self._is_allowed(text):
            return False
        embedded = _fold_text(text)
        recognized = _fold_text(result.text)
        confidences = [cluster.confidence for cluster in result.clusters for _ in cluster.text]
        unchecked_count = 0
        added_text = ""
        removed_text = ""
        alternatives = []
        opcodes = _align_units(recognized, embedded).get_opcodes()
        for operation, recognized_start, recognized_end, embedded_start, embedded_end in opcodes:
            if operation == "equal":
                continue
            start, end = _find_character_range(recognized, recognized_start, recognized_end, len(result.text))
            text_start, text_end = _find_character_range(embedded, embedded_start, embedded_end, len(text))
            replacement = text[text_start:text_end]
            if self._is_outside_alphabet(replacement, result.text, start, end, confidences):
                unchecked_count += len(replacement)
                continue
            added_text += replacement
            removed_text += result.text[start:end]
            # The uncertainty about a missing character lowers the confidence of one of its neighbors.
            local_confidences = confidences[start:end] or confidences[max(start - 1, 0) : end + 1]
            if min(local_confidences, default=0.0) > _CERTAIN_CONFIDENCE:
                return False
            alternatives.append(result.text[:start] + replacement + result.text[end:])
        if unchecked_count > max(1, _MAX_UNCHECKED_FRACTION * len(embedded)):
            return False
        if len(alternatives) > _MAX_SCORED_DIFFERENCES or _has_different_digits(added_text, removed_text):
            return False
        return not alternatives or self._are_likely(alternatives, result.text, crop)

    def substitute_confirmed_words(self, text: str, recognized_text: str) -> str:
        """Return `recognized_text` with each non-Khmer word of `text` that it matches up to confusable characters.

        A line that mixes a legacy Khmer font with a Latin one is never confirmed, but its Latin words are correct.
        """
        embedded = _fold_text(text)
        recognized = _fold_text(recognized_text)
        aligned_indices = {}
        for block in _align_units(recognized, embedded).get_matching_blocks():
            aligned_indices.update({block.b + offset: block.a + offset for offset in range(block.size)})
        for word in reversed(list(_NON_KHMER_WORD.finditer(text))):
            indices = [index for index, unit in enumerate(embedded) if word.start() <= unit.index < word.end()]
            if not indices or not all(index in aligned_indices for index in indices):
                continue
            first = aligned_indices[indices[0]]
            last = aligned_indices[indices[-1]]
            start, end = _find_character_range(recognized, first, last + 1, len(recognized_text))
            is_whole_match = len(_fold_text(recognized_text[start:end])) == len(indices)
            if is_whole_match and is_well_formed(word[0]) and self._is_allowed(word[0]):
                recognized_text = recognized_text[:start] + normalize(word[0]) + recognized_text[end:]
        return recognized_text

    def _is_allowed(self, text: str) -> bool:
        return self._allowed is None or self._allowed.issuperset(text)

    def _is_outside_alphabet(
        self, replacement: str, recognized_text: str, start: int, end: int, confidences: list[float]
    ) -> bool:
        """Return whether `recognized_text[start:end]` may stand for characters that the model cannot output."""
        characters = "".join(replacement.split())
        recognized = "".join(recognized_text[start:end].split())
        if not characters or _KHMER.search(characters) or any(map(str.isdecimal, characters)):
            return False
        if recognized and set(recognized) == {_UNKNOWN} and not characters.isascii():
            return True
        if any(character.isascii() for character in characters):
            return False
        # Accented letters and symbols are rare in training, so a low-confidence result is no evidence either.
        is_legible = end > start and fmean(confidences[start:end]) > _LEGIBLE_CONFIDENCE
        if is_legible and self._alphabet.issuperset(characters):
            return False
        letter_count = sum(unicodedata.category(character)[0] in "LM" for character in characters)
        # Broken Khmer fonts map their subscripts and ligatures to arbitrary letters and symbols.
        if letter_count and _KHMER_LETTER.search(recognized_text[max(start - 1, 0) : end + 1]):
            return False
        if _KHMER_LETTER.search(recognized) or (is_legible and any(map(str.isdecimal, recognized))):
            return False
        if is_legible:
            max_length = letter_count + _MAX_CHARACTERS_PER_SYMBOL * (len(characters) - letter_count)
            return letter_count <= _MAX_UNKNOWN_LETTERS and len(recognized) <= max_length
        return len(recognized) <= _MAX_CHARACTERS_PER_SYMBOL * len(characters)

    def _are_likely(self, alternatives: list[str], recognized_text: str, crop: ImageArray) -> bool:
        """Return whether the CTC likelihood of each alternative is close enough to that of `recognized_text`."""
        label_sequences = []
        for text in (recognized_text, *alternatives):
            labels = self._encode_text(text)
            if labels is None:
                return False
            label_sequences.append(labels)
        chunker = self._line_decoder.chunker
        line = chunker.preprocess(crop)
        if len(line.chunks) > self._line_decoder.max_chunks:
            return False
        probabilities = np.array(self._line_decoder.backend.encode([line.chunks])[0].ctc_probabilities)
        frames_per_chunk = len(probabilities) // len(line.chunks)
        overlap_frame_count = frames_per_chunk * chunker.overlap // chunker.width
        merge_overlap_duplicates(probabilities, frames_per_chunk, overlap_frame_count)
        # White space is not compared, so a space counts as a blank.
        probabilities[:, BLANK] += probabilities[:, self._line_decoder.vocabulary.space]
        baseline, *scores = (_compute_ctc_log_likelihood(probabilities, labels) for labels in label_sequences)
        return min(scores) - baseline >= math.log(_MIN_LIKELIHOOD_RATIO)

    def _encode_text(self, text: str) -> list[int] | None:
        """Return the CTC labels of `text` without its spaces, or None if the model cannot output it."""
        remaining = "".join(text.split())
        labels = []
        while remaining:
            prefixes = (remaining[:length] for length in range(self._max_label_length, 0, -1))
            prefix = next((prefix for prefix in prefixes if prefix in self._label_by_text), None)
            if prefix is None:
                return None
            labels.append(self._label_by_text[prefix])
            remaining = remaining[len(prefix) :]
        return labels


def _find_character_range(units: list[_FoldedCharacter], start: int, end: int, text_length: int) -> tuple[int, int]:
    """Return the range of the original text that `units[start:end]` came from."""
    first = units[start].index if start < len(units) else text_length
    if end <= start:
        return first, first
    return first, units[end - 1].index + 1
