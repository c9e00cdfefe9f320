"""Identify a PDF and find its end. PDFium opens what it can of a truncated file, and renders the lost pages blank."""

import io
import os
import re
from pathlib import Path
from typing import IO, Any

from netra_ocr.errors import ImageError
from netra_ocr.processing.image_io import ImageSource, describe_source

__all__ = ["is_pdf", "strip_pdf_padding"]

_HEADER_MARKER = b"%PDF-"
_HEADER_SEARCH_SIZE = 1024
_END_MARKER = b"%%EOF"
_OBJECT_HEADER = re.compile(rb"\d\s+obj\b")
_CHUNK_SIZE = 1 << 16
_CHUNK_OVERLAP = 16
# Parsers look for the cross-reference table only in a file's last 1,024 bytes.
_MAX_PADDING_SIZE = 512


def is_pdf(source: ImageSource) -> bool:
    """Return whether `source` is the bytes or the path of a readable file that has a PDF header."""
    if isinstance(source, bytes):
        return _HEADER_MARKER in source[:_HEADER_SEARCH_SIZE]
    if isinstance(source, str | os.PathLike) and Path(source).is_file() and os.access(source, os.R_OK):
        with open(source, "rb") as file:
            return _HEADER_MARKER in file.read(_HEADER_SEARCH_SIZE)
    return False


def strip_pdf_padding(source: Any) -> Path | bytes:
    """Return a PDF's path or bytes as they are or, if long padding follows its last `%%EOF`, the bytes before it.

    Raises:
        ImageError: If the PDF is truncated.
    """
    with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
        end_offset = _find_end_offset(file)
        if end_offset is None:
            raise ImageError(f"{describe_source(source)}: a truncated PDF, whose end is missing")
        if file.seek(0, os.SEEK_END) - end_offset > _MAX_PADDING_SIZE:
            file.seek(0)
            return file.read(end_offset)
    return source if isinstance(source, bytes) else Path(source)


def _find_end_offset(file: IO[bytes]) -> int | None:
    """Return the offset after the last `%%EOF` line, or None if there is none or an object follows it."""
    end = file.seek(0, os.SEEK_END)
    while end > 0:
        start = max(end - _CHUNK_SIZE, 0)
        file.seek(start)
        before, marker, after = file.read(end - start + _CHUNK_OVERLAP).rpartition(_END_MARKER)
        if b"obj" in after and _OBJECT_HEADER.search(after):
            return None
        if marker:
            line_ending_size = len(after) - len(after.lstrip(b"\r\n"))
            return start + len(before) + len(marker) + line_ending_size
        end = start
    return None
