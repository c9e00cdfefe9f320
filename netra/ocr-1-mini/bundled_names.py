"""Resolves the names of bundled checkpoints. The packages of the remote code cannot import each other, so
`modeling_netra` and `tokenization` have copies of this function."""

import os
import sys
from typing import Any

__all__ = ["resolve_bundled_name"]


def resolve_bundled_name(name_or_path: Any) -> Any:
    """Return the bundled checkpoint's directory for `"netra/NAME"`, unless that is a directory itself.

    Remote code cannot import `netra_ocr`, and without that package every name is returned unchanged.
    """
    package = sys.modules.get("netra_ocr")
    is_bundled_name = isinstance(name_or_path, str) and name_or_path.startswith("netra/")
    if package is None or not is_bundled_name or os.path.isdir(name_or_path):
        return name_or_path
    return str(package.checkpoint_path(name_or_path))
