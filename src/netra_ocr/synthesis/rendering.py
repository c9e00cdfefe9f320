"""Render text to a text mask: a float image that is 1 on the glyphs and 0 on the background."""

import itertools
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from netra_ocr.synthesis.corpus import has_khmer
from netra_ocr.synthesis.fonts import Font, FontLibrary
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator
from netra_ocr.tokenization.clusters import split_clusters

__all__ = ["FONT_SIZE", "MAX_RENDER_ATTEMPTS", "render_text"]

# The nominal font size, in pixels.
FONT_SIZE = 32
# The number of texts that callers sample before they conclude that the fonts can render none.
MAX_RENDER_ATTEMPTS = 200

_BASELINE = int(2.2 * FONT_SIZE)
_BULLETS = "-–•*+"
_MIN_DOT_LEADER_WIDTH = 1.5 * FONT_SIZE


@dataclass(frozen=True)
class _TextRun:
    """Consecutive clusters in one font. `font` is `None` for a space."""

    text: str
    font: Font | None


def render_text(rng: RandomGenerator, text: str, fonts: FontLibrary, monospaced: bool = False) -> FloatImage | None:
    """Render `text` with random fonts and spacing.

    Args:
        rng: The random number generator.
        text: A non-empty, normalized text.
        fonts: The fonts to sample from.
        monospaced: Whether to use a monospaced font for Latin letters, digits and punctuation.

    Returns:
        The text mask, cropped to the glyphs, or `None` if the sampled fonts cannot render all of `text`.
    """
    letter_spacing = rng.uniform(-0.06, 0.16) * FONT_SIZE if rng.bernoulli(0.17) else 0.0
    runs = _assign_fonts(rng, text, fonts, monospaced)
    if runs is None:
        return None
    if letter_spacing == 0:
        runs = _merge_runs(runs)
    khmer_size = FONT_SIZE + rng.choice([-4, -2, 0, 0, 2])
    latin_size = khmer_size + rng.choice([-2, 0, 2, 4, 6])
    space_width = FONT_SIZE * rng.choice([0.28, 0.35, 0.45, rng.uniform(0.25, 0.9)]) + 2 * max(letter_spacing, 0)
    # Most Khmer fonts have no bold variant, and word processors emulate one by drawing each glyph twice.
    synthetic_bold_font = rng.choice(runs).font if rng.bernoulli(0.1) else None

    canvas = Image.new("L", (2 * FONT_SIZE * (len(text) + 8), 4 * FONT_SIZE))
    draw = ImageDraw.Draw(canvas)
    x = float(FONT_SIZE)
    for run in runs:
        if run.font is None:
            follows_bullet = x < 2 * FONT_SIZE and text[0] in _BULLETS
            x += _draw_space(rng, draw, x, space_width, follows_bullet)
            continue
        font = run.font.load_size(khmer_size if run.font.is_khmer else latin_size)
        # Labels normalize coeng-da to coeng-ta, but some fonts render them differently under this consonant.
        rendered_text = run.text.replace("ណ្ត", "ណ្ដ") if rng.bernoulli(0.6) else run.text
        draw.text((round(x), _BASELINE), rendered_text, fill=255, font=font, anchor="ls")
        if run.font is synthetic_bold_font:
            draw.text((round(x) + 1, _BASELINE), rendered_text, fill=255, font=font, anchor="ls")
        x += font.getlength(rendered_text) + letter_spacing

    bbox = canvas.getbbox()
    if bbox is None or x > canvas.width - FONT_SIZE:
        return None
    return np.asarray(canvas.crop(bbox), np.float32) / np.float32(255)


def _draw_space(
    rng: RandomGenerator, draw: ImageDraw.ImageDraw, x: float, space_width: float, follows_bullet: bool
) -> float:
    """Sample the width of a space or a tab at `x`, fill some tabs with a dot leader, and return the width."""
    is_tab = rng.bernoulli(0.3 if follows_bullet else 0.035)
    if not is_tab:
        return space_width * rng.uniform(0.9, 1.2)
    tab_width = space_width * rng.log_uniform(2, 12)
    if tab_width > _MIN_DOT_LEADER_WIDTH and rng.bernoulli(0.35):
        _draw_dot_leader(rng, draw, x, x + tab_width)
    return tab_width


def _draw_dot_leader(rng: RandomGenerator, draw: ImageDraw.ImageDraw, x0: float, x1: float) -> None:
    """Draw a dot leader, as in a form or a table of contents. Its label is a space."""
    dot_size = rng.randint(1, 3)
    period = rng.uniform(dot_size + 3, 8)
    for x in np.arange(x0 + 3, x1 - 4, period):
        draw.ellipse((x, _BASELINE - dot_size - 1, x + dot_size, _BASELINE - 1), fill=255)


def _assign_fonts(rng: RandomGenerator, text: str, fonts: FontLibrary, monospaced: bool) -> list[_TextRun] | None:
    """Sample a Khmer and a Latin font. Return one run per cluster, or `None` if neither font supports a cluster."""
    khmer_font = fonts.sample_font(rng, fonts.khmer_fonts)
    latin_font = fonts.sample_font(rng, fonts.monospaced_fonts if monospaced else fonts.latin_fonts)
    clusters = split_clusters(text)
    font_change_index = rng.randrange(len(clusters)) if rng.bernoulli(0.12) else None
    # Word processors render digits and punctuation in either font, and Latin letters mostly in the Latin font.
    symbols_use_khmer_font = not monospaced and rng.bernoulli(0.6 if has_khmer(text) else 0.2)
    letters_use_khmer_font = symbols_use_khmer_font and rng.bernoulli(0.4)

    runs = []
    for index, cluster in enumerate(clusters):
        if index == font_change_index:
            khmer_font = fonts.sample_font(rng, fonts.khmer_fonts)
        prefer_khmer_font = letters_use_khmer_font if cluster.isalpha() else symbols_use_khmer_font
        candidates = (khmer_font, latin_font) if prefer_khmer_font else (latin_font, khmer_font)
        font = next((candidate for candidate in candidates if candidate.characters.issuperset(cluster)), None)
        if font is None and cluster != " ":
            return None
        runs.append(_TextRun(cluster, font))
    return runs


def _merge_runs(runs: list[_TextRun]) -> list[_TextRun]:
    """Merge adjacent runs that have the same font."""
    groups = itertools.groupby(runs, key=lambda run: run.font)
    return [_TextRun("".join(run.text for run in group), font) for font, group in groups]
