"""Choose a page's paper, and map its pixels to points on that paper, upright and deskewed."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from netra_ocr.document import Block, Box, Page, TextLine
from netra_ocr.exporters.common import POINTS_PER_INCH
from netra_ocr.pages.resolution import estimate_dpi
from netra_ocr.utils.weighted_median import compute_weighted_median

__all__ = ["MIN_MARGIN", "PageTransform", "Rect", "create_page_transform", "get_union"]

# All lengths are in points. A paper size is its short side and its long side.
_A4 = (595.3, 841.9)
_LETTER = (612.0, 792.0)
_OTHER_PAPER_SIZES = ((612.0, 1008.0), (419.5, 595.3), (498.9, 708.7), (841.9, 1190.6))
_PAPER_TOLERANCE = 0.03
_MIN_PAPER_SIDE = 280
# Word's limit.
_MAX_PAPER_SIDE = 1584
MIN_MARGIN = 18.0
_PHOTO_MARGIN = 42.0
# The median line height at which a stated resolution is plausible, and the largest to which a photo is enlarged.
_MIN_LINE_HEIGHT = 8
_MAX_LINE_HEIGHT = 40
_MAX_PHOTO_LINE_HEIGHT = 30
_MAX_SKEW = math.radians(40)
# Beyond this skew, a bounding box says too little about the rectangle in it.
_MAX_INVERTIBLE_SKEW = math.radians(20)


class Rect(NamedTuple):
    """A rectangle in points from the paper's top left corner."""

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

    def intersect(self, other: "Rect") -> "Rect | None":
        rect = Rect(max(self.x0, other.x0), max(self.y0, other.y0), min(self.x1, other.x1), min(self.y1, other.y1))
        return rect if rect.width > 0 and rect.height > 0 else None

    def compute_overlap_ratio(self, other: "Rect") -> float:
        """Return the fraction of this rectangle's area that is inside `other`."""
        overlap = self.intersect(other)
        return overlap.width * overlap.height / (self.width * self.height) if overlap else 0.0


def get_union(rects: Iterable[Rect]) -> Rect:
    """Return the bounding box of `rects`, which must not be empty."""
    x0, y0, x1, y1 = zip(*rects, strict=True)
    return Rect(min(x0), min(y0), max(x1), max(y1))


@dataclass(frozen=True)
class PageTransform:
    """A rotation by `angle` radians counterclockwise, then a scale in points per pixel, then an offset in points."""

    angle: float
    paper_width: float = 0.0
    paper_height: float = 0.0
    scale: float = 1.0
    offset_x: float = 0.0
    offset_y: float = 0.0

    def map_point(self, x: float, y: float) -> tuple[float, float]:
        cosine = self.scale * math.cos(self.angle)
        sine = self.scale * math.sin(self.angle)
        return x * cosine + y * sine + self.offset_x, y * cosine - x * sine + self.offset_y

    def map_box(self, box: Box) -> Rect:
        """Return the upright rectangle whose bounding box in the source image is `box`."""
        x0, y0, x1, y1 = box
        width = max(abs(x1 - x0), 1)
        height = max(abs(y1 - y0), 1)
        quarter_turns = round(self.angle / (math.pi / 2))
        if quarter_turns % 2:
            width, height = height, width
        skew = min(abs(self.angle - quarter_turns * math.pi / 2), _MAX_INVERTIBLE_SKEW)
        inner_width = (width * math.cos(skew) - height * math.sin(skew)) / math.cos(2 * skew)
        inner_height = (height * math.cos(skew) - width * math.sin(skew)) / math.cos(2 * skew)
        if min(inner_width, inner_height) < 1:
            inner_width, inner_height = width, height
        x, y = self.map_point((x0 + x1) / 2, (y0 + y1) / 2)
        half_width = self.scale * inner_width / 2
        half_height = self.scale * inner_height / 2
        return Rect(x - half_width, y - half_height, x + half_width, y + half_height)

    def map_line(self, line: TextLine) -> Rect:
        """Return the rectangle of `line`. That of a sloping or curved line has the line's own height."""
        if self.get_quarter_turns(line) % 2:
            return self.map_box(line.bbox)
        quad = line.quad
        start_x, start_y = self.map_point((quad[0] + quad[6]) / 2, (quad[1] + quad[7]) / 2)
        end_x, end_y = self.map_point((quad[2] + quad[4]) / 2, (quad[3] + quad[5]) / 2)
        half_height = self.scale * _get_line_height(line) / 2
        y = (start_y + end_y) / 2
        return Rect(min(start_x, end_x), y - half_height, max(start_x, end_x), y + half_height)

    def get_quarter_turns(self, line: TextLine) -> int:
        """Return the direction of `line` on the paper: 0 is rightward, 1 downward, 2 leftward and 3 upward."""
        return round((_get_line_angle(line) - self.angle) / (math.pi / 2)) % 4


