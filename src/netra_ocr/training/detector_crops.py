"""Training lines that are cropped from a paragraph by the text detector, as they are in the page pipeline."""

import cv2
import numpy as np
from PIL import Image

from netra_ocr.pages.cropping import Cropper
from netra_ocr.pages.detection.neural import NeuralDetector
from netra_ocr.synthesis.augmentation.glyphs import distort_glyphs
from netra_ocr.synthesis.augmentation.photometric import apply_sensor_effects, composite_on_paper
from netra_ocr.synthesis.augmentation.styles import BASE_STYLE
from netra_ocr.synthesis.generator import DataMixture, LineGenerator, SynthesisSources
from netra_ocr.synthesis.rendering import FONT_SIZE
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator

__all__ = ["DetectorCropGenerator"]

# Lengths are in pixels of the rendered paragraph, before any rescaling.
_MARGIN = FONT_SIZE
# The maximum distance between each end of a detection and the corresponding end of the text.
_END_TOLERANCE = 8
# The maximum vertical distance between a detection and the paragraph's center, in line heights.
_CENTER_TOLERANCE = 0.3
_DETECTION_SCALE_RANGE = (0.35, 0.6)
# The distance between consecutive lines, in line heights.
_LINE_PITCH_RANGE = (0.88, 1.35)
_MIN_LINE_PITCH = 1.15 * FONT_SIZE
_NEIGHBOR_PROBABILITY = 0.8
_ROW_COUNT = 3
_CENTER_ROW = 1


class DetectorCropGenerator(LineGenerator):
    """A line generator that crops a fraction of its lines with the bundled text detector.

    A line that is not detected in full gets the default augmentation, so its label always matches its image.
    """

    def __init__(self, sources: SynthesisSources, mixture: DataMixture, crop_probability: float) -> None:
        super().__init__(sources, mixture)
        self._crop_probability = crop_probability
        self._detector = NeuralDetector()

    def degrade(
        self, rng: RandomGenerator, text_mask: FloatImage, severity: float, style: str = BASE_STYLE
    ) -> Image.Image:
        if text_mask.any() and rng.bernoulli(self._crop_probability):
            crop = self.crop_with_detector(rng, text_mask, severity)
            if crop is not None:
                return crop
        return super().degrade(rng, text_mask, severity, style)

    def crop_with_detector(self, rng: RandomGenerator, text_mask: FloatImage, severity: float) -> Image.Image | None:
        """Render `text_mask` in a paragraph and return its crop, or `None` if it is not detected in full."""
        text_mask = distort_glyphs(rng, text_mask, severity)
        line_height, line_width = text_mask.shape
        paragraph = _build_paragraph(rng, text_mask)
        gray_image = apply_sensor_effects(rng, composite_on_paper(rng, paragraph, severity), severity)
        image = cv2.cvtColor(gray_image, cv2.COLOR_GRAY2RGB)
        scale = image.shape[1] / paragraph.shape[1]

        detection = self._detector.detect_at_scale(image, rng.uniform(*_DETECTION_SCALE_RANGE) / scale)
        for line in detection.lines:
            left, right = line.centerline[[0, -1], 0] / scale - _MARGIN
            center_y = line.centerline[:, 1].mean() / scale
            is_center_line = abs(center_y - len(paragraph) / 2) < _CENTER_TOLERANCE * line_height
            is_complete = max(abs(left), abs(right - line_width)) < _END_TOLERANCE
            if is_center_line and is_complete:
                return Image.fromarray(Cropper(image, detection).crop(line))
        return None


def _build_paragraph(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Return a mask with the line in the center, and usually with horizontally rolled copies above and below it."""
    height, width = text_mask.shape
    line_pitch = round(max(height * rng.uniform(*_LINE_PITCH_RANGE), _MIN_LINE_PITCH))
    paragraph = np.zeros((height + 2 * line_pitch + _MARGIN, width + 2 * _MARGIN), np.float32)
    for row in range(_ROW_COUNT):
        if row == _CENTER_ROW:
            row_mask = text_mask
        elif rng.bernoulli(_NEIGHBOR_PROBABILITY):
            row_mask = np.roll(text_mask, rng.randrange(width), axis=1)
        else:
            continue
        top = _MARGIN // 2 + row * line_pitch
        region = paragraph[top : top + height, _MARGIN:-_MARGIN]
        np.maximum(region, row_mask, out=region)
    return paragraph
