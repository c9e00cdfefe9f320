"""Simulate a phone camera: uneven lighting, blur, a small noisy sensor, its post-processing and recompression."""

import cv2
import numpy as np

from netra_ocr.synthesis.augmentation.image_ops import compress_jpeg, get_coordinates, rescale, to_uint8
from netra_ocr.synthesis.augmentation.photometric import UInt8Image, apply_motion_blur, measure_contrast, sharpen
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator

__all__ = ["add_occluder", "apply_phone_camera", "apply_uneven_lighting"]

# Glare tends to this level, so that its center is clipped.
_GLARE_LEVEL = 265
# Strong JPEG compression is applied only above this scale and contrast.
_STRONG_JPEG_SCALE_THRESHOLD = 0.5
_STRONG_JPEG_CONTRAST_THRESHOLD = 70


def apply_uneven_lighting(rng: RandomGenerator, image: FloatImage) -> FloatImage:
    """Add, each at random, the edge of a shadow, a spot of glare and a crease."""
    height, width = image.shape
    x, y = get_coordinates(image.shape)
    y = y - height / 2
    if rng.bernoulli(0.45):
        edge_distances = rng.choice([1, -1, 0.1]) * (x - rng.uniform(0, width)) + rng.gauss(0, 1.5) * y
        shadow = np.clip(0.5 + edge_distances / rng.log_uniform(2, 150), 0, 1)
        image = image * (1 - rng.uniform(0.15, 0.55) * shadow)
    if rng.bernoulli(0.28):
        x_profile = _compute_gaussian(x - rng.uniform(0, width), rng.log_uniform(15, 160))
        y_profile = _compute_gaussian(y - rng.gauss(0, 12), rng.log_uniform(15, 90))
        image = image + rng.uniform(0.3, 0.8) * x_profile * y_profile * (_GLARE_LEVEL - image)
    if rng.bernoulli(0.2):
        if rng.bernoulli(0.6):
            crease_distances = x - rng.uniform(0, width) + rng.gauss(0, 0.4) * y
        else:
            crease_distances = y - rng.gauss(0, 10) + rng.gauss(0, 0.02) * x
        crease = rng.uniform(0.3, 0.8) * _compute_gaussian(crease_distances, rng.uniform(0.6, 1.8))
        image = image + crease * (rng.choice([240, 240, 70]) - image)
        image[crease_distances > 0] -= rng.uniform(0, 20)
    return image


def _compute_gaussian(distances: FloatImage, radius: float) -> FloatImage:
    profile: FloatImage = np.exp(-np.square(distances / radius))
    return profile


def apply_phone_camera(rng: RandomGenerator, image: FloatImage, severity: float) -> UInt8Image:
    """Photograph `image`, whose text is `FONT_SIZE` pixels high. `severity` scales the loss of resolution."""
    contrast = measure_contrast(image)
    # Resolution is lost either to blur or to distance, because both together would make the text illegible.
    resolution_loss = severity * rng.uniform(0.25, 1)
    if rng.bernoulli(0.55):
        image = apply_motion_blur(rng, image) if rng.bernoulli(0.4) else _defocus(rng, image, resolution_loss)
        scale = rng.uniform(0.5, 1)
    else:
        scale = 0.8 - 0.5 * resolution_loss
    image = rescale(image, scale)
    noise = rng.gaussian_noise(image.shape) if rng.bernoulli(0.5) else rng.smooth_noise(image.shape, 1.7)
    image = image + contrast * scale * rng.log_uniform(0.01, 0.1) * noise

    if rng.bernoulli(0.3):
        image = cv2.bilateralFilter(image, 3, contrast / 4, 2)
    if rng.bernoulli(0.45):
        image = sharpen(image, amount=rng.uniform(0.4, 2), sigma=rng.uniform(0.9, 2))
    gray = to_uint8(image)
    if rng.bernoulli(0.3):
        gamma = rng.log_uniform(0.6, 1.8)
        gray = cv2.LUT(gray, to_uint8(255 * np.linspace(0, 1, 256, dtype=np.float32) ** gamma))
    if rng.bernoulli(0.75):
        allow_strong_jpeg = scale > _STRONG_JPEG_SCALE_THRESHOLD and contrast > _STRONG_JPEG_CONTRAST_THRESHOLD
        gray = compress_jpeg(gray, rng.randint(35 if allow_strong_jpeg else 60, 92))
    if rng.bernoulli(0.2):
        # A messaging app resizes and compresses the photo again.
        interpolation = rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_NEAREST])
        gray = compress_jpeg(rescale(gray, rng.uniform(1.1, 2), interpolation=interpolation), rng.randint(50, 90))
    return gray


def _defocus(rng: RandomGenerator, image: FloatImage, resolution_loss: float) -> FloatImage:
    sigma = 0.6 + 1.15 * resolution_loss
    return cv2.GaussianBlur(image, (0, 0), sigma, sigmaY=sigma * rng.uniform(0.7, 1.1))


def add_occluder(rng: RandomGenerator, gray: UInt8Image) -> UInt8Image:
    """Draw a thin object in front of the text, such as a cable or a twig."""
    height, width = gray.shape
    x = rng.randrange(width)
    start = (x - rng.randint(0, 3 * height), rng.choice([0, height]))
    end = (x + rng.randint(0, 3 * height), rng.randrange(height))
    thickness = max(1, round(height * rng.uniform(0.02, 0.07)))
    return cv2.line(gray.copy(), start, end, rng.choice([0, 40, 128, 255]), thickness, cv2.LINE_AA)
