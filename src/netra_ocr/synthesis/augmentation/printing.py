"""Simulate poor reproduction: photocopies, faxed forms, thermal printers and worn type."""

import cv2
import numpy as np
from numpy.typing import NDArray

from netra_ocr.synthesis.augmentation.image_ops import (
    compress_jpeg,
    estimate_stroke_width,
    get_coordinates,
    rescale,
    to_uint8,
)
from netra_ocr.synthesis.augmentation.photometric import UInt8Image
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator

__all__ = ["apply_fax", "apply_photocopier", "apply_thermal_printer", "apply_wear"]

# Masks below these heights, with and without margins, are usually Latin text, which is legible at a lower resolution.
_MAX_LATIN_CROP_HEIGHT = 44
_MAX_LATIN_TEXT_HEIGHT = 36
# Thicker strokes, in pixels, would fill in at a low binarization threshold.
_THIN_STROKE_WIDTH = 3.2
# A photocopy's strokes break up only above this scale.
_BROKEN_STROKE_SCALE_THRESHOLD = 0.9
# The fractions of the foreground that must remain for the label to match the image.
_MIN_PHOTOCOPY_AREA_RATIO = 0.33
_MIN_ERODED_AREA_RATIO = 0.06
# A faint mask is normalized by its peak, or by these values if they are larger.
_MIN_PEAK = 0.3
_MIN_WORN_PEAK = 0.05
# In standard deviations of the noise. A lower threshold would bury the text in speckle.
_MIN_SPECKLE_THRESHOLD = 1.5
# The pixels per side of a thermal printer's dot, at the resolution at which the gaps between dots are drawn.
_DOT_SIZE = 3


def apply_photocopier(rng: RandomGenerator, text_mask: FloatImage) -> UInt8Image:
    """Return a bilevel scan of a photocopy, with ragged or broken strokes and clouds of speckle."""
    is_latin = len(text_mask) < _MAX_LATIN_CROP_HEIGHT
    scale = rng.uniform(0.6 if is_latin else 0.9, 2)
    is_black = _threshold_toner(rng, text_mask, scale)
    shape = is_black.shape
    if rng.bernoulli(0.6):
        threshold = rng.uniform(2, 3.3) - rng.uniform(0, 0.6) * rng.smooth_noise(shape, rng.log_uniform(15, 120))
        is_black |= rng.smooth_noise(shape, rng.log_uniform(1, 2.2)) > np.maximum(threshold, _MIN_SPECKLE_THRESHOLD)
    if rng.bernoulli(0.12):
        # A streak from dirt on the drum.
        is_black[rng.randrange(shape[0])] = rng.bernoulli(0.4)

    gray = np.where(is_black, np.uint8(0), np.uint8(255))
    if rng.bernoulli(0.6):
        output_scale = rng.uniform(0.36 if is_latin else 0.5, 1)
        gray = rescale(gray, min(output_scale / scale, 1))
    if rng.bernoulli(0.25):
        # The copy is scanned again, in gray.
        noise = rng.uniform(3, 18) * rng.gaussian_noise(gray.shape)
        gray = to_uint8(20 + rng.uniform(0.6, 0.9) * gray.astype(np.float32) + noise)
    return compress_jpeg(gray, rng.randint(30, 85)) if rng.bernoulli(0.3) else gray


def _threshold_toner(rng: RandomGenerator, text_mask: FloatImage, scale: float) -> NDArray[np.bool_]:
    """Rescale and blur `text_mask`, modulate it with toner grain and dropouts, and binarize it."""
    density = rescale(text_mask, scale, interpolation=cv2.INTER_LINEAR)
    density = cv2.GaussianBlur(density, (0, 0), scale * rng.uniform(0.45, 0.9))
    density /= max(float(np.percentile(density[::2, ::3], 98)), _MIN_PEAK)
    grain = rng.uniform(0.04, 0.26) * rng.smooth_noise(density.shape, max(scale * rng.log_uniform(1.1, 3), 1))
    dropouts = rng.uniform(0, 0.14) * rng.smooth_noise(density.shape, rng.log_uniform(10, 90))
    density *= 1 + grain + dropouts

    if scale > _BROKEN_STROKE_SCALE_THRESHOLD and rng.bernoulli(0.5):
        threshold = rng.uniform(0.55, 0.85)
    else:
        threshold = rng.uniform(0.22 if estimate_stroke_width(text_mask) < _THIN_STROKE_WIDTH else 0.42, 0.55)
    if np.count_nonzero(density > threshold) < _MIN_PHOTOCOPY_AREA_RATIO * scale**2 * text_mask.sum():
        threshold = 0.5
    return density > threshold


def apply_fax(rng: RandomGenerator, text_mask: FloatImage) -> UInt8Image:
    """Return a field of a form at about 90 dpi, between heavy rules and sometimes on stippled shading."""
    is_latin = len(text_mask) <= _MAX_LATIN_TEXT_HEIGHT
    field_mask = _add_field_borders(rng, text_mask)
    shape = field_mask.shape
    if rng.bernoulli(0.22):
        threshold = rng.uniform(0.7, 1.8) + 0.3 * rng.smooth_noise(shape, 40)
        is_stipple = rng.smooth_noise(shape, rng.uniform(1.3, 2.6)) > threshold
        field_mask = np.maximum(field_mask, is_stipple * np.float32(rng.uniform(0.5, 1)))
    if rng.bernoulli(0.6):
        density = cv2.GaussianBlur(field_mask, (0, 0), rng.uniform(0.5, 1)) + 0.09 * rng.smooth_noise(shape, 2)
        field_mask = (density > rng.uniform(0.3, 0.55)).astype(np.float32)
    scale = rng.uniform(0.26, 0.55) if is_latin else rng.uniform(0.42, 0.75)
    return to_uint8(255 * (1 - rng.uniform(1, 1.5) * rescale(field_mask, scale)))


