"""The image files of a Markdown output, in a directory beside it.

A file is named after a digest of its content. A new export therefore never replaces a file, and the links of the
Markdown file that it replaces stay valid until the moment of replacement.
"""

import hashlib
import itertools
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from urllib.parse import quote

from netra_ocr.errors import OutputError
from netra_ocr.utils.atomic_write import replace_atomically

__all__ = ["FigureSaver", "has_missing_figures", "is_figure_file", "open_figure_directory"]

# Saves a JPEG, and returns its URL relative to the Markdown file.
FigureSaver = Callable[[bytes], str]

_DIRECTORY_SUFFIX = "_figures"
# A file name has at most 255 bytes, and a character up to 4.
_MAX_STEM_LENGTH = 60
_DIGEST_LENGTH = 12
_FILENAME_PATTERN = re.compile(rf"figure-[0-9a-f]{{{_DIGEST_LENGTH}}}(?:-[0-9]+)?\.jpg")


@contextmanager
def open_figure_directory(output: Path) -> Iterator[FigureSaver]:
    """Yield a function that saves a figure of the Markdown file `output`. If the block raises, new files are removed.

    The directory is created with its first file.
    """
    directory = _get_figure_directory(output)
    is_new_directory = not directory.exists()
    created_paths = []

    def save_figure(image: bytes) -> str:
        if os.path.lexists(directory) and not directory.is_dir():
            raise OutputError(f"{directory} is a file; expected a directory for the figures of {output}")
        path = _choose_path(directory, image)
        if not path.exists():
            with replace_atomically(path) as file:
                file.write(image)
            created_paths.append(path)
        return f"{_encode_url_segment(directory.name)}/{path.name}"

    try:
        yield save_figure
    except BaseException:
        with suppress(OSError):
            for path in created_paths:
                path.unlink()
            if is_new_directory:
                directory.rmdir()
        raise


def is_figure_file(path: PurePath) -> bool:
    """Return whether `path` has the name and the directory of a saved figure."""
    return path.parent.name.endswith(_DIRECTORY_SUFFIX) and _FILENAME_PATTERN.fullmatch(path.name) is not None


def has_missing_figures(output: Path) -> bool:
    """Return whether the Markdown file `output` links to a figure that is no longer in its directory."""
    directory = _get_figure_directory(output)
    names = re.findall(rf"^!\[.*/({_FILENAME_PATTERN.pattern})\)$", output.read_text("utf-8"), re.MULTILINE)
    return not all((directory / name).is_file() for name in names)


def _get_figure_directory(output: Path) -> Path:
    return output.with_name(output.stem[:_MAX_STEM_LENGTH] + _DIRECTORY_SUFFIX)


def _choose_path(directory: Path, image: bytes) -> Path:
    """Return a path that is unused or already holds `image`. A figure that the user has edited keeps its name."""
    stem = f"figure-{hashlib.sha256(image).hexdigest()[:_DIGEST_LENGTH]}"
    names = itertools.chain([f"{stem}.jpg"], (f"{stem}-{number}.jpg" for number in itertools.count(2)))
    paths = (directory / name for name in names)
    return next(path for path in paths if not os.path.lexists(path) or (path.is_file() and path.read_bytes() == image))


def _encode_url_segment(name: str) -> str:
    """Percent-encode `name`, except for printable non-ASCII characters, so that a Khmer name stays legible."""
    return "".join(
        character if character.isprintable() and not character.isascii() else quote(os.fsencode(character), safe="")
        for character in name
    )
