"""Helpers for baselines that run as a subprocess, once for all images."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from netra_ocr.document import PageSource
from netra_ocr.errors import ExternalError, PathNotFoundError
from netra_ocr.pages.loading import load_page

__all__ = ["find_executable", "run_command", "write_temporary_images"]

_MAX_STDERR_LENGTH = 2000


def find_executable(name: str, install_hint: str) -> str:
    """Return the path of the program `name`, or raise `PathNotFoundError` with `install_hint`."""
    path = shutil.which(name)
    if path is None:
        raise PathNotFoundError(f"{name} is not on the PATH; {install_hint}")
    return path


def run_command(command: Sequence[str | Path], extra_environment: Mapping[str, str] | None = None) -> str:
    """Return the standard output of `command`, or raise `ExternalError` with the end of its standard error."""
    environment = {**os.environ, **(extra_environment or {})}
    process = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", env=environment)
    if process.returncode != 0:
        stderr = process.stderr[-_MAX_STDERR_LENGTH:]
        raise ExternalError(f"{command[0]} failed with exit status {process.returncode}: {stderr}")
    return process.stdout


@contextmanager
def write_temporary_images(images: Sequence[PageSource]) -> Iterator[Path]:
    """Yield a directory of the decoded images as `0.png`, `1.png` and so on, with EXIF orientation applied.

    Its parent directory is temporary too, and callers may write other files there.
    """
    with tempfile.TemporaryDirectory() as temp_directory:
        image_directory = Path(temp_directory, "images")
        image_directory.mkdir()
        for index, page_source in enumerate(images):
            pixels, _ = load_page(page_source)
            Image.fromarray(pixels).save(image_directory / f"{index}.png", compress_level=1)
        yield image_directory
