"""Build the invisible text object of a line, in which each character lies over its printed glyph."""

import itertools
import math

import numpy as np
from numpy.typing import NDArray

from netra_ocr.document import TextLine, Word
from netra_ocr.exporters.pdf.geometry import Transform
from netra_ocr.exporters.pdf.glyphless_font import DESCENT, MAX_WIDTH_UNITS, WIDTH_UNIT, GlyphlessFont
from netra_ocr.utils.character_widths import estimate_advances

__all__ = ["format_run"]

# Extractors treat a nearly axis-aligned line as aligned, and split it if its baseline rises by half the font size.
_MAX_SNAP_ANGLE = math.radians(10)
_MAX_RISE = 0.4
_MIN_SIZE_POINTS = 1.0
# In font sizes. Poppler takes a character that starts within 0.1 of the previous one for overprinting, and infers a
# space only from a gap of over 0.15.
_MIN_ADVANCE = 0.105
_MIN_SPACE_ADVANCE = 0.17
# Poppler takes a gap of over 0.7 for a column break, such as that after a bullet.
_MAX_SPACE_ADVANCE = 0.6
_MIN_TAB_ADVANCE = 2.5

_Floats = NDArray[np.float64]


def format_run(line: TextLine, transform: Transform, font: GlyphlessFont) -> str:
    """Return the operators of `line` in user space, or `""` if it is blank."""
    words = line.get_words()
    if not words:
        return ""
    text = " ".join(word.text for word in words)
    top_left, _, end, start = np.reshape(line.quad, (4, 2)) @ transform[:2] + transform[2]
    font_size = max(math.dist(top_left, start), _MIN_SIZE_POINTS)
    angle = math.atan2(end[1] - start[1], end[0] - start[0])
    tangent = np.array([math.cos(angle), math.sin(angle)])

    extents = _project_words(words, transform, tangent, font_size) - start @ tangent
    is_space = np.array([character == " " for character in text])
    edges = _narrow_spaces(_interpolate_edges(text, words, extents), is_space, font_size)
    length = max(edges[-1] - edges[0], _MIN_SIZE_POINTS)
    widths, unit_length = _quantize_advances(edges, is_space, length, font_size)
    if text.endswith("-"):
        # Extractors drop or replace a hyphen that ends a line, unless something other than a plain space follows it.
        text += "\u00a0"
        widths.append(1)

    center = start + (edges[0] + length / 2) * tangent
    angle = _limit_slope(angle, length, font_size)
    cos = math.cos(angle)
    sin = math.sin(angle)
    x = center[0] - length / 2 * cos - DESCENT * font_size * sin
    y = center[1] - length / 2 * sin + DESCENT * font_size * cos
    horizontal_scale = 100 * unit_length / (WIDTH_UNIT * font_size)
    state = f"3 Tr {font.key} {font_size:.3f} Tf {horizontal_scale:.3f} Tz"
    text_matrix = f"{cos:.5f} {sin:.5f} {-sin:.5f} {cos:.5f} {x:.2f} {y:.2f} Tm"
    return f"BT {state} {text_matrix} [{_format_strings(text, widths, font)}] TJ ET"


def _project_words(words: list[Word], transform: Transform, tangent: _Floats, height: float) -> _Floats:
    """Return where each word starts and ends along `tangent`. The box of a slanted word is longer than the word."""
    corners = np.reshape([word.bbox for word in words], (-1, 2, 2)) @ transform[:2] + transform[2]
    centers = (corners[:, 0] + corners[:, 1]) @ tangent / 2
    major_axis = int(abs(tangent[1]) > abs(tangent[0]))
    box_lengths = np.abs(corners[:, 1, major_axis] - corners[:, 0, major_axis])
    # The box is tight around the glyphs, which fill about half of the line's height at the ends of a word.
    slant_lengths = np.minimum(height * abs(tangent[1 - major_axis]), box_lengths) / 2
    half_lengths = (box_lengths - slant_lengths) / abs(tangent[major_axis]) / 2
    return np.column_stack([centers - half_lengths, centers + half_lengths])


def _interpolate_edges(text: str, words: list[Word], extents: _Floats) -> _Floats:
    """Return the `len(text) + 1` positions between characters. A word's extent is divided by estimated widths."""
    offsets = np.array([0.0, *itertools.accumulate(estimate_advances(text))])
    word_starts = itertools.accumulate((len(word.text) + 1 for word in words), initial=0)
    indices = [
        index for word, start in zip(words, word_starts, strict=False) for index in (start, start + len(word.text))
    ]
    return np.interp(offsets, offsets[indices], extents.ravel())


def _narrow_spaces(edges: _Floats, is_space: NDArray[np.bool_], font_size: float) -> _Floats:
    """Return `edges` with the excess width of each space, other than a tab stop's, divided among its neighbors."""
    advances = np.diff(edges)
    is_between_words = is_space & (advances < _MIN_TAB_ADVANCE * font_size)
    shifts = is_between_words * np.maximum(advances - _MAX_SPACE_ADVANCE * font_size, 0) / 2
    return edges + np.append(shifts, 0) - np.append(0, shifts)


def _quantize_advances(
    edges: _Floats, is_space: NDArray[np.bool_], length: float, font_size: float
) -> tuple[list[int], float]:
    """Return each character's width as a positive number of units, and the length of a unit.

    The edges are rounded, not the widths, so that the error does not accumulate along the line.
    """
    max_advance = max(np.diff(edges)[~is_space].max(), length / len(is_space) / 2)
    unit_count = max(round(length * (MAX_WIDTH_UNITS - 2) / max_advance), len(is_space))
    unit_length = length / unit_count
    min_space_width = math.ceil(_MIN_SPACE_ADVANCE * font_size / unit_length)
    min_widths = np.where(is_space, min_space_width, max(_MIN_ADVANCE * font_size / unit_length, 1))
    if min_widths.sum() > unit_count:
        min_widths = np.ones(len(is_space))

    # With the minimum widths subtracted, the edges need only be in order. Each moves halfway to its neighbor's.
    min_edges = np.append(0, np.cumsum(min_widths))
    slack = (edges - edges[0]) / unit_length - min_edges
    slack = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    total_slack = unit_count - min_edges[-1]
    slack = np.concatenate([[0], slack[1:-1].clip(0, total_slack), [total_slack]])
    return np.diff(np.floor(slack + min_edges + 0.5)).astype(int).clip(1).tolist(), unit_length


def _limit_slope(angle: float, length: float, font_size: float) -> float:
    """Return `angle`, or for a nearly axis-aligned line the closest angle at which extractors keep it whole."""
    axis_angle = round(angle / (math.pi / 2)) * math.pi / 2
    deviation = angle - axis_angle
    if abs(deviation) >= _MAX_SNAP_ANGLE:
        return angle
    max_deviation = _MAX_RISE * font_size / length
    return axis_angle + min(max(deviation, -max_deviation), max_deviation)


def _format_strings(text: str, widths: list[int], font: GlyphlessFont) -> str:
    """Return the elements of a TJ array. An adjustment completes a character that is wider than any glyph."""
    elements = []
    start = 0
    for index, width in enumerate(widths):
        if width > MAX_WIDTH_UNITS:
            elements.append(font.encode(text[start : index + 1], [*widths[start:index], MAX_WIDTH_UNITS]))
            elements.append(f"{(MAX_WIDTH_UNITS - width) * WIDTH_UNIT * 1000:.0f}")
            start = index + 1
    if start < len(text):
        elements.append(font.encode(text[start:], widths[start:]))
    return " ".join(elements)
