"""The state for resuming an interrupted batch: a cache of recognized pages, and manifests of the outputs."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from netra_ocr.document import Document, PageSource
from netra_ocr.pages.pdf.passwords import get_password
from netra_ocr.processing.image_io import describe_source
from netra_ocr.utils.hashing import hash_file

__all__ = ["InputRecord", "OutputManifest", "OutputRecord", "PageCache", "hash_path", "hash_values"]

logger = logging.getLogger(__name__)

_MANIFEST_FILENAME = ".netra-ocr-outputs"


def hash_values(*values: object) -> str:
    """Return the SHA-256 of the `ascii` representation of `values`."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()


def hash_path(path: Path) -> str:
    """Return a digest of the file's location, whichever relative path or link leads to it."""
    return hash_values(str(path.resolve()))


class PageCache:
    """Keeps each page in a private directory until `clear` is called. `settings` are those that affect the text."""

    def __init__(self, directory: Path, settings: str) -> None:
        self._directory = directory
        self._settings = settings

    def _get_path(self, origin: PageSource) -> Path:
        source = os.path.abspath(describe_source(origin.source))
        return self._directory / hash_values(source, origin.sha256, origin.page_index, self._settings)

    def load_page(self, origin: PageSource) -> Document | None:
        """Return the saved page, or None if there is none or the run was stopped while saving it."""
        try:
            document = Document.from_dict(json.loads(self._get_path(origin).read_bytes()))
        except (OSError, ValueError):
            return None
        document.pages[0].origin = origin
        return document

    def save_page(self, origin: PageSource, document: Document) -> None:
        """Save the page, unless its source needs a password: an interrupted run would leave its text unencrypted."""
        if get_password(origin.source):
            return
        self._directory.mkdir(0o700, parents=True, exist_ok=True)
        self._get_path(origin).write_text(json.dumps(document.to_dict()), "ascii")

    def clear(self) -> None:
        shutil.rmtree(self._directory, ignore_errors=True)


@dataclass(frozen=True)
class InputRecord:
    """Digests of an input's location and of its content."""

    path_sha256: str
    sha256: str


@dataclass(frozen=True)
class OutputRecord:
    """The provenance of an output.

    Args:
        settings: A digest of the models and options.
        is_partial: Whether an input of the run failed, and is missing from the output.
    """

    inputs: tuple[InputRecord, ...]
    settings: str = ""
    is_partial: bool = False


class OutputManifest:
    """Append-only manifests of the outputs that netra-ocr wrote. They hold only names and digests.

    Args:
        output_directories: The directory of each `-o DIR`, which has its own hidden manifest. Other outputs are
            recorded in the user's state directory, so that no extra file appears beside them.
    """

    def __init__(self, output_directories: Sequence[Path] = ()) -> None:
        # A nested directory comes before its parent.
        self._output_directories = sorted((directory.resolve() for directory in output_directories), reverse=True)
        self._manifests: dict[Path, dict[str, dict[str, OutputRecord]]] = {}

    def find_record(self, output: Path) -> OutputRecord | None:
        """Return the record of `output` if netra-ocr wrote it and it has not been modified since."""
        if not output.is_file():
            return None
        for manifest, name in self._list_locations(output):
            records = self._load_manifest(manifest).get(name)
            if records and (record := records.get(hash_file(output))):
                return record
        return None

    def add_record(self, output: Path, sha256: str, record: OutputRecord) -> None:
        """Call it before the new content replaces `output`, so that a stop between the two leaves no unknown file."""
        manifest, name = self._list_locations(output)[0]
        records = self._load_manifest(manifest).setdefault(name, {})
        if records.get(sha256) == record:
            return
        records[sha256] = record
        inputs = [[item.path_sha256, item.sha256] for item in record.inputs]
        try:
            manifest.parent.mkdir(parents=True, exist_ok=True)
            with manifest.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps([name, sha256, record.settings, inputs, record.is_partial]))
        except OSError as error:
            logger.warning("%s cannot be recorded, so replacing it will need --overwrite: %s", output, error)

    def _list_locations(self, output: Path) -> list[tuple[Path, str]]:
        """Return each manifest that may list `output`, with its name there. New records go to the first."""
        output = output.resolve()
        locations = [(_get_state_directory() / hash_path(output.parent), hash_values(output.name))]
        for directory in self._output_directories:
            if output.is_relative_to(directory):
                return [(directory / _MANIFEST_FILENAME, str(output.relative_to(directory))), *locations]
        return [*locations, (output.with_name(_MANIFEST_FILENAME), output.name)]

    def _load_manifest(self, manifest: Path) -> dict[str, dict[str, OutputRecord]]:
        """Return the records by output name and content hash."""
        if manifest not in self._manifests:
            records: dict[str, dict[str, OutputRecord]] = {}
            for line in manifest.read_bytes().splitlines() if manifest.is_file() else []:
                # A run may have been stopped in the middle of a line.
                with suppress(ValueError, TypeError):
                    name, sha256, record = _parse_manifest_line(line)
                    records.setdefault(name, {})[sha256] = record
            self._manifests[manifest] = records
        return self._manifests[manifest]


def _parse_manifest_line(line: bytes) -> tuple[str, str, OutputRecord]:
    name, sha256, settings, *details = json.loads(line)
    # Earlier releases did not record the inputs.
    inputs, is_partial = details or ([], False)
    return name, sha256, OutputRecord(tuple(InputRecord(*item) for item in inputs), settings, is_partial)


def _get_state_directory() -> Path:
    state_home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(state_home, "netra-ocr", "outputs")
