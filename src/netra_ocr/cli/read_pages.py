"""`netra-ocr read` without `--line`: recognize pages."""

import argparse
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import cv2
from tqdm import tqdm

from netra_ocr import checkpoint_path
from netra_ocr.batch.executors import PageExecutor, recognize_locally
from netra_ocr.batch.inputs import InputFile, find_inputs
from netra_ocr.batch.output_names import assign_output_names
from netra_ocr.batch.outputs import (
    DirectoryWriter,
    DocumentWriter,
    FileWriter,
    JsonLinesWriter,
    StdoutWriter,
    TextPrinter,
)
from netra_ocr.batch.overwrite_policy import OutputGuard
from netra_ocr.batch.resume import OutputManifest, PageCache, hash_path, hash_values
from netra_ocr.batch.runner import BatchRunner
from netra_ocr.batch.summary import RunSummary
from netra_ocr.cli.read_outputs import OutputTargets, parse_export_options, parse_output_targets
from netra_ocr.document import Document
from netra_ocr.errors import DocumentError
from netra_ocr.exporters import ExportOptions
from netra_ocr.exporters.figure_files import is_figure_file
from netra_ocr.exporters.overlay import draw_overlay
from netra_ocr.ocr_engine import DEFAULT_DETECTOR_NAMES, KhmerOCRPipeline
from netra_ocr.pages.detection.neural import DETECTOR_FILENAME
from netra_ocr.pages.layout.predictor import LAYOUT_FILENAME
from netra_ocr.pages.loading import load_page
from netra_ocr.pages.page_ranges import parse_ranges
from netra_ocr.processing.image_io import ImageSource, describe_source
from netra_ocr.recognition.manifest import MANIFEST_FILENAME, ONNX_SUBDIRECTORY, Manifest, resolve_onnx_directory
from netra_ocr.utils.hashing import hash_file

logger = logging.getLogger(__name__)

_OVERLAY_SUFFIX = ".overlay.png"
_PASSWORD_VARIABLE = "NETRA_OCR_PDF_PASSWORD"

_PageHandler = Callable[[InputFile, Document], None]


def read_pages(args: argparse.Namespace) -> int:
    """Recognize the inputs, write their outputs, and return the exit code."""
    # Invalid flags are reported before the models are loaded.
    targets = parse_output_targets(args)
    options = parse_export_options(args)
    if args.pages is not None:
        parse_ranges(args.pages)
    executor = _create_executor(args)
    output_manifest = OutputManifest(targets.directories)
    inputs = [item for item in find_inputs(args.inputs) if not _is_generated_file(item, targets, output_manifest)]
    # Standard output is never resumed, so the models need not be hashed for it.
    page_settings = _hash_page_settings(args) if targets.paths else ""
    overlay_setting = hash_path(args.overlay) if isinstance(args.overlay, Path) else args.overlay
    output_settings = hash_values(page_settings, args.pages, overlay_setting, options)
    guard = OutputGuard(output_manifest, inputs, output_settings, args.overwrite)
    writers = _create_writers(targets, args.json, inputs, guard, options)

    cache_directory = _get_cache_directory(targets)
    page_cache = PageCache(cache_directory, page_settings) if cache_directory else None
    runner = BatchRunner(
        executor,
        _select_pending_inputs(targets, inputs, writers),
        args.pages,
        page_cache,
        password=args.password or os.environ.get(_PASSWORD_VARIABLE),
        find_sources=".pdf" in targets.suffixes or args.overlay is not None,
        check_source=_get_source_check(targets),
    )

    summary = RunSummary()
    page_handlers: list[_PageHandler] = [partial(_add_to_summary, summary)]
    if args.overlay is not None:
        default_directory = cache_directory.parent if cache_directory else Path()
        overlay_directory = default_directory if args.overlay is True else args.overlay
        overlay_stems = {item: overlay_directory / name for item, name in assign_output_names(inputs).items()}
        page_handlers.append(partial(_write_overlay, overlay_stems, guard))
    if targets.stdout_suffix == ".txt":
        printer = TextPrinter()
        page_handlers.append(lambda item, page: printer.print_page(page))

    # The default lock is for several processes, and starts one to track it.
    tqdm.set_lock(threading.RLock())
    # A progress bar would be interleaved with text on the terminal. With None, tqdm shows it only on a terminal.
    disable_progress = True if targets.stdout_suffix and sys.stdout.isatty() else None
    with closing(runner), tqdm(total=runner.page_count, unit="page", disable=disable_progress, leave=False) as progress:
        runner.on_page = progress.update
        errors = _ErrorLog(progress.clear)
        _dispatch_pages(runner, page_handlers, writers, errors)
    input_error_count = len(errors.types)
    for writer in writers:
        with errors.catch():
            writer.close()
    # If a worker died or an output file cannot be written, the pages stay in the cache for the next run. A
    # `DocumentError` would recur.
    are_outputs_final = all(issubclass(error_type, DocumentError) for error_type in errors.types[input_error_count:])
    if page_cache and are_outputs_final and ChildProcessError not in errors.types:
        page_cache.clear()
    _log_summary(summary, targets, options)
    return 1 if errors.types or any(writer.has_errors for writer in writers) else 0


