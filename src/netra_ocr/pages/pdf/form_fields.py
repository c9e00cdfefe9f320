"""Show the form fields whose values PDFium cannot draw.

When a form sets /NeedAppearances, PDFium discards each field's stored appearance and renders the value again. It has
no text shaping and usually no Khmer font, so a Khmer value disappears from the render.
"""

import ctypes
from contextlib import closing
from typing import Any

import numpy as np
import pypdfium2
import pypdfium2.raw as pdfium

from netra_ocr.document import PageSource
from netra_ocr.pages.detection.types import ImageArray
from netra_ocr.pages.pdf.opening import open_pdf

__all__ = ["draw_stored_appearances"]


def draw_stored_appearances(page_source: PageSource, image: ImageArray) -> ImageArray:
    """Return `image`, a PDF page's render, with the stored appearance of each field with a non-Latin value."""
    with open_pdf(page_source.source) as pdf:
        if pdf.get_formtype() == pdfium.FORMTYPE_NONE:
            return image
        pdf.init_forms()
        with closing(pdf[page_source.page_index]) as page:
            indices = _find_non_latin_fields(pdf, page)
    if not indices:
        return image

    # The document is opened again because `init_forms` has replaced the appearances in memory.
    height, width = image.shape[:2]
    with open_pdf(page_source.source) as pdf:
        with closing(pdf[page_source.page_index]) as page:
            regions = [_find_appearance_region(page, index, width, height) for index in indices]
            pdfium.FPDFPage_Flatten(page, pdfium.FLAT_NORMALDISPLAY)
        with closing(pdf[page_source.page_index]) as page:
            flattened = _render_page(page, width, height)
    result = image.copy()
    for region in filter(None, regions):
        result[region] = flattened[region]
    return result


def _find_non_latin_fields(pdf: Any, page: Any) -> list[int]:
    """Return the annotation index of each widget whose value is outside the standard fonts' encoding."""
    indices = []
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        size = pdfium.FPDFAnnot_GetFormFieldValue(pdf.formenv, annotation, None, 0)
        buffer = (ctypes.c_ushort * (size // 2))()
        pdfium.FPDFAnnot_GetFormFieldValue(pdf.formenv, annotation, buffer, size)
        pdfium.FPDFPage_CloseAnnot(annotation)
        value = bytes(buffer).decode("utf-16-le", "replace")
        if len(value.encode("cp1252", "ignore")) < len(value):
            indices.append(index)
    return indices


def _find_appearance_region(page: Any, index: int, width: int, height: int) -> tuple[slice, slice] | None:
    """Return the rows and columns that annotation `index` covers, or None if it has no stored appearance."""
    annotation = pdfium.FPDFPage_GetAnnot(page, index)
    box = pdfium.FS_RECTF()
    has_appearance = pdfium.FPDFAnnot_HasKey(annotation, b"AP") and pdfium.FPDFAnnot_GetRect(annotation, box)
    pdfium.FPDFPage_CloseAnnot(annotation)
    if not has_appearance:
        return None
    corners = []
    for page_x, page_y in ((box.left, box.top), (box.right, box.bottom)):
        x = ctypes.c_int()
        y = ctypes.c_int()
        pdfium.FPDF_PageToDevice(page, 0, 0, width, height, 0, page_x, page_y, x, y)
        corners.append((x.value, y.value))
    x0, y0, x1, y1 = np.maximum(np.sort(corners, axis=0), 0).ravel().tolist()
    return slice(y0, y1), slice(x0, x1)


def _render_page(page: Any, width: int, height: int) -> ImageArray:
    with closing(pypdfium2.PdfBitmap.new_native(width, height, pdfium.FPDFBitmap_BGR, rev_byteorder=True)) as bitmap:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
        pdfium.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, pdfium.FPDF_REVERSE_BYTE_ORDER)
        return np.array(bitmap.to_numpy())
