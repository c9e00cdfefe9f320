"""Deskew a line image and crop its margins, so that the text is horizontal and fills the height after resizing.

Text is located by its vertical stroke edges and their horizontal projection profile (the edge count of each row).
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageStat

__all__ = ["RotatedRect", "deskew_and_crop"]

_Mask = NDArray[np.bool_]
_Floats = NDArray[np.float64]

# The search runs on the resized image, so a crop with very large margins takes more than one iteration.
_MAX_ITERATIONS = 3
_MIN_WIDTH_PIXELS = 4
_MIN_EDGE_COUNT = 4

# An image is not cropped if its text is horizontal and fills these fractions of its height and width.
_MIN_HEIGHT_FILL = 0.68
_MIN_WIDTH_FILL = 0.5
# Nor is it cropped vertically if that would keep more than this fraction of its height.
_MAX_CROP_HEIGHT_FRACTION = 0.9
# The margins of a crop: above and below in text heights, and left and right in crop heights.
_VERTICAL_MARGIN = 0.1
_HORIZONTAL_MARGIN = 0.2
# In pixels of the source image.
_MIN_CROP_HEIGHT_PIXELS = 16

# An edge is a gradient above a multiple of the noise level, within these fractions of the strongest gradient.
_NOISE_MULTIPLIER = 5.5
_MIN_THRESHOLD_FRACTION = 0.12
_MAX_THRESHOLD_FRACTION = 0.5
_MIN_GRADIENT = 8
# One estimate of the noise level is a multiple of this percentile of the gradients, in every seventh column.
_NOISE_PERCENTILE = 40
_NOISE_PERCENTILE_MULTIPLIER = 1.2
_NOISE_SAMPLE_STRIDE = 7

# Beside glare or a dark object, text can be too faint for that threshold. A window beside the edges, this many image
# heights wide, holds text if its busy rows have this multiple of its flat rows' mean gradient, which noise has not.
_FAINT_WINDOW_WIDTH = 1.5
_MIN_FAINT_ROW_RATIO = 1.8
_MIN_FAINT_ROW_DIFFERENCE = 4
# The flat and the busy rows are this fraction of the rows away from the flattest and the busiest.
_ROW_RANK_FRACTION = 0.1

# A slope is used only if the edges' length, and their rise over that length, are these multiples of their thickness.
_MIN_ELONGATION = 10
_MIN_RISE = 1.2
_MIN_X_VARIANCE = 0.01
# The fitted slope is refined among 0.5 to 2 times itself, and must sharpen the projection profile by this factor.
_SLOPE_TENTHS = range(5, 21)
_MIN_SHARPNESS_GAIN = 1.05

# A run of rows joins the text band across a gap of up to these fractions of the band's height. One that touches the
# top or bottom of the image is probably part of another line.
_MAX_GAP_FRACTION = 0.6
_MAX_CLIPPED_GAP_FRACTION = 0.25
# An unclipped run joins at any distance if it has more than this fraction of the largest run's edges.
_MIN_RUN_EDGE_FRACTION = 0.1

# The x-height band is the rows around the peak of the median-filtered profile that reach this fraction of the peak.
_X_HEIGHT_PEAK_FRACTION = 0.4
_MEDIAN_FILTER_RADIUS = 3
# That band is trusted in a line longer than this many x-heights, if it has more than this fraction of all edges.
_MIN_LENGTH_IN_X_HEIGHTS = 12
_MIN_X_HEIGHT_EDGE_FRACTION = 0.4

# Distances from the x-height band, in x-heights: where the trough before another line may begin, and the range in which
# marks end if there is no such line.
_MIN_TROUGH_DISTANCE = 0.6
_MIN_MARK_EXTENT = 0.8
_MAX_MARK_EXTENT = 1.5
# Another line begins where the profile exceeds this multiple of the trough plus this fraction of the peak.
_TROUGH_RISE_FACTOR = 2
_TROUGH_RISE_PEAK_FRACTION = 0.04


@dataclass(frozen=True)
class RotatedRect:
    """A rectangle in an image, rotated clockwise by `angle` radians about its center `(x, y)`."""

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0

    def to_image_coordinates(self, x_offset: float, y_offset: float) -> tuple[float, float]:
        """Convert an offset from the center, along the rectangle's own axes, to a point in the image."""
        cos = math.cos(self.angle)
        sin = math.sin(self.angle)
        return self.x + x_offset * cos - y_offset * sin, self.y + x_offset * sin + y_offset * cos


