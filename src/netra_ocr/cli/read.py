"""Recognize scans, photos and PDFs as documents, or with --line, images of single lines."""

import argparse
from pathlib import Path

from netra_ocr.cli.arguments import parse_positive_int
from netra_ocr.errors import InvalidArgumentError

_PAGE_ONLY_OPTIONS = (
    "output",
    "format",
    "overwrite",
    "pages",
    "password",
    "detector",
    "overlay",
    "text_layer",
    "khmer_font",
    "highlight_low_confidence",
    "running_headers",
    "embed_figures",
    "ray",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="images, PDFs, directories, saved JSON documents, or - for standard input",
    )
    parser.add_argument("--line", action="store_true", help="each input is an image of one line")
    parser.add_argument("--json", action="store_true", help="print JSON, one object for each input, instead of text")
    parser.add_argument("--model", help="an ONNX export directory or a Hub id (default: the bundled ocr-1-mini)")
    parser.add_argument("--decoder", help="joint (default), ctc, greedy, beam or blockwise")
    parser.add_argument("--beam-width", type=int, metavar="N", help="for the beam decoder (default: 3)")
    parser.add_argument("--allowed", metavar="CHARACTERS", help="restrict the output to these characters")
    parser.add_argument(
        "-j", "--jobs", type=parse_positive_int, metavar="N", help="the number of CPU cores to use (default: all)"
    )
    page_group = parser.add_argument_group("pages")
    page_group.add_argument(
        "-o",
        "--output",
        action="append",
        help="a .docx, .pdf, .html, .md, .json, .hocr, .xlsx, .csv or .txt file for all inputs, a directory for one "
        "file each, or - for standard output (may be repeated)",
    )
    page_group.add_argument(
        "--format",
        action="append",
        help="the format of standard output, and of the files in an output directory, for which it may be repeated "
        "(default: txt)",
    )
    page_group.add_argument(
        "--overwrite",
        action="store_true",
        help="also replace files that are not an unmodified earlier output of these inputs",
    )
    page_group.add_argument(
        "--text-layer",
        choices=["auto", "ignore"],
        help="auto (default) uses a PDF's own text where the pixels confirm it; ignore uses only the pixels",
    )
    page_group.add_argument("--pages", metavar="RANGES", help="such as 1-3,7,10-")
    page_group.add_argument("--password", help="the password of encrypted PDFs (default: $NETRA_OCR_PDF_PASSWORD)")
    page_group.add_argument("--detector", help="learned (default), classical, or a text detection model's directory")
    page_group.add_argument(
        "--overlay",
        nargs="?",
        const=True,
        type=Path,
        metavar="DIR",
        help="draw lines, blocks and reading order on each page (default: beside the output)",
    )
    page_group.add_argument(
        "--ray",
        nargs="?",
        const="local",
        metavar="ADDRESS",
        help="recognize the pages on a Ray cluster (default: a temporary one on this machine)",
    )
    _add_export_arguments(parser)


def _add_export_arguments(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each field of `ExportOptions`."""
    group = parser.add_argument_group("output formats")
    group.add_argument("--khmer-font", metavar="NAME", help="the font in Word and Excel (default: Khmer OS Siemreap)")
    group.add_argument(
        "--highlight-low-confidence", action="store_true", help="highlight low-confidence words in Word and HTML"
    )
    group.add_argument("--running-headers", action="store_true", help="keep page headers and footers in Markdown")
    group.add_argument(
        "--embed-figures", action="store_true", help="put figures in Markdown as data URIs, not in files beside it"
    )


def run(args: argparse.Namespace) -> int:
    if args.inputs.count("-") > 1:
        raise InvalidArgumentError("The input - is repeated, but standard input can be read only once")
    if not args.line:
        from netra_ocr.cli.read_pages import read_pages

        return read_pages(args)
    for name in _PAGE_ONLY_OPTIONS:
        if getattr(args, name):
            raise InvalidArgumentError(
                f"--{name.replace('_', '-')} applies only to pages, and cannot be used with --line"
            )
    from netra_ocr.cli.read_lines import read_lines

    return read_lines(args)
