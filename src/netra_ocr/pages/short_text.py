"""Recover the short text that a detector misses: lone digits and dashes in tables, signs, and isolated words."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netra_ocr.pages.blobs import RULE_THICKNESS, compute_union_box, erase_rules, group_boxes
from netra_ocr.pages.candidates import Candidate, RecognizeLines, get_bounds
from netra_ocr.pages.detection.types import Detection, ImageArray, LineGeometry, Points
from netra_ocr.pages.foreground import ForegroundMask, find_components
from netra_ocr.pages.layout.elements import LayoutBox
from netra_ocr.pages.layout.table_grid import Grid, find_grids
from netra_ocr.pages.orientation import build_rotation_matrix
from netra_ocr.recognition import Cluster, LineResult

__all__ = ["ShortTextFinder"]

_DASHES = ("-", "–", "—", "−")
_KHMER_LETTER = re.compile("[\u1780-\u17b3]")
# All lengths are in line heights.
_MIN_COMPONENT_SIZE = 0.15
_MIN_GLYPH_HEIGHT = 0.35
_MAX_GLYPH_HEIGHT = 2.2
_MIN_WORD_SIZE = 0.75
_MIN_CLIPPED_WORD_HEIGHT = 0.5
_MIN_SYLLABLE_WIDTH = 0.35
_MAX_FRAGMENT_WIDTH = 2
_MAX_WORD_WIDTH = 8
_MAX_WORD_DISTANCE = 2
_MIN_ENTRY_HEIGHT = 0.7
_MIN_WORD_CROP_HEIGHT = 1
_MAX_GLYPH_GAP = 0.4
_MAX_MARK_GAP = 0.2
_MAX_DASH_WIDTH = 1.5
_MAX_DASH_THICKNESS = 0.25
_MIN_UNALIGNED_DASH_WIDTH = 0.2
_MAX_SIGN_GAP = 1.0
_ALIGNMENT_TOLERANCE = 0.35
_MAX_ROW_DISTANCE = 20
# The margins that must be blank around a blob. They exclude dashed ruling lines and the marks of neighboring lines.
_CLEARANCE_X = 0.5
_CLEARANCE_Y = 0.12
_DASH_CLEARANCE_Y = 0.3
# The foreground within those margins, relative to the blob's own.
_MAX_NEIGHBOR_FOREGROUND = 0.4
_MIN_DASH_ASPECT_RATIO = 1.6
# In pixels: a dash's width minus its thickness. The aspect ratio of a few pixels of noise is arbitrary.
_MIN_DASH_ELONGATION = 1.8
_MIN_DASH_FILL_RATIO = 0.5
# A glyph is made of strokes. A more solid blob is a blot or a punched hole, unless it is as narrow as a 1.
_MAX_GLYPH_FILL_RATIO = 0.72
_MAX_STROKE_ASPECT_RATIO = 0.45
_MIN_COLUMN_PEERS = 2
# The band around a word's center, as a fraction of its height on each side, that no accepted line may overlap.
_WORD_CORE_FRACTION = 1 / 8
# In radians. A page of short entries gives only a rough estimate of its skew.
_SKEW_ERROR = 0.008
_MIN_TEXT_PROBABILITY = 0.9
# In `total_confidence`: how much a line must gain from the foreground beside it.
_MIN_EXTENSION_GAIN = 0.3
_MIN_SHARED_CONFIDENCE = 0.25
_MIN_SYMBOL_CONFIDENCE = 0.8
# The recognizer has seen few lone dashes, so one that only its shape identifies gets a fixed, reviewable confidence.
_DASH_CONFIDENCE = 0.5


@dataclass(frozen=True)
class ShortTextFinder:
    """Finds text among the connected components that no line covers. A blob is a group of adjacent components.

    Args:
        foreground: The orientation-corrected page's mask.
        detection: Its ruling lines, figures and skew.
        accepted: The lines that are already known to be text.
        line_height: Their typical height, in pixels.
    """

    foreground: ForegroundMask
    detection: Detection
    accepted: Sequence[Candidate]
    line_height: float

    def recover(
        self, residual: ImageArray, recognize: RecognizeLines, is_allowed: Callable[[str], bool]
    ) -> list[Candidate]:
        """Return the text in `residual`, the foreground outside `accepted`. An extended line is returned whole."""
        blobs = self._find_blobs(residual)
        dashes = [blob for blob in blobs if self._is_dash(blob)]
        glyphs = [blob for blob in blobs if self._is_glyph(blob)]
        if not dashes and not glyphs:
            return []
        centerlines = [line.geometry.centerline for line in self.accepted]
        centerlines += [self._get_centerline(blob) for blob in dashes + glyphs]
        peers = np.array([self._deskew_endpoints(centerline) for centerline in centerlines])

        recovered = []
        for line in self.accepted:
            if line.geometry.length < _MAX_FRAGMENT_WIDTH * self.line_height:
                recovered += self._complete_word(line, glyphs, recognize)
        for blob in glyphs:
            is_entry = self._is_entry(blob, peers)
            if is_entry or self._is_word(blob):
                min_height = _MIN_ENTRY_HEIGHT if is_entry else _MIN_WORD_CROP_HEIGHT
                (candidate,) = recognize([self._create_geometry(blob, min_height)])
                if _is_legible(candidate, is_entry):
                    recovered.append(replace(candidate, is_verified=True))
        for blob in dashes:
            if next_line := self._find_line_after(blob):
                recovered += self._prepend_sign(blob, next_line, recognize)
            elif self._is_dash_entry(blob, peers) and is_allowed("-"):
                (candidate,) = recognize([self._create_geometry(blob)])
                recovered.append(_convert_to_dash(candidate))
        return recovered

    def _find_blobs(self, residual: ImageArray) -> list[LayoutBox]:
        """Erase the ruling lines from `residual`, and group its components into words outside the figures."""
        height = self.line_height
        erase_rules(residual, self._horizontal_rules + self.detection.vertical_rules, height)
        boxes = find_components(residual)
        _, _, widths, heights = boxes.T
        has_text_size = np.maximum(widths, heights) >= _MIN_COMPONENT_SIZE * height
        has_text_size &= (heights < _MAX_GLYPH_HEIGHT * height) & (widths < _MAX_WORD_WIDTH * height)
        figures = [get_bounds(points) for points in self.detection.figures]
        blobs = group_boxes(boxes[has_text_size], _MAX_GLYPH_GAP * height, _MAX_MARK_GAP * height)
        return [blob for blob in blobs if not any(figure.contains(blob.center_x, blob.center_y) for figure in figures)]

    def _is_dash(self, blob: LayoutBox) -> bool:
        height = self.line_height
        if blob.width > _MAX_DASH_WIDTH * height or blob.height > _MIN_GLYPH_HEIGHT * height:
            return False
        length, thickness = self.foreground.measure_stroke(blob.x0, blob.y0, blob.x1, blob.y1)
        min_length = max(_MIN_DASH_ASPECT_RATIO * thickness, thickness + _MIN_DASH_ELONGATION)
        if (
            length < min_length
            or thickness > _MAX_DASH_THICKNESS * height
            or self._compute_fill_ratio(blob) < _MIN_DASH_FILL_RATIO
        ):
            return False
        right_clearance = 0.0 if self._find_line_after(blob) else _CLEARANCE_X
        return self._is_isolated(blob, right_clearance, _DASH_CLEARANCE_Y)

    def _is_glyph(self, blob: LayoutBox) -> bool:
        height = self.line_height
        if not _MIN_GLYPH_HEIGHT * height < blob.height < _MAX_GLYPH_HEIGHT * height:
            return False
        if blob.width > _MAX_WORD_WIDTH * height:
            return False
        return (
            self._compute_fill_ratio(blob) <= _MAX_GLYPH_FILL_RATIO
            or blob.width <= _MAX_STROKE_ASPECT_RATIO * blob.height
        )

    def _is_word(self, blob: LayoutBox) -> bool:
        """Whether the blob is a separate line above or below another, which a detector may mistake for marks."""
        # The margins of the lines above and below have erased the marks of a word that touches them.
        min_height = _MIN_CLIPPED_WORD_HEIGHT if self._touches_line(blob) else _MIN_WORD_SIZE
        if blob.width < _MIN_WORD_SIZE * self.line_height or blob.height < min_height * self.line_height:
            return False
        max_distance = _MAX_WORD_DISTANCE * self.line_height
        column = LayoutBox(blob.x0, blob.y0 - max_distance, blob.x1, blob.y1 + max_distance)
        if not any(column.compute_overlap_ratio(line.box) > 0 for line in self.accepted):
            return False
        margin = _MAX_GLYPH_GAP * self.line_height
        half_height = _WORD_CORE_FRACTION * blob.height
        core = LayoutBox(blob.x0 - margin, blob.center_y - half_height, blob.x1 + margin, blob.center_y + half_height)
        if not self._is_isolated(blob, _CLEARANCE_X, 0):
            return False
        return not any(core.compute_overlap_ratio(line.box) > 0 for line in self.accepted)

    def _is_entry(self, blob: LayoutBox, peers: Points) -> bool:
        if not self._is_isolated(blob, _CLEARANCE_X, _CLEARANCE_Y) or self._touches_line(blob):
            return False
        return self._find_cell(blob) is not None or self._is_tabulated(blob, peers)

    def _compute_fill_ratio(self, blob: LayoutBox) -> float:
        return self.foreground.count_pixels(blob.x0, blob.y0, blob.x1, blob.y1) / (blob.width * blob.height)

    def _is_isolated(self, blob: LayoutBox, right_clearance: float, vertical_clearance: float) -> bool:
        """Whether the margins around the blob, as far as they are inside its cell, are nearly blank."""
        height = self.line_height
        left = blob.x0 - _CLEARANCE_X * height
        right = blob.x1 + right_clearance * height
        top = blob.y0 - vertical_clearance * height
        bottom = blob.y1 + vertical_clearance * height
        if cell := self._find_cell(blob):
            inset = RULE_THICKNESS * height / 2
            left = min(max(left, cell.x0 + inset), blob.x0)
            right = max(min(right, cell.x1 - inset), blob.x1)
            top = min(max(top, cell.y0 + inset), blob.y0)
            bottom = max(min(bottom, cell.y1 - inset), blob.y1)
        blob_pixel_count = self.foreground.count_pixels(blob.x0, blob.y0, blob.x1, blob.y1)
        return (
            self.foreground.count_pixels(left, top, right, bottom) - blob_pixel_count
            <= _MAX_NEIGHBOR_FOREGROUND * blob_pixel_count
        )

    def _touches_line(self, blob: LayoutBox) -> bool:
        """Whether the blob is within the crop of an accepted line, which has therefore recognized it."""
        margin_x = _MAX_GLYPH_GAP * self.line_height
        margin_y = _MAX_MARK_GAP * self.line_height
        padded = LayoutBox(blob.x0 - margin_x, blob.y0 - margin_y, blob.x1 + margin_x, blob.y1 + margin_y)
        return any(padded.compute_overlap_ratio(line.box) > 0 for line in self.accepted)

    @cached_property
    def _horizontal_rules(self) -> list[Points]:
        """The horizontal ruling lines except the shortest, since a detector may mistake a long dash for one."""
        min_length = _MAX_DASH_WIDTH * self.line_height
        return [
            endpoints for endpoints in self.detection.horizontal_rules if endpoints[1, 0] - endpoints[0, 0] > min_length
        ]

    @cached_property
    def _deskew_matrix(self) -> Points:
        return build_rotation_matrix(self.detection.skew)

    @cached_property
    def _grids(self) -> list[Grid]:
        horizontal = [endpoints @ self._deskew_matrix for endpoints in self._horizontal_rules]
        vertical = [endpoints @ self._deskew_matrix for endpoints in self.detection.vertical_rules]
        return list(find_grids(horizontal, vertical, self.line_height))

    def _find_cell(self, blob: LayoutBox) -> LayoutBox | None:
        """Return the ruled cell that holds the blob clear of its borders, unlike a fragment of a ruling line."""
        x, y = (np.array([blob.center_x, blob.center_y]) @ self._deskew_matrix).tolist()
        for grid in self._grids:
            if grid.box.contains(x, y):
                cell = grid.cell_box((*grid.locate(x, y), 1, 1))
                if min(x - cell.x0, cell.x1 - x, y - cell.y0, cell.y1 - y) > RULE_THICKNESS * self.line_height:
                    shift_x = blob.center_x - x
                    shift_y = blob.center_y - y
                    return LayoutBox(cell.x0 + shift_x, cell.y0 + shift_y, cell.x1 + shift_x, cell.y1 + shift_y)
        return None

    def _deskew_endpoints(self, centerline: Points) -> tuple[float, float, float]:
        """Return a centerline's left x, right x and center y on the deskewed page."""
        (x0, y0), (x1, y1) = (centerline[[0, -1]] @ self._deskew_matrix).tolist()
        return x0, x1, (y0 + y1) / 2

    def _is_tabulated(self, blob: LayoutBox, peers: Points) -> bool:
        """Whether the blob shares a row with an accepted line, and a column with nearby lines or blobs."""
        x0, x1, y = self._deskew_endpoints(self._get_centerline(blob))
        tolerance = _ALIGNMENT_TOLERANCE * self.line_height
        left_offsets = peers[:, 0] - x0
        right_offsets = peers[:, 1] - x1
        offsets = np.abs([left_offsets, right_offsets, (left_offsets + right_offsets) / 2]).min(axis=0)
        distances = np.abs(peers[:, 2] - y)
        is_near = (distances > 2 * tolerance) & (distances < _MAX_ROW_DISTANCE * self.line_height)
        is_same_row = distances < tolerance + _SKEW_ERROR * np.abs(left_offsets)
        has_row = bool(is_same_row[: len(self.accepted)].any())
        return has_row and int(np.count_nonzero(is_near & (offsets < tolerance))) >= _MIN_COLUMN_PEERS

    def _is_dash_entry(self, blob: LayoutBox, peers: Points) -> bool:
        if self._touches_line(blob):
            return False
        is_wide = blob.width >= _MIN_UNALIGNED_DASH_WIDTH * self.line_height
        return self._is_tabulated(blob, peers) or (is_wide and self._find_cell(blob) is not None)

    def _complete_word(self, line: Candidate, glyphs: list[LayoutBox], recognize: RecognizeLines) -> list[Candidate]:
        """Extend a short line over the glyphs that adjoin it, if that yields more text."""
        start, end = line.geometry.centerline[[0, -1], 0].tolist()
        parts = [
            blob
            for blob in glyphs
            if blob.width > _MIN_SYLLABLE_WIDTH * self.line_height
            and max(blob.x0 - end, start - blob.x1) < _MAX_GLYPH_GAP * self.line_height
            and abs(blob.center_y - line.box.center_y) < _ALIGNMENT_TOLERANCE * self.line_height
        ]
        if not parts:
            return []
        (extended,) = recognize([self._create_geometry(compute_union_box([line.box, *parts]))])
        is_better = extended.total_confidence > line.total_confidence + _MIN_EXTENSION_GAIN
        is_longer = extended.alphanumeric_count > line.alphanumeric_count
        if is_better and is_longer and _is_legible(extended, is_table_entry=False):
            return [replace(extended, is_verified=True)]
        return []

    def _find_line_after(self, blob: LayoutBox) -> Candidate | None:
        """Return the accepted line that starts just right of the blob, with no ruling line between them."""
        for line in self.accepted:
            x, y = line.geometry.centerline[0].tolist()
            is_adjacent = 0 <= x - blob.x1 < _MAX_SIGN_GAP * self.line_height
            if is_adjacent and abs(y - blob.center_y) < _ALIGNMENT_TOLERANCE * line.geometry.height:
                rules = map(get_bounds, self.detection.vertical_rules)
                if not any(rule.y0 < y < rule.y1 and blob.x1 < rule.center_x < x for rule in rules):
                    return line
        return None

    def _prepend_sign(self, blob: LayoutBox, line: Candidate, recognize: RecognizeLines) -> list[Candidate]:
        if line.result.text.startswith(_DASHES):
            return []
        x, y = line.geometry.centerline[0].tolist()
        start = [blob.x0, y + (blob.x0 - x) * math.tan(self.detection.skew)]
        (extended,) = recognize([replace(line.geometry, centerline=np.vstack([start, line.geometry.centerline]))])
        return [replace(extended, is_verified=True)] if extended.result.text.startswith(_DASHES) else []

    def _get_centerline(self, blob: LayoutBox) -> Points:
        rise = blob.width / 2 * math.tan(self.detection.skew)
        return np.array([[blob.x0, blob.center_y - rise], [blob.x1, blob.center_y + rise]])

    def _create_geometry(self, blob: LayoutBox, min_height: float = _MIN_ENTRY_HEIGHT) -> LineGeometry:
        half_height = max(blob.height, min_height * self.line_height) / 2
        return LineGeometry(self._get_centerline(blob), half_height, half_height)


def _is_legible(candidate: Candidate, is_table_entry: bool) -> bool:
    if candidate.mean_confidence < _MIN_SHARED_CONFIDENCE:
        return False
    is_probable = candidate.result.text_probability > _MIN_TEXT_PROBABILITY
    if not is_table_entry:
        # Only Khmer words are stacked so that they resemble marks. Other blobs here are mostly logos and noise.
        return is_probable and len(_KHMER_LETTER.findall(candidate.result.text)) > 1
    return candidate.mean_confidence > _MIN_SYMBOL_CONFIDENCE or (is_probable and candidate.alphanumeric_count > 0)


def _convert_to_dash(candidate: Candidate) -> Candidate:
    """The shape has shown that the candidate is a dash, so the recognizer only chooses which."""
    if candidate.result.text in _DASHES:
        return replace(candidate, is_verified=True)
    result = LineResult("-", _DASH_CONFIDENCE, (Cluster("-", 0, 0, _DASH_CONFIDENCE),))
    return replace(candidate, result=result, is_verified=True)
