"""Draw short or very large text: centered title words, covers, and signs over photographs."""

import cv2
import numpy as np

from netra_ocr.synthesis.pages.context import PageContext
from netra_ocr.synthesis.pages.graphics import generate_ornament, generate_photograph, generate_tiled_pattern
from netra_ocr.synthesis.pages.infographics import sample_contrasting_color

__all__ = ["draw_cover", "draw_signs", "draw_title_words"]

# In pixels. Larger text is detected on an image pyramid.
_MAX_X_HEIGHT = 80
_MIN_SECTION_HEIGHT = 60
# In gray levels.
_MAX_BACKGROUND_STD = 28
# The range of the distance between lines, in x-heights, by strip type.
_LINE_SPACINGS = {"khmer": (2.1, 2.9), "english": (1.7, 2.4), "capitals": (1.25, 1.9), "numbers": (1.4, 2.0)}


def draw_title_words(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw centered lines of one or two short words, and return the y coordinate of the bottom."""
    rng = context.rng
    center_x = (x0 + x1) / 2
    for _ in range(rng.randint(1, 3)):
        x_height = context.body_style.x_height * rng.uniform(1, 1.7)
        strip_type = "capitals" if rng.bernoulli(0.15) else None
        style = context.sample_style(x_height, context.body_style.color, rng.bernoulli(0.8), strip_type)
        half_width = min(x_height * rng.log_uniform(1.8, 8), x1 - x0) / 2
        line_height = x_height * rng.uniform(2.4, 4)
        context.canvas.draw_phrase(style, center_x - half_width, center_x + half_width, y + line_height / 2, "center")
        y += line_height
    if rng.bernoulli(0.4):
        width = rng.randint(40, 140)
        height = rng.randint(5, 14)
        context.canvas.blend(generate_ornament(rng, width, height), int(center_x - width / 2), int(y), style.color)
        y += height + 4
    return y


def draw_cover(context: PageContext) -> None:
    """Fill the page with large centered titles on a solid color, often inside a decorative border."""
    rng = context.rng
    canvas = context.canvas
    if rng.bernoulli(0.55):
        canvas.pixels[:] = rng.numpy.integers(0, rng.choice([110, 256]), 3)
    margin = rng.randint(18, 70)
    if rng.bernoulli(0.55):
        border = generate_tiled_pattern(rng, canvas.width, canvas.height, period=int(margin * rng.uniform(0.4, 1)))
        border[margin:-margin, margin:-margin] = 0
        cv2.rectangle(border, (margin, margin), (canvas.width - margin, canvas.height - margin), 255, 2)
        canvas.blend(border, 0, 0, sample_contrasting_color(rng, canvas.pixels[:1, :1]))
    y = margin + rng.uniform(10, 60)
    while y < canvas.height - margin - _MIN_SECTION_HEIGHT:
        y = _draw_display_lines(context, margin + 10, canvas.width - margin - 10, y, canvas.height - margin)
        y += rng.log_uniform(4, 90)


def draw_signs(context: PageContext) -> None:
    """Fill the page with a photograph, and with signboards, lettering, and patterns such as roofs and railings."""
    rng = context.rng
    canvas = context.canvas
    canvas.pixels[:] = generate_photograph(rng, canvas.width, canvas.height, context.photographs)
    y = rng.uniform(0, 80)
    while y < canvas.height - _MIN_SECTION_HEIGHT:
        width = int(canvas.width * rng.uniform(0.5, 1))
        x = rng.randint(0, canvas.width - width)
        if rng.bernoulli(0.3):
            height = rng.randint(15, 90)
            pattern = generate_tiled_pattern(rng, width, height, period=rng.randint(6, 30))
            gray_level = rng.randint(0, 255)
            canvas.blend(pattern, x, int(y), context.jitter_color((gray_level,) * 3), opacity=rng.uniform(0.5, 1))
        else:
            height = int(min(rng.uniform(90, 300), canvas.height - y))
            _draw_sign(context, x, int(y), width, height)
        y += height + rng.log_uniform(3, 90)


def _draw_sign(context: PageContext, x: int, y: int, width: int, height: int) -> None:
    rng = context.rng
    region = context.canvas.pixels[context.canvas.get_slices(x, y, x + width, y + height)]
    if rng.bernoulli(0.6):
        # A board with a vertical color gradient.
        colors = np.clip(rng.numpy.uniform(0, 255, 3) + rng.numpy.normal(0, 25, (2, 1, 3)), 0, 255)
        region[:] = cv2.resize(colors.astype(np.uint8), (region.shape[1], region.shape[0]))
    else:
        # Lettering on the photograph itself is legible only if the photograph has less contrast than the text.
        contrast = min(1, _MAX_BACKGROUND_STD / max(float(region[::4, ::4, 1].std()), 1))
        region[:] = cv2.addWeighted(region, contrast, cv2.blur(region, (151, 151)), 1 - contrast, 0)
    line_y = y + rng.uniform(4, 20)
    while line_y < y + height - _MIN_SECTION_HEIGHT / 2:
        line_y = _draw_display_lines(context, x + 10, x + width - 10, line_y, y + height) + rng.uniform(2, 20)


def _draw_display_lines(context: PageContext, x0: float, x1: float, y: float, bottom: float) -> float:
    """Draw up to three lines in one style that fit above `bottom`, and return the y coordinate of their bottom."""
    rng = context.rng
    canvas = context.canvas
    strip_type = rng.choices(list(_LINE_SPACINGS), [5, 1.5, 3, 1])[0]
    line_spacing = rng.uniform(*_LINE_SPACINGS[strip_type])
    x_height = min(rng.log_uniform(10, _MAX_X_HEIGHT), (bottom - y) / line_spacing)
    line_height = x_height * line_spacing
    line_count = min(rng.randint(1, 3), max(1, int((bottom - y) / line_height)))
    background = canvas.pixels[canvas.get_slices(x0, y, x1, y + line_count * line_height)]
    color = sample_contrasting_color(rng, background[::4, ::4])
    style = context.sample_style(x_height, color, rng.bernoulli(0.6), strip_type)
    align = rng.choice(["center", "center", "left"])
    for _ in range(line_count):
        width = min(x_height * rng.log_uniform(3, 35), x1 - x0)
        left = (x0 + x1 - width) / 2 if align == "center" else x0
        canvas.draw_phrase(style, left, left + width, y + line_height / 2, align)
        y += line_height
    return y
