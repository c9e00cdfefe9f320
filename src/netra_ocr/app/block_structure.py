"""Split and merge blocks, and change their hard breaks, alignment and nesting depth."""

from dataclasses import replace

from netra_ocr.app.line_geometry import compute_bbox, split_line
from netra_ocr.app.passages import Passage
from netra_ocr.app.table_grid import ROWS, Grid
from netra_ocr.app.table_inference import convert_to_table
from netra_ocr.document import Block
from netra_ocr.errors import DocumentError

__all__ = [
    "merge_blocks",
    "set_alignment",
    "set_hard_break",
    "set_list_level",
    "split_table",
    "split_text_block",
    "with_passage",
]

_MAX_LIST_LEVEL = 6


def with_passage(block: Block, passage: Passage) -> Block:
    """Return the text block `block` with the text and lines of `passage`, and with their bounding box."""
    return _fit_bbox(replace(block, text=passage.text, lines=passage.lines))


def split_text_block(block: Block, line_index: int, offset: int = 0) -> tuple[Block, Block]:
    """Split `block` before the character `offset` of a line.

    Raises:
        DocumentError: If that is the start or the end of `block`.
    """
    passage = _get_passage(block)
    line = block.lines[line_index]
    if not line.text[:offset].strip():
        head, tail = passage.split(line_index)
    elif not line.text[offset:].strip():
        head, tail = passage.split(line_index + 1)
    else:
        aligned_lines = passage.align()
        left, right = map(Passage.from_line, split_line(line, offset))
        has_break_before = line_index > 0 and aligned_lines[line_index - 1].has_hard_break
        head = passage.split(line_index)[0].join(left, has_break_before)
        tail = right.join(passage.split(line_index + 1)[1], aligned_lines[line_index].has_hard_break)
    if not head.lines or not tail.lines:
        raise DocumentError("Put the cursor where the block should split, between its start and its end")
    return with_passage(block, head), with_passage(replace(block, continues_previous=False), tail)


def split_table(table: Block, row_index: int) -> tuple[Block, Block]:
    """Split `table` above a row. A merged cell that crosses the boundary keeps its text in the upper table."""
    grid = Grid.from_block(table)
    row_count, column_count = grid.shape
    if not 0 < row_index < row_count:
        raise DocumentError("Select a row below the first one, where the second table should start")
    upper_cells = []
    lower_cells = []
    for cell in grid.cells:
        rows = cell.ranges[ROWS]
        if rows.start < row_index:
            upper_cells.append(cell.with_range(ROWS, rows.start, min(rows.stop, row_index)))
        else:
            lower_cells.append(cell.with_range(ROWS, rows.start - row_index, rows.stop - row_index))
    upper = Grid((row_index, column_count), upper_cells, grid.header_row_count).to_block(table)
    lower = Grid((row_count - row_index, column_count), lower_cells).to_block(table)
    return _fit_bbox(upper), _fit_bbox(replace(lower, continues_previous=False))


def merge_blocks(first: Block, second: Block, has_hard_break: bool = False) -> Block:
    """Append `second` to `first`. If either is a table, the result is a table with the rows of both.

    Raises:
        DocumentError: If either is a figure.
    """
    if "figure" in {first.type, second.type}:
        raise DocumentError("A figure cannot be merged with another block")
    bbox = compute_bbox([first.bbox, second.bbox])
    if "table" not in {first.type, second.type}:
        return replace(with_passage(first, _get_passage(first).join(_get_passage(second), has_hard_break)), bbox=bbox)

    tables = [block if block.type == "table" else convert_to_table(block) for block in (first, second)]
    upper, lower = map(Grid.from_block, tables)
    offset = upper.shape[ROWS]
    lower_cells = [
        cell.with_range(ROWS, cell.ranges[ROWS].start + offset, cell.ranges[ROWS].stop + offset) for cell in lower.cells
    ]
    shape = (offset + lower.shape[0], max(upper.shape[1], lower.shape[1]))
    return Grid(shape, upper.cells + lower_cells, upper.header_row_count).to_block(replace(tables[0], bbox=bbox))


def set_hard_break(block: Block, line_index: int, has_hard_break: bool) -> Block:
    """Put a hard break or a soft wrap after a line of a text block or of a table cell."""
    line = block.lines[line_index]

    def edit_passage(passage: Passage) -> Passage:
        index = next(index for index, other in enumerate(passage.lines) if other is line)
        head, tail = passage.split(index + 1)
        return head.join(tail, has_hard_break)

    if block.type != "table":
        return with_passage(block, edit_passage(_get_passage(block)))
    grid = Grid.from_block(block)
    edited = grid.find_cell(line.cell or (0, 0))
    cells = [replace(cell, content=edit_passage(cell.content)) if cell is edited else cell for cell in grid.cells]
    return replace(grid, cells=cells).to_block(block)


def set_alignment(block: Block, alignment: str) -> Block:
    """Align a text block `"left"`, `"center"` or `"right"`."""
    return replace(block, centred=alignment == "center", right_aligned=alignment == "right")


def set_list_level(block: Block, level: int) -> Block:
    if block.type != "list_item" or not 1 <= level <= _MAX_LIST_LEVEL:
        raise DocumentError(f"Only a list item can be nested, at a level from 1 to {_MAX_LIST_LEVEL}")
    return replace(block, level=level)


def _get_passage(block: Block) -> Passage:
    if block.type in {"table", "figure"}:
        raise DocumentError(f"That block is a {block.type}, and not text")
    return Passage(block.text, block.lines)


def _fit_bbox(block: Block) -> Block:
    return replace(block, bbox=compute_bbox([line.bbox for line in block.lines])) if block.lines else block
