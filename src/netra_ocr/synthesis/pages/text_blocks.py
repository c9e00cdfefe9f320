"""Draw paragraphs, headings, lists, forms, panels and separators.

Each public function draws between `x0` and `x1` from the top `y`, and returns the y coordinate of the block's bottom.
"""

import cv2
import numpy as np

from netra_ocr.synthesis.augmentation.photometric import UInt8Image
from netra_ocr.synthesis.pages.canvas import TextStyle
from netra_ocr.synthesis.pages.context import PEN_COLORS, PageContext
from netra_ocr.synthesis.pages.graphics import generate_ornament, generate_signature
from netra_ocr.synthesis.pages.text_strips import TextStrip
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["draw_form", "draw_heading", "draw_list", "draw_panel", "draw_paragraph", "draw_separator"]

# In pixels.
_MAX_HEADING_X_HEIGHT = 42
_MIN_DOT_PERIOD = 2.4
# In x-heights.
_MIN_FORM_LABEL_WIDTH = 3
_MIN_LEADER_WIDTH = 4
# One period of a dot leader.
_DOT_MASK = np.array([[0, 255, 255, 0], [0, 255, 255, 0]], np.uint8)


def draw_paragraph(
    context: PageContext,
    x0: float,
    x1: float,
    y: float,
    style: TextStyle | None = None,
    line_count: int | None = None,
) -> float:
    """Draw a justified or ragged paragraph. `style` and `line_count` are sampled if they are `None`."""
    rng = context.rng
    if style is None:
        style = context.body_style
        if not rng.bernoulli(0.75):
            style = context.sample_style(style.x_height * rng.uniform(0.7, 1.1), style.color)
    if line_count is None:
        line_count = rng.randint(1, 9)
    is_ragged = rng.bernoulli(0.25)
    line_height = style.x_height * context.line_spacing
    for line_index in range(line_count):
        is_last_line = line_index == line_count - 1
        left = x0
        if line_index == 0 and rng.bernoulli(0.6):
            left += min(style.x_height * rng.uniform(2, 7), (x1 - x0) / 4)
        if is_last_line:
            width_fraction = rng.uniform(0.08, 1)
        elif is_ragged:
            width_fraction = rng.uniform(0.85, 1)
        else:
            width_fraction = 1
        width = max((x1 - left) * width_fraction, style.x_height)
        center_y = y + (line_index + 0.5) * line_height
        _, right = context.canvas.draw_text(style, left, left + width, center_y, "justify")
        if is_last_line and rng.bernoulli(0.12):
            _draw_initials(context, right, center_y, style.x_height)
    return y + line_count * line_height


def _draw_initials(context: PageContext, x: float, center_y: float, x_height: float) -> None:
    """Draw the handwritten initials that officials add at the end of a text."""
    rng = context.rng
    mask = generate_signature(rng, int(x_height * rng.uniform(2.5, 7)), int(x_height * 3))
    color = context.jitter_color(rng.choice(PEN_COLORS))
    context.canvas.blend(mask, int(x + rng.uniform(0, x_height)), int(center_y - 1.7 * x_height), color)


