"""The text layer of one PDF page, as the page pipeline uses it."""

from collections.abc import Sequence

from netra_ocr.document import PageSource, TextLine
from netra_ocr.pages.candidates import Candidate
from netra_ocr.pages.pdf.embedded_confirmation import EmbeddedTextConfirmer
from netra_ocr.pages.pdf.embedded_lines import assign_glyphs
from netra_ocr.pages.pdf.embedded_proposals import LineProposal, propose_lines

__all__ = ["EmbeddedPage"]


class EmbeddedPage:
    """Confirms recognized lines by a page's embedded text, and proposes lines for the text that none covers.

    Args:
        confirmer: Compares embedded text with the pixels.
        page_source: The PDF page.
        width: The width of its image, in pixels.
        height: The height of its image.
    """

    def __init__(self, confirmer: EmbeddedTextConfirmer, page_source: PageSource, width: int, height: int) -> None:
        # Imported here so that recognizing images does not load PDFium.
        from netra_ocr.pages.pdf.embedded_glyphs import extract_embedded_text

        self._confirmer = confirmer
        self._glyphs = extract_embedded_text(page_source, width, height).glyphs

    def revise_lines(self, lines: Sequence[TextLine], candidates: Sequence[Candidate]) -> None:
        """Change in place each of `lines`, which were made from `candidates`, where its embedded text is confirmed."""
        for line, candidate, glyphs in zip(lines, candidates, assign_glyphs(self._glyphs, lines), strict=True):
            self._confirmer.revise_line(line, glyphs, candidate.result, candidate.crop)

    def propose_lines(self, lines: Sequence[TextLine]) -> list[LineProposal]:
        """Return the regions of the visible glyphs that are in none of `lines`."""
        return propose_lines(self._glyphs, lines)

    def revise_proposed_line(self, proposal: LineProposal, line: TextLine, candidate: Candidate) -> None:
        """Change `line`, which was recognized in the region of `proposal`, as `revise_lines` does."""
        self._confirmer.revise_line(line, proposal.glyphs, candidate.result, candidate.crop)
