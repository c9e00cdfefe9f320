"""A table as a list of cells. Editing functions change the list, and `Grid.to_block` derives all fields from it."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field, replace

from netra_ocr.app.line_geometry import Interval, TextFrame, merge_intervals
from netra_ocr.app.passages import Passage
from netra_ocr.document import Block, TextLine, format_table_text
from netra_ocr.errors import DocumentError

__all__ = ["COLUMNS", "ROWS", "Cell", "Grid", "Position"]

# The axes, which index `Position`, `Cell.ranges` and `Grid.shape`.
ROWS = 0
COLUMNS = 1
# A row index and a column index.
Position = tuple[int, int]


@dataclass(frozen=True)
class Cell:
    """A cell, with the indices of the rows and of the columns that it covers."""

    ranges: tuple[range, range]
    content: Passage = field(default_factory=Passage)

    @classmethod
    def create(cls, position: Position, content: Passage) -> "Cell":
        row, column = position
        return cls((range(row, row + 1), range(column, column + 1)), content)

    @property
    def position(self) -> Position:
        return self.ranges[ROWS].start, self.ranges[COLUMNS].start

    def with_range(self, axis: int, start: int, stop: int) -> "Cell":
        rows, columns = self.ranges
        return replace(self, ranges=(range(start, stop), columns) if axis == ROWS else (rows, range(start, stop)))


@dataclass(frozen=True)
class Grid:
    """A position that no cell covers is an empty cell."""

    shape: tuple[int, int]
    cells: list[Cell]
    header_row_count: int = 0

    @classmethod
    def from_block(cls, table: Block) -> "Grid":
        """Raises `DocumentError` if `table` is not a table, or has a line without a cell."""
        if table.type != "table" or not table.rows:
            raise DocumentError("That block is not a table with cells")
        lines_by_position: dict[Position, list[TextLine]] = defaultdict(list)
        for line in table.lines:
            if line.cell is None:
                raise DocumentError(f"The line “{line.text}” belongs to the table, but has no cell")
            lines_by_position[line.cell].append(line)
        cells = []
        for _, (row, column, row_count, column_count) in itertools.chain.from_iterable(table.iter_cells()):
            ranges = (range(row, row + row_count), range(column, column + column_count))
            content = Passage()
            # An imported table may have content at a position that a merged cell covers.
            for position in itertools.product(*ranges):
                content = content.join(Passage(table.rows[position[0]][position[1]], lines_by_position[position]))
            cells.append(Cell(ranges, content))
        return cls((len(table.rows), len(table.rows[0])), cells, table.header_row_count)

    def to_block(self, block: Block) -> Block:
        """Return `block` as a table with this content."""
        row_count, column_count = self.shape
        rows = [[""] * column_count for _ in range(row_count)]
        lines = []
        spans = []
        for cell in sorted(self.cells, key=lambda cell: cell.position):
            row, column = cell.position
            rows[row][column] = cell.content.text
            lines += [replace(line, cell=cell.position) for line in cell.content.lines]
            span = (row, column, len(cell.ranges[ROWS]), len(cell.ranges[COLUMNS]))
            if span[2:] != (1, 1):
                spans.append(span)
        return replace(
            block,
            type="table",
            text=format_table_text(rows),
            lines=lines,
            rows=rows,
            spans=spans,
            header_row_count=min(self.header_row_count, row_count),
        )

    def find_cell(self, position: Position) -> Cell:
        """Return the cell that covers `position`."""
        row, column = position
        for cell in self.cells:
            if row in cell.ranges[ROWS] and column in cell.ranges[COLUMNS]:
                return cell
        raise DocumentError(f"The table has no cell at row {row + 1}, column {column + 1}")

    def resize(self, axis: int, change: int, cells: list[Cell], index: int) -> "Grid":
        """Return a grid of `cells`, with `change` more rows or columns at `index`."""
        row_count, column_count = self.shape
        if axis == COLUMNS:
            return Grid((row_count, column_count + change), cells, self.header_row_count)
        header_change = change if index < self.header_row_count else 0
        return Grid((row_count + change, column_count), cells, self.header_row_count + header_change)

    def measure_extents(self, axis: int, frame: TextFrame) -> dict[int, Interval]:
        """Return the extent of the lines of each row or column that has any, outside merged cells."""
        get_interval = frame.get_y_interval if axis == ROWS else frame.get_x_interval
        intervals: dict[int, list[Interval]] = defaultdict(list)
        for cell in self.cells:
            if len(cell.ranges[axis]) == 1:
                intervals[cell.position[axis]] += map(get_interval, cell.content.lines)
        unions = {index: merge_intervals(values) for index, values in intervals.items() if values}
        return {index: Interval(union[0].start, union[-1].end) for index, union in unions.items()}
