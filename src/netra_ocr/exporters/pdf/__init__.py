"""A searchable PDF: the source document itself, or the user's images, with an invisible layer of recognized text."""

from netra_ocr.exporters.pdf.writer import write

__all__ = ["write"]
