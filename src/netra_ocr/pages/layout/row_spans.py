"""Find the group labels that are vertically centered on several rows of an unruled table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median

from netra_ocr.pages.layout.decoding import Cell
from netra_ocr.pages.layout.elements import LayoutBox
from netra_ocr.pages.layout.table_blocks import is_header

__all__ = ["find_row_spans"]

# The maximum distance between a label and the center of its rows, in line heights.
_MAX_CENTER_OFFSET = 0.3


def find_row_spans(labels: Sequence[Cell], boxes: Mapping[Cell, LayoutBox]) -> dict[Cell, list[int]]:
    """Map each of `labels`, the cells of the first column, to the identifiers of its rows from the top.

    The result is empty unless the labels, each centered on its rows, cover every row exactly once. A label at the top
    of its group cannot be distinguished from one above empty cells, so it has no span.

    Args:
        labels: The cells of the first column.
        boxes: The box of every cell of the table.
    """
    label_set = set(labels)
    centers_by_row = defaultdict(list)
    for cell, box in boxes.items():
        if cell not in label_set:
            centers_by_row[cell.row].append(box.center_y)
    center_by_row = {row: median(centers) for row, centers in centers_by_row.items()}
    rows = sorted(center_by_row, key=center_by_row.__getitem__)

    rows_by_label: dict[Cell, list[int]] = {}
    start = 0
    for label in sorted(labels, key=lambda cell: boxes[cell].center_y):
        tolerance = _MAX_CENTER_OFFSET * label.segments[0].text.height
        for end in range(start, len(rows)):
            center = (center_by_row[rows[start]] + center_by_row[rows[end]]) / 2
            if abs(center - boxes[label].center_y) < tolerance:
                break
        else:
            return {}
        rows_by_label[label] = rows[start : end + 1]
        start = end + 1
    if start != len(rows):
        return {}

    # Top-aligned labels can fit by chance, but then the first has one row and each is in line with a row.
    body_counts = [len(label_rows) for label, label_rows in rows_by_label.items() if not is_header(label.segments)]
    is_first_centered = bool(body_counts) and body_counts[0] > 1
    is_between_rows = any(len(label_rows) % 2 == 0 for label_rows in rows_by_label.values())
    return rows_by_label if is_first_centered or is_between_rows else {}
