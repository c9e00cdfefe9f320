"""Edit a block. Each function returns a new block with consistent `text`, `rows` and `lines`, for every exporter."""

from dataclasses import replace

import numpy as np

from netra_ocr.app.line_geometry import Interval, TextFrame, create_added_line, get_box_corners
from netra_ocr.app.line_splicing import splice_line
from netra_ocr.app.table_grid import Position
from netra_ocr.app.table_inference import convert_to_table
from netra_ocr.document import Block, TextLine, format_table_text
from netra_ocr.errors import DocumentError
from netra_ocr.pages.detection.types import Points
from netra_ocr.tokenization.normalization import normalize

__all__ = ["TEXT_TYPES", "normalize_input", "set_block_type", "set_cell_text", "set_line_text"]

TEXT_TYPES = ("heading", "paragraph", "list_item", "caption", "footnote", "page_header", "page_footer")
_MAX_LINE_LENGTH = 4000
# The zero-width non-joiner and joiner are not printable, but affect the shaping of Khmer.
_JOINERS = "\u200c\u200d"


def set_line_text(block: Block, index: int, text: str) -> Block:
    """Replace the text of `block.lines[index]`, and mark the line as checked even if the text is unchanged.

    Raises:
        DocumentError: If `text` is too long, or the line of a table has no cell.
    """
    old_line = block.lines[index]
    # Confirming a line must not normalize it: a PDF's embedded text is kept exactly.
    new_text = text if text == old_line.text else _sanitize_text(text)
    new_line = replace(
        old_line,
        text=new_text,
        review=old_line.review or "checked",
        embedded=old_line.embedded and new_text == old_line.text,
    )
    lines = list(block.lines)
    lines[index] = new_line
    if block.type != "table":
        return replace(block, lines=lines, text=splice_line(block.text, block.lines, index, new_line))

    if old_line.cell is None:
        raise DocumentError("The line belongs to a table, but has no cell")
    row, column = old_line.cell
    cell_indices = [line_index for line_index, line in enumerate(block.lines) if line.cell == old_line.cell]
    cell_lines = [block.lines[line_index] for line_index in cell_indices]
    cell_text = splice_line(block.rows[row][column], cell_lines, cell_indices.index(index), new_line)
    return _replace_cell(block, lines, old_line.cell, cell_text)


def set_cell_text(block: Block, row: int, column: int, text: str) -> Block:
    """Set the text of a table cell in which no line was detected, by adding a line at an estimated position.

    Raises:
        DocumentError: If the cell does not exist or has a detected line, or if `text` is too long.
    """
    cell = (row, column)
    existing_cells = {span[:2] for cells in block.iter_cells() for _, span in cells}
    if cell not in existing_cells:
        raise DocumentError(f"The table has no cell at row {row + 1}, column {column + 1}")
    cell_lines = [line for line in block.lines if line.cell == cell]
    if len(cell_lines) > 1 or any(line.review != "added" for line in cell_lines):
        raise DocumentError(f"The cell at row {row + 1}, column {column + 1} has recognized lines; edit those instead")

    # Confirming a cell must not remove its hard breaks.
    new_text = text if text == block.rows[row][column] else _sanitize_text(text)
    new_line = create_added_line(new_text, _estimate_cell_corners(block, cell), cell)

    # The new line replaces the cell's previous one or is appended, so that the other lines keep their indices.
    if cell_lines:
        lines = [new_line if line.cell == cell else line for line in block.lines]
    else:
        lines = [*block.lines, new_line]
    return _replace_cell(block, lines, cell, new_text)


def set_block_type(block: Block, block_type: str) -> Block:
    """Change the type of a text block, convert it to a table, or convert a table to text with a hard line per row.

    Raises:
        DocumentError: If `block` is a figure, or `block_type` is neither `"table"` nor in `TEXT_TYPES`.
    """
    if block_type not in {*TEXT_TYPES, "table"} or block.type == "figure":
        raise DocumentError(f"A {block.type} cannot become a {block_type}")
    if block_type == block.type:
        return block
    if block_type == "table":
        return convert_to_table(block)
    # The meaning of these fields depends on the type.
    retyped = replace(block, type=block_type, level=1, continues_previous=False)
    if block.type != "table":
        return retyped
    lines = [replace(line, cell=None) for line in block.get_sorted_lines()]
    row_texts = (" ".join(filter(None, row)) for row in block.rows)
    text = "\n".join(filter(None, row_texts)) or block.text.strip()
    return replace(retyped, text=text, lines=lines, rows=[], spans=[], header_row_count=0)


def normalize_input(text: str) -> str:
    """Return typed text as it is stored: without control characters, and in the canonical Khmer order."""
    characters = (
        character for character in text if character.isprintable() or character.isspace() or character in _JOINERS
    )
    return normalize("".join(characters))


def _sanitize_text(text: str) -> str:
    if len(text) > _MAX_LINE_LENGTH:
        raise DocumentError(f"A line can have at most {_MAX_LINE_LENGTH:,} characters, got {len(text):,}")
    return normalize_input(text)


def _estimate_cell_corners(table: Block, cell: Position) -> Points:
    """Return the (4, 2) corners of a line in `cell`, aligned with the other lines of its row and its column."""
    row, column = cell
    other_lines = [(line.cell, line) for line in table.lines if line.cell and line.cell != cell]
    frame = TextFrame([line for _, line in other_lines])
    table_xs, table_ys = frame.project(get_box_corners(table.bbox))
    column_xs = [frame.get_x_interval(line) for (_, other_column), line in other_lines if other_column == column]
    row_ys = [frame.get_y_interval(line) for (other_row, _), line in other_lines if other_row == row]
    xs = _estimate_extent(column_xs, table_xs, column, len(table.rows[0]))
    ys = _estimate_extent(row_ys, table_ys, row, len(table.rows))
    return frame.get_page_corners(xs, ys)


def _estimate_extent(line_intervals: list[Interval], table_interval: Interval, index: int, count: int) -> Interval:
    """Return the start and end of row or column `index` of `count`, along one axis.

    They are the medians over its lines, or if it has none, the boundaries of a uniform grid over the table.
    """
    if line_intervals:
        return Interval(*np.median(line_intervals, axis=0))
    boundaries = np.linspace(*table_interval, count + 1)
    return Interval(boundaries[index], boundaries[index + 1])


def _replace_cell(table: Block, lines: list[TextLine], cell: Position, cell_text: str) -> Block:
    """Return `table` with `lines`, and with `cell_text` in `cell`. Its `text` keeps each row on one line."""
    row, column = cell
    if cell_text == table.rows[row][column]:
        return replace(table, lines=lines)
    rows = [list(cells) for cells in table.rows]
    rows[row][column] = cell_text
    text = format_table_text(rows)
    return replace(table, lines=lines, rows=rows, text=text)
