"""Splice one corrected line into the text of its block or cell, and keep the hard breaks and the rejoined words."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netra_ocr.document import TextLine
from netra_ocr.exporters.line_alignment import AlignedLine, align_lines
from netra_ocr.pages.layout.line_joining import join_wrapped_rows

__all__ = ["join_texts", "splice_line"]


@dataclass(frozen=True)
class _Junction:
    """How the text passes from one line to the next."""

    separator: str
    is_hyphen_removed: bool = False

    def join(self, left_text: str, right_text: str) -> str:
        return (left_text.removesuffix("-") if self.is_hyphen_removed else left_text) + self.separator + right_text


def splice_line(text: str, lines: Sequence[TextLine], index: int, new_line: TextLine) -> str:
    """Return `text`, which is the joined text of `lines`, with `new_line` in place of `lines[index]`."""
    old_line = lines[index]
    if new_line.text == old_line.text:
        return text
    aligned_lines = align_lines(text, lines)
    if aligned_lines is None:
        # The JSON was edited, and its `text` no longer matches its `lines`.
        if old_line.text and text.count(old_line.text) == 1:
            return text.replace(old_line.text, new_line.text)
        return _join_lines([*lines[:index], new_line, *lines[index + 1 :]])

    current = aligned_lines[index]
    previous = next((item for item in reversed(aligned_lines[:index]) if item.start < item.end), None)
    following = next((item for item in aligned_lines[index + 1 :] if item.start < item.end), None)
    head = ""
    if previous:
        head = text[: previous.end] + ("-" if previous.is_hyphen_removed else "")
    tail = text[following.start :] if following else ""
    result = _format_line(text, current, new_line.text)

    # Where the line is or was empty, the text has only one junction between its neighbors.
    has_hard_break = bool(previous and following and "\n" in text[previous.end : following.start])
    if not result:
        if previous and following:
            return _create_junction(previous.line, following.line, has_hard_break).join(head, tail)
        return head + tail
    was_empty = current.start == current.end
    if following:
        if was_empty:
            junction = _create_junction(new_line, following.line, has_hard_break)
        else:
            junction = _update_junction(text, current, following, new_line, following.line)
        result = junction.join(result, tail)
    if previous:
        if was_empty:
            junction = _create_junction(previous.line, new_line, has_hard_break)
        else:
            junction = _update_junction(text, previous, current, previous.line, new_line)
        result = junction.join(head, result)
    return result


def join_texts(left_text: str, left: TextLine, right: TextLine, right_text: str) -> str:
    """Join a text that ends with the line `left` to one that starts with the line `right`, without a hard break."""
    return _create_junction(left, right).join(left_text, right_text)


def _format_line(text: str, aligned: AlignedLine, new_text: str) -> str:
    """Return `new_text` as it appears in `text`. The characters of a row of comb boxes are joined without spaces."""
    old_tokens = aligned.line.text.split()
    new_tokens = new_text.split()
    is_comb = len(old_tokens) > 1 and len(text[aligned.start : aligned.end].split()) == 1
    has_same_spacing = len(new_tokens) == len(old_tokens) or all(len(token) == 1 for token in new_tokens)
    return "".join(new_tokens) if is_comb and has_same_spacing else new_text.strip()


def _update_junction(
    text: str, left: AlignedLine, right: AlignedLine, new_left: TextLine, new_right: TextLine
) -> _Junction:
    """Return the junction between two consecutive lines of `text`, after one of them was corrected."""
    stored = _Junction(text[left.end : right.start], left.is_hyphen_removed)
    old_words = (left.line.text.split()[-1], right.line.text.split()[0])
    new_words = (new_left.text.split()[-1], new_right.text.split()[0])
    if new_words == old_words:
        return stored
    if stored.is_hyphen_removed:
        word_start, word_end = new_words
        is_still_valid = word_start.endswith("-") and word_start[-2:-1].isalpha() and word_end[0].isalpha()
    else:
        # Layout analysis chose this separator from the page's geometry, and not from the words.
        is_geometric = bool(stored.separator) or _is_same_row(left.line, right.line)
        is_still_valid = is_geometric and stored != _create_junction(left.line, right.line)
    return stored if is_still_valid else _create_junction(new_left, new_right)


def _create_junction(left: TextLine, right: TextLine, has_hard_break: bool = False) -> _Junction:
    """Lines of one row are joined with a space, and other lines as a soft wrap unless `has_hard_break`."""
    if _is_same_row(left, right):
        return _Junction(" ")
    if has_hard_break:
        return _Junction("\n")
    rows = [left.text.strip(), right.text.strip()]
    length_change = len(join_wrapped_rows(rows)) - sum(map(len, rows))
    return _Junction(" " if length_change > 0 else "", is_hyphen_removed=length_change < 0)


def _join_lines(lines: Sequence[TextLine]) -> str:
    lines = [line for line in lines if line.text.strip()]
    text = lines[0].text.strip() if lines else ""
    for left, right in itertools.pairwise(lines):
        text = _create_junction(left, right).join(text, right.text.strip())
    return text


def _is_same_row(left: TextLine, right: TextLine) -> bool:
    """Return whether the center of the left edge of `right` is between the top and the bottom edge of `left`."""
    _, top_right, bottom_right, _ = np.reshape(left.quad, (4, 2))
    top_left, _, _, bottom_left = np.reshape(right.quad, (4, 2))
    down = (bottom_right - top_right).astype(np.float64)
    left_center = (top_left + bottom_left) / 2
    return bool(0 <= down @ (left_center - top_right) < down @ down)
