"""Set a printed paragraph in a column: its alignment, indents, tab stops and spacing, and the height that it takes."""

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from netra_ocr.exporters.docx.font_sizes import round_font_size
from netra_ocr.exporters.docx.model import MIN_GAP, Alignment, Paragraph, Run, TabStop
from netra_ocr.exporters.docx.printed_paragraphs import PrintedParagraph
from netra_ocr.exporters.docx.printed_rows import Row, Segment, merge_runs

__all__ = ["Area", "Spacing", "place_paragraph"]

# With exact line spacing, Word and LibreOffice put this fraction of a line above its baseline.
_ASCENT_FRACTION = 0.8
# These are in ems.
_BASELINE_BELOW_CENTER = 0.3
_KHMER_LINE_HEIGHT = 1.7
_LATIN_LINE_HEIGHT = 1.2
_EDGE_TOLERANCE = 0.8
_CENTER_TOLERANCE = 1.2
_JUSTIFIED_TOLERANCE = 0.6
_LEVEL_INDENT = 1.5
_MIN_LEVEL_INDENT = 0.5
_SPACE_WIDTH = 0.3
_MIN_TEXT_WIDTH = 4.0
# The mean width that is left at the end of a line when its next word does not fit.
_WRAP_LOSS = 1.7
_MIN_JUSTIFIED_FRACTION = 0.7
# A few rows of a narrow column can be flush by chance, and justifying them leaves wide gaps.
_MIN_JUSTIFIED_WIDTH = 20
_MIN_NARROW_JUSTIFIED_ROW_COUNT = 4
_LEFT_EDGE_QUANTILE = 0.2
# Text without lines gets at least this fraction of its column.
_MIN_UNLOCATED_FRACTION = 0.35
# A reserve for the error of the predicted widths.
_WIDTH_FACTOR = 1.015
# Text that would gain a line is narrowed by the first of these factors that prevents it: by condensing its glyphs
# down to `_MIN_CHARACTER_SCALE`, and then by reducing its size.
_NARROWING_FACTORS = (1.0, 0.97, 0.94, 0.9, 0.85, 0.8, 0.75, 0.7)
_MIN_CHARACTER_SCALE = 0.85


class Area(NamedTuple):
    """The x of a column's edges, from which indents count, and of the limits to which text may be outdented."""

    left: float
    right: float
    min_x: float
    max_x: float

    @property
    def width(self) -> float:
        return self.right - self.left


@dataclass(frozen=True)
class Spacing:
    """How the printed vertical positions are kept, or compressed to fit a page.

    Args:
        origin: The y that stays in place.
        vertical_scale: The factor for distances from `origin`.
        font_scale: The factor for font sizes.
        max_gap: The largest space between two elements.
        rise: The height of the lines that the text above has lost, by which everything moves up.
    """

    origin: float = 0.0
    vertical_scale: float = 1.0
    font_scale: float = 1.0
    max_gap: float = math.inf
    rise: float = 0.0

    def map_y(self, y: float) -> float:
        return self.origin + (y - self.origin) * self.vertical_scale - self.rise

    def compute_gap(self, cursor: float, top: float) -> float:
        """Return the space in whole points that moves from `cursor` to `top`, which is already mapped."""
        gap = min(top - cursor, self.max_gap)
        return math.floor(gap) if gap >= MIN_GAP else 0


class _Extent(NamedTuple):
    """The x at which the first line starts, at which the others do, and at which all end."""

    first: float
    left: float
    right: float


def place_paragraph(printed: PrintedParagraph, area: Area, cursor: float, spacing: Spacing) -> Paragraph:
    """Return the paragraph that follows the y `cursor` in `area`."""
    size = round_font_size(printed.font_size * spacing.font_scale)
    alignment = _choose_alignment(printed, area)
    extent = _compute_extent(printed, alignment, area)
    paragraph = Paragraph(printed.style, _join_runs(printed), alignment=alignment)
    first_x = extent.first
    if printed.bullet:
        paragraph.bullet = printed.bullet
        paragraph.list_level = printed.list_level
        bullet_width = printed.bullet_width if printed.is_located else _LEVEL_INDENT * size
        first_x = extent.first + bullet_width
        is_hanging = len(printed.rows) == 1 or abs(first_x - extent.left) < _EDGE_TOLERANCE * size
        if is_hanging or not printed.is_located:
            extent = extent._replace(left=first_x)
        else:
            paragraph.tab_stops.append(TabStop(round(first_x - area.left), "left"))
    paragraph.left_indent = round(extent.left - area.left)
    paragraph.first_line_indent = round(extent.first - area.left) - paragraph.left_indent
    paragraph.right_indent = math.floor(area.right - extent.right)

    extent = extent._replace(first=first_x)
    max_size = math.inf
    if printed.has_tabs:
        tab_stops, max_size = _create_tab_stops(printed, extent, area)
        paragraph.tab_stops += tab_stops
    factor, paragraph.line_count = _fit_width(printed, extent, size, max_size)
    paragraph.character_scale = round(100 * max(factor, _MIN_CHARACTER_SCALE))
    paragraph.font_size = round_font_size(size * min(factor / _MIN_CHARACTER_SCALE, 1))

    _set_vertical_spacing(paragraph, printed, cursor, spacing)
    return paragraph


