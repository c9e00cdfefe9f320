"""A PDF page with only the text layer, for another program to lay over the scan."""

from pathlib import Path

import pikepdf

from netra_ocr.document import Document
from netra_ocr.exporters.line_alignment import move_rejoined_words
from netra_ocr.exporters.pdf.geometry import compute_transform
from netra_ocr.exporters.pdf.glyphless_font import GlyphlessFont
from netra_ocr.exporters.pdf.images import create_page
from netra_ocr.exporters.pdf.text_runs import format_run

__all__ = ["write_text_page"]


def write_text_page(document: Document, path: Path, font_key: pikepdf.Name) -> None:
    """Write the one page of `document`, with one content stream, and one font whose resource name is `font_key`."""
    (page,) = document.pages
    with pikepdf.new() as pdf:
        pdf_page = create_page(pdf, page)
        pdf.pages.append(pdf_page)
        transform = compute_transform(pdf_page, page)
        font = GlyphlessFont(pdf, font_key)
        runs = [format_run(line, transform, font) for block in document.blocks for line in move_rejoined_words(block)]
        font.finalize()
        pdf_page.Contents = pdf.make_stream("\n".join(runs).encode())
        pdf_page.add_resource(font.dictionary, pikepdf.Name.Font, font_key)
        pdf.save(path)
