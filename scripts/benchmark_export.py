"""Measure each output format's CPU time per page as a document grows, and compare it with recognition's."""

import argparse
import itertools
import math
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pikepdf

from netra_ocr.document import Document, PageSource
from netra_ocr.exporters import FORMATS, ExportOptions, export
from netra_ocr.ocr_engine import KhmerOCRPipeline

PAGE_COUNTS = (30, 300, 3000)
# One extension for each exporter.
EXTENSIONS = [extension for extension in FORMATS if extension != ".htm"]
# Highlighting is the slowest option.
OPTIONS = ExportOptions(highlight_low_confidence=True)


def recognize_inputs(paths: list[Path]) -> tuple[Document, float]:
    """Return the document of all `paths`, and the CPU seconds per page, without the models' loading and first run."""
    pipeline = KhmerOCRPipeline()
    pipeline.process_document(paths[0], [1])
    start = time.process_time()
    document = Document.concatenate(pipeline.process_document(path) for path in paths)
    return document, (time.process_time() - start) / len(document.pages)


def repeat_pdf(path: Path, repetition_count: int, output: Path) -> int:
    """Write the pages of `path` `repetition_count` times to `output`, and return the page count of `path`."""
    with pikepdf.new() as long_pdf:
        # The source is reopened for each repetition, so that no two repetitions share an object.
        for _ in range(repetition_count):
            with pikepdf.open(path) as source:
                long_pdf.pages.extend(source.pages)
        long_pdf.save(output)
        return len(long_pdf.pages) // repetition_count


def repeat_pages(document: Document, page_count: int, directory: Path) -> Document:
    """Return `page_count` pages that cycle through `document`. Each PDF source becomes one long PDF in `directory`."""
    repetition_count = math.ceil(page_count / len(document.pages))
    long_pdfs: dict[Path, tuple[Path, int]] = {}

    def iterate_pages() -> Iterator[Document]:
        for repetition, (page, blocks) in itertools.product(range(repetition_count), document.group_by_page()):
            assert page.origin is not None
            source = Path(str(page.origin.source))
            if source.suffix.lower() == ".pdf":
                if source not in long_pdfs:
                    long_path = directory / f"source-{len(long_pdfs)}.pdf"
                    long_pdfs[source] = long_path, repeat_pdf(source, repetition_count, long_path)
                long_path, source_page_count = long_pdfs[source]
                page = replace(page, origin=PageSource(long_path, repetition * source_page_count + page.source_page))
            # Bytes after a JPEG's end make each figure distinct, so that no exporter can deduplicate them.
            blocks = [replace(block, image=block.image and block.image + b"%d" % repetition) for block in blocks]
            yield Document([page], blocks)

    return Document.concatenate(itertools.islice(iterate_pages(), page_count))


def measure_export(document: Document, path: Path) -> float:
    """Return the CPU seconds per page of exporting `document` to `path`."""
    start = time.process_time()
    export(document, path, OPTIONS)
    return (time.process_time() - start) / len(document.pages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path, help="images and PDFs; the first pages must have a table")
    parser.add_argument("--page-counts", nargs="+", type=int, default=PAGE_COUNTS, metavar="N")
    parser.add_argument("--formats", nargs="+", choices=EXTENSIONS, default=EXTENSIONS, metavar=".EXTENSION")
    args = parser.parse_args()

    document, recognition_seconds = recognize_inputs(args.inputs)
    print(f"Recognition: {1000 * recognition_seconds:.0f} ms of CPU time per page, on {len(document.pages)} pages")
    with tempfile.TemporaryDirectory() as temp_directory:
        # The first export imports the format's libraries.
        for extension in args.formats:
            measure_export(document, Path(temp_directory, f"warm-up{extension}"))
    for page_count in args.page_counts:
        with tempfile.TemporaryDirectory() as temp_directory:
            long_document = repeat_pages(document, page_count, Path(temp_directory))
            for extension in args.formats:
                seconds = measure_export(long_document, Path(temp_directory, f"output{extension}"))
                print(
                    f"{page_count:6} pages {extension:6} {1000 * seconds:7.2f} ms/page "
                    f"{seconds / recognition_seconds:7.2%} of recognition",
                    flush=True,
                )


if __name__ == "__main__":
    main()
