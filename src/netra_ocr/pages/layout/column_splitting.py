"""Split the segments that the detector merged across the columns of an unruled table."""

import itertools
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import cv2
import numpy as np
from numpy.typing import NDArray

from netra_ocr.document import TextLine
from netra_ocr.pages.layout.decoding import Cell
from netra_ocr.pages.layout.elements import Segment, TextElement
from netra_ocr.pages.layout.table_blocks import is_header
from netra_ocr.utils.text_boxes import estimate_character_widths

__all__ = ["split_merged_cells"]

# Gap widths, in line heights. A word gap splits only a header, a wide gap splits where other rows have a gutter, and a
# gutter gap is itself evidence of a gutter.
_MIN_WORD_GAP = 0.15
_MIN_WIDE_GAP = 0.55
_MIN_GUTTER_GAP = 0.8
# In Latin text a wide gap is also this many character advances, which is more than one space of a monospaced font.
_MIN_GAP_ADVANCES = 1.7
# The maximum distance between a gap and the estimated position of its space, in line heights.
_MAX_SPACE_OFFSET = 0.9
# The sum of both horizontal margins of a crop, in line heights.
_MAX_CROP_PADDING = 0.6
# The central rows of a crop, as fractions of its height. Other rows can contain parts of neighboring lines.
_PROFILE_BAND = (0.25, 0.75)
# A gap is compared with this many rows on each side, and this fraction of them must have a gutter at it.
_NEIGHBOR_ROW_COUNT = 6
_MIN_VOTE_FRACTION = 0.4
_MIN_VOTE_COUNT = 2

_Interval = tuple[float, float]


@dataclass(frozen=True)
class _Gap:
    """A blank range of x in a segment, which corresponds to the space at `space_index` of its text."""

    x0: float
    x1: float
    space_index: int
    is_wide: bool
    is_gutter: bool


def split_merged_cells(cells: Sequence[Cell]) -> dict[TextElement, list[TextElement]]:
    """Map each segment of one predicted table that crosses a gutter of the neighboring rows to its parts."""
    segments_by_row: dict[int, list[Segment]] = defaultdict(list)
    for cell in cells:
        segments_by_row[cell.row] += cell.segments
    rows = sorted(segments_by_row.values(), key=lambda row: min(segment.text.center_y for segment in row))
    gaps = {segment.text: _find_gaps(segment.text) for row in rows for segment in row}
    row_intervals = [_find_text_intervals([segment.text for segment in row], gaps) for row in rows]
    # A title that spans columns has a second header row under it.
    has_single_header = len(rows) > 1 and is_header(rows[0]) and not is_header(rows[1])

    parts = {}
    for index, row in enumerate(rows):
        neighbors = row_intervals[max(index - _NEIGHBOR_ROW_COUNT, 0) : index]
        neighbors += row_intervals[index + 1 : index + 1 + _NEIGHBOR_ROW_COUNT]
        min_vote_count = max(_MIN_VOTE_COUNT, _MIN_VOTE_FRACTION * len(neighbors))
        for text in (segment.text for segment in row):
            candidates = [gap for gap in gaps[text] if gap.is_wide or (index == 0 and has_single_header)]
            if not candidates:
                continue
            votes = Counter(gap for intervals in neighbors for gap in _match_gutters(text, candidates, intervals))
            if selected := [gap for gap in candidates if votes[gap] >= min_vote_count]:
                parts[text] = _split_text(text, selected)
    return parts


def _find_gaps(text: TextElement) -> list[_Gap]:
    """Return the blank ranges of the crop that correspond to spaces between words, from left to right."""
    content = text.text
    # A currency sign that is aligned apart from its amount stays with it.
    space_indices = [
        index
        for index, character in enumerate(content)
        if character == " " and _has_alphanumeric(content[:index]) and _has_alphanumeric(content[index:])
    ]
    if text.crop is None or len(text.lines) != 1 or not space_indices:
        return []
    runs = _find_foreground_runs(text)
    blanks = [(left[1], right[0]) for left, right in itertools.pairwise(runs)]
    # Positions are compared without the blanks and the spaces, whose widths do not correspond.
    ink_width = sum(end - start for start, end in runs)
    cumulative_widths = np.cumsum(estimate_character_widths(content))
    advance = ink_width / max(cumulative_widths[-1], 1)
    space_positions = advance * cumulative_widths[space_indices]
    has_khmer = any(unicodedata.name(character, "").startswith("KHMER LETTER") for character in content)
    min_wide_gap = max(_MIN_WIDE_GAP * text.height, 0 if has_khmer else _MIN_GAP_ADVANCES * advance)

    starts, ends = np.reshape(blanks, (-1, 2)).T
    widths = ends - starts
    blank_positions = starts - text.x0 - (np.cumsum(widths) - widths)
    offsets = np.abs(blank_positions[:, None] - space_positions) / text.height

    gaps = []
    for blank_index, position in _align_blanks(offsets, widths / text.height):
        is_wide = bool(widths[blank_index] > min_wide_gap)
        is_gutter = is_wide and bool(widths[blank_index] > _MIN_GUTTER_GAP * text.height)
        gaps.append(_Gap(*blanks[blank_index], space_indices[position], is_wide, is_gutter))
    return gaps