def _join_runs(printed: PrintedParagraph) -> list[Run]:
    tab_predecessors = {id(group[-1]) for group in printed.split_at_tabs()} if printed.has_tabs else set()
    runs = []
    for segment in printed.segments:
        runs += segment.runs
        if segment is not printed.segments[-1]:
            separator = "\t" if id(segment) in tab_predecessors else segment.separator
            runs.append((runs[-1] if runs else Run(""))._replace(text=separator, highlighted=False))
    return merge_runs(runs)


def _choose_alignment(printed: PrintedParagraph, area: Area) -> Alignment:
    if printed.has_tabs or (printed.bullet and len(printed.rows) == 1):
        return "left"
    wrapped_rects = [row.rect for hard_line in printed.hard_lines for row in hard_line[:-1]]
    if not wrapped_rects or (printed.alignment != "left" and not printed.bullet):
        return printed.alignment
    is_narrow = printed.rect.width < _MIN_JUSTIFIED_WIDTH * printed.font_size
    if is_narrow and len(wrapped_rects) < _MIN_NARROW_JUSTIFIED_ROW_COUNT:
        return "left"
    tolerance = _JUSTIFIED_TOLERANCE * printed.font_size
    edge = statistics.median(rect.x1 for rect in wrapped_rects) if len(wrapped_rects) > 1 else area.right
    flush_fraction = statistics.fmean(abs(rect.x1 - edge) < tolerance for rect in wrapped_rects)
    return "both" if flush_fraction >= _MIN_JUSTIFIED_FRACTION else "left"


def _compute_extent(printed: PrintedParagraph, alignment: Alignment, area: Area) -> _Extent:
    size = printed.font_size
    rect = printed.rect
    if not printed.is_located:
        return _compute_unlocated_extent(printed, area)

    is_wrapped = len(printed.hard_lines) < len(printed.rows)
    # Text that was not wrapped may take the whole column, and text that was keeps its width.
    needed_width = _WIDTH_FACTOR * size * max(map(_measure_row, printed.rows))
    if alignment == "center":
        center = _snap(rect.center_x, (area.left + area.right) / 2, _CENTER_TOLERANCE * size)
        half_width = min(center - area.left, area.right - center)
        if is_wrapped or needed_width > 2 * half_width:
            half_width = needed_width / 2 + _SPACE_WIDTH * size
        first = left = center - half_width
        right = center + half_width
    elif alignment == "right":
        right = _snap(rect.x1, area.right, _EDGE_TOLERANCE * size)
        start = right - needed_width - _SPACE_WIDTH * size
        first = left = start if is_wrapped else min(area.left, start)
    else:
        first, left = _compute_left_edges(printed, area)
        if is_wrapped:
            right = _snap(rect.x1, area.right, (_EDGE_TOLERANCE if alignment == "both" else 2 * _WRAP_LOSS) * size)
        else:
            right = max(area.right, left + needed_width + _SPACE_WIDTH * size, rect.x1)

    right = min(max(right, area.min_x + _MIN_TEXT_WIDTH * size), area.max_x)
    max_left = max(right - min(_MIN_TEXT_WIDTH * size, needed_width), area.min_x)
    return _Extent(min(max(first, area.min_x), max_left), min(max(left, area.min_x), max_left), right)


def _compute_unlocated_extent(printed: PrintedParagraph, area: Area) -> _Extent:
    """Only the box of the block is known, and its text may have grown."""
    rect = printed.rect
    left = area.left
    right = area.right
    if rect.width < area.width and printed.alignment == "center":
        center = _snap(rect.center_x, (left + right) / 2, _CENTER_TOLERANCE * printed.font_size)
        half_width = max(min(center - left, right - center), _MIN_UNLOCATED_FRACTION * area.width / 2)
        left, right = (left, left + 2 * half_width) if center < (left + right) / 2 else (right - 2 * half_width, right)
    elif printed.alignment == "left":
        level_indent = _LEVEL_INDENT * printed.font_size * max(printed.list_level - 1, 0)
        left = max(_snap(rect.x0, left, _EDGE_TOLERANCE * printed.font_size), left + level_indent)
        left = min(left, right - _MIN_UNLOCATED_FRACTION * area.width)
    return _Extent(left, left, right)


