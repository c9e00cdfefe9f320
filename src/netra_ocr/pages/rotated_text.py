"""Recognize text that runs up or down its page, such as a rotated table header or a margin reference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

import cv2
import numpy as np

from netra_ocr.pages.blobs import compute_union_box, erase_rules, find_centers_inside, group_boxes
from netra_ocr.pages.candidates import (
    MIN_TEXT_PROBABILITY,
    ZEROS,
    Candidate,
    RecognizeLines,
    get_bounds,
    is_confident_word,
)
from netra_ocr.pages.detection.types import Detection, Detector, ImageArray, LineGeometry
from netra_ocr.pages.foreground import Boxes, ForegroundMask, find_components
from netra_ocr.pages.layout.elements import LayoutBox

__all__ = ["VerticalTextFinder"]

# All lengths are in line heights of the page's horizontal text.
_MIN_COMPONENT_SIZE = 0.12
_MAX_COMPONENT_SIZE = 3
_MAX_MARK_GAP = 0.2
_MAX_WORD_GAP = 0.7
_MIN_STRIP_WIDTH = 0.2
_MIN_DETECTED_STRIP_HEIGHT = 0.45
_MIN_STRIP_HEIGHT = 1.2
_TILE_MARGIN = 1
_ROW_TOLERANCE = 0.25
_MIN_ENTRY_GAP = 0.25
# The neighborhood of a vertical line in which short words are sought, and the gap between the parts of one.
_ROW_MARGIN = 1.5
_MAX_PEER_DISTANCE = 15
_MAX_STACK_GAP = 0.45
_MIN_STRIP_WIDTH_PIXELS = 6
# In heights of a vertical line.
_MAX_SPACE_WIDTH = 1.5
_MIN_ENTRY_TEXT_PROBABILITY = 0.98
# A strip in which the detector saw no vertical text needs this shape, and accepted lines may cover this much of it.
_MIN_STRIP_ASPECT_RATIO = 1.5
_MIN_COMPONENT_COUNT = 3
_MAX_COVERED_FRACTION = 0.6
# The search of such strips ends after this many that were not text.
_MAX_FAILURE_COUNT = 3
# A horizontal line is certainly one if it has this confidence and aspect ratio.
_MIN_RELIABLE_CONFIDENCE = 0.8
_MIN_RELIABLE_ASPECT_RATIO = 1.3
# Ornaments are recognized as repeated circles and strokes, so a line needs other characters too.
_SYMMETRIC_CHARACTERS = frozenset(ZEROS + "1lIi8")
_MIN_CHARACTER_COUNT = 3
_MIN_DETECTED_CHARACTER_COUNT = 2
# In letters and digits per line height. The recognizer can be confident of a few characters in a long ornament.
_MIN_CHARACTER_DENSITY = 0.7
_MIN_CONFIDENCE = 0.85
_MIN_DETECTED_CONFIDENCE = 0.75
# The mean confidence that a line must gain from another direction.
_MIN_DIRECTION_GAIN = 0.08


@dataclass(frozen=True)
class VerticalTextFinder:
    """Finds vertical text in strips of foreground that no reliable line covers.

    Args:
        image: The orientation-corrected RGB page.
        foreground: Its mask.
        detection: Its ruling lines, figures and vertical text kernels.
        line_height: The typical height of its horizontal lines, in pixels.
        detector: Run on each strip after a quarter turn.
        recognize: Crops and recognizes lines of `image`.
    """

    image: ImageArray
    foreground: ForegroundMask
    detection: Detection
    line_height: float
    detector: Detector
    recognize: RecognizeLines

    def recover(self, accepted: Sequence[Candidate]) -> list[Candidate]:
        """Return the vertical lines. `accepted` are the horizontal lines that pass the noise filter."""
        vertical = self._recover_vertical_lines(accepted)
        if vertical:
            vertical = self._join_collinear_lines(vertical + self._recover_short_words(accepted, vertical))
        return vertical

    def _recover_vertical_lines(self, accepted: Sequence[Candidate]) -> list[Candidate]:
        # The detector may have taken single glyphs of vertical text for short horizontal lines.
        reliable = [line for line in accepted if _is_reliable(line)]
        row_ys = np.array([line.box.center_y for line in reliable])
        unreliable = []
        for line in filterfalse(_is_reliable, accepted):
            if self._is_row_entry(line, row_ys):
                reliable.append(line)
            else:
                unreliable.append(line)
        components = self._find_components(reliable)
        recovered = []
        failure_count = 0
        for strip in self._find_strips(components, _MAX_MARK_GAP):
            is_detected = self._has_vertical_kernel(strip)
            if not is_detected and (
                failure_count >= _MAX_FAILURE_COUNT or not self._resembles_vertical_text(strip, components, unreliable)
            ):
                continue
            trimmed = self._trim_row_entry(strip, components, row_ys)
            lines = self._recognize_strip(trimmed, is_detected)
            replaced = [line for line in unreliable if trimmed.contains(line.box.center_x, line.box.center_y)]
            if _sum_confidences(lines) > _sum_confidences(replaced):
                recovered += lines
            elif not is_detected:
                failure_count += 1
        return recovered

    def _recover_short_words(self, accepted: Sequence[Candidate], vertical: list[Candidate]) -> list[Candidate]:
        """Try the direction of each of `vertical` on the rest of its row. A stacked Khmer word is wider than long."""
        components = self._find_components([*filter(is_confident_word, accepted), *vertical])
        margin = _ROW_MARGIN * self.line_height
        reach = _MAX_PEER_DISTANCE * self.line_height
        boxes = [line.box for line in vertical]
        rows = [LayoutBox(box.x0 - reach, box.y0 - margin, box.x1 + reach, box.y1 + margin) for box in boxes]
        recovered = []
        for strip in self._find_strips(components[find_centers_inside(components, rows)], _MAX_STACK_GAP):
            replaced = [line for line in accepted if strip.contains(line.box.center_x, line.box.center_y)]
            min_confidence = min((line.mean_confidence for line in replaced), default=0) + _MIN_DIRECTION_GAIN
            if min_confidence >= 1:
                continue
            peer = min(vertical, key=lambda line: abs(line.box.center_x - strip.center_x))
            geometry = _create_upward_line(strip)
            (line,) = self.recognize([geometry if peer.geometry.tangent[1] < 0 else geometry.reverse()])
            if line.mean_confidence > max(min_confidence, _MIN_CONFIDENCE) and _is_legible(line, is_detected=True):
                recovered.append(replace(line, is_verified=True))
        return recovered

    def _is_row_entry(self, line: Candidate, row_ys: np.ndarray) -> bool:
        """Whether `line` is a lone number in a row of horizontal text, as under the header of an unruled column."""
        is_number = line.alphanumeric_count > 0 and all(
            character.isdecimal() or character in ZEROS for character in line.result.text
        )
        if not is_number or line.result.text_probability < _MIN_ENTRY_TEXT_PROBABILITY:
            return False
        return bool((np.abs(row_ys - line.box.center_y) < _ROW_TOLERANCE * self.line_height).any())

    def _trim_row_entry(self, strip: LayoutBox, components: Boxes, row_ys: np.ndarray) -> LayoutBox:
        """Return `strip` without an undetected lone number at its bottom."""
        members = components[find_centers_inside(components, [strip])]
        words = sorted(group_boxes(members, strip.width, _MIN_ENTRY_GAP * self.line_height), key=lambda box: box.y1)
        if len(words) < 2 or words[-1].height > self.line_height:
            return strip
        last = words[-1]
        centerline = np.array([[last.x0, last.center_y], [last.x1, last.center_y]])
        (entry,) = self.recognize([LineGeometry(centerline, last.height / 2, last.height / 2)])
        return compute_union_box(words[:-1]) if self._is_row_entry(entry, row_ys) else strip

    def _join_collinear_lines(self, lines: list[Candidate]) -> list[Candidate]:
        """Recognize as one the vertical lines that only a wide space separates."""
        joined: list[Candidate] = []
        for line in sorted(lines, key=lambda line: line.box.y0):
            upper = next((other for other in joined if self._is_collinear(other, line)), None)
            if upper is not None:
                geometry = _create_upward_line(compute_union_box([upper.box, line.box]))
                (whole,) = self.recognize([geometry if line.geometry.tangent[1] < 0 else geometry.reverse()])
                has_all_text = whole.alphanumeric_count >= upper.alphanumeric_count + line.alphanumeric_count
                if has_all_text and _is_legible(whole, is_detected=False):
                    joined.remove(upper)
                    line = replace(whole, is_verified=True)
            joined.append(line)
        return joined

    def _is_collinear(self, upper: Candidate, lower: Candidate) -> bool:
        height = max(upper.geometry.height, lower.geometry.height)
        x = lower.box.center_x
        if upper.geometry.tangent @ lower.geometry.tangent < 0 or not upper.box.x0 < x < upper.box.x1:
            return False
        if lower.box.y0 - upper.box.y1 > _MAX_SPACE_WIDTH * height:
            return False
        return not any(
            rule[0, 0] < x < rule[1, 0] and upper.box.center_y < np.interp(x, *rule.T) < lower.box.center_y
            for rule in self.detection.horizontal_rules
        )

    def _find_components(self, reliable: list[Candidate]) -> Boxes:
        residual = self.foreground.erase_lines(line.geometry for line in reliable)
        erase_rules(residual, self.detection.horizontal_rules + self.detection.vertical_rules, self.line_height)
        components = find_components(residual)
        sizes = components[:, 2:].max(axis=1) / self.line_height
        return components[(sizes >= _MIN_COMPONENT_SIZE) & (sizes < _MAX_COMPONENT_SIZE)]

    def _find_strips(self, components: Boxes, max_mark_gap: float) -> list[LayoutBox]:
        """Group `components` from top to bottom, and return the groups that can hold a word, tallest first."""
        height = self.line_height
        transposed = group_boxes(components[:, [1, 0, 3, 2]], _MAX_WORD_GAP * height, max_mark_gap * height)
        min_width = max(_MIN_STRIP_WIDTH * height, _MIN_STRIP_WIDTH_PIXELS)
        strips = [LayoutBox(box.y0, box.x0, box.y1, box.x1) for box in transposed]
        strips = [box for box in strips if box.width >= min_width and box.height > _MIN_DETECTED_STRIP_HEIGHT * height]
        return sorted(strips, key=lambda strip: -strip.height)

    def _has_vertical_kernel(self, strip: LayoutBox) -> bool:
        return any(strip.contains(*endpoints.mean(axis=0)) for endpoints in self.detection.vertical_kernels)

    def _resembles_vertical_text(self, strip: LayoutBox, components: Boxes, unreliable: list[Candidate]) -> bool:
        if strip.height < max(_MIN_STRIP_HEIGHT * self.line_height, _MIN_STRIP_ASPECT_RATIO * strip.width):
            return False
        if any(get_bounds(points).contains(strip.center_x, strip.center_y) for points in self.detection.figures):
            return False
        members = components[find_centers_inside(components, [strip])]
        if len(members) < _MIN_COMPONENT_COUNT:
            return False
        # A column of lone digits is a strip too.
        legible_boxes = [line.box for line in unreliable if line.result.text_probability > MIN_TEXT_PROBABILITY]
        return bool(find_centers_inside(members, legible_boxes).mean() < _MAX_COVERED_FRACTION)

    def _recognize_strip(self, strip: LayoutBox, is_detected: bool) -> list[Candidate]:
        """Return the legible lines of `strip`, in the direction that gives the higher confidence."""
        geometries = self._detect_upward_lines(strip)
        if len(geometries) == 1 or (is_detected and not geometries):
            # The foreground gives the extent of a single line more precisely than the detector.
            geometries = [_create_upward_line(strip)]
        upward = self.recognize(geometries)
        downward = self.recognize([geometry.reverse() for geometry in geometries])
        lines = max(
            upward, downward, key=lambda lines: sum(line.mean_confidence * line.geometry.length for line in lines)
        )
        return [replace(line, is_verified=True) for line in lines if _is_legible(line, is_detected)]

    def _detect_upward_lines(self, strip: LayoutBox) -> list[LineGeometry]:
        """Run the detector on `strip` after a clockwise quarter turn. The lines are in pixels of the page."""
        margin = _TILE_MARGIN * self.line_height
        left = max(round(strip.x0 - margin), 0)
        top = max(round(strip.y0 - margin), 0)
        tile = self.image[top : round(strip.y1 + margin), left : round(strip.x1 + margin)]
        lines = []
        for line in self.detector(cv2.rotate(tile, cv2.ROTATE_90_CLOCKWISE)).lines:
            xs, ys = line.centerline.T
            centerline = np.stack([left + ys, top + len(tile) - xs], axis=1)
            if strip.contains(*centerline.mean(axis=0)):
                lines.append(replace(line, centerline=centerline))
        return lines


def _create_upward_line(strip: LayoutBox) -> LineGeometry:
    centerline = np.array([[strip.center_x, strip.y1], [strip.center_x, strip.y0]])
    return LineGeometry(centerline, strip.width / 2, strip.width / 2)


def _is_reliable(line: Candidate) -> bool:
    is_wide = line.geometry.length > _MIN_RELIABLE_ASPECT_RATIO * line.geometry.height
    return is_wide and line.alphanumeric_count > 1 and line.mean_confidence > _MIN_RELIABLE_CONFIDENCE


def _is_legible(line: Candidate, is_detected: bool) -> bool:
    """Whether `line` is text. The thresholds are lower if the detector saw vertical text there."""
    characters = {character for character in line.result.text if character.isalnum()}
    if len(characters) == 1 or characters <= _SYMMETRIC_CHARACTERS:
        return False
    if line.alphanumeric_count < _MIN_CHARACTER_DENSITY * line.geometry.length / line.geometry.height:
        return False
    if is_detected:
        has_length = line.alphanumeric_count >= _MIN_DETECTED_CHARACTER_COUNT
        return has_length and line.mean_confidence > _MIN_DETECTED_CONFIDENCE
    return line.alphanumeric_count >= _MIN_CHARACTER_COUNT and line.mean_confidence > _MIN_CONFIDENCE


def _sum_confidences(lines: Sequence[Candidate]) -> float:
    return sum(line.total_confidence for line in lines)
