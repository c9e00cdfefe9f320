"""Render whole values in one font: lone digits, dashes, amounts, dates, codes and MRZ rows."""

import string
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw

from netra_ocr.synthesis.field_sampling import KHMER_DIGITS, to_khmer_digits
from netra_ocr.synthesis.fonts import Font
from netra_ocr.synthesis.pages.canvas import Color, PageCanvas, TextStyle
from netra_ocr.synthesis.pages.context import PageContext
from netra_ocr.synthesis.pages.text_strips import TextStrip
from netra_ocr.synthesis.rendering import FONT_SIZE
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["FieldStyle", "sample_field_style", "sample_field_text"]

_REQUIRED_CHARACTERS = frozenset(string.digits + ",.-/%$()")
# In pixels of a rendered field.
_BASELINE = int(1.1 * FONT_SIZE)
_MASK_HEIGHT = int(1.5 * FONT_SIZE)
_MIN_DIGIT_HEIGHT = 10
_CACHE_SIZE = 20_000


@dataclass(frozen=True)
class FieldStyle:
    """The appearance of values. `digit_height` is in pixels of the page."""

    font: Font
    digit_height: float
    color: Color
    uses_khmer_digits: bool = False

    def measure_width(self, text: str) -> float:
        """Return the width of `text` on the page, in pixels."""
        strip = self._get_strip(text)
        return float(strip.mask.shape[1] * self.digit_height / strip.x_height)

    def draw_field(
        self, canvas: PageCanvas, text: str, x0: float, x1: float, y: float, align: str = "left"
    ) -> tuple[float, float]:
        """Draw and annotate `text`. The other arguments and the result are those of `PageCanvas.draw_text`."""
        strip = self._get_strip(text)
        return canvas.draw_text_mask(TextStyle(strip, self.digit_height, self.color), strip.mask, x0, x1, y, align)

    def _get_strip(self, text: str) -> TextStrip:
        if self.uses_khmer_digits:
            return _render_field(self.font, to_khmer_digits(text), KHMER_DIGITS[0])
        return _render_field(self.font, text, "0")


@lru_cache(maxsize=_CACHE_SIZE)
def _render_field(font: Font, text: str, reference_digit: str) -> TextStrip:
    """Render `text` as a strip of one glyph group, whose x-height band is that of `reference_digit`."""
    sized_font = font.load_size(FONT_SIZE)
    image = Image.new("L", (FONT_SIZE * (len(text) + 2), _MASK_HEIGHT))
    ImageDraw.Draw(image).text((FONT_SIZE // 2, _BASELINE), text, fill=255, font=sized_font, anchor="ls")
    mask = np.asarray(image)
    left, _, width, _ = cv2.boundingRect(mask)
    width = max(width, 1)
    digit_height = max(-sized_font.getbbox(reference_digit, anchor="ls")[1], _MIN_DIGIT_HEIGHT)
    return TextStrip(
        mask=mask[:, left : left + width].copy(),
        center_y=_BASELINE - digit_height / 2,
        x_height=digit_height,
        stroke_ratio=0,
        glyph_starts=np.array([0]),
        glyph_ends=np.array([width]),
    )


def sample_field_style(context: PageContext, digit_height: float, color: Color, monospaced: bool = False) -> FieldStyle:
    """Sample a font and a numeral system."""
    rng = context.rng
    library = context.strip_cache.fonts
    if not monospaced and context.language == "khmer" and rng.bernoulli(0.4):
        font = library.sample_font(rng, library.khmer_fonts)
        if font.characters >= _REQUIRED_CHARACTERS.union(KHMER_DIGITS):
            return FieldStyle(font, digit_height, color, uses_khmer_digits=rng.bernoulli(0.8))
    fonts = library.monospaced_fonts if monospaced else library.latin_fonts
    return FieldStyle(library.sample_font(rng, fonts), digit_height, color)


def sample_field_text(rng: RandomGenerator, field_type: str) -> str:
    """Sample a `"digit"`, `"count"`, `"percent"`, `"amount"`, `"date"`, `"code"` or `"mrz"` value."""
    match field_type:
        case "digit":
            return rng.choice("0011" + string.digits)
        case "count":
            return str(int(rng.log_uniform(1, 300)))
        case "percent":
            return f"{int(rng.log_uniform(1, 100)) - 1}%"
        case "amount":
            template = rng.choice(["{:,.0f}", "{:,.0f}", "{:,.2f}", "{:,.2f}", "${:,.2f}", "-{:,.2f}", "({:,.0f})"])
            return template.format(rng.log_uniform(1, 3e6))
        case "date":
            parts = [f"{rng.randint(1, 28):02}", f"{rng.randint(1, 12):02}", str(rng.randint(1950, 2050))]
            return rng.choice("//-.").join(parts)
        case "code":
            groups = ["".join(rng.choices(string.digits, k=rng.randint(3, 5))) for _ in range(rng.randint(2, 3))]
            return rng.choice(["", "", "-", " "]).join(groups)
        case _:
            return _sample_mrz_row(rng)


def _sample_mrz_row(rng: RandomGenerator) -> str:
    """Sample 30 characters of a machine-readable zone, with long runs of the filler character."""
    alphabets = [string.ascii_uppercase, string.digits]
    groups = ["".join(rng.choices(rng.choice(alphabets), k=rng.randint(3, 9))) for _ in range(rng.randint(1, 3))]
    return rng.choice(["", "<", "<<"]).join(groups).ljust(29, "<")[:29] + rng.choice("<<<" + string.digits[:3])
