"""Assign the glyphs of a PDF's text layer to detected lines, and join them into each line's text."""

from __future__ import annotations

import math
import statistics
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from netra_ocr.document import TextLine

if TYPE_CHECKING:
    from netra_ocr.pages.pdf.embedded_glyphs import Glyph

__all__ = ["MIN_DIRECTION_COSINE", "assign_glyphs", "compute_direction", "join_glyphs"]

MIN_DIRECTION_COSINE = math.cos(math.radians(20))
_SUPERSCRIPTS = str.maketrans("0123456789abcdefghijklmnoprstuvwxyz", "⁰¹²³⁴⁵⁶⁷⁸⁹ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ")
_MIN_LETTER_SPACING_SAMPLE_COUNT = 3
# The following are in ems.
_MAX_SUPERSCRIPT_SIZE = 0.85
_MIN_SUPERSCRIPT_RISE = 0.15
_CENTER_ABOVE_BASELINE = 0.3
_MAX_OVERHANG = 0.4
_MIN_WORD_GAP = 0.14
_MAX_LETTER_SPACING = 0.24
_MAX_GAP_IN_RUN = 1.0
_MAX_BACKWARD_STEP_IN_RUN = 2.5


def compute_direction(line: TextLine) -> np.ndarray:
    """Return the unit vector along `line`, in the direction of reading."""
    corners = np.reshape(line.quad, (4, 2))
    vector = corners[1] - corners[0] + corners[2] - corners[3]
    return vector / max(float(np.hypot(*vector)), 1.0)


def assign_glyphs(glyphs: Sequence[Glyph], lines: Sequence[TextLine]) -> list[list[Glyph]]:
    """Return, for each line, the visible glyphs that lie in it and run in its direction, in drawing order."""
    assigned: list[list[Glyph]] = [[] for _ in lines]
    visible = [glyph for glyph in glyphs if glyph.is_visible]
    if not visible:
        return assigned
    directions = np.array([glyph.direction for glyph in visible])
    font_sizes = np.array([glyph.font_size for glyph in visible])
    advances = np.array([glyph.advance for glyph in visible])
    up_vectors = directions[:, ::-1] * (1, -1)
    centers = np.array([glyph.origin for glyph in visible]) + directions * advances[:, None] / 2
    centers += up_vectors * font_sizes[:, None] * _CENTER_ABOVE_BASELINE

    best_distances = np.full(len(visible), np.inf)
    best_indices = np.full(len(visible), -1)
    for index, line in enumerate(lines):
        tangent = compute_direction(line)
        axes = np.array([tangent, (-tangent[1], tangent[0])]).T
        corners = np.reshape(line.quad, (4, 2)) @ axes
        half_length, half_height = np.ptp(corners, axis=0) / 2
        horizontal, vertical = np.abs(centers @ axes - corners.mean(axis=0)).T
        overhang = np.maximum(horizontal - half_length, 0)
        is_inside = overhang <= _MAX_OVERHANG * font_sizes
        is_inside &= vertical <= np.maximum(half_height, _MAX_OVERHANG * font_sizes)
        is_inside &= directions @ tangent > MIN_DIRECTION_COSINE
        distances = np.where(is_inside, overhang + vertical, np.inf)
        best_indices[distances < best_distances] = index
        best_distances = np.minimum(best_distances, distances)

    line_index = -1
    previous = None
    for glyph, best_index in zip(visible, best_indices.tolist(), strict=True):
        if previous is None or not _is_attached_mark(glyph, previous):
            line_index = best_index
        if line_index >= 0:
            assigned[line_index].append(glyph)
        previous = glyph
    return assigned


def _is_mark(glyph: Glyph) -> bool:
    return unicodedata.category(glyph.text[0]).startswith("M")


def _is_attached_mark(glyph: Glyph, previous: Glyph) -> bool:
    """A combining mark belongs to its base's line, however far above or below the baseline it is positioned."""
    return _is_mark(glyph) and math.dist(glyph.origin, previous.origin) < previous.advance + glyph.font_size


def _find_superscripts(glyphs: Sequence[Glyph]) -> list[Glyph]:
    direction_x, direction_y = glyphs[0].direction
    heights = [glyph.origin[0] * direction_y - glyph.origin[1] * direction_x for glyph in glyphs]
    baseline = statistics.median(heights)
    font_size = statistics.median(glyph.font_size for glyph in glyphs)
    return [
        glyph
        for glyph, height in zip(glyphs, heights, strict=True)
        if glyph.font_size < _MAX_SUPERSCRIPT_SIZE * font_size and height - baseline > _MIN_SUPERSCRIPT_RISE * font_size
    ]


def _find_word_starts(ordered: list[tuple[float, Glyph]]) -> list[bool]:
    """Return whether a space precedes each glyph, which is given with its position along the line."""
    gaps = {}
    end = ordered[0][0]
    for index, (start, glyph) in enumerate(ordered):
        if index > 0 and not _is_mark(glyph) and glyph.font_size > 0:
            gaps[index] = (start - end) / glyph.font_size
        end = max(end, start + glyph.advance)
    letter_spacing = statistics.median(gaps.values()) if len(gaps) >= _MIN_LETTER_SPACING_SAMPLE_COUNT else 0.0
    if not 0 < letter_spacing < _MAX_LETTER_SPACING:
        letter_spacing = 0.0
    return [
        glyph.has_space_before or (glyph.may_start_word and gaps.get(index, 0.0) > letter_spacing + _MIN_WORD_GAP)
        for index, (_, glyph) in enumerate(ordered)
    ]


def join_glyphs(glyphs: Sequence[Glyph], mark_superscripts: bool = False) -> str:
    """Join one line's glyphs. Drawing order is kept within a contiguous run, since it is Khmer's logical order.

    With `mark_superscripts`, small raised letters and digits are given as Unicode superscripts, as they look.
    """
    if not glyphs:
        return ""
    direction_x, direction_y = glyphs[0].direction
    runs: list[list[tuple[float, Glyph]]] = []
    end = -math.inf
    for glyph in glyphs:
        start = glyph.origin[0] * direction_x + glyph.origin[1] * direction_y
        min_gap = -_MAX_BACKWARD_STEP_IN_RUN * glyph.font_size
        max_gap = _MAX_GAP_IN_RUN * glyph.font_size
        if not min_gap <= start - end <= max_gap:
            runs.append([])
        runs[-1].append((start, glyph))
        end = start + glyph.advance

    superscript_ids = set(map(id, _find_superscripts(glyphs))) if mark_superscripts else set()
    ordered = [item for run in sorted(runs, key=lambda run: run[0][0]) for item in run]
    parts = []
    for (_, glyph), starts_word in zip(ordered, _find_word_starts(ordered), strict=True):
        if starts_word:
            parts.append(" ")
        parts.append(glyph.text.translate(_SUPERSCRIPTS) if id(glyph) in superscript_ids else glyph.text)
    # PDFium reports a character outside the Basic Multilingual Plane as two surrogates.
    return "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()
