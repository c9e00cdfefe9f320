"""Set a printed table as a Word table, and predict its height."""

import itertools
from dataclasses import replace

from netra_ocr.exporters.docx.font_sizes import round_font_size
from netra_ocr.exporters.docx.model import Cell, Element, Paragraph, Table, TableRow
from netra_ocr.exporters.docx.paragraph_layout import Area, Spacing, place_paragraph
from netra_ocr.exporters.docx.printed_tables import CELL_PADDING, PrintedCell, PrintedTable

__all__ = ["place_table"]

# In points.
_BORDER_WIDTH = 0.5
_EMPTY_CELL_FONT_SIZE = 10.0
_MAX_UNLOCATED_ROW_HEIGHT = 20.0
_EMPTY_LINE_HEIGHT_EMS = 1.4
# Text is vertically centered if its center is within this fraction of the cell's height from the cell's.
_CENTER_TOLERANCE = 0.15


def place_table(printed: PrintedTable, area: Area, spacing: Spacing) -> tuple[Table, float]:
    """Return the table and its predicted height."""
    edges = _fit_column_edges(printed, area)
    border_width = _BORDER_WIDTH if printed.is_ruled else 0
    heights = [(y1 - y0) * spacing.vertical_scale - border_width for y0, y1 in itertools.pairwise(printed.row_edges)]
    if not printed.is_located:
        heights = [min(height, _MAX_UNLOCATED_ROW_HEIGHT) for height in heights]
    rows = [TableRow([], max(height, 0), index < printed.header_row_count) for index, height in enumerate(heights)]
    sizes = sorted(paragraph.font_size for paragraph in printed.paragraphs) or [_EMPTY_CELL_FONT_SIZE]
    font_size = sizes[len(sizes) // 2] * spacing.font_scale

    # Each row must get its cells from left to right, including those that continue a merged cell from above.
    for printed_cell in sorted(printed.cells, key=lambda cell: cell.span[1]):
        row_index, column_index, row_span, column_span = printed_cell.span
        left = edges[column_index] + CELL_PADDING
        right = max(edges[column_index + column_span] - CELL_PADDING, left + 1)
        cell, height = _place_cell(printed, printed_cell, Area(left, right, left, right), spacing)
        spanned_rows = rows[row_index : row_index + row_span]
        heights[row_index + row_span - 1] += max(height - sum(heights[row_index : row_index + row_span]), 0)
        if not cell.elements:
            cell.elements.append(_create_empty_paragraph(font_size, spanned_rows[0].min_height))
        spanned_rows[0].cells.append(cell)
        for row in spanned_rows[1:]:
            cell.vertical_merge = "restart"
            row.cells.append(Cell([_create_empty_paragraph(font_size, row.min_height)], column_span, "continue"))

    widths = [right - left for left, right in itertools.pairwise(edges)]
    table = Table("Table Grid" if printed.is_ruled else "Table Plain", edges[0] - area.left, widths, rows)
    return table, sum(heights) + border_width * (len(rows) + 1)


def _fit_column_edges(printed: PrintedTable, area: Area) -> list[float]:
    rect = printed.rect
    left = max(rect.x0, area.min_x)
    right = min(rect.x1, area.max_x)
    if not printed.is_located or right - left < rect.width / 2:
        left, right = area.left, area.right
    return [left + (edge - rect.x0) * (right - left) / rect.width for edge in printed.column_edges]


def _place_cell(table: PrintedTable, printed: PrintedCell, area: Area, spacing: Spacing) -> tuple[Cell, float]:
    """Return the cell and the height of its content."""
    row_index, _, row_span, column_span = printed.span
    top = table.row_edges[row_index]
    bottom = table.row_edges[row_index + row_span]
    offset = abs(printed.rect.center_y - (top + bottom) / 2) if printed.rect else 0
    is_centered = offset < _CENTER_TOLERANCE * (bottom - top)
    if printed.text_direction:
        area = Area(top, bottom, top, bottom)

    start = spacing.map_y(top)
    cursor = start
    elements: list[Element] = []
    for printed_paragraph in printed.paragraphs:
        paragraph = place_paragraph(printed_paragraph, area, cursor, spacing)
        cursor += paragraph.height
        if is_centered and not elements:
            start += paragraph.space_before
            paragraph = replace(paragraph, space_before=0)
        elements.append(paragraph)
    cell = Cell(elements, column_span, text_direction=printed.text_direction, is_vertically_centered=is_centered)
    return cell, 0 if printed.text_direction else cursor - start


def _create_empty_paragraph(font_size: float, row_height: float) -> Paragraph:
    """Return a paragraph that a user can type in, and that does not make its row higher."""
    font_size = round_font_size(min(font_size, row_height / _EMPTY_LINE_HEIGHT_EMS))
    return Paragraph("Table Text", font_size=font_size, line_height=int(_EMPTY_LINE_HEIGHT_EMS * font_size))
