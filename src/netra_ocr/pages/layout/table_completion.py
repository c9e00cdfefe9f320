"""Add to a predicted table the misclassified segments that lie inside it or continue its rows."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from netra_ocr.pages.detection.types import Points
from netra_ocr.pages.layout.decoding import Cell
from netra_ocr.pages.layout.elements import Segment, TextElement
from netra_ocr.pages.layout.labels import SegmentType

__all__ = ["complete_table"]

# A table that encloses more than this many other segments for each of its cells is left as predicted,
# unless their mean table probability reaches the minimum.
_MAX_ENCLOSED_RATIO = 0.35
_MIN_TABLE_PROBABILITY = 0.12
# The vertical offset within one row, as a fraction of the segment's height.
_ROW_TOLERANCE = 0.6
# The maximum offset between the aligned edges of two cells, in line heights.
_EDGE_TOLERANCE = 0.5
_MIN_ROW_COUNT_FOR_PITCH = 3


def complete_table(cells: Sequence[Cell], candidates: Sequence[Segment], centers: Points) -> list[Cell]:
    """Return `cells` and a cell for each of `candidates` whose center, a row of `centers`, is inside the table."""
    members = [(cell, segment.text) for cell in cells for segment in cell.segments]
    x0, x1, y = np.array([(text.x0, text.x1, text.center_y) for _, text in members]).T
    margin = _ROW_TOLERANCE * members[0][1].height
    top, bottom = _extend_over_aligned_rows(cells, candidates, centers)
    is_inside = (centers > (x0.min(), top - margin)) & (centers < (x1.max(), bottom + margin))
    enclosed = [candidates[index] for index in np.flatnonzero(is_inside.all(axis=1)).tolist()]
    table_score = sum(segment.types[SegmentType.TABLE] for segment in enclosed)
    if len(enclosed) > _MAX_ENCLOSED_RATIO * len(cells) and table_score < _MIN_TABLE_PROBABILITY * len(enclosed):
        return list(cells)
    is_spanning = np.array([cell.column is None for cell, _ in members])
    added: list[Cell] = []
    for segment in sorted(enclosed, key=lambda segment: segment.text.center_y):
        text = segment.text
        tolerance = _ROW_TOLERANCE * text.height
        row_distances = np.abs(y - text.center_y)
        if row_distances.min() < tolerance:
            row = members[int(row_distances.argmin())][0].row
        elif added and text.center_y - added[-1].segments[0].text.center_y < tolerance:
            row = added[-1].row
        else:
            # Predicted rows have non-negative identifiers.
            row = -1 - len(added)
        column_distances = np.where(is_spanning, np.inf, np.abs(x0 - text.x0) + np.abs(x1 - text.x1))
        added.append(Cell([segment], row, members[int(column_distances.argmin())][0].column))
    return [*cells, *added]


def _extend_over_aligned_rows(
    cells: Sequence[Cell], candidates: Sequence[Segment], centers: Points
) -> tuple[float, float]:
    """Return the y of the first and the last row, including adjacent rows that repeat their pitch and columns."""
    texts_by_row: dict[int, list[TextElement]] = defaultdict(list)
    for cell in cells:
        texts_by_row[cell.row] += [segment.text for segment in cell.segments]
    rows = sorted(texts_by_row.values(), key=lambda row: row[0].center_y)
    all_centers = [text.center_y for row in rows for text in row]
    if len(rows) < _MIN_ROW_COUNT_FOR_PITCH:
        return min(all_centers), max(all_centers)
    pitch = float(np.median(np.diff([row[0].center_y for row in rows])))

    def find_last_center(edge_rows: list[list[TextElement]], step: float) -> float:
        # The outermost row may lack some of its cells.
        template = max(edge_rows, key=len)
        center = edge_rows[0][0].center_y
        tolerance = min(_ROW_TOLERANCE * template[0].height, pitch / 2)
        while True:
            indices = np.flatnonzero(np.abs(centers[:, 1] - center - step) < tolerance)
            row = [candidates[index].text for index in indices.tolist()]
            if not _has_same_columns(template, row):
                return center
            center = row[0].center_y

    top = find_last_center(rows[:_MIN_ROW_COUNT_FOR_PITCH], -pitch)
    bottom = find_last_center(rows[::-1][:_MIN_ROW_COUNT_FOR_PITCH], pitch)
    return min(top, *all_centers), max(bottom, *all_centers)


def _has_same_columns(first_row: list[TextElement], second_row: list[TextElement]) -> bool:
    """Return whether both rows have the same two or more cells, each aligned at its left or its right edge."""
    if len(first_row) != len(second_row) or len(first_row) < 2:
        return False
    first_cells, second_cells = (sorted(row, key=lambda text: text.x0) for row in (first_row, second_row))
    return all(
        min(abs(first.x0 - second.x0), abs(first.x1 - second.x1)) < _EDGE_TOLERANCE * first.height
        for first, second in zip(first_cells, second_cells, strict=True)
    )
