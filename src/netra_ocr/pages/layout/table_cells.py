"""Assign segments to the cells of a grid, and find the rows that no ruling line separates."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from netra_ocr.document import CellSpan
from netra_ocr.pages.layout.elements import (
    LayoutBox,
    Segment,
    TableBlock,
    TextElement,
    group_into_rows,
    is_number,
    starts_list_item,
)
from netra_ocr.pages.layout.table_blocks import build_table_block
from netra_ocr.pages.layout.table_grid import Grid

__all__ = ["build_ruled_table"]

# A line may wrap if it ends within this fraction of its cell's width, or this many line heights, of the right border.
_WRAP_MARGIN_FRACTION = 0.22
_WRAP_MARGIN = 1.5
# A cell with this many lines that end early holds a list of entries.
_MIN_SHORT_LINE_COUNT = 2


@dataclass(eq=False)
class _RuledCell:
    """The area between four borders. `lines` are the visual rows of its text."""

    span: CellSpan
    box: LayoutBox
    segments_by_line: dict[TextElement, list[Segment]]

    @property
    def lines(self) -> list[TextElement]:
        return list(self.segments_by_line)

    def may_wrap(self, line: TextElement) -> bool:
        """Return whether the text of `line` may continue in the next line."""
        max_margin = max(_WRAP_MARGIN_FRACTION * self.box.width, _WRAP_MARGIN * line.height)
        return self.box.x1 - line.x1 < max_margin and not is_number(line.text)

    def has_numbers(self) -> bool:
        """Return whether most of its lines, and at least two, are numbers."""
        number_count = sum(1 for line in self.lines if is_number(line.text))
        return number_count > max(1, len(self.lines) / 2)

    def has_short_entries(self) -> bool:
        return sum(1 for line in self.lines[:-1] if not self.may_wrap(line)) >= _MIN_SHORT_LINE_COUNT


def build_ruled_table(grid: Grid, segments: Sequence[Segment]) -> TableBlock | None:
    """Return the table of `segments`, or None if they fill fewer than two rows or columns, as in a frame or a chart."""
    band_count, column_count = grid.shape
    cells = _fill_cells(grid, segments)
    if len({cell.span[1] for cell in cells if cell.lines}) < 2:
        return None

    box = replace(grid.box)
    # An underline or a dotted blank just above the table adds an empty band without vertical borders.
    if cells[0].span == (0, 0, 1, column_count) and not cells[0].lines:
        box.y0 = cells.pop(0).box.y1

    # A band is the area between two horizontal dividers. One in which no cell starts has no row.
    bands: list[list[_RuledCell]] = [[] for _ in range(band_count)]
    for cell in cells:
        bands[cell.span[0]].append(cell)
    boundaries = [_find_row_boundaries([cell for cell in band if cell.span[2] == 1]) for band in bands]
    row_counts = [len(boundaries[index]) + 1 if band else 0 for index, band in enumerate(bands)]
    first_rows = [0, *itertools.accumulate(row_counts)]
    if first_rows[-1] < 2:
        return None

    contents: dict[tuple[int, int], list[Segment]] = defaultdict(list)
    spans: list[CellSpan] = []
    for cell in cells:
        band, column, covered_band_count, covered_column_count = cell.span
        first_row = first_rows[band]
        if covered_band_count > 1:
            cell_boundaries = []
            spans.append((first_row, column, first_rows[band + covered_band_count] - first_row, covered_column_count))
        else:
            cell_boundaries = boundaries[band]
            spans += [(row, column, 1, covered_column_count) for row in range(first_row, first_rows[band + 1])]
        for line, line_segments in cell.segments_by_line.items():
            contents[first_row + bisect.bisect_left(cell_boundaries, line.center_y), column] += line_segments
    merged_spans = sorted(span for span in spans if span[2:] != (1, 1))
    return build_table_block(box, (first_rows[-1], column_count), contents, merged_spans)


def _fill_cells(grid: Grid, segments: Sequence[Segment]) -> list[_RuledCell]:
    segment_by_text = {segment.text: segment for segment in segments}
    spans = grid.find_cells(list(segment_by_text))
    span_by_position = {}
    for span in spans:
        row, column, row_count, column_count = span
        for position in itertools.product(range(row, row + row_count), range(column, column + column_count)):
            span_by_position[position] = span
    texts_by_span = defaultdict(list)
    for text in segment_by_text:
        texts_by_span[span_by_position[grid.locate(text.center_x, text.center_y)]].append(text)

    cells = []
    for span in spans:
        rows = group_into_rows(texts_by_span[span])
        segments_by_line = {TextElement.join(row): [segment_by_text[text] for text in row] for row in rows}
        cells.append(_RuledCell(span, grid.cell_box(span), segments_by_line))
    return cells


def _find_row_boundaries(cells: list[_RuledCell]) -> list[float]:
    """Return the y of each boundary between rows within one band.

    Several lines in a cell are wrapped text, unless one cell holds numbers or every cell holds short entries.
    """
    filled_cells = [cell for cell in cells if cell.lines]
    numeric_cells = {cell for cell in filled_cells if cell.has_numbers()}
    if len(filled_cells) < 2 or not (numeric_cells or all(cell.has_short_entries() for cell in filled_cells)):
        return []
    cell_by_line = {line: cell for cell in filled_cells for line in cell.lines}

    def has_number(lines: list[TextElement]) -> bool:
        return any(cell_by_line[line] in numeric_cells for line in lines)

    def is_continuation(line: TextElement, upper_lines: list[TextElement]) -> bool:
        cell = cell_by_line[line]
        is_wrapped = any(cell_by_line[upper] is cell and cell.may_wrap(upper) for upper in upper_lines)
        return is_wrapped and not starts_list_item(line.text)

    visual_rows = group_into_rows(cell_by_line)
    boundaries = []
    row_has_number = has_number(visual_rows[0])
    for upper_lines, lines in itertools.pairwise(visual_rows):
        text_lines = [line for line in lines if cell_by_line[line] not in numeric_cells]
        repeats_number = row_has_number and has_number(lines)
        if repeats_number or not all(is_continuation(line, upper_lines) for line in text_lines):
            boundaries.append((max(line.center_y for line in upper_lines) + min(line.center_y for line in lines)) / 2)
            row_has_number = False
        row_has_number = row_has_number or has_number(lines)
    return boundaries
