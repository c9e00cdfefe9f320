"""Open a source PDF for editing, and reject a digitally signed one."""

import io
from typing import Any

import pikepdf
from pikepdf import Name

from netra_ocr.errors import DocumentError
from netra_ocr.exporters.pdf.objects import get_entry, iterate_dictionaries
from netra_ocr.pages.pdf.passwords import get_password
from netra_ocr.processing.image_io import ImageSource, describe_source

__all__ = ["check_unsigned", "open_source_pdf"]


def open_source_pdf(source: Any) -> pikepdf.Pdf:
    """Open a path or bytes for editing. The file itself is never modified."""
    return pikepdf.open(io.BytesIO(source) if isinstance(source, bytes) else source, password=get_password(source))


def check_unsigned(pdf: pikepdf.Pdf, source: ImageSource) -> None:
    """Raise `DocumentError` if `pdf`, opened from `source`, has a signature. An empty signature field is not one."""
    if _has_signature(pdf):
        raise DocumentError(
            f"{describe_source(source)}: the PDF is digitally signed, and adding a text layer would invalidate "
            "the signature. Choose another output format, or use an unsigned copy"
        )


def _has_signature(pdf: pikepdf.Pdf) -> bool:
    if get_entry(pdf.Root, Name.Perms, Name.DocMDP) is not None:
        return True
    roots = [get_entry(pdf.Root, Name.AcroForm, Name.Fields), *(page.obj.get(Name.Annots) for page in pdf.pages)]
    fields = iterate_dictionaries(roots, (Name.Kids, Name.Parent))
    return any(get_entry(field, Name.V, Name.ByteRange) is not None for field in fields)
