"""Insert, delete, merge and split the rows, columns and cells of a table. `axis` is `ROWS` or `COLUMNS`."""

import itertools
from collections.abc import Callable
from dataclasses import replace

from netra_ocr.app.line_geometry import Interval, TextFrame, locate_offset, merge_intervals, split_line
from netra_ocr.app.passages import Passage
from netra_ocr.app.table_grid import COLUMNS, ROWS, Cell, Grid, Position
from netra_ocr.document import Block, TextLine
from netra_ocr.errors import DocumentError

__all__ = [
    "delete_vector",
    "insert_vector",
    "merge_cells",
    "merge_vectors",
    "set_header_row_count",
    "split_column",
    "split_row",
    "unmerge_cell",
]

# A vector is a row or a column.
_VECTOR_NAMES = ("row", "column")


def insert_vector(table: Block, axis: int, index: int) -> Block:
    """Insert an empty row or column before `index`. A merged cell that crosses that boundary grows."""
    grid = Grid.from_block(table)
    _check_index(axis, index, grid.shape[axis] + 1)
    cells = []
    for cell in grid.cells:
        indices = cell.ranges[axis]
        cells.append(
            cell.with_range(axis, indices.start + (indices.start >= index), indices.stop + (indices.stop > index))
        )
    return grid.resize(axis, 1, cells, index).to_block(table)


def delete_vector(table: Block, axis: int, index: int) -> Block:
    """Delete a row or a column with its text. A merged cell that also covers another one keeps its text."""
    grid = Grid.from_block(table)
    _check_index(axis, index, grid.shape[axis])
    if grid.shape[axis] == 1:
        raise DocumentError(f"This is the table's only {_VECTOR_NAMES[axis]}. To delete it, remove the table")
    cells = [_shrink_cell(cell, axis, index) for cell in grid.cells]
    return grid.resize(axis, -1, [cell for cell in cells if cell.ranges[axis]], index).to_block(table)


def merge_vectors(table: Block, axis: int, index: int) -> Block:
    """Merge the row or column `index` with the next one, by joining the text of their cells."""
    grid = Grid.from_block(table)
    _check_index(axis, index, grid.shape[axis])
    _check_index(axis, index + 1, grid.shape[axis])
    for other_index in range(grid.shape[1 - axis]):
        positions = [(value, other_index) if axis == ROWS else (other_index, value) for value in (index, index + 1)]
        grid = _merge_area(grid, *map(grid.find_cell, positions))
    cells = [_shrink_cell(cell, axis, index + 1) for cell in grid.cells]
    return grid.resize(axis, -1, cells, index + 1).to_block(table)


def merge_cells(table: Block, axis: int, position: Position) -> Block:
    """Merge the cell at `position` with the one below it or to its right."""
    grid = Grid.from_block(table)
    cell = grid.find_cell(position)
    next_index = cell.ranges[axis].stop
    _check_index(axis, next_index, grid.shape[axis])
    neighbor = grid.find_cell(cell.with_range(axis, next_index, next_index + 1).position)
    return _merge_area(grid, cell, neighbor).to_block(table)


def unmerge_cell(table: Block, position: Position) -> Block:
    """Divide a merged cell. Each line goes to the nearest of its rows and columns that has other text."""
    grid = Grid.from_block(table)
    cell = grid.find_cell(position)
    frame = TextFrame(table.lines)
    row_extents = grid.measure_extents(ROWS, frame)
    column_extents = grid.measure_extents(COLUMNS, frame)

    def assign_line(line: TextLine) -> list[tuple[Position, TextLine]]:
        row = _find_nearest_index(cell.ranges[ROWS], row_extents, frame.get_y_interval(line))
        column = _find_nearest_index(cell.ranges[COLUMNS], column_extents, frame.get_x_interval(line))
        return [((row, column), line)]

    cells = [other for other in grid.cells if other is not cell]
    cells += itertools.starmap(Cell.create, _distribute_lines(cell, assign_line).items())
    return replace(grid, cells=cells).to_block(table)


def split_row(table: Block, position: Position, line: TextLine | None) -> Block:
    """Split the row of `position` above `line`, or below the row's first line if `line` is None or is in it."""
    grid = Grid.from_block(table)
    frame = TextFrame(table.lines)
    index = grid.find_cell(position).position[ROWS]
    cells = [cell for cell in grid.cells if cell.ranges[ROWS] == range(index, index + 1)]
    first_lines = [frame.get_y_interval(cell.content.lines[0]) for cell in cells if cell.content.lines]
    first_bottom = min((interval.end for interval in first_lines), default=0.0)
    boundary = max(first_bottom, frame.get_y_interval(line).start) if line else first_bottom

    def split_content(cell: Cell) -> tuple[Passage, Passage]:
        centers = (frame.get_y_interval(other).center for other in cell.content.lines)
        return cell.content.split(len(list(itertools.takewhile(lambda center: center < boundary, centers))))

    if not any(split_content(cell)[1].lines for cell in cells):
        raise DocumentError("This row has only one line of text, so it cannot split. Insert a row instead")
    return _split_vector(grid, ROWS, index, split_content).to_block(table)