def create_page_transform(page: Page, blocks: Sequence[Block]) -> PageTransform:
    """Return the transform that puts `blocks` on the paper of `page`, or on A4 if that is unknown or implausible."""
    lines = [line for block in blocks for line in block.lines]
    rotation = PageTransform(_estimate_angle(page, lines))
    width, height = (page.height, page.width) if page.rotation % 180 else (page.width, page.height)
    line_height = 0.0
    if lines:
        line_height = compute_weighted_median([*map(_get_line_height, lines)], [len(line.text) for line in lines])

    paper_size = _find_paper_size(page, line_height)
    short_side, long_side = paper_size or _A4
    paper_width, paper_height = (long_side, short_side) if width > height else (short_side, long_side)
    margin = MIN_MARGIN if paper_size else _PHOTO_MARGIN
    scale = min(paper_width / width, paper_height / height)
    if not paper_size and line_height:
        scale = min(scale, _MAX_PHOTO_LINE_HEIGHT / line_height)

    center_x, center_y = rotation.map_point(page.width / 2, page.height / 2)
    offset_x = paper_width / 2 - scale * center_x
    offset_y = scale * (height / 2 - center_y)
    if not blocks:
        return replace(rotation, paper_width=paper_width, paper_height=paper_height)
    boxes = [rotation.map_box(block.bbox) for block in blocks if block.rows or not block.lines]
    content = get_union([*boxes, *map(rotation.map_line, lines)])
    # Content that reaches the edge of the image is moved, and then shrunk, into the printable area.
    fitted_scale = min(scale, (paper_width - 2 * margin) / max(content.width, 1))
    fitted_scale = min(fitted_scale, (paper_height - 2 * margin) / content.height)
    left = min(max(offset_x + scale * content.x0, margin), paper_width - margin - fitted_scale * content.width)
    top = min(max(offset_y + scale * content.y0, margin), paper_height - margin - fitted_scale * content.height)
    offsets = (left - fitted_scale * content.x0, top - fitted_scale * content.y0)
    return PageTransform(rotation.angle, paper_width, paper_height, fitted_scale, *offsets)


def _find_paper_size(page: Page, line_height: float) -> tuple[float, float] | None:
    """Return the short and long side of the paper that `page` shows, or None for a photo or a clipping."""
    scale = POINTS_PER_INCH / page.dpi
    short_side, long_side = sorted((scale * page.width, scale * page.height))
    is_dpi_assumed = math.isclose(page.dpi, estimate_dpi((page.width, page.height), (0, 0)))
    for size in (_A4, _LETTER, *_OTHER_PAPER_SIZES):
        if not is_dpi_assumed and _is_close(short_side, size[0]) and _is_close(long_side, size[1]):
            return size
    has_plausible_text = not line_height or _MIN_LINE_HEIGHT <= scale * line_height <= _MAX_LINE_HEIGHT
    if not is_dpi_assumed and has_plausible_text and short_side >= _MIN_PAPER_SIDE and long_side <= _MAX_PAPER_SIDE:
        return round(short_side, 1), round(long_side, 1)
    return next((size for size in (_A4, _LETTER) if _is_close(short_side / long_side, size[0] / size[1])), None)


def _is_close(value: float, expected: float) -> bool:
    return math.isclose(value, expected, rel_tol=_PAPER_TOLERANCE)


def _estimate_angle(page: Page, lines: Sequence[TextLine]) -> float:
    """Return the page's rotation plus the median skew of its lines, in radians."""
    rotation = math.radians(page.rotation)
    skews = [0.0]
    lengths = [0.0]
    for line in lines:
        skew = math.remainder(_get_line_angle(line) - rotation, math.tau)
        if abs(skew) < _MAX_SKEW:
            skews.append(skew)
            lengths.append(math.dist(line.quad[0:2], line.quad[2:4]))
    return rotation + compute_weighted_median(skews, lengths)


def _get_line_angle(line: TextLine) -> float:
    return math.atan2(line.quad[3] - line.quad[1], line.quad[2] - line.quad[0])


def _get_line_height(line: TextLine) -> float:
    return max(math.dist(line.quad[0:2], line.quad[6:8]), 1)
