"""The life cycle of jobs: submission, execution, resumption after a restart, deletion and expiry."""

import logging
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path

from starlette.exceptions import HTTPException

from netra_ocr.batch.resume import PageCache
from netra_ocr.document import Document
from netra_ocr.errors import InvalidArgumentError
from netra_ocr.exporters import export, load_json
from netra_ocr.pages.layout.document_assembly import assemble_document
from netra_ocr.service.engine import Engine, list_warnings
from netra_ocr.service.errors import QueueFullError
from netra_ocr.service.job_store import (
    JobRecord,
    JobStore,
    decrypt_password,
    delete_job_directory,
    encrypt_password,
    save_record,
)
from netra_ocr.service.limits import BYTES_PER_MB, Limits
from netra_ocr.service.schemas import JobQuery, JobState, JobStatus
from netra_ocr.service.uploads import Upload

__all__ = ["Job", "JobQueue"]

logger = logging.getLogger(__name__)

_EXPIRY_INTERVAL_SECONDS = 60
# Without a limit, a page that kills the server would do so after every restart.
_MAX_CRASH_COUNT = 3
_UNFINISHED_STATUSES = frozenset({JobStatus.QUEUED, JobStatus.RUNNING})


@dataclass
class Job:
    """A stored job.

    Attributes:
        is_scheduled: Whether it is waiting for a thread or running.
        cancellation: Set when the job is deleted or the server stops.
    """

    upload: Upload
    record: JobRecord
    is_scheduled: bool = False
    cancellation: threading.Event = field(default_factory=threading.Event)

    @property
    def document_path(self) -> Path:
        return self.upload.directory / "document.json"

    def load_document(self) -> Document:
        """Return the result of a job that succeeded, with the origins that a searchable PDF needs."""
        document = load_json(self.document_path, find_sources=False)
        for page, origin in zip(document.pages, self.upload.list_pages(self.record.query.pages), strict=True):
            page.origin = origin
        return document


