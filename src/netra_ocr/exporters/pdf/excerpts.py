"""Copy a few pages into a PDF of their own, for PDFium to extract their text from.

PDFium opens its input again for each page, which takes time linear in the input's page count.
"""

import io
from collections.abc import Sequence

import pikepdf
from pikepdf import Dictionary, Name

from netra_ocr.document import PageSource

__all__ = ["MAX_EXCERPT_PAGE_COUNT", "create_excerpt"]

MAX_EXCERPT_PAGE_COUNT = 64
# The entries that determine what a page's content draws, and where.
_PAGE_KEYS = {"/Type", "/Contents", "/Resources", "/MediaBox", "/CropBox", "/Rotate", "/UserUnit", "/Group"}


def create_excerpt(pdf: pikepdf.Pdf, pages: Sequence[pikepdf.Page]) -> list[PageSource]:
    """Return the location of a copy of each of `pages`, as it is now, without its annotations."""
    if not pages:
        return []
    file = io.BytesIO()
    with pikepdf.new() as excerpt:
        for page in pages:
            entries = {key: value for key, value in page.obj.items() if key in _PAGE_KEYS and value is not None}
            excerpt.pages.append(pikepdf.Page(excerpt.copy_foreign(pdf.make_indirect(Dictionary(entries)))))
        # Pages may share a resource dictionary that lists every image in the file.
        excerpt.remove_unreferenced_resources()
        if isinstance(pdf.Root.get(Name.OCProperties), Dictionary):
            excerpt.Root.OCProperties = excerpt.copy_foreign(pdf.make_indirect(pdf.Root.OCProperties))
        excerpt.save(file, compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none)
    data = file.getvalue()
    return [PageSource(data, index) for index in range(len(pages))]
