"""Recognize one page: orientation correction, text detection, text recognition and layout analysis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from netra_ocr.document import Block
from netra_ocr.pages.blocks import create_blocks, get_corners
from netra_ocr.pages.candidates import Candidate, get_bounds
from netra_ocr.pages.confusables import resolve_confusables
from netra_ocr.pages.cropping import Cropper
from netra_ocr.pages.detection.gutters import split_at_gutters
from netra_ocr.pages.detection.multiscale import detect_page
from netra_ocr.pages.detection.threaded import ThreadedDetector
from netra_ocr.pages.detection.types import Detection, Detector, ImageArray, LineGeometry
from netra_ocr.pages.foreground import ForegroundMask
from netra_ocr.pages.layout.analysis import analyze_layout, load_default_predictor
from netra_ocr.pages.layout.elements import Element, Figure, LayoutBox, TextElement
from netra_ocr.pages.omissions import describe_discarded_lines, describe_illegible_rows
from netra_ocr.pages.orientation import OrientedPage, build_rotation_matrix, correct_orientation
from netra_ocr.pages.pdf.embedded_page import EmbeddedPage
from netra_ocr.pages.recovery import TextRecovery
from netra_ocr.pages.rotated_layout import RotatedLine, arrange_with_rotated_lines
from netra_ocr.pages.text_selection import SelectedLine, select_lines
from netra_ocr.pages.typography import LineCrop, measure_typography
from netra_ocr.recognition.recognizer import Recognizer
from netra_ocr.utils.parallel import parallel_map_batched

__all__ = ["PagePipeline", "PageResult"]

_NO_TEXT_WARNING = "the page is not blank, but no text was recognized on it"
_LINES_IN_FLIGHT_PER_THREAD = 16
# A line at more than this angle to the page's lines is not part of its columns.
_MIN_ALIGNED_COSINE = math.cos(math.radians(25))


@dataclass(frozen=True)
class PageResult:
    """A page's blocks, with the values of `Page.rotation` and `Page.warnings`."""

    blocks: list[Block]
    rotation: int
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PagePipeline:
    """Recognizes a decoded page image.

    Args:
        detector: Finds lines, ruling lines and figures.
        recognizer: Recognizes the lines of the output.
        ctc_recognizer: The same model with the CTC decoder, for the orientation and gutter tests. Unlike the other
            decoders, it is not slower on upside-down lines.
    """

    detector: Detector
    recognizer: Recognizer
    ctc_recognizer: Recognizer

    def load_sessions(self) -> None:
        """Load the models that `recognize` loads on first use, in the order in which it needs them."""
        self.recognizer.load_sessions()
        load_default_predictor()

    def recognize(
        self, image: ImageArray, thread_count: int = 1, embedded_page: EmbeddedPage | None = None
    ) -> PageResult:
        """Recognize an RGB page.

        Args:
            image: The page, in any orientation.
            thread_count: The number of threads that share the detector's forward pass, and then the lines.
            embedded_page: The text layer of the PDF page that `image` shows.
        """
        detector = self.detector
        if isinstance(detector, ThreadedDetector):
            detector = detector.load_detector(thread_count)
        page = correct_orientation(image, partial(detect_page, detector), self.ctc_recognizer)
        cropper = Cropper(page.image, page.detection)
        foreground = ForegroundMask.from_gray(cropper.gray)
        detection, cropper = self._split_columns(page, cropper)

        candidates = _recognize_lines(self.recognizer, cropper, thread_count, detection.lines)
        # Most of the later crops are noise, which would always get a second attempt.
        recognize_lines = partial(_recognize_lines, self.recognizer.without_second_attempt(), cropper, thread_count)
        illegible_rows: list[LineGeometry] = []
        if not detection.is_final:
            recovery = TextRecovery(page.image, foreground, detector, recognize_lines, self.recognizer.allows)
            detection, candidates, illegible_rows = recovery.run(detection, candidates)
        candidates = resolve_confusables(candidates, build_rotation_matrix(detection.skew), self.recognizer.allows)

        lines = select_lines(page, detection, candidates, embedded_page, recognize_lines)
        measure_typography([_get_line_crop(line, cropper) for line in lines])
        blocks = create_blocks(page, _find_layout_elements(page, detection, lines))
        warnings = describe_illegible_rows(page, illegible_rows, lines) + describe_discarded_lines(lines, blocks)
        if not lines and (detection.figures or foreground.has_content()):
            warnings.append(_NO_TEXT_WARNING)
        return PageResult(blocks, page.rotation, warnings)

    def _split_columns(self, page: OrientedPage, cropper: Cropper) -> tuple[Detection, Cropper]:
        """Return the page's detection with its lines split at gutters, and a cropper for those lines."""
        if not page.detection.is_final:
            detection = split_at_gutters(page.image, page.detection, cropper, self.ctc_recognizer.with_positions())
            if len(detection.lines) > len(page.detection.lines):
                return detection, Cropper(page.image, detection)
        return page.detection, cropper


def _recognize_lines(
    recognizer: Recognizer, cropper: Cropper, thread_count: int, lines: Sequence[LineGeometry]
) -> list[Candidate]:
    def recognize_batch(batch: Sequence[LineGeometry]) -> list[Candidate]:
        crops = [cropper.crop(line) for line in batch]
        results = recognizer.recognize_group(crops)
        return [Candidate(line, crop, result) for line, crop, result in zip(batch, crops, results, strict=True)]

    thread_count = max(1, min(thread_count, len(lines)))
    # Longest processing time first, so that the threads finish together.
    indices = sorted(range(len(lines)), key=lambda index: lines[index].length, reverse=True)
    max_in_flight = _LINES_IN_FLIGHT_PER_THREAD * thread_count
    candidates = parallel_map_batched(recognize_batch, [lines[index] for index in indices], max_in_flight, thread_count)
    candidate_by_index = dict(zip(indices, candidates, strict=True))
    return [candidate_by_index[index] for index in range(len(lines))]


def _get_line_crop(line: SelectedLine, cropper: Cropper) -> LineCrop:
    return LineCrop(line.text.lines[0], line.candidate.crop, cropper.compute_grid(line.candidate.geometry))


def _find_layout_elements(page: OrientedPage, detection: Detection, lines: list[SelectedLine]) -> list[Element]:
    """Run layout analysis, which works in deskewed coordinates."""
    deskew_matrix = build_rotation_matrix(detection.skew)
    figure_boxes = [get_bounds(points @ deskew_matrix) for points in detection.figures]
    figures = [Figure(box.x0, box.y0, box.x1, box.y1) for box in figure_boxes]
    horizontal_rules = [endpoints @ deskew_matrix for endpoints in detection.horizontal_rules]
    vertical_rules = [endpoints @ deskew_matrix for endpoints in detection.vertical_rules]
    height, width = page.image.shape[:2]
    page_box = get_bounds(get_corners(LayoutBox(0, 0, width, height)) @ deskew_matrix)
    texts = []
    rotated = []
    for line in lines:
        geometry = line.candidate.geometry
        if (geometry.tangent @ deskew_matrix)[0] > _MIN_ALIGNED_COSINE:
            texts.append(line.text)
        else:
            rotated.append(RotatedLine(line.text, replace(geometry, centerline=geometry.centerline @ deskew_matrix)))

    def analyze(segments: list[TextElement]) -> list[Element]:
        return analyze_layout(segments, figures, horizontal_rules, vertical_rules, page_box)

    return arrange_with_rotated_lines(texts, rotated, vertical_rules, analyze)
