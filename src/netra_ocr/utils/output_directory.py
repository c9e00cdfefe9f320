"""The check that a command's output directory holds nothing that it could overwrite."""

from pathlib import Path

from netra_ocr.errors import OutputExistsError

__all__ = ["require_empty_directory"]


def require_empty_directory(output_directory: Path) -> None:
    """Raise `OutputExistsError` unless `output_directory` is an empty directory or does not exist."""
    if not output_directory.exists():
        return
    if not output_directory.is_dir():
        raise OutputExistsError(f"output={str(output_directory)!r} is a file; expected a new or empty directory")
    if any(output_directory.iterdir()):
        raise OutputExistsError(f"output={str(output_directory)!r} is not empty; expected a new or empty directory")
