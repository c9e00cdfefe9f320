"""Draw dot leaders and dashed rules, which are never annotated as text, and the blocks that contain them."""

import cv2
import numpy as np

from netra_ocr.synthesis.augmentation.photometric import UInt8Image
from netra_ocr.synthesis.pages.context import PageContext
from netra_ocr.synthesis.pages.fields import sample_field_style, sample_field_text
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["draw_contents", "draw_dashed_separator"]

# One period of a pattern is drawn in a square of this many pixels, which is one x-height on the page.
_TILE_SIZE = 24
# In pixels.
_MIN_PERIOD = 2.4
_MIN_PATTERN_HEIGHT = 3


def _generate_tile(rng: RandomGenerator, pattern: str) -> UInt8Image:
    """Generate one period of `"dots"`, `"dashes"`, `"equals"` or `"asterisks"`, centered vertically."""
    center = _TILE_SIZE // 2
    if pattern == "dots":
        radius = rng.randint(2, 4)
        tile = np.zeros((_TILE_SIZE, int(2 * radius * rng.log_uniform(1.6, 4.5))), np.uint8)
        cv2.circle(tile, (radius, center), radius, 255, cv2.FILLED)
        return tile
    length = rng.randint(9, 26)
    thickness = rng.randint(2, 4)
    tile = np.zeros((_TILE_SIZE, length + rng.randint(3, 12)), np.uint8)
    if pattern == "asterisks":
        for marker_type in (cv2.MARKER_TILTED_CROSS, cv2.MARKER_CROSS):
            cv2.drawMarker(tile, (length // 2 + 1, center), 255, marker_type, min(length, 14), 1)
        return tile
    for offset in [-5, 3] if pattern == "equals" else [-1]:
        tile[center + offset : center + offset + thickness, :length] = 255
    return tile


def _draw_pattern(context: PageContext, tile: UInt8Image, x0: float, x1: float, y: float, x_height: float) -> None:
    """Repeat `tile` from `x0` to `x1`, centered on `y`."""
    period = max(_MIN_PERIOD, tile.shape[1] * x_height / _TILE_SIZE)
    repeat_count = int((x1 - x0) / period)
    if repeat_count < 2:
        return
    height = max(_MIN_PATTERN_HEIGHT, round(x_height))
    size = (round(repeat_count * period), height)
    mask = cv2.resize(np.tile(tile, repeat_count), size, interpolation=cv2.INTER_AREA)
    mask = cv2.convertScaleAbs(mask, alpha=context.rng.uniform(1, 1.6))
    context.canvas.blend(mask, round(x0), round(y - height / 2), context.body_style.color)


def draw_dashed_separator(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw a ruling line of repeated characters, and return the y coordinate of the bottom."""
    rng = context.rng
    x_height = context.body_style.x_height
    pattern = rng.choices(["dashes", "dots", "equals", "asterisks"], [6, 2, 2, 1])[0]
    margin = x_height * rng.uniform(0.6, 1.5)
    _draw_pattern(context, _generate_tile(rng, pattern), x0, x1, y + margin, x_height)
    context.canvas.mark_horizontal_rule(x0, x1, y + margin)
    return y + 2 * margin


def draw_contents(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw titles that leaders join to page numbers or to nothing, and return the y coordinate of the bottom."""
    rng = context.rng
    canvas = context.canvas
    style = context.body_style
    x_height = style.x_height
    number_style = sample_field_style(context, x_height * rng.uniform(1, 1.25), style.color)
    tile = _generate_tile(rng, rng.choice(["dots", "dots", "dots", "dashes"]))
    has_numbers = rng.bernoulli(0.75)
    # The blank between a title and its leader is wide in a column of fill-in fields.
    leader_start = x0 if has_numbers else x0 + (x1 - x0) * rng.uniform(0.3, 0.8)
    padding = x_height * rng.uniform(0.15, 0.8)
    line_height = x_height * context.line_spacing
    for _ in range(rng.randint(3, 12)):
        center_y = y + line_height / 2
        left = x0 + x_height * rng.choice([0, 0, 2, 4])
        _, title_right = canvas.draw_phrase(style, left, left + (x1 - x0) * rng.uniform(0.1, 0.65), center_y)
        number_left = x1
        if has_numbers:
            text = sample_field_text(rng, "count")
            number_left, _ = number_style.draw_field(canvas, text, x1 - 4 * x_height, x1, center_y, "right")
        leader_left = max(title_right + padding, leader_start)
        _draw_pattern(context, tile, leader_left, number_left - padding, center_y + 0.42 * x_height, x_height)
        y += line_height
    return y
