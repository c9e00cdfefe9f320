"""Locate a block's printed lines in its text, to recover the hard breaks and the rejoined words between them.

A document stores only `text` and `lines`. They differ in white space, and in the hyphens of rejoined words.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from netra_ocr.document import Block, TextLine

__all__ = ["AlignedLine", "align_block", "align_lines", "move_rejoined_words"]

_WORD_REMAINDER_PATTERN = re.compile(r"\S*")


@dataclass(frozen=True)
class AlignedLine:
    """A printed line, which is `text[start:end]` of its block or cell.

    Attributes:
        is_hyphen_removed: Whether the text omits the line's final hyphen, and joins the word across the line break.
        has_hard_break: Whether a hard line break follows the line.
    """

    line: TextLine
    start: int = 0
    end: int = 0
    is_hyphen_removed: bool = False
    has_hard_break: bool = False


def align_lines(text: str, lines: Sequence[TextLine]) -> list[AlignedLine] | None:
    """Return the range of each of `lines` in `text`, or None if `text` has other content. A blank line's is empty."""
    offsets = [offset for offset, character in enumerate(text) if not character.isspace()]
    compact_text = "".join(text.split())
    aligned_lines = []
    position = 0
    end = 0
    for line in lines:
        compact_line = "".join(line.text.split())
        if not compact_line:
            aligned_lines.append(AlignedLine(line, end, end))
            continue
        is_hyphen_removed = not compact_text.startswith(compact_line, position)
        if is_hyphen_removed:
            compact_line = compact_line.removesuffix("-")
            if not compact_line or not compact_text.startswith(compact_line, position):
                return None
        start = offsets[position]
        position += len(compact_line)
        end = offsets[position - 1] + 1
        if is_hyphen_removed and not text[end : end + 1].strip():
            return None
        separator = text[end : offsets[position]] if position < len(offsets) else ""
        aligned_lines.append(AlignedLine(line, start, end, is_hyphen_removed, "\n" in separator))
    return aligned_lines if position == len(offsets) else None


def align_block(block: Block) -> Iterator[AlignedLine]:
    """Yield the lines of `block` in reading order. Lines that do not match their text have empty ranges."""
    for text, lines in _group_lines(block):
        yield from align_lines(text, lines) or map(AlignedLine, lines)


def move_rejoined_words(block: Block) -> Iterator[TextLine]:
    """Yield the lines of `block` in reading order, with each rejoined word whole on the line where it starts."""
    for text, lines in _group_lines(block):
        aligned_lines = align_lines(text, lines)
        if aligned_lines is None:
            yield from lines
            continue
        previous_end = 0
        for aligned in aligned_lines:
            start = max(aligned.start, previous_end)
            end = max(aligned.end, previous_end)
            if aligned.is_hyphen_removed and (remainder := _WORD_REMAINDER_PATTERN.match(text, end)):
                end = remainder.end()
            line = replace(aligned.line, text=text[start:end].strip())
            if aligned.start < start < aligned.end:
                line = _trim_quad(line, (start - aligned.start) / (aligned.end - aligned.start))
            yield line
            previous_end = end


def _group_lines(block: Block) -> Iterator[tuple[str, list[TextLine]]]:
    """Yield the text and the lines of a text block, or of each table cell that has lines."""
    if not block.rows:
        yield block.text, block.get_sorted_lines()
        return
    for cell, lines in itertools.groupby(block.get_sorted_lines(), key=lambda line: line.cell):
        yield block.rows[cell[0]][cell[1]] if cell else "", list(lines)


def _trim_quad(line: TextLine, fraction: float) -> TextLine:
    """Return `line` without the first `fraction` of its quad's length."""
    corners = np.reshape(line.quad, (4, 2)).astype(np.float64)
    corners[[0, 3]] += fraction * (corners[[1, 2]] - corners[[0, 3]])
    return replace(line, quad=tuple(corners.round().astype(int).ravel().tolist()))
