"""The on-disk format of one document. Later releases must open it; docs/app.md describes it.

manifest.json            page order, scans, and files that are queued for recognition
pages/<page id>.json     a document JSON of one page, with an additional "editor" key
scans/<sha256>/<name>    an uploaded file, unmodified

Every file is replaced atomically. A correction rewrites one page file. New pages and scans are written before the
manifest that references them, so an interrupted write leaves only unreferenced files.
"""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from netra_ocr.document import Block, Document, Page, PageSource
from netra_ocr.errors import DocumentError
from netra_ocr.utils.atomic_write import replace_atomically

__all__ = ["DocumentStorage", "Job", "Manifest", "StoredPage", "create_page"]

_FORMAT_VERSION = 1

# A file that awaits recognition: the SHA-256 of its `scan`, and the name of its `model`.
Job = dict[str, str]


@dataclass(frozen=True)
class StoredPage:
    """A page and its blocks in reading order.

    Attributes:
        id: Random, so that a request for one page can never match another.
        page: Its `origin` is the attached scan, if any.
        blocks: A block keeps its `id` when it is edited or moved.
        is_edited: False only for unmodified recognizer output, which can be replaced without loss.
        is_imported: Whether it came from a document JSON, whose heading levels and links are already final.
    """

    id: str
    page: Page
    blocks: list[Block]
    is_edited: bool
    is_imported: bool = False

    def to_document(self) -> Document:
        return Document([self.page], self.blocks)

    @cached_property
    def unchecked_confidences(self) -> dict[tuple[int, int], float]:
        """By block ID and line index, the lowest word confidence of each line that the user has not checked."""
        return {
            (block.id, index): min((word.confidence for word in line.get_words()), default=line.confidence)
            for block in self.blocks
            for index, line in enumerate(block.lines)
            if not line.review
        }


def create_page(page: Page, blocks: list[Block], is_edited: bool, is_imported: bool = False) -> StoredPage:
    """Return a page with a new random ID, and with block IDs that count from 0."""
    numbered_blocks = [replace(block, id=index, page=0) for index, block in enumerate(blocks)]
    return StoredPage(secrets.token_hex(8), replace(page, index=0), numbered_blocks, is_edited, is_imported)


@dataclass(frozen=True)
class Manifest:
    """The content of manifest.json.

    Attributes:
        owner: The SHA-256 of the token of the browser that created the document.
        title: The name of the first uploaded file.
        page_ids: In document order.
        scans: File names by SHA-256.
        queue: The scans that await recognition, in order.
        errors: Recognition errors that the user has not dismissed.
        removed_pages: For each queued scan, the indices of its pages that were removed and must not return.
    """

    owner: str
    title: str = ""
    page_ids: list[str] = field(default_factory=list)
    scans: dict[str, str] = field(default_factory=dict)
    queue: list[Job] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    removed_pages: dict[str, list[int]] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not self.page_ids and not self.queue


class DocumentStorage:
    """Reads and writes the files of the document in `directory`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._manifest_path = directory / "manifest.json"
        self._pages_directory = directory / "pages"
        self._scans_directory = directory / "scans"

    def exists(self) -> bool:
        return self._manifest_path.is_file()

    def get_modified_time(self) -> float:
        paths = [self._manifest_path, self._pages_directory]
        return max((path.stat().st_mtime for path in paths if path.exists()), default=0.0)

    def read_manifest(self) -> Manifest:
        with _read_json(self._manifest_path) as data:
            version = data.pop("version")
            if version != _FORMAT_VERSION:
                raise DocumentError(f"version is {version}, and this release reads version {_FORMAT_VERSION}")
            return Manifest(**data)

    def write_manifest(self, manifest: Manifest) -> None:
        _write_json(self._manifest_path, {"version": _FORMAT_VERSION} | asdict(manifest))

    def read_page(self, page_id: str, manifest: Manifest) -> StoredPage:
        with _read_json(self._pages_directory / f"{page_id}.json") as data:
            document = Document.from_dict(data)
            page = document.pages[0]
            if scan := data["editor"]["scan"]:
                path = self.get_scan_path(scan["sha256"], manifest.scans[scan["sha256"]])
                page.origin = PageSource(
                    path, scan["page"], scan["sha256"], scan["frame"], scan["correct_aspect_ratio"]
                )
            is_imported = data["editor"].get("imported", False)
            return StoredPage(page_id, page, document.blocks, data["editor"]["edited"], is_imported)

    def write_page(self, stored: StoredPage) -> None:
        scan = None
        if origin := stored.page.origin:
            scan = {
                "sha256": origin.sha256,
                "page": origin.page_index,
                "frame": origin.frame,
                "correct_aspect_ratio": origin.correct_aspect_ratio,
            }
        editor_state = {"edited": stored.is_edited, "imported": stored.is_imported, "scan": scan}
        data = stored.to_document().to_dict() | {"editor": editor_state}
        _write_json(self._pages_directory / f"{stored.id}.json", data)

    def delete_page(self, page_id: str) -> None:
        (self._pages_directory / f"{page_id}.json").unlink(missing_ok=True)

    def get_scan_path(self, sha256: str, name: str) -> Path:
        return self._scans_directory / sha256 / name

    def write_scan(self, sha256: str, upload: Path) -> None:
        with upload.open("rb") as source, replace_atomically(self.get_scan_path(sha256, upload.name)) as target:
            shutil.copyfileobj(source, target)

    def delete_scan(self, sha256: str) -> None:
        shutil.rmtree(self._scans_directory / sha256, ignore_errors=True)

    def delete(self) -> None:
        if self.directory.exists():
            shutil.rmtree(self.directory)


@contextmanager
def _read_json(path: Path) -> Iterator[Any]:
    """Yield the content of `path`. Errors in reading or interpreting it become a `DocumentError` that names it."""
    try:
        yield json.loads(path.read_bytes())
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise DocumentError(f"The stored file {path} cannot be read: {error}") from error


def _write_json(path: Path, data: dict[str, Any]) -> None:
    with replace_atomically(path) as file:
        file.write(json.dumps(data, ensure_ascii=False).encode("utf-8", "backslashreplace"))
