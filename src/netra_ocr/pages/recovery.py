"""Run the passes that find what the first detection missed, and merge their lines into it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

import numpy as np

from netra_ocr.pages.blobs import erase_rules, find_centers_inside
from netra_ocr.pages.candidates import (
    Candidate,
    RecognizeLines,
    get_bounds,
    get_line_height,
    is_confident_word,
    is_text,
)
from netra_ocr.pages.detection.multiscale import (
    detect_small_text,
    get_min_line_height,
    may_have_small_text,
    recover_large_text,
)
from netra_ocr.pages.detection.types import Detection, Detector, ImageArray, LineGeometry, Points
from netra_ocr.pages.foreground import Boxes, ForegroundMask, find_components
from netra_ocr.pages.inverted_text import recover_inverted_lines
from netra_ocr.pages.layout.elements import LayoutBox
from netra_ocr.pages.line_extension import extend_lines
from netra_ocr.pages.missed_lines import recognize_missed_lines
from netra_ocr.pages.rotated_text import VerticalTextFinder
from netra_ocr.pages.short_text import ShortTextFinder

__all__ = ["TextRecovery"]

# A recovered line replaces a line or a figure that has this fraction of its area, or foreground, inside it.
_MIN_REPLACED_OVERLAP = 0.6
_MIN_REPLACED_FOREGROUND = 0.85
# Inside a large line's box, a confident word below this fraction of its height is other text, and is kept.
_MAX_INSET_HEIGHT = 0.25
_MIN_CONFIDENCE = 0.8
# In `total_confidence`: a large line must beat a single detection by this much, and may trail several by as much.
_REPLACEMENT_MARGIN = 0.5
# In line heights. A short detection clips its glyph if a vertical margin multiplies its foreground by the ratio below.
_MAX_SHORT_LENGTH = 2
_CLIPPING_MARGIN = 0.3
_MAX_CLIPPED_FOREGROUND_RATIO = 1.25
# A figure with less foreground than this is a line drawing, which may have labels.
_MAX_DRAWING_DENSITY = 0.08


@dataclass(frozen=True)
class TextRecovery:
    """Recovers large text, small text, rotated text, short text, the ends of lines and missed lines, in that order.

    Args:
        image: The orientation-corrected RGB page.
        foreground: Its mask.
        detector: Run again on a pyramid and on tiles.
        recognize: Crops and recognizes lines of `image`.
        is_allowed: Whether a text may be output.
    """

    image: ImageArray
    foreground: ForegroundMask
    detector: Detector
    recognize: RecognizeLines
    is_allowed: Callable[[str], bool]

    def run(
        self, detection: Detection, candidates: list[Candidate]
    ) -> tuple[Detection, list[Candidate], list[LineGeometry]]:
        """Run every pass.

        Returns:
            `detection` without the figures and ruling lines that were text, `candidates` with the recovered lines,
            and the rows of glyphs that gave no text.
        """
        if large_lines := recover_large_text(self.image, detection, self.detector, self.recognize):
            detection = _remove_covered_shapes(detection, large_lines, self.foreground)
            candidates = _merge_large_lines(candidates, large_lines)

        figures = [get_bounds(points) for points in detection.figures]
        line_height = get_line_height(candidates)
        accepted = [candidate for candidate in candidates if is_text(candidate, figures, line_height)]
        if small_lines := self._recover_small_text(accepted, figures, line_height):
            candidates = _replace_covered_lines(candidates, small_lines)
            line_height = get_line_height(candidates)
            accepted = [candidate for candidate in candidates if is_text(candidate, figures, line_height)]

        if not accepted or not line_height:
            return detection, candidates, []

        finder = VerticalTextFinder(self.image, self.foreground, detection, line_height, self.detector, self.recognize)
        if rotated_lines := finder.recover(accepted) + recover_inverted_lines(candidates, self.recognize):
            detection = _remove_covered_shapes(detection, rotated_lines, self.foreground)
            candidates = _replace_covered_lines(candidates, rotated_lines)
            accepted = _replace_covered_lines(accepted, rotated_lines)

        if short_lines := self._recover_short_text(detection, accepted, line_height):
            candidates = _replace_covered_lines(candidates, short_lines)
            accepted = _replace_covered_lines(accepted, short_lines)

        components = self._find_uncovered_components(detection, accepted, line_height)
        horizontal = [line for line in accepted if line.geometry.is_horizontal]
        if extended_lines := extend_lines(horizontal, components, detection, self.recognize):
            candidates = _replace_covered_lines(candidates, extended_lines)
            components = components[~find_centers_inside(components, [line.box for line in extended_lines])]

        missed_lines, illegible_rows = recognize_missed_lines(
            self.foreground, components, line_height, detection.skew, self.recognize
        )
        if missed_lines:
            components = components[~find_centers_inside(components, [line.box for line in missed_lines])]
            extended_lines = extend_lines(missed_lines, components, detection, self.recognize)
            missed_lines = _replace_covered_lines(missed_lines, extended_lines)
        return detection, _replace_covered_lines(candidates, missed_lines), illegible_rows

    def _recover_short_text(
        self, detection: Detection, accepted: list[Candidate], line_height: float
    ) -> list[Candidate]:
        rotated = [line for line in accepted if not line.geometry.is_horizontal]
        anchors = [
            line for line in accepted if line not in rotated and not self._needs_reexamination(line, line_height)
        ]
        if not anchors:
            return []
        residual = self.foreground.erase_lines(line.geometry for line in anchors + rotated)
        finder = ShortTextFinder(self.foreground, detection, anchors, line_height)
        return finder.recover(residual, self.recognize, self.is_allowed)

    def _find_uncovered_components(self, detection: Detection, accepted: list[Candidate], line_height: float) -> Boxes:
        """Return the connected components outside the accepted lines, the ruling lines and the figures."""
        residual = self.foreground.erase_lines(line.geometry for line in accepted)
        erase_rules(residual, detection.horizontal_rules + detection.vertical_rules, line_height)
        components = find_components(residual)
        return components[~find_centers_inside(components, map(get_bounds, detection.figures))]

    def _needs_reexamination(self, line: Candidate, line_height: float) -> bool:
        """Whether a short detection may be a misrecognized dash, or only the upper or lower part of a digit."""
        if line.geometry.length > _MAX_SHORT_LENGTH * line_height or line.alphanumeric_count > 1:
            return False
        if line.alphanumeric_count == 0:
            return True
        box = line.box
        margin = _CLIPPING_MARGIN * line_height
        inner_count = self.foreground.count_pixels(box.x0, box.y0, box.x1, box.y1)
        outer_count = self.foreground.count_pixels(box.x0, box.y0 - margin, box.x1, box.y1 + margin)
        return outer_count > _MAX_CLIPPED_FOREGROUND_RATIO * inner_count

    def _recover_small_text(
        self, accepted: list[Candidate], figures: list[LayoutBox], line_height: float
    ) -> list[Candidate]:
        if not may_have_small_text(self.image, line_height):
            return []
        min_height = get_min_line_height(self.image)
        reliable = [line for line in accepted if line.geometry.height > min_height or is_confident_word(line)]
        residual = self.foreground.erase_lines(line.geometry for line in reliable)
        components = self._exclude_dense_figures(find_components(residual), figures)
        geometries = detect_small_text(self.image, residual, components, self.detector, line_height).lines
        return [
            line
            for line in self.recognize(geometries)
            if line.mean_confidence > _MIN_CONFIDENCE
            and line.alphanumeric_count > 1
            and all(line.box.compute_overlap_ratio(other.box) < 1 - _MIN_REPLACED_OVERLAP for other in reliable)
        ]

    def _exclude_dense_figures(self, components: Boxes, figures: Sequence[LayoutBox]) -> Boxes:
        for figure in figures:
            pixel_count = self.foreground.count_pixels(figure.x0, figure.y0, figure.x1, figure.y1)
            if pixel_count > _MAX_DRAWING_DENSITY * figure.width * figure.height:
                x, y = components[:, :2].T
                components = components[(x < figure.x0) | (x > figure.x1) | (y < figure.y0) | (y > figure.y1)]
        return components


def _replace_covered_lines(candidates: list[Candidate], new_lines: list[Candidate]) -> list[Candidate]:
    """Return `candidates` without those whose center is inside one of `new_lines`, followed by `new_lines`."""
    # The bounding box of a skewed line also contains parts of its neighbors, so the outline decides.
    uncovered = []
    for old in candidates:
        center = old.geometry.center
        if not any(new.box.contains(*center) and new.geometry.contains(center) for new in new_lines):
            uncovered.append(old)
    return uncovered + new_lines


def _merge_large_lines(candidates: list[Candidate], large_lines: list[Candidate]) -> list[Candidate]:
    """Replace the fragments of each large line, unless their total confidence is higher."""
    for large in large_lines:
        fragments = [
            old
            for old in candidates
            if old.box.compute_overlap_ratio(large.box) > _MIN_REPLACED_OVERLAP
            and not (old.geometry.height < _MAX_INSET_HEIGHT * large.geometry.height and is_confident_word(old))
        ]
        others = [old for old in candidates if old not in fragments]
        if any(large.box.compute_overlap_ratio(old.box) > _MIN_REPLACED_OVERLAP for old in others):
            continue
        margin = _REPLACEMENT_MARGIN if len(fragments) == 1 else -_REPLACEMENT_MARGIN
        if large.total_confidence > sum(old.total_confidence for old in fragments) + margin:
            candidates = [*others, large]
    return candidates


def _remove_covered_shapes(detection: Detection, lines: Sequence[Candidate], foreground: ForegroundMask) -> Detection:
    """Remove the figures and ruling lines that are the strokes of large lines."""

    def is_covered(points: Points) -> bool:
        # A ruling line has no area, so the box is grown by one pixel.
        box = get_bounds(np.vstack([points, points + 1]))
        overlapping = [line.box for line in lines if box.compute_overlap_ratio(line.box) > 0]
        if sum(map(box.compute_overlap_ratio, overlapping)) > _MIN_REPLACED_OVERLAP:
            return True
        covered_count = sum(
            foreground.count_pixels(
                max(box.x0, line.x0), max(box.y0, line.y0), min(box.x1, line.x1), min(box.y1, line.y1)
            )
            for line in overlapping
        )
        return covered_count > _MIN_REPLACED_FOREGROUND * foreground.count_pixels(box.x0, box.y0, box.x1, box.y1)

    return replace(
        detection,
        figures=list(filterfalse(is_covered, detection.figures)),
        horizontal_rules=list(filterfalse(is_covered, detection.horizontal_rules)),
        vertical_rules=list(filterfalse(is_covered, detection.vertical_rules)),
    )
