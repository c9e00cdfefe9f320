"""Recognize a document's queued scans on a background thread, whether or not a browser is connected."""

import logging
import threading
from dataclasses import dataclass

from netra_ocr.app.model_registry import PipelineLoader
from netra_ocr.app.storage import Job
from netra_ocr.app.workspace import Workspace
from netra_ocr.document import Document, PageSource
from netra_ocr.ocr_engine import get_max_pages_in_flight
from netra_ocr.pages.loading import list_pages
from netra_ocr.utils.parallel import parallel_map

__all__ = ["Progress", "RecognitionWorker"]

logger = logging.getLogger(__name__)

_MAX_CONCURRENT_FILES = 8
_file_slots = threading.Semaphore(_MAX_CONCURRENT_FILES)


@dataclass(frozen=True)
class Progress:
    """The file that is being recognized. `page_count` is 0 until its recognition starts."""

    name: str = ""
    completed_count: int = 0
    page_count: int = 0


class RecognitionWorker:
    """Runs the recognition queue of one workspace.

    Attributes:
        progress: None unless the thread is running.
        stop_reason: Why the thread stopped with files still in the queue, or `""`.
    """

    def __init__(self, workspace: Workspace, load_pipeline: PipelineLoader) -> None:
        self.progress: Progress | None = None
        self.stop_reason = ""
        self._workspace = workspace
        self._load_pipeline = load_pipeline
        self._is_paused = False
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        """Start the thread, unless it is running or paused, or the queue is empty."""
        with self._lock:
            if self.progress is None and not self._is_paused and self._workspace.manifest.queue:
                self.progress = Progress()
                self.stop_reason = ""
                self._thread = threading.Thread(target=self._process_queue, daemon=True)
                self._thread.start()

    def pause(self) -> None:
        """Stop adding pages. The files stay queued until `resume`."""
        self._is_paused = True

    def resume(self) -> None:
        with self._lock:
            self._is_paused = False
        self.start()

    def join(self) -> None:
        if self._thread is not None:
            self._thread.join()

    def _process_queue(self) -> None:
        try:
            while job := self._get_next_job():
                with _file_slots:
                    is_finished = self._recognize_file(job)
                if is_finished:
                    self._workspace.remove_job(job)
        except Exception as error:
            # For example, the disk is full or the model is not offered. The files stay queued.
            self.stop_reason = f"{_describe_error('The rest of the queue', error)}. Click Resume to retry."
            self.progress = None

    def _get_next_job(self) -> Job | None:
        with self._lock:
            queue = self._workspace.manifest.queue
            if queue and not self._is_paused and not self._workspace.is_closed:
                return queue[0]
            self.progress = None
            return None

    def _is_active(self, job: Job) -> bool:
        queue = self._workspace.manifest.queue
        return not self._is_paused and self._workspace.is_queued(job["scan"]) and any(other is job for other in queue)

    def _recognize_file(self, job: Job) -> bool:
        """Return whether the job is finished. After a pause it is not, and a later call recognizes the rest."""
        workspace = self._workspace
        name = workspace.manifest.scans.get(job["scan"], "")
        pipeline = self._load_pipeline(job["model"])
        try:
            all_origins = list_pages(workspace.get_scan_path(job["scan"]))
        except (ValueError, KeyError) as error:
            # A KeyError means that the job was canceled and its scan deleted.
            if self._is_active(job):
                workspace.add_error(_describe_error(name, error))
            return not self._is_paused
        origins = [origin for origin in all_origins if workspace.needs_page(origin)]
        parallel_lines = pipeline.should_parallelize_lines(len(origins))
        is_interrupted = threading.Event()

        def recognize_page(origin: PageSource) -> Document | str | None:
            """Return the page, an error message, or None if the page is no longer needed."""
            if not self._is_active(job):
                is_interrupted.set()
            if is_interrupted.is_set() or not workspace.needs_page(origin):
                return None
            try:
                return pipeline.recognize_page(origin, parallel_lines)
            except Exception as error:
                # An error on one page must not prevent the recognition of the others.
                return _describe_error(f"{name}, page {origin.page_index + 1}", error)

        completed_count = len(all_origins) - len(origins)
        self.progress = Progress(name, completed_count, len(all_origins))
        for result in parallel_map(recognize_page, origins, get_max_pages_in_flight()):
            if is_interrupted.is_set() or not self._is_active(job):
                return False
            if isinstance(result, str):
                workspace.add_error(result)
            elif result is not None:
                try:
                    workspace.add_recognized_page(result)
                except ValueError as error:
                    workspace.add_error(f"{name}, from page {result.pages[0].source_page + 1}: not added, as {error}")
                    return True
            completed_count += 1
            self.progress = Progress(name, completed_count, len(all_origins))
        return True


def _describe_error(location: str, error: Exception) -> str:
    if not isinstance(error, ValueError | OSError):
        logger.error("Recognition of %s failed", location, exc_info=error)
        return f"{location} was not recognized, because of a fault in Netra OCR. The app's terminal has the details"
    return f"{location} was not recognized: {error}"
