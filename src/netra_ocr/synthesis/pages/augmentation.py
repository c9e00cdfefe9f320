"""Sample a square crop of a page with simulated scanner or camera effects, and transform its targets to match."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from netra_ocr.pages.detection.channels import STRIDE, Channel
from netra_ocr.synthesis.augmentation.photometric import UInt8Image
from netra_ocr.synthesis.pages.canvas import WHITE, PageCanvas
from netra_ocr.synthesis.pages.graphics import blend_with_color, generate_photograph
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator

__all__ = ["sample_augmented_crop"]

# The illumination is computed at a resolution that is lower by this factor.
_ILLUMINATION_DOWNSCALE = 8


def sample_augmented_crop(rng: RandomGenerator, page: PageCanvas, size: int) -> tuple[UInt8Image, FloatImage]:
    """Sample an augmented training crop.

    Args:
        rng: The random number generator.
        page: The clean page, which is not modified.
        size: The width and height of the crop, in pixels. It must not exceed those of the page.

    Returns:
        The RGB image, `[size, size, 3]`, and its targets, `[size // STRIDE, size // STRIDE, len(Channel)]`.
    """
    is_photo = rng.bernoulli(0.3)
    grid = _sample_warp_grid(rng, page, size, is_photo)
    image = cv2.remap(page.pixels, grid, None, cv2.INTER_LINEAR, borderValue=WHITE)
    targets = _warp_targets(page, grid)

    if rng.bernoulli(0.02):
        # A blank page.
        image[:] = 255
        targets[:] = 0
    if rng.bernoulli(0.15) or not targets.any():
        image = _add_bleed_through(rng, image, page)
    if rng.bernoulli(0.3):
        _add_speckle(rng, image)
    if is_photo or rng.bernoulli(0.2):
        is_outside_page = cv2.inRange(grid, (0, 0), (page.width - 1, page.height - 1)) == 0
        if is_outside_page.any():
            _add_background(rng, image, is_outside_page, is_photo)
        image = _apply_lighting(rng, image, is_photo)
    image = _apply_sensor_effects(rng, image, is_photo)
    return _rotate_randomly(rng, image, targets)


def _sample_warp_grid(rng: RandomGenerator, page: PageCanvas, size: int, is_photo: bool) -> FloatImage:
    """Sample the page coordinates `(x, y)` of each pixel of the crop."""
    offsets = np.arange(size, dtype=np.float32) - size // 2
    x: NDArray[Any] = offsets[None, :]
    y: NDArray[Any] = offsets[:, None]
    if is_photo:
        # Perspective, and then page curl.
        depth = 1 + (rng.gauss(0, 0.08) * x + rng.gauss(0, 0.08) * y) / size
        x = x / depth
        y = y / depth
        y += rng.uniform(0, 14) * np.sin(x / rng.uniform(130, 400) + rng.uniform(0, 7)) * (1 + y / size)
    angle = 0.0
    if rng.bernoulli(0.8):
        std_degrees = 5 if is_photo or rng.bernoulli(0.1) else 0.8
        angle = math.radians(rng.gauss(0, std_degrees))
    margin = size * (0.25 if is_photo else 0.42)
    center_x = rng.uniform(margin, page.width - margin)
    center_y = rng.uniform(margin, page.height - margin)
    cos = math.cos(angle)
    sin = math.sin(angle)
    return cv2.merge([center_x + x * cos - y * sin, center_y + x * sin + y * cos])


def _warp_targets(page: PageCanvas, grid: FloatImage) -> FloatImage:
    """Resample the targets of `page` on `grid`, at the output resolution of the detector."""
    size = len(grid) // STRIDE
    target_grid = cv2.resize(grid, (size, size), interpolation=cv2.INTER_AREA)
    masks = cv2.remap(page.masks, target_grid, None, cv2.INTER_LINEAR)
    targets = np.zeros((size, size, len(Channel)), np.float32)
    targets[..., : Channel.ROTATED_TEXT_KERNEL] = masks / np.float32(255)
    targets[..., Channel.ASCENT :] = cv2.remap(page.regression_targets, target_grid, None, cv2.INTER_NEAREST)
    return targets


def _add_bleed_through(rng: RandomGenerator, image: UInt8Image, page: PageCanvas) -> UInt8Image:
    """Add a faint, mirrored crop of `page`, which imitates print on the reverse side."""
    size = len(image)
    y = rng.randint(0, page.height - size)
    x = rng.randint(0, page.width - size)
    reverse_side = cv2.flip(255 - page.pixels[y : y + size, x : x + size], 1)
    reverse_side = cv2.GaussianBlur(reverse_side, (0, 0), rng.uniform(0.3, 1.3))
    return cv2.addWeighted(image, 1, reverse_side, -rng.uniform(0.04, 0.22), 0)


def _add_speckle(rng: RandomGenerator, image: UInt8Image) -> None:
    """Add dark pixels and short strokes in place."""
    size = len(image)
    gray_level = rng.randint(0, 120)
    point_count = int(rng.log_uniform(5, 500))
    x, y = rng.numpy.integers(0, size, (2, point_count))
    if rng.bernoulli(0.5):
        # Concentrate the points in a vertical streak, as at a fold or a binding.
        streak_x = rng.choice([8, size - 8, rng.randrange(size)])
        x = np.clip(streak_x + x // rng.randint(12, 120), 0, size - 1)
    image[y, x] = gray_level
    color = (gray_level, gray_level, gray_level)
    stroke_count = point_count // 8 + 2
    for column, row in zip(x[:stroke_count].tolist(), y[:stroke_count].tolist(), strict=True):
        end = (column + rng.randint(-3, 3), row + rng.randint(-3, 3))
        cv2.line(image, (column, row), end, color, rng.choice([1, 1, 1, 2, 3]), cv2.LINE_AA)


def _add_background(
    rng: RandomGenerator, image: UInt8Image, is_outside_page: NDArray[np.bool_], is_photo: bool
) -> None:
    """Fill the area outside the page in place: with a textured surface in a photo, and a solid color in a scan."""
    size = len(image)
    texture = generate_photograph(rng, size, size, [])
    color = rng.numpy.normal(rng.uniform(20, 220), 18, 3).tolist()
    texture_weight = rng.uniform(0, 0.6) if is_photo else 0
    cv2.copyTo(blend_with_color(texture, color, texture_weight), is_outside_page.view(np.uint8), image)


def _apply_lighting(rng: RandomGenerator, image: UInt8Image, is_photo: bool) -> UInt8Image:
    """Apply uneven illumination, a color cast and, in some photos, a shadow."""
    size = len(image)
    shape = (size // _ILLUMINATION_DOWNSCALE, size // _ILLUMINATION_DOWNSCALE)
    brightness = rng.uniform(0.6 if is_photo else 0.85, 1)
    amplitude = 0.09 if is_photo else 0.02
    illumination = brightness + amplitude * rng.smooth_noise(shape, 35)
    if is_photo and rng.bernoulli(0.4):
        shadow_opacity = rng.uniform(0.15, 0.45)
        shadow = np.clip(rng.smooth_noise(shape, 40) * rng.log_uniform(1, 12), 0, 1)
        illumination *= 1 - shadow_opacity * shadow
    color_cast = rng.numpy.normal(1, 0.035, 3)
    gain = np.clip(255 * illumination[..., None] * color_cast, 40, 255).astype(np.uint8)
    return cv2.multiply(image, cv2.resize(gain, (size, size)), scale=1 / 255)


def _apply_sensor_effects(rng: RandomGenerator, image: UInt8Image, is_photo: bool) -> UInt8Image:
    """Apply random blur or sharpening, desaturation, a tone curve, noise and JPEG compression."""
    if rng.bernoulli(0.3):
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 0.95))
    elif rng.bernoulli(0.45):
        image = cv2.addWeighted(image, 1.9, cv2.GaussianBlur(image, (3, 3), 0.8), -0.9, 0)
    if rng.bernoulli(0.3):
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    image = cv2.LUT(image, _sample_tone_curve(rng, is_photo))
    if rng.bernoulli(0.35):
        noise = (rng.gaussian_noise(image.shape[:2]) * rng.log_uniform(1.5, 10)).astype(np.int16)
        image = cv2.add(image, cv2.merge([noise, noise, noise]), dtype=cv2.CV_8U)
    if rng.bernoulli(0.35):
        _, encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(25, 90)])
        image = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    return image


def _sample_tone_curve(rng: RandomGenerator, is_photo: bool) -> UInt8Image:
    """Sample a lookup table: the identity, a soft threshold or a faded gamma curve. It is occasionally inverted."""
    curve = np.linspace(0, 1, 256)
    if not is_photo and rng.bernoulli(0.2):
        curve = np.clip((curve - rng.uniform(0.55, 0.75)) * rng.uniform(2, 3.5) + 0.5, 0, 1)
    elif rng.bernoulli(0.3):
        curve = 1 - (1 - curve ** rng.log_uniform(0.7, 1.6)) * rng.uniform(0.45, 1)
    if rng.bernoulli(0.025):
        curve = 1 - curve
    return (255 * curve).astype(np.uint8)


def _rotate_randomly(rng: RandomGenerator, image: UInt8Image, targets: FloatImage) -> tuple[UInt8Image, FloatImage]:
    """Rotate counterclockwise by a multiple of 90 degrees, and swap the channels that depend on the orientation."""
    quarter_turns = rng.choices(range(4), [87, 4, 5, 4])[0]
    image = np.rot90(image, quarter_turns)
    targets = np.rot90(targets, quarter_turns)
    if quarter_turns in {1, 3}:
        _swap_channels(targets, Channel.TEXT_KERNEL, Channel.ROTATED_TEXT_KERNEL)
        _swap_channels(targets, Channel.HORIZONTAL_RULE, Channel.VERTICAL_RULE)
    elif quarter_turns == 2:
        _swap_channels(targets, Channel.ASCENT, Channel.DESCENT)
    return image, targets


def _swap_channels(targets: FloatImage, first: Channel, second: Channel) -> None:
    targets[..., [first, second]] = targets[..., [second, first]]
