"""Read a stream into memory. Pages are loaded separately and in parallel, so their source must be rereadable."""

import io
import os
import sys
from pathlib import Path
from typing import Any, Self

from netra_ocr.errors import ImageError, InvalidArgumentError
from netra_ocr.processing.image_io import ImageSource, describe_source

__all__ = ["STANDARD_STREAM", "NamedBytes", "make_rereadable", "read_standard_input", "read_stream"]

# The command-line argument for standard input or output.
STANDARD_STREAM = "-"
_MAX_STREAM_SIZE = 1 << 31
_CHUNK_SIZE = 1 << 20


class NamedBytes(bytes):
    """A file's content, with the name that `describe_source` gives it in messages."""

    name: str

    @classmethod
    def create(cls, content: bytes, name: str) -> Self:
        named_content = cls(content)
        named_content.name = name
        return named_content


def make_rereadable(source: ImageSource) -> ImageSource:
    """Return the bytes of a buffer, a named pipe or an open file, and any other `source` as it is.

    A seekable file is read from its start, as `open_image` reads it.

    Raises:
        ImageError: If a stream is closed, is not binary or is too large.
    """
    name = describe_source(source)
    if isinstance(source, bytearray | memoryview):
        return bytes(source)
    if isinstance(source, str | os.PathLike):
        if not Path(source).is_fifo():
            return source
        with open(source, "rb") as pipe:
            return read_stream(pipe, name)
    if not hasattr(source, "read"):
        return source
    file: Any = source
    if getattr(file, "closed", False) or isinstance(file, io.TextIOBase):
        raise ImageError(f"{name}: expected a file that is open in binary mode")
    if file.seekable():
        file.seek(0)
    return read_stream(file, name)


def read_standard_input() -> NamedBytes:
    """Return the bytes of standard input.

    Raises:
        InvalidArgumentError: If it is a terminal or closed.
        ImageError: If it is too large.
    """
    if sys.stdin is None or sys.stdin.isatty():
        raise InvalidArgumentError("The input - is standard input, but no file is piped or redirected to it")
    return read_stream(sys.stdin.buffer, "standard input")


def read_stream(file: Any, name: str) -> NamedBytes:
    """Return the rest of the binary `file`.

    Raises:
        ImageError: If it is larger than 2 GiB.
    """
    buffer = io.BytesIO()
    while chunk := file.read(_CHUNK_SIZE):
        buffer.write(chunk)
        if buffer.tell() > _MAX_STREAM_SIZE:
            raise ImageError(f"{name}: larger than the limit of {_MAX_STREAM_SIZE:,} bytes for a stream. Pass a file")
    return NamedBytes.create(buffer.getvalue(), name)
