"""Simulate signs: hollow, bent and foreshortened lettering, with shadows and outlines, on a board or a photograph."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from netra_ocr.synthesis.augmentation.glyphs import crop_to_mask
from netra_ocr.synthesis.augmentation.image_ops import dilate_with_disk, estimate_stroke_width, get_coordinates, rescale
from netra_ocr.synthesis.augmentation.photometric import UInt8Image, composite_on_background
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator

__all__ = ["bend_along_arc", "composite_on_signboard", "make_hollow", "rotate_word", "warp_perspective"]

_SUPERSAMPLING = 2
_OUTLINE_PADDING = 4
# Thinner strokes, in pixels, have no visible interior unless they are dilated first.
_MIN_HOLLOW_STROKE_WIDTH = 2.6
_WARP_PADDING = 8
_MAX_ROTATION_DEGREES = 25
# The rotation and the arc of a word with a larger aspect ratio are reduced in proportion.
_FULL_ROTATION_ASPECT_RATIO = 3.5
_FULL_ARC_ASPECT_RATIO = 6


def make_hollow(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Replace the strokes with their outline, which may be extruded toward the lower right."""
    interior = rescale(np.pad(text_mask, _OUTLINE_PADDING), _SUPERSAMPLING, interpolation=cv2.INTER_LINEAR)
    if estimate_stroke_width(text_mask) < _MIN_HOLLOW_STROKE_WIDTH:
        interior = dilate_with_disk(interior, 1)
    silhouette = dilate_with_disk(interior, rng.randint(2, 3))
    if rng.bernoulli(0.35):
        extrusion = np.roll(silhouette, (rng.randint(1, 3), rng.randint(1, 3)), axis=(0, 1))
        silhouette = np.maximum(silhouette, extrusion)
    outline = np.maximum(silhouette - rng.uniform(0.75, 1) * interior, 0)
    return crop_to_mask(rescale(outline, 1 / _SUPERSAMPLING))


def warp_perspective(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Apply the foreshortening, skew, shear and curvature of a view from the side, more than `distort_glyphs` does."""
    height, width = text_mask.shape
    perspective = rng.uniform(-0.45, 0.45) if rng.bernoulli(0.6) else 0.0
    curvature = rng.uniform(-1, 1) * min(0.08 * width, 0.45 * height) if rng.bernoulli(0.3) else 0.0
    skew = rng.uniform(-1, 1) * min(0.14 * width, 0.6 * height) if rng.bernoulli(0.6) else 0.0
    shear = rng.gauss(0, 0.13)

    output_height = int(height * (1 + abs(perspective)) + abs(skew) + 2 * abs(curvature)) + _WARP_PADDING
    output_width = int(1.15 * width + abs(shear) * height) + _WARP_PADDING
    x, y = get_coordinates((output_height, output_width))
    relative_x = x / (output_width - 1) - 0.5
    centerline = output_height / 2 - skew * relative_x - 4 * curvature * relative_x**2
    y_offsets = (y - centerline) * (1 + perspective * relative_x)
    # The integral of the local scale, so that letters become narrower where they become shorter.
    x_offsets = output_width * (relative_x + perspective * (relative_x**2 - 0.25) / 2) + shear * y_offsets
    return crop_to_mask(cv2.remap(text_mask, x_offsets + width / 2, y_offsets + height / 2, cv2.INTER_LINEAR))


def rotate_word(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Rotate a short text about its center."""
    height, width = text_mask.shape
    max_angle = _MAX_ROTATION_DEGREES * min(1, _FULL_ROTATION_ASPECT_RATIO * height / width)
    padded = np.pad(text_mask, [(width // 3,), (height,)])
    center = (padded.shape[1] / 2, padded.shape[0] / 2)
    matrix = cv2.getRotationMatrix2D(center, rng.uniform(-max_angle, max_angle), 1)
    return crop_to_mask(cv2.warpAffine(padded, matrix, padded.shape[::-1]))


def bend_along_arc(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    """Set a short text on the top or the bottom of a circle, as on a logo."""
    height, width = text_mask.shape
    arc_angle = rng.uniform(0.5, 2) * min(1, _FULL_ARC_ASPECT_RATIO * height / width)
    radius = width / arc_angle
    sagitta = int(radius * (1 - math.cos(arc_angle / 2)))
    x, y = get_coordinates((sagitta + 2 * height, width + 2 * height))
    # Offsets from the center of the circle, with y upward.
    x_offsets = x - (width / 2 + height)
    y_offsets = radius + height - y
    source_x = width / 2 + radius * np.arctan2(x_offsets, y_offsets)
    source_y = height / 2 + radius - np.hypot(x_offsets, y_offsets)
    row_order = slice(None, None, rng.choice([1, -1]))
    bent = cv2.remap(text_mask[row_order].copy(), source_x, source_y, cv2.INTER_LINEAR)
    return crop_to_mask(bent[row_order].copy())


def composite_on_signboard(
    rng: RandomGenerator, text_mask: FloatImage, backgrounds: Sequence[UInt8Image]
) -> FloatImage:
    """Composite light or dark lettering with a gradient fill, and optionally with a shadow and an outline."""
    shape = text_mask.shape
    fill_level = rng.uniform(0, 90)
    board_level = rng.uniform(130, 255)
    if rng.bernoulli(0.5):
        image = composite_on_background(rng, np.zeros_like(text_mask), backgrounds)
    else:
        image = 8 * rng.smooth_noise(shape, 120)
    image += board_level - image.mean()
    if rng.bernoulli(0.45):
        shadow_level = rng.choice([255, (fill_level + board_level) / 2])
        image += _generate_shadow(rng, text_mask) * (shadow_level - image)
    if rng.bernoulli(0.5):
        # A light outline, on a board that is darkened around it.
        image += dilate_with_disk(text_mask, rng.randint(1, 2)) * (255 - image)
        image -= rng.uniform(0, 110) * (1 - dilate_with_disk(text_mask, 2))
    gradient = rng.gauss(0, 30) * np.linspace(-1, 1, shape[0], dtype=np.float32)[:, None]
    texture = rng.uniform(0, 14) * rng.smooth_noise(shape, rng.log_uniform(2, 30))
    image += text_mask * (fill_level + gradient + texture - image)
    return 255 - image if rng.bernoulli(0.55) else image


def _generate_shadow(rng: RandomGenerator, text_mask: FloatImage) -> FloatImage:
    x_step = rng.choice([-1, 1, 1])
    y_step = rng.choice([0, 1, 1])
    distances = range(1, rng.randint(1, 3) + 1)
    copies = [np.roll(text_mask, (distance * y_step, distance * x_step), axis=(0, 1)) for distance in distances]
    return cv2.GaussianBlur(np.max(copies, axis=0), (0, 0), rng.uniform(0.4, 1.6))