def split_column(table: Block, position: Position, line: TextLine | None, offset: int) -> Block:
    """Split the column of `position` at the character `offset` of `line`, or else at its widest gap between words."""
    grid = Grid.from_block(table)
    frame = TextFrame(table.lines)
    index = grid.find_cell(position).position[COLUMNS]
    if line and line.text[:offset].strip() and line.text[offset:].strip():
        line_xs = frame.get_x_interval(line)
        boundary = line_xs.start + line_xs.length * locate_offset(line, offset).center
    else:
        line = None
        cells = [cell for cell in grid.cells if cell.ranges[COLUMNS] == range(index, index + 1)]
        boundary = _find_widest_gap([other for cell in cells for other in cell.content.lines], frame)

    def assign_line(other: TextLine) -> list[tuple[Position, TextLine]]:
        words = frame.get_word_intervals(other)
        right_offsets = (item.start for item, interval in words if interval.center > boundary)
        split_offset = offset if other is line else next(right_offsets, len(other.text))
        if not other.text[split_offset:].strip():
            return [((0, 0), other)]
        if not other.text[:split_offset].strip():
            return [((0, 1), other)]
        return list(zip([(0, 0), (0, 1)], split_line(other, split_offset), strict=True))

    def split_content(cell: Cell) -> tuple[Passage, Passage]:
        parts = _distribute_lines(Cell.create((0, 0), cell.content), assign_line)
        return parts.get((0, 0), Passage()), parts.get((0, 1), Passage())

    return _split_vector(grid, COLUMNS, index, split_content).to_block(table)


def set_header_row_count(table: Block, row_count: int) -> Block:
    """Make the first `row_count` rows the header."""
    _check_index(ROWS, row_count, len(table.rows) + 1)
    return replace(table, header_row_count=row_count)


def _check_index(axis: int, index: int, count: int) -> None:
    if not 0 <= index < count:
        raise DocumentError(f"The table has no {_VECTOR_NAMES[axis]} {index + 1}")


def _shrink_cell(cell: Cell, axis: int, index: int) -> Cell:
    """Return `cell` after the row or column `index` is removed. Its range is empty if it covered only that one."""
    indices = cell.ranges[axis]
    return cell.with_range(axis, indices.start - (indices.start > index), indices.stop - (indices.stop > index))


def _merge_area(grid: Grid, first: Cell, second: Cell) -> Grid:
    """Merge the smallest rectangle of whole cells that contains `first` and `second`."""
    members = [first, second]
    while True:
        merged = first
        for axis in (ROWS, COLUMNS):
            ranges = [cell.ranges[axis] for cell in members]
            merged = merged.with_range(axis, min(item.start for item in ranges), max(item.stop for item in ranges))
        intersecting = [cell for cell in grid.cells if _intersects(cell, merged)]
        if intersecting == members:
            break
        members = intersecting
    content = Passage()
    for cell in sorted(members, key=lambda cell: cell.position):
        content = content.join(cell.content)
    others = [cell for cell in grid.cells if not _intersects(cell, merged)]
    return replace(grid, cells=[*others, replace(merged, content=content)])


def _intersects(first: Cell, second: Cell) -> bool:
    return all(a.start < b.stop and b.start < a.stop for a, b in zip(first.ranges, second.ranges, strict=True))


def _split_vector(grid: Grid, axis: int, index: int, split_content: Callable[[Cell], tuple[Passage, Passage]]) -> Grid:
    """Divide the row or column `index` in two. A merged cell that also covers another one grows instead."""
    cells = []
    for cell in grid.cells:
        indices = cell.ranges[axis]
        if indices == range(index, index + 1):
            for part_index, content in enumerate(split_content(cell), index):
                cells.append(replace(cell, content=content).with_range(axis, part_index, part_index + 1))
        else:
            start = indices.start + (indices.start > index)
            cells.append(cell.with_range(axis, start, indices.stop + (indices.stop > index)))
    return grid.resize(axis, 1, cells, index)


def _distribute_lines(
    cell: Cell, assign_line: Callable[[TextLine], list[tuple[Position, TextLine]]]
) -> dict[Position, Passage]:
    """Return the content of the positions to which `assign_line` sends the lines of `cell`, or their parts."""
    assignments = [assign_line(line) for line in cell.content.lines]
    positions = {position for parts in assignments for position, _ in parts}
    if len(positions) <= 1:
        return {next(iter(positions), cell.position): cell.content}
    passages: dict[Position, Passage] = {}
    positions_before_break: set[Position] = set()
    for aligned, parts in zip(cell.content.align(), assignments, strict=True):
        for position, part in parts:
            previous = passages.get(position, Passage())
            passages[position] = previous.join(Passage.from_line(part), position in positions_before_break)
            positions_before_break.discard(position)
        if aligned.has_hard_break:
            positions_before_break.update(passages)
    return passages


def _find_nearest_index(indices: range, extents: dict[int, Interval], interval: Interval) -> int:
    measured = (index for index in indices if index in extents)
    return max(measured, key=lambda index: extents[index].measure_overlap(interval), default=indices.start)


def _find_widest_gap(lines: list[TextLine], frame: TextFrame) -> float:
    """Return the center of the widest vertical strip that no word of `lines` crosses."""
    covered = merge_intervals(interval for line in lines for _, interval in frame.get_word_intervals(line))
    gaps = [Interval(left.end, right.start) for left, right in itertools.pairwise(covered)]
    if not gaps:
        raise DocumentError("No gap runs through this column. Put the cursor where its text should split, and retry")
    return max(gaps, key=lambda gap: gap.length).center
