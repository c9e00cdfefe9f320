"""Find rows of glyphs that no line covers. They are recognized if they are legible, and reported otherwise."""

import math
from dataclasses import replace

import numpy as np

from netra_ocr.pages.blobs import find_centers_inside, group_boxes
from netra_ocr.pages.candidates import Candidate, RecognizeLines
from netra_ocr.pages.detection.types import LineGeometry
from netra_ocr.pages.foreground import Boxes, ForegroundMask

__all__ = ["recognize_missed_lines"]

# All lengths are in line heights.
_MIN_COMPONENT_SIZE = 0.12
_MIN_GLYPH_HEIGHT = 0.28
_MAX_ROW_HEIGHT = 1.8
_MIN_ROW_WIDTH = 3
_MAX_WORD_GAP = 0.7
_MAX_MARK_GAP = 0.1
# A row of text has this many glyph-sized components, which span this fraction of its width.
_MIN_GLYPH_COUNT = 6
_MIN_GLYPH_COVERAGE = 0.5
_MIN_ASPECT_RATIO = 3
# Texture and decorative borders continue above or below a row. This is the foreground in margins of this fraction of
# the row's height, relative to the row's own.
_CLEARANCE = 0.3
_MAX_NEIGHBOR_FOREGROUND = 0.15
# The components of an ornament have one width, to within this coefficient of variation.
_MIN_WIDTH_VARIATION = 0.12
_MIN_HIGHLIGHT_HEIGHT = 0.6
_MIN_HIGHLIGHT_FILL_RATIO = 0.65
_MAX_HIGHLIGHT_FILL_RATIO = 0.97
_HIGHLIGHT_TEXT_FRACTION = 0.78
_MIN_CONFIDENCE = 0.85
_MIN_DISTINCT_CHARACTER_COUNT = 3


def recognize_missed_lines(
    foreground: ForegroundMask, components: Boxes, line_height: float, skew: float, recognize: RecognizeLines
) -> tuple[list[Candidate], list[LineGeometry]]:
    """Return the legible rows of `components`, and the positions of the others.

    Args:
        foreground: The page's mask.
        components: The connected components outside the accepted lines, the ruling lines and the figures.
        line_height: The typical height of the accepted lines, in pixels.
        skew: The page's skew, in radians clockwise.
        recognize: Crops and recognizes lines of the page.
    """
    rows = recognize(_find_rows(foreground, components, line_height, skew))
    highlights = recognize(_find_highlights(foreground, components, line_height))
    legible = [replace(line, is_verified=True) for line in rows + highlights if _is_legible(line)]
    return legible, [line.geometry for line in rows if not _is_legible(line)]


def _is_legible(line: Candidate) -> bool:
    characters = set(filter(str.isalnum, line.result.text))
    return line.mean_confidence > _MIN_CONFIDENCE and len(characters) >= _MIN_DISTINCT_CHARACTER_COUNT


def _find_highlights(foreground: ForegroundMask, components: Boxes, line_height: float) -> list[LineGeometry]:
    """Return the filled boxes of one line's height that have holes, which may be light text on a dark background."""
    _, _, widths, heights = components.T
    has_line_shape = (heights > _MIN_HIGHLIGHT_HEIGHT * line_height) & (heights < _MAX_ROW_HEIGHT * line_height)
    has_line_shape &= widths > _MIN_ASPECT_RATIO * heights
    highlights = []
    for x, y, width, height in components[has_line_shape].tolist():
        fill_ratio = foreground.count_pixels(x, y, x + width, y + height) / (width * height)
        if _MIN_HIGHLIGHT_FILL_RATIO < fill_ratio < _MAX_HIGHLIGHT_FILL_RATIO:
            # With its padding, the crop is the box.
            half_height = _HIGHLIGHT_TEXT_FRACTION * height / 2
            inset = height / 2 - half_height
            centerline = np.array([[x + 2 * inset, y + height / 2], [x + width - 2 * inset, y + height / 2]])
            highlights.append(LineGeometry(centerline, half_height, half_height))
    return highlights


def _find_rows(foreground: ForegroundMask, components: Boxes, line_height: float, skew: float) -> list[LineGeometry]:
    # A shear makes the rows horizontal.
    slope = math.tan(skew)
    sheared = components[components[:, 2:].max(axis=1) >= _MIN_COMPONENT_SIZE * line_height]
    sheared[:, 1] -= np.rint(sheared[:, 0] * slope).astype(np.int64)
    glyphs = sheared[sheared[:, 3] > _MIN_GLYPH_HEIGHT * line_height]
    if len(glyphs) < _MIN_GLYPH_COUNT:
        return []
    rows = []
    for box in group_boxes(sheared, _MAX_WORD_GAP * line_height, _MAX_MARK_GAP * line_height):
        min_width = max(_MIN_ROW_WIDTH * line_height, _MIN_ASPECT_RATIO * box.height)
        if box.width < min_width or box.height > _MAX_ROW_HEIGHT * line_height:
            continue
        widths = glyphs[find_centers_inside(glyphs, [box]), 2]
        if len(widths) < _MIN_GLYPH_COUNT or widths.sum() < _MIN_GLYPH_COVERAGE * box.width:
            continue
        centerline = np.array([[x, box.center_y + x * slope] for x in (box.x0, box.x1)])
        row = LineGeometry(centerline, box.height / 2, box.height / 2)
        if widths.std() > _MIN_WIDTH_VARIATION * widths.mean() and _is_isolated(foreground, row):
            rows.append(row)
    return rows


def _is_isolated(foreground: ForegroundMask, row: LineGeometry) -> bool:
    """Whether the margins above and below `row` are nearly blank. It is measured in squares, to follow the slope."""
    inner_count = 0
    outer_count = 0
    margin = _CLEARANCE * row.height
    for x in np.arange(row.centerline[0, 0], row.centerline[-1, 0], row.height).tolist():
        y = float(np.interp(x + row.height / 2, *row.centerline.T))
        top = y - row.ascent
        bottom = y + row.descent
        inner_count += foreground.count_pixels(x, top, x + row.height, bottom)
        outer_count += foreground.count_pixels(x, top - margin, x + row.height, bottom + margin)
    return outer_count - inner_count < _MAX_NEIGHBOR_FOREGROUND * inner_count
