"""Build a table from the segments of its cells."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from netra_ocr.document import CellSpan
from netra_ocr.pages.layout.elements import LayoutBox, Segment, TableBlock, group_into_rows, starts_list_item
from netra_ocr.pages.layout.labels import Flag
from netra_ocr.pages.layout.line_joining import join_wrapped_rows

__all__ = ["CellContents", "build_table_block", "is_header"]

# The segments of each non-empty cell, by row and column.
CellContents = Mapping[tuple[int, int], Sequence[Segment]]

_HEADER_THRESHOLD = 0.5


def build_table_block(
    box: LayoutBox, shape: tuple[int, int], contents: CellContents, spans: list[CellSpan]
) -> TableBlock:
    """Return a table with `shape[0]` rows and `shape[1]` columns."""
    row_count, column_count = shape
    table = TableBlock(box.x0, box.y0, box.x1, box.y1, [[""] * column_count for _ in range(row_count)], spans, [])
    segments_by_row: list[list[Segment]] = [[] for _ in range(row_count)]
    for (row, column), segments in sorted(contents.items()):
        segments_by_text = {segment.text: segment for segment in segments}
        text_rows = group_into_rows(segments_by_text)
        table.rows[row][column] = _join_cell([[segments_by_text[text] for text in texts] for texts in text_rows])
        table.lines += [
            replace(line, cell=(row, column)) for texts in text_rows for text in texts for line in text.lines
        ]
        segments_by_row[row] += segments
    for row_segments in segments_by_row[:-1]:
        if not is_header(row_segments):
            break
        table.header_row_count += 1
    return table


def is_header(segments: Sequence[Segment]) -> bool:
    """Return whether the model predicts that `segments` are in a header row."""
    return bool(segments) and fmean(segment.flags[Flag.HEADER_ROW] for segment in segments) > _HEADER_THRESHOLD


def _join_cell(rows: list[list[Segment]]) -> str:
    """Join a cell's rows. A hard break becomes `"\\n"` before a list item, and a space elsewhere."""
    lines: list[list[str]] = []
    texts = [" ".join(segment.text.text for segment in row) for row in rows]
    is_list = sum(map(starts_list_item, texts)) > 1
    for row, text in zip(rows, texts, strict=True):
        has_hard_break = row[0].continues_block and not row[0].continues_line
        if not lines or has_hard_break or (is_list and starts_list_item(text)):
            lines.append([])
        lines[-1].append(text)
    first, *others = map(join_wrapped_rows, lines)
    return first + "".join(("\n" if starts_list_item(line) else " ") + line for line in others)
