"""Write results to standard output as UTF-8, regardless of the locale."""

import json
import sys
from typing import Any

__all__ = ["print_bytes", "print_json", "print_text"]


def print_bytes(content: bytes) -> None:
    """Print `content` as it is, and flush."""
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def print_text(text: str) -> None:
    """Print `text` and a newline, and flush."""
    print_bytes(f"{text}\n".encode(errors="backslashreplace"))


def print_json(path: object, result: dict[str, Any]) -> None:
    """Print `result` as one line of JSON, with `path` under the key `"file"`."""
    print_text(json.dumps({"file": str(path)} | result, ensure_ascii=False))
