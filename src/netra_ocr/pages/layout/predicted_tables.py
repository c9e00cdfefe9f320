"""Arrange the cells that the model predicts into a grid, without relying on ruling lines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from netra_ocr.document import CellSpan
from netra_ocr.pages.layout.decoding import Cell
from netra_ocr.pages.layout.elements import LayoutBox, Segment, TableBlock, compute_bounds
from netra_ocr.pages.layout.row_spans import find_row_spans
from netra_ocr.pages.layout.table_blocks import build_table_block, is_header
from netra_ocr.pages.layout.wrapped_cells import merge_wrapped_rows

__all__ = ["build_predicted_table"]

_MIN_CELL_COUNT = 4
# Two predicted columns that share no row are merged if this fraction of the narrower one overlaps the other.
_MIN_COLUMN_OVERLAP = 0.4
# A sparser grid consists of scattered labels, and its size would be quadratic in the number of segments.
_MIN_FILL_FRACTION = 0.12


@dataclass
class _Column:
    """`x0` and `x1` are the median edges of `cells`."""

    cells: list[Cell]
    rows: set[int]
    x0: float
    x1: float


def build_predicted_table(cells: Sequence[Cell]) -> TableBlock | None:
    """Return the table of `cells`, or None if they do not fill at least two rows and two columns."""
    boxes = {cell: LayoutBox(*compute_bounds(segment.text for segment in cell.segments)) for cell in cells}
    columns = _collect_columns(cells, boxes)
    if len(columns) < 2:
        return None
    if (separated := _separate_false_spans(cells, columns)) is not None:
        return build_predicted_table(separated)
    # A cell that spans columns from the first one leaves no room for a label in its row.
    has_spanned_label = any(cell.column is None and boxes[cell].x0 < columns[0].x1 for cell in cells)
    rows_by_label = {} if has_spanned_label else find_row_spans(columns[0].cells, boxes)
    cells_by_row: dict[int, list[Cell]] = defaultdict(list)
    for cell in cells:
        if cell not in rows_by_label:
            cells_by_row[cell.row].append(cell)
    rows = sorted(cells_by_row.values(), key=lambda row: median(boxes[cell].center_y for cell in row))
    for label, label_rows in rows_by_label.items():
        cells_by_row[label_rows[0]].append(label)
    if not rows_by_label:
        # The model can take a long label for a cell that spans columns.
        long_labels = [cell for cell in cells if cell.column is None and boxes[cell].x1 < columns[1].x0]
        rows = merge_wrapped_rows(rows, columns[0].cells + long_labels, boxes, columns[1].x0)
    min_cell_count = max(_MIN_CELL_COUNT, _MIN_FILL_FRACTION * len(rows) * len(columns))
    if len(rows) < 2 or len(cells) < min_cell_count:
        return None

    column_indices = {cell: index for index, column in enumerate(columns) for cell in column.cells}
    contents: dict[tuple[int, int], list[Segment]] = defaultdict(list)
    spans: list[CellSpan] = []
    # If there are row spans, a label covers the first column of every row.
    first_column = 1 if rows_by_label else 0
    for row_index, row in enumerate(rows):
        owners = {column_indices[cell]: column_indices[cell] for cell in row if cell.column is not None}
        for cell in sorted(row, key=lambda cell: boxes[cell].x0):
            if len(rows_by_label.get(cell, [])) > 1:
                spans.append((row_index, 0, len(rows_by_label[cell]), 1))
            if cell.column is None:
                covered = _find_spanned_columns(boxes[cell], columns, owners, first_column)
                column_indices[cell] = owners.get(covered[0], covered[0])
                owners |= dict.fromkeys(covered, column_indices[cell])
                if len(covered) > 1:
                    spans.append((row_index, covered[0], 1, len(covered)))
            contents[row_index, column_indices[cell]] += cell.segments
    return build_table_block(LayoutBox(*compute_bounds(boxes.values())), (len(rows), len(columns)), contents, spans)


def _collect_columns(cells: Sequence[Cell], boxes: dict[Cell, LayoutBox]) -> list[_Column]:
    """Return the columns from left to right. Parts of one column, such as those of two tiles, are merged."""

    def create_column(members: list[Cell]) -> _Column:
        x0 = median(boxes[cell].x0 for cell in members)
        x1 = median(boxes[cell].x1 for cell in members)
        return _Column(members, {cell.row for cell in members}, x0, x1)

    cells_by_column: dict[int, list[Cell]] = defaultdict(list)
    for cell in cells:
        if cell.column is not None:
            cells_by_column[cell.column].append(cell)
    columns: list[_Column] = []
    for column in sorted(map(create_column, cells_by_column.values()), key=lambda column: column.x0 + column.x1):
        if columns and _can_merge_columns(columns[-1], column):
            columns[-1] = create_column(columns[-1].cells + column.cells)
        else:
            columns.append(column)
    return columns


def _separate_false_spans(cells: Sequence[Cell], columns: list[_Column]) -> list[Cell] | None:
    """Return `cells` without the spans of each data row whose spanning segments lie in one free column each.

    The result is None if there is no such row.
    """
    occupied_rows = set().union(*(column.rows for column in columns))
    segments_by_row: dict[int, list[Segment]] = defaultdict(list)
    for cell in cells:
        if cell.column is None and cell.row in occupied_rows and not is_header(cell.segments):
            segments_by_row[cell.row] += cell.segments

    separated = []
    for row, segments in segments_by_row.items():
        parts = []
        for segment in segments:
            overlapped = [column for column in columns if column.x0 < segment.text.x1 and column.x1 > segment.text.x0]
            if len(overlapped) == 1 and row not in overlapped[0].rows:
                parts.append(Cell([segment], row, overlapped[0].cells[0].column))
        if len(segments) > 1 and len({part.column for part in parts}) == len(segments):
            separated += parts
    if not separated:
        return None
    moved = {part.segments[0] for part in separated}
    return [cell for cell in cells if cell.segments[0] not in moved] + separated


def _can_merge_columns(first: _Column, second: _Column) -> bool:
    overlap = min(first.x1, second.x1) - max(first.x0, second.x0)
    min_overlap = _MIN_COLUMN_OVERLAP * min(first.x1 - first.x0, second.x1 - second.x0)
    return overlap > min_overlap and first.rows.isdisjoint(second.rows)


def _find_spanned_columns(box: LayoutBox, columns: list[_Column], owners: dict[int, int], first_column: int) -> range:
    """Return the free columns under a spanning cell, or only the nearest column if that is occupied."""
    gaps = [max(column.x0 - box.x1, box.x0 - column.x1) for column in columns]
    indices = range(first_column, len(columns))
    overlapped = [index for index in indices if gaps[index] < 0 and index not in owners]
    nearest = min(overlapped or indices, key=gaps.__getitem__)
    if nearest in owners:
        return range(nearest, nearest + 1)

    def is_free(index: int) -> bool:
        return index in indices and index not in owners

    first = nearest
    last = nearest
    while is_free(first - 1) and gaps[first - 1] < 0:
        first -= 1
    while is_free(last + 1) and gaps[last + 1] < 0:
        last += 1
    # A short title is centered over its columns, and need not overlap all of them.
    candidates = [
        range(start, end + 1)
        for start in (first, first - 1)
        for end in (last, last + 1)
        if is_free(start) and is_free(end) and end > start
    ]
    return min(
        candidates,
        key=lambda span: (len(span), abs(columns[span[0]].x0 + columns[span[-1]].x1 - 2 * box.center_x)),
        default=range(first, last + 1),
    )
