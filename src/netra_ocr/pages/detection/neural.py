"""The detector that runs a text detection model, by default `netra/page-1`, on ONNX Runtime."""

import math
import os
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from netra_ocr import checkpoint_path
from netra_ocr.errors import NotExportedError
from netra_ocr.onnx_runtime import create_session
from netra_ocr.pages.detection.channels import SIZE_DIVISOR, STRIDE, Channel
from netra_ocr.pages.detection.postprocessing import Maps, postprocess_maps
from netra_ocr.pages.detection.types import Detection, ImageArray, LineGeometry
from netra_ocr.recognition.manifest import ONNX_SUBDIRECTORY

__all__ = ["DETECTION_AREA", "DETECTOR_FILENAME", "GPU_DETECTOR_FILENAME", "NeuralDetector", "resize_antialiased"]

DETECTOR_FILENAME = "page.onnx"
# The unquantized model, beside it. An export without one runs on the CPU.
GPU_DETECTOR_FILENAME = "page.gpu.onnx"

# In pixels: the input area of the first forward pass, and the maximum for a second pass over small text.
DETECTION_AREA = 800_000
_MAX_SECOND_PASS_AREA = 6_000_000
_MAX_FIRST_PASS_SCALE = 1.5
_MAX_SECOND_PASS_SCALE = 2.0
# In pixels of the model's input: the line heights that it detects reliably, and the target of a second pass.
_MIN_LINE_HEIGHT = 13
_MAX_LINE_HEIGHT = 64
_TARGET_LINE_HEIGHT = 21
# A page with figures and no text is detected again at its scale divided by this.
_FIGURE_DOWNSCALE_FACTOR = 3
# There is no second pass if the ratio of its scale to the first is between these.
_MIN_SIMILAR_SCALE_RATIO = 0.85
_MAX_SIMILAR_SCALE_RATIO = 1.15
# Bilinear interpolation aliases below this scale.
_MIN_BILINEAR_SCALE = 0.62
# One text direction is certain if it has this many times the kernel area of the other.
_DOMINANCE_RATIO = 2


def resize_antialiased(image: ImageArray, scale: float) -> ImageArray:
    """Resize by repeated halving, then bilinearly. Area interpolation is far faster at 0.5 than at other scales."""
    height, width = image.shape[:2]
    target_size = (max(1, round(width * scale)), max(1, round(height * scale)))
    while scale < _MIN_BILINEAR_SCALE and min(height, width) > 1:
        height //= 2
        width //= 2
        image = cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        scale *= 2
    return cv2.resize(image, target_size, interpolation=cv2.INTER_LINEAR)


class NeuralDetector:
    """A `Detector` that runs the model once, and again at another scale if the text's size requires it.

    Args:
        model: The directory of an exported text detection model. The default is the bundled model.

    Raises:
        NotExportedError: If the directory has no ONNX model.
    """

    def __init__(self, model: str | os.PathLike[str] | None = None) -> None:
        directory = checkpoint_path("page-1") if model is None else Path(model)
        model_path = _find_onnx_file(directory)
        self._session = create_session(model_path, model_path.with_name(GPU_DETECTOR_FILENAME))

    def __call__(self, image: ImageArray) -> Detection:
        area = image.shape[0] * image.shape[1]
        scale = min(math.sqrt(DETECTION_AREA / area), _MAX_FIRST_PASS_SCALE)
        detection = self.detect_at_scale(image, scale)
        second_scale = _choose_second_scale(detection, scale, area)
        if _MIN_SIMILAR_SCALE_RATIO < second_scale / scale < _MAX_SIMILAR_SCALE_RATIO:
            return detection
        second_detection = self.detect_at_scale(image, second_scale)
        return second_detection if second_detection.lines else detection

    def detect_at_scale(self, image: ImageArray, scale: float) -> Detection:
        """Run one forward pass on `image` resized by `scale`. The result is in pixels of `image`."""
        resized = resize_antialiased(image, scale)
        height, width = resized.shape[:2]
        bottom_padding = -height % SIZE_DIVISOR
        right_padding = -width % SIZE_DIVISOR
        padded = cv2.copyMakeBorder(resized, 0, bottom_padding, 0, right_padding, cv2.BORDER_REPLICATE)
        (maps,) = self._session.run(None, {"pixels": padded[None]})[0]
        maps = maps[:, : math.ceil(height / STRIDE), : math.ceil(width / STRIDE)]
        return replace(postprocess_maps(maps, STRIDE / scale), candidate_rotations=_estimate_rotations(maps))


def _find_onnx_file(directory: Path) -> Path:
    for path in (directory / DETECTOR_FILENAME, directory / ONNX_SUBDIRECTORY / DETECTOR_FILENAME):
        if path.is_file():
            return path
    raise NotExportedError(
        f"{directory}: no {DETECTOR_FILENAME}. If it is a text detection model, run `netra-ocr export {directory}`"
    )


def _choose_second_scale(detection: Detection, scale: float, area: int) -> float:
    """Return the scale that suits an image of `area` pixels, given its `detection` at `scale`."""
    if detection.is_sideways:
        return scale
    if not detection.lines:
        # Figures without any text may be letters that are too large or too small to be detected as text.
        return scale / _FIGURE_DOWNSCALE_FACTOR if detection.figures else scale
    line_height = _compute_mean_height(detection.lines)
    if _MIN_LINE_HEIGHT <= line_height * scale <= _MAX_LINE_HEIGHT:
        return scale
    return min(_TARGET_LINE_HEIGHT / line_height, math.sqrt(_MAX_SECOND_PASS_AREA / area), _MAX_SECOND_PASS_SCALE)


def _compute_mean_height(lines: list[LineGeometry]) -> float:
    """Return the geometric mean of the heights, weighted by length."""
    lengths = np.array([line.length for line in lines])
    return math.exp(np.average(np.log([line.height for line in lines]), weights=lengths))


def _estimate_rotations(maps: Maps) -> tuple[int, ...]:
    """Return `Detection.candidate_rotations`, from the areas of horizontal and vertical text."""
    horizontal_area = np.count_nonzero(maps[Channel.TEXT_KERNEL] > 0)
    vertical_area = np.count_nonzero(maps[Channel.ROTATED_TEXT_KERNEL] > 0)
    if horizontal_area >= _DOMINANCE_RATIO * vertical_area:
        return (0,)
    if vertical_area > _DOMINANCE_RATIO * horizontal_area:
        return (1,)
    return (0, 1)
