"""Run the HTTP API. It listens on loopback, and needs an API key to listen on another address."""

import argparse
import os
from dataclasses import fields
from pathlib import Path

from netra_ocr.service.limits import Limits

# There is no flag for the key itself, because other users can read a process's arguments.
_API_KEY_VARIABLE = "NETRA_OCR_API_KEY"
_LIMIT_HELP = {
    "max_upload_mb": "the size of an upload",
    "max_request_pages": "the pages of a request to /v1/ocr",
    "max_job_pages": "the pages of a job",
    "max_requests": "the requests that are in progress or waiting",
    "max_jobs": "the jobs that are queued or running",
    "max_storage_mb": "the total size of the stored jobs",
    "job_ttl": "the seconds for which a finished job is kept",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="0 is any free port (default: %(default)s)")
    parser.add_argument(
        "--api-key-file",
        type=Path,
        metavar="FILE",
        help=f"a file with the key that clients must send (default: the variable {_API_KEY_VARIABLE}, if it is set)",
    )
    parser.add_argument(
        "--data-dir", type=Path, metavar="DIR", help="where jobs are stored (default: your user data directory)"
    )
    parser.add_argument("--model", help="an ONNX export directory or a Hub id (default: the bundled ocr-1-mini)")
    parser.add_argument("--detector", metavar="DIR", help="a text detection model (default: the bundled page-1)")
    limit_group = parser.add_argument_group("limits")
    for field in fields(Limits):
        limit_group.add_argument(
            "--" + field.name.replace("_", "-"),
            type=int,
            default=field.default,
            metavar="N",
            help=f"{_LIMIT_HELP[field.name]} (default: %(default)s)",
        )


def run(args: argparse.Namespace) -> int:
    from netra_ocr.service.server import serve

    serve(
        host=args.host,
        port=args.port,
        api_key=_read_api_key(args.api_key_file),
        data_directory=args.data_dir,
        limits=Limits(**{field.name: getattr(args, field.name) for field in fields(Limits)}),
        model=args.model,
        detector=args.detector,
    )
    return 0


def _read_api_key(path: Path | None) -> str | None:
    """An empty key is returned as such, and so rejected: it must not disable authentication."""
    api_key = os.environ.get(_API_KEY_VARIABLE) if path is None else path.read_text("utf-8-sig", "replace")
    return None if api_key is None else api_key.strip()
