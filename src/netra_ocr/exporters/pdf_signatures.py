"""Detect digitally signed PDFs, to which no text layer can be added."""

import pikepdf

from netra_ocr.exporters.pdf.source_files import check_unsigned, open_source_pdf
from netra_ocr.pages.pdf.file_integrity import is_pdf
from netra_ocr.processing.image_io import ImageSource

__all__ = ["check_pdf_source"]


def check_pdf_source(source: ImageSource) -> None:
    """Check, before recognition, that a searchable PDF can be written from `source`.

    Images pass, and so do unreadable files, which `list_pages` reports.

    Args:
        source: The path or content of an image or a PDF.

    Raises:
        DocumentError: If `source` is a digitally signed PDF.
    """
    if not is_pdf(source):
        return
    try:
        with open_source_pdf(source) as pdf:
            check_unsigned(pdf, source)
    except (pikepdf.PdfError, pikepdf.PasswordError):
        return
