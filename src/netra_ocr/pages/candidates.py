"""A recognized line that may be text or noise, and the filter that decides which."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median

from netra_ocr.pages.detection.types import ImageArray, LineGeometry, Points
from netra_ocr.pages.layout.elements import LayoutBox
from netra_ocr.recognition import LineResult

__all__ = [
    "MIN_TEXT_PROBABILITY",
    "ZEROS",
    "Candidate",
    "RecognizeLines",
    "get_bounds",
    "get_line_height",
    "is_confident_word",
    "is_text",
]

# Aspect ratios. A short line is a character or two; a long line is text however low its confidence.
_MAX_SHORT_ASPECT_RATIO = 2
_MIN_LONG_ASPECT_RATIO = 10
# The mean cluster confidence above which a line is text.
_MIN_CONFIDENCE_IN_FIGURE = 0.8
_MIN_SHORT_CONFIDENCE = 0.55
_MIN_WORD_CONFIDENCE = 0.35
# Short alphanumeric text is also kept above a `text_probability`, unless it is tiny beside the page's lines. Noise
# resembles one character more easily than several, except for a zero, whose probability is always shared.
MIN_TEXT_PROBABILITY = 0.85
_MIN_CHARACTER_TEXT_PROBABILITY = 0.98
_MIN_SHARED_CONFIDENCE = 0.15
ZEROS = "0០Oo"
_MIN_RELATIVE_HEIGHT = 0.4
_MIN_FIGURE_OVERLAP = 0.7
_CONFIDENCE_EXPONENT = 4
_MIN_WORD_LENGTH = 4
_MIN_CONFIDENT_WORD_CONFIDENCE = 0.8


@dataclass(frozen=True, eq=False)
class Candidate:
    """A recognized line, before the noise filter.

    Args:
        geometry: Its position, in pixels of the orientation-corrected page.
        crop: The recognizer's input.
        result: The recognizer's output.
        is_verified: Whether it passed a test that replaces `is_text`.
    """

    geometry: LineGeometry
    crop: ImageArray
    result: LineResult
    is_verified: bool = False

    @cached_property
    def box(self) -> LayoutBox:
        return get_bounds(self.geometry.get_polygon())

    @property
    def total_confidence(self) -> float:
        """Ranks a whole line above its fragments, and a confident result above a longer, low-confidence one."""
        return sum(confidence**_CONFIDENCE_EXPONENT for confidence in self.result.list_confidences())

    @cached_property
    def mean_confidence(self) -> float:
        """The mean confidence of the clusters other than spaces, or 0."""
        confidences = self.result.list_confidences()
        return fmean(confidences) if confidences else 0.0

    @cached_property
    def alphanumeric_count(self) -> int:
        return sum(map(str.isalnum, self.result.text))


RecognizeLines = Callable[[Sequence[LineGeometry]], list[Candidate]]


def get_bounds(points: Points) -> LayoutBox:
    """Return the axis-aligned bounding box of `points`."""
    return LayoutBox(*points.min(axis=0).tolist(), *points.max(axis=0).tolist())


def get_line_height(candidates: Sequence[Candidate]) -> float:
    """Return the median height of the high-confidence lines, weighted by character count, or 0."""
    confident = [candidate for candidate in candidates if candidate.mean_confidence > _MIN_SHORT_CONFIDENCE]
    heights = [candidate.geometry.height for candidate in confident for _ in range(candidate.alphanumeric_count)]
    # `np.median` would import `numpy.ma`, which slows start-up.
    return float(median(heights)) if heights else 0.0


def is_confident_word(candidate: Candidate) -> bool:
    """Return whether `candidate` is too long and too legible to be a fragment of other text."""
    is_long = candidate.alphanumeric_count >= _MIN_WORD_LENGTH
    return is_long and candidate.mean_confidence > _MIN_CONFIDENT_WORD_CONFIDENCE


def is_text(candidate: Candidate, figures: Sequence[LayoutBox], line_height: float) -> bool:
    """Return whether `candidate` is text, as opposed to noise, an ornament or a part of a seal."""
    geometry = candidate.geometry
    if not candidate.result.text:
        return False
    if candidate.is_verified or geometry.length > _MIN_LONG_ASPECT_RATIO * geometry.height:
        return True
    if any(candidate.box.compute_overlap_ratio(figure) > _MIN_FIGURE_OVERLAP for figure in figures):
        return candidate.mean_confidence > _MIN_CONFIDENCE_IN_FIGURE
    is_short = geometry.length < _MAX_SHORT_ASPECT_RATIO * geometry.height
    if is_short and geometry.height > _MIN_RELATIVE_HEIGHT * line_height and _is_probable_text(candidate):
        return True
    min_confidence = _MIN_SHORT_CONFIDENCE if is_short else _MIN_WORD_CONFIDENCE
    return candidate.mean_confidence > min_confidence


def _is_probable_text(candidate: Candidate) -> bool:
    """Whether letters or digits have a high total probability, even if no single one has."""
    result = candidate.result
    if candidate.alphanumeric_count == 0 or candidate.mean_confidence < _MIN_SHARED_CONFIDENCE:
        return False
    if candidate.alphanumeric_count > 1 or any(character in ZEROS for character in result.text):
        return result.text_probability > MIN_TEXT_PROBABILITY
    return result.text_probability > _MIN_CHARACTER_TEXT_PROBABILITY
