"""The end-to-end OCR pipeline, from scans, photos and PDFs to documents."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from netra_ocr.document import Document, Page, PageSource
from netra_ocr.errors import InvalidArgumentError
from netra_ocr.exporters import ExportOptions, export, validate_output_path
from netra_ocr.pages.detection.morphological import detect_with_morphology
from netra_ocr.pages.detection.threaded import ThreadedDetector
from netra_ocr.pages.detection.types import BoxDetector, Detector, wrap_box_detector
from netra_ocr.pages.layout.document_assembly import assemble_document
from netra_ocr.pages.loading import list_pages, load_page
from netra_ocr.pages.page_ranges import PageSelection
from netra_ocr.pages.pdf.embedded_confirmation import EmbeddedTextConfirmer
from netra_ocr.pages.pdf.embedded_page import EmbeddedPage
from netra_ocr.pages.pdf.file_integrity import is_pdf
from netra_ocr.pages.pdf.opening import reuse_open_pdfs
from netra_ocr.pages.pipeline import PagePipeline
from netra_ocr.processing.image_io import ImageSource, describe_source
from netra_ocr.processing.line_decoder import LineDecoder
from netra_ocr.recognition.loading import load_onnx_line_decoder
from netra_ocr.recognition.recognizer import Recognizer
from netra_ocr.utils.parallel import parallel_map, resolve_jobs

__all__ = ["DEFAULT_DETECTOR_NAMES", "Document", "KhmerOCRPipeline", "get_max_pages_in_flight", "log_page_warnings"]

logger = logging.getLogger(__name__)

_PAGES_IN_FLIGHT_PER_CPU = 2
DEFAULT_DETECTOR_NAMES = frozenset({None, "learned", "yolo"})

_StrPath = str | os.PathLike[str]


def get_max_pages_in_flight(jobs: int | None = None) -> int:
    """Return how many pages may be queued or in progress at a time."""
    return _PAGES_IN_FLIGHT_PER_CPU * resolve_jobs(jobs)


def log_page_warnings(source: ImageSource, page_index: int, document: Document) -> None:
    """Log the warnings of a one-page document."""
    for warning in document.pages[0].warnings:
        logger.warning("%s, page %d: %s", describe_source(source), page_index + 1, warning)


class KhmerOCRPipeline:
    """Runs text detection, text recognition and layout analysis on pages.

    It is thread-safe. It is pickled as its arguments, so another process can load the same models.

    Args:
        detector: `"learned"` (the default; `"yolo"` means the same), `"classical"`, the directory of an exported text
            detection model, or a function from a PIL image to its lines' boxes, each `(x0, y0, x1, y1)`.
        decoder: The decoding strategy, as for `netra_ocr.recognition.read_line`.
        beam_width: The beam width, as for `read_line`.
        model: The text recognition model, as for `read_line`.
        allowed: The only characters that may be output, as for `read_line`.
        text_layer: `"auto"` uses a PDF's own text where the pixels confirm it; `"ignore"` uses only the pixels.
        jobs: The number of threads of each call. The default is the number of CPU cores that the process may use.

    Raises:
        InvalidArgumentError: If `detector`, `text_layer`, `jobs` or a decoding option is invalid.
        ModelError: If a model cannot be found or has no ONNX export.
    """

    def __init__(
        self,
        detector: _StrPath | BoxDetector | None = None,
        decoder: str | None = None,
        *,
        beam_width: int | None = None,
        model: _StrPath | LineDecoder | None = None,
        allowed: str | None = None,
        text_layer: str = "auto",
        jobs: int | None = None,
    ) -> None:
        if text_layer not in {"auto", "ignore"}:
            raise InvalidArgumentError(f"text_layer must be 'auto' or 'ignore', got {text_layer!r}")
        self._jobs = jobs
        self._create_copy = partial(
            type(self),
            detector,
            decoder,
            beam_width=beam_width,
            model=model,
            allowed=allowed,
            text_layer=text_layer,
            jobs=jobs,
        )
        self._has_loaded_sessions = False
        recognizer = Recognizer(model, decoder, beam_width, allowed)
        ctc_recognizer = Recognizer(model, "ctc", return_positions=False)
        self._page_pipeline = PagePipeline(_create_detector(detector, self.jobs), recognizer, ctc_recognizer)
        self._confirmer = None
        if text_layer == "auto":
            line_decoder = model if isinstance(model, LineDecoder) else load_onnx_line_decoder(model)
            self._confirmer = EmbeddedTextConfirmer(line_decoder, allowed)

    def __reduce__(self) -> tuple[Callable[[], "KhmerOCRPipeline"], tuple[()]]:
        return self._create_copy, ()

    @property
    def jobs(self) -> int:
        """The number of threads of each call."""
        return resolve_jobs(self._jobs)

    def process_document(
        self, source: ImageSource, pages: PageSelection | None = None, *, password: str | None = None
    ) -> Document:
        """Recognize an image, a multi-page image file or a PDF.

        Args:
            source: A path, a file's bytes, an open binary file, a PIL image or an array.
            pages: The pages to recognize, counted from 1, such as `"1-3,7"`, `[1, 3]` or `2`. The default is all.
            password: The password of an encrypted PDF. Any other source ignores it.

        Returns:
            The pages and their blocks, in reading order.

        Raises:
            ImageError: If `source` cannot be loaded, exceeds a size limit, or ends before one of `pages`.
            InvalidArgumentError: If `pages` is malformed.
        """
        return assemble_document(self.iter_pages(source, pages, password=password))

    def process_image(
        self,
        image_path: ImageSource,
        output_path: _StrPath | None = None,
        *,
        password: str | None = None,
        options: ExportOptions | None = None,
    ) -> str:
        """Recognize every page of a source, and optionally save the result.

        Args:
            image_path: Any source that `process_document` accepts.
            output_path: The file to write, whose extension selects the format.
            password: The password of an encrypted PDF.
            options: The options of the output format.

        Returns:
            The document's plain text.

        Raises:
            ImageError: If `image_path` cannot be loaded or exceeds a size limit.
            NetraError: If `output_path` cannot be used, or the document cannot be exported in its format.
        """
        is_pdf_output = False
        if output_path is not None:
            is_pdf_output = validate_output_path(output_path, [image_path]).suffix.lower() == ".pdf"
        page_sources = list_pages(image_path, password=password)
        if is_pdf_output:
            # Imported here because pikepdf is slow to import, and other formats do not need it.
            from netra_ocr.exporters.pdf_signatures import check_pdf_source

            check_pdf_source(page_sources[0].source)
        document = assemble_document(self._recognize_pages(page_sources))
        if output_path is not None:
            export(document, output_path, options)
        return document.text

    def iter_pages(
        self, source: ImageSource, pages: PageSelection | None = None, *, password: str | None = None
    ) -> Iterator[Document]:
        """Recognize pages in parallel, and yield them in order as soon as each is ready.

        Args:
            source: Any source that `process_document` accepts.
            pages: The pages to recognize, as for `process_document`.
            password: The password of an encrypted PDF.

        Returns:
            An iterator of one-page documents. Their heading levels may have gaps, and no block is linked to the
            previous page. `netra_ocr.pages.layout.document_assembly.assemble_document` resolves both.

        Raises:
            ImageError: If `source` cannot be opened, or ends before one of `pages`. A corrupted page raises it on
                iteration.
            InvalidArgumentError: If `pages` is malformed.
        """
        return self._recognize_pages(list_pages(source, pages, password))

    def _recognize_pages(self, page_sources: list[PageSource]) -> Iterator[Document]:
        parallel_lines = self.should_parallelize_lines(len(page_sources))
        recognize = partial(self.recognize_page, parallel_lines=parallel_lines, log_warnings=False)
        with reuse_open_pdfs():
            documents = parallel_map(recognize, page_sources, get_max_pages_in_flight(self.jobs), self.jobs)
            for page_source, document in zip(page_sources, documents, strict=True):
                log_page_warnings(page_source.source, page_source.page_index, document)
                yield document

    def should_parallelize_lines(self, page_count: int) -> bool:
        """Return whether there are too few pages to occupy every thread, so that each page should be split too."""
        return page_count < self.jobs

    def recognize_page(
        self, page_source: PageSource, parallel_lines: bool = False, *, log_warnings: bool = True
    ) -> Document:
        """Return the one-page document of an item of `list_pages`.

        Args:
            page_source: The page.
            parallel_lines: Whether to split the page's work among `jobs` threads.
            log_warnings: If False, the caller logs them, in the order of the pages.
        """
        thread_count = self.jobs if parallel_lines else 1
        with ThreadPoolExecutor(1) as loader:
            if thread_count > 1 and not self._has_loaded_sessions:
                self._has_loaded_sessions = True
                # This overlaps decoding and detection. If a model cannot be loaded, its first use raises the error.
                loader.submit(self._page_pipeline.load_sessions)
            document = self._create_document(page_source, thread_count)
        if log_warnings:
            log_page_warnings(page_source.source, page_source.page_index, document)
        return document

    def _create_document(self, page_source: PageSource, thread_count: int) -> Document:
        image, dpi = load_page(page_source)
        height, width = image.shape[:2]
        source = page_source.source
        embedded_page = None
        if self._confirmer is not None and is_pdf(source):
            embedded_page = EmbeddedPage(self._confirmer, page_source, width, height)
        result = self._page_pipeline.recognize(image, thread_count, embedded_page)
        page = Page(
            index=0,
            width=width,
            height=height,
            dpi=dpi,
            rotation=result.rotation,
            source=Path(source).name if isinstance(source, str | os.PathLike) else "",
            source_page=page_source.page_index,
            origin=page_source,
            source_sha256=page_source.sha256,
            warnings=result.warnings,
        )
        return Document([page], result.blocks)


def _create_detector(detector: _StrPath | BoxDetector | None, thread_count: int) -> Detector:
    if callable(detector):
        return wrap_box_detector(detector)
    if detector in DEFAULT_DETECTOR_NAMES:
        return ThreadedDetector(None, thread_count)
    if detector == "classical":
        return detect_with_morphology
    if detector is not None and Path(detector).is_dir():
        return ThreadedDetector(detector, thread_count)
    raise InvalidArgumentError(
        f"Unknown detector {detector!r}; expected 'learned', 'classical', or the directory of a text detection model"
    )
