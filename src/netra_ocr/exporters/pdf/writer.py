"""Assemble the output from its sources, add the text layer and save it."""

import logging
import os
import secrets
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import pikepdf
from pikepdf import Name

from netra_ocr.document import Block, Document, Page, PageSource
from netra_ocr.errors import DocumentError
from netra_ocr.exporters.line_alignment import move_rejoined_words
from netra_ocr.exporters.options import DEFAULT_EXPORT_OPTIONS, ExportOptions
from netra_ocr.exporters.pdf.bookmarks import Heading, add_bookmarks
from netra_ocr.exporters.pdf.geometry import compute_transform, get_upright_top_left, rotate_upright
from netra_ocr.exporters.pdf.images import create_image_pages
from netra_ocr.exporters.pdf.merge import append_pdf, read_page_labels, write_page_labels
from netra_ocr.exporters.pdf.objects import get_dictionary
from netra_ocr.exporters.pdf.source_files import check_unsigned, open_source_pdf
from netra_ocr.exporters.pdf.subset import keep_pages
from netra_ocr.exporters.pdf.text_layer import LayerPage, add_text_layer
from netra_ocr.pages.pdf.file_integrity import is_pdf
from netra_ocr.pages.pdf.passwords import get_password
from netra_ocr.processing.image_io import describe_source

logger = logging.getLogger(__name__)

# pikepdf raises TypeError for an object of the wrong type, such as an operator inside an array.
_PDF_ERRORS = (pikepdf.PdfError, pikepdf.PasswordError, IndexError, TypeError, RecursionError)


@dataclass
class _OutputPage:
    """A page of the document, and once it has been added to the output, its PDF page and page label."""

    page: Page
    origin: PageSource
    blocks: list[Block]
    is_from_pdf: bool = False
    pdf_page: Any = None
    label: Any = None


@dataclass
class _SourcePdf:
    """One use of a PDF file, and the output pages that come from it by their index in the file."""

    source: Any
    pages: dict[int, _OutputPage] = field(default_factory=dict)


def write(document: Document, file: BinaryIO, options: ExportOptions = DEFAULT_EXPORT_OPTIONS) -> None:
    """Write `document` as a searchable PDF. Its first PDF source is edited, and other sources are merged into it.

    Raises:
        DocumentError: If a page's source is missing, digitally signed or malformed.
    """
    pages = _list_output_pages(document)
    sources = _group_pdf_pages(pages)
    with ExitStack() as stack:
        pdfs = [_prepare_source(source, stack) for source in sources]
        output = pdfs[0] if pdfs else stack.enter_context(pikepdf.new())
        try:
            for source, pdf in zip(sources, pdfs, strict=True):
                pdf_pages = output.pages if pdf is output else append_pdf(output, pdf)
                for page_index, pdf_page in zip(sorted(source.pages), pdf_pages, strict=True):
                    source.pages[page_index].pdf_page = pdf_page

            _append_image_pages(output, [item for item in pages if item.pdf_page is None])
            _reorder_pages(output, [item.pdf_page for item in pages])

            add_text_layer(output, [_create_layer_page(item) for item in pages])
            add_bookmarks(output, [heading for item in pages for heading in _list_headings(item)])
            # This comes last, because it changes the transform from pixels that the steps above compute.
            for item in pages:
                rotate_upright(item.pdf_page, item.page)
            labels = [item.label for item in pages]
            if labels != read_page_labels(output):
                write_page_labels(output, labels)
            _save_output(output, pdfs, [get_password(source.source) for source in sources], file)
        except _PDF_ERRORS as error:
            names = ", ".join(describe_source(source.source) for source in sources)
            raise DocumentError(f"{names}: cannot add a text layer to a malformed PDF ({error})") from error


def _list_output_pages(document: Document) -> list[_OutputPage]:
    pages = []
    for page, blocks in document.group_by_page():
        if page.origin is None:
            raise DocumentError(f"A searchable PDF needs the scan: put {page.source or 'it'} beside the JSON file")
        pages.append(_OutputPage(page, page.origin, blocks))
    return pages


def _group_pdf_pages(pages: list[_OutputPage]) -> list[_SourcePdf]:
    """Group the pages that come from PDFs by file. A page that occurs again starts another use of its file."""
    sources: dict[tuple[str | bytes, int], _SourcePdf] = {}
    occurrences: Counter[tuple[str | bytes, int]] = Counter()
    for item in pages:
        source: Any = item.origin.source
        if not is_pdf(source):
            continue
        item.is_from_pdf = True
        file_key = source if isinstance(source, bytes) else os.path.realpath(source)
        occurrence = occurrences[file_key, item.origin.page_index]
        occurrences[file_key, item.origin.page_index] += 1
        sources.setdefault((file_key, occurrence), _SourcePdf(source)).pages[item.origin.page_index] = item
    return list(sources.values())


