"""Propose lines for the visible glyphs of a PDF's text layer that no detected line covers."""

from __future__ import annotations

import itertools
import statistics
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from netra_ocr.document import TextLine
from netra_ocr.pages.detection.types import LineGeometry
from netra_ocr.pages.pdf.embedded_lines import MIN_DIRECTION_COSINE, assign_glyphs

if TYPE_CHECKING:
    from netra_ocr.pages.pdf.embedded_glyphs import Glyph

__all__ = ["LineProposal", "propose_lines"]

# A leader, or the blank of a form, is a ruling line that is drawn with characters.
_LEADER_CHARACTERS = frozenset("._-…·‥")
_MIN_LEADER_LENGTH = 4
# The following are in ems. A gap without a space character may be the padding between two table cells.
_MAX_GLYPH_GAP = 0.6
_MAX_SPACE_GAP = 1.2
_MAX_BACKWARD_STEP = 2.5
_MAX_BASELINE_SHIFT = 0.6
_MAX_MARK_SHIFT = 1.0
_MAX_ADJOINING_SHIFT = 0.45
_CENTER_ABOVE_BASELINE = 0.3
_MIN_HALF_HEIGHT = 0.3
# A line in a font below this fraction of a run's is not part of it: the run is a watermark or an initial.
_MIN_FONT_SIZE_RATIO = 0.5
# Smaller text cannot be recognized.
_MIN_FONT_SIZE_PIXELS = 5


@dataclass(frozen=True)
class LineProposal:
    """A region to recognize.

    Args:
        geometry: Its position, in pixels of the page image.
        glyphs: The glyphs that it holds, in drawing order.
        extended_lines: The detected lines that it contains and would replace.
        fallbacks: What to recognize if it is rejected: the added glyphs without `extended_lines`.
    """

    geometry: LineGeometry
    glyphs: list[Glyph]
    extended_lines: list[TextLine] = field(default_factory=list)
    fallbacks: list[LineProposal] = field(default_factory=list)


def propose_lines(glyphs: Sequence[Glyph], lines: Sequence[TextLine]) -> list[LineProposal]:
    """Return a line for each run that has glyphs in none of `lines`. It includes the lines that the run adjoins."""
    assigned = assign_glyphs(glyphs, lines)
    assigned_ids = {id(glyph) for line_glyphs in assigned for glyph in line_glyphs}
    text_glyphs = _remove_leaders([glyph for glyph in glyphs if glyph.is_visible])
    if all(id(glyph) in assigned_ids for glyph in text_glyphs):
        return []

    baselines = _Baselines(assigned)
    proposals = []
    # Each extension is a set of line indices, and the runs of unassigned glyphs that adjoin those lines.
    extensions: list[tuple[set[int], list[list[Glyph]]]] = []
    for run in _split_runs(text_glyphs):
        missed_runs = _split_runs([glyph for glyph in run if id(glyph) not in assigned_ids])
        if not any(map(_is_recognizable, missed_runs)):
            continue
        line_indices = baselines.find_adjoining_lines(run)
        if not line_indices:
            proposals += _propose_runs(missed_runs)
            continue
        for other in [extension for extension in extensions if extension[0] & line_indices]:
            extensions.remove(other)
            line_indices |= other[0]
            missed_runs += other[1]
        extensions.append((line_indices, missed_runs))

    drawing_order = {id(glyph): index for index, glyph in enumerate(glyphs)}
    for line_indices, missed_runs in extensions:
        members = [glyph for run in missed_runs for glyph in run]
        members += [glyph for index in line_indices for glyph in assigned[index]]
        members.sort(key=lambda glyph: drawing_order[id(glyph)])
        extended = [lines[index] for index in line_indices]
        proposals.append(
            LineProposal(_create_geometry(members, extended), members, extended, _propose_runs(missed_runs))
        )
    return proposals


def _propose_runs(runs: list[list[Glyph]]) -> list[LineProposal]:
    return [LineProposal(_create_geometry(run, []), run) for run in runs if _is_recognizable(run)]


def _remove_leaders(glyphs: list[Glyph]) -> list[Glyph]:
    remaining = []
    for is_leader, group in itertools.groupby(glyphs, key=lambda glyph: _LEADER_CHARACTERS.issuperset(glyph.text)):
        members = list(group)
        if not is_leader or sum(len(glyph.text) for glyph in members) < _MIN_LEADER_LENGTH:
            remaining += members
    return remaining


def _split_runs(glyphs: list[Glyph]) -> list[list[Glyph]]:
    """Split glyphs, which are in drawing order, wherever one does not continue the baseline of those before it."""
    runs: list[list[Glyph]] = []
    end = 0.0
    for glyph in glyphs:
        if not runs or not _continues_run(runs[-1], end, glyph):
            runs.append([])
            end = 0.0
        runs[-1].append(glyph)
        end = max(end, _compute_offset(runs[-1][0], glyph)[0] + glyph.advance)
    return runs


