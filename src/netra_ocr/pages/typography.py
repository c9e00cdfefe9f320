"""Measure each line's font size and typeface, and each word's weight, from the recognizer's crops.

All three come from the line's core band: the rows between the baseline and the top of its letters, without ascenders,
subscripts and vowel signs.
"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from netra_ocr.document import TextLine
from netra_ocr.pages.cropping import CropGrid
from netra_ocr.pages.detection.types import ImageArray
from netra_ocr.utils.weighted_median import compute_weighted_median

__all__ = ["LineCrop", "measure_typography"]

_KHMER_LETTER = re.compile("(?<!\u17d2)[\u1780-\u17b3\u17b6\u17c1-\u17c5\u17e0-\u17e9]")
_LATIN_LETTER = re.compile("[A-Za-z0-9]")
# With this fraction of its letters in Khmer words, a line is measured on those.
_MIN_KHMER_FRACTION = 0.3
_TALL_LETTER = re.compile("[A-Z0-9bdfhkl]")
# Heights in ems: the core band of the Khmer OS typefaces, and Latin heights between those of Times and Arial.
_KHMER_BAND_EMS = 0.72
_X_HEIGHT_EMS = 0.48
_ASCENDER_EMS = 0.69
# As fractions of the core band's height, and of its mean edge count.
_MAX_ASCENDER_RATIO = 0.65
_MIN_ASCENDER_LEVEL = 0.08
_FONT_SIZE_DECIMALS = 1

# The fraction of a crop's pixels that have at least the ink's contrast.
_INK_FRACTION = 0.02
_NOISE_FLOOR = 0.2
_MIN_CONTRAST = 8
# A row is in the core band if it crosses this fraction of the edges that the row at the reference quantile does.
_BAND_THRESHOLD = 0.55
_BAND_REFERENCE_QUANTILE = 0.8
_MIN_BAND_PIXELS = 4

# Muol has wide stems joined by hairlines, so it has more horizontal edges for each vertical one than other typefaces.
_MIN_MUOL_EDGE_RATIO = 0.72
# A line is in Muol only if this fraction of its letters are in words with the lower ratio. Other Muol words are bold.
_MIN_MUOL_FRACTION = 0.8
_MIN_MUOL_WORD_EDGE_RATIO = 0.58
# A stem width, as a fraction of the band's height.
_MIN_MUOL_STEM = 0.19
# Stem widths, as multiples of that of the page's regular text. The margin is divided by the number of letters.
_MIN_MUOL_RATIO = 1.15
_MIN_BOLD_RATIO = 1.17
_BOLD_NOISE_MARGIN = 0.7
_MIN_MEASURED_WORD_LENGTH = 3
# Blur adds the same width to all stems, so they change more slowly than the font size.
_SMALL_TEXT_EXPONENT = 0.25
_LARGE_TEXT_EXPONENT = 0.8
# The regular weight is below the median, in case half of the page is bold.
_REGULAR_QUANTILE = 0.35
# A script with fewer letters on the page is compared with all of its text, whose weight may differ by this factor.
_MIN_REFERENCE_LETTER_COUNT = 60
_OTHER_SCRIPT_FACTOR = 1.12

_FloatArray = NDArray[np.float32]


@dataclass(frozen=True)
class LineCrop:
    """A line that has its words, its grayscale crop, and the grid at which that was sampled."""

    line: TextLine
    crop: ImageArray
    grid: CropGrid


@dataclass(frozen=True)
class _Stems:
    """The mean stem width of a line's words in one script, and that of each word, in pixels of the page."""

    line: TextLine
    is_khmer: bool
    letter_count: int
    mean_width: float
    width_by_word_index: dict[int, float]
    has_muol_strokes: bool


def measure_typography(line_crops: Sequence[LineCrop]) -> None:
    """Set `font_size`, `muol` and each word's `bold` on the lines of one page. Bold is relative to its regular text."""
    measured = [stems for line_crop in line_crops for stems in _measure_line(line_crop)]
    regular = [stems for stems in measured if not stems.has_muol_strokes]
    for is_khmer in (False, True):
        in_script = [stems for stems in measured if stems.is_khmer == is_khmer]
        references = [stems for stems in regular if stems.is_khmer == is_khmer]
        if _count_letters(references) >= _MIN_REFERENCE_LETTER_COUNT:
            _classify_lines(in_script, references, 1.0)
            continue
        for stems in in_script:
            stems.line.muol |= stems.has_muol_strokes
        if references:
            _classify_lines(references, regular, _OTHER_SCRIPT_FACTOR)


def _count_letters(measured: Sequence[_Stems]) -> int:
    return sum(stems.letter_count for stems in measured)


