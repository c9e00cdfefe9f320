"""Render the text types that are more than one run of text: superscripts, leaders, checkboxes and other scripts."""

import string
from dataclasses import dataclass

import cv2
import numpy as np

from netra_ocr.synthesis.augmentation.glyphs import crop_to_mask
from netra_ocr.synthesis.augmentation.image_ops import estimate_baseline, rescale
from netra_ocr.synthesis.corpus import Corpus
from netra_ocr.synthesis.field_sampling import to_khmer_digits
from netra_ocr.synthesis.fonts import FontLibrary
from netra_ocr.synthesis.foreign_scripts import ForeignFontLibrary
from netra_ocr.synthesis.pages.graphics import generate_ornament, generate_signature
from netra_ocr.synthesis.rendering import render_text
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator
from netra_ocr.synthesis.text_sampling import is_well_formed, sample_text
from netra_ocr.tokenization.clusters import REPLACEMENT_CHARACTER
from netra_ocr.tokenization.normalization import normalize

__all__ = [
    "RenderedLine",
    "render_checkbox_line",
    "render_contents_entry",
    "render_foreign_line",
    "render_ornament",
    "render_superscript_line",
]

_MAX_PHRASE_CLUSTERS = 14
_TO_SUPERSCRIPT_DIGITS = str.maketrans(string.digits, "⁰¹²³⁴⁵⁶⁷⁸⁹")
_SUPERSCRIPT_SCALE = 0.62
# In pixels.
_SUPERSCRIPT_GAP = 2
_SPACE_WIDTH = 12
_CHECKBOX_DESCENT = 2
_CHECKBOX_SUPERSAMPLING = 4


@dataclass(frozen=True)
class RenderedLine:
    """A tightly cropped text mask and its label."""

    mask: FloatImage
    text: str


@dataclass(frozen=True)
class _LinePart:
    """A mask, the index of the row that lies on the line's baseline, and the gap after it in pixels."""

    mask: FloatImage
    baseline: int
    gap: int


def _render_part(rng: RandomGenerator, text: str, fonts: FontLibrary, gap: int) -> _LinePart | None:
    mask = render_text(rng, text, fonts)
    return None if mask is None else _LinePart(mask, estimate_baseline(mask), gap)


def _join_parts(parts: list[_LinePart | None], text: str) -> RenderedLine | None:
    """Align `parts` on their baselines, from left to right. Return `None` if one could not be rendered."""
    rendered_parts = [part for part in parts if part is not None]
    if len(rendered_parts) < len(parts):
        return None
    ascent = max(part.baseline for part in rendered_parts)
    height = ascent + max(len(part.mask) - part.baseline for part in rendered_parts)
    padded_masks = []
    for part in rendered_parts:
        top = ascent - part.baseline
        padded_masks.append(np.pad(part.mask, [(top, height - top - len(part.mask)), (0, part.gap)]))
    return RenderedLine(crop_to_mask(np.hstack(padded_masks)), text)


def _sample_phrase(rng: RandomGenerator, corpus: Corpus, is_khmer: bool) -> str:
    return sample_text(rng, corpus, "khmer" if is_khmer else "english", _MAX_PHRASE_CLUSTERS)


def render_superscript_line(rng: RandomGenerator, corpus: Corpus, fonts: FontLibrary) -> RenderedLine | None:
    """Render a phrase with a raised footnote number, or with a raised ordinal suffix, whose label is plain letters."""
    fonts = fonts.sample_pair(rng)
    is_khmer = rng.bernoulli(0.6)
    text = _sample_phrase(rng, corpus, is_khmer)
    if not is_khmer and rng.bernoulli(0.4):
        text += f" {rng.randint(1, 31)}"
        superscript = rng.choice(["th", "th", "st", "nd", "rd"])
    else:
        if rng.bernoulli(0.3):
            text += f" {rng.randint(1, 2030)}"
        superscript = str(rng.randint(1, rng.choice([9, 9, 40])))

    superscript_mask = render_text(rng, superscript, fonts)
    if superscript_mask is None:
        return None
    superscript_mask = rescale(superscript_mask, _SUPERSCRIPT_SCALE)
    superscript_part = _LinePart(superscript_mask, len(superscript_mask) + rng.randint(9, 13), _SPACE_WIDTH)
    parts = [_render_part(rng, text, fonts, _SUPERSCRIPT_GAP), superscript_part]
    text += superscript.translate(_TO_SUPERSCRIPT_DIGITS)
    if rng.bernoulli(0.5):
        continuation = _sample_phrase(rng, corpus, is_khmer)
        parts.append(_render_part(rng, continuation, fonts, gap=0))
        text += f" {continuation}"
    return _join_parts(parts, text)


