"""Hide the text of annotations from extraction where the text layer repeats it. Poppler extracts both."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pikepdf
from pikepdf import Name

from netra_ocr.document import TextLine
from netra_ocr.exporters.pdf.content import blank_form_text
from netra_ocr.exporters.pdf.fonts import FontFactory
from netra_ocr.exporters.pdf.geometry import Transform, get_corners
from netra_ocr.exporters.pdf.objects import copy_dictionary, get_entry, get_list

__all__ = ["blank_annotation_text"]


def blank_annotation_text(
    pdf: pikepdf.Pdf, pdf_page: pikepdf.Page, lines: Sequence[TextLine], transform: Transform, fonts: FontFactory
) -> None:
    """Blank the stored appearance of each annotation that contains a word of `lines`. It renders as before."""
    annotations = [
        annotation
        for annotation in get_list(pdf_page.obj, Name.Annots)
        if isinstance(get_entry(annotation, Name.AP, Name.N), pikepdf.Stream)
    ]
    if not annotations:
        return
    boxes = np.reshape([word.bbox for line in lines for word in line.get_words()], (-1, 2, 2))
    centers = boxes.mean(axis=1) @ transform[:2] + transform[2]
    for annotation in annotations:
        # A malformed annotation is left as it is, since the page's text does not depend on it.
        with suppress(pikepdf.PdfError, TypeError, ValueError):
            bottom_left, top_right = get_corners(get_list(annotation, Name.Rect))
            if ((bottom_left <= centers) & (centers <= top_right)).all(axis=1).any():
                blanked = blank_form_text(pdf, annotation.AP.N, fonts)
                # Other annotations may share the dictionary.
                annotation.AP = copy_dictionary(annotation.AP)
                annotation.AP.N = blanked
