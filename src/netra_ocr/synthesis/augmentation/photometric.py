"""Photometric augmentation: composite a text mask on a background, and simulate a scanner or a camera."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from netra_ocr.synthesis.augmentation.image_ops import compress_jpeg, rescale, to_uint8
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator

__all__ = [
    "UInt8Image",
    "apply_motion_blur",
    "apply_sensor_effects",
    "composite_on_background",
    "composite_on_paper",
    "measure_contrast",
    "sharpen",
]

UInt8Image = NDArray[np.uint8]

_MIN_BACKGROUND_STD = 1e-3
_MIN_CONTRAST = 30.0
# The smallest text is legible only from context, so lines wider than this, in pixels, are downscaled further.
_WIDE_LINE_WIDTH = 400
_MIN_SCALE = 0.3
_MIN_WIDE_LINE_SCALE = 0.26
_MIN_MOTION_BLUR_SCALE = 0.5
# Below this scale, downscaling always uses area interpolation.
_MIN_BILINEAR_SCALE = 0.55
# Binarization and strong JPEG compression are applied only above these scales and contrasts.
_BINARIZATION_SCALE_THRESHOLD = 0.62
_BINARIZATION_CONTRAST_THRESHOLD = 120
_STRONG_JPEG_SCALE_THRESHOLD = 0.55
_STRONG_JPEG_CONTRAST_THRESHOLD = 90
# With more black pixels the background itself has turned black, and such a scan would be discarded.
_MAX_BLACK_FRACTION = 0.4


def composite_on_paper(rng: RandomGenerator, text_mask: FloatImage, severity: float) -> FloatImage:
    """Composite dark text on paper, and return gray levels that are not yet clipped to `[0, 255]`."""
    shape = text_mask.shape
    height, width = shape
    background_level = 255.0 if rng.bernoulli(0.45) else rng.uniform(150, 255)
    contrast_ratio = rng.uniform(0.12, 0.5) if rng.bernoulli(0.15 * severity) else rng.uniform(0.6, 1)
    contrast = background_level * contrast_ratio
    if rng.bernoulli(0.2 * severity):
        fading = rng.uniform(0.1, 0.35) * np.abs(rng.smooth_noise(shape, rng.log_uniform(1.5, 60)))
        text_mask = text_mask * np.clip(1 - fading, 0.2, 1)
    if rng.bernoulli(0.05 * severity):
        bleed_through = np.roll(text_mask[:, ::-1], rng.randrange(height), axis=0)
        text_mask = np.maximum(text_mask, rng.uniform(0.05, 0.25) * cv2.blur(bleed_through, (3, 3)))
    image = background_level - contrast * text_mask
    if rng.bernoulli(0.2 * severity):
        # Paper texture.
        image += contrast * rng.uniform(0.02, 0.08) * rng.smooth_noise(shape, rng.log_uniform(2, 20))
    if rng.bernoulli(0.25 * severity):
        # Uneven illumination.
        image += contrast * rng.uniform(0.03, 0.2) * rng.smooth_noise(shape, rng.uniform(60, 400))
    if rng.bernoulli(0.03 * severity):
        # A darker band, whose edges imitate those of a sticker or a skewed sheet.
        rows, columns = np.ogrid[:height, :width]
        slope = rng.gauss(0, 0.01)
        is_in_band = np.abs(rows - height / 2 - slope * columns) < height * rng.uniform(0.3, 0.5)
        image[is_in_band] -= np.float32(contrast * rng.uniform(0.05, 0.3))
    return image


def composite_on_background(
    rng: RandomGenerator, text_mask: FloatImage, backgrounds: Sequence[UInt8Image]
) -> FloatImage:
    """Composite light or dark scene text on a patch of one of `backgrounds`, or on a generated one if it is empty."""
    if backgrounds:
        background = _sample_patch(rng, rng.choice(backgrounds), text_mask.shape)
    else:
        background = _generate_background(rng, text_mask.shape)
    contrast = rng.uniform(70, 170)
    target_std = contrast * rng.uniform(0.05, 0.22)
    background = (background - background.mean()) * (target_std / max(float(background.std()), _MIN_BACKGROUND_STD))
    background = np.clip(background, -0.5 * contrast, 0.5 * contrast)
    if rng.bernoulli(0.3):
        # A drop shadow or an outline.
        shadow = np.roll(text_mask, (rng.randint(1, 2), rng.randint(1, 2)), axis=(0, 1))
        halo = shadow if rng.bernoulli(0.5) else cv2.dilate(text_mask, np.ones((5, 5), np.uint8))
        background += halo * (contrast * rng.uniform(0.2, 0.5))
    image = rng.uniform(contrast + 10, 235) + background * (1 - text_mask) - contrast * text_mask
    return 255 - image if rng.bernoulli(0.5) else image


def _sample_patch(rng: RandomGenerator, photograph: UInt8Image, shape: tuple[int, ...]) -> FloatImage:
    """Take a random crop of `photograph`, resized to `shape`."""
    scale = min(rng.log_uniform(0.5, 3), photograph.shape[0] / shape[0], photograph.shape[1] / shape[1])
    height = max(1, int(shape[0] * scale))
    width = max(1, int(shape[1] * scale))
    y = rng.randint(0, photograph.shape[0] - height)
    x = rng.randint(0, photograph.shape[1] - width)
    return cv2.resize(photograph[y : y + height, x : x + width].astype(np.float32), (shape[1], shape[0]))


def _generate_background(rng: RandomGenerator, shape: tuple[int, ...]) -> FloatImage:
    regions = np.sign(rng.smooth_noise(shape, rng.log_uniform(12, 120))) * rng.random()
    shading = rng.smooth_noise(shape, rng.log_uniform(20, 200))
    texture = rng.random() * rng.smooth_noise(shape, rng.log_uniform(2, 9))
    return regions + shading + texture


def apply_sensor_effects(rng: RandomGenerator, image: FloatImage, severity: float) -> UInt8Image:
    """Apply random motion blur, downscaling, defocus, sharpening, noise, binarization and JPEG compression.

    Args:
        rng: The random number generator.
        image: Gray levels. The parameters assume text of `FONT_SIZE` pixels.
        severity: A multiplier in `[0, 1]` of the probability of each effect.

    Returns:
        A grayscale image, which may be smaller than `image`.
    """
    contrast = measure_contrast(image)
    has_motion_blur = rng.bernoulli(0.08 * severity)
    if has_motion_blur:
        image = apply_motion_blur(rng, image)
    min_scale = _get_min_scale(image.shape[1], has_motion_blur)
    scale = rng.log_uniform(min_scale, 0.9) if rng.bernoulli(0.58 * severity) else 1.0
    if scale < 1:
        image = _downscale_image(rng, image, scale)
    if not has_motion_blur and rng.bernoulli(0.3 * severity):
        sigma = max(rng.uniform(0.5, 1.35) * scale, rng.uniform(0.3, 0.62))
        image = cv2.GaussianBlur(image, (0, 0), sigma, sigmaY=sigma * rng.uniform(0.6, 1.2))
    if rng.bernoulli(0.15 * severity):
        image = sharpen(image, amount=rng.uniform(0.4, 1.8), sigma=1.2)
    if rng.bernoulli(0.35 * severity):
        image = image + contrast * rng.log_uniform(0.01, 0.3) * scale * rng.gaussian_noise(image.shape)

    gray = to_uint8(image)
    can_binarize = scale > _BINARIZATION_SCALE_THRESHOLD and contrast > _BINARIZATION_CONTRAST_THRESHOLD
    if can_binarize and rng.bernoulli(0.16 * severity):
        gray = _binarize_image(rng, gray, contrast)
    if rng.bernoulli(0.4 * severity):
        allow_strong_jpeg = scale > _STRONG_JPEG_SCALE_THRESHOLD and contrast > _STRONG_JPEG_CONTRAST_THRESHOLD
        gray = compress_jpeg(gray, quality=rng.randint(20 if allow_strong_jpeg else 50, 90))
    return gray


def measure_contrast(image: FloatImage) -> float:
    """Return the range of the gray levels, or a minimum if the image is nearly uniform."""
    return max(float(np.ptp(image)), _MIN_CONTRAST)


def sharpen(image: FloatImage, amount: float, sigma: float) -> FloatImage:
    """Apply unsharp masking."""
    sharpened: FloatImage = image + amount * (image - cv2.GaussianBlur(image, (0, 0), sigma))
    return sharpened


def apply_motion_blur(rng: RandomGenerator, image: FloatImage) -> FloatImage:
    """Apply linear motion blur of a random length and direction."""
    length = rng.uniform(2, 5.5)
    random_angle = rng.uniform(0, math.pi)
    angle = rng.choice([0, math.pi / 2, random_angle, random_angle])
    y, x = np.mgrid[-4:5, -4:5].astype(np.float32)
    tangent = x * math.cos(angle) + y * math.sin(angle)
    normal = y * math.cos(angle) - x * math.sin(angle)
    kernel: FloatImage = np.clip(length / 2 + 0.5 - np.abs(tangent), 0, 1) * np.clip(1 - np.abs(normal), 0, 1)
    return cv2.filter2D(image, -1, kernel / float(kernel.sum()), borderType=cv2.BORDER_REPLICATE)


def _get_min_scale(width: int, has_motion_blur: bool) -> float:
    if has_motion_blur:
        return _MIN_MOTION_BLUR_SCALE
    if width > _WIDE_LINE_WIDTH:
        return _MIN_WIDE_LINE_SCALE
    return _MIN_SCALE


def _downscale_image(rng: RandomGenerator, image: FloatImage, scale: float) -> FloatImage:
    interpolation = cv2.INTER_AREA if scale < _MIN_BILINEAR_SCALE or rng.bernoulli(0.6) else cv2.INTER_LINEAR
    return rescale(image, scale, interpolation=interpolation)


def _binarize_image(rng: RandomGenerator, gray: UInt8Image, contrast: float) -> UInt8Image:
    """Binarize at a perturbed Otsu threshold, unless the background would turn black."""
    otsu_threshold, _ = cv2.threshold(gray, 0, 255, cv2.THRESH_OTSU)
    threshold = otsu_threshold + contrast * rng.uniform(-0.06, 0.12)
    if (gray <= threshold).mean() < _MAX_BLACK_FRACTION:
        _, gray = cv2.threshold(gray, threshold, 255, cv2.THRESH_BINARY)
    return gray
