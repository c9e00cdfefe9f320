"""Crop a document's lines, for review and as a dataset for `netra-ocr finetune`."""

import hashlib
import io
import zipfile
from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from netra_ocr.app.storage import StoredPage
from netra_ocr.app.workspace import Workspace
from netra_ocr.document import Page, TextLine
from netra_ocr.errors import DocumentError
from netra_ocr.pages.cropping import Cropper
from netra_ocr.pages.detection.types import Detection, LineGeometry

__all__ = ["build_training_archive", "crop_lines"]

_MIN_LINE_SIZE_PIXELS = 2
_ARCHIVE_DIRECTORY = "corrected-lines"
_FILENAME_HASH_LENGTH = 16


def crop_lines(workspace: Workspace, stored: StoredPage, lines: Iterable[TextLine]) -> Iterator[Image.Image | None]:
    """Yield each of `lines`, cropped from its page as the page pipeline crops it.

    The value is None if the page has no scan, or the line has no area.
    """
    page_image = workspace.load_page_image(stored)
    cropper = None
    if page_image is not None:
        page_lines = [_create_geometry(line, stored.page) for block in stored.blocks for line in block.lines]
        cropper = Cropper(page_image, Detection(page_lines))
    for line in lines:
        geometry = _create_geometry(line, stored.page)
        if cropper is not None and min(geometry.length, geometry.height) >= _MIN_LINE_SIZE_PIXELS:
            yield Image.fromarray(cropper.crop(geometry))
        else:
            yield None


def build_training_archive(workspace: Workspace) -> bytes:
    """Return a ZIP file with an image and a label for each line that the user has corrected or confirmed.

    Files are named by the hash of their pixels, so that archives can be merged.

    Raises:
        DocumentError: If there is no such line, or the page of one has no scan.
    """
    files: dict[str, bytes] = {}
    for stored in workspace.pages:
        files |= _create_training_files(workspace, stored)
    if not files:
        raise DocumentError("No line has been corrected or confirmed yet")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _create_training_files(workspace: Workspace, stored: StoredPage) -> dict[str, bytes]:
    lines = [line for block in stored.blocks for line in block.lines if line.review == "checked" and line.text]
    if not lines:
        return {}
    files = {}
    for line, crop in zip(lines, crop_lines(workspace, stored, lines), strict=True):
        if crop is None:
            raise DocumentError(f"The line images need the scan: add {stored.page.source or 'it'} too")
        buffer = io.BytesIO()
        crop.save(buffer, "PNG")
        stem = hashlib.sha256(crop.tobytes()).hexdigest()[:_FILENAME_HASH_LENGTH]
        files[f"{_ARCHIVE_DIRECTORY}/{stem}.png"] = buffer.getvalue()
        files[f"{_ARCHIVE_DIRECTORY}/{stem}.txt"] = f"{line.text}\n".encode()
    return files


def _create_geometry(line: TextLine, page: Page) -> LineGeometry:
    """Return the straight line that the quad of `line`, clipped to `page`, encloses."""
    corners = np.reshape(line.quad, (4, 2)).clip(0, (page.width, page.height)).astype(np.float64)
    top_left, top_right, bottom_right, bottom_left = corners
    centerline = np.array([top_left + bottom_left, top_right + bottom_right]) / 2
    half_height = float(np.hypot(*(bottom_left - top_left))) / 2
    return LineGeometry(centerline, half_height, half_height)
