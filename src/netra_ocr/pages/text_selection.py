"""Choose the lines of a page's output, with the evidence of a PDF's text layer if there is one."""

from dataclasses import dataclass, replace

from netra_ocr.pages.blocks import create_text_element
from netra_ocr.pages.candidates import (
    Candidate,
    RecognizeLines,
    get_bounds,
    get_line_height,
    is_confident_word,
    is_text,
)
from netra_ocr.pages.cropping import Cropper
from netra_ocr.pages.detection.types import Detection, LineGeometry
from netra_ocr.pages.layout.elements import TextElement
from netra_ocr.pages.orientation import OrientedPage
from netra_ocr.pages.pdf.embedded_page import EmbeddedPage
from netra_ocr.pages.pdf.embedded_proposals import LineProposal
from netra_ocr.pages.words import add_words

__all__ = ["SelectedLine", "select_lines"]

# The mean cluster confidence that a proposed line needs if its embedded text is not confirmed.
_MIN_UNCONFIRMED_CONFIDENCE = 0.85
_MAX_INVERTED_COSINE = -0.98


@dataclass(frozen=True, eq=False)
class SelectedLine:
    """A line of the output, and the candidate that it was made from."""

    text: TextElement
    candidate: Candidate

    @property
    def is_embedded(self) -> bool:
        return self.text.lines[0].embedded


def select_lines(
    page: OrientedPage,
    detection: Detection,
    candidates: list[Candidate],
    embedded_page: EmbeddedPage | None,
    recognize: RecognizeLines,
) -> list[SelectedLine]:
    """Return the candidates that the text layer confirms or the noise filter accepts, and the lines it adds."""
    lines = [SelectedLine(create_text_element(page, candidate), candidate) for candidate in candidates]
    if embedded_page is not None:
        embedded_page.revise_lines([line.text.lines[0] for line in lines], candidates)
    figures = [get_bounds(points) for points in detection.figures]
    line_height = get_line_height(candidates)
    lines = [line for line in lines if line.is_embedded or is_text(line.candidate, figures, line_height)]
    if embedded_page is not None and not detection.is_final:
        lines = _add_proposed_lines(page, lines, embedded_page, recognize)

    # The crops were padded up to the page's ruling lines, including those that were since found to be text.
    cropper = Cropper(page.image, replace(page.detection, lines=detection.lines))
    for line in lines:
        add_words(page, line.text.lines[0], line.candidate, cropper.compute_grid(line.candidate.geometry))
    return lines


def _add_proposed_lines(
    page: OrientedPage, lines: list[SelectedLine], embedded_page: EmbeddedPage, recognize: RecognizeLines
) -> list[SelectedLine]:
    """Return `lines` with those that are recognized where the text layer has glyphs outside all of them."""
    proposals = embedded_page.propose_lines([line.text.lines[0] for line in lines])
    while proposals:
        fallbacks = []
        geometries = [_convert_geometry(page, proposal.geometry) for proposal in proposals]
        for proposal, candidate in zip(proposals, recognize(geometries), strict=True):
            new_line = SelectedLine(create_text_element(page, candidate), candidate)
            embedded_page.revise_proposed_line(proposal, new_line.text.lines[0], candidate)
            if merged := _merge_proposed_line(lines, proposal, new_line):
                lines = merged
            else:
                fallbacks += proposal.fallbacks
        proposals = fallbacks
    return lines


def _convert_geometry(page: OrientedPage, line: LineGeometry) -> LineGeometry:
    return LineGeometry(page.from_source_coordinates(line.centerline), line.ascent, line.descent)


def _merge_proposed_line(
    lines: list[SelectedLine], proposal: LineProposal, new_line: SelectedLine
) -> list[SelectedLine] | None:
    """Return `lines` with `new_line` in place of its fragments, or None if it is rejected."""
    extended_ids = set(map(id, proposal.extended_lines))
    extended = [line for line in lines if id(line.text.lines[0]) in extended_ids]
    overlapping = [line for line in lines if line not in extended and _overlaps(line.candidate, new_line.candidate)]
    if new_line.is_embedded:
        fragments = [line for line in overlapping if _is_fragment(line, new_line)]
    elif not overlapping and _gains_text(new_line, extended):
        fragments = []
    else:
        return None
    return [*(line for line in lines if line not in extended and line not in fragments), new_line]


def _is_fragment(line: SelectedLine, new_line: SelectedLine) -> bool:
    """Whether `line` was recognized from the glyphs of `new_line`, unlike the text under a watermark."""
    geometry = line.candidate.geometry
    if line.is_embedded or not new_line.candidate.geometry.contains(geometry.center):
        return False
    is_inverted = geometry.tangent @ new_line.candidate.geometry.tangent < _MAX_INVERTED_COSINE
    return bool(is_inverted or line.text.text in new_line.text.text or not is_confident_word(line.candidate))


def _overlaps(first: Candidate, second: Candidate) -> bool:
    if first.box.compute_overlap_ratio(second.box) == 0:
        return False
    return first.geometry.contains(second.geometry.center) or second.geometry.contains(first.geometry.center)


def _gains_text(new_line: SelectedLine, extended: list[SelectedLine]) -> bool:
    """Whether the pixels alone justify a line. Glyphs of a legacy or scrambled font still show where text is."""
    if any(line.is_embedded for line in extended):
        return False
    previous_count = sum(line.candidate.alphanumeric_count for line in extended)
    candidate = new_line.candidate
    return candidate.mean_confidence > _MIN_UNCONFIRMED_CONFIDENCE and candidate.alphanumeric_count > previous_count
