"""Arrange lines that are not horizontal. Each goes into its table cell, or becomes a block of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from netra_ocr.pages.blobs import compute_union_box
from netra_ocr.pages.candidates import get_bounds
from netra_ocr.pages.detection.types import LineGeometry, Points
from netra_ocr.pages.layout.elements import (
    Element,
    LayoutBox,
    TableBlock,
    TextBlock,
    TextElement,
)
from netra_ocr.pages.layout.line_joining import join_wrapped_rows

__all__ = ["RotatedLine", "arrange_with_rotated_lines"]

# In line heights: the gap between consecutive lines of one cell or block. Where no ruling line is within
# `_MAX_RULE_DISTANCE`, only the gap separates the headers of adjacent columns.
_MAX_LINE_GAP = 0.7
_MAX_RULED_LINE_GAP = 1.5
_MAX_RULE_DISTANCE = 6
_MIN_PARALLEL_COSINE = 0.98
_MIN_VERTICAL_SINE = 0.95
# A paragraph would be taken for the one that the next page continues.
_BLOCK_TYPE = "caption"


@dataclass(frozen=True)
class RotatedLine:
    """A line that is not horizontal. Only `geometry`, in deskewed coordinates, gives its position."""

    text: TextElement
    geometry: LineGeometry

    @cached_property
    def box(self) -> LayoutBox:
        return get_bounds(self.geometry.get_polygon())


def arrange_with_rotated_lines(
    texts: list[TextElement],
    rotated: Sequence[RotatedLine],
    vertical_rules: Sequence[Points],
    analyze: Callable[[list[TextElement]], list[Element]],
) -> list[Element]:
    """Return the elements of a page in reading order.

    Layout analysis knows only horizontal text, so each group of vertical lines is given to it as one horizontal
    segment. Groups that it puts in no table are withdrawn, and follow the body as blocks.

    Args:
        texts: The horizontal lines.
        rotated: The other lines.
        vertical_rules: The endpoints of the vertical ruling lines, in deskewed coordinates.
        analyze: Runs layout analysis on segments of this page.
    """
    if not rotated:
        return analyze(texts)
    rules = [get_bounds(endpoints) for endpoints in vertical_rules]
    groups = _group_lines(rotated, rules)
    proxies = [_create_proxy(group, texts) for group in groups]
    content = [*texts, *rules]
    cell_proxies = [
        proxy for proxy, group in zip(proxies, groups, strict=True) if _may_be_cell(group[0], proxy, content)
    ]
    while True:
        elements = analyze(texts + cell_proxies)
        table_quads = {line.quad for element in elements if isinstance(element, TableBlock) for line in element.lines}
        remaining = [proxy for proxy in cell_proxies if proxy.lines[0].quad in table_quads]
        if len(remaining) == len(cell_proxies):
            break
        cell_proxies = remaining

    blocks = [_create_block(group) for proxy, group in zip(proxies, groups, strict=True) if proxy not in cell_proxies]
    index = len(elements)
    while index > 0 and _is_footer(elements[index - 1]):
        index -= 1
    return [*elements[:index], *sorted(blocks, key=lambda block: block.x0), *elements[index:]]


def _group_lines(lines: Sequence[RotatedLine], rules: list[LayoutBox]) -> list[list[RotatedLine]]:
    """Group consecutive parallel lines, each group in reading order."""
    groups: list[list[RotatedLine]] = []
    for line in sorted(lines, key=lambda line: float(line.geometry.centerline[0] @ line.geometry.normal)):
        group = next((group for group in reversed(groups) if _follows(group[-1], line, rules)), None)
        if group is None:
            groups.append([line])
        else:
            group.append(line)
    return groups


def _follows(previous: RotatedLine, line: RotatedLine, rules: list[LayoutBox]) -> bool:
    first = previous.geometry
    second = line.geometry
    if first.tangent @ second.tangent < _MIN_PARALLEL_COSINE:
        return False
    offsets = second.centerline[[0, -1]] - first.centerline[0]
    start, end = offsets @ first.tangent
    gap = float(np.mean(offsets @ first.normal)) - first.descent - second.ascent
    height = max(first.height, second.height)
    if end < 0 or start > first.length or gap > _MAX_RULED_LINE_GAP * height:
        return False
    left, right = sorted((previous.box.center_x, line.box.center_x))
    rule_xs = [rule.center_x for rule in rules if rule.y0 < line.box.center_y < rule.y1]
    if any(left < x < right for x in rule_xs):
        return False
    max_distance = _MAX_RULE_DISTANCE * height
    has_left_rule = any(0 <= left - x < max_distance for x in rule_xs)
    has_right_rule = any(0 <= x - right < max_distance for x in rule_xs)
    return (has_left_rule and has_right_rule) or gap <= _MAX_LINE_GAP * height


def _create_proxy(group: list[RotatedLine], texts: list[TextElement]) -> TextElement:
    """Return a segment of one line's height. It is in the row of the text beside `group`, or else at its bottom."""
    box = compute_union_box([line.box for line in group])
    height = min(group[0].geometry.height, box.height)
    row_ys = [text.center_y for text in texts if box.y0 < text.center_y < box.y1]
    has_one_row = bool(row_ys) and max(row_ys) - min(row_ys) < height
    y = fmean(row_ys) if has_one_row else box.y1 - height / 2
    lines = [text_line for line in group for text_line in line.text.lines]
    return TextElement(box.x0, y - height / 2, box.x1, y + height / 2, y, group[0].text.stroke_width, lines)


def _may_be_cell(line: RotatedLine, proxy: TextElement, content: Sequence[LayoutBox]) -> bool:
    """Whether `line` is vertical and not in a margin of the page."""
    is_vertical = abs(line.geometry.tangent[1]) > _MIN_VERTICAL_SINE
    has_left_content = any(box.x0 < proxy.x1 for box in content)
    has_right_content = any(box.x1 > proxy.x0 for box in content)
    return bool(is_vertical and has_left_content and has_right_content)


def _create_block(group: list[RotatedLine]) -> TextBlock:
    box = compute_union_box([line.box for line in group])
    rows = [line.text for line in group]
    return TextBlock(box.x0, box.y0, box.x1, box.y1, _BLOCK_TYPE, rows, join_wrapped_rows(row.text for row in rows))


def _is_footer(element: Element) -> bool:
    return isinstance(element, TextBlock) and element.type in {"footnote", "page_footer"}
