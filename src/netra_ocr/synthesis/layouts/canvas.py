"""The page under construction, and the cursor that moves through its columns."""

import itertools
from dataclasses import dataclass, field

from netra_ocr.pages.layout.labels import Alignment, SegmentType
from netra_ocr.synthesis.layouts.text import TextPool, TextSampler
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["BODY_FONT", "BlockLabel", "Box", "Canvas", "Flow", "Font", "PageFullError", "Segment"]

# x0, y0, x1, y1. For a ruling line, these are its end points.
Box = tuple[float, float, float, float]

_MIN_ROW_WIDTH = 3.5
_OBSTACLE_MARGIN = 0.8


class PageFullError(Exception):
    """The last column of a `Flow` has no room for another row."""


@dataclass(frozen=True)
class Font:
    """The line height and stroke width, relative to the body text."""

    size: float = 1.0
    stroke: float = 1.0


BODY_FONT = Font()


@dataclass(slots=True)
class BlockLabel:
    """The labels that the segments of one block or table cell share. -1 means that a label does not apply."""

    index: int
    type: SegmentType
    alignment: Alignment = Alignment.LEFT
    table: int = -1
    row: int = -1
    column: int = -1
    is_header: bool = False
    is_spanning: bool = False


@dataclass(slots=True)
class Segment:
    """A run of text on one row, centered on `y`. `line` identifies its logical line."""

    x0: float
    x1: float
    y: float
    height: float
    stroke: float
    text: str
    block: BlockLabel
    line: int


@dataclass
class Flow:
    """A cursor at `y` in the column from `x0` to `x1`. At `bottom` it moves to the first of `next_columns`."""

    x0: float
    x1: float
    y: float
    bottom: float = float("inf")
    next_columns: list[Box] = field(default_factory=list)
    obstacles: list[Box] = field(default_factory=list)

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    def reserve_height(self, height: float) -> None:
        """Move to the next column unless `height` fits in this one."""
        while self.y + height > self.bottom:
            if not self.next_columns:
                raise PageFullError
            self.x0, self.y, self.x1, self.bottom = self.next_columns.pop(0)

    def allocate_row(self, height: float) -> tuple[float, float, float]:
        """Advance by one row, and return its left end, its right end and its vertical center."""
        while True:
            self.reserve_height(height)
            left = self.x0
            right = self.x1
            y = self.y + height / 2
            self.y += height
            for x0, y0, x1, y1 in self.obstacles:
                if y0 - _OBSTACLE_MARGIN < y < y1 + _OBSTACLE_MARGIN and x0 < right and x1 > left:
                    if x0 - left > right - x1:
                        right = x0 - _OBSTACLE_MARGIN
                    else:
                        left = x1 + _OBSTACLE_MARGIN
            if right - left >= min(_MIN_ROW_WIDTH, self.width):
                return left, right, y


class Canvas:
    """A page's typographic style and its content so far. New segments join the current block and logical line."""

    def __init__(self, rng: RandomGenerator, pool: TextPool, is_khmer: bool) -> None:
        self.rng = rng
        self.text = TextSampler(rng, pool, is_khmer)
        self.pitch = rng.triangular(0.9, 1.85, 1.15) if rng.bernoulli(0.96) else rng.uniform(1.8, 2.4)
        self.indent = rng.uniform(0.8, 4) if rng.bernoulli(0.65) else 0.0
        self.paragraph_gap = rng.uniform(0.15, 1.1) if rng.bernoulli(0.5 if self.indent else 0.92) else 0.0
        # The largest space at the end of a wrapped row, as a fraction of a long word.
        self.raggedness = 0.0 if rng.bernoulli(0.6) else rng.uniform(0.5, 1.4)
        if is_khmer and rng.bernoulli(0.08):
            # Without word segmentation, Khmer wraps only at the spaces between phrases.
            self.raggedness = rng.uniform(2, 4)
            self.paragraph_gap = rng.uniform(0.4, 1.3)
        self.bold = Font(rng.uniform(0.95, 1.15), rng.uniform(1.15, 1.8))
        self.small = Font(rng.uniform(0.68, 0.97), rng.uniform(0.8, 1.0))
        self.page: Box = (0, 0, 0, 0)
        self.segments: list[Segment] = []
        self.figures: list[Box] = []
        self.horizontal_rules: list[Box] = []
        self.vertical_rules: list[Box] = []
        self._indices = itertools.count(1)
        self._block = BlockLabel(0, SegmentType.PARAGRAPH)
        self._line = 0

    def allocate_index(self) -> int:
        """Return an identifier that is unique on this page."""
        return next(self._indices)

    def start_block(self, segment_type: SegmentType, alignment: Alignment = Alignment.LEFT) -> BlockLabel:
        self._block = BlockLabel(self.allocate_index(), segment_type, alignment)
        self.break_line()
        return self._block

    def break_line(self) -> None:
        self._line = self.allocate_index()

    def add_segment(self, text: str, x0: float, x1: float, y: float, font: Font = BODY_FONT) -> None:
        self.segments.append(Segment(x0, max(x1, x0 + 0.2), y, font.size, font.stroke, text, self._block, self._line))

    def add_text(
        self,
        text: str,
        left: float,
        right: float,
        y: float,
        font: Font = BODY_FONT,
        alignment: Alignment = Alignment.LEFT,
    ) -> Segment:
        """Add `text` at its natural width, aligned between `left` and `right` and condensed if it does not fit."""
        width = min(self.text.measure_width(text) * font.size * self.rng.uniform(0.92, 1.1), max(right - left, 0.3))
        x0 = left + (right - left - width) * (0, 0.5, 1)[alignment]
        self.add_segment(text, x0, x0 + width, y, font)
        return self.segments[-1]

    def add_horizontal_rule(self, x0: float, x1: float, y: float) -> None:
        self.horizontal_rules.append((x0, y, x1, y))

    def add_vertical_rule(self, x: float, y0: float, y1: float) -> None:
        self.vertical_rules.append((x, y0, x, y1))

    def add_frame(self, x0: float, y0: float, x1: float, y1: float) -> None:
        self.horizontal_rules += [(x0, y0, x1, y0), (x0, y1, x1, y1)]
        self.vertical_rules += [(x0, y0, x0, y1), (x1, y0, x1, y1)]