def render_contents_entry(rng: RandomGenerator, corpus: Corpus, fonts: FontLibrary) -> RenderedLine | None:
    """Render a title, a typed dot leader and a page number. The leader's label is a space."""
    is_khmer = rng.bernoulli(0.6)
    title = _sample_phrase(rng, corpus, is_khmer).rstrip(".… ")
    leader = rng.choice([".", ".", ".", ". ", "…"]) * rng.randint(7, 36)
    page_number = str(rng.randint(1, 300))
    if is_khmer and rng.bernoulli(0.7):
        page_number = to_khmer_digits(page_number)
    mask = render_text(rng, f"{title} {leader.strip()} {page_number}", fonts.sample_pair(rng))
    return None if mask is None else RenderedLine(mask, f"{title} {page_number}".strip())


def render_checkbox_line(rng: RandomGenerator, corpus: Corpus, fonts: FontLibrary) -> RenderedLine | None:
    """Render a form's options, each after a drawn checkbox. A ticked box and a crossed box have the same label."""
    fonts = fonts.sample_pair(rng)
    is_khmer = rng.bernoulli(0.7)
    box_size = rng.randint(17, 30)
    border_width = rng.randint(6, 16)
    uses_cross = rng.bernoulli(0.45)

    def sample_option() -> str:
        return normalize(corpus.sample_word(rng, is_khmer))

    items = []
    if rng.bernoulli(0.6):
        items.append(sample_option() + ("៖" if is_khmer else ":"))
    for _ in range(rng.randint(1, 3)):
        items += [rng.choice("☐☐☑"), sample_option()]
    if rng.bernoulli(0.15):
        items.pop()
    if not all(map(is_well_formed, items)):
        return None

    parts: list[_LinePart | None] = []
    for item in items:
        if item in ("☐", "☑"):
            box = _draw_checkbox(rng, box_size, border_width, is_checked=item == "☑", uses_cross=uses_cross)
            parts.append(_LinePart(box, box_size - _CHECKBOX_DESCENT, gap=rng.randint(6, 16)))
        else:
            parts.append(_render_part(rng, item, fonts, gap=rng.randint(12, 45)))
    return _join_parts(parts, " ".join(items))


def _draw_checkbox(
    rng: RandomGenerator, size: int, border_width: int, is_checked: bool, uses_cross: bool
) -> FloatImage:
    """Draw a box of `size` pixels. `border_width` is in supersampled pixels, and half of it is clipped."""
    side = _CHECKBOX_SUPERSAMPLING * size
    box = np.zeros((side, side), np.float32)
    cv2.rectangle(box, (0, 0), (side - 1, side - 1), 1, border_width)
    if is_checked:
        if uses_cross:
            low = rng.choice([0, 0.2, 0.25])
            high = 1 - low
            strokes = [[(low, low), (high, high)], [(low, high), (high, low)]]
        else:
            strokes = [[(0.22, 0.52), (0.42, 0.78), (rng.uniform(0.75, 1), rng.uniform(0, 0.25))]]
        cv2.polylines(box, list((side * np.array(strokes)).astype(np.int32)), False, 1, rng.randint(6, 12))
    return rescale(box, 1 / _CHECKBOX_SUPERSAMPLING)


def render_foreign_line(
    rng: RandomGenerator, corpus: Corpus, fonts: FontLibrary, foreign_fonts: ForeignFontLibrary
) -> RenderedLine | None:
    """Render a run of Chinese or Thai, whose label is one U+FFFD, alone or beside text that the model reads."""
    foreign_mask = foreign_fonts.render_random_text(rng)
    if rng.bernoulli(0.5):
        return RenderedLine(foreign_mask, REPLACEMENT_CHARACTER)
    text = sample_text(rng, corpus, rng.choice(["word", "english", "digits"]), _MAX_PHRASE_CLUSTERS)
    foreign_part = _LinePart(foreign_mask, estimate_baseline(foreign_mask), _SPACE_WIDTH)
    text_part = _render_part(rng, text, fonts, _SPACE_WIDTH)
    if rng.bernoulli(0.5):
        return _join_parts([foreign_part, text_part], f"{REPLACEMENT_CHARACTER} {text}")
    return _join_parts([text_part, foreign_part], f"{text} {REPLACEMENT_CHARACTER}")


def render_ornament(rng: RandomGenerator) -> RenderedLine:
    """Render an ornament or a signature, which a detector may report as a line. Its label is empty."""
    generate = rng.choice([generate_ornament, generate_ornament, generate_signature])
    mask = generate(rng, rng.randint(150, 420), rng.randint(24, 50))
    return RenderedLine(mask.astype(np.float32) / 255, "")
