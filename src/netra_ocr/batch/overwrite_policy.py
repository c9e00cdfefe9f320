"""The overwrite policy: without `--overwrite`, only an unmodified earlier output of the same inputs is replaced."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from netra_ocr.batch.inputs import InputFile
from netra_ocr.batch.resume import InputRecord, OutputManifest, OutputRecord, hash_path
from netra_ocr.errors import OutputError, OutputExistsError
from netra_ocr.utils.atomic_write import replace_atomically

__all__ = ["OutputGuard"]


class OutputGuard:
    """Checks, writes and records the outputs of one run.

    Args:
        manifest: The records of earlier outputs.
        inputs: All the inputs of the run, none of which is ever replaced.
        settings: A digest of the models and options that affect the outputs.
        overwrite: Whether `--overwrite` was given.
    """

    def __init__(self, manifest: OutputManifest, inputs: Sequence[InputFile], settings: str, overwrite: bool) -> None:
        self._manifest = manifest
        self._settings = settings
        self._overwrite = overwrite
        self._input_file_ids = {_get_file_id(item.path) for item in inputs if item.path.exists()}

    def is_up_to_date(self, output: Path, item: InputFile) -> bool:
        """Return whether `output` is the complete, unmodified output of `item` with the current settings."""
        record = self._manifest.find_record(output)
        if record is None or record.settings != self._settings or record.is_partial:
            return False
        return record.inputs == _create_input_records([item])

    def check_replaceable(
        self, output: Path, inputs: Sequence[InputFile], failed_inputs: Sequence[InputFile] = ()
    ) -> None:
        """Raise `OutputError` unless `output` may be written from `inputs`, in a run where `failed_inputs` failed."""
        if not output.exists():
            return
        if _get_file_id(output) in self._input_file_ids:
            raise OutputError(f"Output file {output} is an input too, and would be replaced. Choose another output")
        record = self._manifest.find_record(output)
        if failed_inputs and not (record and record.is_partial and _has_same_inputs(record, inputs)):
            cause = failed_inputs[0].error or f"{failed_inputs[0].path} failed"
            raise OutputError(f"{cause}. Output file {output} is left unchanged, because the new one would be partial")
        if self._overwrite:
            return
        if record is None:
            reason = "was not created by netra-ocr, or was modified"
        elif not record.inputs:
            reason = "was created by an earlier release, from unknown inputs"
        elif not _has_same_inputs(record, inputs):
            reason = "was created from other inputs"
        else:
            return
        raise OutputExistsError(f"Output file {output} exists and {reason}. Choose another output, or pass --overwrite")

    def write(
        self,
        output: Path,
        write_content: Callable[[BinaryIO], object],
        inputs: Sequence[InputFile],
        failed_inputs: Sequence[InputFile] = (),
    ) -> None:
        """Write `output` atomically. It is checked again, since it may have been created or edited during the run."""
        with replace_atomically(output) as file:
            write_content(file)
            self.check_replaceable(output, inputs, failed_inputs)
            record = OutputRecord(_create_input_records(inputs), self._settings, is_partial=bool(failed_inputs))
            self._manifest.add_record(output, _hash_content(file), record)


def _has_same_inputs(record: OutputRecord, inputs: Sequence[InputFile]) -> bool:
    """An input is the same if it has the same path, as after an edit, or the same content, as after a move.

    No recorded input may be absent. New ones are allowed if a directory has grown, or to complete a partial output.
    """
    if not _contains_all(_create_input_records(inputs), record.inputs):
        return False
    explicit_inputs = [item for item in inputs if item.is_explicit]
    return record.is_partial or _contains_all(record.inputs, _create_input_records(explicit_inputs))


def _contains_all(records: Sequence[InputRecord], expected: Sequence[InputRecord]) -> bool:
    paths = {record.path_sha256 for record in records}
    contents = {record.sha256 for record in records}
    return all(record.path_sha256 in paths or record.sha256 in contents for record in expected)


def _create_input_records(inputs: Sequence[InputFile]) -> tuple[InputRecord, ...]:
    """A stream has no location, so only its content identifies it."""
    return tuple(
        InputRecord(hash_path(item.path) if item.content is None else item.sha256, item.sha256) for item in inputs
    )


def _hash_content(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def _get_file_id(path: Path) -> tuple[int, int]:
    stat_result = path.stat()
    return stat_result.st_dev, stat_result.st_ino