class _EdgeProfile(NamedTuple):
    """An image's stroke edges after deskewing.

    Attributes:
        angle: The skew that was removed, in radians.
        x: The x coordinates of edges, relative to the center of the image. Only the extremes of a row are required.
        y: Their y coordinates.
        row_counts: The number of edges in each row, from the topmost edge to the bottommost.
    """

    angle: float
    x: _Floats
    y: _Floats
    row_counts: list[int]


class _RowRun(NamedTuple):
    """Consecutive rows that have edges. `end` is exclusive."""

    start: int
    end: int
    edge_count: int


def deskew_and_crop(image: Image.Image, height: int, max_width: int) -> tuple[Image.Image, RotatedRect]:
    """Extract the text of a grayscale line image.

    Args:
        image: An image in mode `L`.
        height: The height of the result.
        max_width: No crop is made that would be wider than this after resizing.

    Returns:
        The deskewed, cropped and resized image, and the region of `image` that it shows.
    """
    region = RotatedRect(image.width / 2, image.height / 2, image.width, image.height)
    resized = _resize(image, height)
    for _ in range(_MAX_ITERATIONS):
        text_region = _find_text_region(np.asarray(resized), region)
        if text_region is None or text_region.width * height > max_width * text_region.height:
            break
        region = text_region
        background_level = ImageStat.Stat(resized).median[0]
        resized = _resize(_crop_rotated(image, region, background_level), height)
    return resized, region


def _resize(image: Image.Image, height: int) -> Image.Image:
    width = max(1, round(image.width * height / image.height))
    return image.resize((width, height), Image.Resampling.BICUBIC)


def _crop_rotated(image: Image.Image, region: RotatedRect, background_level: int) -> Image.Image:
    left, top = region.to_image_coordinates(-region.width / 2, -region.height / 2)
    resampling = Image.Resampling.BICUBIC
    if region.angle == 0:
        # An axis-aligned crop copies whole pixels, which avoids interpolation blur.
        left = round(left)
        top = round(top)
        resampling = Image.Resampling.NEAREST
    cos = math.cos(region.angle)
    sin = math.sin(region.angle)
    size = (max(1, round(region.width)), max(1, round(region.height)))
    matrix = (cos, -sin, left, sin, cos, top)
    return image.transform(size, Image.Transform.AFFINE, matrix, resampling, fillcolor=background_level)


def _find_text_region(pixels: NDArray[np.uint8], region: RotatedRect) -> RotatedRect | None:
    """Find a tighter region around the text.

    Args:
        pixels: The content of `region`, resized.
        region: The current region of the source image.

    Returns:
        A region of the source image, or None if `region` is tight enough or has no text.
    """
    height, width = pixels.shape
    profile = _compute_edge_profile(pixels)
    if profile is None:
        return None
    line_length = float(profile.x.max() - profile.x.min())
    top, bottom = _find_text_band(profile.row_counts, float(profile.y.min()), height, line_length)

    scale = region.height / height
    text_height = bottom - top
    crop_height = max(text_height * (1 + 2 * _VERTICAL_MARGIN), _MIN_CROP_HEIGHT_PIXELS / scale)
    crop_height = min(crop_height, height)
    fills_height = text_height >= _MIN_HEIGHT_FILL * height or crop_height > _MAX_CROP_HEIGHT_FRACTION * height
    x_in_band = profile.x[(profile.y >= top) & (profile.y <= bottom)]
    left = float(x_in_band.min())
    right = float(x_in_band.max())
    is_vertically_tight = profile.angle == 0 and fills_height
    if is_vertically_tight and _fills_width(right - left, pixels):
        return None

    gradients = _compute_gradients(pixels)
    left -= _measure_faint_text(gradients[:, ::-1], round(width / 2 - left))
    right += _measure_faint_text(gradients, round(width / 2 + right))
    if is_vertically_tight:
        if _fills_width(right - left, pixels):
            return None
        # Crop only the sides, and keep the vertical center.
        top = 0.0
        bottom = 0.0
        crop_height = height

    crop_width = right - left + 2 * _HORIZONTAL_MARGIN * crop_height
    rotated = replace(region, angle=region.angle + profile.angle)
    center_x, center_y = rotated.to_image_coordinates(scale * (left + right) / 2, scale * (top + bottom) / 2)
    return RotatedRect(center_x, center_y, scale * crop_width, scale * crop_height, rotated.angle)


