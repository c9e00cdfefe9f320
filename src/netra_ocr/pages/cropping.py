"""Crop a line from a page, deskewed and dewarped, without clipping its stacked marks."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from netra_ocr.pages.detection.types import Detection, ImageArray, LineGeometry, Points

__all__ = ["CropGrid", "Cropper", "estimate_stroke_width"]

# In line heights.
_VERTICAL_PADDING = 0.13
_HORIZONTAL_PADDING = 0.28
_RULE_CLEARANCE = 0.1
_MAX_AXIS_ALIGNED_DEVIATION = 0.08
# The fraction of the gap to the next line that the padding may take.
_MAX_GAP_FRACTION = 0.6
# In pixels. The recognizer's input is 48 px high, so a taller line is subsampled to this height.
_MAX_HEIGHT = 128
# In pixels: how far bicubic interpolation reads from a sampled position.
_INTERPOLATION_RADIUS = 2
# Differences from the background below this fraction of the largest are noise.
_NOISE_FLOOR_FRACTION = 0.2
# The percentiles of a crop's gray levels that stand for its text and its background.
_CONTRAST_PERCENTILES = (2, 70)
# Stamp suppression must keep this fraction of the grayscale contrast, and that must exceed this many gray levels.
_MIN_RETAINED_CONTRAST_FRACTION = 0.7
_MIN_RETAINED_CONTRAST = 30


@dataclass(frozen=True)
class CropGrid:
    """The positions at which a line's crop is sampled, in pixels from the start of its centerline.

    Args:
        line: The line.
        step: The distance between samples.
        x_offsets: The distance of each column along the line's tangent.
        y_offsets: The distance of each row from the centerline.
        curvature_offsets: The distance of the centerline from its chord, at each column.
    """

    line: LineGeometry
    step: float
    x_offsets: NDArray[np.float64]
    y_offsets: NDArray[np.float64]
    curvature_offsets: NDArray[np.float64]

    @cached_property
    def is_axis_aligned(self) -> bool:
        """Interpolation between rows blurs small text, so a horizontal line is cropped at whole pixels."""
        line = self.line
        vertical_deviation = abs(line.tangent[1]) * line.length + np.ptp(self.curvature_offsets)
        return bool(line.is_horizontal and vertical_deviation < _MAX_AXIS_ALIGNED_DEVIATION * line.height)

    @cached_property
    def line_box(self) -> tuple[float, float, float, float]:
        """The x0, y0, x1 and y1 of the line in its crop, without the padding."""
        line = self.line
        x0 = float(-self.x_offsets[0] / self.step)
        if self.is_axis_aligned:
            y0 = float(line.center[1] - line.ascent - self._origin[1]) / self.step
        else:
            y0 = float(-line.ascent - self.y_offsets[0]) / self.step + 0.5
        return x0, y0, x0 + line.length / self.step, y0 + line.height / self.step

    @property
    def _origin(self) -> Points:
        """The top left corner of an axis-aligned crop on the page."""
        return np.rint([self.line.centerline[0, 0] + self.x_offsets[0], round(self.line.center[1]) + self.y_offsets[0]])

    def to_page_coordinates(self, points: Points) -> Points:
        """Map `points` from the crop to the page. In both, pixel centers are at half-integer coordinates."""
        if self.is_axis_aligned:
            return self._origin + points * self.step
        line = self.line
        x_offsets = self.x_offsets[0] + (points[:, 0] - 0.5) * self.step
        y_offsets = self.y_offsets[0] + (points[:, 1] - 0.5) * self.step
        y_offsets += np.interp(x_offsets, self.x_offsets, self.curvature_offsets)
        return line.centerline[0] + np.column_stack([x_offsets, y_offsets]) @ np.array([line.tangent, line.normal])


class Cropper:
    """Crops lines from one page.

    Args:
        image: The RGB page.
        detection: Its figures, and the ruling lines and other lines that limit a crop's horizontal padding.
    """

    def __init__(self, image: ImageArray, detection: Detection) -> None:
        self._image = image
        figure_boxes = [[*points.min(axis=0), *points.max(axis=0)] for points in detection.figures]
        self._figure_boxes = np.array(figure_boxes).reshape(-1, 4)
        # These are `[count, endpoint, x and y]`.
        self._horizontal_rule_endpoints = np.array(detection.horizontal_rules).reshape(-1, 2, 2)
        self._rule_endpoints = np.array(detection.vertical_rules).reshape(-1, 2, 2)
        self._line_endpoints = np.array([line.centerline[[0, -1]] for line in detection.lines]).reshape(-1, 2, 2)
        # A grid references its line, so the line's id is not reused while it is a key.
        self._grid_by_line_id: dict[int, CropGrid] = {}

    @cached_property
    def gray(self) -> ImageArray:
        return cv2.cvtColor(self._image, cv2.COLOR_RGB2GRAY)

    def compute_grid(self, line: LineGeometry) -> CropGrid:
        """Return the positions at which `crop` samples `line` and its padding. The result is cached."""
        if id(line) not in self._grid_by_line_id:
            self._grid_by_line_id[id(line)] = self._create_grid(line)
        return self._grid_by_line_id[id(line)]

    def _create_grid(self, line: LineGeometry) -> CropGrid:
        left_padding = self._compute_padding(line, is_right_side=False)
        right_padding = self._compute_padding(line, is_right_side=True)
        vertical_padding = _VERTICAL_PADDING * line.height
        step = max(1.0, line.height / _MAX_HEIGHT)
        x_offsets = np.arange(-left_padding, line.length + right_padding + step, step)
        y_offsets = np.arange(-round(line.ascent + vertical_padding), round(line.descent + vertical_padding) + 1, step)
        relative_centerline = line.centerline - line.centerline[0]
        curvature_offsets = np.interp(x_offsets, relative_centerline @ line.tangent, relative_centerline @ line.normal)
        return CropGrid(line, step, x_offsets, y_offsets, curvature_offsets)

    def crop(self, line: LineGeometry) -> ImageArray:
        """Return the padded grayscale crop in which the line's centerline is horizontal."""
        grid = self.compute_grid(line)
        start = line.centerline[0]
        overlaps_figure = self._overlaps_figure(line)
        if grid.is_axis_aligned:
            columns = start[0] + grid.x_offsets
            rows = round(line.center[1]) + grid.y_offsets
            crop = _sample_nearest(self._image, columns, rows, keep_color=overlaps_figure)
        else:
            # Pixel centers are at half-integer page coordinates, and at integer coordinates in OpenCV.
            chord = start - 0.5 + grid.x_offsets[:, None] * line.tangent
            center_xs, center_ys = (chord + grid.curvature_offsets[:, None] * line.normal).T
            xs = np.add(center_xs, grid.y_offsets[:, None] * line.normal[0], dtype=np.float32)
            ys = np.add(center_ys, grid.y_offsets[:, None] * line.normal[1], dtype=np.float32)
            crop = _sample_bicubic(self._image, xs, ys, keep_color=overlaps_figure)
        return _suppress_stamp(crop) if overlaps_figure else crop

    def _compute_padding(self, line: LineGeometry, is_right_side: bool) -> float:
        """Return the padding in pixels on one side, which stops before vertical ruling lines and other lines."""
        if not line.is_horizontal:
            return self._compute_rotated_padding(line if is_right_side else line.reverse())
        if is_right_side:
            x, y = line.centerline[-1]
            direction = 1
            facing_endpoints = self._line_endpoints[:, 0]
        else:
            x, y = line.centerline[0]
            direction = -1
            facing_endpoints = self._line_endpoints[:, 1]

        is_same_row = np.abs(facing_endpoints[:, 1] - y) < line.x_height
        line_distances = direction * (facing_endpoints[is_same_row, 0] - x)
        limits = (_MAX_GAP_FRACTION * line_distances[line_distances > 0]).tolist()

        if len(self._rule_endpoints) > 0:
            (top_x, top_y), (bottom_x, bottom_y) = self._rule_endpoints.transpose(1, 2, 0)
            rule_xs = top_x + (bottom_x - top_x) * (y - top_y) / (bottom_y - top_y)
            rule_distances = direction * (rule_xs - x)[(top_y < y) & (y < bottom_y)]
            limits += (rule_distances[rule_distances > -line.x_height / 2] - _RULE_CLEARANCE * line.height).tolist()

        padding = min([_HORIZONTAL_PADDING * line.height, *limits])
        return float(max(padding, 0.0))

    def _compute_rotated_padding(self, line: LineGeometry) -> float:
        """Return the padding in pixels after the end of a line that is not horizontal. It stops before ruling lines."""
        offsets = np.vstack([self._horizontal_rule_endpoints, self._rule_endpoints]) - line.centerline[-1]
        first_sides, second_sides = (offsets @ line.normal).T
        is_crossing = first_sides * second_sides < 0
        fractions = first_sides[is_crossing] / (first_sides - second_sides)[is_crossing]
        first_distances, second_distances = (offsets[is_crossing] @ line.tangent).T
        distances = first_distances + fractions * (second_distances - first_distances)
        limits = distances[distances > -line.x_height / 2] - _RULE_CLEARANCE * line.height
        return float(max(min([_HORIZONTAL_PADDING * line.height, *limits]), 0.0))

    def _overlaps_figure(self, line: LineGeometry) -> bool:
        x0, y0 = line.centerline.min(axis=0)
        x1, y1 = line.centerline.max(axis=0)
        left, top, right, bottom = self._figure_boxes.T
        overlaps_horizontally = (left < x1) & (x0 < right)
        overlaps_vertically = (top < y1 + line.descent) & (y0 - line.ascent < bottom)
        return bool((overlaps_horizontally & overlaps_vertically).any())


