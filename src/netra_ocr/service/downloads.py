"""Send an exported document as a download."""

import os
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import BinaryIO
from urllib.parse import quote

from starlette.responses import StreamingResponse

__all__ = ["MEDIA_TYPES", "WARNING_COUNT_HEADER", "create_download"]

MEDIA_TYPES = {
    "json": "application/json",
    "txt": "text/plain",
    "md": "text/markdown",
    "html": "text/html",
    "htm": "text/html",
    "hocr": "text/vnd.hocr+html",
    "csv": "text/csv",
    "pdf": "application/pdf",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
WARNING_COUNT_HEADER = "Netra-Warning-Count"

_CHUNK_SIZE = 1 << 20


def create_download(file: BinaryIO, source_filename: str, format_name: str, warning_count: int) -> StreamingResponse:
    """Return a response that streams `file` from its start, and then closes it."""
    filename = f"{PurePosixPath(source_filename).stem}.{format_name}"
    headers = {
        "Content-Length": str(file.seek(0, os.SEEK_END)),
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(filename, safe='')}",
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
        WARNING_COUNT_HEADER: str(warning_count),
    }
    file.seek(0)
    return StreamingResponse(_iter_chunks(file), headers=headers, media_type=MEDIA_TYPES[format_name])


def _iter_chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(_CHUNK_SIZE):
            yield chunk