def _compute_left_edges(printed: PrintedParagraph, area: Area) -> tuple[float, float]:
    """Return the x of the first row, or of its bullet, and that of the other rows."""
    tolerance = _EDGE_TOLERANCE * printed.font_size
    first = _snap(printed.bullet_x if printed.bullet else printed.rows[0].rect.x0, area.left, tolerance)
    if printed.list_level > 1:
        first = max(first, area.left + _MIN_LEVEL_INDENT * printed.font_size * (printed.list_level - 1))
    if len(printed.rows) == 1:
        return first, first
    starts = sorted(row.rect.x0 for row in printed.rows[1:])
    left = _snap(starts[int(_LEFT_EDGE_QUANTILE * len(starts))], area.left, tolerance)
    return (first, left) if printed.bullet or abs(first - left) > tolerance else (left, left)


def _snap(x: float, target: float, tolerance: float) -> float:
    return target if abs(x - target) < tolerance else x


def _create_tab_stops(printed: PrintedParagraph, extent: _Extent, area: Area) -> tuple[list[TabStop], float]:
    """Return a stop for each wide gap, and the largest font size at which no text overruns the next stop."""
    groups = printed.split_at_tabs()
    widths = [_WIDTH_FACTOR * _measure_segments(group) + _SPACE_WIDTH for group in groups]
    starts = [extent.first, *(group[0].rect.x0 for group in groups[1:])]
    ends = [*starts[1:], extent.right]
    tab_stops = [TabStop(round(start - area.left), "left") for start in starts[1:]]

    last_x = groups[-1][-1].rect.x1
    is_at_edge = last_x > area.right - _CENTER_TOLERANCE * printed.font_size
    if tab_stops and (is_at_edge or groups[-1][0].text[0].isdigit()):
        # Page numbers and amounts end at a stop, and share the room before it with the text that precedes them.
        end = min(_snap(last_x, area.right, _CENTER_TOLERANCE * printed.font_size), extent.right)
        tab_stops[-1] = TabStop(math.floor(end - area.left), "right")
        widths[-2:] = [sum(widths[-2:])]
        ends[-2:] = [end]
        starts.pop()
    return tab_stops, min((end - start) / width for start, end, width in zip(starts, ends, widths, strict=True))


def _fit_width(printed: PrintedParagraph, extent: _Extent, size: float, max_size: float) -> tuple[float, int]:
    """Return the factor by which to narrow the text so that it gains no line, and its predicted line count."""
    if printed.is_located:
        for factor in _NARROWING_FACTORS:
            line_count = _count_lines(printed, extent, size * factor)
            if line_count <= len(printed.rows) and size * factor <= max_size:
                return factor, line_count
    return 1.0, _count_lines(printed, extent, size) + (size > max_size)


def _count_lines(printed: PrintedParagraph, extent: _Extent, size: float) -> int:
    """Return a line count that greedy line breaking is unlikely to exceed."""
    line_width = (extent.right - extent.left) / size
    first_width = (extent.right - extent.first) / size
    line_count = 0
    for rows in printed.hard_lines:
        widths = [_WIDTH_FACTOR * _measure_row(row) for row in rows]
        spaces_width = _SPACE_WIDTH * sum(bool(row.segments[-1].separator) for row in rows[:-1])
        excess = max(sum(widths) + spaces_width - first_width, 0)
        estimate = 1 + math.ceil(excess / max(line_width - _WRAP_LOSS, line_width / 2, 1))
        # If each printed row fits, greedy breaking needs no more lines than the printer did.
        rows_fit = widths[0] <= first_width and all(width <= line_width for width in itertools.islice(widths, 1, None))
        line_count += min(estimate, len(rows)) if rows_fit else estimate
        first_width = line_width
    return line_count


def _measure_row(row: Row) -> float:
    return _measure_segments(row.segments)


def _measure_segments(segments: Sequence[Segment]) -> float:
    return sum(segment.em_width for segment in segments) + _SPACE_WIDTH * (len(segments) - 1)


def _set_vertical_spacing(paragraph: Paragraph, printed: PrintedParagraph, cursor: float, spacing: Spacing) -> None:
    """Set the line height, and the space that puts the first baseline where it was printed."""
    size = paragraph.font_size
    line_height = size * (_KHMER_LINE_HEIGHT if printed.is_khmer else _LATIN_LINE_HEIGHT) * spacing.vertical_scale
    if printed.is_located:
        baseline = spacing.map_y(printed.rows[0].rect.center_y) + _BASELINE_BELOW_CENTER * size
    else:
        baseline = max(spacing.map_y(printed.rect.y0), cursor) + _ASCENT_FRACTION * line_height
    if printed.pitch:
        line_height = printed.pitch * spacing.vertical_scale
    else:
        line_height = min(line_height, (baseline - cursor) / _ASCENT_FRACTION)
    paragraph.line_height = round(2 * max(line_height, printed.min_line_height * size)) / 2
    paragraph.space_before = spacing.compute_gap(cursor, baseline - _ASCENT_FRACTION * paragraph.line_height)
