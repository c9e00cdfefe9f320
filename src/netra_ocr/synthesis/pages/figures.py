"""Draw the regions that are annotated as figures: photographs, charts, logos, seals and signatures."""

import cv2
import numpy as np

from netra_ocr.synthesis.augmentation.photometric import UInt8Image
from netra_ocr.synthesis.pages.context import BLACK, BLUE, PEN_COLORS, RED, PageContext
from netra_ocr.synthesis.pages.graphics import (
    generate_barcode,
    generate_chart,
    generate_emblem,
    generate_photograph,
    generate_seal,
    generate_signature,
)
from netra_ocr.synthesis.pages.text_blocks import draw_paragraph
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["draw_figure", "draw_logo", "draw_stamp"]

_MIN_FIGURE_WIDTH = 24
_MAX_FIGURE_HEIGHT = 330
_SEAL_TEXT_ASPECT_RATIO = 24
# Text on a photograph is light if the mean gray level is below this.
_DARK_PHOTOGRAPH_THRESHOLD = 150
_SEAL_COLORS = [RED, RED, RED, BLUE, BLACK]


def draw_figure(context: PageContext, x0: float, x1: float, y: float) -> float:
    """Draw a centered photograph or chart with an optional caption, and return the y coordinate of the bottom."""
    rng = context.rng
    canvas = context.canvas
    width = max(_MIN_FIGURE_WIDTH, int((x1 - x0) * min(1, rng.uniform(0.3, 1.3))))
    height = int(min(width * rng.uniform(0.4, 1.2), _MAX_FIGURE_HEIGHT)) + 8
    left = int(x0 + x1 - width) // 2
    top = int(y + 4)
    if rng.bernoulli(0.78):
        photograph = generate_photograph(rng, width, height, context.photographs)
        is_binarized = rng.bernoulli(0.12)
        if is_binarized:
            photograph = _binarize(rng, photograph)
        canvas.blend(np.full((height, width), 255, np.uint8), left, top, photograph)
        if not is_binarized and rng.bernoulli(0.25):
            _draw_overlay_text(context, photograph, left, top)
    else:
        chart = generate_chart(rng, width, height)
        canvas.blend(chart, left, top, context.sample_accent_color())
    canvas.mark_figure(left, top, width, height)
    y = top + height + 3
    if rng.bernoulli(0.6):
        y = draw_paragraph(context, left, left + width, y, line_count=1)
    return y


def _binarize(rng: RandomGenerator, photograph: UInt8Image) -> UInt8Image:
    """Threshold a photograph with noise, as a black-and-white scanner does."""
    gray = photograph[..., 1] + rng.gaussian_noise(photograph.shape[:2]) * rng.uniform(2, 25)
    is_white = gray > np.quantile(gray, rng.uniform(0.4, 0.95))
    return cv2.cvtColor(np.where(is_white, np.uint8(255), np.uint8(0)), cv2.COLOR_GRAY2RGB)


def _draw_overlay_text(context: PageContext, photograph: UInt8Image, left: int, top: int) -> None:
    rng = context.rng
    height, width = photograph.shape[:2]
    is_dark = photograph.mean() < _DARK_PHOTOGRAPH_THRESHOLD
    color = context.jitter_color((245, 245, 220) if is_dark else (20, 20, 40))
    x_height = min(rng.log_uniform(9, 30), height / 4, width / 6)
    style = context.sample_style(x_height, color, bold=True)
    right = left + width * rng.uniform(0.5, 0.95)
    center_y = top + height * rng.uniform(0.3, 0.7)
    context.canvas.draw_text(style, left + 5, right, center_y)


def draw_logo(context: PageContext, center_x: int, y: int) -> float:
    """Draw an emblem, badge, seal, QR code or barcode from the top `y`, and return the y coordinate of the bottom."""
    rng = context.rng
    canvas = context.canvas
    width = rng.randint(35, 130)
    logo_type = rng.choices(["emblem", "badge", "seal", "qr_code", "barcode"], [4, 3, 2, 1.5, 0.5])[0]
    height = width // 2 if logo_type == "barcode" else width
    x = center_x - width // 2
    if logo_type == "badge":
        radius = width // 2
        disk = cv2.circle(np.zeros((height, width), np.uint8), (radius, radius), radius, 255, cv2.FILLED, cv2.LINE_AA)
        fill = context.sample_accent_color() if rng.bernoulli(0.5) else generate_photograph(rng, width, height, [])
        canvas.blend(disk, x, y, fill)
    if logo_type in {"badge", "seal"}:
        mask = _sample_seal(context, width)
    elif logo_type == "emblem":
        mask = generate_emblem(rng, width, height)
    else:
        mask = generate_barcode(rng, width, height)
    color = context.jitter_color((240, 235, 200)) if logo_type == "badge" else context.sample_accent_color()
    canvas.blend(mask, x, y, color)
    canvas.mark_figure(x, y, width, height)
    return y + height + 2


def draw_stamp(context: PageContext, center_x: int, center_y: int) -> None:
    """Draw a seal or a signature over the existing content, which it can only darken."""
    rng = context.rng
    canvas = context.canvas
    if rng.bernoulli(0.62):
        mask = _sample_seal(context, rng.randint(80, 190))
        color = rng.choice(_SEAL_COLORS)
    else:
        mask = generate_signature(rng, width=rng.randint(35, 190), height=rng.randint(25, 90))
        color = rng.choice(PEN_COLORS)
    height, width = mask.shape
    x = center_x - width // 2
    y = center_y - height // 2
    region = canvas.pixels[canvas.get_slices(x, y, x + width, y + height)]
    original = region.copy()
    canvas.blend(mask, x, y, context.jitter_color(color), opacity=rng.uniform(0.6, 1))
    np.minimum(region, original, out=region)
    canvas.mark_figure(x, y, width, height)


def _sample_seal(context: PageContext, size: int) -> UInt8Image:
    strip = context.strip_cache.sample_strip(context.rng, "khmer", bold=True)
    return generate_seal(context.rng, size, strip.sample_crop(context.rng, _SEAL_TEXT_ASPECT_RATIO * len(strip.mask)))
