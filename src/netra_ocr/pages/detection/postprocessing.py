"""Convert segmentation maps to text lines, ruling lines and figures. Both built-in detectors use this step."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from netra_ocr.pages.detection.channels import EXTENT_UNIT_PIXELS, STRIDE, Channel
from netra_ocr.pages.detection.types import Detection, LineGeometry, Points
from netra_ocr.pages.sparse_masks import remove_blank_rows

__all__ = ["Maps", "estimate_skew", "postprocess_maps"]

# `[Channel, height, width]`, with logits where `Channel` says so.
Maps = NDArray[np.float32]
_Mask = NDArray[np.bool_]

# Hysteresis thresholding of logits: a text kernel is a component above the low threshold that reaches the high one.
_LOW_THRESHOLD = -0.4
_HIGH_THRESHOLD = 0.8
_RULE_THRESHOLD = -0.5
# This fraction of a figure must exceed this logit. On synthetic pages, that minimizes false positives plus misses.
_MIN_CONFIDENT_FIGURE_FRACTION = 0.25
_FIGURE_THRESHOLD = 2.0
# In pixels of the maps.
_MIN_LINE_WIDTH = 2
_MIN_RULE_LENGTH = 7
_MIN_FIGURE_SIDE = 11
_FIGURE_OPENING_KERNEL = np.ones((5, 5), np.uint8)
_MIN_RULE_ASPECT_RATIO = 2
# The model sees only a part of a long line, and the crop must hold the tallest stack anywhere along it.
_EXTENT_QUANTILE = 0.75
# The aspect ratios from which a centerline is fitted with a polynomial of degree 1, 2 and 4.
_MIN_LINEAR_ASPECT_RATIO = 4
_MIN_QUADRATIC_ASPECT_RATIO = 9
_MIN_QUARTIC_ASPECT_RATIO = 14
_CURVE_POINT_COUNT = 9
_RIDGE_PENALTY = 1e-9


def postprocess_maps(maps: Maps, scale: float) -> Detection:
    """Return the detection in the image's coordinates. `scale` is the image's pixels per pixel of `maps`."""
    lines = []
    for x, y, mask in _iter_components(_threshold_kernels(maps)):
        line = _fit_line(maps, x, y, mask, scale)
        if line is not None:
            lines.append(line)
    skew = estimate_skew(lines)
    return Detection(
        lines=[line if _has_reliable_slope(line) else _apply_skew(line, skew) for line in lines],
        horizontal_rules=[endpoints * scale for endpoints in _extract_rules(maps[Channel.HORIZONTAL_RULE])],
        vertical_rules=[endpoints[:, ::-1] * scale for endpoints in _extract_rules(maps[Channel.VERTICAL_RULE].T)],
        figures=[points * scale for points in _extract_figures(maps[Channel.FIGURE])],
        skew=skew,
        vertical_kernels=[endpoints * scale for endpoints in _extract_vertical_kernels(maps)],
    )


def estimate_skew(lines: list[LineGeometry]) -> float:
    """Return the length-weighted median slope of the long lines, in radians clockwise, or 0 if there is none."""
    chords = np.array([line.centerline[-1] - line.centerline[0] for line in lines if _has_reliable_slope(line)])
    if len(chords) == 0:
        return 0.0
    angles = np.arctan2(chords[:, 1], chords[:, 0])
    order = angles.argsort()
    cumulative_lengths = chords[order, 0].cumsum()
    median_index = order[np.searchsorted(cumulative_lengths, cumulative_lengths[-1] / 2)]
    return float(angles[median_index])


def _threshold_kernels(maps: Maps) -> _Mask:
    """Return the text kernel mask. A vertical ruling line splits a kernel, unless the text's logit is the higher."""
    kernel_logits = maps[Channel.TEXT_KERNEL]
    rule_logits = maps[Channel.VERTICAL_RULE]
    mask: _Mask = (kernel_logits > _LOW_THRESHOLD) & ((rule_logits < 0) | (rule_logits < kernel_logits))
    return mask


