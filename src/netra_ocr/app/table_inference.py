"""Convert a text block to a table, with rows and columns from the positions of its words on the page."""

import itertools
from dataclasses import replace

from netra_ocr.app.line_geometry import TextFrame, merge_intervals, split_line
from netra_ocr.app.passages import Passage
from netra_ocr.app.table_grid import Cell, Grid, Position
from netra_ocr.document import Block, TextLine

__all__ = ["convert_to_table"]

# In line heights. A word space is about 0.3.
_MIN_COLUMN_GAP = 0.7


def convert_to_table(block: Block) -> Block:
    """Return a table with a row for each printed row of `block`, and a column between each pair of gaps."""
    block = replace(block, level=1, centred=False, right_aligned=False, continues_previous=False)
    if not block.lines:
        return Grid((1, 1), [Cell.create((0, 0), Passage(block.text))]).to_block(block)
    Passage(block.text, block.lines).align()

    frame = TextFrame(block.lines)
    rows = _group_rows([segment for line in block.lines for segment in _split_at_gaps(line, frame)], frame)
    # A shorter row may have a cell that spans columns, so only the longest rows define them.
    max_length = max(map(len, rows))
    columns = merge_intervals(frame.get_x_interval(line) for row in rows if len(row) == max_length for line in row)
    other_intervals = (frame.get_x_interval(line) for row in rows for line in row)
    outside = [item for item in other_intervals if all(column.measure_overlap(item) < 0 for column in columns)]
    columns = merge_intervals([*columns, *outside])

    contents: dict[Position, Passage] = {}
    for row_index, row in enumerate(rows):
        for line in row:
            overlaps = [column.measure_overlap(frame.get_x_interval(line)) for column in columns]
            position = (row_index, overlaps.index(max(overlaps)))
            contents[position] = contents.get(position, Passage()).join(Passage.from_line(line))
    return Grid((len(rows), len(columns)), list(itertools.starmap(Cell.create, contents.items()))).to_block(block)


def _split_at_gaps(line: TextLine, frame: TextFrame) -> list[TextLine]:
    min_gap = _MIN_COLUMN_GAP * frame.get_y_interval(line).length
    for (_, left), (word_range, right) in itertools.pairwise(frame.get_word_intervals(line)):
        if right.start - left.end > min_gap:
            head, tail = split_line(line, word_range.start)
            return [head, *_split_at_gaps(tail, frame)]
    return [line]


def _group_rows(lines: list[TextLine], frame: TextFrame) -> list[list[TextLine]]:
    """Return the rows from the top, each with its lines from the left."""
    rows: list[list[TextLine]] = []
    for line in sorted(lines, key=lambda line: frame.get_y_interval(line).center):
        if rows and frame.get_y_interval(line).center < frame.get_y_interval(rows[-1][0]).end:
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=frame.get_x_interval) for row in rows]