def draw_heading(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw a heading of one to three lines, sometimes underlined or followed by an ornament."""
    rng = context.rng
    canvas = context.canvas
    size_ratio = rng.uniform(0.95, 1.5) if rng.bernoulli(0.8) else rng.uniform(1.5, 5)
    x_height = min(context.body_style.x_height * size_ratio, _MAX_HEADING_X_HEIGHT)
    color = context.sample_accent_color() if rng.bernoulli(0.4) else context.body_style.color
    style = context.sample_style(x_height, color, bold=rng.bernoulli(0.85))
    align = rng.choice(["center", "center", "left"])
    line_height = x_height * rng.uniform(2.1, 3.2)
    for _ in range(rng.choice([1, 1, 2, 3])):
        unused_width = max(x1 - x0 - 3 * x_height, 0) * rng.uniform(0, 1)
        left = x0 + unused_width / 2 if align == "center" else x0
        center_y = y + line_height / 2
        text_left, text_right = canvas.draw_text(style, left, left + x1 - x0 - unused_width, center_y, align)
        if rng.bernoulli(0.08):
            underline_y = center_y + x_height * rng.uniform(0.65, 1.2)
            canvas.draw_rule(text_left, underline_y, text_right, underline_y, "thin", color, annotate=False)
        y += line_height
    if align == "center" and rng.bernoulli(0.55):
        width = rng.randint(45, 170)
        height = rng.randint(5, 16)
        canvas.blend(generate_ornament(rng, width, height), int(x0 + x1 - width) // 2, int(y + 2), color)
        y += height + 6
    return y


def draw_list(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw a bulleted or numbered list, whose items have one or two lines."""
    rng = context.rng
    style = context.body_style
    strip = style.strip
    line_height = style.x_height * context.line_spacing
    marker_type = rng.choice(["dash", "dot", "number"])
    x0 += min(style.x_height * rng.uniform(0, 8), (x1 - x0) / 5)
    marker = _generate_bullet(rng, strip, marker_type)
    marker_width = marker.shape[1]
    for _ in range(rng.randint(2, 8)):
        if marker_type == "number":
            glyph = strip.sample_crop(rng, strip.x_height)[:, : marker_width - 5]
            marker = np.pad(glyph, ((0, 0), (0, marker_width - glyph.shape[1])))
        is_wrapped = rng.bernoulli(0.3)
        right = x1 if is_wrapped else min(x1, x0 + 8 * style.x_height + (x1 - x0) * rng.random())
        context.canvas.draw_text(style, x0, right, y + line_height / 2, marker=marker)
        y += line_height
        if is_wrapped:
            left = x0 + marker_width * style.x_height / strip.x_height
            width = max((x1 - left) * rng.random(), style.x_height)
            context.canvas.draw_text(style, left, left + width, y + line_height / 2)
            y += line_height
    return y


def _generate_bullet(rng: RandomGenerator, strip: TextStrip, marker_type: str) -> UInt8Image:
    """Generate the mask of a bullet and the space after it, at the scale of `strip`. It is blank for `"number"`."""
    mask = np.zeros((strip.mask.shape[0], int(strip.x_height * rng.uniform(1.3, 3.6))), np.uint8)
    center_y = round(strip.center_y)
    radius = max(2, round(strip.x_height * rng.uniform(0.14, 0.26)))
    if marker_type == "dash":
        mask[center_y : center_y + 2, : 3 * radius] = 255
    elif marker_type == "dot":
        cv2.circle(mask, (radius, center_y), radius, 255, cv2.FILLED)
    return mask


def draw_form(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw field labels separated by dotted or solid leaders. The leaders are not annotated as text."""
    rng = context.rng
    style = context.body_style
    x_height = style.x_height
    dot_period = max(_MIN_DOT_PERIOD, x_height * rng.uniform(0.3, 0.7))
    is_solid = rng.bernoulli(0.15)
    leader_height = max(1, round(x_height / 7))
    for _ in range(rng.randint(1, 6)):
        x = x0
        y += x_height * context.line_spacing
        while x1 - x > _MIN_FORM_LABEL_WIDTH * x_height:
            label_limit = min(x1, x + x_height * rng.log_uniform(2, 30))
            _, label_right = context.canvas.draw_text(style, x, label_limit, y - 1.2 * x_height)
            x = label_right + 2
            leader_width = int(min(x_height * rng.log_uniform(5, 60), x1 - x - 2 * x_height))
            if leader_width < _MIN_LEADER_WIDTH * x_height:
                break
            if is_solid:
                leader = np.full((leader_height, leader_width), 255, np.uint8)
            else:
                dots = np.tile(_DOT_MASK, max(1, int(leader_width / dot_period)))
                leader = cv2.resize(dots, (leader_width, leader_height), interpolation=cv2.INTER_AREA)
            context.canvas.blend(leader, int(x), int(y - 0.8 * x_height), style.color)
            x += leader_width + 2
    return y + x_height


def draw_panel(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw a filled box with dark text on a tint, or with light text on a dark color."""
    rng = context.rng
    canvas = context.canvas
    is_dark = rng.bernoulli(0.6)
    x_height = context.body_style.x_height * rng.uniform(1, 1.8)
    text_color = context.jitter_color((250, 250, 240)) if is_dark else context.body_style.color
    style = context.sample_style(x_height, text_color)
    line_count = rng.randint(1, 6)
    padding = min(x_height, (x1 - x0) / 8)
    bottom = y + line_count * x_height * context.line_spacing + 2 * padding
    fill_color = context.sample_accent_color() if is_dark else context.jitter_color((215, 220, 215))
    canvas.pixels[canvas.get_slices(x0, y, x1, bottom)] = fill_color
    draw_paragraph(context, x0 + padding, x1 - padding, y + padding, style, line_count)
    return bottom + 3


def draw_separator(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw a horizontal ruling line."""
    rule_style = context.rng.choice(["thin", "thick", "double"])
    right = x0 + (x1 - x0) * context.rng.choice([0.3, 1, 1])
    context.canvas.draw_rule(x0, y + 2, right, y + 2, rule_style, context.sample_accent_color())
    return y + 5
