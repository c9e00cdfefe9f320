"""Recognition and export on one thread pool, which all requests and jobs share."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import lru_cache
from http import HTTPStatus
from typing import BinaryIO

from starlette.exceptions import HTTPException

from netra_ocr import exporters
from netra_ocr.batch.resume import PageCache
from netra_ocr.document import Document, PageSource
from netra_ocr.errors import ImageError
from netra_ocr.exporters.pdf_signatures import check_pdf_source
from netra_ocr.ocr_engine import KhmerOCRPipeline
from netra_ocr.pages.line_count import has_multiple_lines
from netra_ocr.pages.projection_profile import crop_to_separate_bands
from netra_ocr.processing.image_io import load_image
from netra_ocr.recognition import LineResult
from netra_ocr.recognition.loading import load_onnx_line_decoder
from netra_ocr.recognition.manifest import resolve_onnx_directory
from netra_ocr.recognition.recognizer import Recognizer
from netra_ocr.service.model_digest import hash_models
from netra_ocr.service.schemas import ExportQuery, JobQuery
from netra_ocr.service.uploads import Upload
from netra_ocr.utils.parallel import get_cpu_count, parallel_map

__all__ = ["Engine", "list_warnings"]

# Each combination of options has a pipeline, with a detector session of its own.
_MAX_CACHED_PIPELINES = 4


def list_warnings(document: Document) -> list[str]:
    """Return the warnings of all pages, each with its page number in the upload."""
    return [f"page {page.source_page + 1}: {warning}" for page in document.pages for warning in page.warnings]


class Engine:
    """Runs one task on each CPU core. A document queues only a few pages at a time, so it cannot starve the others.

    The methods block until their tasks are done. Those that take a `cancellation` raise `CancelledError` once it is
    set, without starting another page.

    Args:
        model: The text recognition model, as for `KhmerOCRPipeline`.
        detector: The directory of the text detection model for `detector=learned`. The default is the bundled one.

    Raises:
        NetraError: If a model cannot be loaded.
    """

    def __init__(self, model: str | None = None, detector: str | None = None) -> None:
        # Resolved once, so that no request looks a name up on the Hub.
        self._model = None if model is None else resolve_onnx_directory(model)
        self._detector = detector
        self._load_pipeline = lru_cache(_MAX_CACHED_PIPELINES)(self._create_pipeline)
        self._get_pipeline(JobQuery())
        self.model_digest = hash_models(self._model, detector)
        self.worker_count = get_cpu_count()
        self._executor = ThreadPoolExecutor(self.worker_count, "netra-ocr-worker")
        self._lock = threading.Lock()
        self._task_count = 0

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    def list_pages(self, upload: Upload, query: JobQuery, max_pages: int, limit_name: str) -> list[PageSource]:
        """Validate a request without decoding any page, and return its pages.

        Raises:
            NetraError: If an option is invalid, or the file cannot be opened or exported in the format.
            HTTPException: If more than `max_pages` are selected. The message calls that limit `limit_name`.
        """
        query.to_export_options()
        self._get_pipeline(query)
        load_onnx_line_decoder(self._model).vocabulary.get_allowlist_mask(query.allowed)
        origins = upload.list_pages(query.pages)
        if len(origins) > max_pages:
            detail = f"{upload.filename}: {len(origins):,} pages exceeds the limit of {max_pages:,} ({limit_name})"
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)
        if query.format == "pdf":
            check_pdf_source(origins[0].source)
        return origins

    def iter_pages(
        self,
        upload: Upload,
        origins: Sequence[PageSource],
        query: JobQuery,
        cancellation: threading.Event,
        page_cache: PageCache | None = None,
    ) -> Iterator[Document]:
        """Yield the one-page document of each of `origins`, in order. Those in `page_cache` are reused."""

        def recognize_page(origin: PageSource) -> Document:
            pipeline = self._get_pipeline(query)
            document = pipeline.recognize_page(origin, pipeline.should_parallelize_lines(self._task_count))
            document.pages[0].source = upload.filename
            return document

        def load_or_recognize_page(origin: PageSource) -> Document:
            _raise_if_cancelled(cancellation)
            if page_cache is not None and (document := page_cache.load_page(origin)) is not None:
                return document
            document = self._run_task(lambda: recognize_page(origin), cancellation)
            _raise_if_cancelled(cancellation)
            if page_cache is not None:
                page_cache.save_page(origin, document)
            return document

        return parallel_map(load_or_recognize_page, origins, min(len(origins), self.worker_count))

    def recognize_line(self, upload: Upload, query: JobQuery, cancellation: threading.Event) -> LineResult:
        """Recognize an image of one line.

        Raises:
            NetraError: If an option is invalid, or the image cannot be loaded or has several lines.
        """
        recognizer = Recognizer(self._model, query.decoder, query.beam_width, query.allowed)

        def recognize() -> LineResult:
            strip = crop_to_separate_bands(load_image(upload.path))
            if strip is not None and has_multiple_lines(strip, Recognizer(self._model, "ctc", return_positions=False)):
                raise ImageError(f"{upload.path}: the image has several lines; send it without line=true")
            return recognizer.recognize(upload.path)

        return self._run_task(recognize, cancellation)

    def export(
        self, get_document: Callable[[], Document], query: ExportQuery, file: BinaryIO, cancellation: threading.Event
    ) -> None:
        """Write a document to `file`. It is loaded by the task, so that it takes no memory while the task waits."""
        self._run_task(
            lambda: exporters.write(get_document(), f".{query.format}", file, query.to_export_options()), cancellation
        )

    def _run_task[Output](self, function: Callable[[], Output], cancellation: threading.Event) -> Output:
        def run_unless_cancelled() -> Output:
            _raise_if_cancelled(cancellation)
            return function()

        with self._lock:
            self._task_count += 1
        try:
            return self._executor.submit(run_unless_cancelled).result()
        finally:
            with self._lock:
                self._task_count -= 1

    def _get_pipeline(self, query: JobQuery) -> KhmerOCRPipeline:
        detector = self._detector if query.detector == "learned" else query.detector
        return self._load_pipeline(detector, query.decoder, query.beam_width, query.allowed, query.text_layer)

    def _create_pipeline(
        self, detector: str | None, decoder: str | None, beam_width: int | None, allowed: str | None, text_layer: str
    ) -> KhmerOCRPipeline:
        return KhmerOCRPipeline(
            detector, decoder, beam_width=beam_width, model=self._model, allowed=allowed, text_layer=text_layer
        )


def _raise_if_cancelled(cancellation: threading.Event) -> None:
    if cancellation.is_set():
        raise CancelledError
