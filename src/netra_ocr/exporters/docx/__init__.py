"""Export to Word, as flowing text whose pages look like the source's.

The `printed_*` modules read each page's blocks as they were printed, in points. The `*_layout` modules and `flow` set
them as the paragraphs and tables of `model`, and predict their heights. The `*_writer` modules write the XML.
"""

from typing import BinaryIO

from netra_ocr.document import Document, Page
from netra_ocr.exporters.common import get_title
from netra_ocr.exporters.docx.document_writer import write_sections
from netra_ocr.exporters.docx.font_sizes import unify_font_sizes
from netra_ocr.exporters.docx.page_layout import PageLayout, lay_out_page
from netra_ocr.exporters.docx.printed_pages import read_page
from netra_ocr.exporters.docx.sections import create_sections
from netra_ocr.exporters.options import DEFAULT_EXPORT_OPTIONS, ExportOptions

__all__ = ["write"]

# A Word file has at least one page. This is A4.
_BLANK_PAGE = Page(0, 1654, 2339)


def write(document: Document, file: BinaryIO, options: ExportOptions = DEFAULT_EXPORT_OPTIONS) -> None:
    """Write `document` to `file` as .docx, with a page for each of its pages.

    Raises:
        DocumentError: If the image of a figure cannot be decoded.
    """
    pages = document.group_by_page() or [(_BLANK_PAGE, [])]
    printed_pages = [read_page(page, blocks, options) for page, blocks in pages]
    unify_font_sizes([list(page.iter_paragraphs()) for page in printed_pages])
    layouts: list[PageLayout] = []
    for printed_page in printed_pages:
        layouts.append(lay_out_page(printed_page, layouts[-1] if layouts else None))
    write_sections(create_sections(layouts), get_title(document), options.khmer_font, file)
