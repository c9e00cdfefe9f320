"""The formats in which the open document can be downloaded."""

import io
from pathlib import Path

from netra_ocr.app.line_crops import build_training_archive
from netra_ocr.app.workspace import Workspace
from netra_ocr.errors import DocumentError, InvalidArgumentError
from netra_ocr.exporters import FORMATS, ExportOptions, write

__all__ = ["DOWNLOAD_LABELS", "export_document"]

DOWNLOAD_LABELS = {
    "docx": "Word",
    "pdf": "Searchable PDF",
    "txt": "Plain text",
    "xlsx": "Tables for Excel",
    "csv": "Tables as CSV",
    "html": "HTML",
    "md": "Markdown",
    "hocr": "hOCR",
    "json": "JSON, to resume later",
    "lines": "Corrected lines",
}
# A download is one file, so Markdown cannot link to figures beside it.
_EXPORT_OPTIONS = ExportOptions(embed_figures=True)


def export_document(workspace: Workspace, format_name: str) -> tuple[str, bytes]:
    """Return the name and the content of the download."""
    if format_name == "lines":
        return "corrected-lines.zip", build_training_archive(workspace)
    if f".{format_name}" not in FORMATS:
        raise InvalidArgumentError(f"Unknown format {format_name!r}")
    document = workspace.to_document()
    if not document.pages:
        raise DocumentError("The document has no pages to download")
    missing_sources = [page.source for page in document.pages if page.origin is None]
    if format_name == "pdf" and missing_sources:
        raise DocumentError(f"A searchable PDF needs the scan: add {missing_sources[0] or 'it'} too")
    file = io.BytesIO()
    write(document, f".{format_name}", file, _EXPORT_OPTIONS)
    # The suffix keeps a searchable PDF from being saved over its scan.
    return f"{Path(document.pages[0].source).stem or 'document'}-ocr.{format_name}", file.getvalue()
