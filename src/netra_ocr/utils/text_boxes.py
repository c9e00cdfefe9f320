"""Estimate the boxes of a line's words from the boxes of an earlier version of its text, without the image."""

import difflib
import itertools
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netra_ocr.utils.character_widths import estimate_advances

__all__ = ["TextBox", "TransferredBox", "estimate_character_widths", "transfer_boxes"]

_NARROW_CHARACTERS = frozenset("ijlftrI.,:;'!|()-/")
# Relative to the width of a digit.
_NARROW_WIDTH = 0.55
_UPPERCASE_WIDTH = 1.3
_COENG = "\u17d2"
# The alignment takes quadratic time, so a longer difference is treated as one replacement.
_MAX_ALIGNED_LENGTH = 1000

# `[count, 4, 2]`: the x and y of the top left, top right, bottom right and bottom left corners of each text.
_Quads = NDArray[np.float64]
_Opcode = tuple[str, int, int, int, int]


class TextBox(NamedTuple):
    """Text without white space, and its axis-aligned bounding box."""

    text: str
    bbox: tuple[int, int, int, int]


class TransferredBox(NamedTuple):
    """A word, its estimated box, and the indices of the boxes that it overlaps."""

    text: str
    bbox: tuple[int, int, int, int]
    source_indices: list[int]


def estimate_character_widths(text: str) -> list[float]:
    """Return each character's width relative to a digit's. Spaces, marks and subscripts have none."""
    widths = []
    for previous, character in itertools.pairwise(" " + text):
        if character == " " or previous == _COENG or unicodedata.category(character) == "Mn":
            widths.append(0.0)
        elif character in _NARROW_CHARACTERS or unicodedata.category(character) == "Mc":
            widths.append(_NARROW_WIDTH)
        else:
            widths.append(_UPPERCASE_WIDTH if character.isupper() else 1.0)
    return widths


def transfer_boxes(sources: Sequence[TextBox], text: str, quad: Sequence[int]) -> list[TransferredBox]:
    """Return a box for each word of `text`, by aligning its characters with those of `sources`.

    An unchanged word gets its source's box. Other characters divide the area of those that they replace.

    Args:
        sources: The earlier text, in reading order. If it is empty, the words divide `quad`.
        text: The line's current text.
        quad: The line's corners, as in `TextLine.quad`.
    """
    words = text.split()
    line_quad = np.reshape(quad, (4, 2)).astype(np.float64)
    corner_indices = _get_corner_indices(line_quad)
    source_boxes = np.reshape([source.bbox for source in sources], (-1, 4)).astype(np.float64)
    source_quads = [
        _divide_quad(box[corner_indices], source.text) for source, box in zip(sources, source_boxes, strict=True)
    ]
    old_quads = np.concatenate([np.empty((0, 4, 2)), *source_quads])
    old_owners = [index for index, source in enumerate(sources) for _ in source.text]

    spaced_text = " ".join(words)
    offsets = [offset for offset, character in enumerate(spaced_text) if character != " "]
    new_quads = np.zeros((len(spaced_text), 4, 2))
    new_owners: list[int | None] = [None] * len(spaced_text)
    old_text = "".join(source.text for source in sources)
    for _, old_start, old_end, new_start, new_end in _align_characters(old_text, "".join(words)):
        targets = offsets[new_start:new_end]
        if len(targets) == old_end - old_start:
            new_quads[targets] = old_quads[old_start:old_end]
        elif targets:
            region = _get_region(old_quads, old_start, old_end, line_quad)
            new_quads[targets[0] : targets[-1] + 1] = _divide_quad(region, spaced_text[targets[0] : targets[-1] + 1])
        if old_end > old_start:
            for position, target in enumerate(targets):
                new_owners[target] = old_owners[old_start + position * (old_end - old_start) // len(targets)]

    boxes = []
    start = 0
    for word in words:
        word_offsets = range(start, start + len(word))
        # A character that was inserted into a word is within that word's ink, not in the gap beside it.
        located_offsets = [offset for offset in word_offsets if new_owners[offset] is not None]
        source_indices = sorted({owner for offset in word_offsets if (owner := new_owners[offset]) is not None})
        boxes.append(TransferredBox(word, _get_bbox(new_quads[located_offsets or list(word_offsets)]), source_indices))
        start += len(word) + 1
    return boxes


def _get_corner_indices(line_quad: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return the indices that turn an x0, y0, x1, y1 box into a quad whose text runs as that of `line_quad` does."""
    x_extent, y_extent = line_quad[1] - line_quad[0]
    quarter_turns = round(np.arctan2(y_extent, x_extent) / (np.pi / 2))
    return np.roll([[0, 1], [2, 1], [2, 3], [0, 3]], -quarter_turns, axis=0)


def _divide_quad(quad: NDArray[np.float64], text: str) -> _Quads:
    """Divide `quad` among the characters of `text` in proportion to their widths."""
    widths = np.array(estimate_advances(text))
    fractions = np.append(0, np.cumsum(widths) / widths.sum())[:, None]
    top = quad[0] + fractions * (quad[1] - quad[0])
    bottom = quad[3] + fractions * (quad[2] - quad[3])
    return np.stack([top[:-1], top[1:], bottom[1:], bottom[:-1]], axis=1)


def _align_characters(old_text: str, new_text: str) -> list[_Opcode]:
    """Return the opcodes of `difflib.SequenceMatcher`."""
    prefix_length = _count_common_prefix(old_text, new_text)
    suffix_length = _count_common_prefix(old_text[prefix_length:][::-1], new_text[prefix_length:][::-1])
    old_end = len(old_text) - suffix_length
    new_end = len(new_text) - suffix_length
    opcodes: list[_Opcode] = [("equal", 0, prefix_length, 0, prefix_length)]
    if max(old_end, new_end) - prefix_length > _MAX_ALIGNED_LENGTH:
        opcodes.append(("replace", prefix_length, old_end, prefix_length, new_end))
    else:
        matcher = difflib.SequenceMatcher(None, old_text[prefix_length:old_end], new_text[prefix_length:new_end], False)
        for operation, *indices in matcher.get_opcodes():
            old_start, old_stop, new_start, new_stop = (index + prefix_length for index in indices)
            opcodes.append((operation, old_start, old_stop, new_start, new_stop))
    return [*opcodes, ("equal", old_end, len(old_text), new_end, len(new_text))]


def _count_common_prefix(first: str, second: str) -> int:
    mismatches = (index for index, (left, right) in enumerate(zip(first, second, strict=False)) if left != right)
    return next(mismatches, min(len(first), len(second)))


def _get_region(quads: _Quads, start: int, end: int, line_quad: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the quad of `quads[start:end]`, or for an empty range the gap before `quads[start]`."""
    if end > start:
        left_edge = quads[start, [0, 3]]
        right_edge = quads[end - 1, [1, 2]]
    else:
        left_edge = quads[start - 1, [1, 2]] if start > 0 else line_quad[[0, 3]]
        right_edge = quads[start, [0, 3]] if start < len(quads) else line_quad[[1, 2]]
    return np.array([left_edge[0], right_edge[0], right_edge[1], left_edge[1]])


def _get_bbox(quads: _Quads) -> tuple[int, int, int, int]:
    """Return the rounded bounding box, which is at least 1 px wide and high."""
    x0, y0 = quads.min(axis=(0, 1)).round().astype(int).tolist()
    x1, y1 = quads.max(axis=(0, 1)).round().astype(int).tolist()
    return x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)
