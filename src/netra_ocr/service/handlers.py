"""The blocking work of the requests that upload or download a document."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http import HTTPStatus

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, PlainTextResponse, Response

from netra_ocr.document import Document
from netra_ocr.pages.layout.document_assembly import assemble_document
from netra_ocr.recognition.calibration import serialize_line
from netra_ocr.service.downloads import create_download
from netra_ocr.service.engine import Engine, list_warnings
from netra_ocr.service.job_queue import JobQueue
from netra_ocr.service.job_store import JobStore, delete_job_directory
from netra_ocr.service.limits import Limits
from netra_ocr.service.schemas import ExportQuery, JobQuery, JobState, JobStatus, OcrQuery
from netra_ocr.service.uploads import Upload, sanitize_filename

__all__ = ["Handlers"]


@dataclass(frozen=True)
class Handlers:
    """Each method raises `InvalidArgumentError` or `HTTPException` for a request that cannot be served."""

    engine: Engine
    store: JobStore
    jobs: JobQueue
    limits: Limits

    def recognize_file(
        self, file: UploadFile, password: str | None, query: OcrQuery, cancellation: threading.Event
    ) -> Response:
        """Return the file's document or line. The upload is deleted before the response is sent."""
        with self._store_upload(file, password) as (_, upload):
            if query.line:
                response = self._recognize_line(upload, query, cancellation)
            else:
                response = self._recognize_document(upload, query, cancellation)
        delete_job_directory(upload.directory)
        return response

    def submit_job(self, file: UploadFile, password: str | None, query: JobQuery) -> JobState:
        with self._store_upload(file, password) as (job_id, upload):
            self.jobs.submit_job(job_id, upload, query)
        return self.jobs.get_state(job_id)

    def export_job(self, job_id: str, overrides: dict[str, object], cancellation: threading.Event) -> Response:
        """Return a job's result, with the export options of its submission except for `overrides`."""
        job = self.jobs.get_job(job_id)
        record = job.record
        if record.status == JobStatus.FAILED:
            raise HTTPException(HTTPStatus.CONFLICT, f"The job failed: {record.error}")
        if record.status != JobStatus.SUCCEEDED:
            progress = f"{record.completed_page_count} of {record.page_count} pages"
            raise HTTPException(HTTPStatus.CONFLICT, f"The job is {record.status}, and has completed {progress}")
        query = record.query.model_copy(update=overrides)
        try:
            with job.upload.translate_errors():
                return self._export(job.load_document, job.upload, query, len(record.warnings), cancellation)
        except (ValueError, OSError):
            # If the job was deleted during the export, that is the cause.
            self.jobs.get_job(job_id)
            raise

    @contextmanager
    def _store_upload(self, file: UploadFile, password: str | None) -> Iterator[tuple[str, Upload]]:
        """Yield a new id and the stored upload, which is deleted if the `with` block raises."""
        job_id, directory = self.store.create_directory()
        upload = Upload(directory, sanitize_filename(file.filename), password)
        try:
            upload.save(file.file)
            with upload.translate_errors():
                yield job_id, upload
        except BaseException:
            delete_job_directory(directory)
            raise

    def _recognize_line(self, upload: Upload, query: OcrQuery, cancellation: threading.Event) -> Response:
        result = self.engine.recognize_line(upload, query, cancellation)
        if query.format == "txt":
            return PlainTextResponse(f"{result.text}\n")
        return JSONResponse({"file": upload.filename} | serialize_line(result))

    def _recognize_document(self, upload: Upload, query: OcrQuery, cancellation: threading.Event) -> Response:
        limit_name = "max_request_pages; submit it to /v1/jobs"
        origins = self.engine.list_pages(upload, query, self.limits.max_request_pages, limit_name)
        document = assemble_document(self.engine.iter_pages(upload, origins, query, cancellation))
        return self._export(lambda: document, upload, query, len(list_warnings(document)), cancellation)

    def _export(
        self,
        get_document: Callable[[], Document],
        upload: Upload,
        query: ExportQuery,
        warning_count: int,
        cancellation: threading.Event,
    ) -> Response:
        with ExitStack() as cleanup:
            # The file has no name, so nothing remains of it even if the server is killed.
            file = cleanup.enter_context(tempfile.TemporaryFile(dir=self.store.directory))
            self.engine.export(get_document, query, file, cancellation)
            response = create_download(file, upload.filename, query.format, warning_count)
            cleanup.pop_all()
        return response
