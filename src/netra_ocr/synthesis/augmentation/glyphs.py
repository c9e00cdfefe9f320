"""Geometric and morphological augmentation of a text mask, which simulates other fonts, printers and cameras."""

import cv2
import numpy as np

from netra_ocr.synthesis.rng import FloatImage, RandomGenerator

__all__ = ["crop_to_mask", "distort_glyphs"]

_FOREGROUND_THRESHOLD = 0.25
_WARP_PADDING = 10
# Blurred values at or below this stay background, however low the sampled threshold is.
_BLUR_FLOOR = 0.04
# Limits on the ratio of a mask's sum after an augmentation to its sum before.
_MIN_AREA_RATIO = 0.55
_MIN_ERODED_AREA_RATIO = 0.16
_MAX_AREA_RATIO = 1.75
# An eroded mask is normalized by its maximum, or by this value if that is larger.
_MIN_ERODED_PEAK = 0.3


def crop_to_mask(text_mask: FloatImage) -> FloatImage:
    """Crop to the bounding box of the foreground. An empty mask is returned unchanged."""
    x, y, width, height = cv2.boundingRect((text_mask > _FOREGROUND_THRESHOLD).view(np.uint8))
    if width == 0:
        return text_mask
    return text_mask[y : y + height, x : x + width]


def distort_glyphs(rng: RandomGenerator, text_mask: FloatImage, severity: float) -> FloatImage:
    """Warp the glyphs and change their stroke width. `severity` is in `[0, 1]`."""
    text_mask = _warp_glyphs(rng, text_mask, severity)
    if rng.bernoulli(0.22 * severity):
        text_mask = _apply_directional_morphology(rng, text_mask)
    if rng.bernoulli(0.35 * severity):
        text_mask = _blur_and_threshold(rng, text_mask)
    elif rng.bernoulli(0.13 * severity):
        text_mask = _erode_strokes(rng, text_mask)
    return crop_to_mask(text_mask)


def _warp_glyphs(rng: RandomGenerator, text_mask: FloatImage, severity: float) -> FloatImage:
    """Apply stretch, shear, skew, curvature, perspective and elastic distortion in one resampling."""
    height, width = text_mask.shape
    stretch = rng.log_uniform(0.72 - 0.06 * severity, 1.3) if rng.bernoulli(0.7) else 1.0
    shear = rng.uniform(-0.12, 0.35) if rng.bernoulli(0.16 * severity) else rng.gauss(0, 0.015)
    skew = rng.uniform(-1, 1) * min(0.07 * width, 0.45 * height) if rng.bernoulli(0.3 * severity) else 0.0
    curvature = rng.uniform(-1, 1) * min(0.02 * width, 0.15 * height) if rng.bernoulli(0.1 * severity) else 0.0
    perspective = rng.uniform(-0.2, 0.2) if rng.bernoulli(0.08 * severity) else 0.0

    output_height = int(height * (1 + abs(perspective)) + abs(skew) + 2 * abs(curvature)) + _WARP_PADDING
    output_width = int((width + abs(shear) * height) * stretch) + _WARP_PADDING
    # Output coordinates relative to the center: x as a fraction of the width, and y in pixels.
    x_offsets = np.linspace(-0.5, 0.5, output_width, dtype=np.float32)[None, :]
    y_offsets = np.arange(output_height, dtype=np.float32)[:, None] - output_height / 2
    source_y = (y_offsets + (skew * x_offsets + curvature * 4 * x_offsets**2)) * (1 + perspective * x_offsets)
    source_x = x_offsets * ((output_width - 1) / stretch) + width / 2 + shear * source_y
    source_y = source_y + height / 2
    if rng.bernoulli(0.55 * severity):
        noise_scale = rng.uniform(5, 13)
        amplitude = noise_scale * rng.uniform(0.035, 0.105)
        source_x += amplitude * rng.smooth_noise(source_x.shape, noise_scale)
        source_y += amplitude * rng.smooth_noise(source_y.shape, noise_scale)
    if rng.bernoulli(0.25 * severity):
        # Fonts differ in how they divide the height among base letters, vowels above and subscripts.
        source_y += rng.uniform(0.5, 1.8) * rng.smooth_noise((output_height, 1), 14)
    return cv2.remap(text_mask, source_x, source_y, cv2.INTER_LINEAR)


def _apply_directional_morphology(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Dilate or erode the strokes in one direction, which varies the stroke contrast."""
    kernel = rng.choice([np.ones((1, 2)), np.ones((2, 1)), np.ones((1, 3)), np.eye(2), np.eye(2)[::-1]])
    kernel = kernel.astype(np.uint8)
    if rng.bernoulli(0.55):
        return _revert_if_illegible(text_mask, cv2.dilate(text_mask, kernel))
    eroded = np.maximum(cv2.erode(text_mask, kernel), rng.uniform(0.1, 0.4) * text_mask)
    return _revert_if_illegible(text_mask, eroded)


def _blur_and_threshold(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Blur and apply a soft threshold. A low threshold thickens strokes, a high one thins them, and noise does both."""
    blurred = cv2.GaussianBlur(text_mask, (0, 0), rng.uniform(0.6, 1.2))
    threshold = rng.uniform(0.24, 0.6) * float(blurred.max())
    if rng.bernoulli(0.55):
        amplitude = rng.uniform(0.05, 0.24)
        blurred = blurred * (1 + amplitude * rng.smooth_noise(text_mask.shape, rng.log_uniform(1.5, 8)))
    thresholded = np.clip((blurred - threshold) * rng.uniform(3, 8) + 0.5, 0, 1)
    return _revert_if_illegible(text_mask, np.where(blurred > _BLUR_FLOOR, thresholded, 0))


def _erode_strokes(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Erode the strokes to broken hairlines, as repeated photocopying does."""
    kernel_shape = rng.choice([(2, 2), (2, 2), (2, 1), (1, 2), (3, 3)])
    # What remains of a stroke depends on its alignment with the scanner's pixel grid, which may be coarse.
    downscale = rng.uniform(1, 1.4) if kernel_shape != (3, 3) and rng.bernoulli(0.4) else 1.0
    downscaled = cv2.resize(text_mask, None, fx=1 / downscale, fy=1 / downscale, interpolation=cv2.INTER_AREA)
    eroded = cv2.resize(cv2.erode(downscaled, np.ones(kernel_shape, np.uint8)), text_mask.shape[::-1])
    if rng.bernoulli(0.4):
        opacity = rng.uniform(0.8, 1.6) + rng.smooth_noise(text_mask.shape, rng.log_uniform(1, 4))
        eroded = eroded * np.clip(opacity, 0, 1)
    normalized = eroded / max(float(eroded.max()), _MIN_ERODED_PEAK)
    return _revert_if_illegible(text_mask, normalized, _MIN_ERODED_AREA_RATIO)


def _revert_if_illegible(
    original: FloatImage, augmented: FloatImage, min_area_ratio: float = _MIN_AREA_RATIO
) -> FloatImage:
    """Return `original` if thin strokes vanished or bold glyphs filled in, since the label would no longer match."""
    area_ratio = augmented.sum() / max(float(original.sum()), 1.0)
    return augmented if min_area_ratio < area_ratio < _MAX_AREA_RATIO else original