def _align_blanks(offsets: NDArray[np.float64], widths: NDArray[np.float64]) -> list[tuple[int, int]]:
    """Return the (blank, space) index pairs of the best monotonic alignment, by the Needleman-Wunsch algorithm.

    Args:
        offsets: `[blanks, spaces]`, the distance of each blank from each space's estimated position, in line heights.
        widths: The width of each blank, in line heights. Of two blanks near one space, the wider is preferred.
    """
    gains = np.where(offsets < _MAX_SPACE_OFFSET, _MAX_SPACE_OFFSET - offsets + widths[:, None], -np.inf)
    blank_count, space_count = offsets.shape
    scores = np.zeros((blank_count + 1, space_count + 1))
    for blank in range(blank_count):
        scores[blank + 1, 1:] = np.maximum.accumulate(np.maximum(scores[blank, 1:], scores[blank, :-1] + gains[blank]))

    pairs = []
    blank = blank_count
    space = space_count
    while blank > 0 and space > 0:
        if scores[blank, space] == scores[blank - 1, space]:
            blank -= 1
        elif scores[blank, space] == scores[blank, space - 1]:
            space -= 1
        else:
            blank -= 1
            space -= 1
            pairs.append((blank, space))
    return pairs[::-1]


def _has_alphanumeric(text: str) -> bool:
    return any(character.isalnum() for character in text)


def _find_foreground_runs(text: TextElement) -> list[_Interval]:
    """Return the ranges of x between word gaps, from the vertical projection profile of the binarized crop."""
    assert text.crop is not None
    top, bottom = (round(fraction * len(text.crop)) for fraction in _PROFILE_BAND)
    _, mask = cv2.threshold(text.crop, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    is_foreground = mask[top:bottom] != round(float(mask.mean()))
    columns = np.flatnonzero(is_foreground.any(axis=0))
    if len(columns) < 2:
        return []
    # The detected box can extend past the text, and the crop's own width then bounds the scale.
    max_column_width = (text.width + _MAX_CROP_PADDING * text.height) / mask.shape[1]
    column_width = min(text.width / (columns[-1] + 1 - columns[0]), max_column_width)
    x = text.x0 + (columns - columns[0]) * column_width
    run_starts = np.flatnonzero(np.diff(x) - column_width > _MIN_WORD_GAP * text.height) + 1
    return [(float(run[0]), float(run[-1] + column_width)) for run in np.split(x, run_starts)]


def _find_text_intervals(texts: list[TextElement], gaps: dict[TextElement, list[_Gap]]) -> list[_Interval]:
    """Return the disjoint ranges of x that one row's text covers between its gutters."""
    intervals = []
    for text in texts:
        gutters = [gap for gap in gaps[text] if gap.is_gutter]
        intervals += _get_part_intervals(text, gutters)
    merged: list[_Interval] = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _get_part_intervals(text: TextElement, gaps: list[_Gap]) -> list[_Interval]:
    starts = [text.x0, *(gap.x1 for gap in gaps)]
    ends = [*(gap.x0 for gap in gaps), text.x1]
    return list(zip(starts, ends, strict=True))


def _match_gutters(text: TextElement, gaps: list[_Gap], intervals: list[_Interval]) -> Iterator[_Gap]:
    """For each gutter of another row that `text` crosses, yield the widest of `gaps` in it."""
    for left, right in itertools.pairwise(intervals):
        if text.x0 < left[1] and text.x1 > right[0]:
            covers_both = text.x0 < fmean(left) and text.x1 > fmean(right)
            matches = [gap for gap in gaps if gap.x1 > left[1] and gap.x0 < right[0] and (gap.is_wide or covers_both)]
            if matches:
                yield max(matches, key=lambda gap: gap.x1 - gap.x0)


def _split_text(text: TextElement, gaps: list[_Gap]) -> list[TextElement]:
    line = text.lines[0]
    words = line.get_words()
    index_ranges = itertools.pairwise([0, *(gap.space_index for gap in gaps), len(line.text)])
    intervals = _get_part_intervals(text, gaps)
    intervals[-1] = (intervals[-1][0], _find_foreground_runs(text)[-1][1])
    parts = []
    for (x0, x1), (start, end) in zip(intervals, index_ranges, strict=True):
        if content := line.text[start:end].strip():
            part_line = _slice_line(line, content, (x0 - text.x0) / text.width, (x1 - text.x0) / text.width)
            first_word_index = len(line.text[:start].split())
            part_line.words = words[first_word_index : first_word_index + len(content.split())]
            parts.append(replace(text, x0=x0, x1=x1, lines=[part_line], crop=None))
    return parts


def _slice_line(line: TextLine, content: str, start: float, end: float) -> TextLine:
    """Return the part of `line` between two fractions of its length."""
    top_left, top_right, bottom_right, bottom_left = np.reshape(line.quad, (4, 2))
    top = top_right - top_left
    bottom = bottom_right - bottom_left
    corners = [top_left + start * top, top_left + end * top, bottom_left + end * bottom, bottom_left + start * bottom]
    quad = np.rint(corners).astype(int)
    x0, y0 = quad.min(axis=0).tolist()
    x1, y1 = quad.max(axis=0).tolist()
    return replace(line, text=content, bbox=(x0, y0, x1, y1), quad=tuple(quad.ravel().tolist()))
