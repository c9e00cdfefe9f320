"""Resolve the arguments of `netra-ocr read` to files, pipes and standard input."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from netra_ocr.batch.directory_scan import scan_directory
from netra_ocr.errors import InvalidArgumentError
from netra_ocr.pages.source_hashing import hash_source
from netra_ocr.pages.source_reading import STANDARD_STREAM, read_standard_input, read_stream
from netra_ocr.utils.hashing import hash_file

__all__ = ["InputFile", "find_inputs"]

_STANDARD_INPUT_STEM = "stdin"
_SIGNATURE_SEARCH_SIZE = 1024


@dataclass(frozen=True)
class InputFile:
    """An input file of a batch.

    Attributes:
        path: The path to open, or `-` for standard input.
        name: Its path within the directory that was given, or else its file name.
        is_explicit: Whether it was an argument, and not found by a directory scan.
        sha256: The hash of its content when the run began.
        error: Why it cannot be opened, or `""`.
        content: The bytes of standard input or of a pipe, which can be read only once.
    """

    path: Path
    name: Path
    is_explicit: bool = True
    sha256: str = ""
    error: str = ""
    content: bytes | None = field(default=None, repr=False, compare=False)

    @property
    def source(self) -> Path | bytes:
        return self.path if self.content is None else self.content

    @property
    def is_saved_document(self) -> bool:
        if self.content is None:
            return self.path.suffix.lower() == ".json"
        return self.content[:_SIGNATURE_SEARCH_SIZE].removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{")


def find_inputs(arguments: Sequence[str]) -> list[InputFile]:
    """Return each file argument, and the images and PDFs under each directory argument in natural order.

    Raises:
        InvalidArgumentError: If a directory contains no image or PDF.
    """
    inputs = []
    for argument in arguments:
        path = Path(argument)
        if argument == STANDARD_STREAM:
            inputs.append(_create_stream_input(path, Path(_STANDARD_INPUT_STEM), read_standard_input()))
        elif path.is_dir():
            inputs += _list_directory_inputs(path)
        else:
            inputs.append(_create_input(path, Path(path.name), is_explicit=True))
    return inputs


def _list_directory_inputs(directory: Path) -> list[InputFile]:
    entries = scan_directory(directory)
    if not entries:
        raise InvalidArgumentError(f"{directory}: no image or PDF in this directory")
    inputs = []
    for path, error in entries:
        name = path.relative_to(directory)
        if error:
            inputs.append(InputFile(path, name, is_explicit=False, error=error))
        else:
            inputs.append(_create_input(path, name, is_explicit=False))
    return inputs


def _create_input(path: Path, name: Path, is_explicit: bool) -> InputFile:
    try:
        if path.is_fifo():
            with path.open("rb") as pipe:
                return _create_stream_input(path, name, read_stream(pipe, str(path)))
        return InputFile(path, name, is_explicit, hash_file(path))
    except FileNotFoundError:
        return InputFile(path, name, is_explicit, error=f"{path}: no such file")
    except OSError as error:
        return InputFile(path, name, is_explicit, error=f"{path}: {error.strerror}")


def _create_stream_input(path: Path, name: Path, content: bytes) -> InputFile:
    return InputFile(path, name, sha256=hash_source(content), content=content)
