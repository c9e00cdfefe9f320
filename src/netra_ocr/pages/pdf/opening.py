"""Open a PDF with PDFium, which is not thread-safe."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from netra_ocr.errors import ImageError
from netra_ocr.pages.pdf.file_integrity import strip_pdf_padding
from netra_ocr.pages.pdf.passwords import attach_password, get_password
from netra_ocr.processing.image_io import ImageSource, describe_source

__all__ = ["PDFIUM_LOCK", "open_pdf", "reuse_open_pdfs", "unlock_pdf"]

# Held for every call into PDFium, even for different documents. It is reentrant, because the garbage collector may
# end the `reuse_open_pdfs` block of an abandoned generator on a thread that holds it.
PDFIUM_LOCK = threading.RLock()

# Opening a document and finding a page take time in proportion to its page count, but PDFium caches every image that
# it has rendered until the document is closed. One use for each this many pages makes the time per page constant.
_PAGES_PER_USE = 64


@dataclass
class _OpenDocument:
    key: object
    pdf: Any
    remaining_use_count: int


@dataclass
class _ReuseState:
    """The number of active `reuse_open_pdfs` blocks, and the document that they keep. `PDFIUM_LOCK` guards it."""

    block_count: int = 0
    document: _OpenDocument | None = None

    def close_document(self) -> None:
        if self.document is not None:
            self.document.pdf.close()
            self.document = None


_reuse_state = _ReuseState()


class _PasswordError(ImageError):
    """The PDF's password is missing or incorrect."""


def unlock_pdf(source: ImageSource, password: str) -> ImageSource:
    """Return the PDF `source` with `password` attached if it needs one, and otherwise as it is."""
    try:
        with open_pdf(source):
            return source
    except _PasswordError:
        return attach_password(source, password)


@contextmanager
def reuse_open_pdfs() -> Iterator[None]:
    """Within the block, `open_pdf` keeps the last long document open for its next pages, on any thread."""
    with PDFIUM_LOCK:
        _reuse_state.block_count += 1
    try:
        yield
    finally:
        with PDFIUM_LOCK:
            _reuse_state.block_count -= 1
            _reuse_state.close_document()


@contextmanager
def open_pdf(source: ImageSource) -> Iterator[Any]:
    """Yield the `pypdfium2.PdfDocument` of a path or of bytes, while holding `PDFIUM_LOCK`.

    Call it for each page. A document that has a form is never reused, so a caller may initialize or flatten its form.

    Raises:
        ImageError: If the PDF is corrupted or truncated, or its password is missing or incorrect.
    """
    # Imported here so that recognizing images does not load PDFium.
    import pypdfium2

    password = get_password(source)
    with PDFIUM_LOCK:
        try:
            document = _take_document(source, password)
            try:
                yield document.pdf
            finally:
                document.remaining_use_count -= 1
                if document.remaining_use_count > 0 and _reuse_state.block_count:
                    _reuse_state.document = document
                else:
                    document.pdf.close()
        except pypdfium2.PdfiumError as error:
            name = describe_source(source)
            error_code = getattr(error, "err_code", None)
            if error_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
                cause = "the password is incorrect" if password else "pass its password with --password or password="
                raise _PasswordError(f"{name}: an encrypted PDF; {cause}") from error
            if error_code == pypdfium2.raw.FPDF_ERR_SECURITY:
                raise ImageError(f"{name}: an encrypted PDF with an unsupported security handler") from error
            raise ImageError(f"{name}: a corrupted or truncated PDF") from error


def _take_document(source: Any, password: str) -> _OpenDocument:
    """Remove and return the kept document if it is the current content of `source`, and otherwise open `source`."""
    import pypdfium2

    # A forked process shares the file offset with its parent, so it must not use the parent's document.
    key = (os.getpid(), password, source if isinstance(source, bytes) else _get_file_signature(source))
    document = _reuse_state.document
    if document is not None and document.key == key:
        _reuse_state.document = None
        return document
    _reuse_state.close_document()
    pdf = pypdfium2.PdfDocument(strip_pdf_padding(source), password or None)
    has_form = pdf.get_formtype() != pypdfium2.raw.FORMTYPE_NONE
    return _OpenDocument(key, pdf, 1 if has_form else len(pdf) // _PAGES_PER_USE)


def _get_file_signature(path: str | os.PathLike[str]) -> tuple[int, ...]:
    stat_result = os.stat(path)
    return stat_result.st_dev, stat_result.st_ino, stat_result.st_size, stat_result.st_mtime_ns, stat_result.st_ctime_ns
