"""Arrange a page's blocks in stacks and side-by-side columns, by a recursive XY-cut that keeps the reading order."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from netra_ocr.exporters.docx.geometry import Rect, get_union
from netra_ocr.exporters.docx.model import Picture
from netra_ocr.exporters.docx.printed_paragraphs import PrintedParagraph
from netra_ocr.exporters.docx.printed_tables import MAX_COLUMN_COUNT, PrintedTable

__all__ = ["Content", "Region", "SideBySide", "arrange_regions"]

Content = PrintedParagraph | PrintedTable | Picture

# In points: how far neighbors may overlap. The boxes of Khmer lines overlap by their subscripts and vowel signs.
_MAX_HORIZONTAL_OVERLAP = 4.0
_MAX_VERTICAL_INSET = 6.0
_VERTICAL_INSET_FRACTION = 0.3
_MAX_DEPTH = 10
# Content is an annotation of other content that covers most of it and is this many times as large.
_MIN_COVERED_RATIO = 0.5
_MIN_HOST_AREA_RATIO = 3
_MAX_HOST_COUNT = 50
# Fractions of a group's area: of what may cross a gutter, such as a picture or a pull quote, and of each side of it.
_MAX_CROSSING_FRACTION = 0.12
_MIN_SIDE_FRACTION = 0.25


@dataclass(eq=False)
class SideBySide:
    """Columns from left to right, each with its regions from top to bottom and its bounding box."""

    columns: list[list["Region"]]
    rects: list[Rect]

    @property
    def rect(self) -> Rect:
        return get_union(self.rects)


Region = Content | SideBySide


@dataclass(eq=False)
class _Item:
    """Content that stays together, and its box."""

    contents: list[Content]
    rect: Rect

    @property
    def top(self) -> float:
        return self.rect.y0 + self._vertical_inset

    @property
    def bottom(self) -> float:
        return self.rect.y1 - self._vertical_inset

    @property
    def _vertical_inset(self) -> float:
        return min(_VERTICAL_INSET_FRACTION * self.rect.height, _MAX_VERTICAL_INSET)


def arrange_regions(contents: Sequence[Content]) -> list[Region]:
    """Return regions from top to bottom that hold each of `contents`, which are in reading order, once."""
    return _arrange(_attach_annotations([_Item([content], content.rect) for content in contents]), depth=0)


def _attach_annotations(items: list[_Item]) -> list[_Item]:
    """Move text that was printed inside a larger block to follow that block, where it hides nothing."""
    hosts = sorted(items, key=_get_area, reverse=True)[:_MAX_HOST_COUNT]
    remaining = []
    attached: dict[_Item, _Item] = {}
    for item in sorted(items, key=_get_area, reverse=True):
        larger = itertools.takewhile(lambda host: _get_area(host) > _MIN_HOST_AREA_RATIO * _get_area(item), hosts)  # noqa: B023
        for host in larger:
            if host not in attached and item.rect.compute_overlap_ratio(host.rect) > _MIN_COVERED_RATIO:
                attached[item] = host
                break
    for item in items:
        if item in attached:
            attached[item].contents += item.contents
        else:
            remaining.append(item)
    return remaining


def _get_area(item: _Item) -> float:
    return item.rect.width * item.rect.height


def _arrange(items: list[_Item], depth: int) -> list[Region]:
    if len(items) > 1 and depth < _MAX_DEPTH:
        bands = _split(items, _find_gaps([(item.top, item.bottom) for item in items]))
        if len(bands) > 1:
            return [region for band in bands for region in _arrange(band, depth + 1)]
        if 1 < len(columns := _split_columns(items)) <= MAX_COLUMN_COUNT:
            rects = [get_union(item.rect for item in column) for column in columns]
            return [SideBySide([_arrange(column, depth + 1) for column in columns], rects)]
        if bands := _separate_gutter_crossings(items) or _split_out_of_order(items):
            return [region for band in bands for region in _arrange(band, depth + 1)]
    return [content for item in items for content in item.contents]


def _find_gaps(intervals: Sequence[tuple[float, float]]) -> dict[int, float]:
    """Return the size of the gap at each index before which all intervals end and after which all start."""
    ends = itertools.accumulate((end for _, end in intervals[:-1]), max)
    starts = list(itertools.accumulate((start for start, _ in intervals[:0:-1]), min))[::-1]
    return {index: start - end for index, (end, start) in enumerate(zip(ends, starts, strict=True), 1) if start >= end}


def _split(items: list[_Item], gaps: dict[int, float]) -> list[list[_Item]]:
    return [items[start:end] for start, end in itertools.pairwise([0, *gaps, len(items)])]


def _restore_order(groups: list[list[_Item]], items: list[_Item]) -> list[list[_Item]]:
    index_by_item = {item: index for index, item in enumerate(items)}
    return [sorted(group, key=index_by_item.__getitem__) for group in groups]


def _split_columns(items: list[_Item]) -> list[list[_Item]]:
    by_x = sorted(items, key=lambda item: item.rect.x0)
    gaps = _find_gaps([(item.rect.x0, item.rect.x1 - _MAX_HORIZONTAL_OVERLAP) for item in by_x])
    return _restore_order(_split(by_x, gaps), items)


def _separate_gutter_crossings(items: list[_Item]) -> list[list[_Item]]:
    """Return the items of two tall columns, and then the few that were printed across their gutter, between them."""
    total_area = sum(map(_get_area, items))
    for large_item in sorted(items, key=_get_area, reverse=True)[:_MAX_HOST_COUNT]:
        x = large_item.rect.x1 + _MAX_HORIZONTAL_OVERLAP
        left = [item for item in items if item.rect.x1 <= x]
        right = [item for item in items if item.rect.x0 >= x - _MAX_HORIZONTAL_OVERLAP and item.rect.x1 > x]
        side_areas = [sum(map(_get_area, side)) for side in (left, right)]
        if min(side_areas) <= _MIN_SIDE_FRACTION * total_area:
            continue
        in_columns = {*left, *right}
        crossing_items = [item for item in items if item not in in_columns]
        # A heading across the top is excluded, since a horizontal cut separates it.
        top = max(min(item.top for item in side) for side in (left, right))
        is_inside = bool(crossing_items) and all(item.top > top for item in crossing_items)
        if is_inside and total_area - sum(side_areas) < _MAX_CROSSING_FRACTION * total_area:
            return [[item for item in items if item in in_columns], crossing_items]
    return []


def _split_out_of_order(items: list[_Item]) -> list[list[_Item]]:
    """Cut at the widest horizontal gap, against the reading order, if that may free items that are side by side.

    In a single column, an order that differs from the positions is the user's, and is kept.
    """
    by_y = sorted(items, key=lambda item: item.top)
    has_neighbors = any(
        below.top < above.bottom and (below.rect.x0 > above.rect.x1 or above.rect.x0 > below.rect.x1)
        for above, below in itertools.pairwise(by_y)
    )
    gaps = _find_gaps([(item.top, item.bottom) for item in by_y])
    if not has_neighbors or not gaps:
        return []
    index = max(gaps, key=gaps.__getitem__)
    return _restore_order([by_y[:index], by_y[index:]], items)