def estimate_stroke_width(crop: ImageArray) -> float:
    """Return the mean stroke width in pixels: twice the foreground's area divided by its perimeter."""
    histogram = cv2.calcHist([crop], [0], None, [256], [0, 256])
    median_level = int(np.searchsorted(histogram.cumsum(), crop.size / 2))
    foreground = cv2.absdiff(crop, median_level)
    foreground = cv2.subtract(foreground, _NOISE_FLOOR_FRACTION * int(foreground.max()))
    vertical_variation = cv2.norm(foreground[1:], foreground[:-1], cv2.NORM_L1)
    horizontal_variation = cv2.norm(foreground[:, 1:], foreground[:, :-1], cv2.NORM_L1)
    area = cv2.norm(foreground, cv2.NORM_L1)
    perimeter = vertical_variation + horizontal_variation
    return (2 * area + 1) / (perimeter + 1)


def _sample_nearest(image: ImageArray, columns: np.ndarray, rows: np.ndarray, keep_color: bool) -> ImageArray:
    region, left, top = _extract_region(image, columns, rows, keep_color)
    band = region.take(np.rint(rows).astype(np.intp) - top, axis=0, mode="clip")
    return band.take(np.rint(columns).astype(np.intp) - left, axis=1, mode="clip")


def _sample_bicubic(image: ImageArray, xs: np.ndarray, ys: np.ndarray, keep_color: bool) -> ImageArray:
    # `remap` accepts no side longer than 32,767 px, which a page may have.
    region, left, top = _extract_region(image, xs, ys, keep_color)
    return cv2.remap(region, xs - left, ys - top, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _extract_region(image: ImageArray, xs: np.ndarray, ys: np.ndarray, keep_color: bool) -> tuple[ImageArray, int, int]:
    """Return the region around `xs` and `ys`, in grayscale unless `keep_color`, and its left and top."""
    height, width = image.shape[:2]
    left, right = _compute_sampled_range(xs, width)
    top, bottom = _compute_sampled_range(ys, height)
    region = image[top:bottom, left:right]
    return (region if keep_color else cv2.cvtColor(region, cv2.COLOR_RGB2GRAY)), left, top


def _compute_sampled_range(positions: np.ndarray, size: int) -> tuple[int, int]:
    """Return the start and end of the nonempty slice that interpolation at `positions` reads on an axis of `size`."""
    start = min(max(int(positions.min()) - _INTERPOLATION_RADIUS, 0), size - 1)
    end = max(int(positions.max()) + _INTERPOLATION_RADIUS + 1, start + 1)
    return start, end


def _suppress_stamp(crop: ImageArray) -> ImageArray:
    """Convert an RGB crop to one channel in which a colored stamp is faint.

    A colored stamp nearly vanishes in the per-pixel maximum of the channels, and black text does not. Colored text
    would vanish too, so plain grayscale is used if the maximum loses too much contrast.
    """
    gray: ImageArray = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)
    max_channel: ImageArray = np.maximum.reduce(cv2.split(crop))
    required_contrast = _MIN_RETAINED_CONTRAST_FRACTION * _measure_contrast(gray)
    if _measure_contrast(max_channel) > required_contrast > _MIN_RETAINED_CONTRAST:
        return max_channel
    return gray


def _measure_contrast(gray: ImageArray) -> float:
    # `np.percentile` is slower, and would import `numpy.ma`.
    cumulative_counts = cv2.calcHist([gray], [0], None, [256], [0, 256]).cumsum()
    text_level, background_level = cumulative_counts.searchsorted(np.multiply(_CONTRAST_PERCENTILES, gray.size / 100))
    return float(background_level - text_level)