def _fills_width(text_width: float, pixels: NDArray[np.uint8]) -> bool:
    """A margin of one image height on each side counts as filled."""
    height, width = pixels.shape
    return bool(text_width + 2 * height >= _MIN_WIDTH_FILL * width)


def _measure_faint_text(gradients: NDArray[np.int16], start_column: int) -> int:
    """Return how many columns from `start_column` on hold text that is below the edge threshold."""
    height, width = gradients.shape
    window_width = round(_FAINT_WINDOW_WIDTH * height)
    rank = int(_ROW_RANK_FRACTION * height)
    end_column = start_column
    while end_column < width:
        window = gradients[:, end_column : end_column + window_width]
        row_means = np.sort(window.sum(axis=1)) / window_width
        flat_mean = row_means[rank]
        busy_mean = row_means[-1 - rank]
        if busy_mean < max(_MIN_FAINT_ROW_RATIO * flat_mean, flat_mean + _MIN_FAINT_ROW_DIFFERENCE):
            break
        end_column += window.shape[1]
    return end_column - start_column


def _compute_edge_profile(pixels: NDArray[np.uint8]) -> _EdgeProfile | None:
    """Detect the stroke edges, estimate their skew and remove it. Return None if there are too few edges."""
    height, width = pixels.shape
    if width < _MIN_WIDTH_PIXELS:
        return None
    edges = _detect_edges(pixels)
    # The gradient's kernel is 3 x 2 pixels, so the center of the first one is at (1.5, 1).
    column_xs = np.arange(edges.shape[1]) + 1.5 - width / 2
    row_ys = np.arange(edges.shape[0]) + 1.0 - height / 2
    # One matrix product gives each row's edge count, sum of x, and sum of x squared.
    powers = np.stack([np.ones(len(column_xs)), column_xs, column_xs**2], axis=1, dtype=np.float32)
    moments = (edges.astype(np.float32) @ powers).T
    row_counts = moments[0]
    if row_counts.sum() < _MIN_EDGE_COUNT:
        return None

    fitted_slope = _fit_slope(row_ys, *moments.astype(np.float64))
    if fitted_slope != 0:
        edge_rows, edge_columns = np.divmod(np.flatnonzero(edges), len(column_xs))
        x = column_xs[edge_columns]
        y = row_ys[edge_rows]
        angle = math.atan(_refine_slope(x, y, fitted_slope))
        if angle != 0:
            rotated_x = x * math.cos(angle) + y * math.sin(angle)
            rotated_y = y * math.cos(angle) - x * math.sin(angle)
            return _EdgeProfile(angle, rotated_x, rotated_y, _count_edges_by_row(rotated_y).tolist())

    # Without rotation, only the leftmost edge, the rightmost edge and the count of each row matter.
    rows = np.flatnonzero(row_counts)
    leftmost_xs = column_xs[edges.argmax(axis=1)[rows]]
    rightmost_xs = column_xs[-1 - edges[:, ::-1].argmax(axis=1)[rows]]
    return _EdgeProfile(
        angle=0.0,
        x=np.append(leftmost_xs, rightmost_xs),
        y=np.append(row_ys[rows], row_ys[rows]),
        row_counts=row_counts[rows[0] : rows[-1] + 1].astype(np.intp).tolist(),
    )


def _compute_gradients(pixels: NDArray[np.uint8]) -> NDArray[np.int16]:
    """Return the absolute horizontal gradient, which is insensitive to polarity, uneven lighting and ruling lines."""
    gray_levels = pixels.astype(np.int16)
    row_pair_sums = gray_levels[1:] + gray_levels[:-1]
    gradients: NDArray[np.int16] = np.abs(row_pair_sums[:, 2:] - row_pair_sums[:, :-2])
    return gradients


