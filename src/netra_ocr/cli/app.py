"""Open the document editor and the line playground in a browser. The server listens on loopback only."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", help="default: the first free port from 7860")
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        help="an additional model: an ONNX export directory or a Hub id (may be repeated)",
    )
    parser.add_argument(
        "--data-dir", type=Path, metavar="DIR", help="where documents are stored (default: your user data directory)"
    )
    parser.add_argument("--no-browser", action="store_true", help="print the URL without opening a browser")


def run(args: argparse.Namespace) -> int:
    from netra_ocr.app import serve

    data_directory = args.data_dir or _get_default_data_directory()
    serve(args.port, args.model, open_browser=not args.no_browser, data_directory=data_directory)
    return 0


def _get_default_data_directory() -> Path:
    from platformdirs import user_data_path

    return user_data_path("netra-ocr", appauthor=False)