def _create_executor(args: argparse.Namespace) -> PageExecutor:
    """Load the models, which also validates their options before any worker starts."""
    create_pipeline = partial(
        KhmerOCRPipeline,
        args.detector,
        args.decoder,
        beam_width=args.beam_width,
        model=args.model,
        allowed=args.allowed,
        text_layer=args.text_layer or "auto",
    )
    pipeline = create_pipeline(jobs=args.jobs)
    cv2.setNumThreads(pipeline.jobs)
    if args.ray is None:
        return partial(recognize_locally, pipeline, create_pipeline)
    from netra_ocr.integrations.ray import recognize_on_ray

    return partial(recognize_on_ray, pipeline, create_pipeline, args.ray, args.jobs)


class _ErrorLog:
    """Logs the errors of single inputs and outputs, which do not stop the others."""

    def __init__(self, clear_progress: Callable[[], object]) -> None:
        self._clear_progress = clear_progress
        self.types: list[type[Exception]] = []

    @contextmanager
    def catch(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except (ValueError, OSError) as error:
            self._clear_progress()
            logger.error("netra-ocr: %s", error)
            self.types.append(type(error))


def _dispatch_pages(
    runner: BatchRunner, page_handlers: list[_PageHandler], writers: list[DocumentWriter], errors: _ErrorLog
) -> None:
    """Pass each page to `page_handlers` as it arrives, and each input without a failed page to `writers`."""
    for item, pages in runner:
        with errors.catch():
            finished_pages = []
            for page in pages:
                for handle_page in page_handlers:
                    handle_page(item, page)
                if writers:
                    finished_pages.append(page)
            for writer in writers:
                with errors.catch():
                    writer.write(item, finished_pages)


def _is_generated_file(item: InputFile, targets: OutputTargets, manifest: OutputManifest) -> bool:
    """Return whether a file that a directory scan found is an overlay, a figure, or an earlier output at an `-o`."""
    if item.is_explicit or item.error:
        return False
    if item.path.name.endswith(_OVERLAY_SUFFIX) or is_figure_file(item.name):
        return True
    if not any(item.path.resolve().is_relative_to(path.resolve()) for path in targets.paths):
        return False
    return manifest.find_record(item.path) is not None


def _hash_page_settings(args: argparse.Namespace) -> str:
    """Return a digest of all that affects a page's text: the content of the models' files, and the options."""
    model_directory = resolve_onnx_directory(args.model)
    paths = [model_directory / name for name in (MANIFEST_FILENAME, *Manifest.load(model_directory).files)]
    paths.append(checkpoint_path("layout-1") / ONNX_SUBDIRECTORY / LAYOUT_FILENAME)
    if args.detector != "classical":
        is_default = args.detector in DEFAULT_DETECTOR_NAMES
        detector_directory = checkpoint_path("page-1") if is_default else Path(args.detector)
        paths += [detector_directory / DETECTOR_FILENAME, detector_directory / ONNX_SUBDIRECTORY / DETECTOR_FILENAME]
    model_hashes = [hash_file(path) for path in paths if path.is_file()]
    return hash_values(model_hashes, args.decoder, args.beam_width, args.allowed, args.text_layer or "auto")


def _create_writers(
    targets: OutputTargets, as_json_lines: bool, inputs: list[InputFile], guard: OutputGuard, options: ExportOptions
) -> list[DocumentWriter]:
    """Return the writer of each output other than text on standard output, which is printed page by page."""
    writers: list[DocumentWriter] = [FileWriter(inputs, path, guard, options) for path in targets.files]
    for directory in targets.directories:
        writers += (DirectoryWriter(inputs, directory, suffix, guard, options) for suffix in targets.directory_suffixes)
    # Standard output is last, so that a closed pipe does not prevent the files.
    if as_json_lines:
        writers.append(JsonLinesWriter(inputs))
    elif targets.stdout_suffix and targets.stdout_suffix != ".txt":
        writers.append(StdoutWriter(inputs, targets.stdout_suffix, options))
    return writers


def _select_pending_inputs(
    targets: OutputTargets, inputs: list[InputFile], writers: list[DocumentWriter]
) -> list[InputFile]:
    """Return the inputs that some output needs. Only a directory can be up to date."""
    if targets.files or targets.stdout_suffix:
        return inputs
    pending_inputs = {item for writer in writers for item in writer.inputs}
    return [item for item in dict.fromkeys(inputs) if item in pending_inputs]


def _get_cache_directory(targets: OutputTargets) -> Path | None:
    """Return a hidden directory beside the first output file, or else in the first output directory."""
    if targets.files:
        return targets.files[0].with_name(f".{targets.files[0].name}.pages")
    return targets.directories[0] / ".netra-ocr-pages" if targets.directories else None


def _get_source_check(targets: OutputTargets) -> Callable[[ImageSource], object] | None:
    """Return a check that rejects, before recognition, an input that an output format cannot be made from."""
    if ".pdf" not in targets.suffixes:
        return None
    # Imported here because pikepdf is slow to import, and other formats do not need it.
    from netra_ocr.exporters.pdf_signatures import check_pdf_source

    return check_pdf_source


def _get_page_number(item: InputFile, document: Document) -> int:
    (page,) = document.pages
    # A saved document may join several files, whose `source_page` values repeat.
    return 1 + (page.index if item.is_saved_document else page.source_page)


def _write_overlay(stems: dict[InputFile, Path], guard: OutputGuard, item: InputFile, document: Document) -> None:
    (page,) = document.pages
    if page.origin is None:
        raise DocumentError(f"An overlay needs the scan: put {page.source or 'it'} beside the JSON file")
    image = draw_overlay(load_page(page.origin)[0], document.blocks)
    write_image = partial(image.save, format="PNG", compress_level=1)
    guard.write(Path(f"{stems[item]}.{_get_page_number(item, document)}{_OVERLAY_SUFFIX}"), write_image, [item])


def _add_to_summary(summary: RunSummary, item: InputFile, document: Document) -> None:
    summary.add_page(f"{describe_source(item.source)} page {_get_page_number(item, document)}", document)


def _log_summary(summary: RunSummary, targets: OutputTargets, options: ExportOptions) -> None:
    if ".md" in targets.suffixes and summary.running_header_count and not options.running_headers:
        logger.info(
            "Page headers and footers omitted from Markdown: %d. --running-headers keeps them",
            summary.running_header_count,
        )
    if message := summary.describe_low_confidence():
        hint = "" if options.highlight_low_confidence else ". --highlight-low-confidence marks them in Word and HTML"
        logger.info("%s%s", message, hint)
