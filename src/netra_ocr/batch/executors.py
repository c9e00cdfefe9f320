"""Recognize a list of pages in order, on threads or in worker processes."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial

import cv2

from netra_ocr.document import Document, PageSource
from netra_ocr.errors import ImageError
from netra_ocr.ocr_engine import KhmerOCRPipeline, get_max_pages_in_flight
from netra_ocr.onnx_runtime import is_gpu_build
from netra_ocr.pages.pdf.opening import reuse_open_pdfs
from netra_ocr.pages.source_hashing import check_source_unchanged
from netra_ocr.processing.image_io import describe_source
from netra_ocr.utils.parallel import parallel_map
from netra_ocr.utils.worker_pool import WorkerPool

__all__ = [
    "PageExecutor",
    "PageOutcome",
    "PipelineFactory",
    "open_worker_function",
    "recognize_locally",
    "try_recognize_page",
]

# For fewer pages, starting the workers takes longer than threads wait for the GIL.
_MIN_PAGES_FOR_PROCESSES = 12
# A worker is idle if a slow page is this many pages behind it, since the results are yielded in order.
_PAGES_IN_FLIGHT_PER_PROCESS = 4

# An error is a value, so that one page does not stop the other files. `ChildProcessError` is a worker's death.
type PageOutcome = Document | ImageError | ChildProcessError
# Yields the outcome of each page, in order. Closing the generator stops its workers.
type PageExecutor = Callable[[Sequence[PageSource]], Generator[PageOutcome]]
# A picklable function that takes `jobs=`.
type PipelineFactory = Callable[..., KhmerOCRPipeline]


def try_recognize_page(pipeline: KhmerOCRPipeline, origin: PageSource, parallel_lines: bool = False) -> PageOutcome:
    """Return the page, whose warnings are not yet logged, or an error that names it."""
    page_name = f"page {origin.page_index + 1}"
    try:
        document = pipeline.recognize_page(origin, parallel_lines, log_warnings=False)
        check_source_unchanged(origin.source, origin.sha256)
    except ImageError as error:
        if origin.page_index > 0 and page_name not in str(error):
            return ImageError(f"{error} ({page_name})")
        return error
    except Exception as error:
        return ImageError(f"{describe_source(origin.source)}: {page_name} could not be read ({error!r})")
    return document


@contextmanager
def open_worker_function(create_pipeline: PipelineFactory) -> Iterator[Callable[[PageSource], PageOutcome]]:
    """Limit this process to one core, and yield the function that recognizes a page in it."""
    cv2.setNumThreads(1)
    with reuse_open_pdfs():
        yield partial(try_recognize_page, create_pipeline(jobs=1))


def recognize_locally(
    pipeline: KhmerOCRPipeline, create_pipeline: PipelineFactory, origins: Sequence[PageSource]
) -> Generator[PageOutcome]:
    """A `PageExecutor` for `pipeline.jobs` cores. `create_pipeline` creates the equal of `pipeline` in a worker."""
    # A stream's content would be copied for each page, and each process would need its own CUDA context.
    can_use_processes = not is_gpu_build() and not any(isinstance(origin.source, bytes) for origin in origins)
    if can_use_processes and pipeline.jobs > 1 and len(origins) >= _MIN_PAGES_FOR_PROCESSES:
        return _recognize_in_processes(create_pipeline, origins, pipeline.jobs)
    recognize = partial(try_recognize_page, pipeline, parallel_lines=pipeline.should_parallelize_lines(len(origins)))
    return parallel_map(recognize, origins, get_max_pages_in_flight(pipeline.jobs), pipeline.jobs)


def _recognize_in_processes(
    create_pipeline: PipelineFactory, origins: Sequence[PageSource], process_count: int
) -> Generator[PageOutcome]:
    # The workers inherit it. NumPy would start a thread for every core in each.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    pool: WorkerPool[PageSource, PageOutcome] = WorkerPool(partial(open_worker_function, create_pipeline))

    def recognize_page(origin: PageSource) -> PageOutcome:
        try:
            return pool.call(origin)
        except ChildProcessError as error:
            return ChildProcessError(
                f"{describe_source(origin.source)}: page {origin.page_index + 1} could not be read, because {error}. "
                "Repeat the command to resume, with a lower --jobs if memory ran out"
            )

    max_in_flight = _PAGES_IN_FLIGHT_PER_PROCESS * process_count
    with closing(pool):
        yield from parallel_map(recognize_page, origins, max_in_flight, process_count, on_cancel=pool.close)
