"""Merge the predicted rows that hold only one line of a wrapped label."""

import itertools
import re
from collections.abc import Mapping, Sequence

from netra_ocr.pages.layout.decoding import Cell
from netra_ocr.pages.layout.elements import LayoutBox, starts_list_item

__all__ = ["merge_wrapped_rows"]

# A label wraps if the free space before the next column is at most this fraction of the distance between the columns.
_MAX_FREE_FRACTION = 0.25
# It also reaches this fraction of the widest label.
_MIN_WIDTH_RATIO = 0.9
# In line heights.
_MAX_LINE_PITCH = 1.7
# A section title is bolder than the row under it.
_MAX_STROKE_RATIO = 1.15
_CONTINUATION_START = re.compile(r"\(?[ក-អa-z]")
# At most one syllable, which is no label by itself.
_FRAGMENT = re.compile(r"[ក-អ][\u17b6-\u17d3ក-អ]{0,2}")
_LABEL_END = (":", "៖", "។", ".")


def merge_wrapped_rows(
    rows: Sequence[list[Cell]], labels: Sequence[Cell], boxes: Mapping[Cell, LayoutBox], next_column_x: float
) -> list[list[Cell]]:
    """Return `rows`, with the lines of each wrapped label in one row.

    Args:
        rows: The cells of each row, from the top.
        labels: The cells of the first column.
        boxes: The box of every cell.
        next_column_x: The left edge of the second column.
    """
    left = min(boxes[label].x0 for label in labels)
    min_right = max(
        left + _MIN_WIDTH_RATIO * max(boxes[label].x1 - left for label in labels),
        next_column_x - _MAX_FREE_FRACTION * (next_column_x - left),
    )
    label_set = set(labels)

    def continues_label(upper_row: list[Cell], row: list[Cell]) -> bool:
        upper_texts = [segment.text for cell in upper_row if cell in label_set for segment in cell.segments]
        texts = [segment.text for cell in row if cell in label_set for segment in cell.segments]
        if not upper_texts or not texts:
            return False
        upper = upper_texts[-1]
        lower = texts[0]
        is_next_line = lower.center_y - upper.center_y < _MAX_LINE_PITCH * max(upper.height, lower.height)
        if not is_next_line or upper.x1 < min_right or upper.text.endswith(_LABEL_END):
            return False
        if len(row) == 1:
            return _FRAGMENT.fullmatch(lower.text) is not None
        # The values are in line with the label's last line.
        return (
            len(upper_row) == 1
            and upper.stroke_width < _MAX_STROKE_RATIO * lower.stroke_width
            and _CONTINUATION_START.match(lower.text) is not None
            and not starts_list_item(lower.text)
        )

    merged = [list(row) for row in rows[:1]]
    for upper_row, row in itertools.pairwise(rows):
        if continues_label(upper_row, row):
            merged[-1] += row
        else:
            merged.append(list(row))
    return merged
