"""Find the foreground of each word of a line's crop, and the line's baseline."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from netra_ocr.pages.detection.types import ImageArray, Points
from netra_ocr.processing.chunking import standardize

__all__ = ["binarize_line", "find_baseline", "find_word_outlines"]

_Floats = NDArray[np.float64]
_Indices = NDArray[np.intp]

# The polarity is estimated on every second row and column.
_POLARITY_STRIDE = 2
# The following are in line heights.
# The background is estimated over this width, which exceeds that of any glyph.
_BACKGROUND_WIDTH = 1.2
# The maximum distance between a space's estimated position and its gap.
_MAX_GAP_OFFSET = 0.5
# A component that extends this far on each side of a space is divided between both words.
_MIN_SHARED_WIDTH = 0.35
# The letters fill this distance above and below the centerline. Marks, and parts of other lines, are beyond it.
_CORE_RADIUS = 0.2
# A smaller component outside that band is noise.
_MIN_MARK_SIZE = 0.07
_MAX_DOT_SIZE = 0.16
# A mark that is farther from the centerline must be within the gap of the glyph that it is stacked on.
_MAX_FREE_MARK_DISTANCE = 0.3
_MAX_MARK_GAP = 0.16
# A row with this fraction of the previous row's foreground is still above the baseline.
_MIN_BODY_DENSITY = 0.5


def binarize_line(crop: ImageArray, line_height: float) -> ImageArray:
    """Apply Otsu's threshold to the top-hat transform, which removes uneven lighting and horizontal ruling lines."""
    sample = crop[::_POLARITY_STRIDE, ::_POLARITY_STRIDE]
    foreground = standardize(Image.fromarray(sample))
    is_light_on_dark = foreground.flat[sample.argmax()] > foreground.flat[sample.argmin()]
    kernel = np.ones((1, 2 * round(_BACKGROUND_WIDTH * line_height / 2) + 1), np.uint8)
    contrast = cv2.morphologyEx(crop, cv2.MORPH_TOPHAT if is_light_on_dark else cv2.MORPH_BLACKHAT, kernel)
    _, mask = cv2.threshold(contrast, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    return mask


def find_baseline(mask: ImageArray, center_y: float, bottom: float) -> int | None:
    """Return the y of the steepest fall of the projection profile between `center_y` and the line's `bottom`.

    The result is None if there is no foreground there.
    """
    first_row = min(int(center_y), len(mask) - 1)
    padded_profile = np.append(cv2.reduce(mask[first_row:], 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S), [0, 0])
    profile = padded_profile[: round(bottom - center_y) + 3]
    if not profile.any():
        return None
    # Blur and residual skew spread the fall over two rows.
    falls = profile[:-2] - profile[2:]
    row = int(falls.argmax())
    is_next_row_dense = profile[row + 1] > _MIN_BODY_DENSITY * profile[row]
    return first_row + row + 1 + int(is_next_row_dense)


def find_word_outlines(
    mask: ImageArray,
    line_box: Sequence[float],
    center_y: float,
    extents: Sequence[tuple[int, int]],
    is_dotless: Sequence[bool],
) -> tuple[Points, _Indices]:
    """Return the pixel centers on the contours of the words, ordered by word, and the index of each word's first.

    Args:
        mask: The result of `binarize_line`.
        line_box: The detected x0, y0, x1 and y1 of the line in `mask`.
        center_y: The y of its centerline.
        extents: The approximate x0 and x1 of each word. A word without foreground gets that part of `line_box`.
        is_dotless: Whether each word starts and ends with a letter. Dots beside it are then a leader or noise.
    """
    _, top, _, bottom = line_box
    line_height = bottom - top
    points, point_counts, boxes = _find_components(mask)
    is_kept = _select_components(boxes, mask.shape, line_box, center_y)
    x0, y0, x1, y1 = boxes.T
    starts, ends = np.array(extents, np.float64).T
    boundaries = _find_boundaries(x0[is_kept], x1[is_kept], ends[:-1], starts[1:], line_height)
    component_word_indices = boundaries.searchsorted((x0 + x1) / 2)
    is_dot = np.maximum(x1 - x0, y1 - y0) < _MAX_DOT_SIZE * line_height
    is_dot &= (y1 > center_y - _CORE_RADIUS * line_height) & (y0 < center_y + _MAX_FREE_MARK_DISTANCE * line_height)
    is_kept &= ~(is_dot & np.array(is_dotless)[component_word_indices])

    word_indices = component_word_indices.repeat(point_counts)
    margin = _MIN_SHARED_WIDTH * line_height
    is_shared = boundaries.searchsorted(x0 + margin) < boundaries.searchsorted(x1 - margin)
    if is_shared.any():
        word_indices = np.where(is_shared.repeat(point_counts), boundaries.searchsorted(points[:, 0]), word_indices)
    is_kept_point = is_kept.repeat(point_counts)
    points = points.compress(is_kept_point, axis=0)
    word_indices = word_indices[is_kept_point]

    for index in np.flatnonzero(np.bincount(word_indices, minlength=len(extents)) == 0).tolist():
        corners = [(x, y) for x in extents[index] for y in (top, bottom)]
        points = np.vstack([points, corners])
        word_indices = np.append(word_indices, [index] * len(corners))
    order = word_indices.argsort(kind="stable")
    return points.take(order, axis=0), word_indices[order].searchsorted(np.arange(len(extents)))


def _find_components(mask: ImageArray) -> tuple[Points, _Indices, _Floats]:
    """Return the contour points of all connected components, and each one's point count and x0, y0, x1, y1 box."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return np.empty((0, 2)), np.empty(0, np.intp), np.empty((0, 4))
    points = np.concatenate(contours).reshape(-1, 2) + 0.5
    point_counts = np.array([len(contour) for contour in contours])
    first_indices = point_counts.cumsum() - point_counts
    top_lefts = np.minimum.reduceat(points, first_indices) - 0.5
    bottom_rights = np.maximum.reduceat(points, first_indices) + 0.5
    return points, point_counts, np.hstack([top_lefts, bottom_rights])


def _select_components(
    boxes: _Floats, mask_shape: tuple[int, ...], line_box: Sequence[float], center_y: float
) -> NDArray[np.bool_]:
    """Return whether each component belongs to the line, unlike noise and the clipped glyphs of adjacent text."""
    left, top, right, bottom = line_box
    mask_height, mask_width = mask_shape
    x0, y0, x1, y1 = boxes.T
    core_radius = _CORE_RADIUS * (bottom - top)
    is_in_core = (y1 > center_y - core_radius) & (y0 < center_y + core_radius)
    is_mark = ~is_in_core & (y0 > 0) & (y1 < mask_height) & (y1 > top) & (y0 < bottom)
    is_mark &= np.maximum(x1 - x0, y1 - y0) > _MIN_MARK_SIZE * (bottom - top)
    if is_mark.any():
        is_mark[is_mark] = _has_base(boxes, is_mark, center_y, bottom - top)
    is_beside_line = ((x0 == 0) & (x1 < left)) | ((x1 == mask_width) & (x0 > right))
    return (is_in_core | is_mark) & ~is_beside_line


def _has_base(boxes: _Floats, is_mark: NDArray[np.bool_], center_y: float, line_height: float) -> NDArray[np.bool_]:
    """Return whether each mark is near the centerline or stacked on a nearer component, unlike one of another line."""
    x0, y0, x1, y1 = boxes.T
    distances = np.maximum(center_y - y1, y0 - center_y)
    has_base = distances[is_mark] < _MAX_FREE_MARK_DISTANCE * line_height
    marks = np.flatnonzero(is_mark)[~has_base, None]
    max_gap = _MAX_MARK_GAP * line_height
    is_base = (distances < distances[marks]) & (x0 < x1[marks] + max_gap) & (x1 > x0[marks] - max_gap)
    is_base &= (y0 < y1[marks] + max_gap) & (y1 > y0[marks] - max_gap)
    has_base[~has_base] = is_base.any(axis=1)
    return has_base


def _find_boundaries(
    x0: _Floats, x1: _Floats, space_starts: _Floats, space_ends: _Floats, line_height: float
) -> _Floats:
    """Return the x of each space: the center of a wide, nearby gap between the components, or else its own center.

    A space without width, which was not printed, takes the nearest gap.
    """
    space_centers = (space_starts + space_ends) / 2
    if len(space_centers) == 0:
        return space_centers
    order = x0.argsort()
    gap_starts = np.maximum.accumulate(x1[order])[:-1]
    gap_ends = x0[order[1:]]
    is_gap = gap_ends > gap_starts
    if not is_gap.any():
        return space_centers
    gap_starts = gap_starts[is_gap]
    gap_ends = gap_ends[is_gap]
    distances = np.maximum(np.maximum(gap_starts - space_centers[:, None], space_centers[:, None] - gap_ends), 0)
    is_near = distances < _MAX_GAP_OFFSET * line_height
    scores = np.outer(space_ends > space_starts, gap_ends - gap_starts) - distances
    best = np.where(is_near, scores, -np.inf).argmax(axis=1)
    return np.maximum.accumulate(np.where(is_near.any(axis=1), (gap_starts + gap_ends)[best] / 2, space_centers))
