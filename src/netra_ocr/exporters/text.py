"""Export to plain text in UTF-8."""

from typing import BinaryIO

from netra_ocr.document import Document
from netra_ocr.exporters.options import DEFAULT_EXPORT_OPTIONS, ExportOptions


def write(document: Document, file: BinaryIO, options: ExportOptions = DEFAULT_EXPORT_OPTIONS) -> None:
    text = document.text
    file.write(f"{text}\n".encode() if text else b"")
