"""Interpret the flags of `netra-ocr read` that select its outputs: `-o`, `--format`, `--json` and export options."""

import argparse
import os
import sys
from dataclasses import dataclass, fields
from pathlib import Path

from netra_ocr.errors import InvalidArgumentError
from netra_ocr.exporters import FORMATS, ExportOptions
from netra_ocr.pages.source_reading import STANDARD_STREAM

__all__ = ["OutputTargets", "parse_export_options", "parse_output_targets"]

_DEFAULT_SUFFIX = ".txt"
_BINARY_SUFFIXES = frozenset({".docx", ".pdf", ".xlsx"})


@dataclass(frozen=True)
class OutputTargets:
    """The destinations of a run.

    Attributes:
        files: The files that each hold all inputs.
        directories: The directories that get files for each input.
        directory_suffixes: The extensions of those files.
        stdout_suffix: The extension of the format on standard output, or None if nothing is printed.
    """

    files: list[Path]
    directories: list[Path]
    directory_suffixes: list[str]
    stdout_suffix: str | None

    @property
    def paths(self) -> list[Path]:
        return self.files + self.directories

    @property
    def suffixes(self) -> set[str]:
        """The extension of every format that is written."""
        file_suffixes = [path.suffix.lower() for path in self.files]
        return set(filter(None, [*file_suffixes, *self.directory_suffixes, self.stdout_suffix]))


def parse_export_options(args: argparse.Namespace) -> ExportOptions:
    """Return the options from the flags that have the names of their fields."""
    values = {field.name: getattr(args, field.name) for field in fields(ExportOptions)}
    return ExportOptions(**{name: value for name, value in values.items() if value is not None})


def parse_output_targets(args: argparse.Namespace) -> OutputTargets:
    """Classify each `-o`. A repeated one counts once.

    Raises:
        InvalidArgumentError: If a format is unknown, or the flags conflict.
    """
    outputs = args.output or [STANDARD_STREAM]
    suffixes = list(dict.fromkeys(map(_parse_format, args.format or [])))
    outputs_by_path = {Path(output).resolve(): output for output in outputs if output != STANDARD_STREAM}
    files = [Path(output) for output in outputs_by_path.values() if not _is_directory(output)]
    directories = [Path(output) for output in outputs_by_path.values() if _is_directory(output)]

    stdout_suffix = None
    if STANDARD_STREAM in outputs:
        stdout_suffix = _select_stdout_suffix(suffixes, args.json, bool(directories))
    elif args.json:
        raise InvalidArgumentError(
            f"--json prints to standard output, and conflicts with -o {outputs[0]}. To save JSON, use -o NAME.json"
        )
    elif not directories:
        _check_formats_match_files(suffixes, files)
    directory_suffixes = (suffixes or [_DEFAULT_SUFFIX]) if directories else []
    return OutputTargets(files, directories, directory_suffixes, stdout_suffix)


def _parse_format(name: str) -> str:
    suffix = "." + name.lower().lstrip(".")
    if suffix not in FORMATS:
        format_names = ", ".join(extension[1:] for extension in FORMATS)
        raise InvalidArgumentError(f"--format must be one of {format_names}, got {name!r}")
    return suffix


def _is_directory(output: str) -> bool:
    path = Path(output)
    return path.is_dir() or output.endswith(("/", os.sep)) or not path.suffix


def _select_stdout_suffix(suffixes: list[str], as_json: bool, has_directories: bool) -> str:
    if as_json:
        if not has_directories and set(suffixes) - {".json"}:
            raise InvalidArgumentError("--json conflicts with --format, since standard output takes one format")
        return ".json"
    if len(suffixes) > 1:
        raise InvalidArgumentError(
            f"Standard output takes one --format, got {len(suffixes)}. Use -o DIR, or an -o FILE for each format"
        )
    suffix = suffixes[0] if suffixes else _DEFAULT_SUFFIX
    if suffix in _BINARY_SUFFIXES and sys.stdout.isatty():
        raise InvalidArgumentError(
            f"--format {suffix[1:]} is binary, and standard output is a terminal. Redirect it, or use -o NAME{suffix}"
        )
    return suffix


def _check_formats_match_files(suffixes: list[str], files: list[Path]) -> None:
    for suffix in suffixes:
        if all(path.suffix.lower() != suffix for path in files):
            raise InvalidArgumentError(
                f"--format {suffix[1:]} conflicts with -o {files[0]}. For a directory, end its name with {os.sep}"
            )
