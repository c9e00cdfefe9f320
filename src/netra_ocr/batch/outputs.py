"""Write the documents of `netra-ocr read` to standard output, to one file, or to a directory."""

import io
import itertools
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path

from netra_ocr.batch.inputs import InputFile
from netra_ocr.batch.output_names import assign_output_names
from netra_ocr.batch.overwrite_policy import OutputGuard
from netra_ocr.document import Document
from netra_ocr.errors import OutputError
from netra_ocr.exporters import TABLE_FORMATS, ExportOptions, prepare_export, validate_output_path, write
from netra_ocr.exporters.figure_files import has_missing_figures
from netra_ocr.exporters.flow import is_table
from netra_ocr.pages.layout.document_assembly import assemble_document
from netra_ocr.processing.image_io import describe_source
from netra_ocr.utils.console import print_bytes, print_json, print_text

__all__ = ["DirectoryWriter", "DocumentWriter", "FileWriter", "JsonLinesWriter", "StdoutWriter", "TextPrinter"]

logger = logging.getLogger(__name__)


class TextPrinter:
    """Prints the text of each page as soon as it is recognized, so that no page is kept in memory."""

    def __init__(self) -> None:
        self._separator = ""

    def print_page(self, page: Document) -> None:
        if text := page.text:
            print_text(self._separator + text)
            self._separator = "\n"


class DocumentWriter(ABC):
    """Receives each input whose pages have all been recognized.

    Attributes:
        inputs: The inputs that it needs, in order.
        has_errors: Whether an input was skipped because its output file cannot be replaced.
    """

    def __init__(self, inputs: list[InputFile]) -> None:
        self.inputs = inputs
        self.has_errors = False

    @abstractmethod
    def write(self, item: InputFile, pages: Sequence[Document]) -> None:
        """Write or keep the pages of `item`."""

    def close(self) -> None:  # noqa: B027
        """Write what `write` has kept."""


class JsonLinesWriter(DocumentWriter):
    """Prints each input as one line of JSON."""

    def write(self, item: InputFile, pages: Sequence[Document]) -> None:
        print_json(item.path, _join_pages(pages, item.is_saved_document).to_dict())


class _JoiningWriter(DocumentWriter):
    """Concatenates all inputs into one document, which `close` writes."""

    def __init__(self, inputs: list[InputFile], options: ExportOptions) -> None:
        super().__init__(inputs)
        self._options = options
        self._finished: list[tuple[InputFile, Sequence[Document]]] = []

    def write(self, item: InputFile, pages: Sequence[Document]) -> None:
        self._finished.append((item, pages))

    def close(self) -> None:
        if not self._finished:
            return
        # Consecutive scans are the pages of one document, even if each is a file of its own.
        document = Document.concatenate(
            _join_pages((page for _, pages in group for page in pages), is_saved)
            for is_saved, group in itertools.groupby(self._finished, key=lambda pair: pair[0].is_saved_document)
        )
        self._write_document(document)

    @abstractmethod
    def _write_document(self, document: Document) -> None: ...


class StdoutWriter(_JoiningWriter):
    """Prints all inputs as one document in the format of `suffix`."""

    def __init__(self, inputs: list[InputFile], suffix: str, options: ExportOptions) -> None:
        super().__init__(inputs, options)
        self._suffix = suffix

    def _write_document(self, document: Document) -> None:
        # Some formats need a seekable file, and a failed export must print nothing.
        buffer = io.BytesIO()
        write(document, self._suffix, buffer, self._options)
        print_bytes(buffer.getvalue())


class FileWriter(_JoiningWriter):
    """Saves all inputs as one file."""

    def __init__(self, inputs: list[InputFile], path: Path, guard: OutputGuard, options: ExportOptions) -> None:
        super().__init__(inputs, options)
        self._path = validate_output_path(path, [item.source for item in inputs])
        self._guard = guard
        missing_inputs = [item for item in inputs if item.error]
        guard.check_replaceable(path, [item for item in inputs if not item.error], missing_inputs)

    def _write_document(self, document: Document) -> None:
        finished_inputs = [item for item, _ in self._finished]
        finished_set = set(finished_inputs)
        failed_inputs = [item for item in self.inputs if item not in finished_set]
        with prepare_export(document, self._path, self._options) as write_content:
            self._guard.write(self._path, write_content, finished_inputs, failed_inputs)


class DirectoryWriter(DocumentWriter):
    """Saves a file for each input, and skips the inputs whose output is up to date."""

    def __init__(
        self, inputs: list[InputFile], output_directory: Path, suffix: str, guard: OutputGuard, options: ExportOptions
    ) -> None:
        if output_directory.exists() and not output_directory.is_dir():
            raise OutputError(f"Output path {output_directory} is a file; expected a directory")
        super().__init__([])
        self._guard = guard
        self._options = options
        self._pending_outputs: dict[InputFile, Path] = {}
        output_names = assign_output_names(inputs)
        up_to_date_count = 0
        for item in dict.fromkeys(inputs):
            if item.error:
                self.inputs.append(item)
                continue
            output = output_directory / f"{output_names[item]}{suffix}"
            if guard.is_up_to_date(output, item) and not (suffix == ".md" and has_missing_figures(output)):
                up_to_date_count += 1
            else:
                self._add_input_if_replaceable(item, output)
        if up_to_date_count:
            logger.info("%d of %d files were already read as %s", up_to_date_count, len(inputs), suffix)

    def _add_input_if_replaceable(self, item: InputFile, output: Path) -> None:
        try:
            self._guard.check_replaceable(output, [item])
        except ValueError as error:
            logger.error("netra-ocr: %s", error)
            self.has_errors = True
        else:
            self.inputs.append(item)
            self._pending_outputs[item] = output

    def write(self, item: InputFile, pages: Sequence[Document]) -> None:
        """Save the file of `item`, unless `item` was recognized only for another output."""
        output = self._pending_outputs.pop(item, None)
        if output is None:
            return
        document = _join_pages(pages, item.is_saved_document)
        # Scans without tables are normal in a batch. With an existing output, which is now stale, it is an error.
        if output.suffix in TABLE_FORMATS and not any(map(is_table, document.blocks)) and not output.exists():
            logger.warning("%s: no table was detected, so %s is not written", describe_source(item.source), output)
            return
        with prepare_export(document, output, self._options) as write_content:
            self._guard.write(output, write_content, [item])


def _join_pages(pages: Iterable[Document], is_saved_document: bool) -> Document:
    """Return one document. A saved document keeps its heading levels and links, which a person may have edited."""
    return Document.concatenate(pages) if is_saved_document else assemble_document(pages)
