"""The types that every format loader yields, and the helpers that the loaders share."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from netra_ocr.errors import DatasetError
from netra_ocr.tokenization.normalization import normalize

__all__ = ["LabeledSample", "SampleOrIssue", "ValidationIssue", "infer_split", "raise_on_errors", "read_text"]

_SPLIT_BY_NAME = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "dev": "validation",
    "eval": "validation",
    "test": "test",
    "testing": "test",
}
# What may follow a split's name: a shard number, as in `train-00001-of-00004`, or `_labels`, `_label` or `_list`.
_SPLIT_NAME_SUFFIX = re.compile(r"[-_\d]*(of[-\d]+)?$|_(labels?|list)$")
_NOT_UTF8_MESSAGE = "not UTF-8 text; save it as UTF-8 (in Excel, as CSV UTF-8)"
_MAX_LISTED_ERRORS = 10


@dataclass(frozen=True)
class LabeledSample:
    """A text line image and its label.

    Args:
        location: Where the sample is, for messages: a file, and its row or shape if the file has several.
        image: The path of the image file, or its encoded bytes.
        raw_text: The label as stored, before normalization.
        split: `"train"`, `"validation"` or `"test"`, or None if the dataset does not specify one.
    """

    location: str
    image: Path | bytes
    raw_text: str
    split: str | None = None

    @cached_property
    def text(self) -> str:
        """The normalized label, without byte order marks."""
        return normalize(self.raw_text.replace("\ufeff", ""))


@dataclass(frozen=True)
class ValidationIssue:
    """An error, which makes a sample unusable, or a warning, which does not."""

    location: str
    message: str
    is_error: bool = True

    def __str__(self) -> str:
        return f"{self.location}: {self.message}"


SampleOrIssue = LabeledSample | ValidationIssue


def infer_split(names: Iterable[str]) -> str | None:
    """Return the split of the last directory or file name that denotes one, such as `val` or `train-00001`."""
    for name in reversed(list(names)):
        base_name = _SPLIT_NAME_SUFFIX.sub("", name.strip().lower())
        if base_name in _SPLIT_BY_NAME:
            return _SPLIT_BY_NAME[base_name]
    return None


def read_text(path: Path) -> str:
    """Read a UTF-8 file that may start with a byte order mark.

    Raises:
        DatasetError: If the file is unreadable or not UTF-8. The message has only the cause; callers add the path.
    """
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DatasetError(_NOT_UTF8_MESSAGE) from error
    except OSError as error:
        raise DatasetError(error.strerror) from error
    # ASCII text in UTF-16 is valid UTF-8, with a null after each character.
    if "\0" in text:
        raise DatasetError(_NOT_UTF8_MESSAGE)
    return text


def raise_on_errors(issues: Sequence[ValidationIssue], hint: str = "") -> None:
    """Raise a `DatasetError` that lists the first errors in `issues` and then `hint`, if there are any errors."""
    errors = [str(issue) for issue in issues if issue.is_error]
    if not errors:
        return
    message_lines = errors[:_MAX_LISTED_ERRORS]
    if len(errors) > _MAX_LISTED_ERRORS:
        message_lines.append(f"and {len(errors) - _MAX_LISTED_ERRORS} more")
    message_lines.append(hint)
    raise DatasetError("\n".join(message_lines).strip())