def _measure_line(line_crop: LineCrop) -> list[_Stems]:
    """Set the line's `font_size`, and return the stem widths of each of its scripts."""
    line = line_crop.line
    khmer_counts = np.array([len(_KHMER_LETTER.findall(word.text)) for word in line.words])
    latin_counts = np.array([len(_LATIN_LETTER.findall(word.text)) for word in line.words])
    letter_counts = khmer_counts + latin_counts
    ink = _extract_ink(line_crop.crop)
    if ink is None or not letter_counts.any():
        return []

    # The scripts' bands differ, so only the words of one are measured.
    is_khmer = bool(khmer_counts[khmer_counts > latin_counts].sum() >= _MIN_KHMER_FRACTION * letter_counts.sum())
    is_khmer_word = np.where(letter_counts > 0, khmer_counts > latin_counts, is_khmer)
    word_columns = np.clip(_locate_word_columns(line_crop), 0, ink.shape[1] - 2)
    is_measured_column = np.zeros(ink.shape[1] - 1, np.float32)
    for start, end in word_columns[is_khmer_word == is_khmer]:
        is_measured_column[start:end] = 1
    vertical_edges = cv2.absdiff(ink[:, 1:], ink[:, :-1])
    edge_profile = vertical_edges @ is_measured_column
    top, bottom, band_height = _find_core_band(edge_profile)
    if bottom - top < _MIN_BAND_PIXELS:
        return []
    step = line_crop.grid.step
    if is_khmer:
        font_size = band_height / _KHMER_BAND_EMS
    elif _TALL_LETTER.search(line.text):
        font_size = (band_height + _measure_ascenders(edge_profile, top, bottom)) / _ASCENDER_EMS
    else:
        font_size = band_height / _X_HEIGHT_EMS
    line.font_size = round(step * font_size, _FONT_SIZE_DECIMALS)

    band = ink[top:bottom, :-1]
    column_sums = [band.sum(axis=0), vertical_edges[top:bottom].sum(axis=0), cv2.absdiff(band[1:], band[:-1]).sum(0)]
    areas, vertical_lengths, horizontal_lengths = np.diff(np.cumsum(column_sums, axis=1)[:, word_columns])[..., 0]
    vertical_lengths = np.maximum(vertical_lengths, 1)
    word_widths = 2 * step * areas / vertical_lengths
    stems = []
    for is_khmer_script in sorted(set(is_khmer_word.tolist())):
        indices = np.flatnonzero(is_khmer_word == is_khmer_script)
        counts = letter_counts[indices]
        mean_width = float(2 * step * areas[indices].sum() / vertical_lengths[indices].sum())
        edge_ratios = horizontal_lengths[indices] / vertical_lengths[indices]
        has_muol_strokes = bool(
            is_khmer
            and is_khmer_script
            and mean_width > _MIN_MUOL_STEM * step * band_height
            and horizontal_lengths[indices].sum() > _MIN_MUOL_EDGE_RATIO * vertical_lengths[indices].sum()
            and counts[edge_ratios > _MIN_MUOL_WORD_EDGE_RATIO].sum() > _MIN_MUOL_FRACTION * counts.sum()
        )
        if mean_width > 0 and counts.any():
            widths = dict(zip(indices.tolist(), word_widths[indices].tolist(), strict=True))
            stems.append(_Stems(line, is_khmer_script, int(counts.sum()), mean_width, widths, has_muol_strokes))
    return stems


