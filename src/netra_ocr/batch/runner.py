"""Recognize many files: resume from cached pages, and continue after a file fails."""

import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from netra_ocr.batch.executors import PageExecutor, PageOutcome
from netra_ocr.batch.inputs import InputFile
from netra_ocr.batch.resume import PageCache
from netra_ocr.document import Document, PageSource
from netra_ocr.errors import ImageError
from netra_ocr.exporters import load_json, parse_json
from netra_ocr.exporters.source_lookup import attach_sources
from netra_ocr.ocr_engine import log_page_warnings
from netra_ocr.pages.loading import list_pages
from netra_ocr.pages.page_ranges import select_pages
from netra_ocr.pages.pdf.opening import reuse_open_pdfs
from netra_ocr.pages.source_hashing import check_source_unchanged
from netra_ocr.processing.image_io import ImageSource, describe_source

__all__ = ["BatchRunner"]


class BatchRunner:
    """Yields each input with an iterator over its pages, which must be consumed before the next input is requested.

    The page iterator raises `ValueError` or `OSError` if the input or one of its pages cannot be loaded or
    recognized, or if the input changed during the run.

    Args:
        executor: Recognizes the pages.
        inputs: Images, PDFs and saved documents, in output order.
        page_ranges: The pages to select from each input, such as `"1-3,7"`. None selects all.
        page_cache: Stores recognized pages, and supplies those of an interrupted run.
        password: The password of the PDFs that need one.
        find_sources: Whether the pages of saved documents need their scans.
        check_source: Called with each image or PDF before any is recognized. It raises `ValueError` to reject one.

    Attributes:
        page_count: The number of pages to recognize.
        on_page: Called after each of those pages.
    """

    def __init__(
        self,
        executor: PageExecutor,
        inputs: Sequence[InputFile],
        page_ranges: str | None = None,
        page_cache: PageCache | None = None,
        *,
        password: str | None = None,
        find_sources: bool = True,
        check_source: Callable[[ImageSource], object] | None = None,
    ) -> None:
        self._executor = executor
        self._inputs = inputs
        self._page_ranges = page_ranges
        self._page_cache = page_cache
        self._password = password
        self._find_sources = find_sources
        self._check_source = check_source
        self._page_lists = [self._list_pages(item) for item in inputs]
        self._origins = [origin for origins in self._page_lists if isinstance(origins, list) for origin in origins]
        self.page_count = len(self._origins)
        self.on_page: Callable[[], object] = lambda: None
        self._outcomes = self._iter_outcomes()

    def close(self) -> None:
        """Stop the workers."""
        self._outcomes.close()

    def __iter__(self) -> Iterator[tuple[InputFile, Iterator[Document]]]:
        for item, page_list in zip(self._inputs, self._page_lists, strict=True):
            if page_list is None:
                yield item, self._load_saved_pages(item)
                continue
            item_results: Iterator[PageOutcome | ValueError]
            if isinstance(page_list, ValueError):
                item_results = iter([page_list])
            else:
                item_results = itertools.islice(self._outcomes, len(page_list))
            yield item, self._raise_on_error(item, item_results)
            # Discard the pages after a failed one, so that the next input starts at its own first page.
            for _ in item_results:
                self.on_page()

    def _list_pages(self, item: InputFile) -> list[PageSource] | ValueError | None:
        """Return the pages to recognize, the error that prevents recognition, or None for a saved document."""
        if item.error:
            return ImageError(item.error)
        if item.is_saved_document:
            return None
        try:
            origins = list_pages(item.source, self._page_ranges, self._password)
            check_source_unchanged(item.source, item.sha256)
            if self._check_source is not None:
                self._check_source(origins[0].source)
        except ValueError as error:
            return error
        return origins

    def _iter_outcomes(self) -> Generator[PageOutcome]:
        """Pages are cached and their warnings are logged here, in order, so that neither depends on the executor."""
        cache = self._page_cache
        # Each cached page is parsed twice, so that none is held in memory.
        cached_flags = [cache is not None and cache.load_page(origin) is not None for origin in self._origins]
        pending = [origin for origin, is_cached in zip(self._origins, cached_flags, strict=True) if not is_cached]
        with reuse_open_pdfs(), closing(self._executor(pending)) as outcomes:
            for origin, is_cached in zip(self._origins, cached_flags, strict=True):
                outcome = self._load_page(origin) if is_cached else self._save_page(origin, next(outcomes))
                if isinstance(outcome, Document):
                    log_page_warnings(origin.source, origin.page_index, outcome)
                yield outcome

    def _load_page(self, origin: PageSource) -> PageOutcome:
        assert self._page_cache is not None
        return self._page_cache.load_page(origin) or ImageError(
            f"{describe_source(origin.source)}: page {origin.page_index + 1} was removed from the cache during the run"
        )

    def _save_page(self, origin: PageSource, outcome: PageOutcome) -> PageOutcome:
        if self._page_cache is not None and isinstance(outcome, Document):
            try:
                self._page_cache.save_page(origin, outcome)
            except OSError as error:
                name = describe_source(origin.source)
                return ImageError(f"{name}: page {origin.page_index + 1} could not be cached ({error})")
        return outcome

    def _raise_on_error(self, item: InputFile, results: Iterator[PageOutcome | ValueError]) -> Iterator[Document]:
        for result in results:
            if not isinstance(result, Document):
                raise result
            self.on_page()
            yield result
        check_source_unchanged(item.source, item.sha256)

    def _load_saved_pages(self, item: InputFile) -> Iterator[Document]:
        if item.content is None:
            saved_document = load_json(item.path, find_sources=self._find_sources, password=self._password)
        else:
            saved_document = parse_json(item.content, describe_source(item.content))
            if self._find_sources:
                attach_sources(saved_document, Path(), self._password)
        pages = saved_document.group_by_page()
        check_source_unchanged(item.source, item.sha256)
        for page_index in select_pages(item.source, len(pages), self._page_ranges):
            page, blocks = pages[page_index]
            document = Document([page], blocks)
            log_page_warnings(item.source, page_index, document)
            yield document
