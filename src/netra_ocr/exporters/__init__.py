"""Export a document in the format that the output file's extension selects."""

import importlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

# Not `import json`: importing the submodule `exporters.json` would rebind that name.
from json import loads
from pathlib import Path
from typing import BinaryIO

from netra_ocr.document import Document, PageSource
from netra_ocr.errors import DocumentError, OutputError
from netra_ocr.exporters import markdown
from netra_ocr.exporters.figure_files import open_figure_directory
from netra_ocr.exporters.options import DEFAULT_EXPORT_OPTIONS, ExportOptions
from netra_ocr.exporters.source_lookup import attach_sources
from netra_ocr.pages.source_hashing import check_source_unchanged
from netra_ocr.utils.atomic_write import replace_atomically

__all__ = [
    "FORMATS",
    "TABLE_FORMATS",
    "ExportOptions",
    "export",
    "load_json",
    "parse_json",
    "prepare_export",
    "validate_output_path",
    "write",
]

# The module for each extension. It defines `write(document, file, options)` and is imported lazily.
FORMATS = {
    ".txt": "text",
    ".md": "markdown",
    ".html": "html",
    ".htm": "html",
    ".docx": "docx",
    ".json": "json",
    ".hocr": "hocr",
    ".pdf": "pdf",
    ".xlsx": "xlsx",
    ".csv": "csv",
}
# These hold only the tables, so a document without one cannot be written in them.
TABLE_FORMATS = frozenset({".xlsx", ".csv"})


def validate_output_path(path: str | os.PathLike[str], inputs: Iterable[object] = ()) -> Path:
    """Check an output path before any work is done, and return it as a `Path`.

    Raises:
        OutputError: If `path` has an unknown extension, is a directory, or is the same file as one of `inputs`.
    """
    path = Path(path)
    if path.suffix.lower() not in FORMATS:
        raise OutputError(f"Output file {path} has an unknown format; its extension must be one of {' '.join(FORMATS)}")
    if path.is_dir():
        raise OutputError(f"Output path {path} is a directory; expected a file")
    if not path.exists():
        return path
    for source in inputs:
        if isinstance(source, str | os.PathLike) and os.path.exists(source) and path.samefile(source):
            raise OutputError(f"Output file {path} is an input too, and would be replaced. Choose another output")
    return path


def export(document: Document, path: str | os.PathLike[str], options: ExportOptions | None = None) -> None:
    """Write a document atomically: after a failure, an existing file at `path` is unchanged.

    Args:
        document: The document to export.
        path: The output file. Its extension, a key of `FORMATS`, selects the format. The figures of a Markdown
            file are written to the directory `NAME_figures` beside it.
        options: The options of the format. None selects the defaults.

    Raises:
        OutputError: If `path` has an unknown extension, is a directory, or is a source of `document`.
        DocumentError: If `path` is a PDF, and a page's source is missing, digitally signed or malformed; or if it
            is a spreadsheet, and `document` has no table.
    """
    with prepare_export(document, path, options) as write_content, replace_atomically(Path(path)) as file:
        write_content(file)


@contextmanager
def prepare_export(
    document: Document, path: str | os.PathLike[str], options: ExportOptions | None = None
) -> Iterator[Callable[[BinaryIO], None]]:
    """Yield a function that writes the content of `path` to a file, and saves the figures to which it links.

    If the `with` block raises, the new figures are removed. The arguments and exceptions are those of `export`.
    """
    target = validate_output_path(path, [origin.source for origin in _list_source_files(document)])
    extension = target.suffix.lower()
    options = options or DEFAULT_EXPORT_OPTIONS
    if extension != ".md":
        yield partial(write, document, extension, options=options)
        return
    with open_figure_directory(target) as save_figure:
        yield partial(markdown.write, document, options=options, save_figure=save_figure)


def write(document: Document, extension: str, file: BinaryIO, options: ExportOptions = DEFAULT_EXPORT_OPTIONS) -> None:
    """Write `document` to the binary `file`, in the format of `extension`, which is a key of `FORMATS`.

    No other file is written, so Markdown has its figures only with `options.embed_figures`.
    """
    importlib.import_module(f"{__name__}.{FORMATS[extension]}").write(document, file, options)
    if extension == ".pdf":
        # The exporter has just copied the sources, which must still be the files that the text came from.
        for origin in _list_source_files(document):
            check_source_unchanged(origin.source, origin.sha256)


def _list_source_files(document: Document) -> list[PageSource]:
    """Return one origin for each version of each file."""
    origins = (page.origin for page in document.pages if page.origin)
    files = (origin for origin in origins if isinstance(origin.source, str | os.PathLike))
    return list({(str(origin.source), origin.sha256): origin for origin in files}.values())


def load_json(path: str | os.PathLike[str], *, find_sources: bool = True, password: str | None = None) -> Document:
    """Load a saved document.

    Args:
        path: A file that `export` wrote as `.json`.
        find_sources: Whether to look beside it for the scans, which a searchable PDF needs. A file is a scan if
            its content matches, whatever its name.
        password: The password of a scan that is an encrypted PDF.

    Returns:
        The document. The `origin` of a page is None unless its scan was found.

    Raises:
        DocumentError: If the file is not a document JSON.
    """
    path = Path(path)
    document = parse_json(path.read_bytes(), str(path))
    if find_sources:
        attach_sources(document, path.parent, password)
    return document


def parse_json(content: bytes, name: str) -> Document:
    """Parse a saved document. `name` identifies it in the `DocumentError` for invalid `content`."""
    try:
        return Document.from_dict(loads(content))
    except ValueError as error:
        raise DocumentError(f"{name}: {error}") from error
