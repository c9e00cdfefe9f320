"""Find the scans of a saved document among the files beside it."""

import logging
from contextlib import suppress
from functools import cache
from pathlib import Path

from netra_ocr.document import Document, Page, PageSource
from netra_ocr.errors import ImageError
from netra_ocr.pages.loading import SOURCE_SUFFIXES, find_page_source, list_pages
from netra_ocr.utils.hashing import hash_file

__all__ = ["attach_sources"]

logger = logging.getLogger(__name__)


def attach_sources(document: Document, directory: Path, password: str | None = None) -> None:
    """Set the `origin` of each page whose source file is in `directory`, under its saved name or another one."""

    @cache
    def list_origins(path: Path) -> list[PageSource]:
        try:
            return list_pages(path, password=password) if path.is_file() else []
        except ImageError as error:
            logger.warning("%s", error)
            return []

    @cache
    def find_renamed_source(sha256: str) -> Path | None:
        for path in _list_source_files(directory):
            with suppress(OSError):
                if hash_file(path) == sha256:
                    return path
        return None

    mismatches: dict[Path, Page] = {}
    for page in document.pages:
        path = directory / Path(page.source).name
        page.origin = find_page_source(page, list_origins(path))
        if page.origin is None and page.source_sha256:
            renamed_path = find_renamed_source(page.source_sha256)
            if renamed_path is not None:
                page.origin = find_page_source(page, list_origins(renamed_path))
        if page.origin is None and list_origins(path):
            mismatches.setdefault(path, page)
    for path, page in mismatches.items():
        reason = "its SHA-256 differs" if page.source_sha256 else "it does not show the page's lines"
        logger.warning("%s is not the scan of the document's page %d: %s", path, page.index + 1, reason)


def _list_source_files(directory: Path) -> list[Path]:
    return sorted(path for path in directory.glob("*") if path.suffix.lower() in SOURCE_SUFFIXES and path.is_file())
