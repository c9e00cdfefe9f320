"""The output of a text detector, in pixels of its input image."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from netra_ocr.errors import InvalidArgumentError

__all__ = ["BoxDetector", "Detection", "Detector", "ImageArray", "LineGeometry", "Points", "wrap_box_detector"]

ImageArray = NDArray[np.uint8]
# `[count, 2]`, as x and y.
Points = NDArray[np.float64]

_X_HEIGHT_FRACTION = 0.43
_EPSILON = 1e-6
# In line heights: the margins around a line within which foreground belongs to it.
_VERTICAL_MARGIN = 0.13
_HORIZONTAL_MARGIN = 0.08
# A line is horizontal within 45 degrees of the x axis.
_MIN_HORIZONTAL_COSINE = 0.5**0.5


@dataclass(frozen=True)
class LineGeometry:
    """A text line, which may be skewed or curved.

    Args:
        centerline: Points along the vertical middle of the letters, from the start of the text to its end.
        ascent: How far the text extends above the centerline.
        descent: How far it extends below.
    """

    centerline: Points
    ascent: float
    descent: float

    @cached_property
    def height(self) -> float:
        return self.ascent + self.descent

    @cached_property
    def x_height(self) -> float:
        """The approximate height of the letters without their marks."""
        return _X_HEIGHT_FRACTION * self.height

    @cached_property
    def length(self) -> float:
        """The distance between the centerline's endpoints."""
        return float(np.hypot(*(self.centerline[-1] - self.centerline[0])))

    @cached_property
    def center(self) -> Points:
        """The x and y of the centerline's mean."""
        center: Points = self.centerline.mean(axis=0)
        return center

    @cached_property
    def tangent(self) -> Points:
        """The unit vector from the start of the text to its end."""
        tangent: Points = (self.centerline[-1] - self.centerline[0]) / max(self.length, _EPSILON)
        return tangent

    @cached_property
    def normal(self) -> Points:
        """The unit vector from the top of the text to its bottom."""
        return np.array([-self.tangent[1], self.tangent[0]])

    @property
    def is_horizontal(self) -> bool:
        """Whether the text runs from left to right, rather than up, down or upside down."""
        return bool(self.tangent[0] >= _MIN_HORIZONTAL_COSINE)

    def get_polygon(self) -> Points:
        """Return the outline: the top edge from left to right, then the bottom edge from right to left."""
        normal = self.normal
        top_edge = self.centerline - self.ascent * normal
        bottom_edge = self.centerline + self.descent * normal
        return np.concatenate([top_edge, bottom_edge[::-1]])

    @cached_property
    def padded_polygon(self) -> NDArray[np.int32]:
        """The outline, in whole pixels, within which foreground belongs to the line."""
        extension = _HORIZONTAL_MARGIN * self.height * self.tangent
        centerline = self.centerline.copy()
        centerline[0] -= extension
        centerline[-1] += extension
        margin = _VERTICAL_MARGIN * self.height
        polygon = LineGeometry(centerline, self.ascent + margin, self.descent + margin).get_polygon()
        return polygon.round().astype(np.int32)

    def contains(self, point: Points) -> bool:
        """Return whether `point`, an x and a y, is inside the outline."""
        return cv2.pointPolygonTest(self.get_polygon().astype(np.float32), point.tolist(), False) >= 0

    def reverse(self) -> "LineGeometry":
        """Return the line with the same outline whose text runs in the opposite direction."""
        return LineGeometry(self.centerline[::-1], self.descent, self.ascent)


@dataclass(frozen=True)
class Detection:
    """The text lines, ruling lines and figures of one image.

    Args:
        lines: The text lines.
        horizontal_rules: The left and right endpoints of each horizontal ruling line.
        vertical_rules: The top and bottom endpoints of each vertical ruling line.
        figures: The outline of each figure.
        skew: The slope of the text lines, in radians clockwise.
        candidate_rotations: The numbers of quarter turns, 0 or 1, after which the lines may be horizontal. If it is
            empty, the orientation is not corrected.
        is_final: Whether `lines` come from a user's detector, so that none is split and no more are searched for.
        vertical_kernels: The top and bottom endpoints of each kernel of vertical text.
    """

    lines: list[LineGeometry]
    horizontal_rules: list[Points] = field(default_factory=list)
    vertical_rules: list[Points] = field(default_factory=list)
    figures: list[Points] = field(default_factory=list)
    skew: float = 0.0
    candidate_rotations: tuple[int, ...] = (0, 1)
    is_final: bool = False
    vertical_kernels: list[Points] = field(default_factory=list)

    @property
    def is_sideways(self) -> bool:
        """Whether the text is certainly vertical, so that the image needs a quarter turn."""
        return self.candidate_rotations == (1,)


# Takes an RGB array.
Detector = Callable[[ImageArray], Detection]
# A user's detector: from an RGB image to each line's box, as x0, y0, x1, y1.
BoxDetector = Callable[[Image.Image], Iterable[Sequence[float]]]


def wrap_box_detector(box_detector: BoxDetector) -> Detector:
    """Return a `Detector` whose lines are the boxes of `box_detector`, clipped to the image."""

    def detect_lines(image: ImageArray) -> Detection:
        height, width = image.shape[:2]
        lines = []
        for box in box_detector(Image.fromarray(image)):
            if np.shape(box) != (4,) or not (box[0] < box[2] and box[1] < box[3]):
                raise InvalidArgumentError(f"detector must return boxes as (x0, y0, x1, y1), got {box!r}")
            x0, y0, x1, y1 = np.clip(box, 0, (width, height, width, height)).tolist()
            if x0 < x1 and y0 < y1:
                center_y = (y0 + y1) / 2
                half_height = (y1 - y0) / 2
                lines.append(LineGeometry(np.array([[x0, center_y], [x1, center_y]]), half_height, half_height))
        return Detection(lines, candidate_rotations=(), is_final=True)

    return detect_lines
