"""The app's bundled files."""

from pathlib import Path

__all__ = ["EXAMPLE_DIRECTORY", "read_static_file"]

EXAMPLE_DIRECTORY = Path(__file__).parent / "examples"
_STATIC_DIRECTORY = Path(__file__).parent / "static"


def read_static_file(name: str) -> str:
    """Return the content of a bundled script or style sheet."""
    return (_STATIC_DIRECTORY / name).read_text("utf-8")
