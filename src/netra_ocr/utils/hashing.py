"""SHA-256 digests of files, cheap enough to verify a large file once for each of its pages."""

import hashlib
import os
import time
from functools import lru_cache

__all__ = ["hash_file"]

# The coarsest timestamp resolution, FAT's. A second write within it may leave a file's timestamps unchanged.
_TIMESTAMP_RESOLUTION_SECONDS = 2.0


def hash_file(path: str | os.PathLike[str]) -> str:
    """Return the SHA-256 of the file's current content, in hexadecimal."""
    stat_result = os.stat(path)
    age_seconds = time.time() - max(stat_result.st_mtime, stat_result.st_ctime)
    if abs(age_seconds) <= _TIMESTAMP_RESOLUTION_SECONDS:
        return _compute_hash(path)
    signature = (
        stat_result.st_dev,
        stat_result.st_ino,
        stat_result.st_size,
        stat_result.st_mtime_ns,
        stat_result.st_ctime_ns,
    )
    return _get_cached_hash(os.path.abspath(path), signature)


@lru_cache(maxsize=1 << 14)
def _get_cached_hash(path: str, signature: tuple[int, ...]) -> str:
    """`signature` only keys the cache."""
    return _compute_hash(path)


def _compute_hash(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
