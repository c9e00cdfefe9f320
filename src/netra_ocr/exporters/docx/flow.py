"""Set regions one below another, each as near to its printed position as the text before it allows."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from netra_ocr.exporters.docx.geometry import Rect
from netra_ocr.exporters.docx.model import (
    SPACER_HEIGHT,
    Cell,
    Columns,
    Element,
    Paragraph,
    Picture,
    Table,
    TableRow,
    add_space,
    create_spacer,
    end_with_paragraph,
)
from netra_ocr.exporters.docx.paragraph_layout import Area, Spacing, place_paragraph
from netra_ocr.exporters.docx.printed_paragraphs import PrintedParagraph
from netra_ocr.exporters.docx.printed_tables import PrintedTable
from netra_ocr.exporters.docx.regions import Region, SideBySide
from netra_ocr.exporters.docx.table_layout import place_table

__all__ = ["Flow", "place_regions"]

# Columns are a section, and not a borderless table, if each has this many rows of wrapped text.
_MIN_NEWSPAPER_ROW_COUNT = 8
# Narrower text that is out of order, such as the title of a chart's axis, displaces nothing.
_MAX_LABEL_FRACTION = 0.25
# In points.
_MIN_COLUMN_GAP = 6.0
_MAX_CELL_MARGIN = 8.0
_MAX_COLUMN_OFFSET = 40.0
_MIN_DISPLACEMENT = 12.0
_MAX_MARGIN_OFFSET = 30.0
_PICTURE_DESCENT = 1.0
# A line's spacing extends above its ink.
_COLUMN_HEADROOM = 3.0


class Flow(NamedTuple):
    """Elements that end with a paragraph.

    Args:
        bottom: The y at which they are predicted to end.
        rises: For each paragraph that lost lines, its printed bottom and the `Spacing.rise` below it.
    """

    elements: list[Element]
    bottom: float
    rises: list[tuple[float, float]]


def place_regions(
    regions: Sequence[Region], area: Area, cursor: float, spacing: Spacing, allow_sections: bool = False
) -> Flow:
    """Set `regions` in `area` from the y `cursor` down. `allow_sections` is whether they may hold `Columns`."""
    elements: list[Element] = []
    rises = []
    tops = [region.rect.y0 if region.rect.width > _MAX_LABEL_FRACTION * area.width else math.inf for region in regions]
    min_tops = list(itertools.accumulate(reversed(tops), min))[::-1]
    rise = spacing.rise
    for region, min_top in zip(regions, min_tops, strict=True):
        # A block that was moved up in the reading order starts where the blocks that it has passed did.
        displacement = region.rect.y0 - min_top
        spacing = replace(spacing, rise=rise + (displacement if displacement > _MIN_DISPLACEMENT else 0))
        element: Element
        if isinstance(region, PrintedParagraph):
            element = place_paragraph(region, area, cursor, spacing)
            cursor += element.height
            # A paragraph that takes fewer lines than it did in print leaves no gap.
            if region.is_located and element.line_count < len(region.rows):
                rise += (len(region.rows) - element.line_count) * element.line_height
                rises.append((region.rect.y1, rise))
        elif isinstance(region, Picture):
            element, cursor = _place_picture(region, area, cursor, spacing)
        elif isinstance(region, PrintedTable):
            cursor += add_space(elements, spacing.compute_gap(cursor, spacing.map_y(region.rect.y0)))
            element, height = place_table(region, area, spacing)
            cursor += height
        else:
            cursor += add_space(elements, spacing.compute_gap(cursor, spacing.map_y(region.rect.y0) - _COLUMN_HEADROOM))
            if allow_sections and _is_newspaper_layout(region, area):
                element, cursor = _place_newspaper_columns(region, area, cursor, spacing)
            else:
                element, cursor = _place_layout_table(region, area, cursor, spacing)
        elements.append(element)
    return Flow(elements, cursor + end_with_paragraph(elements), rises)


def _place_picture(picture: Picture, area: Area, cursor: float, spacing: Spacing) -> tuple[Paragraph, float]:
    rect = picture.rect
    scale = min(spacing.vertical_scale, area.width / rect.width)
    width = scale * rect.width
    height = scale * rect.height
    paragraph = Paragraph("Figure", line_height=0, pictures=[picture._replace(rect=Rect(0, 0, width, height))])
    paragraph.left_indent = int(min(max(rect.center_x - width / 2 - area.left, 0), max(area.width - width, 0)))
    paragraph.space_before = spacing.compute_gap(cursor, spacing.map_y(rect.y0))
    return paragraph, cursor + paragraph.space_before + height + _PICTURE_DESCENT


def _is_newspaper_layout(region: SideBySide, area: Area) -> bool:
    spans_margins = max(abs(region.rect.x0 - area.left), abs(region.rect.x1 - area.right)) < _MAX_MARGIN_OFFSET
    # LibreOffice moves a column to the next page if it starts with a large space.
    starts_level = all(rect.y0 - region.rect.y0 < _MAX_COLUMN_OFFSET for rect in region.rects)
    has_prose = all(_count_wrapped_rows(column) >= _MIN_NEWSPAPER_ROW_COUNT for column in region.columns)
    return spans_margins and starts_level and has_prose


def _count_wrapped_rows(regions: Sequence[Region]) -> int:
    return sum(len(region.rows) - len(region.hard_lines) for region in regions if isinstance(region, PrintedParagraph))


def _place_newspaper_columns(region: SideBySide, area: Area, top: float, spacing: Spacing) -> tuple[Columns, float]:
    lefts = [area.left, *(rect.x0 for rect in region.rects[1:])]
    rights = [min(rect.x1, left - _MIN_COLUMN_GAP) for rect, left in zip(region.rects, lefts[1:], strict=False)]
    rights.append(area.right)
    elements: list[Element] = []
    bottom = top
    for column, left, right in zip(region.columns, lefts, rights, strict=True):
        if elements:
            elements.append(replace(create_spacer(), ends_column=True))
        flow = place_regions(column, Area(left, right, left, right), top + SPACER_HEIGHT, spacing)
        elements += flow.elements
        bottom = max(bottom, flow.bottom + SPACER_HEIGHT)
    widths = [right - left for left, right in zip(lefts, rights, strict=True)]
    gaps = [left - right for right, left in zip(rights, lefts[1:], strict=False)]
    return Columns(widths, [*gaps, 0], elements), bottom


def _place_layout_table(region: SideBySide, area: Area, top: float, spacing: Spacing) -> tuple[Table, float]:
    left = max(min(area.left, region.rect.x0 - _MIN_COLUMN_GAP), area.min_x)
    right = min(max(area.right, region.rect.x1 + _MIN_COLUMN_GAP), area.max_x)
    inner_edges = [(first.x1 + second.x0) / 2 for first, second in itertools.pairwise(region.rects)]
    edges = list(itertools.accumulate([left, *inner_edges, right], lambda x0, x1: max(x1, x0 + _MIN_COLUMN_GAP)))
    has_wrapped_text = any(map(_count_wrapped_rows, region.columns))
    cells = []
    bottom = top
    for column, rect, (x0, x1) in zip(region.columns, region.rects, itertools.pairwise(edges), strict=True):
        # Cell margins keep the gutters between wrapped texts.
        max_margin = _MAX_CELL_MARGIN if has_wrapped_text else 0
        left_margin = int(min(max(rect.x0 - x0, 0), max_margin, (x1 - x0) / 3))
        right_margin = int(min(max(x1 - rect.x1, 0), max_margin, (x1 - x0) / 3))
        limits = (x0 + left_margin, x1 - right_margin)
        flow = place_regions(column, Area(*limits, *limits), top, spacing)
        cells.append(Cell(flow.elements, side_margins=(left_margin, right_margin)))
        bottom = max(bottom, flow.bottom)
    widths = [x1 - x0 for x0, x1 in itertools.pairwise(edges)]
    return Table("Table Layout", left - area.left, widths, [TableRow(cells)]), bottom