def _detect_edges(pixels: NDArray[np.uint8]) -> _Mask:
    """Threshold the gradient above the noise."""
    gradients = _compute_gradients(pixels)
    max_gradient = int(gradients.max())

    # The flattest row measures the background noise, unless it lies in the uniform fill of a rotated image.
    # Most pixels are background too, so a low percentile gives a second estimate.
    flattest_row_mean = gradients.sum(axis=1, dtype=np.int32).min() / gradients.shape[1]
    sample = gradients[:, ::_NOISE_SAMPLE_STRIDE].ravel()
    rank = _NOISE_PERCENTILE * len(sample) // 100
    noise_level = max(flattest_row_mean, _NOISE_PERCENTILE_MULTIPLIER * np.partition(sample, rank)[rank])

    threshold = min(_NOISE_MULTIPLIER * noise_level, _MAX_THRESHOLD_FRACTION * max_gradient)
    threshold = max(threshold, _MIN_THRESHOLD_FRACTION * max_gradient, _MIN_GRADIENT)
    edges: _Mask = gradients > int(threshold)
    return edges


def _fit_slope(row_ys: _Floats, row_counts: _Floats, x_sums: _Floats, x_square_sums: _Floats) -> float:
    """Fit a line to the edges by least squares, from their moments in each row.

    Returns:
        The slope, or 0 if the edges are nearly horizontal or too short for a reliable fit.
    """
    edge_count = float(row_counts.sum())
    centered_ys = row_ys - row_counts @ row_ys / edge_count
    x_variance = float(x_square_sums.sum() / edge_count - (x_sums.sum() / edge_count) ** 2)
    if x_variance < _MIN_X_VARIANCE:
        return 0.0
    covariance = float(x_sums @ centered_ys) / edge_count
    slope = covariance / x_variance
    y_variance = float(row_counts @ centered_ys**2) / edge_count
    # The standard deviation of the residuals, and the length of a uniform distribution with that x variance.
    thickness = math.sqrt(max(y_variance - slope * covariance, 0.0))
    length = math.sqrt(12 * x_variance)
    if length < _MIN_ELONGATION * thickness or abs(slope) * length < _MIN_RISE * thickness:
        return 0.0
    return slope


def _refine_slope(x: _Floats, y: _Floats, fitted_slope: float) -> float:
    """Return the slope near `fitted_slope` with the sharpest projection profile, or 0 if that gains too little.

    Tall letters and neighboring lines bias the least-squares fit, but not the sharpness.
    """

    def compute_sharpness(slope: float) -> float:
        row_counts = _count_edges_by_row(y - slope * x)
        return float(row_counts @ row_counts)

    best_slope = max((fitted_slope * tenths / 10 for tenths in _SLOPE_TENTHS), key=compute_sharpness)
    if compute_sharpness(best_slope) > _MIN_SHARPNESS_GAIN * compute_sharpness(0.0):
        return best_slope
    return 0.0


def _count_edges_by_row(y: _Floats) -> NDArray[np.intp]:
    return np.bincount((y - y.min() + 0.5).astype(np.intp))


def _find_text_band(row_counts: list[int], first_y: float, height: int, line_length: float) -> tuple[float, float]:
    """Find the vertical extent of the text, with its marks but without distant noise and fragments of other lines.

    Args:
        row_counts: The number of edges in each row.
        first_y: The y coordinate of the first of those rows, relative to the center of the image.
        height: The height of the image.
        line_length: The horizontal extent of the edges.

    Returns:
        The y coordinates of the top and the bottom, relative to the center of the image.
    """
    top, bottom = _merge_row_runs(_find_row_runs(row_counts), first_y, height)

    # In a long line, the x-height band stands out in the profile and bounds how far the line's own marks can extend.
    band_start, band_end, peak = _find_x_height_band(row_counts)
    x_height = band_end - band_start
    if (
        line_length > _MIN_LENGTH_IN_X_HEIGHTS * x_height
        and top <= band_start < band_end <= bottom
        and sum(row_counts[band_start:band_end]) > _MIN_X_HEIGHT_EDGE_FRACTION * sum(row_counts)
    ):
        top = band_start - _measure_mark_extent(row_counts[top:band_start][::-1], x_height, peak)
        bottom = band_end + _measure_mark_extent(row_counts[band_end:bottom], x_height, peak)
    return first_y + top - 0.5, first_y + bottom - 0.5


