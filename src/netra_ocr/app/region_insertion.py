"""Add newly recognized blocks to a page: to the table or the text that surrounds them, or else in reading order."""

from dataclasses import replace

from netra_ocr.app.block_structure import with_passage
from netra_ocr.app.line_geometry import Interval, TextFrame, get_box_corners, merge_intervals
from netra_ocr.app.passages import Passage
from netra_ocr.app.table_editing import insert_vector
from netra_ocr.app.table_grid import COLUMNS, ROWS, Grid
from netra_ocr.document import Block, TextLine

__all__ = ["insert_blocks"]

# In line heights: the largest gap across which a new line continues a printed row of a text block.
_MAX_ROW_GAP = 1.5


def insert_blocks(blocks: list[Block], new_blocks: list[Block]) -> list[Block]:
    """Return `blocks` with the content of `new_blocks`, each of which has lines and an unused ID."""
    blocks = list(blocks)
    frame = TextFrame([line for block in [*blocks, *new_blocks] for line in block.lines])
    separate_blocks = []
    for new_block in new_blocks:
        index = next((index for index, block in enumerate(blocks) if _belongs_to(new_block, block, frame)), None)
        if index is None:
            separate_blocks.append(new_block)
            continue
        insert_line = _insert_table_line if blocks[index].type == "table" else _insert_text_line
        for line in new_block.get_sorted_lines():
            blocks[index] = insert_line(blocks[index], replace(line, cell=None), frame)
    if separate_blocks:
        index = _find_reading_order_index(blocks, separate_blocks[0], frame)
        blocks[index:index] = separate_blocks
    return blocks


def _project_block(block: Block, frame: TextFrame) -> tuple[Interval, Interval]:
    """Lines give a tighter extent than the box on a skewed page, but a table's box includes its empty cells."""
    if block.type == "table" or not block.lines:
        return frame.project(get_box_corners(block.bbox))
    xs = merge_intervals(map(frame.get_x_interval, block.lines))
    ys = merge_intervals(map(frame.get_y_interval, block.lines))
    return Interval(xs[0].start, xs[-1].end), Interval(ys[0].start, ys[-1].end)


def _belongs_to(new_block: Block, block: Block, frame: TextFrame) -> bool:
    if not block.lines or (block.type == "table" and not block.rows):
        return False
    xs, ys = _project_block(block, frame)
    new_xs, new_ys = _project_block(new_block, frame)
    if not ys.start <= new_ys.center <= ys.end:
        return False
    if xs.start <= new_xs.center <= xs.end:
        return True
    is_one_line = len(new_block.lines) == 1 and block.type != "table"
    return is_one_line and xs.measure_overlap(new_xs) > -_MAX_ROW_GAP * new_ys.length


def _insert_into_passage(passage: Passage, line: TextLine, frame: TextFrame) -> Passage:
    xs = frame.get_x_interval(line)
    ys = frame.get_y_interval(line)

    def precedes(other: TextLine) -> bool:
        other_ys = frame.get_y_interval(other)
        if other_ys.start <= ys.center <= other_ys.end:
            return frame.get_x_interval(other).center < xs.center
        return other_ys.center < ys.center

    index = max((index + 1 for index, other in enumerate(passage.lines) if precedes(other)), default=0)
    return passage.insert(index, Passage.from_line(line))


def _insert_text_line(block: Block, line: TextLine, frame: TextFrame) -> Block:
    return with_passage(block, _insert_into_passage(Passage(block.text, block.lines), line, frame))


def _insert_table_line(table: Block, line: TextLine, frame: TextFrame) -> Block:
    """Add `line` to the cell at its position. A row or a column that the table lacks is inserted."""
    position = []
    for axis, interval in ((ROWS, frame.get_y_interval(line)), (COLUMNS, frame.get_x_interval(line))):
        grid = Grid.from_block(table)
        index, is_missing = _locate_vector(grid.measure_extents(axis, frame), grid.shape[axis], interval)
        if is_missing:
            table = insert_vector(table, axis, index)
        position.append(index)
    grid = Grid.from_block(table)
    target = grid.find_cell((position[ROWS], position[COLUMNS]))
    edited = replace(target, content=_insert_into_passage(target.content, line, frame))
    return replace(grid, cells=[edited if cell is target else cell for cell in grid.cells]).to_block(table)


def _locate_vector(extents: dict[int, Interval], count: int, interval: Interval) -> tuple[int, bool]:
    """Return the index of the row or column at `interval`, and whether it must be inserted there first."""
    overlaps = {index: extent.measure_overlap(interval) for index, extent in extents.items()}
    best_index = max(overlaps, key=lambda index: overlaps[index], default=0)
    if overlaps.get(best_index, 0) > min(interval.length, extents.get(best_index, interval).length) / 3:
        return best_index, False
    index = max((index + 1 for index, extent in extents.items() if extent.center < interval.center), default=0)
    return index, index >= count or index in extents


def _find_reading_order_index(blocks: list[Block], new_block: Block, frame: TextFrame) -> int:
    """Return the index after the nearest block above `new_block` in its column, or else before the nearest below."""
    new_xs, new_ys = _project_block(new_block, frame)
    extents = [_project_block(block, frame) for block in blocks]
    in_column = [(ys, index) for index, (xs, ys) in enumerate(extents) if xs.measure_overlap(new_xs) > 0]
    above = [index for ys, index in in_column if ys.center < new_ys.center]
    below = [index for ys, index in in_column if ys.center >= new_ys.center]
    start = max(above, key=lambda index: extents[index][1].end, default=-1) + 1
    end = min(below, key=lambda index: extents[index][1].start, default=len(blocks))
    if start > end:
        return start
    # The blocks between those two are in another column, or are too narrow to overlap, as a centered heading is.
    column_ys = [new_ys, *(ys for ys, _ in in_column)]
    for index in range(start, end):
        xs, ys = extents[index]
        is_in_other_column = any(ys.measure_overlap(other_ys) > 0 for other_ys in column_ys)
        if xs.center > new_xs.center if is_in_other_column else ys.center > new_ys.center:
            return index
    return end
