"""The app's documents by ID: loading, listing, expiry and deletion."""

import hashlib
import re
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from netra_ocr.app.limits import MAX_SESSIONS, SESSION_TTL_SECONDS, UPLOAD_TTL_SECONDS
from netra_ocr.app.model_registry import PipelineLoader
from netra_ocr.app.storage import DocumentStorage
from netra_ocr.app.worker import RecognitionWorker
from netra_ocr.app.workspace import Workspace
from netra_ocr.errors import DocumentError, InvalidArgumentError

__all__ = ["OpenDocument", "SessionStore"]

_TOKEN_PATTERN = re.compile("[0-9a-f]{32}")
_EVICTION_INTERVAL_SECONDS = 60


@dataclass
class OpenDocument:
    """A loaded document. Closing `process_lock` lets other app processes open it."""

    workspace: Workspace
    worker: RecognitionWorker
    process_lock: ExitStack
    last_used_time: float = field(default_factory=time.time)


class SessionStore:
    """A document's random ID grants access to it, so `list_documents` is the only call that needs authorization.

    Args:
        directory: Holds one subdirectory for each document.
        load_pipeline: Returns the pipeline for a model name.
        is_persistent: If false, documents expire, and there are at most `MAX_SESSIONS` of them.
    """

    def __init__(self, directory: Path, load_pipeline: PipelineLoader, is_persistent: bool = False) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        directory.chmod(0o700)
        self.directory = directory.resolve()
        self.is_persistent = is_persistent
        self.load_pipeline = load_pipeline
        self._lock = threading.RLock()
        self._documents: dict[str, OpenDocument] = {}
        self._is_stopped = threading.Event()
        threading.Thread(target=self._run_eviction_loop, daemon=True).start()

    def get(self, document_id: str) -> OpenDocument | None:
        """Return the document, which is loaded from disk if necessary, or None if it does not exist."""
        with self._lock:
            if document_id not in self._documents:
                if not self._get_storage(document_id).exists():
                    return None
                self._load(document_id, owner="")
            document = self._documents[document_id]
            document.last_used_time = time.time()
            return document

    def add_upload(self, document_id: str, session_token: str, upload: Path, model: str) -> None:
        """Add `upload` to a document and start its recognition. `session_token` owns a new document."""
        with self._lock:
            document = self.get(document_id)
            if not self.is_persistent and (document is None or not document.workspace.storage.exists()):
                used_documents = [other for other in self._documents.values() if other.workspace.storage.exists()]
                if len(used_documents) >= MAX_SESSIONS:
                    raise DocumentError(f"The server holds its limit of {MAX_SESSIONS} documents; try again later")
            document = document or self._load(document_id, _hash_session_token(session_token))
        document.workspace.add_upload(upload, model)
        document.worker.start()

    def list_documents(self, session_token: str, is_local_user: bool) -> list[dict[str, Any]]:
        """Describe, newest first, the documents of `session_token`, or all persistent ones to the local user."""
        owner = _hash_session_token(session_token)
        include_all = self.is_persistent and is_local_user
        summaries: list[dict[str, Any]] = []
        for directory in self.directory.iterdir():
            storage = DocumentStorage(directory)
            if not _TOKEN_PATTERN.fullmatch(directory.name) or not storage.exists():
                continue
            summary = {"id": directory.name, "modified": storage.get_modified_time()}
            try:
                manifest = storage.read_manifest()
            except ValueError as error:
                if include_all:
                    summaries.append(summary | {"title": directory.name, "error": str(error)})
                continue
            if include_all or manifest.owner == owner:
                counts = {"pages": len(manifest.page_ids), "queued": len(manifest.queue)}
                summaries.append(summary | counts | {"title": manifest.title})
        return sorted(summaries, key=lambda summary: summary["modified"], reverse=True)

    def delete(self, document_id: str) -> None:
        """Delete a document with its scans and corrections, whether or not it is loaded."""
        with self._lock:
            storage = self._get_storage(document_id)
            document = self._documents.pop(document_id, None)
            process_lock = document.process_lock if document else self._acquire_process_lock(document_id)
            with process_lock:
                if document:
                    document.workspace.close()
                storage.delete()
            self._get_lock_path(document_id).unlink(missing_ok=True)

    def evict_expired(self, now: float) -> None:
        """Unload idle documents, and delete them unless they are persistent. Recognition counts as use."""
        with self._lock:
            for document_id, document in list(self._documents.items()):
                timeout = SESSION_TTL_SECONDS if document.workspace.storage.exists() else UPLOAD_TTL_SECONDS
                if document.worker.progress is not None:
                    document.last_used_time = now
                elif now - document.last_used_time > timeout:
                    if self.is_persistent:
                        self._unload(document_id)
                    else:
                        self.delete(document_id)

    def stop(self) -> None:
        """Stop recognition, and wait until no thread uses the directory. Queued files stay queued on disk."""
        with self._lock:
            self._is_stopped.set()
            documents = [self._unload(document_id) for document_id in list(self._documents)]
        for document in documents:
            document.worker.join()

    def _get_storage(self, document_id: str) -> DocumentStorage:
        if not _TOKEN_PATTERN.fullmatch(document_id):
            raise InvalidArgumentError(f"document must be 32 hexadecimal digits, got {document_id!r}")
        return DocumentStorage(self.directory / document_id)

    def _load(self, document_id: str, owner: str) -> OpenDocument:
        if self._is_stopped.is_set():
            raise OSError("The app is stopping")
        with self._acquire_process_lock(document_id) as process_lock:
            workspace = Workspace(self._get_storage(document_id), owner)
            worker = RecognitionWorker(workspace, self.load_pipeline)
            document = OpenDocument(workspace, worker, process_lock.pop_all())
        self._documents[document_id] = document
        document.worker.start()
        return document

    def _unload(self, document_id: str) -> OpenDocument:
        document = self._documents.pop(document_id)
        document.workspace.close()
        document.process_lock.close()
        return document

    def _get_lock_path(self, document_id: str) -> Path:
        return self.directory / "locks" / document_id

    def _acquire_process_lock(self, document_id: str) -> ExitStack:
        """Exclude other app processes, which would overwrite this one's corrections with their cached pages."""
        stack = ExitStack()
        if self.is_persistent:
            lock = FileLock(self._get_lock_path(document_id), blocking=False, thread_local=False)
            try:
                stack.enter_context(lock)
            except Timeout as error:
                raise OSError(
                    "The document is open in another `netra-ocr app` process; use or stop that one"
                ) from error
        return stack

    def _run_eviction_loop(self) -> None:
        while not self._is_stopped.wait(_EVICTION_INTERVAL_SECONDS):
            self.evict_expired(time.time())


def _hash_session_token(session_token: str) -> str:
    if not _TOKEN_PATTERN.fullmatch(session_token):
        raise InvalidArgumentError("token must be 32 hexadecimal digits; reload the page")
    return hashlib.sha256(session_token.encode()).hexdigest()
