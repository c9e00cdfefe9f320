"""Measure whether peak memory and latency stay constant as a job grows: many lines, and a long PDF. Needs GNU time."""

import argparse
import itertools
import tempfile
from pathlib import Path

import pikepdf
from benchmark import READ_COMMAND, ProcessUsage, list_images, run_processes

LINE_COUNTS = (1000, 10_000)
PAGE_COUNTS = (30, 300)


def measure_lines(directory: Path, line_count: int) -> ProcessUsage:
    """Recognize `line_count` lines in one process, repeating the images of `directory`."""
    images = itertools.islice(itertools.cycle(list_images(directory)), line_count)
    return run_processes([[*READ_COMMAND, "--line", *images]])


def measure_pages(pdf_path: Path, page_count: int) -> ProcessUsage:
    """Recognize a PDF of `page_count` pages, made by repeating the pages of `pdf_path`."""
    with tempfile.TemporaryDirectory() as temp_directory, pikepdf.new() as long_pdf:
        # The source is reopened for each repetition, so that no two pages share an image object.
        while len(long_pdf.pages) < page_count:
            with pikepdf.open(pdf_path) as source:
                long_pdf.pages.extend(source.pages[: page_count - len(long_pdf.pages)])
        input_path = Path(temp_directory, "long.pdf")
        long_pdf.save(input_path)
        return run_processes([[*READ_COMMAND, str(input_path), "-o", str(input_path.with_suffix(".txt"))]])


def print_usage(count: int, unit: str, usage: ProcessUsage) -> None:
    print(f"{count:6} {unit}s {1000 * usage.seconds / count:7.1f} ms/{unit} {usage.peak_memory_mb:5.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=Path, help="a directory of PNG and JPEG lines, which are repeated")
    parser.add_argument("--pdf", type=Path, help="a PDF, whose pages are repeated")
    args = parser.parse_args()
    if args.lines:
        for line_count in LINE_COUNTS:
            print_usage(line_count, "line", measure_lines(args.lines, line_count))
    if args.pdf:
        for page_count in PAGE_COUNTS:
            print_usage(page_count, "page", measure_pages(args.pdf, page_count))


if __name__ == "__main__":
    main()
