"""The inputs and results of layout analysis. Their boxes are on the orientation-corrected, deskewed page."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from netra_ocr.document import CellSpan, TextLine
from netra_ocr.pages.amounts import starts_with_signed_amount
from netra_ocr.pages.detection.types import ImageArray
from netra_ocr.pages.layout.labels import Alignment

__all__ = [
    "Element",
    "Figure",
    "LayoutBox",
    "Segment",
    "TableBlock",
    "TextBlock",
    "TextElement",
    "compute_bounds",
    "group_into_rows",
    "is_number",
    "starts_list_item",
]

_NUMBER = re.compile(r"(?:[-−–—+(]|\([-+]\))?\s*[$€៛]?\s*[\d.,:/ ]*\d[\d.,:/ ]*[%$៛)]?|[-–—]+")
_LIST_MARKER = re.compile(
    r"[•·]|[-–—*+](?!\d)|\(?(\d{1,2}(\.\d{1,2})*|[ក-ឈ]) ?[.)/-](?!\d|[ក-អ]\.)|\(?([a-z]|[ivx]+)[.)] "
)
_MIN_AREA = 1e-6
# For segments in one row, in line heights.
_MAX_HORIZONTAL_OVERLAP = 0.4
_MAX_CENTERLINE_OFFSET = 0.45
# For a superscript, as multiples of its line's height.
_MAX_SUPERSCRIPT_HEIGHT = 0.75
_MAX_SUPERSCRIPT_WIDTH = 2.0


@dataclass(eq=False)
class LayoutBox:
    """An axis-aligned box. Boxes are compared and hashed by identity."""

    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def center_x(self) -> float:
        return (self.x0 + self.x1) / 2

    @property
    def center_y(self) -> float:
        return (self.y0 + self.y1) / 2

    def contains(self, x: float, y: float) -> bool:
        return self.x0 <= x <= self.x1 and self.y0 <= y <= self.y1

    def compute_overlap_ratio(self, other: "LayoutBox") -> float:
        """Return the fraction of this box's area that is inside `other`."""
        overlap_width = max(min(self.x1, other.x1) - max(self.x0, other.x0), 0)
        overlap_height = max(min(self.y1, other.y1) - max(self.y0, other.y0), 0)
        return overlap_width * overlap_height / max(self.width * self.height, _MIN_AREA)


@dataclass(eq=False)
class TextElement(LayoutBox):
    """One recognized line, or several in one row.

    Args:
        centerline_y: The mean y of the detected centerline, which ascenders and descenders do not shift.
        stroke_width: The mean stroke width, in pixels.
        lines: The lines, from left to right.
        crop: The grayscale image of a single line, if it is known.
    """

    centerline_y: float
    stroke_width: float
    lines: list[TextLine]
    crop: ImageArray | None = field(default=None, repr=False)

    @property
    def center_y(self) -> float:
        return self.centerline_y

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    @classmethod
    def join(cls, parts: Sequence["TextElement"]) -> "TextElement":
        """Return one element for `parts`, with the centerline and the stroke width of the widest."""
        widest = max(parts, key=lambda part: part.width)
        lines = [line for part in parts for line in part.lines]
        return cls(*compute_bounds(parts), widest.centerline_y, widest.stroke_width, lines)


@dataclass(eq=False)
class Figure(LayoutBox):
    """A photograph, a drawing, a stamp or a signature."""


@dataclass(eq=False)
class Segment:
    """A detected text segment with the model's predictions.

    Args:
        types: The probability of each `SegmentType`; likewise `alignments` and `flags`.
        continues_block: Whether it is in the same block or cell as its predecessor in reading order.
        continues_line: Whether no hard line break precedes it.
    """

    text: TextElement
    types: NDArray[np.float32]
    alignments: NDArray[np.float32]
    flags: NDArray[np.float32]
    continues_block: bool = False
    continues_line: bool = False


@dataclass(eq=False)
class TextBlock(LayoutBox):
    """A block of any type other than a table or a figure.

    Args:
        type: The lowercase name of a `SegmentType`.
        rows: Its visual rows, in reading order.
        text: The rows, with soft wraps joined and `"\\n"` for each hard line break.
        level: A heading's rank, or a list item's nesting depth, from 1.
        continues_previous: Whether it continues the last block of its type from the previous column.
    """

    type: str
    rows: list[TextElement]
    text: str
    alignment: Alignment = Alignment.LEFT
    level: int = 1
    continues_previous: bool = False


@dataclass(eq=False)
class TableBlock(LayoutBox):
    """A table. The fields are those of `Block`. In a cell, `"\\n"` precedes each list item."""

    rows: list[list[str]]
    spans: list[CellSpan]
    lines: list[TextLine]
    header_row_count: int = 0


Element = TextBlock | TableBlock | Figure


def compute_bounds(items: Iterable[LayoutBox]) -> tuple[float, float, float, float]:
    """Return the bounding box of `items`, which must not be empty."""
    x0, y0, x1, y1 = zip(*((item.x0, item.y0, item.x1, item.y1) for item in items), strict=True)
    return min(x0), min(y0), max(x1), max(y1)


def group_into_rows(texts: Iterable[TextElement]) -> list[list[TextElement]]:
    """Return the rows of `texts` from top to bottom, each from left to right."""
    rows: list[list[TextElement]] = []
    for text in sorted(texts, key=lambda text: text.centerline_y):
        if rows and _extends_row(text, rows[-1]):
            rows[-1].append(text)
        else:
            rows.append([text])
    return [sorted(row, key=lambda text: text.x0) for row in rows]


def _extends_row(text: TextElement, row: list[TextElement]) -> bool:
    """Return whether `text`, which is not above `row`, is beside it on its line or under its superscript."""
    max_overlap = _MAX_HORIZONTAL_OVERLAP * text.height
    if any(min(text.x1, other.x1) - max(text.x0, other.x0) >= max_overlap for other in row):
        return False
    tallest = max(row, key=lambda other: other.height)
    min_height, max_height = sorted((text.height, tallest.height))
    has_superscript = (
        min_height < _MAX_SUPERSCRIPT_HEIGHT * max_height
        and tallest.y1 > text.y0
        and tallest.width < _MAX_SUPERSCRIPT_WIDTH * max_height
    )
    return has_superscript or text.centerline_y - tallest.centerline_y < _MAX_CENTERLINE_OFFSET * max_height


def is_number(text: str) -> bool:
    """Return whether `text` is one number, date or amount, or a dash in place of one."""
    return _NUMBER.fullmatch(text) is not None


def starts_list_item(text: str) -> bool:
    """Return whether `text` is a bullet or a list number followed by words. The sign of an amount is no bullet."""
    if starts_with_signed_amount(text):
        return False
    marker = _LIST_MARKER.match(text)
    return marker is not None and any(character.isalpha() for character in text[marker.end() :])