def _compute_offset(first: Glyph, glyph: Glyph) -> tuple[float, float]:
    """Return the position of `glyph` along and across the baseline of `first`."""
    x = glyph.origin[0] - first.origin[0]
    y = glyph.origin[1] - first.origin[1]
    cos, sin = first.direction
    return x * cos + y * sin, y * cos - x * sin


def _continues_run(run: list[Glyph], end: float, glyph: Glyph) -> bool:
    """Whether `glyph` follows `run`, which ends `end` pixels after the origin of its first glyph."""
    first = run[0]
    if first.direction[0] * glyph.direction[0] + first.direction[1] * glyph.direction[1] < MIN_DIRECTION_COSINE:
        return False
    font_size = max(first.font_size, glyph.font_size)
    start, shift = _compute_offset(first, glyph)
    min_start = _compute_offset(first, run[-1])[0] - _MAX_BACKWARD_STEP * font_size
    max_start = end + (_MAX_SPACE_GAP if glyph.has_space_before else _MAX_GLYPH_GAP) * font_size
    max_shift = _MAX_MARK_SHIFT if unicodedata.category(glyph.text[0]).startswith("M") else _MAX_BASELINE_SHIFT
    return min_start <= start <= max_start and abs(shift) <= max_shift * font_size


def _is_recognizable(run: list[Glyph]) -> bool:
    has_size = any(glyph.has_outline and glyph.font_size >= _MIN_FONT_SIZE_PIXELS for glyph in run)
    return has_size and any(glyph.advance > 0 for glyph in run)


class _Baselines:
    """The start and end of the baseline of each line that has glyphs."""

    def __init__(self, assigned: list[list[Glyph]]) -> None:
        self._indices = [index for index, glyphs in enumerate(assigned) if glyphs]
        lines = [assigned[index] for index in self._indices]
        self._endpoints = np.array([_compute_baseline(glyphs) for glyphs in lines]).reshape(-1, 2, 2)
        self._directions = np.array([glyphs[0].direction for glyphs in lines]).reshape(-1, 2)
        self._font_sizes = np.array([max(glyph.font_size for glyph in glyphs) for glyphs in lines])

    def find_adjoining_lines(self, run: list[Glyph]) -> set[int]:
        """Return the indices of the lines on the baseline of `run` that overlap it or continue it at either end."""
        cos, sin = run[0].direction
        axes = np.array([[cos, -sin], [sin, cos]]) / max(glyph.font_size for glyph in run)
        (start, baseline), (end, _) = _compute_baseline(run) @ axes
        (line_starts, line_baselines), (line_ends, _) = (self._endpoints @ axes).transpose(1, 2, 0)
        is_adjoining = np.maximum(start - line_ends, line_starts - end) <= _MAX_GLYPH_GAP
        is_adjoining &= np.abs(line_baselines - baseline) <= _MAX_ADJOINING_SHIFT
        is_adjoining &= self._directions @ run[0].direction > MIN_DIRECTION_COSINE
        font_ratios = self._font_sizes / max(glyph.font_size for glyph in run)
        is_adjoining &= font_ratios > _MIN_FONT_SIZE_RATIO
        return {self._indices[index] for index in np.flatnonzero(is_adjoining)}


def _compute_baseline(glyphs: Sequence[Glyph]) -> np.ndarray:
    """Return the start and end of the glyphs' baseline."""
    offsets = [_compute_offset(glyphs[0], glyph) for glyph in glyphs]
    start = min(position for position, _ in offsets)
    end = max(position + glyph.advance for (position, _), glyph in zip(offsets, glyphs, strict=True))
    shift = statistics.median(shift for _, shift in offsets)
    cos, sin = glyphs[0].direction
    baseline: np.ndarray = np.array([[start, shift], [end, shift]]) @ [[cos, sin], [-sin, cos]] + glyphs[0].origin
    return baseline


def _create_geometry(glyphs: Sequence[Glyph], lines: list[TextLine]) -> LineGeometry:
    """Return the line that covers the outlines of `glyphs`, and the length of `lines`."""
    cos, sin = glyphs[0].direction
    axes = np.array([[cos, -sin], [sin, cos]])
    font_size = statistics.median(glyph.font_size for glyph in glyphs)
    (start, baseline), (end, _) = _compute_baseline(glyphs) @ axes
    for line in lines:
        positions = np.reshape(line.quad, (4, 2)) @ axes[:, 0]
        start = min(start, positions.min())
        end = max(end, positions.max())

    center = baseline - _CENTER_ABOVE_BASELINE * font_size
    ascent = _MIN_HALF_HEIGHT * font_size
    descent = _MIN_HALF_HEIGHT * font_size
    for glyph in glyphs:
        if glyph.has_outline:
            x0, y0, x1, y1 = glyph.bounds
            offsets = [y * cos - x * sin - center for x in (x0, x1) for y in (y0, y1)]
            # The axis-aligned box of a diagonal glyph exceeds the glyph by this much on each side.
            excess = glyph.advance * abs(sin * cos)
            ascent = max(ascent, -min(offsets) - excess)
            descent = max(descent, max(offsets) - excess)
    return LineGeometry(np.array([[start, center], [end, center]]) @ axes.T, ascent, descent)
