"""Split lines that cross a gutter between columns. A gutter as narrow as a space is a gap that many lines share.

Stacked dates, IDs and amounts share gaps too, so the text on both sides of a narrow gap is recognized before a split.
"""

import itertools
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from statistics import median

import cv2
import numpy as np

from netra_ocr.pages.cropping import Cropper
from netra_ocr.pages.detection.types import Detection, ImageArray, LineGeometry
from netra_ocr.recognition.recognizer import Recognizer

__all__ = ["split_at_gutters"]

_MIN_LINE_COUNT = 6
# In x-heights.
_MIN_GUTTER_WIDTH = 0.55
_MIN_COLUMN_WIDTH = 7
_ALIGNMENT_TOLERANCE = 0.5
_MAX_LINE_DISTANCE = 7
# In x-heights from the centerline: the rows that are sampled to find gaps, as `[row, 1]`.
_SAMPLE_OFFSETS = np.linspace(-0.45, 0.45, 7)[:, None]
# As a fraction of the line's contrast: how much a blank pixel column may vary, and differ from the background.
_BLANK_TOLERANCE = 0.3
_GREEN_CHANNEL = 1
# In line heights: a gap that is wider than any space, and how much text is recognized on each side of a narrower one.
_MIN_WIDE_GUTTER = 1.8
_CONTEXT_WIDTH = 1.5
# The number of distinct word boundaries that a narrow gutter must have, as a fraction of its lines.
_MIN_BOUNDARY_FRACTION = 0.4
_KHMER_TEXT = re.compile("[\u1780-\u17da]")

# The start and end x of a blank interval in a line.
Gap = tuple[float, float]
# The index of a line, and one of its gaps.
LineGap = tuple[int, Gap]
# The clusters on the left and right of a gap.
Boundary = tuple[str, str]


def split_at_gutters(image: ImageArray, detection: Detection, cropper: Cropper, recognizer: Recognizer) -> Detection:
    """Return `detection` with its lines split at the gutters between columns.

    Args:
        image: The RGB page.
        detection: Its lines and skew.
        cropper: Crops from the same page.
        recognizer: Must return the positions of clusters.
    """
    long_lines = sorted((line for line in detection.lines if _is_long(line)), key=_get_start_y)
    if len(long_lines) < _MIN_LINE_COUNT:
        return detection
    gaps_by_line = [_find_gaps(image, line) for line in long_lines]

    @cache
    def recognize_boundary(index: int, gap: Gap) -> Boundary | None:
        return _recognize_boundary(long_lines[index], gap, cropper, recognizer)

    lines = [line for line in detection.lines if not _is_long(line)]
    for index, line in enumerate(long_lines):
        gutters = []
        for gap in gaps_by_line[index]:
            line_count, aligned_gaps = _find_aligned_gaps(long_lines, gaps_by_line, index, gap, detection.skew)
            if line_count >= _MIN_LINE_COUNT and _is_gutter(aligned_gaps, line_count, line.height, recognize_boundary):
                gutters.append(gap)
        lines += _split_line(line, gutters)
    return replace(detection, lines=lines)


def _is_long(line: LineGeometry) -> bool:
    return line.length > _MIN_COLUMN_WIDTH * line.x_height


def _get_start_y(line: LineGeometry) -> float:
    return float(line.centerline[0, 1])


def _is_gutter(
    aligned_gaps: list[LineGap],
    line_count: int,
    line_height: float,
    recognize_boundary: Callable[[int, Gap], Boundary | None],
) -> bool:
    """Columns of prose meet at different words in each line. Stacked values meet at digits, or at the same words."""
    if median(end - start for _, (start, end) in aligned_gaps) > _MIN_WIDE_GUTTER * line_height:
        return True
    # The other lines start at the gap because the detector has split them there.
    split_line_count = line_count - len(aligned_gaps)
    if split_line_count > len(aligned_gaps):
        return True
    boundaries = {recognize_boundary(index, gap) for index, gap in aligned_gaps} - {None}
    return len(boundaries) >= _MIN_BOUNDARY_FRACTION * len(aligned_gaps)


