"""Correct a page's orientation and large skew, and map coordinates back to the source image."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from netra_ocr.pages.cropping import Cropper
from netra_ocr.pages.detection.types import Detection, Detector, ImageArray, Points
from netra_ocr.recognition.recognizer import Recognizer

__all__ = ["OrientedPage", "build_rotation_matrix", "correct_orientation"]

# Lines are cropped along their slope up to this angle. A page with more skew is deskewed and detected again.
_MAX_SKEW = math.radians(6)
_MAX_DESKEW_ITERATIONS = 2
# The orientation is scored on the start of the longest lines, cut to this aspect ratio.
_PROBE_LINE_COUNT = 4
_PROBE_ASPECT_RATIO = 7
# An orientation's score is the sum of its clusters' confidences, each minus the baseline.
_CONFIDENCE_BASELINE = 0.75
_EARLY_EXIT_SCORE = 5.0
# Digits and single letters are recognized well upside down too, and an unrotated page is the most likely.
_UPRIGHT_PRIOR = 0.7
# In pixels, between the samples from which the background color is estimated.
_BACKGROUND_STRIDE = 16
_ROTATE_CODE_BY_QUARTER_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def build_rotation_matrix(angle: float) -> Points:
    """Return the matrix for which `points @ matrix` removes a clockwise skew of `angle` radians."""
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


@dataclass(frozen=True)
class OrientedPage:
    """An orientation-corrected page.

    Args:
        image: The source image, rotated counterclockwise about its center by `angle`.
        detection: The detector's output on `image`.
        angle: In radians.
        source_size: The width and height of the source image.
    """

    image: ImageArray
    detection: Detection
    angle: float
    source_size: tuple[int, int]

    @property
    def rotation(self) -> int:
        """`angle` rounded to 0, 90, 180 or 270 degrees."""
        quarter_turns = round(self.angle / (math.pi / 2)) % 4
        return quarter_turns * 90

    def to_source_coordinates(self, points: Points) -> Points:
        """Map `points` from `image` to the source image, and clip them to its bounds."""
        centered = points - np.array(self.image.shape[1::-1]) / 2
        rotated = centered @ build_rotation_matrix(-self.angle)
        return np.clip(rotated + np.array(self.source_size) / 2, 0, self.source_size)

    def from_source_coordinates(self, points: Points) -> Points:
        """Map `points` from the source image to `image`."""
        centered = points - np.array(self.source_size) / 2
        return centered @ build_rotation_matrix(self.angle) + np.array(self.image.shape[1::-1]) / 2


def correct_orientation(image: ImageArray, detector: Detector, recognizer: Recognizer) -> OrientedPage:
    """Return the page in its best orientation.

    The detector decides between horizontal and vertical lines. The recognizer's confidence decides between 0 and 180
    degrees.
    """
    initial_detection = detector(image)
    candidate_rotations = initial_detection.candidate_rotations
    page_by_rotation = {
        quarter_turns: _detect_rotated(image, detector, quarter_turns, initial_detection)
        for quarter_turns in candidate_rotations or (0,)
    }
    scores = {0: -math.inf}
    for quarter_turns in candidate_rotations:
        page = page_by_rotation[quarter_turns]
        crops = _crop_probe_lines(page)
        score = 0.0
        for crop in crops:
            score += _score_crop(crop, recognizer)
            if score > _EARLY_EXIT_SCORE and len(candidate_rotations) == 1:
                return page
        scores[quarter_turns] = score
        scores[quarter_turns + 2] = sum(_score_crop(np.rot90(crop, 2), recognizer) for crop in crops)
    scores[0] += _UPRIGHT_PRIOR

    best_rotation = max(scores, key=lambda quarter_turns: scores[quarter_turns])
    if best_rotation in page_by_rotation:
        return page_by_rotation[best_rotation]
    return _detect_rotated(image, detector, best_rotation, initial_detection)


def _crop_probe_lines(page: OrientedPage) -> list[ImageArray]:
    cropper = Cropper(page.image, page.detection)
    longest_lines = sorted(page.detection.lines, key=lambda line: -line.length)[:_PROBE_LINE_COUNT]
    crops = [cropper.crop(line) for line in longest_lines]
    return [crop[:, : _PROBE_ASPECT_RATIO * len(crop)] for crop in crops]


def _score_crop(crop: ImageArray, recognizer: Recognizer) -> float:
    clusters = recognizer.recognize(crop).clusters
    return sum(cluster.confidence - _CONFIDENCE_BASELINE for cluster in clusters if cluster.text != " ")


def _detect_rotated(
    image: ImageArray, detector: Detector, quarter_turns: int, unrotated_detection: Detection
) -> OrientedPage:
    """Return the page after `quarter_turns` counterclockwise, deskewed if its skew exceeds `_MAX_SKEW`."""
    source_size = (image.shape[1], image.shape[0])
    angle = quarter_turns * math.pi / 2
    if quarter_turns == 0:
        page = OrientedPage(image, unrotated_detection, angle, source_size)
    else:
        rotated = cv2.rotate(image, _ROTATE_CODE_BY_QUARTER_TURNS[quarter_turns])
        page = OrientedPage(rotated, detector(rotated), angle, source_size)
    for _ in range(_MAX_DESKEW_ITERATIONS):
        if abs(page.detection.skew) <= _MAX_SKEW:
            break
        angle += page.detection.skew
        deskewed = _rotate_image(image, angle)
        page = OrientedPage(deskewed, detector(deskewed), angle, source_size)
    return page


def _rotate_image(image: ImageArray, angle: float) -> ImageArray:
    """Rotate counterclockwise onto a canvas that holds the whole image, filled with its median color."""
    rotation_matrix = build_rotation_matrix(angle)
    size = np.array(image.shape[1::-1])
    rotated_size = np.ceil(size @ np.abs(rotation_matrix)).astype(int)
    translation = (rotated_size - 1) / 2 - (size - 1) / 2 @ rotation_matrix
    background = np.median(image[::_BACKGROUND_STRIDE, ::_BACKGROUND_STRIDE], axis=(0, 1)).tolist()
    affine_matrix = np.column_stack([rotation_matrix.T, translation])
    return cv2.warpAffine(image, affine_matrix, rotated_size.tolist(), flags=cv2.INTER_CUBIC, borderValue=background)
