"""Open uploaded files, with error messages that are for users and that do not reveal where the server stores them."""

import codecs
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PIL import UnidentifiedImageError

from netra_ocr.document import Document, PageSource
from netra_ocr.errors import DocumentError, ImageError, InvalidArgumentError
from netra_ocr.pages.loading import list_pages

__all__ = ["get_upload_path", "is_json_file", "list_uploaded_pages", "load_uploaded_document", "redact_server_path"]

_FORMAT_DETECTION_BYTES = 1024
_ACCEPTED_FORMATS = "PDF, PNG, JPEG, TIFF, WebP, BMP, GIF, PNM, JPEG 2000, AVIF and HEIC"


def is_json_file(path: Path) -> bool:
    """Return whether the file starts as a JSON object or array does."""
    with path.open("rb") as file:
        start = file.read(_FORMAT_DETECTION_BYTES)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        start = start.decode("utf-16", "ignore").encode()
    return start.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"{", b"["))


def load_uploaded_document(path: Path) -> Document:
    """Load a document JSON.

    Raises:
        DocumentError: If it is invalid or has no pages. The message does not name the file.
    """
    try:
        document = Document.from_dict(json.loads(path.read_bytes()))
    except json.JSONDecodeError as error:
        raise DocumentError(f"the JSON is damaged or incomplete at line {error.lineno:,}") from error
    except (UnicodeError, RecursionError) as error:
        raise DocumentError("the JSON is damaged") from error
    except DocumentError as error:
        if isinstance(error.__cause__, DocumentError | KeyError | None):
            raise
        raise DocumentError("not a Netra OCR document: its content differs from the JSON that the app saves") from error
    if not document.pages:
        raise DocumentError("the document has no pages")
    return document


def list_uploaded_pages(path: Path) -> list[PageSource]:
    """Return the pages of a PDF or an image. Raises `ImageError` if it is neither, or is damaged."""
    try:
        return list_pages(path)
    except ImageError as error:
        if "--password" in str(error):
            raise ImageError(f"{path}: the PDF needs a password. Save a copy without one, and add that") from error
        if not isinstance(error.__context__, UnidentifiedImageError):
            raise
        raise ImageError(f"{path}: not an image or a PDF. The accepted formats are {_ACCEPTED_FORMATS}") from error


def get_upload_path(upload: dict[str, Any] | None) -> Path:
    """Return the path in the raw `FileData` of an event that has `preprocess=False`.

    Preprocessing is disabled because Netra OCR's loader supports more formats and enforces size limits. Gradio still
    checks that the path is one of its uploads.

    Raises:
        InvalidArgumentError: If `upload` has no path.
    """
    if not upload or not upload.get("path"):
        raise InvalidArgumentError("No file was uploaded: the request has no path")
    return Path(upload["path"])


@contextmanager
def redact_server_path(path: Path) -> Iterator[None]:
    """Convert a `ValueError` or `OSError` to an `InvalidArgumentError` that has only the file name of `path`."""
    try:
        yield
    except (ValueError, OSError) as error:
        raise InvalidArgumentError(str(error).replace(str(path), path.name)) from error
