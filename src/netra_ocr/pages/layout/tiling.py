"""Split a page with many segments into tiles, which keeps the model's quadratic cost bounded."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from netra_ocr.pages.layout.features import FloatArray

__all__ = ["MAX_TILE_SIZE", "split_into_tiles"]

MAX_TILE_SIZE = 300

# Once a page needs tiles, smaller ones are faster and closer to the pages that the model was trained on.
_TARGET_TILE_SIZE = 160
# The median width, in line heights, from which segments are rows of running text and not table cells.
_MIN_PROSE_WIDTH = 7.0
# The fraction of segments, such as headlines, that may cross a gutter between columns.
_MAX_CROSSING_FRACTION = 0.03
_MIN_SIDE_FRACTION = 0.08

_Indices = NDArray[np.intp]


def split_into_tiles(boxes: FloatArray, line_height: float) -> Iterator[_Indices]:
    """Partition the indices of `boxes` into tiles of at most `MAX_TILE_SIZE`, in reading order, by recursive XY-cut."""
    max_size = MAX_TILE_SIZE if len(boxes) <= MAX_TILE_SIZE else _TARGET_TILE_SIZE
    stack = [np.arange(len(boxes))]
    while stack:
        indices = stack.pop()
        if len(indices) <= max_size:
            yield indices
            continue
        is_first = _split_at_gutter(boxes[indices], line_height)
        if is_first is None:
            is_first = _split_between_rows(boxes[indices])
        stack += [indices[~is_first], indices[is_first]]


def _split_at_gutter(boxes: FloatArray, line_height: float) -> NDArray[np.bool_] | None:
    """Return a mask of the left columns of running text, or of the part above a headline that crosses their gutter."""
    x0, y0, x1, y1 = boxes.T
    count = len(boxes)
    candidates = np.sort(x1)
    left_counts = np.searchsorted(candidates, candidates, side="right")
    right_counts = count - np.searchsorted(np.sort(x0), candidates, side="right")
    crossing_counts = count - left_counts - right_counts
    smaller_counts = np.minimum(left_counts, right_counts)
    is_valid = (smaller_counts > _MIN_SIDE_FRACTION * count) & (crossing_counts <= _MAX_CROSSING_FRACTION * count)
    if not is_valid.any():
        return None
    gutter = candidates[np.where(is_valid, crossing_counts - smaller_counts / count, np.inf).argmin()]
    is_left = x1 <= gutter
    is_right = x0 > gutter
    if min(np.median((x1 - x0)[side]) for side in (is_left, is_right)) < _MIN_PROSE_WIDTH * line_height:
        return None
    centers = (y0 + y1) / 2
    crossings = np.sort(centers[~is_left & ~is_right])
    if not len(crossings):
        return is_left
    headline = crossings[len(crossings) // 2]
    for is_above in (centers < headline - line_height / 2, centers < headline + line_height / 2):
        if 0 < is_above.sum() < count:
            return is_above
    return None


def _split_between_rows(boxes: FloatArray) -> NDArray[np.bool_]:
    """Return a mask of the segments above the widest vertical gap in the middle third."""
    order = np.argsort(boxes[:, 1] + boxes[:, 3], kind="stable")
    gaps = np.diff((boxes[:, 1] + boxes[:, 3])[order])
    start = len(boxes) // 3
    cut = start + int(gaps[start : 2 * start].argmax()) + 1
    is_above = np.zeros(len(boxes), bool)
    is_above[order[:cut]] = True
    return is_above
