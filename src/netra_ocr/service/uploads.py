"""An uploaded file on disk. Its name on the client is only ever data, and never part of a path on the server."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from netra_ocr.document import PageSource
from netra_ocr.errors import DocumentError, ImageError, InvalidArgumentError
from netra_ocr.pages.loading import list_pages

__all__ = ["Upload", "sanitize_filename"]

_STORED_FILENAME = "upload"
_MAX_FILENAME_LENGTH = 255


def sanitize_filename(filename: str | None) -> str:
    """Return the client's file name without its directories and control characters."""
    # A Windows path has both kinds of separator.
    name = PureWindowsPath(filename or "").name
    return "".join(character for character in name if character >= " ")[-_MAX_FILENAME_LENGTH:] or _STORED_FILENAME


@dataclass(frozen=True)
class Upload:
    """An uploaded file.

    Args:
        directory: The private directory that holds it.
        filename: Its name on the client, from `sanitize_filename`.
        password: The password of an encrypted PDF.
    """

    directory: Path
    filename: str
    password: str | None = field(default=None, repr=False)

    @property
    def path(self) -> Path:
        return self.directory / _STORED_FILENAME

    def save(self, file: BinaryIO) -> None:
        with self.path.open("xb") as stored_file:
            shutil.copyfileobj(file, stored_file)

    def list_pages(self, pages: str | None) -> list[PageSource]:
        return list_pages(self.path, pages, self.password)

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Convert an error in the client's input to an `InvalidArgumentError` that has `filename` instead of `path`."""
        try:
            yield
        except (DocumentError, ImageError, InvalidArgumentError) as error:
            raise InvalidArgumentError(str(error).replace(str(self.path), self.filename)) from error
