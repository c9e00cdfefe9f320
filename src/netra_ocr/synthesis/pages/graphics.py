"""Generate non-text page content: photographs, emblems, seals, signatures, barcodes, charts and ornaments.

`generate_photograph` returns an RGB image. The other generators return a mask in `[0, 255]`, which they draw at a
higher resolution and then resize.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from netra_ocr.synthesis.augmentation.photometric import UInt8Image
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = [
    "blend_with_color",
    "generate_barcode",
    "generate_chart",
    "generate_emblem",
    "generate_icon",
    "generate_ornament",
    "generate_photograph",
    "generate_seal",
    "generate_signature",
    "generate_tiled_pattern",
]

_DEAD_LEAVES_IMAGE_COUNT = 160
_PALETTE_SIZE = 6
# The dimensions at which graphics are drawn, in pixels.
_DEAD_LEAVES_SIZE = 420
_SEAL_RADIUS = 110
_SEAL_TEXT_LENGTH = 600
_EMBLEM_SIZE = 160
_ORNAMENT_WIDTH = 240
_ORNAMENT_HEIGHT = 30
_CHART_WIDTH = 300
_CHART_HEIGHT = 200
_BARCODE_MODULE_SIZE = 8
# In modules.
_QR_CODE_SIZE = 29
_QR_FINDER_SIZE = 7
_SIGNATURE_POINT_COUNT = 400
# Only signatures wider than this, in pixels, may have a thick stroke.
_THICK_SIGNATURE_WIDTH_THRESHOLD = 80


def _resize_mask(mask: UInt8Image, width: int, height: int) -> UInt8Image:
    return cv2.resize(mask, (width, height), interpolation=cv2.INTER_AREA)


@lru_cache(maxsize=_DEAD_LEAVES_IMAGE_COUNT)
def _generate_dead_leaves(index: int) -> UInt8Image:
    """Generate a shaded, textured dead leaves image: overlapping shapes with the statistics of natural images."""
    rng = RandomGenerator(f"scene/{index}")
    size = _DEAD_LEAVES_SIZE
    gray_levels = rng.numpy.uniform(0, 255, (_PALETTE_SIZE, 1))
    palette = gray_levels + rng.numpy.normal(0, rng.uniform(5, 60), (_PALETTE_SIZE, 3))
    image = np.empty((size, size, 3), np.uint8)
    image[:] = np.clip(palette[0], 0, 255)
    leaf_count = int(rng.log_uniform(30, 900))
    radii = [rng.log_uniform(1.5, 14) ** 2 for _ in range(leaf_count)]
    for radius in sorted(radii, reverse=True):
        color = (palette[rng.randrange(_PALETTE_SIZE)] + rng.gauss(0, 25)).tolist()
        center = (rng.randrange(size), int(rng.triangular(0, size, size * 0.7)))
        axes = (radius * rng.log_uniform(0.15, 1), radius * rng.log_uniform(0.15, 1))
        angle = rng.choice([0, 0, rng.uniform(0, 180)])
        if rng.bernoulli(0.5):
            cv2.ellipse(image, (center, axes, angle), color, cv2.FILLED, cv2.LINE_AA)
        else:
            corners = cv2.boxPoints((center, axes, angle)) + rng.gaussian_noise((4, 2)) * radius * 0.06
            cv2.fillPoly(image, [corners.astype(np.int32)], color, cv2.LINE_AA)
    shape = (size, size)
    texture_envelope = np.abs(rng.smooth_noise(shape, 90))
    texture = texture_envelope * rng.smooth_noise(shape, rng.log_uniform(1.2, 6)) * rng.uniform(3, 35)
    shading = texture + 22 * rng.smooth_noise(shape, 120) + 8 * rng.smooth_noise(shape, 15)
    return np.clip(image + shading[..., None], 0, 255).astype(np.uint8)


def _colorize(rng: RandomGenerator, photograph: UInt8Image) -> UInt8Image:
    """Apply a random gradient map to a grayscale `photograph`, and mirror half of the results."""
    gray_levels = np.linspace(0, 1, _PALETTE_SIZE)[:, None] ** rng.log_uniform(0.5, 1.6) * 255
    palette = gray_levels + rng.numpy.normal(0, rng.uniform(0, 35), (_PALETTE_SIZE, 3))
    color_map = cv2.resize(np.clip(palette, 0, 255).astype(np.uint8)[:, None], (1, 256))
    return cv2.applyColorMap(cv2.flip(photograph, 1) if rng.bernoulli(0.5) else photograph, color_map)


def generate_tiled_pattern(rng: RandomGenerator, width: int, height: int, period: int) -> UInt8Image:
    """Generate a motif that repeats every `period` pixels in x, as in a decorative border, a roof or a railing."""
    motif_height = rng.choice([period, period, 2 * period, height])
    motif = _resize_mask(_generate_symmetric_pattern(rng, 32, 32), period, motif_height)
    if rng.bernoulli(0.3):
        motif[:] = 0
        cv2.line(motif, (0, 0), (rng.choice([0, period - 1]), motif_height), 255, max(1, period // 4), cv2.LINE_AA)
    return np.tile(motif, (height // motif_height + 1, width // period + 1))[:height, :width]


def generate_photograph(rng: RandomGenerator, width: int, height: int, photographs: list[UInt8Image]) -> UInt8Image:
    """Return a resized random RGB crop of one of the grayscale `photographs`, or of a dead leaves image."""
    if photographs and rng.bernoulli(0.6):
        image = _colorize(rng, rng.choice(photographs))
    else:
        image = _generate_dead_leaves(rng.randrange(_DEAD_LEAVES_IMAGE_COUNT))
    image_height, image_width = image.shape[:2]
    crop_height = max(1, int(image_height * rng.uniform(0.4, 1)))
    crop_width = max(1, int(image_width * rng.uniform(0.4, 1)))
    y = rng.randint(0, image_height - crop_height)
    x = rng.randint(0, image_width - crop_width)
    return cv2.resize(image[y : y + crop_height, x : x + crop_width], (width, height))


def blend_with_color(photograph: UInt8Image, color: Sequence[float], photograph_weight: float) -> UInt8Image:
    """Return the weighted mean of an RGB `photograph` and a solid `color`."""
    red, green, blue = (value * (1 - photograph_weight) for value in color)
    return cv2.add(cv2.convertScaleAbs(photograph, alpha=photograph_weight), (red, green, blue, 0))


def _generate_symmetric_pattern(rng: RandomGenerator, width: int, height: int) -> UInt8Image:
    """Generate thresholded noise with left-right symmetry."""
    noise = rng.smooth_noise((height, width), rng.uniform(3, 12))
    if rng.bernoulli(0.6):
        is_foreground = np.abs(noise) < rng.uniform(0.15, 0.5)
    else:
        is_foreground = noise > rng.uniform(-0.8, 0.3)
    pattern = np.where(is_foreground, np.uint8(255), np.uint8(0))
    pattern[:, width - width // 2 :] = pattern[:, : width // 2][:, ::-1]
    return pattern


def generate_seal(rng: RandomGenerator, size: int, lettering: UInt8Image) -> UInt8Image:
    """Generate a round seal: rings, and the text mask `lettering`, repeated or truncated, around an emblem."""
    radius = _SEAL_RADIUS
    diameter = 2 * radius
    center = (radius, radius)
    text_height = rng.randint(26, 40)
    text_outer_radius = radius - 8
    text_inner_radius = text_outer_radius - text_height

    columns = np.arange(_SEAL_TEXT_LENGTH * len(lettering) // text_height)
    text_mask = lettering.take(columns, axis=1, mode="wrap")
    polar_mask = np.zeros((_SEAL_TEXT_LENGTH, radius), np.uint8)
    polar_mask[:, text_inner_radius:text_outer_radius] = _resize_mask(text_mask, _SEAL_TEXT_LENGTH, text_height)[::-1].T
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
    mask = cv2.warpPolar(
        polar_mask, (diameter, diameter), center, radius, flags, np.zeros((diameter, diameter), np.uint8)
    )

    emblem_radius = int((text_inner_radius - 2) * 0.8)
    emblem_slice = slice(radius - emblem_radius, radius + emblem_radius)
    mask[emblem_slice, emblem_slice] |= generate_emblem(rng, 2 * emblem_radius, 2 * emblem_radius)
    inner_ring_radii = rng.sample([text_outer_radius, text_inner_radius - 1], rng.randint(1, 2))
    for ring_radius in [*inner_ring_radii, radius - 3]:
        cv2.circle(mask, center, ring_radius, 255, rng.randint(1, 4), cv2.LINE_AA)
    opacity = np.clip(1 + rng.uniform(0, 0.6) * rng.smooth_noise(mask.shape, rng.log_uniform(2, 60)), 0, 1)
    return _resize_mask((mask * opacity).astype(np.uint8), size, size)


def generate_emblem(rng: RandomGenerator, width: int, height: int) -> UInt8Image:
    """Generate a symmetric polygonal logo or coat of arms."""
    size = _EMBLEM_SIZE
    silhouette = np.zeros((size, size), np.uint8)
    if rng.bernoulli(0.25):
        for _ in range(rng.randint(1, 4)):
            vertices = rng.numpy.integers(0, size, (rng.randint(3, 6), 2), np.int32)
            cv2.fillPoly(silhouette, [vertices], 255)
        return _resize_mask(silhouette | silhouette[:, ::-1], width, height)
    half_widths = np.linspace(rng.uniform(0, 0.7), 1, size) + 0.17 * rng.smooth_noise((size, 1), 16)[:, 0]
    half_widths = np.clip(half_widths, 0.04, 1)
    silhouette[np.abs(np.linspace(-1, 1, size)) < half_widths[:, None]] = 255
    return _resize_mask(silhouette & _generate_symmetric_pattern(rng, size, size), width, height)


def generate_icon(rng: RandomGenerator, size: int) -> UInt8Image:
    """Generate a polyline inside a ring or a frame, or cut out of a disk."""
    mask = np.zeros((64, 64), np.uint8)
    style = rng.choice(["ring", "frame", "disk", "disk"])
    if style == "frame":
        cv2.rectangle(mask, (3, rng.randint(3, 14)), (60, rng.randint(49, 60)), 255, 4)
    else:
        cv2.circle(mask, (32, 32), 29, 255, 4 if style == "ring" else cv2.FILLED, cv2.LINE_AA)
    vertices = rng.numpy.integers(14, 50, (rng.randint(3, 7), 2), np.int32)
    is_closed = rng.bernoulli(0.5)
    value = 0 if style == "disk" else 255
    cv2.polylines(mask, [vertices], is_closed, value, rng.randint(3, 9), cv2.LINE_AA)
    return _resize_mask(mask, size, size)


def generate_ornament(rng: RandomGenerator, width: int, height: int) -> UInt8Image:
    """Generate the ornament below a Khmer heading: a repeated motif or a flourish."""
    if rng.bernoulli(0.4):
        motif = _generate_symmetric_pattern(rng, 24, 24)
        motif &= cv2.circle(np.zeros((24, 24), np.uint8), (12, 12), 10, 255, cv2.FILLED)
        mask = np.tile(motif | motif[::-1], max(3, width // height))
    else:
        mask = _generate_flourish(rng)
    return _resize_mask(mask, width, height)


def _generate_flourish(rng: RandomGenerator) -> UInt8Image:
    """Generate a pattern that tapers to both sides along a center line, with optional leaves and beads."""
    half_heights = np.maximum(1 - np.abs(np.linspace(-1, 1, _ORNAMENT_WIDTH)) * rng.uniform(1, 3), 0)
    mask = _generate_symmetric_pattern(rng, _ORNAMENT_WIDTH, _ORNAMENT_HEIGHT)
    mask[np.abs(np.linspace(-1, 1, _ORNAMENT_HEIGHT))[:, None] >= half_heights] = 0
    mask[14 : rng.randint(16, 18)] = 255
    if rng.bernoulli(0.3):
        # Replace the center line with leaves.
        mask[14:18] = 0
        for x in range(6, 100, rng.randint(9, 16)):
            center = (x, 18 + 3 * math.sin(x))
            axes = (rng.uniform(10, 18), rng.uniform(4, 9))
            angle = rng.uniform(-50, 50)
            cv2.ellipse(mask, (center, axes, angle), 255, rng.choice([cv2.FILLED, 2]))
        mask |= mask[:, ::-1]
    center_x = _ORNAMENT_WIDTH // 2
    center_y = _ORNAMENT_HEIGHT // 2
    for _ in range(rng.choice([0, 0, 2, 4])):
        offset = rng.randint(15, 115)
        radius = rng.randint(2, 8)
        for x in (center_x - offset, center_x + offset):
            cv2.ellipse(mask, ((x, center_y), (radius * rng.uniform(1, 3), 2 * radius), 0), 255, cv2.FILLED)
    return mask


def generate_signature(rng: RandomGenerator, width: int, height: int) -> UInt8Image:
    """Generate a looping pen stroke."""
    progress = np.linspace(0, 1, _SIGNATURE_POINT_COUNT)
    phase = progress * 2 * math.pi * rng.uniform(2, 9)
    noise_shape = (1, _SIGNATURE_POINT_COUNT)
    x_drift = rng.smooth_noise(noise_shape, rng.uniform(25, 70))[0]
    loop_amplitude = rng.smooth_noise(noise_shape, rng.uniform(25, 70))[0]
    y_drift = rng.smooth_noise(noise_shape, rng.uniform(25, 70))[0]
    x = progress * rng.uniform(2, 8) + np.cos(phase) * 0.5 + x_drift
    y = np.sin(phase) * loop_amplitude + 0.6 * y_drift - progress * rng.uniform(0, 2)
    # Fit the stroke to twice the output size, with a margin of 2 pixels.
    x = (x - x.min()) / np.ptp(x) * (2 * width - 4)
    y = (y - y.min()) / np.ptp(y) * (2 * height - 4)
    points = np.stack([x, y], axis=1).astype(np.int32) + 2
    is_thick = width > _THICK_SIGNATURE_WIDTH_THRESHOLD and rng.bernoulli(0.25)
    thickness = rng.randint(5, 13) if is_thick else rng.randint(1, 4)
    mask = np.zeros((2 * height, 2 * width), np.uint8)
    cv2.polylines(mask, [points], False, 255, thickness, cv2.LINE_AA)
    return _resize_mask(mask, width, height)


def generate_barcode(rng: RandomGenerator, width: int, height: int) -> UInt8Image:
    """Generate a random QR code pattern if `width == height`, and a linear barcode pattern otherwise."""
    if width != height:
        bars = rng.numpy.integers(0, 2, (1, 70), np.uint8) * 255
        return _resize_mask(np.repeat(bars, _BARCODE_MODULE_SIZE, axis=1), width, height)
    modules = rng.numpy.integers(0, 2, (_QR_CODE_SIZE, _QR_CODE_SIZE), np.uint8) * 255
    finder_offset = _QR_CODE_SIZE - _QR_FINDER_SIZE
    for y, x in ((0, 0), (0, finder_offset), (finder_offset, 0)):
        finder = modules[y : y + _QR_FINDER_SIZE, x : x + _QR_FINDER_SIZE]
        finder[:] = 255
        finder[1:-1, 1:-1] = 0
        finder[2:-2, 2:-2] = 255
    mask = np.kron(modules, np.ones((_BARCODE_MODULE_SIZE, _BARCODE_MODULE_SIZE), np.uint8))
    return _resize_mask(mask, width, height)


def generate_chart(rng: RandomGenerator, width: int, height: int) -> UInt8Image:
    """Generate a bar chart or a line chart with grid lines and axes."""
    mask = np.zeros((_CHART_HEIGHT, _CHART_WIDTH), np.uint8)
    point_count = rng.randint(4, 12)
    grid_value = rng.choice([0, 50, 90])
    grid_spacing = rng.randint(20, 50)
    mask[::grid_spacing] = grid_value
    points = [(int((index + 0.5) * _CHART_WIDTH / point_count), rng.randint(5, 185)) for index in range(point_count)]
    if rng.bernoulli(0.7):
        half_width = int(_CHART_WIDTH / point_count * rng.uniform(0.15, 0.42))
        for x, y in points:
            mask[y:, x - half_width : x + half_width] = 255
    else:
        cv2.polylines(mask, [np.array(points, np.int32)], False, 255, 3, cv2.LINE_AA)
    # The x and y axes.
    mask[-2:] = 200
    mask[:, :1] = 200
    if rng.bernoulli(0.3):
        mask = np.ascontiguousarray(mask[::-1].T)
    return _resize_mask(mask, width, height)
