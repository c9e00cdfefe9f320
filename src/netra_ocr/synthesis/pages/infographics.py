"""Draw text that is mixed with graphics: posters, bar charts and contact details with icons."""

import cv2
import numpy as np

from netra_ocr.synthesis.augmentation.photometric import UInt8Image
from netra_ocr.synthesis.pages.canvas import Color, TextStyle, clip_color
from netra_ocr.synthesis.pages.context import PageContext
from netra_ocr.synthesis.pages.graphics import generate_icon, generate_photograph
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["draw_bar_chart", "draw_contacts", "draw_poster", "sample_contrasting_color"]

_POSTER_BOTTOM_MARGIN = 30
# Text on a poster is light if the mean gray level behind it is below this.
_DARK_BACKGROUND_THRESHOLD = 135
_GRID_COLOR = (215, 215, 215)
_MIN_ICON_SIZE = 7


def draw_poster(context: PageContext) -> None:
    """Draw a cover or a sign: a full-page photograph with text blocks of many sizes, some on a solid color.

    The photograph is not annotated as a figure. Otherwise the detector would also treat the surface under a
    photographed page as one.
    """
    rng = context.rng
    canvas = context.canvas
    canvas.pixels[:] = generate_photograph(rng, canvas.width, canvas.height, context.photographs)
    y = rng.uniform(5, 80)
    while y < canvas.height - _POSTER_BOTTOM_MARGIN:
        y = _draw_poster_block(context, y)
        y += rng.log_uniform(3, 160)


def _draw_poster_block(context: PageContext, y: float) -> float:
    rng = context.rng
    canvas = context.canvas
    x_height = rng.log_uniform(7, 48)
    line_count = rng.randint(1, 3)
    strip_type = rng.choice(["khmer", "khmer", "english", "english", "numbers"])
    line_spacing = rng.uniform(2.1, 2.8) if strip_type == "khmer" else rng.uniform(1.5, 2.3)
    line_height = x_height * line_spacing
    width = min(x_height * rng.uniform(6, 30), 0.95 * canvas.width)
    x = rng.uniform(0, canvas.width - width)

    background = canvas.pixels[canvas.get_slices(x - x_height, y, x + width + x_height, y + line_count * line_height)]
    if rng.bernoulli(0.35):
        background[:] = rng.numpy.integers(0, 256, 3)
    else:
        blurred = cv2.blur(background, (61, 61))
        blur_weight = rng.uniform(0.1, 0.8)
        background[:] = cv2.addWeighted(background, 1 - blur_weight, blurred, blur_weight, 0)

    color = sample_contrasting_color(rng, background)
    strip = context.strip_cache.sample_strip(rng, strip_type, bold=rng.bernoulli(0.6))
    style = TextStyle(strip, x_height, color, stretch=rng.uniform(0.8, 1.2))
    for _ in range(line_count):
        canvas.draw_text(style, x, x + width * rng.uniform(0.6, 1), y + line_height / 2)
        y += line_height
    return y


def sample_contrasting_color(rng: RandomGenerator, background: UInt8Image) -> Color:
    """Sample a text color that is legible on `background`."""
    background_level = background.mean()
    contrast = rng.uniform(80, 200)
    if background_level < _DARK_BACKGROUND_THRESHOLD:
        gray_level = background_level + contrast
    else:
        gray_level = background_level - contrast
    return clip_color(gray_level + rng.numpy.normal(0, 35, 3))


def draw_bar_chart(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw horizontal bars, each between its label and its value, and return the y coordinate of the bottom."""
    rng = context.rng
    canvas = context.canvas
    x_height = context.body_style.x_height * rng.uniform(0.6, 0.9)
    text_color = context.jitter_color((70, 70, 70))
    label_style = context.sample_style(x_height, text_color)
    value_style = context.sample_style(x_height, text_color, strip_type="numbers")
    bar_color = context.sample_accent_color()

    top = y + 4
    axis_x = x0 + (x1 - x0) * rng.uniform(0.2, 0.4)
    row_height = x_height * rng.uniform(2.8, 7)
    bottom = top + row_height * rng.randint(3, 8)
    max_bar_width = x1 - axis_x - 5 * x_height
    for x in np.linspace(axis_x, x1, rng.randint(4, 10)):
        canvas.draw_rule(x, top, x, bottom, "thin", _GRID_COLOR, annotate=False)
    half_height = row_height * rng.uniform(0.15, 0.35)
    for center_y in np.arange(top + row_height / 2, bottom, row_height):
        bar_right = axis_x + max_bar_width * rng.log_uniform(0.02, 1)
        label_width = (axis_x - x0 - x_height) * rng.uniform(0.3, 1)
        canvas.pixels[canvas.get_slices(axis_x, center_y - half_height, bar_right, center_y + half_height)] = bar_color
        canvas.draw_text(label_style, axis_x - x_height - label_width, axis_x - x_height, center_y, "right")
        canvas.draw_text(value_style, bar_right + x_height, bar_right + x_height * rng.uniform(1.8, 4), center_y)
    canvas.mark_figure(int(axis_x), int(top), int(x1 - axis_x), int(bottom - top))
    return bottom + x_height


def draw_contacts(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw lines such as phone numbers and addresses, each after an icon, and return the y coordinate of the bottom."""
    rng = context.rng
    x_height = context.body_style.x_height * rng.uniform(0.7, 1)
    color = context.sample_accent_color()
    styles = [context.sample_style(x_height, color, strip_type=strip_type) for strip_type in ("english", "numbers")]
    icon_size = max(_MIN_ICON_SIZE, round(x_height * rng.uniform(1.4, 2.2)))
    icon_left = x0 + max(x1 - x0 - 22 * x_height, 0) * rng.random()
    text_left = icon_left + icon_size * rng.uniform(1.25, 1.7)
    line_height = icon_size * rng.uniform(1.15, 1.6)
    for style in rng.choices(styles, k=rng.randint(1, 4)):
        icon = generate_icon(rng, icon_size)
        context.canvas.blend(icon, int(icon_left), int(y + (line_height - icon_size) / 2), color)
        text_right = min(x1, text_left + x_height * rng.uniform(8, 20))
        context.canvas.draw_text(style, text_left, max(text_right, text_left + 4), y + line_height / 2)
        y += line_height
    return y
