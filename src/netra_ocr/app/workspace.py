"""An open document: its pages, scans, recognition queue and history. Every change is written before it is used."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from netra_ocr.app.history import History, PageState, Revision
from netra_ocr.app.limits import MAX_PAGES
from netra_ocr.app.merging import find_insertion_index, get_source_key, merge_saved_pages
from netra_ocr.app.page_ordering import create_page_move, create_page_removal
from netra_ocr.app.storage import DocumentStorage, Job, Manifest, StoredPage, create_page
from netra_ocr.app.uploads import is_json_file, list_uploaded_pages, load_uploaded_document, redact_server_path
from netra_ocr.document import Block, Document, PageSource
from netra_ocr.errors import DocumentError
from netra_ocr.pages.detection.types import ImageArray
from netra_ocr.pages.layout.document_assembly import assemble_document
from netra_ocr.pages.loading import find_page_source, list_pages, load_page

__all__ = ["Workspace"]


class Workspace:
    """`pages` and `manifest` are replaced and never mutated, so they can be read without the lock."""

    def __init__(self, storage: DocumentStorage, owner: str) -> None:
        """Load the document in `storage`, or start an empty one for `owner`, which has no files yet."""
        self.storage = storage
        self.manifest = storage.read_manifest() if storage.exists() else Manifest(owner)
        self.pages = [storage.read_page(page_id, self.manifest) for page_id in self.manifest.page_ids]
        self.history = History()
        self._source_keys = set(map(get_source_key, self.pages))
        self.is_closed = False
        self._lock = threading.RLock()
        self._upload_lock = threading.Lock()
        self._load_page = lru_cache(maxsize=2)(load_page)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._lock:
            if self.is_closed:
                raise OSError("The document has been closed")
            yield

    def _commit(self, pages: list[StoredPage], manifest: Manifest) -> None:
        """Write the pages that changed and the manifest if it changed, and delete the pages that were removed."""
        source_keys = set(map(get_source_key, pages))
        removed_pages = {job["scan"]: manifest.removed_pages.get(job["scan"], []) for job in manifest.queue}
        for sha256, page_index in self._source_keys - source_keys:
            if sha256 in removed_pages:
                removed_pages[sha256] = [*removed_pages[sha256], page_index]
        manifest = replace(manifest, page_ids=[stored.id for stored in pages], removed_pages=removed_pages)
        previous_pages = {stored.id: stored for stored in self.pages}
        for stored in pages:
            if stored is not previous_pages.get(stored.id):
                self.storage.write_page(stored)
        if manifest != self.manifest:
            self.storage.write_manifest(manifest)
        self.pages = pages
        self.manifest = manifest
        self._source_keys = source_keys
        # Deleted last, so that a thread that misses a file sees that it is no longer needed.
        for page_id in previous_pages.keys() - manifest.page_ids:
            self.storage.delete_page(page_id)

    def _delete_unused_files(self) -> None:
        """Delete the scans that no page, job or revision needs, and the whole directory if nothing else is left."""
        if self.manifest.is_empty and not self.history.undo_stack and not self.history.redo_stack:
            self.manifest = replace(self.manifest, title="", scans={})
            self.storage.delete()
            return
        unused_scans = self.manifest.scans.keys() - {job["scan"] for job in self.manifest.queue}
        unused_scans -= {stored.page.origin.sha256 for stored in self.pages if stored.page.origin}
        if unused_scans:
            unused_scans -= self.history.list_scans()
            scans = {sha256: name for sha256, name in self.manifest.scans.items() if sha256 not in unused_scans}
            self._commit(self.pages, replace(self.manifest, scans=scans))
        for sha256 in unused_scans:
            self.storage.delete_scan(sha256)

    def _apply(self, revision: Revision, manifest: Manifest) -> Revision:
        """Commit `revision` together with `manifest`, and return its inverse."""
        pages, queue, inverse = revision.apply(self.pages, manifest.queue)
        self._commit(pages, replace(manifest, queue=queue))
        return inverse

    def _change(self, revision: Revision, manifest: Manifest | None = None) -> None:
        """Apply a new change, which can be undone."""
        if revision.pages or revision.jobs:
            self.history.record(self._apply(revision, manifest or self.manifest), revision.edit_id)

    def add_upload(self, upload: Path, model: str) -> None:
        """Add the pages of a document JSON, or store a scan and queue its new pages for recognition by `model`.

        The format is detected from the content. If `upload` is invalid, nothing changes.

        Raises:
            InvalidArgumentError: If `upload` is invalid or cannot be stored.
        """
        with self._upload_lock, redact_server_path(upload):
            try:
                if is_json_file(upload):
                    self._add_saved_document(upload)
                else:
                    self._add_scan(upload, model)
            finally:
                # A failed write may have left the first files of a new document.
                with self._transaction():
                    self._delete_unused_files()

    def _add_saved_document(self, upload: Path) -> None:
        try:
            document = load_uploaded_document(upload)
            _check_page_count(len(document.pages))
            saved_pages = [
                create_page(page, blocks, is_edited=True, is_imported=True) for page, blocks in document.group_by_page()
            ]
            matches_by_scan = {
                sha256: _match_origins(saved_pages, list_pages(self.storage.get_scan_path(sha256, name)))
                for sha256, name in self.manifest.scans.items()
            }
            with self._transaction():
                for sha256 in self.manifest.scans:
                    saved_pages = _attach_origins(saved_pages, matches_by_scan[sha256], self.get_scan_path(sha256))
                pages = merge_saved_pages(self.pages, saved_pages)
                _check_page_count(len(pages))
                revision = Revision.from_page_lists(f"add {upload.name}", self.pages, pages)
                title = self._choose_title(document.pages[0].source or upload.name)
                self._change(revision, replace(self.manifest, title=title))
        except ValueError as error:
            raise DocumentError(f"{upload.name}: {self.redact_paths(str(error))}") from error

    def _add_scan(self, upload: Path, model: str) -> None:
        origins = list_uploaded_pages(upload)
        sha256 = origins[0].sha256
        matches = _match_origins(self.pages, origins)
        with self._transaction():
            scans = {**self.manifest.scans}
            path = self.storage.get_scan_path(sha256, scans.setdefault(sha256, upload.name))
            pages = _attach_origins(self.pages, matches, path)
            existing_keys = {get_source_key(stored) for stored in pages}
            new_page_count = len([origin for origin in origins if (sha256, origin.page_index) not in existing_keys])
            is_queued = any(job["scan"] == sha256 for job in self.manifest.queue)
            if not matches and (is_queued or not new_page_count):
                raise DocumentError(f"{upload.name}: its pages are already in this document")
            try:
                # Each queued file will add at least one page.
                _check_page_count(len(pages) + len(self.manifest.queue) + new_page_count)
            except ValueError as error:
                if not matches:
                    raise DocumentError(f"{upload.name}: {error}") from error
                # The saved pages are a selection from a file that is too long to add whole.
                new_page_count = 0

            revision = Revision.from_page_lists(f"add {upload.name}", self.pages, pages)
            if new_page_count and not is_queued:
                revision.jobs[sha256] = {"scan": sha256, "model": model}
            manifest = replace(self.manifest, title=self._choose_title(upload.name), scans=scans)
            if sha256 not in self.manifest.scans:
                self.storage.write_scan(sha256, upload)
                # Existing page files will reference the scan, so the manifest must list it first.
                self.storage.write_manifest(manifest)
            self._change(revision, manifest)

    def _choose_title(self, name: str) -> str:
        return name if self.manifest.is_empty else self.manifest.title or name

    def get_scan_path(self, sha256: str) -> Path:
        return self.storage.get_scan_path(sha256, self.manifest.scans[sha256])

    def needs_page(self, origin: PageSource) -> bool:
        """Return whether a page of a queued scan is neither in the document nor removed from it."""
        is_removed = origin.page_index in self.manifest.removed_pages.get(origin.sha256, ())
        return (origin.sha256, origin.page_index) not in self._source_keys and not is_removed

    def add_recognized_page(self, document: Document) -> None:
        """Insert the only page of `document`, unless a saved JSON has supplied it or its file has left the queue."""
        stored = create_page(document.pages[0], document.blocks, is_edited=False)
        origin = stored.page.origin
        with self._transaction():
            if origin is None or not self.needs_page(origin) or not self.is_queued(origin.sha256):
                return
            _check_page_count(len(self.pages) + 1)
            pages = list(self.pages)
            pages.insert(find_insertion_index(pages, stored), stored)
            self._commit(pages, self.manifest)
            self.history.record_recognized_page(origin.sha256, stored.id)

    def is_queued(self, sha256: str) -> bool:
        return not self.is_closed and any(job["scan"] == sha256 for job in self.manifest.queue)

    def remove_job(self, job: Job) -> None:
        """Remove that element of `manifest.queue`, but not an equal one that was added after a cancellation."""
        with self._transaction():
            self._set_queue([other for other in self.manifest.queue if other is not job])

    def clear_queue(self) -> None:
        with self._transaction():
            self._set_queue([])

    def _set_queue(self, queue: list[Job]) -> None:
        self._commit(self.pages, replace(self.manifest, queue=queue))
        self.history.discard_empty_uploads(queue)
        self._delete_unused_files()

    def add_error(self, message: str) -> None:
        with self._transaction():
            errors = list(dict.fromkeys([*self.manifest.errors, self.redact_paths(message)]))
            self._commit(self.pages, replace(self.manifest, errors=errors))
            self._delete_unused_files()

    def clear_errors(self) -> None:
        with self._transaction():
            self._commit(self.pages, replace(self.manifest, errors=[]))
            self._delete_unused_files()

    def redact_paths(self, message: str) -> str:
        """Replace each scan's path in `message` with its file name."""
        manifest = self.manifest
        for sha256, name in manifest.scans.items():
            message = message.replace(f"{self.storage.get_scan_path(sha256, name).parent}{os.sep}", "")
        return message

    def load_page_image(self, stored: StoredPage) -> ImageArray | None:
        """Return the page's image, or None if no scan is attached."""
        if stored.page.origin is None:
            return None
        page_image, _ = self._load_page(stored.page.origin)
        return page_image

    def find_page(self, page_id: str) -> StoredPage:
        for stored in self.pages:
            if stored.id == page_id:
                return stored
        raise DocumentError("That page is no longer in the document")

    def edit_page(
        self, page_id: str, edit: Callable[[list[Block]], list[Block]], description: str, edit_id: str = ""
    ) -> None:
        """Replace the blocks of a page with the result of `edit`. See `Revision` for the other arguments."""
        with self._transaction():
            stored = self.find_page(page_id)
            blocks = edit(list(stored.blocks))
            if blocks != stored.blocks:
                state = PageState(replace(stored, blocks=blocks, is_edited=True))
                self._change(Revision(description, {page_id: state}, edit_id=edit_id))

    def find_block_before_edit(self, page_id: str, block_id: int, edit_id: str) -> Block | None:
        """Return a block as it was before the edit `edit_id`, or None unless that edit is the last change."""
        with self._transaction():
            revision = self.history.find_open_edit(edit_id)
            state = revision.pages.get(page_id) if revision else None
            return next((block for block in state.stored.blocks if block.id == block_id), None) if state else None

    def move_page(self, page_id: str, index: int) -> None:
        """Move a page to `index`, or to the nearest end of the document."""
        with self._transaction():
            self._change(create_page_move(self.pages, self.find_page(page_id), index))

    def remove_page(self, page_id: str) -> None:
        with self._transaction():
            self._change(create_page_removal(self.pages, self.find_page(page_id)))

    def undo(self) -> Revision | None:
        """Revert the last change. Return the revision that was applied, or None if there is none."""
        with self._transaction():
            return self._apply_last(self.history.undo_stack, self.history.redo_stack)

    def redo(self) -> Revision | None:
        """Repeat the last change that was undone. Return the revision that was applied, or None if there is none."""
        with self._transaction():
            return self._apply_last(self.history.redo_stack, self.history.undo_stack)

    def _apply_last(self, stack: deque[Revision], inverse_stack: deque[Revision]) -> Revision | None:
        if not stack:
            return None
        inverse_stack.append(self._apply(stack[-1], self.manifest))
        return stack.pop()

    def clear_history(self) -> None:
        """Forget all revisions, and delete the files that only they needed."""
        with self._transaction():
            self.history = History()
            self._delete_unused_files()

    def to_document(self) -> Document:
        """Return all pages, with headings ranked and blocks linked across pages unless they all came from JSON."""
        pages = list(self.pages)
        documents = [stored.to_document() for stored in pages]
        if all(stored.is_imported for stored in pages):
            return Document.concatenate(documents)
        return assemble_document(documents)

    def close(self) -> None:
        """Wait for a write in progress, and reject later ones."""
        with self._lock:
            # Files that cannot be deleted now are deleted when the document is next closed.
            with suppress(OSError):
                self.clear_history()
            self.is_closed = True
        self._load_page.cache_clear()


def _check_page_count(page_count: int) -> None:
    if page_count > MAX_PAGES:
        raise DocumentError(f"the document would have {page_count:,} pages, and the limit is {MAX_PAGES:,}")


def _match_origins(pages: list[StoredPage], origins: list[PageSource]) -> dict[str, PageSource]:
    """Return, by page ID, the origin of each page that has none and was recognized from the file of `origins`.

    For a page without a hash this runs the recognizer, so callers must not hold the lock that edits need.
    """
    unattached = (stored for stored in pages if stored.page.origin is None)
    return {stored.id: origin for stored in unattached if (origin := find_page_source(stored.page, origins))}


def _attach_origins(pages: list[StoredPage], matches: dict[str, PageSource], scan_path: Path) -> list[StoredPage]:
    attached = []
    for stored in pages:
        if origin := matches.get(stored.id):
            stored = replace(stored, page=replace(stored.page, origin=replace(origin, source=scan_path)))
        attached.append(stored)
    return attached