def _add_field_borders(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Pad `text_mask`, and draw a rule in some of the four margins."""
    top = rng.randint(1, 20)
    bottom = rng.randint(1, 14)
    left = rng.randint(0, 16)
    right = rng.randint(0, 16)
    field_mask = np.pad(text_mask, [(top, bottom), (left, right)])
    height, width = field_mask.shape
    x, y = get_coordinates(field_mask.shape)
    skewed_y = y - rng.gauss(0, 0.004) * (x - width / 2)
    # For each rule: its probability, and each pixel's distance to it.
    rules = [
        (0.55, skewed_y - rng.uniform(-1, 0.6 * top)),
        (0.4, skewed_y - height + rng.uniform(-1, 0.9 * bottom)),
        (0.14, x - rng.uniform(0, 0.8 * left)),
        (0.14, x - width + rng.uniform(0, 0.8 * right)),
    ]
    for probability, distances in rules:
        if rng.bernoulli(probability):
            field_mask = np.maximum(field_mask, np.clip(rng.uniform(1.2, 3.8) - np.abs(distances), 0, 1))
    return field_mask


def apply_thermal_printer(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Return the mask as a receipt printer prints it: in coarse dots, with dead heating elements, and faded."""
    height, width = text_mask.shape
    coverage = rescale(text_mask, 1 / rng.uniform(1.3, 2.3))
    is_heated = coverage > rng.uniform(0.3, 0.5) * coverage.max()
    dots = rescale(is_heated.astype(np.float32), _DOT_SIZE, interpolation=cv2.INTER_NEAREST)
    if rng.bernoulli(0.5):
        dots[::_DOT_SIZE] *= rng.uniform(0, 0.6)
        dots[:, ::_DOT_SIZE] *= rng.random()
    printed = cv2.resize(dots, (width, height), interpolation=cv2.INTER_AREA)
    is_dead_column = rng.smooth_noise((1, width), 1.5)[0] > rng.uniform(1.3, 3)
    printed[:, is_dead_column] *= 0.15
    opacity = rng.uniform(0.8, 1.3) + 0.3 * rng.smooth_noise(printed.shape, rng.log_uniform(1.5, 40))
    printed *= np.clip(opacity, 0.15, 1)
    return printed / max(float(printed.max()), _MIN_PEAK)


def apply_wear(rng: RandomGenerator, text_mask: FloatImage) -> UInt8Image:
    """Return eroded, double-struck, smeared, aliased or noisy print, which is often faint."""
    defect = rng.weighted_choice({"erosion": 5, "aliasing": 2.5, "noise": 2, "double strike": 1.5, "smear": 1.5})
    noise_ratio = rng.choice([0, 0, rng.uniform(0, 0.08)])
    match defect:
        case "erosion":
            text_mask = _erode_to_fragments(rng, text_mask)
        case "aliasing":
            text_mask = rescale(text_mask, rng.uniform(0.42, 0.8), interpolation=cv2.INTER_NEAREST)
        case "noise":
            noise_ratio = rng.uniform(0.15, 0.33)
        case "double strike":
            second_strike = np.roll(text_mask, (rng.randint(-3, 3), rng.randint(1, 4)), axis=(0, 1))
            text_mask = np.maximum(text_mask, rng.uniform(0.4, 1) * second_strike)
        case "smear":
            text_mask = cv2.blur(text_mask, rng.choice([(1, rng.randint(3, 7)), (rng.randint(3, 6), 1)]))
    if defect != "aliasing" and rng.bernoulli(0.6):
        text_mask = rescale(text_mask, rng.uniform(0.5, 1))

    text_mask = text_mask / max(float(text_mask.max()), _MIN_WORN_PEAK)
    contrast = rng.uniform(45, 230)
    paper_level = rng.choice([255, 255, rng.uniform(contrast, 255)])
    gray = to_uint8(paper_level - contrast * (text_mask + noise_ratio * rng.gaussian_noise(text_mask.shape)))
    return compress_jpeg(gray, rng.randint(40, 90)) if rng.bernoulli(0.3) else gray


def _erode_to_fragments(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Erode by about the stroke width, at twice the resolution, which leaves mostly the junctions of strokes."""
    size = max(2, round(2 * estimate_stroke_width(text_mask) * rng.uniform(0.55, 1.05)))
    kernel = np.ones(rng.choice([(size, size), (size, size), (size, 1), (1, size)]), np.uint8)
    eroded = cv2.erode(rescale(text_mask, 2, interpolation=cv2.INTER_LINEAR), kernel)
    eroded = cv2.resize(eroded, text_mask.shape[::-1], interpolation=cv2.INTER_AREA)
    if eroded.sum() > _MIN_ERODED_AREA_RATIO * text_mask.sum():
        return eroded
    return 0.7 * eroded + 0.08 * text_mask