def _prepare_source(source: _SourcePdf, stack: ExitStack) -> pikepdf.Pdf:
    """Open `source` until `stack` closes, and reduce it to the pages that the output has."""
    try:
        pdf = stack.enter_context(open_source_pdf(source.source))
        check_unsigned(pdf, source.source)
        _remove_usage_rights(pdf, source)
        labels = read_page_labels(pdf)
        for page_index, item in source.pages.items():
            item.label = labels[page_index]
        keep_pages(pdf, source.pages)
    except _PDF_ERRORS as error:
        raise DocumentError(
            f"{describe_source(source.source)}: cannot add a text layer to a malformed PDF ({error})"
        ) from error
    return pdf


def _remove_usage_rights(pdf: pikepdf.Pdf, source: _SourcePdf) -> None:
    """Remove Adobe's usage rights signature, which is not a person's. Acrobat Reader rejects a stale one."""
    permissions = get_dictionary(pdf.Root, Name.Perms)
    for key in (Name.UR, Name.UR3):
        if key in permissions:
            del permissions[key]
            logger.warning(
                "%s: Acrobat Reader's extended usage rights do not apply to the output", describe_source(source.source)
            )


def _append_image_pages(pdf: pikepdf.Pdf, pages: list[_OutputPage]) -> None:
    groups: list[list[_OutputPage]] = []
    for item in pages:
        if not groups or not _is_later_page_of_same_file(item.origin, groups[-1][-1].origin):
            groups.append([])
        groups[-1].append(item)
    for group in groups:
        pdf_pages = create_image_pages(pdf, [(item.page, item.origin) for item in group])
        for item, pdf_page in zip(group, pdf_pages, strict=True):
            item.pdf_page = pdf_page
            pdf.pages.append(pdf_page)


def _is_later_page_of_same_file(origin: PageSource, previous: PageSource) -> bool:
    return bool(origin.sha256) and origin.sha256 == previous.sha256 and origin.page_index > previous.page_index


def _create_layer_page(item: _OutputPage) -> LayerPage:
    lines = [line for block in item.blocks for line in move_rejoined_words(block)]
    return LayerPage(item.pdf_page, item.page, lines, item.is_from_pdf)


def _list_headings(item: _OutputPage) -> list[Heading]:
    transform = compute_transform(item.pdf_page, item.page)
    return [
        Heading(block.text, block.level, item.pdf_page, get_upright_top_left(block.bbox, item.page, transform))
        for block in item.blocks
        if block.type == "heading"
    ]


def _reorder_pages(pdf: pikepdf.Pdf, pages: list[pikepdf.Page]) -> None:
    """Put the pages of `pdf` in the order of `pages`. They keep their identity, so links to them stay valid."""
    if [page.obj.objgen for page in pdf.pages] == [page.obj.objgen for page in pages]:
        return
    for index in reversed(range(len(pages))):
        del pdf.pages[index]
    for page in pages:
        pdf.pages.append(page)


def _save_output(output: pikepdf.Pdf, sources: list[pikepdf.Pdf], passwords: list[str], file: BinaryIO) -> None:
    min_version = max((pdf.pdf_version for pdf in sources), default="")
    encryption = _select_encryption(output, sources, passwords)
    # pikepdf accepts no decode level together with encryption.
    decode_level = None if encryption else pikepdf.StreamDecodeLevel.none
    output.save(
        file,
        min_version=min_version,
        fix_metadata_version=False,
        stream_decode_level=decode_level,
        encryption=encryption,
        # Object streams are smaller, but a source may conform to a standard that forbids them, such as PDF/A-1.
        object_stream_mode=pikepdf.ObjectStreamMode.preserve if sources else pikepdf.ObjectStreamMode.generate,
    )


def _select_encryption(
    output: pikepdf.Pdf, sources: list[pikepdf.Pdf], passwords: list[str]
) -> pikepdf.Encryption | bool:
    """Return encryption that allows only what every source allows. True keeps that of `output`, with its passwords.

    If any source needs a password to open, the output needs the first of `passwords` that is not empty.
    """
    allowances = [pdf.allow for pdf in sources if pdf.is_encrypted]
    if not allowances:
        return False
    allowed = pikepdf.Permissions(*map(all, zip(*allowances, strict=True)))
    password = next(filter(None, passwords), "")
    if output.is_encrypted and output.allow == allowed and password == passwords[0]:
        return True
    return pikepdf.Encryption(owner=secrets.token_urlsafe(), user=password, allow=allowed)
