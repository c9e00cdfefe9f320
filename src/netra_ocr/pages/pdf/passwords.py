"""Carry a PDF's password with its path or content, since each page opens the file again.

The password is an attribute of a `str` or `bytes` subclass, so `str`, `repr`, JSON and digests never include it.
"""

import os
from typing import Any

from netra_ocr.pages.source_reading import NamedBytes
from netra_ocr.processing.image_io import ImageSource, describe_source

__all__ = ["attach_password", "get_password"]


class _ProtectedPath(str):
    password: str


class _ProtectedBytes(NamedBytes):
    password: str


def attach_password(source: Any, password: str) -> str | bytes:
    """Return a copy of the path or the bytes `source`, which `open_pdf` opens with `password`."""
    protected: _ProtectedPath | _ProtectedBytes
    if isinstance(source, bytes):
        protected = _ProtectedBytes.create(source, describe_source(source))
    else:
        protected = _ProtectedPath(os.fspath(source))
    protected.password = password
    return protected


def get_password(source: ImageSource) -> str:
    """Return the password that `source` needs, or `""`."""
    return source.password if isinstance(source, _ProtectedPath | _ProtectedBytes) else ""
