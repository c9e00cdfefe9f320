"""Measure foreground that no recognized cluster accounts for, such as a blurred digit decoded as a space."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from .chunking import Pixels

__all__ = ["ClusterExtent", "score_gaps"]

# The x-height band is the rows with at least this fraction of the densest row's stroke edges, which underlines lack.
_X_HEIGHT_ROW_FRACTION = 0.4
# How far a glyph extends from the frame at which CTC emits it: a digit in digit pitches, any other in x-heights.
_DIGIT_RADIUS = 0.7
_LETTER_RADIUS = 1.0
# The largest pitch of digits in x-heights. Some Khmer digits, such as ៣, are wide.
_MAX_ASCII_PITCH = 0.9
_MAX_KHMER_PITCH = 1.5
# The narrowest gap that can hide a glyph, in the same two units.
_MIN_DIGIT_GAP = 0.25
_MIN_LETTER_GAP = 0.5
# A gap's median column density, relative to that of the recognized glyphs. Noise and dot leaders stay below the first.
_BLANK_DENSITY_RATIO = 0.2
_GLYPH_DENSITY_RATIO = 0.6
_MIN_SCORE = 0.1
# The density of the background is this percentile of the columns.
_BACKGROUND_PERCENTILE = 5
# The number of adjacent digit pairs from which the pitch is measured.
_MIN_DIGIT_PAIRS = 3


@dataclass(frozen=True, slots=True)
class ClusterExtent:
    """The x coordinates, in the resized line, at which a cluster other than a space was first and last emitted."""

    first: float
    last: float
    text: str

    @property
    def is_digit(self) -> bool:
        return self.text.isdecimal()


def score_gaps(pixels: Pixels, extents: Sequence[ClusterExtent]) -> list[float]:
    """Score each gap from 1 (blank) down to 0.1 (as much foreground as a glyph).

    Args:
        pixels: The standardized line, in which the background is 0 and the foreground is positive.
        extents: The recognized clusters from left to right, without spaces. There is at least one.

    Returns:
        `len(extents) + 1` scores: for the gap before each cluster, and for the gap after the last.
    """
    scores = [1.0] * (len(extents) + 1)
    row_edges = np.abs(np.diff(pixels, axis=1)).sum(axis=1)
    row_edges -= row_edges.min()
    band_rows = np.flatnonzero(row_edges >= _X_HEIGHT_ROW_FRACTION * row_edges.max())
    band = pixels[band_rows[0] : band_rows[-1] + 1]
    gaps = _find_gaps(extents, len(band), pixels.shape[1])
    if not gaps:
        return scores

    column_densities = np.maximum(band, 0).mean(axis=0)
    text_densities = np.sort(column_densities[max(int(extents[0].first), 0) : int(extents[-1].last) + 1])
    if len(text_densities) == 0:
        return scores
    # Underlines, shading and noise add to every column, including those between glyphs.
    rank = _BACKGROUND_PERCENTILE * len(column_densities) // 100
    background_density = float(np.partition(column_densities, rank)[rank])
    glyph_density = float(text_densities[len(text_densities) // 2 :].mean()) - background_density
    if glyph_density <= 0:
        return scores
    for index, start, end in gaps:
        density_ratio = (median(column_densities[start:end].tolist()) - background_density) / glyph_density
        score = (_GLYPH_DENSITY_RATIO - density_ratio) / (_GLYPH_DENSITY_RATIO - _BLANK_DENSITY_RATIO)
        scores[index] = min(scores[index], max(score, _MIN_SCORE))
    return scores


def _find_gaps(extents: Sequence[ClusterExtent], x_height: int, width: int) -> list[tuple[int, int, int]]:
    """Return the gap index, start and end of each column range that the adjacent clusters do not cover."""
    pitch = _estimate_digit_pitch(extents, x_height)
    intervals = []
    for extent in extents:
        if extent.is_digit:
            center = (extent.first + extent.last) / 2
            intervals.append((center - _DIGIT_RADIUS * pitch, center + _DIGIT_RADIUS * pitch))
        else:
            intervals.append((extent.first - _LETTER_RADIUS * x_height, extent.last + _LETTER_RADIUS * x_height))

    gaps = []
    for index in range(len(extents) + 1):
        start = intervals[index - 1][1] if index > 0 else 0.0
        end = intervals[index][0] if index < len(extents) else float(width)
        if end - start < _MIN_DIGIT_GAP * pitch:
            continue
        is_interior = 0 < index < len(extents)
        ranges = []
        # A gap may hold both a space and a lost digit, so the position next to each digit is measured separately.
        if index > 0 and extents[index - 1].is_digit:
            ranges.append((start, min(start + _DIGIT_RADIUS * pitch, end)))
        if index < len(extents) and extents[index].is_digit:
            ranges.append((max(end - _DIGIT_RADIUS * pitch, start), end))
        if is_interior and end - start >= _MIN_LETTER_GAP * x_height:
            ranges.append((start, end))
        for range_start, range_end in ranges:
            first_column = max(round(range_start), 0)
            end_column = min(round(range_end), width)
            if first_column < end_column:
                gaps.append((index, first_column, end_column))
    return gaps


def _estimate_digit_pitch(extents: Sequence[ClusterExtent], x_height: int) -> float:
    """Return the median distance between adjacent digits, or an upper estimate if there are too few of them."""
    distances = [
        (right.first + right.last - left.first - left.last) / 2
        for left, right in itertools.pairwise(extents)
        if left.is_digit and right.is_digit
    ]
    if len(distances) >= _MIN_DIGIT_PAIRS:
        return median(distances)
    is_ascii = all(extent.text.isascii() for extent in extents if extent.is_digit)
    max_pitch = _MAX_ASCII_PITCH if is_ascii else _MAX_KHMER_PITCH
    return x_height * max_pitch