class JobQueue:
    """Runs jobs in the order of their submission, beginning with those that an earlier server left. Thread-safe.

    Args:
        engine: Recognizes the pages.
        store: Holds the files.
        limits: The limits on jobs.
    """

    def __init__(self, engine: Engine, store: JobStore, limits: Limits) -> None:
        self._engine = engine
        self._store = store
        self._limits = limits
        self._lock = threading.RLock()
        self._stop_event = threading.Event()
        # These threads only wait for the engine. With one for each worker, one-page jobs also occupy every core.
        self._executor = ThreadPoolExecutor(engine.worker_count, "netra-ocr-job")
        self._jobs = {
            directory: Job(Upload(directory, record.filename), record)
            for directory, record in store.load_records().items()
        }
        for job in self._jobs.values():
            self._recover_job(job)
        self._delete_expired_jobs()
        self._expiry_thread = threading.Thread(target=self._run_expiry, name="netra-ocr-expiry", daemon=True)
        self._expiry_thread.start()

    def close(self) -> None:
        """Stop after the pages in progress. Unfinished jobs stay on disk for the next start."""
        self._stop_event.set()
        self._expiry_thread.join()
        with self._lock:
            for job in self._jobs.values():
                job.cancellation.set()
        self._executor.shutdown(cancel_futures=True)

    def submit_job(self, job_id: str, upload: Upload, query: JobQuery) -> Job:
        """Validate and queue a job whose upload is in the store's directory for `job_id`.

        Raises:
            NetraError: If an option or the file is invalid.
            HTTPException: If the job exceeds a limit, or the queue or the storage is full.
        """
        origins = self._engine.list_pages(upload, query, self._limits.max_job_pages, "max_job_pages")
        record = JobRecord(
            filename=upload.filename,
            query=query,
            size=upload.path.stat().st_size,
            page_count=len(origins),
            updated_at=time.time(),
            encrypted_password=None if upload.password is None else encrypt_password(upload.password, job_id),
        )
        job = Job(upload, record)
        with self._lock:
            self._check_capacity(record.size)
            save_record(upload.directory, record)
            self._jobs[upload.directory] = job
            self._schedule_job(job)
        return job

    def get_job(self, job_id: str) -> Job:
        """Return a job. After a restart, `job_id` also decrypts its password, and so resumes a job that has one.

        Raises:
            HTTPException: If there is no such job.
        """
        with self._lock:
            job = self._jobs.get(self._store.get_directory(job_id))
            if job is None or self._is_expired(job):
                raise HTTPException(HTTPStatus.NOT_FOUND, "There is no job with this id. It may be deleted or expired")
            if job.record.encrypted_password is not None and job.upload.password is None:
                job.upload = replace(job.upload, password=decrypt_password(job.record.encrypted_password, job_id))
                if job.record.status == JobStatus.QUEUED:
                    self._schedule_job(job)
            return job

    def get_state(self, job_id: str) -> JobState:
        with self._lock:
            job = self.get_job(job_id)
            expiry_time = self._get_expiry_time(job)
            expires_at = None if expiry_time is None else datetime.fromtimestamp(int(expiry_time), UTC)
            record_fields = job.record.model_dump(include=set(JobState.model_fields))
        return JobState(id=job_id, expires_at=expires_at, **record_fields)

    def delete_job(self, job: Job) -> None:
        """Cancel `job` if it is unfinished, and delete its files."""
        with self._lock:
            job.cancellation.set()
            self._jobs.pop(job.upload.directory, None)
        delete_job_directory(job.upload.directory)

    def _check_capacity(self, upload_size: int) -> None:
        limits = self._limits
        if sum(job.is_scheduled for job in self._jobs.values()) >= limits.max_jobs:
            raise QueueFullError(f"The job queue is full (max_jobs={limits.max_jobs})")
        if upload_size + sum(job.record.size for job in self._jobs.values()) > limits.max_storage_mb * BYTES_PER_MB:
            raise QueueFullError(
                f"The job storage is full (max_storage_mb={limits.max_storage_mb}). Delete finished jobs"
            )

    def _recover_job(self, job: Job) -> None:
        if job.record.status not in _UNFINISHED_STATUSES:
            return
        crash_count = job.record.crash_count + (job.record.status == JobStatus.RUNNING)
        if crash_count >= _MAX_CRASH_COUNT:
            error = f"The server died {crash_count} times on this job's next page, possibly for lack of memory"
            self._update_record(job, status=JobStatus.FAILED, error=error)
            return
        self._update_record(job, status=JobStatus.QUEUED, crash_count=crash_count)
        if job.record.encrypted_password is None:
            self._schedule_job(job)

    def _schedule_job(self, job: Job) -> None:
        job.is_scheduled = True
        self._executor.submit(self._run_job, job)

    def _run_job(self, job: Job) -> None:
        try:
            with job.upload.translate_errors():
                self._recognize_job(job)
        except CancelledError:
            self._update_record(job, status=JobStatus.QUEUED)
        except InvalidArgumentError as error:
            self._update_record(job, status=JobStatus.FAILED, error=str(error))
        except Exception:
            if not job.cancellation.is_set():
                logger.exception("The job in %s failed", job.upload.directory)
            self._update_record(job, status=JobStatus.FAILED, error="An internal error, which the server has logged")
        finally:
            # A page or the document may have been saved during the deletion.
            if self._is_deleted(job):
                delete_job_directory(job.upload.directory)

    def _recognize_job(self, job: Job) -> None:
        self._update_record(job, status=JobStatus.RUNNING)
        query = job.record.query
        page_cache = PageCache(job.upload.directory / "pages", self._engine.model_digest)
        origins = job.upload.list_pages(query.pages)
        pages = []
        for page in self._engine.iter_pages(job.upload, origins, query, job.cancellation, page_cache):
            pages.append(page)
            if len(pages) > job.record.completed_page_count:
                self._update_record(job, completed_page_count=len(pages), crash_count=0)
        document = assemble_document(pages)
        export(document, job.document_path)
        size = job.upload.path.stat().st_size + job.document_path.stat().st_size
        self._update_record(job, status=JobStatus.SUCCEEDED, warnings=list_warnings(document), size=size)
        page_cache.clear()

    def _update_record(self, job: Job, **changes: object) -> None:
        with self._lock:
            if self._is_deleted(job):
                return
            if "status" in changes:
                changes["updated_at"] = time.time()
            job.record = job.record.model_copy(update=changes)
            if job.record.status not in _UNFINISHED_STATUSES:
                job.is_scheduled = False
            save_record(job.upload.directory, job.record)

    def _is_deleted(self, job: Job) -> bool:
        return job.upload.directory not in self._jobs

    def _get_expiry_time(self, job: Job) -> float | None:
        """A job that waits for its client's password expires like a finished one."""
        return None if job.is_scheduled else job.record.updated_at + self._limits.job_ttl

    def _is_expired(self, job: Job) -> bool:
        expiry_time = self._get_expiry_time(job)
        return expiry_time is not None and expiry_time <= time.time()

    def _delete_expired_jobs(self) -> None:
        with self._lock:
            expired_jobs = [job for job in self._jobs.values() if self._is_expired(job)]
        for job in expired_jobs:
            try:
                self.delete_job(job)
            except OSError as error:
                logger.error("An expired job cannot be deleted: %s", error)

    def _run_expiry(self) -> None:
        while not self._stop_event.wait(min(_EXPIRY_INTERVAL_SECONDS, self._limits.job_ttl)):
            self._delete_expired_jobs()