def _iter_components(mask: _Mask) -> Iterator[tuple[int, int, _Mask]]:
    """Yield each connected component's left, top, and mask within its bounding box."""
    compact_mask, row_indices = remove_blank_rows(mask.view(np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(compact_mask, connectivity=4)
    for label, (x, y, width, height, _) in enumerate(stats[1:].tolist(), start=1):
        yield x, int(row_indices[y]), labels[y : y + height, x : x + width] == label


def _fit_line(maps: Maps, x: int, y: int, mask: _Mask, scale: float) -> LineGeometry | None:
    """Return the line of the kernel component `mask` at `x`, `y`, or None if it is too narrow or low-confidence."""
    height, width = mask.shape
    region = maps[:, y : y + height, x : x + width]
    kernel_logits = region[Channel.TEXT_KERNEL]
    if width < _MIN_LINE_WIDTH or kernel_logits[mask].max() < _HIGH_THRESHOLD:
        return None

    log_extents = np.sort(region[Channel.ASCENT :, mask], axis=1)
    log_ascent, log_descent = log_extents[:, int(_EXTENT_QUANTILE * log_extents.shape[1])]
    extent_unit = EXTENT_UNIT_PIXELS * scale / STRIDE
    ascent = extent_unit * math.exp(log_ascent)
    descent = extent_unit * math.exp(log_descent)

    probabilities = mask / (1 + np.exp(-np.maximum(kernel_logits, _LOW_THRESHOLD)))
    column_weights = probabilities.sum(axis=0)
    center_ys = y + (probabilities * _get_row_centers(height)).sum(axis=0) / column_weights
    degree = _choose_degree(width * scale / (ascent + descent))
    coefficients = _fit_polynomial(center_ys, column_weights, degree)

    point_count = 2 if degree <= 1 else _CURVE_POINT_COUNT
    positions = _get_positions(point_count)
    centerline = np.stack([x + (positions + 1) * width / 2, np.polyval(coefficients, positions)], axis=1) * scale
    return LineGeometry(centerline, ascent, descent)


@lru_cache(maxsize=512)
def _get_positions(count: int) -> NDArray[np.float64]:
    """Return `count` evenly spaced positions from -1 to 1. The array is shared, so it must not be modified."""
    return np.linspace(-1, 1, count)


def _get_row_centers(height: int) -> NDArray[np.float64]:
    """Return the y of each row's center, as `[height, 1]`."""
    return (np.arange(height) + 0.5)[:, None]


def _choose_degree(aspect_ratio: float) -> int:
    if aspect_ratio < _MIN_LINEAR_ASPECT_RATIO:
        return 0
    if aspect_ratio < _MIN_QUADRATIC_ASPECT_RATIO:
        return 1
    if aspect_ratio < _MIN_QUARTIC_ASPECT_RATIO:
        return 2
    return 4


def _fit_polynomial(values: np.ndarray, weights: np.ndarray, degree: int) -> np.ndarray:
    """Return the weighted least-squares coefficients for `values` at evenly spaced positions from -1 to 1."""
    design_matrix = np.vander(_get_positions(len(values)), degree + 1)
    weighted_transpose = design_matrix.T * weights
    normal_matrix = weighted_transpose @ design_matrix + _RIDGE_PENALTY * np.eye(degree + 1)
    return np.linalg.solve(normal_matrix, weighted_transpose @ values)


def _has_reliable_slope(line: LineGeometry) -> bool:
    return line.length > _MIN_LINEAR_ASPECT_RATIO * line.height


def _apply_skew(line: LineGeometry, skew: float) -> LineGeometry:
    """Return `line` with the page's slope, about its center."""
    xs, ys = line.centerline.T
    skewed_ys = ys.mean() + (xs - xs.mean()) * math.tan(skew)
    return replace(line, centerline=np.stack([xs, skewed_ys], axis=1))


def _extract_rules(logits: Maps) -> Iterator[Points]:
    """Yield the endpoints of the ruling lines that run along the second axis, each from a least-squares fit."""
    for x, y, mask in _iter_components(logits > _RULE_THRESHOLD):
        height, width = mask.shape
        if width < max(_MIN_RULE_LENGTH, _MIN_RULE_ASPECT_RATIO * height):
            continue
        center_ys = y + (mask * _get_row_centers(height)).sum(axis=0) / mask.sum(axis=0)
        positions = _get_positions(width)
        mean_y = center_ys.mean()
        slope = (center_ys @ positions) / (positions @ positions)
        yield np.array([[x, mean_y - slope], [x + width, mean_y + slope]])


def _extract_vertical_kernels(maps: Maps) -> list[Points]:
    """Return the top and bottom endpoints of each kernel of vertical text. Most pages have none."""
    logits = maps[Channel.ROTATED_TEXT_KERNEL]
    if logits.max() <= 0:
        return []
    return [endpoints[:, ::-1] for endpoints in _extract_rules(logits.T)]


def _extract_figures(logits: Maps) -> Iterator[Points]:
    """Yield the convex hull of each figure."""
    opened = cv2.morphologyEx((logits > 0).view(np.uint8), cv2.MORPH_OPEN, _FIGURE_OPENING_KERNEL)
    for x, y, mask in _iter_components(opened.view(bool)):
        height, width = mask.shape
        is_confident = logits[y : y + height, x : x + width][mask] > _FIGURE_THRESHOLD
        if min(height, width) >= _MIN_FIGURE_SIDE and is_confident.mean() > _MIN_CONFIDENT_FIGURE_FRACTION:
            contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            hull = cv2.convexHull(np.concatenate(contours)).reshape(-1, 2)
            yield hull + np.array([x + 0.5, y + 0.5])
