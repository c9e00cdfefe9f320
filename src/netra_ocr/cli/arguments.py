"""Command-line arguments that several subcommands share, and the functions that interpret them."""

import argparse
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING

from netra_ocr import DEFAULT_MODEL
from netra_ocr.errors import ModelError

if TYPE_CHECKING:
    from netra_ocr.data import ValidationIssue
    from netra_ocr.data.validation import ValidatedSample

__all__ = [
    "DATA_HELP",
    "add_data_arguments",
    "parse_positive_float",
    "parse_positive_int",
    "validate_dataset",
]

DATA_HELP = "a directory of labeled lines; a CSV, TSV, JSONL, Parquet or LabelMe file; or a Hub dataset"


def parse_positive_int(text: str) -> int:
    """An argparse `type` for an integer of at least 1."""
    value = int(text)
    if value < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, got {text}")
    return value


def parse_positive_float(text: str) -> float:
    """An argparse `type` for a finite number above 0."""
    value = float(text)
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"must be above 0 and finite, got {text}")
    return value


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    """Add a dataset, and the model to validate it for."""
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument(
        "--model", default=DEFAULT_MODEL, help=f"a directory, bundled model or Hub id (default: {DEFAULT_MODEL})"
    )


def validate_dataset(data: str, checkpoint: Path) -> tuple[list["ValidatedSample"], list["ValidationIssue"]]:
    """Load the dataset `data` and validate it for `checkpoint`, without importing PyTorch.

    Returns:
        The samples with their issues, and the issues of the files and rows that gave no sample.

    Raises:
        ModelError: If `checkpoint` is not a text recognition model.
    """
    from netra_ocr.data import scan_dataset
    from netra_ocr.data.validation import DatasetValidator
    from netra_ocr.processing.chunking import Chunker

    config = json.loads((checkpoint / "config.json").read_bytes())
    model_type = config.get("model_type")
    if model_type != "netra":
        raise ModelError(
            f"model={str(checkpoint)!r} has model_type={model_type!r}; expected a text recognition model ('netra')"
        )
    tokens = json.loads((checkpoint / "tokenizer.json").read_bytes())["model"]["vocab"]
    samples, load_issues = scan_dataset(data)
    chunker = Chunker(config["image_height"], config["chunk_width"])
    validator = DatasetValidator(tokens, chunker, config["max_chunks"])
    return validator.validate(samples), load_issues
