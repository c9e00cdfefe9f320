"""Extend lines over the glyphs that their detection stops short of, such as a list marker or a last digit."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from netra_ocr.pages.candidates import Candidate, RecognizeLines, get_bounds
from netra_ocr.pages.detection.types import Detection, LineGeometry
from netra_ocr.pages.foreground import Boxes
from netra_ocr.pages.layout.elements import LayoutBox

__all__ = ["extend_lines"]

_MARKER = re.compile(r"\(?(\d{1,3}(\.\d{1,2})*|[ក-អ]|[A-Za-z]|[IVXivx]{2,4}) ?[.)/-]")
# A fragment of a ruling line or of a frame is recognized as one of these.
_BAR_CHARACTERS = frozenset("|[]!Il")
# All lengths are in heights of the line. A dot, a dash and a speck are lower than a glyph.
_MIN_GLYPH_HEIGHT = 0.28
_MAX_GLYPH_HEIGHT = 1.4
_MAX_CENTER_OFFSET = 0.35
_MAX_WORD_GAP = 0.6
_MAX_MARKER_GAP = 2.5
_MAX_EXTENSION = 12
# A glyph that ends within this distance of the line is in the padding of its crop, and was recognized.
_MIN_EXTENSION = 0.25
# The mean confidence that the added clusters need. That of a lone zero or one is shared with confusable characters.
_MIN_ADDED_CONFIDENCE = 0.7
# How much the mean confidence of the whole line may fall.
_MAX_CONFIDENCE_LOSS = 0.05
# In `total_confidence`: what a line must gain if the extension only completes a clipped glyph.
_MIN_COMPLETION_GAIN = 0.4
# After this many extensions that gained nothing, the foreground beside the lines is texture, and the search ends.
_MAX_FAILURE_COUNT = 8


@dataclass(frozen=True)
class _Search:
    """Where to look: `direction` is -1 before a line and 1 after it, and `max_gap` is the first gap's limit."""

    direction: int
    max_gap: float
    requires_marker: bool = False


# Adjoining glyphs are assigned first, so that the last glyph of one line is not taken for the marker of the next.
_SEARCHES = (_Search(-1, _MAX_WORD_GAP), _Search(1, _MAX_WORD_GAP), _Search(-1, _MAX_MARKER_GAP, requires_marker=True))


def extend_lines(
    lines: Sequence[Candidate], components: Boxes, detection: Detection, recognize: RecognizeLines
) -> list[Candidate]:
    """Return the lines that gain text from an extension, whole.

    Args:
        lines: The accepted horizontal lines.
        components: The connected components outside those lines, the ruling lines and the figures.
        detection: The page's ruling lines and skew.
        recognize: Crops and recognizes lines of the page.
    """
    current = list(lines)
    rules = [get_bounds(endpoints) for endpoints in detection.vertical_rules]
    tried = set()
    failure_count = 0
    for search in _SEARCHES:
        for index, line in enumerate(current):
            end_x = _find_extension_end(line.geometry, components, search, detection.skew)
            if end_x is None or (index, end_x) in tried or failure_count >= _MAX_FAILURE_COUNT:
                continue
            tried.add((index, end_x))
            geometry = _extend_geometry(line.geometry, end_x, search.direction, detection.skew)
            if _is_obstructed(geometry, search.direction, [other for other in current if other is not line], rules):
                continue
            (extended,) = recognize([geometry])
            if _gains_text(line, extended, search):
                current[index] = replace(extended, is_verified=True)
            else:
                failure_count += 1
    return [new for new, old in zip(current, lines, strict=True) if new is not old]


def _find_extension_end(line: LineGeometry, components: Boxes, search: _Search, skew: float) -> float | None:
    """Return the outer x of the chain of glyphs that continues `line`, or None if there is none."""
    height = line.height
    x, y = line.centerline[0 if search.direction < 0 else -1].tolist()
    lefts, tops, widths, heights = components.T
    center_distances = search.direction * (lefts + widths / 2 - x)
    is_near = (center_distances > 0) & (center_distances < _MAX_EXTENSION * height)
    is_near &= np.abs(tops + heights / 2 - y - (lefts - x) * math.tan(skew)) < _MAX_CENTER_OFFSET * height
    if not is_near.any():
        return None
    is_near &= (heights > _MIN_GLYPH_HEIGHT * height) & (heights < _MAX_GLYPH_HEIGHT * height)

    extension = 0.0
    max_gap = search.max_gap
    starts = center_distances[is_near] - widths[is_near] / 2
    for start, width in sorted(zip(starts.tolist(), widths[is_near].tolist(), strict=True)):
        if start - extension > max_gap * height:
            break
        extension = max(extension, start + width)
        if extension > _MIN_EXTENSION * height:
            max_gap = _MAX_WORD_GAP
    return x + search.direction * extension if extension > _MIN_EXTENSION * height else None


def _extend_geometry(line: LineGeometry, end_x: float, direction: int, skew: float) -> LineGeometry:
    x, y = line.centerline[0 if direction < 0 else -1].tolist()
    end = [end_x, y + (end_x - x) * math.tan(skew)]
    centerline = np.vstack([end, line.centerline] if direction < 0 else [line.centerline, end])
    return replace(line, centerline=centerline)


def _is_obstructed(line: LineGeometry, direction: int, others: list[Candidate], rules: list[LayoutBox]) -> bool:
    """Whether the added segment of `line` crosses a vertical ruling line or another line."""
    (x0, y), (x1, _) = (line.centerline[:2] if direction < 0 else line.centerline[-2:]).tolist()
    if any(rule.y0 < y < rule.y1 and x0 < rule.center_x < x1 for rule in rules):
        return True
    return any(
        other.box.x0 < x1
        and x0 < other.box.x1
        and abs(np.interp(x0, *other.geometry.centerline.T) - y) < other.geometry.x_height
        for other in others
    )


def _gains_text(line: Candidate, extended: Candidate, search: _Search) -> bool:
    if extended.mean_confidence < line.mean_confidence - _MAX_CONFIDENCE_LOSS:
        return False
    clusters = [cluster for cluster in extended.result.clusters if cluster.text != " "]
    added_count = len(clusters) - sum(cluster.text != " " for cluster in line.result.clusters)
    if added_count <= 0:
        gain = extended.total_confidence - line.total_confidence
        return added_count == 0 and not search.requires_marker and gain > _MIN_COMPLETION_GAIN
    added = clusters[:added_count] if search.direction < 0 else clusters[-added_count:]
    if fmean(cluster.confidence for cluster in added) < _MIN_ADDED_CONFIDENCE:
        return False
    if search.direction < 0 and _MARKER.match(extended.result.text):
        return True
    return not search.requires_marker and any(cluster.text not in _BAR_CHARACTERS for cluster in added)
