"""Atomic file replacement."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

__all__ = ["replace_atomically"]


@contextmanager
def replace_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path`, with the same permissions, when the `with` block succeeds.

    If the block raises, `path` is unchanged. Parent directories are created, and a symbolic link is followed.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temp_path = path.with_name(f".netra-{secrets.token_hex(6)}.tmp")
    try:
        with temp_path.open("x+b") as file:
            if path.exists():
                shutil.copymode(path, temp_path)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temp_path.replace(path)
    finally:
        temp_path.unlink(missing_ok=True)