def _recognize_boundary(line: LineGeometry, gap: Gap, cropper: Cropper, recognizer: Recognizer) -> Boundary | None:
    """Return the clusters beside `gap`, or None if it is next to a digit or inside a word."""
    gap_start, gap_end = gap
    context = _CONTEXT_WIDTH * line.height
    crop = cropper.crop(_slice_line(line, gap_start - context, gap_end + context))
    clusters = recognizer.recognize(crop).clusters
    indices = [index for index, cluster in enumerate(clusters) if cluster.text != " "]
    for left_index, right_index in itertools.pairwise(indices):
        left = clusters[left_index]
        right = clusters[right_index]
        is_past_center = right.x0 + right.x1 > crop.shape[1]
        if is_past_center:
            is_separated = right_index > left_index + 1 or _KHMER_TEXT.search(left.text + right.text) is not None
            has_digit = left.text.isdecimal() or right.text.isdecimal()
            return (left.text, right.text) if is_separated and not has_digit else None
    return None


def _find_gaps(image: ImageArray, line: LineGeometry) -> list[Gap]:
    """Return the blank intervals of `line` that leave the width of a column on each side."""
    margin = _MIN_COLUMN_WIDTH * line.x_height
    xs = np.arange(line.centerline[0, 0] + margin, line.centerline[-1, 0] - margin, dtype=np.float32)
    if len(xs) < 2:
        return []
    ys = np.interp(xs, *line.centerline.T) + line.x_height * _SAMPLE_OFFSETS
    band = cv2.remap(image, np.tile(xs, (len(ys), 1)), ys.astype(np.float32), cv2.INTER_NEAREST)[..., _GREEN_CHANNEL]

    # A blank pixel column is uniform, and the median of the uniform columns is the background level.
    min_levels = band.min(axis=0).astype(np.int16)
    max_levels = band.max(axis=0).astype(np.int16)
    tolerance = _BLANK_TOLERANCE * (int(max_levels.max()) - int(min_levels.min()))
    is_blank = max_levels - min_levels < tolerance
    if not is_blank.any():
        return []
    is_blank &= np.abs(min_levels - median(min_levels[is_blank].tolist())) < tolerance
    runs = np.flatnonzero(np.diff(is_blank, prepend=False, append=False)).reshape(-1, 2) + float(xs[0])
    return [(start, end) for start, end in runs.tolist() if end - start > _MIN_GUTTER_WIDTH * line.x_height]


def _find_aligned_gaps(
    lines: list[LineGeometry], gaps_by_line: list[list[Gap]], index: int, gap: Gap, skew: float
) -> tuple[int, list[LineGap]]:
    """Count the consecutive lines, up and down from `index`, that start or resume where `gap` ends.

    Returns:
        That count, and the gaps after which they resume. Both include the given line.
    """
    x_height = lines[index].x_height
    line_y = _get_start_y(lines[index])
    tolerance = _ALIGNMENT_TOLERANCE * x_height
    line_count = 1
    aligned_gaps = [(index, gap)]
    for other_indices in (range(index - 1, -1, -1), range(index + 1, len(lines))):
        last_aligned_y = line_y
        for other_index in other_indices:
            start_x, y = lines[other_index].centerline[0].tolist()
            if abs(y - last_aligned_y) > _MAX_LINE_DISTANCE * x_height:
                break
            end_x = float(lines[other_index].centerline[-1, 0])
            other_gaps = gaps_by_line[other_index]
            column_start_x = gap[1] - (y - line_y) * skew
            gutter_x = column_start_x - _MIN_GUTTER_WIDTH * x_height / 2
            matches = [(other_index, other) for other in other_gaps if abs(other[1] - column_start_x) < tolerance]
            if matches or abs(start_x - column_start_x) < tolerance:
                line_count += 1
                last_aligned_y = y
                aligned_gaps += matches[:1]
            elif start_x < gutter_x < end_x and not any(start < gutter_x < end for start, end in other_gaps):
                # This line's text crosses the gutter.
                break
    return line_count, aligned_gaps


def _split_line(line: LineGeometry, gutters: list[Gap]) -> list[LineGeometry]:
    if not gutters:
        return [line]
    starts = [line.centerline[0, 0], *(end for _, end in gutters)]
    ends = [*(start for start, _ in gutters), line.centerline[-1, 0]]
    return [_slice_line(line, start, end) for start, end in zip(starts, ends, strict=True)]


def _slice_line(line: LineGeometry, start_x: float, end_x: float) -> LineGeometry:
    xs = np.linspace(start_x, end_x, len(line.centerline))
    return replace(line, centerline=np.stack([xs, np.interp(xs, *line.centerline.T)], axis=1))
