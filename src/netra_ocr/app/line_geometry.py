"""Positions of lines and words along the direction of their text, which may be rotated or skewed on the page."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netra_ocr.document import Box, TextLine, Word

__all__ = [
    "Axes",
    "Interval",
    "TextFrame",
    "WordRange",
    "compute_bbox",
    "create_added_line",
    "get_box_corners",
    "get_corners",
    "list_word_ranges",
    "locate_offset",
    "merge_intervals",
    "split_line",
]

_FloatArray = NDArray[np.float64]
# A (2, 2) matrix whose rows are the direction of the text and its downward normal.
Axes = _FloatArray


class Interval(NamedTuple):
    start: float
    end: float

    @property
    def center(self) -> float:
        return (self.start + self.end) / 2

    @property
    def length(self) -> float:
        return self.end - self.start

    def measure_overlap(self, other: "Interval") -> float:
        """Return the length of the intersection. For disjoint intervals it is minus their distance."""
        return min(self.end, other.end) - max(self.start, other.start)


class WordRange(NamedTuple):
    """A word, which is `line.text[start:end]`, and the fractions of the line's length that it covers."""

    word: Word
    start: int
    end: int
    fractions: Interval


class TextFrame:
    """Coordinates in which `lines` run from left to right on average."""

    def __init__(self, lines: Sequence[TextLine]) -> None:
        x, y = np.sum([np.zeros(2), *(get_corners(line)[1] - get_corners(line)[0] for line in lines)], axis=0)
        length = float(np.hypot(x, y))
        self.axes: Axes = np.array([[x, y], [-y, x]]) / length if length else np.eye(2)

    def project(self, points: _FloatArray) -> tuple[Interval, Interval]:
        """Return the horizontal and the vertical extent of `points`, which are in pixels of the page."""
        xs, ys = (points @ self.axes.T).T
        return Interval(float(xs.min()), float(xs.max())), Interval(float(ys.min()), float(ys.max()))

    def get_x_interval(self, line: TextLine) -> Interval:
        return self.project(get_corners(line))[0]

    def get_y_interval(self, line: TextLine) -> Interval:
        return self.project(get_corners(line))[1]

    def get_word_intervals(self, line: TextLine) -> list[tuple[WordRange, Interval]]:
        """Return each word of `line` with its horizontal extent."""
        left, right = self.get_x_interval(line)
        return [
            (item, Interval(*(left + fraction * (right - left) for fraction in item.fractions)))
            for item in list_word_ranges(line)
        ]

    def get_page_corners(self, xs: Interval, ys: Interval) -> _FloatArray:
        """Return the corners of a box of this frame, in pixels of the page."""
        return np.array([[xs.start, ys.start], [xs.end, ys.start], [xs.end, ys.end], [xs.start, ys.end]]) @ self.axes


def get_corners(line: TextLine) -> _FloatArray:
    """Return the (4, 2) corners of `line`, clockwise from the top left of its text."""
    return np.reshape(line.quad, (4, 2)).astype(np.float64)


def get_box_corners(box: Box) -> _FloatArray:
    x0, y0, x1, y1 = box
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], np.float64)


def compute_bbox(points: _FloatArray | Sequence[Box]) -> Box:
    """Return the bounding box of points or of boxes."""
    rounded = np.reshape(points, (-1, 2)).round().astype(int)
    x0, y0 = rounded.min(axis=0).tolist()
    x1, y1 = rounded.max(axis=0).tolist()
    return x0, y0, x1, y1


def _format_quad(corners: _FloatArray) -> tuple[int, ...]:
    return tuple(corners.round().astype(int).ravel().tolist())


def create_added_line(text: str, corners: _FloatArray, cell: tuple[int, int] | None = None) -> TextLine:
    """Return a line that was not recognized, and that the user types."""
    return TextLine(text, compute_bbox(corners), confidence=1.0, quad=_format_quad(corners), cell=cell, review="added")


def merge_intervals(intervals: Iterable[Interval]) -> list[Interval]:
    """Return the union of `intervals` as sorted, disjoint intervals."""
    merged: list[Interval] = []
    for interval in sorted(intervals):
        if merged and interval.start <= merged[-1].end:
            merged[-1] = Interval(merged[-1].start, max(merged[-1].end, interval.end))
        else:
            merged.append(interval)
    return merged


def list_word_ranges(line: TextLine) -> list[WordRange]:
    """Locate the words of `line`. A word without a box of its own is located by its character offsets."""
    offsets = [offset for offset, character in enumerate(line.text) if not character.isspace()]
    frame = TextFrame([line])
    line_xs = frame.get_x_interval(line)
    ranges = []
    position = 0
    for word in line.get_words():
        if not word.text:
            continue
        start = offsets[position]
        position += len(word.text)
        end = offsets[position - 1] + 1
        if word.bbox == line.bbox or not line_xs.length:
            fractions = [start / len(line.text), end / len(line.text)]
        else:
            word_xs, _ = frame.project(get_box_corners(word.bbox))
            fractions = ((np.array(word_xs) - line_xs.start) / line_xs.length).clip(0, 1).tolist()
        ranges.append(WordRange(word, start, end, Interval(*fractions)))
    return ranges


def locate_offset(line: TextLine, offset: int) -> Interval:
    """Return the fractions of the line's length at which `text[:offset]` ends and `text[offset:]` starts."""
    previous_end = 0.0
    for item in list_word_ranges(line):
        if offset <= item.start:
            return Interval(previous_end, item.fractions.start)
        if offset < item.end:
            fraction = item.fractions.start + item.fractions.length * (offset - item.start) / (item.end - item.start)
            return Interval(fraction, fraction)
        previous_end = item.fractions.end
    return Interval(previous_end, 1.0)


def split_line(line: TextLine, offset: int) -> tuple[TextLine, TextLine]:
    """Return the parts of `line` before and after the character `offset`, each with its words and its own quad."""
    gap = locate_offset(line, offset)
    ranges = list_word_ranges(line)

    def create_part(start: int, end: int, fractions: Interval) -> TextLine:
        top_left, top_right, bottom_right, bottom_left = get_corners(line)
        top = [top_left + fraction * (top_right - top_left) for fraction in fractions]
        bottom = [bottom_left + fraction * (bottom_right - bottom_left) for fraction in fractions]
        corners = np.array([*top, *reversed(bottom)])
        words = [item.word for item in ranges if start <= item.start and item.end <= end]
        return replace(
            line,
            text=line.text[start:end].strip(),
            bbox=compute_bbox(corners),
            quad=_format_quad(corners),
            words=[word for word in words if word.bbox != line.bbox],
        )

    return create_part(0, offset, Interval(0, gap.start)), create_part(offset, len(line.text), Interval(gap.end, 1))
