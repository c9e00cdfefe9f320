"""Distort a text mask so that it resembles handwriting."""

import cv2
import numpy as np

from netra_ocr.synthesis.augmentation.glyphs import crop_to_mask
from netra_ocr.synthesis.augmentation.image_ops import dilate_with_disk, estimate_stroke_width, get_coordinates, rescale
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator

__all__ = ["imitate_handwriting"]

_WARP_PADDING = 14
# The skeleton of a thicker stroke no longer has the shape of the letter. In pixels.
_MAX_THINNED_STROKE_WIDTH = 3.4
_SUPERSAMPLING = 2
_FOREGROUND_THRESHOLD = 0.4
# A pixel is on the skeleton if its distance to the background is at least this fraction of its neighbors' largest.
_RIDGE_THRESHOLD = 0.72


def imitate_handwriting(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Vary the size, slant, baseline and shape of the letters along the line, and the pressure of the pen."""
    if rng.bernoulli(0.5):
        text_mask = rescale(text_mask, rng.uniform(1, 1.6), rng.uniform(1, 1.25), cv2.INTER_LINEAR)
    text_mask = _warp_letters(rng, np.pad(text_mask, _WARP_PADDING))
    if rng.bernoulli(0.6) and estimate_stroke_width(text_mask) < _MAX_THINNED_STROKE_WIDTH:
        text_mask = _redraw_with_round_pen(rng, text_mask)
    pressure = np.clip(0.95 + 0.15 * rng.smooth_noise(text_mask.shape, 14), 0.45, 1)
    return crop_to_mask(text_mask * pressure)


def _warp_letters(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    shape = text_mask.shape
    row_shape = (1, shape[1])
    strength = rng.uniform(0.5, 1.15)
    advance = 2.6 * strength * rng.smooth_noise(row_shape, 20)
    slant = rng.uniform(-0.1, 0.35) + 0.08 * strength * rng.smooth_noise(row_shape, 30)
    size_change = 0.08 * strength * rng.smooth_noise(row_shape, 26)
    baseline_shift = 1.8 * strength * rng.smooth_noise(row_shape, 40)

    x, y = get_coordinates(shape)
    y_offsets = y - shape[0] / 2
    source_x = x + advance + slant * y_offsets
    source_y = y + size_change * y_offsets + baseline_shift
    # Elastic distortions, as pairs of a noise scale and an amplitude relative to it: of strokes, and of whole letters.
    distortions = [(rng.uniform(8, 14), 0.11 * strength)]
    if rng.bernoulli(0.5):
        distortions.append((rng.uniform(14, 26), 0.1))
    for noise_scale, amplitude in distortions:
        source_x += amplitude * noise_scale * rng.smooth_noise(shape, noise_scale)
        source_y += amplitude * noise_scale * rng.smooth_noise(shape, noise_scale)
    return cv2.remap(text_mask, source_x, source_y, cv2.INTER_LINEAR)


def _redraw_with_round_pen(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Replace the strokes with lines of constant width along their skeleton."""
    is_foreground = rescale(text_mask, _SUPERSAMPLING, interpolation=cv2.INTER_LINEAR) > _FOREGROUND_THRESHOLD
    distances = cv2.distanceTransform(is_foreground.view(np.uint8), cv2.DIST_L2, 3)
    is_ridge = distances >= _RIDGE_THRESHOLD * dilate_with_disk(distances, 1)
    skeleton = (is_foreground & is_ridge).astype(np.float32)
    if rng.bernoulli(0.6):
        skeleton = cv2.dilate(skeleton, np.ones((2, 2), np.uint8))
    strokes = rescale(cv2.GaussianBlur(skeleton, (0, 0), 0.9), 1 / _SUPERSAMPLING)
    return np.minimum(1.4 * strokes, 1)
