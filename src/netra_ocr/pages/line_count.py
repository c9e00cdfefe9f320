"""Check whether an image that was given as one line holds several."""

from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageStat

from netra_ocr.pages.candidates import Candidate
from netra_ocr.pages.cropping import Cropper
from netra_ocr.pages.detection.neural import NeuralDetector
from netra_ocr.pages.detection.types import ImageArray, LineGeometry
from netra_ocr.processing.image_io import ImageSource, load_image
from netra_ocr.recognition.recognizer import Recognizer

__all__ = ["has_multiple_lines"]

# A line counts if it is legible, and its centerline is `_MIN_EDGE_DISTANCE` x-heights inside the image.
_MIN_CLUSTER_CONFIDENCE = 0.85
_MIN_CHARACTER_COUNT = 2
_MIN_EDGE_DISTANCE = 0.55
# In line heights, between the centerlines of two rows.
_MIN_ROW_DISTANCE = 0.6
_MAX_CHECKED_LINES = 8
_PADDING_PIXELS = 16


@cache
def _load_detector() -> NeuralDetector:
    return NeuralDetector()


def has_multiple_lines(source: ImageSource, recognizer: Recognizer) -> bool:
    """Return whether `source` has two whole, legible lines, one above the other."""
    image = _pad_image(load_image(source))
    detection = _load_detector()(image)
    whole_lines = [line for line in detection.lines if _is_whole(line, len(image))]
    if len(whole_lines) < 2:
        return False

    cropper = Cropper(image, detection)
    legible_lines: list[LineGeometry] = []
    for line in sorted(whole_lines, key=lambda item: item.length, reverse=True)[:_MAX_CHECKED_LINES]:
        crop = cropper.crop(line)
        candidate = Candidate(line, crop, recognizer.recognize(crop))
        if candidate.mean_confidence > _MIN_CLUSTER_CONFIDENCE and candidate.alphanumeric_count >= _MIN_CHARACTER_COUNT:
            if any(_are_stacked(line, other, detection.skew) for other in legible_lines):
                return True
            legible_lines.append(line)
    return False


def _pad_image(gray: Image.Image) -> ImageArray:
    padded = np.pad(np.asarray(gray), _PADDING_PIXELS, constant_values=ImageStat.Stat(gray).median[0])
    return cv2.cvtColor(padded, cv2.COLOR_GRAY2RGB)


def _is_whole(line: LineGeometry, padded_height: int) -> bool:
    margin = _PADDING_PIXELS + _MIN_EDGE_DISTANCE * line.x_height
    return bool(line.centerline[:, 1].min() > margin and line.centerline[:, 1].max() < padded_height - margin)


def _are_stacked(first: LineGeometry, second: LineGeometry, skew: float) -> bool:
    offset_x, offset_y = (first.center - second.center).tolist()
    return bool(abs(offset_y - offset_x * np.tan(skew)) > _MIN_ROW_DISTANCE * max(first.height, second.height))
