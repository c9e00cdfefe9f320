"""Make the recognized lines the text that is extracted from a PDF page."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pikepdf
from pikepdf import Name

from netra_ocr.document import Page, PageSource, TextLine
from netra_ocr.exporters.pdf.annotations import blank_annotation_text
from netra_ocr.exporters.pdf.content import TextSelection, edit_page_text
from netra_ocr.exporters.pdf.excerpts import MAX_EXCERPT_PAGE_COUNT, create_excerpt
from netra_ocr.exporters.pdf.fonts import FontFactory
from netra_ocr.exporters.pdf.geometry import compute_transform
from netra_ocr.exporters.pdf.text_runs import format_run
from netra_ocr.pages.pdf.embedded_confirmation import DRAWN_BULLET, is_well_formed
from netra_ocr.pages.pdf.embedded_glyphs import EmbeddedText, Glyph, extract_embedded_text
from netra_ocr.pages.pdf.embedded_lines import MIN_DIRECTION_COSINE, assign_glyphs, compute_direction, join_glyphs
from netra_ocr.tokenization.normalization import normalize

__all__ = ["LayerPage", "add_text_layer"]


@dataclass(frozen=True)
class LayerPage:
    """A page of the output, and the recognized page and lines that it shows."""

    pdf_page: pikepdf.Page
    page: Page
    lines: Sequence[TextLine]
    is_from_pdf: bool


def add_text_layer(pdf: pikepdf.Pdf, pages: Sequence[LayerPage]) -> None:
    """Make the lines of `pages` the text that is extracted from them, without changing how they look."""
    fonts = FontFactory(pdf)
    for batch in itertools.batched(pages, MAX_EXCERPT_PAGE_COUNT):
        indices = [index for index, item in enumerate(batch) if _needs_source_text(pdf, item)]
        copies = dict(zip(indices, create_excerpt(pdf, [batch[index].pdf_page for index in indices]), strict=True))
        for index, item in enumerate(batch):
            _add_page_text(pdf, item, copies.get(index), fonts)
    fonts.glyphless_font.finalize()


def _needs_source_text(pdf: pikepdf.Pdf, item: LayerPage) -> bool:
    is_tagged = Name.StructParents in item.pdf_page.obj and Name.StructTreeRoot in pdf.Root
    return item.is_from_pdf and (is_tagged or any(line.embedded for line in item.lines))


def _add_page_text(pdf: pikepdf.Pdf, item: LayerPage, copy: PageSource | None, fonts: FontFactory) -> None:
    """`copy` is the page before any change, whose own text is kept for the embedded lines."""
    transform = compute_transform(item.pdf_page, item.page)
    format_line = partial(format_run, transform=transform, font=fonts.glyphless_font)
    selection = None
    if copy is not None:
        embedded = extract_embedded_text(copy, item.page.width, item.page.height)
        if embedded.glyphs:
            selection = _select_source_text(embedded, item.lines, format_line)
    edit_page_text(pdf, item.pdf_page, filter(None, map(format_line, item.lines)), selection, fonts)
    blank_annotation_text(pdf, item.pdf_page, item.lines, transform, fonts)


def _select_source_text(
    embedded: EmbeddedText, lines: Sequence[TextLine], format_line: Callable[[TextLine], str]
) -> TextSelection:
    """Choose the text objects to keep, and put the run of every other line where its source text was drawn.

    The extraction order is then still the reading order, and the runs are inside the source's structure tags.
    """
    assigned = assign_glyphs(embedded.glyphs, lines)
    kept_lines = _find_kept_lines(embedded.glyphs, lines, assigned)
    selection = TextSelection(embedded.object_count, set(embedded.space_indices))
    anchor_index = -1
    for line_index, glyphs in enumerate(assigned):
        indices = _collect_object_indices(glyphs)
        anchor_index = max(indices, default=anchor_index)
        if line_index in kept_lines:
            selection.kept_indices |= indices
            selection.continuation_indices |= indices - {min(indices)}
        elif run := format_line(lines[line_index]):
            selection.insertions.setdefault(anchor_index, []).append(run)
    if kept_lines:
        selection.crosswise_indices = _find_crosswise_objects(embedded.glyphs, lines, assigned)
    return selection


def _collect_object_indices(glyphs: Iterable[Glyph]) -> set[int]:
    return {index for glyph in glyphs for index in glyph.object_indices}


def _find_kept_lines(glyphs: list[Glyph], lines: Sequence[TextLine], assigned: list[list[Glyph]]) -> set[int]:
    """Return the indices of the embedded lines that the source's text objects already give exactly."""
    kept_lines = set()
    for line_index, (line, line_glyphs) in enumerate(zip(lines, assigned, strict=True)):
        is_extractable = line.embedded and all(glyph.is_extractable for glyph in line_glyphs)
        if is_extractable and _is_source_text(line, join_glyphs(line_glyphs)):
            kept_lines.add(line_index)

    # An object is kept whole or not at all, so a line that shares one with other text cannot be kept either.
    while True:
        kept_ids = {id(glyph) for line_index in kept_lines for glyph in assigned[line_index]}
        blanked_indices = _collect_object_indices(glyph for glyph in glyphs if id(glyph) not in kept_ids)
        mixed_lines = {index for index in kept_lines if blanked_indices & _collect_object_indices(assigned[index])}
        if not mixed_lines:
            return kept_lines
        kept_lines -= mixed_lines


def _is_source_text(line: TextLine, source_text: str) -> bool:
    """Return whether `line` is unedited, and differs from `source_text` at most by normalization and a drawn bullet."""
    if not source_text:
        return False
    if line.text == source_text:
        return True
    normalized = normalize(source_text)
    return line.text in {normalized, DRAWN_BULLET + normalized} and is_well_formed(source_text)


def _find_crosswise_objects(glyphs: list[Glyph], lines: Sequence[TextLine], assigned: list[list[Glyph]]) -> set[int]:
    """Return the visible objects that run across the page's lines. No recognized text replaces them."""
    direction = np.median([compute_direction(line) for line in lines], axis=0)
    assigned_ids = {id(glyph) for line_glyphs in assigned for glyph in line_glyphs}
    crosswise = []
    others = []
    for glyph in glyphs:
        is_unrecognized = glyph.is_visible and id(glyph) not in assigned_ids
        if is_unrecognized and direction @ glyph.direction <= MIN_DIRECTION_COSINE:
            crosswise.append(glyph)
        else:
            others.append(glyph)
    return _collect_object_indices(crosswise) - _collect_object_indices(others)
