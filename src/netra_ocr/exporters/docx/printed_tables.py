"""Recover a table's grid, the alignment of its columns and whether it is ruled, from the positions of its lines."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from netra_ocr.document import Block, CellSpan, TextLine
from netra_ocr.exporters.docx.geometry import Rect, get_union
from netra_ocr.exporters.docx.model import Alignment
from netra_ocr.exporters.docx.printed_paragraphs import PrintedParagraph, read_text
from netra_ocr.exporters.docx.printed_rows import RowReader
from netra_ocr.utils.weighted_median import compute_weighted_median

__all__ = ["CELL_PADDING", "MAX_COLUMN_COUNT", "PrintedCell", "PrintedTable", "read_tables"]

# Word refuses a file with a wider table.
MAX_COLUMN_COUNT = 63
# In points.
CELL_PADDING = 3.0
_TEXT_INSET = 5.0
_MIN_CELL_SIZE = 7.0
# The box of a table without ruling lines is that of its text, within this sum of the four distances.
_MAX_UNRULED_INSET = 6.0
# Centering is assumed unless an edge of the column's texts is straighter by this much.
_ALIGNMENT_TOLERANCE = 0.7
# Without lines, a column's width is proportional to the padding plus its longest text, both in characters.
_COLUMN_PADDING = 4
_MAX_COLUMN_TEXT_LENGTH = 30
# A cell has the table's font size if its own is within this ratio.
_MAX_SIZE_RATIO = 1.5
_TEXT_DIRECTION_BY_QUARTER_TURNS = {1: "tbRl", 3: "btLr"}


@dataclass
class PrintedCell:
    """A cell. `rect` bounds its lines, if it has any."""

    span: CellSpan
    paragraphs: list[PrintedParagraph]
    rect: Rect | None
    text_direction: str


@dataclass(eq=False)
class PrintedTable:
    """A table.

    Args:
        column_edges: The x of each column's left edge, and of the last one's right edge.
        row_edges: The y of the rows' edges, likewise.
        is_located: Whether it has lines. Otherwise `column_edges` has only the proportions of the columns.
    """

    cells: list[PrintedCell]
    column_edges: list[float]
    row_edges: list[float]
    header_row_count: int
    is_ruled: bool
    is_located: bool

    @property
    def rect(self) -> Rect:
        return Rect(self.column_edges[0], self.row_edges[0], self.column_edges[-1], self.row_edges[-1])

    @property
    def paragraphs(self) -> list[PrintedParagraph]:
        return [paragraph for cell in self.cells for paragraph in cell.paragraphs]


def read_tables(reader: RowReader, block: Block) -> list[PrintedTable]:
    """Return the table of `block`, which has cells, or several if it has more than `MAX_COLUMN_COUNT` columns."""
    column_count = len(block.rows[0])
    if column_count <= MAX_COLUMN_COUNT:
        return [_read_table(reader, block)]
    starts = range(0, column_count, MAX_COLUMN_COUNT)
    parts = ([row[start : start + MAX_COLUMN_COUNT] for row in block.rows] for start in starts)
    return [_read_table(reader, replace(block, rows=rows, spans=[], lines=[])) for rows in parts]


def _read_table(reader: RowReader, block: Block) -> PrintedTable:
    lines_by_cell = defaultdict(list)
    for line in block.lines:
        lines_by_cell[line.cell].append(line)
    rect = reader.transform.map_box(block.bbox)
    cells = [
        _read_cell(reader, text, span, lines_by_cell[span[:2]], rect, is_header=span[0] < block.header_row_count)
        for row in replace(block, spans=_list_safe_spans(block)).iter_cells()
        for text, span in row
    ]
    row_count = len(block.rows)
    text_rects = [cell.rect for cell in cells if cell.rect]
    if not text_rects:
        row_edges = np.linspace(rect.y0, rect.y1, row_count + 1).tolist()
        return PrintedTable(cells, _divide_by_text_length(block, rect), row_edges, block.header_row_count, True, False)

    text_rect = get_union(text_rects)
    rect = get_union([rect, text_rect])
    is_ruled = rect.width + rect.height - text_rect.width - text_rect.height > _MAX_UNRULED_INSET
    if not is_ruled:
        rect = rect._replace(x0=rect.x0 - _TEXT_INSET, x1=rect.x1 + _TEXT_INSET)
    alignments = _align_columns(cells, len(block.rows[0]), block.header_row_count)
    column_edges = _find_edges(cells, 0, rect, alignments)
    row_edges = _find_edges(cells, 1, rect, ["center"] * row_count)
    table = PrintedTable(cells, column_edges, row_edges, block.header_row_count, is_ruled, True)
    _unify_font_size(table.paragraphs)
    return table


def _list_safe_spans(block: Block) -> list[CellSpan]:
    """Return the spans that overlap no earlier one and hide no text, as those of an edited document may."""
    spans = []
    used_positions: set[tuple[int, int]] = set()
    for span in block.spans:
        row, column, row_count, column_count = span
        positions = list(itertools.product(range(row, row + row_count), range(column, column + column_count)))
        if used_positions.isdisjoint(positions) and not any(block.rows[y][x].strip() for y, x in positions[1:]):
            used_positions.update(positions)
            spans.append(span)
    return spans


def _read_cell(
    reader: RowReader, text: str, span: CellSpan, lines: Sequence[TextLine], table_rect: Rect, is_header: bool
) -> PrintedCell:
    rect = get_union(map(reader.transform.map_line, lines)) if lines else None
    # An unlocated paragraph starts at the top of its cell, which is not above that of the table.
    is_bold = is_header and not any(line.font_size for line in lines)
    paragraphs = read_text(reader, text, lines, table_rect, "Table Text", "left", is_bold)
    directions = set(map(reader.transform.get_quarter_turns, lines))
    text_direction = _TEXT_DIRECTION_BY_QUARTER_TURNS.get(directions.pop(), "") if len(directions) == 1 else ""
    return PrintedCell(span, paragraphs, rect, text_direction)


def _divide_by_text_length(block: Block, rect: Rect) -> list[float]:
    weights = [
        _COLUMN_PADDING + min(max(map(len, "\n".join(column).split("\n"))), _MAX_COLUMN_TEXT_LENGTH)
        for column in zip(*block.rows, strict=True)
    ]
    return (rect.x0 + rect.width * np.cumsum([0, *weights]) / sum(weights)).tolist()


def _align_columns(cells: Sequence[PrintedCell], column_count: int, header_row_count: int) -> list[Alignment]:
    """Set the alignment of each cell's paragraphs, and return that of each column's body."""
    rects_by_column: list[list[Rect]] = [[] for _ in range(column_count)]
    for cell in cells:
        row, column, _, column_span = cell.span
        if column_span == 1 and row >= header_row_count:
            rects_by_column[column] += _list_row_rects(cell)
    alignments = list(map(_find_alignment, rects_by_column))
    for cell in cells:
        row, column, _, column_span = cell.span
        alignment = alignments[column]
        if column_span > 1 or row < header_row_count:
            alignment = _find_alignment(_list_row_rects(cell))
        for paragraph in cell.paragraphs:
            paragraph.alignment = alignment
    return alignments


def _list_row_rects(cell: PrintedCell) -> list[Rect]:
    return [row.rect for paragraph in cell.paragraphs if paragraph.is_located for row in paragraph.rows]


def _find_alignment(rects: Sequence[Rect]) -> Alignment:
    if len(rects) <= 1:
        return "center"
    deviations: dict[Alignment, float] = {
        "center": _compute_deviation([rect.center_x for rect in rects]) - _ALIGNMENT_TOLERANCE,
        "left": _compute_deviation([rect.x0 for rect in rects]),
        "right": _compute_deviation([rect.x1 for rect in rects]),
    }
    return min(deviations, key=deviations.__getitem__)


def _compute_deviation(values: Sequence[float]) -> float:
    median = statistics.median(values)
    return statistics.fmean(abs(value - median) for value in values)


def _find_edges(cells: Sequence[PrintedCell], axis: int, rect: Rect, alignments: Sequence[Alignment]) -> list[float]:
    """Return the edges of the columns if `axis` is 0, or of the rows if it is 1. An edge lies between two texts."""
    count = len(alignments)
    text_ends = defaultdict(list)
    text_starts = defaultdict(list)
    for cell in cells:
        if cell.rect:
            index = cell.span[1 - axis]
            span = cell.span[3 - axis]
            text_starts[index].append((span, cell.rect[axis]))
            text_ends[index + span].append((span, cell.rect[axis + 2]))

    edge_by_index = {0: rect[axis]}
    for index in range(1, count):
        # A merged cell's text can be far from its edges.
        end = max((position for span, position in text_ends[index] if span == 1), default=None)
        start = min((position for span, position in text_starts[index] if span == 1), default=None)
        if start is not None and end is not None:
            inset = min(_TEXT_INSET, (start - end) / 2)
            if alignments[index] == "left" and alignments[index - 1] != "right":
                edge_by_index[index] = start - inset
            elif alignments[index - 1] == "right" and alignments[index] != "left":
                edge_by_index[index] = end + inset
            else:
                edge_by_index[index] = (start + end) / 2
        elif start is not None:
            edge_by_index[index] = start - CELL_PADDING
        elif end is not None:
            edge_by_index[index] = end + CELL_PADDING
    edge_by_index[count] = rect[axis + 2]
    edges = np.interp(range(count + 1), list(edge_by_index), list(edge_by_index.values())).tolist()
    return list(itertools.accumulate(edges, lambda previous, edge: max(edge, previous + _MIN_CELL_SIZE)))


def _unify_font_size(paragraphs: Sequence[PrintedParagraph]) -> None:
    """Give most cells in each script one size, since the estimate from a few characters is inexact."""
    for is_khmer in (False, True):
        if in_script := [paragraph for paragraph in paragraphs if paragraph.is_khmer == is_khmer]:
            sizes = [paragraph.font_size for paragraph in in_script]
            size = compute_weighted_median(sizes, [paragraph.em_width for paragraph in in_script])
            for paragraph in in_script:
                if not paragraph.is_located or 1 / _MAX_SIZE_RATIO < paragraph.font_size / size < _MAX_SIZE_RATIO:
                    paragraph.font_size = size
