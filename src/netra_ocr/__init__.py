"""Netra OCR recognizes printed Khmer and English."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from netra_ocr.errors import ModelNotFoundError

__all__ = ["DEFAULT_MODEL", "__version__", "checkpoint_path", "get_bundled_name"]

__version__ = "0.1.0"

DEFAULT_MODEL = "ocr-1-mini"


@cache
def _find_bundled_checkpoints() -> dict[str, Path]:
    package = find_spec("netra_ocr.checkpoint")
    if package is None or package.origin is None:
        raise ImportError("Netra OCR does not run from an uninstalled checkout; run `pip install .` in it")
    config_paths = sorted(Path(package.origin).parent.glob("*/config.json"))
    return {path.parent.name: path.parent for path in config_paths}


def get_bundled_name(name: str) -> str | None:
    """Return `"ocr-1"` for `"ocr-1"` or `"netra/ocr-1"`, and None if `name` is not a bundled checkpoint."""
    short_name = name.removeprefix("netra/")
    return short_name if short_name in _find_bundled_checkpoints() else None


def checkpoint_path(name: str) -> Path:
    """Locate a bundled checkpoint, wherever the package is installed.

    Args:
        name: The checkpoint's name, such as `"ocr-1-mini"` or `"netra/ocr-1-mini"`.

    Returns:
        The checkpoint's directory.

    Raises:
        ModelNotFoundError: If no bundled checkpoint has that name.
    """
    checkpoints = _find_bundled_checkpoints()
    short_name = get_bundled_name(name)
    if short_name is None:
        raise ModelNotFoundError(f"name={name!r} is not a bundled checkpoint; expected one of {', '.join(checkpoints)}")
    return checkpoints[short_name]