def _measure_ascenders(edge_profile: _FloatArray, top: int, bottom: int) -> float:
    """Return how far the letters rise above the core band, which in a line of capitals already holds them."""
    max_height = int(_MAX_ASCENDER_RATIO * (bottom - top))
    rows_above = edge_profile[max(top - max_height, 0) : top][::-1]
    if len(rows_above) == 0:
        return 0
    # The edge is where the profile falls to half of the level of the ascenders, which is taken near their middle.
    level = max(rows_above[len(rows_above) // 3], _MIN_ASCENDER_LEVEL * edge_profile[top:bottom].mean())
    return float(np.argmin(np.concatenate([rows_above > level / 2, [False]])))


def _extract_ink(crop: ImageArray) -> _FloatArray | None:
    """Return each pixel's coverage by ink, from 0 to 1, for dark or light text. None if the crop has no contrast."""
    if crop.shape[1] < _MIN_BAND_PIXELS:
        return None
    cumulative_counts = cv2.calcHist([crop], [0], None, [256], [0, 256]).cumsum()
    fractions = np.array([_INK_FRACTION, 0.5, 1 - _INK_FRACTION])
    dark, background, light = np.searchsorted(cumulative_counts, fractions * crop.size).tolist()
    contrast = dark - background if background - dark >= light - background else light - background
    if abs(contrast) < _MIN_CONTRAST:
        return None
    coverage = ((np.arange(256) - background) / contrast - _NOISE_FLOOR) / (1 - _NOISE_FLOOR)
    return cv2.LUT(crop, np.clip(coverage, 0, 1).astype(np.float32))


def _find_core_band(edge_profile: _FloatArray) -> tuple[int, int, float]:
    """Return the start and end rows of the core band, and its subpixel height.

    The band is the maximum subarray of the profile minus a threshold, so a weak row inside it does not end it.
    """
    reference = np.sort(edge_profile)[int(_BAND_REFERENCE_QUANTILE * len(edge_profile))]
    if reference == 0:
        return 0, 0, 0.0
    sums = np.concatenate([[0], np.cumsum(edge_profile - _BAND_THRESHOLD * reference)])
    bottom = int(np.argmax(sums - np.minimum.accumulate(sums)))
    top = int(np.argmin(sums[: bottom + 1]))
    excesses = np.concatenate([[0], edge_profile, [0]]) - _BAND_THRESHOLD * reference
    # The profile crosses the threshold between the centers of each end row and its outer neighbor.
    inner = excesses[[top + 1, bottom]]
    outer = excesses[[top, bottom + 1]]
    crossings = inner / np.maximum(inner - outer, 1e-6)
    return top, bottom, bottom - top - 1 + float(crossings.sum())


def _locate_word_columns(line_crop: LineCrop) -> NDArray[np.intp]:
    """Return the first and last column of each word in the crop, as `[word count, 2]`."""
    quad = np.reshape(line_crop.line.quad, (4, 2))
    start = (quad[0] + quad[3]) / 2
    chord = (quad[1] + quad[2]) / 2 - start
    # Projecting on this vector gives the fraction of the line's length.
    direction = chord / max(chord @ chord, 1)
    boxes = np.reshape([word.bbox for word in line_crop.line.words], (-1, 2, 2))
    centers = (boxes.mean(axis=1) - start) @ direction
    half_widths = (boxes[:, 1] - boxes[:, 0]) @ np.abs(direction) / 2
    x0, _, x1, _ = line_crop.grid.line_box
    fractions = np.stack([centers - half_widths, centers + half_widths], axis=1)
    return np.rint(x0 + (x1 - x0) * fractions + [-2, 1]).astype(np.intp)


def _classify_lines(lines: Sequence[_Stems], references: Sequence[_Stems], width_factor: float) -> None:
    """Set `muol` and `bold`. The regular stem width is `width_factor` times that of `references`."""
    weights = [stems.letter_count for stems in references]
    regular_size = compute_weighted_median([stems.line.font_size for stems in references], weights)

    def get_size_factor(stems: _Stems) -> float:
        relative_size = stems.line.font_size / regular_size
        return relative_size ** (_LARGE_TEXT_EXPONENT if relative_size > 1 else _SMALL_TEXT_EXPONENT)

    normalized_widths = [stems.mean_width / get_size_factor(stems) for stems in references]
    regular_width = compute_weighted_median(normalized_widths, weights, _REGULAR_QUANTILE)
    for stems in lines:
        expected_width = width_factor * regular_width * get_size_factor(stems)
        # Italics and blurred small text have the edges of Muol, but not its weight.
        if stems.has_muol_strokes and stems.mean_width > _MIN_MUOL_RATIO * expected_width:
            stems.line.muol = True
            continue
        words = stems.line.words
        texts = [words[index].text for index in stems.width_by_word_index]
        ratios = [width / expected_width for width in stems.width_by_word_index.values()]
        flags = _classify_words(texts, ratios, stems.mean_width / expected_width)
        for index in itertools.compress(stems.width_by_word_index, flags):
            words[index] = replace(words[index], bold=True)


def _classify_words(texts: Sequence[str], ratios: Sequence[float], line_ratio: float) -> list[bool]:
    """Return whether each word is bold, from its stem width and the line's, as multiples of the regular one."""
    lengths = [sum(map(str.isalnum, text)) for text in texts]
    is_line_bold = line_ratio > _get_bold_threshold(sum(lengths))
    flags: list[bool | None] = []
    for length, ratio in zip(lengths, ratios, strict=True):
        # In a bold line, a word is regular only if it is closer to the regular weight than to the line's.
        threshold = min((1 + line_ratio) / 2, _MIN_BOLD_RATIO) if is_line_bold else _get_bold_threshold(length)
        flags.append(ratio > threshold if length >= _MIN_MEASURED_WORD_LENGTH else None)
    if all(flag is None for flag in flags):
        return [is_line_bold] * len(flags)
    # A short word is bold between bold words, or if it is wide itself and beside one.
    before = _fill_forward(flags)
    after = _fill_forward(flags[::-1])[::-1]
    return [
        (left is not False and right is not False) or (bool(left or right) and ratio > _MIN_BOLD_RATIO)
        for left, right, ratio in zip(before, after, ratios, strict=True)
    ]


def _get_bold_threshold(letter_count: int) -> float:
    return _MIN_BOLD_RATIO + _BOLD_NOISE_MARGIN / max(letter_count, 1)


def _fill_forward(flags: Sequence[bool | None]) -> list[bool | None]:
    filled: list[bool | None] = []
    for flag in flags:
        filled.append(filled[-1] if flag is None and filled else flag)
    return filled
