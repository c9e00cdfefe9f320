"""Find the grids that a page's ruling lines form, and their merged cells."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from netra_ocr.document import CellSpan
from netra_ocr.pages.detection.types import Points
from netra_ocr.pages.layout.elements import LayoutBox, TextElement, is_number

__all__ = ["Grid", "find_grids"]

# The fraction of a cell's side that must be drawn for it to be a border.
_MIN_BORDER_COVERAGE = 0.4
# In line heights.
_MAX_JUNCTION_GAP = 0.5
_MAX_COLLINEAR_OFFSET = 0.45
_MIN_DIVIDER_LENGTH = 0.8
_MAX_OUTER_BORDER_OFFSET = 0.7
# For a rule that no perpendicular rule reaches, as a fraction of the grid's extent.
_MIN_UNCROSSED_LENGTH = 0.25
# Among at least this many parallel rules, the one that extends furthest is an outlier.
_MIN_RULE_COUNT_FOR_OUTLIER = 4
_MAX_CANVAS_SIDE_PIXELS = 2000

_Interval = tuple[float, float]


@dataclass
class _Divider:
    """Collinear rules. Each has two endpoints of (position, offset): (x, y) if horizontal, and (y, x) if vertical."""

    rules: list[Points]

    @cached_property
    def _coefficients(self) -> tuple[float, float]:
        points = np.vstack(self.rules)
        weights = np.repeat([np.sqrt(_get_length(rule)) for rule in self.rules], 2)
        slope, intercept = np.polyfit(points[:, 0], points[:, 1], 1, w=weights)
        return float(slope), float(intercept)

    def get_offset(self, position: float) -> float:
        """Evaluate the least-squares line, which is fitted on the first call."""
        slope, intercept = self._coefficients
        return slope * position + intercept

    def is_drawn(self, start: float, end: float) -> bool:
        """Return whether the rules cover enough of the positions from `start` to `end` to be a border."""
        drawn_length = sum(max(min(rule[1, 0], end) - max(rule[0, 0], start), 0) for rule in self.rules)
        return bool(drawn_length > _MIN_BORDER_COVERAGE * (end - start))


@dataclass
class Grid:
    """A table's dividers, from the top and from the left. They include the outer borders."""

    box: LayoutBox
    horizontal: list[_Divider]
    vertical: list[_Divider]

    @property
    def shape(self) -> tuple[int, int]:
        """The row count and the column count."""
        return len(self.horizontal) - 1, len(self.vertical) - 1

    def locate(self, x: float, y: float) -> tuple[int, int]:
        """Return the row and column index of a point."""
        row = sum(1 for divider in self.horizontal[1:-1] if divider.get_offset(x) < y)
        column = sum(1 for divider in self.vertical[1:-1] if divider.get_offset(y) < x)
        return row, column

    def cell_box(self, span: CellSpan) -> LayoutBox:
        """Return the box between the dividers around `span`."""
        row, column, row_count, column_count = span
        x = self.vertical[column].get_offset(self.box.center_y)
        top = self.horizontal[row].get_offset(x)
        bottom = self.horizontal[row + row_count].get_offset(x)
        left = self.vertical[column].get_offset(top)
        right = self.vertical[column + column_count].get_offset(top)
        return LayoutBox(left, top, right, bottom)

    def find_cells(self, texts: Sequence[TextElement]) -> list[CellSpan]:
        """Return every cell in row-major order. A cell extends right, and then down, until it meets a border."""
        row_count, column_count = self.shape
        has_left_border, has_top_border = self._find_borders(texts)
        is_covered = np.zeros(self.shape, bool)
        cells = []
        for row, column in itertools.product(range(row_count), range(column_count)):
            if is_covered[row, column]:
                continue
            column_end = column + 1
            while column_end < column_count and not (has_left_border[row, column_end] or is_covered[row, column_end]):
                column_end += 1
            row_end = row + 1
            while (
                row_end < row_count
                and not has_top_border[row_end, column:column_end].any()
                and not has_left_border[row_end, column + 1 : column_end].any()
            ):
                row_end += 1
            is_covered[row:row_end, column:column_end] = True
            cells.append((row, column, row_end - row, column_end - column))
        return cells

    def _find_borders(self, texts: Sequence[TextElement]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return whether each position has a left border, and whether it has a top border."""
        texts_by_position: dict[tuple[int, int], list[TextElement]] = defaultdict(list)
        for text in texts:
            texts_by_position[self.locate(text.center_x, text.center_y)].append(text)

        has_left_border = np.zeros(self.shape, bool)
        has_top_border = np.zeros(self.shape, bool)
        for row, column in np.ndindex(self.shape):
            box = self.cell_box((row, column, 1, 1))
            has_left_border[row, column] = self.vertical[column].is_drawn(box.y0, box.y1)
            has_top_border[row, column] = self.horizontal[row].is_drawn(box.x0, box.x1)
            cell_texts = texts_by_position.get((row, column))
            if not cell_texts:
                continue
            # A rule may be too faint to be detected. Text still does not cross it, and a number does not wrap.
            left_texts = texts_by_position.get((row, column - 1))
            if left_texts and not any(text.x0 < box.x0 < text.x1 for text in cell_texts + left_texts):
                has_left_border[row, column] = True
            if any(is_number(text.text) for text in texts_by_position.get((row - 1, column), [])):
                has_top_border[row, column] = True
        return has_left_border, has_top_border


def find_grids(horizontal: Sequence[Points], vertical: Sequence[Points], line_height: float) -> Iterator[Grid]:
    """Yield a grid for each connected set of ruling lines. Missing outer borders are added."""
    for row_rules, vertical_rules in _group_connected_rules(horizontal, vertical, _MAX_JUNCTION_GAP * line_height):
        column_rules = [rule[:, ::-1] for rule in vertical_rules]
        x_range = _compute_extent(row_rules)
        y_range = _compute_extent(column_rules)
        row_dividers = _build_dividers(row_rules, x_range, y_range, line_height)
        column_dividers = _build_dividers(column_rules, y_range, x_range, line_height)
        if len(column_dividers) > 2 and len(row_dividers) > 1 and len(row_rules) > 1:
            center_x = sum(x_range) / 2
            center_y = sum(y_range) / 2
            box = LayoutBox(
                x0=column_dividers[0].get_offset(center_y),
                y0=row_dividers[0].get_offset(center_x),
                x1=column_dividers[-1].get_offset(center_y),
                y1=row_dividers[-1].get_offset(center_x),
            )
            yield Grid(box, row_dividers, column_dividers)


def _get_length(rule: Points) -> float:
    return float(rule[1, 0] - rule[0, 0])


def _compute_extent(rules: list[Points]) -> _Interval:
    """Return the first and the last position of parallel rules, without one outlier at each end."""
    starts, ends = np.sort([rule[:, 0] for rule in rules], axis=0).T
    outlier_count = 1 if len(rules) >= _MIN_RULE_COUNT_FOR_OUTLIER else 0
    return float(starts[outlier_count]), float(ends[-1 - outlier_count])


def _group_connected_rules(
    horizontal: Sequence[Points], vertical: Sequence[Points], tolerance: float
) -> Iterator[tuple[list[Points], list[Points]]]:
    """Yield the horizontal and the vertical rules of each connected component that has both."""
    if not horizontal or not vertical:
        return
    rules = [*horizontal, *vertical]
    # On a downscaled canvas, thick lines that are within `tolerance` of each other touch.
    points = np.vstack(rules)
    origin = points.min(axis=0)
    pixel_size = max(tolerance / 2, np.ptp(points) / _MAX_CANVAS_SIDE_PIXELS)
    scaled_rules = [((rule - origin) / pixel_size).round().astype(np.int32) for rule in rules]
    canvas = np.zeros(np.vstack(scaled_rules).max(axis=0)[::-1] + 1, np.uint8)
    cv2.polylines(canvas, scaled_rules, isClosed=False, color=1, thickness=2)
    _, labels = cv2.connectedComponents(canvas)

    horizontal_by_label: dict[int, list[Points]] = defaultdict(list)
    vertical_by_label: dict[int, list[Points]] = defaultdict(list)
    for index, ((x, y), _) in enumerate(scaled_rules):
        rules_by_label = horizontal_by_label if index < len(horizontal) else vertical_by_label
        rules_by_label[int(labels[y, x])].append(rules[index])
    for label in sorted(horizontal_by_label.keys() & vertical_by_label.keys()):
        yield horizontal_by_label[label], vertical_by_label[label]


def _build_dividers(
    rules: list[Points], position_range: _Interval, offset_range: _Interval, line_height: float
) -> list[_Divider]:
    """Merge collinear rules, and return the dividers in order, with one at each end of `offset_range`."""
    start, end = position_range
    min_offset, max_offset = offset_range
    tolerance = _MAX_COLLINEAR_OFFSET * line_height
    dividers: list[_Divider] = []
    for rule in sorted(rules, key=_get_length, reverse=True):
        position, offset = rule.mean(axis=0)
        collinear = next((item for item in dividers if abs(item.get_offset(position) - offset) < tolerance), None)
        # Where no perpendicular rule reaches, a short rule is an underline or a dash next to the table.
        is_crossed = min_offset - tolerance < offset < max_offset + tolerance
        min_length = _MIN_DIVIDER_LENGTH * line_height if is_crossed else _MIN_UNCROSSED_LENGTH * (end - start)
        if collinear is not None:
            collinear.rules.append(rule)
        elif _get_length(rule) > min_length:
            dividers.append(_Divider([rule]))

    # Each line was fitted to its first rule only, so it is fitted again.
    dividers = [_Divider(divider.rules) for divider in dividers]
    dividers.sort(key=lambda divider: divider.get_offset((start + end) / 2))

    def is_border_missing(offset: float) -> bool:
        distances = (abs(divider.get_offset(position) - offset) for divider in dividers for position in position_range)
        return all(distance > _MAX_OUTER_BORDER_OFFSET * line_height for distance in distances)

    if is_border_missing(min_offset):
        dividers.insert(0, _Divider([np.array([[start, min_offset], [end, min_offset]])]))
    if is_border_missing(max_offset):
        dividers.append(_Divider([np.array([[start, max_offset], [end, max_offset]])]))
    return dividers
