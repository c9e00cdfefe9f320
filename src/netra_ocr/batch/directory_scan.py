"""List the images and PDFs under a directory, following symbolic links without visiting a directory twice."""

import logging
import os
import re
from collections import deque
from pathlib import Path

from netra_ocr.pages.loading import SOURCE_SUFFIXES

__all__ = ["scan_directory"]

logger = logging.getLogger(__name__)


def scan_directory(root: Path) -> list[tuple[Path, str]]:
    """Return paths under `root` in natural order, page 2 before page 10. Hidden files and directories are skipped.

    Returns:
        Each file with `""`, and each path that cannot be read with an error message.
    """
    results = []
    # A link to a parent of `root` is a loop too, and would add the siblings of `root`.
    visited = set(root.resolve().parents)
    # Links are queued last, so that a directory that has two paths is listed under its real one.
    queue = deque([root])
    while queue:
        directory = queue.popleft()
        if directory.resolve() in visited:
            continue
        visited.add(directory.resolve())
        try:
            names = sorted(name for name in os.listdir(directory) if not name.startswith("."))
        except OSError as error:
            results.append((directory, f"{directory}: the directory cannot be listed ({error.strerror})"))
            continue
        for path in (directory / name for name in names):
            try:
                path.stat()
            except OSError as error:
                if isinstance(error, PermissionError) or path.suffix.lower() in SOURCE_SUFFIXES:
                    results.append((path, f"{path}: {error.strerror}"))
                else:
                    logger.warning("%s: skipped, because the link's target is missing", path)
                continue
            if path.is_dir() and path.is_symlink():
                queue.append(path)
            elif path.is_dir():
                queue.appendleft(path)
            elif path.suffix.lower() in SOURCE_SUFFIXES:
                results.append((path, "" if path.is_file() else f"{path}: not a regular file"))
    return sorted(results, key=lambda result: _get_natural_sort_key(result[0]))


def _get_natural_sort_key(path: Path) -> list[list[tuple[str, int]]]:
    key = []
    for part in path.parts:
        segments = re.findall(r"(\D*)(\d*)", part)
        key.append([(text.lower(), int(digits) if digits else -1) for text, digits in segments])
    return key
