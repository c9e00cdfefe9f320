"""Convert a clean text mask to a degraded line image, and a line image back to a text mask."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from netra_ocr.synthesis.augmentation.glyphs import crop_to_mask, distort_glyphs
from netra_ocr.synthesis.augmentation.margins import add_margins
from netra_ocr.synthesis.augmentation.photometric import (
    UInt8Image,
    apply_sensor_effects,
    composite_on_background,
    composite_on_paper,
)
from netra_ocr.synthesis.rendering import FONT_SIZE
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator

__all__ = ["apply_jitter", "degrade", "extract_text_mask"]

_MIN_MASK_HEIGHT = int(1.3 * FONT_SIZE)
_MAX_MASK_HEIGHT = 2 * FONT_SIZE
_WIDTH_SCALE_RANGE = (0.85, 1.15)
# The maximum added margins, as fractions of the image height.
_MAX_VERTICAL_MARGIN = 0.08
_MAX_HORIZONTAL_MARGIN = 0.4
# A smaller image, in pixels, would not stay legible.
_MIN_HEIGHT_FOR_SENSOR_EFFECTS = 40


def degrade(
    rng: RandomGenerator,
    text_mask: FloatImage,
    severity: float,
    scene_probability: float = 0.0,
    backgrounds: Sequence[UInt8Image] = (),
) -> Image.Image:
    """Apply the line augmentation pipeline: glyph distortion, margins, background and sensor effects.

    Args:
        rng: The random number generator.
        text_mask: The clean text, from `render_text` or `extract_text_mask`.
        severity: A multiplier in `[0, 1]` of the probability of each degradation.
        scene_probability: The probability of a scene background instead of paper, at full severity.
        backgrounds: Grayscale photographs for scene backgrounds. If empty, these are generated.

    Returns:
        A grayscale image.
    """
    if rng.bernoulli(0.2):
        severity *= 0.2
    text_mask = distort_glyphs(rng, text_mask, severity)
    text_mask = add_margins(rng, text_mask, severity)
    if rng.bernoulli(scene_probability * severity):
        image = composite_on_background(rng, text_mask, backgrounds)
    else:
        image = composite_on_paper(rng, text_mask, severity)
    return Image.fromarray(apply_sensor_effects(rng, image, severity))


def apply_jitter(rng: RandomGenerator, image: Image.Image, severity: float) -> Image.Image:
    """Randomize the aspect ratio, the margins and the noise of a real line, which keeps its own ink and background.

    The left margin also shifts the chunk boundaries.
    """
    height = min(image.height, _MAX_MASK_HEIGHT)
    width = max(1, round(image.width * height / image.height * rng.log_uniform(*_WIDTH_SCALE_RANGE)))
    gray = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC), np.float32)
    vertical_margins = [round(height * rng.uniform(0, _MAX_VERTICAL_MARGIN)) for _ in range(2)]
    horizontal_margins = [round(height * rng.uniform(0, _MAX_HORIZONTAL_MARGIN)) for _ in range(2)]
    padded = np.pad(gray, [vertical_margins, horizontal_margins], constant_values=np.median(gray))
    sensor_severity = severity if height >= _MIN_HEIGHT_FOR_SENSOR_EFFECTS else 0.0
    return Image.fromarray(apply_sensor_effects(rng, padded, sensor_severity))


def extract_text_mask(image: Image.Image) -> FloatImage:
    """Convert a grayscale line image of either polarity to a text mask, at about the scale of `render_text`."""
    height = min(max(image.height, _MIN_MASK_HEIGHT), _MAX_MASK_HEIGHT)
    width = max(1, round(image.width * height / image.height))
    gray = np.asarray(image.resize((width, height)), np.float32)
    background_level = np.median(gray)
    is_dark_on_light = gray.mean() <= background_level
    foreground = background_level - gray if is_dark_on_light else gray - background_level
    return crop_to_mask(np.clip(foreground / max(float(foreground.max()), 1.0), 0, 1))