def _find_row_runs(row_counts: list[int]) -> list[_RowRun]:
    has_edges = [False, *(count > 0 for count in row_counts), False]
    transitions = [row for row in range(len(row_counts) + 1) if has_edges[row] != has_edges[row + 1]]
    return [
        _RowRun(start, end, sum(row_counts[start:end]))
        for start, end in zip(transitions[::2], transitions[1::2], strict=True)
    ]


def _merge_row_runs(runs: list[_RowRun], first_y: float, height: int) -> tuple[int, int]:
    """Return the start and end rows of the dominant run, extended by the runs that belong to the same line."""
    top, bottom, _ = max(runs, key=lambda run: run.edge_count * (run.end - run.start))
    max_edge_count = max(run.edge_count for run in runs)
    # A second pass adds the runs that came within range as the band grew.
    for _ in range(2):
        for start, end, edge_count in runs:
            gap = max(start - bottom, top - end)
            is_clipped = first_y + start < 1.5 - height / 2 or first_y + end > height / 2 - 0.5
            max_gap_fraction = _MAX_CLIPPED_GAP_FRACTION if is_clipped else _MAX_GAP_FRACTION
            is_near = gap <= max_gap_fraction * (bottom - top)
            is_large = edge_count > _MIN_RUN_EDGE_FRACTION * max_edge_count
            if is_near or (is_large and not is_clipped):
                top = min(top, start)
                bottom = max(bottom, end)
    return top, bottom


def _find_x_height_band(row_counts: list[int]) -> tuple[int, int, int]:
    """Return the start and end rows of the densest band of the profile, and its peak edge count."""
    # The median filter keeps a dotted rule, which is all edges, from being mistaken for that band.
    padding = [0] * _MEDIAN_FILTER_RADIUS
    padded = [*padding, *row_counts, *padding]
    filter_size = 2 * _MEDIAN_FILTER_RADIUS + 1
    smoothed = [sorted(padded[row : row + filter_size])[_MEDIAN_FILTER_RADIUS] for row in range(len(row_counts))]

    peak = max(smoothed)
    peak_row = smoothed.index(peak)
    min_count = _X_HEIGHT_PEAK_FRACTION * peak
    start = peak_row
    while start > 0 and smoothed[start - 1] >= min_count:
        start -= 1
    end = peak_row + 1
    while end < len(smoothed) and smoothed[end] >= min_count:
        end += 1
    return start, end, peak


def _measure_mark_extent(outward_counts: list[int], x_height: int, peak: int) -> int:
    """Return how many rows beyond the x-height band belong to the line's own marks.

    Args:
        outward_counts: The edge count of each row, going up or down from the band.
        x_height: The height of the band.
        peak: The peak edge count of the band.
    """
    # The marks end at a trough from which another line rises.
    trough = round(_MIN_TROUGH_DISTANCE * x_height)
    for row in range(trough, len(outward_counts)):
        if outward_counts[row] > _TROUGH_RISE_FACTOR * outward_counts[trough] + _TROUGH_RISE_PEAK_FRACTION * peak:
            return trough
        if outward_counts[row] < outward_counts[trough]:
            trough = row

    max_extent = round(_MAX_MARK_EXTENT * x_height)
    if len(outward_counts) <= max_extent:
        return len(outward_counts)
    # Edges beyond the range of any mark are noise or the side of a box. The marks end where only that level remains.
    distant_counts = sorted(outward_counts[max_extent:])
    noise_level = distant_counts[len(distant_counts) // 2]
    for row in range(round(_MIN_MARK_EXTENT * x_height), max_extent):
        if outward_counts[row] <= noise_level:
            return row
    return max_extent
