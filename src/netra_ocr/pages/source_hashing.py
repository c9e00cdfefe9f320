"""Identify an input file by its SHA-256, to detect that it changed during recognition."""

import hashlib
import os
from contextlib import suppress

from netra_ocr.errors import ImageError
from netra_ocr.processing.image_io import ImageSource, describe_source
from netra_ocr.utils.hashing import hash_file

__all__ = ["check_source_unchanged", "hash_source"]


def hash_source(source: ImageSource) -> str:
    """Return the SHA-256 of a file's content, or `""` for a decoded image or a file that cannot be opened."""
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    if isinstance(source, str | os.PathLike):
        with suppress(OSError):
            return hash_file(source)
    return ""


def check_source_unchanged(source: ImageSource, sha256: str) -> None:
    """Raise `ImageError` if `source` is a file whose content no longer has the hash `sha256`, unless that is `""`."""
    if sha256 and isinstance(source, str | os.PathLike) and hash_source(source) != sha256:
        raise ImageError(
            f"{describe_source(source)}: the file was changed or removed after recognition began; read it again"
        )
