"""Draw identity cards on a desk: a portrait, labeled fields and a machine-readable zone (MRZ)."""

import cv2
import numpy as np

from netra_ocr.synthesis.pages.context import PageContext
from netra_ocr.synthesis.pages.fields import sample_field_style, sample_field_text
from netra_ocr.synthesis.pages.graphics import generate_photograph, generate_tiled_pattern

__all__ = ["draw_cards"]

# The ID-1 format of ISO/IEC 7810.
_ASPECT_RATIO = 85.6 / 53.98


def draw_cards(context: PageContext) -> None:
    """Fill the page with cards on a backdrop, one below the other."""
    rng = context.rng
    canvas = context.canvas
    context.draw_backdrop()
    y = rng.randint(10, 80)
    while y < canvas.height:
        width = int(canvas.width * rng.uniform(0.55, 0.97))
        height = int(width / _ASPECT_RATIO)
        x = rng.randint(0, canvas.width - width)
        _draw_card_background(context, x, y, width, height)
        margin = width * rng.uniform(0.03, 0.06)
        bottom = y + height - margin
        if rng.bernoulli(0.75):
            bottom = _draw_mrz(context, x + margin, x + width - margin, bottom)
        _draw_card_fields(context, x + margin, y + margin, x + width - margin, bottom)
        y += height + rng.randint(15, 90)


def _draw_card_background(context: PageContext, x: int, y: int, width: int, height: int) -> None:
    """Draw a tinted rectangle with rounded corners, often with a faint security pattern."""
    rng = context.rng
    radius = width // 28
    mask = np.zeros((height, width), np.uint8)
    mask[radius:-radius, radius:-radius] = 255
    cv2.rectangle(mask, (radius, radius), (width - radius - 1, height - radius - 1), 255, 2 * radius, cv2.LINE_AA)
    context.canvas.blend(mask, x, y, context.jitter_color((225, 230, 222)))
    if rng.bernoulli(0.6):
        pattern = generate_tiled_pattern(rng, width, height, period=rng.randint(6, 50))
        context.canvas.blend(pattern & mask, x, y, context.sample_accent_color(), opacity=rng.uniform(0.04, 0.2))


def _draw_mrz(context: PageContext, x0: float, x1: float, bottom: float) -> float:
    """Draw two or three MRZ rows above `bottom`, and return the y coordinate of their top."""
    rng = context.rng
    digit_height = (x1 - x0) / rng.uniform(24, 40)
    style = sample_field_style(context, digit_height, context.body_style.color, monospaced=True)
    line_height = digit_height * rng.uniform(1.45, 2.2)
    for _ in range(rng.randint(2, 3)):
        style.draw_field(context.canvas, sample_field_text(rng, "mrz"), x0, x1, bottom - line_height / 2, "justify")
        bottom -= line_height
    return bottom


def _draw_card_fields(context: PageContext, x0: float, y0: float, x1: float, y1: float) -> None:
    """Draw a portrait, and beside it rows of a label and a value."""
    rng = context.rng
    canvas = context.canvas
    portrait_width = int((x1 - x0) * rng.uniform(0.17, 0.26))
    portrait_height = int(min(1.3 * portrait_width, y1 - y0))
    portrait = generate_photograph(rng, portrait_width, portrait_height, context.photographs)
    canvas.blend(np.full(portrait.shape[:2], 255, np.uint8), int(x0), int(y0), portrait)
    canvas.mark_figure(int(x0), int(y0), portrait_width, portrait_height)

    x_height = (x1 - x0) / rng.uniform(42, 75)
    color = context.body_style.color
    label_style = context.sample_style(x_height, rng.choice([color, context.sample_accent_color()]))
    value_styles = [context.sample_style(x_height, color, True, name) for name in ("khmer", "capitals", "numbers")]
    left = x0 + portrait_width + x_height * rng.uniform(1, 3)
    line_height = x_height * rng.uniform(2.2, 3.3)
    for center_y in np.arange(y0 + line_height / 2, y1 - line_height / 2, line_height):
        if rng.bernoulli(0.5):
            canvas.draw_text(label_style, left, left + (x1 - left) * rng.uniform(0.4, 1), center_y)
            continue
        _, label_right = canvas.draw_phrase(label_style, left, left + x_height * rng.uniform(3, 11), center_y)
        value_left = label_right + x_height * rng.uniform(3.5, 8)
        value_right = value_left + (x1 - value_left) * rng.uniform(0.4, 1)
        canvas.draw_phrase(rng.choice(value_styles), value_left, value_right, center_y)
