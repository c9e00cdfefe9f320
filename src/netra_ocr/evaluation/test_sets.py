"""Load the sets of labeled lines or pages that engines are evaluated on."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from netra_ocr.data import LabeledSample, load_samples
from netra_ocr.data.samples import read_text
from netra_ocr.errors import DatasetError
from netra_ocr.evaluation.table_metrics import Table
from netra_ocr.pages.loading import SOURCE_SUFFIXES

__all__ = ["EvaluationSet", "load_test_set"]

logger = logging.getLogger(__name__)

_TABLES_SUFFIX = ".tables.json"


@dataclass(frozen=True)
class EvaluationSet:
    """Labeled samples. Each list has one item per sample.

    Args:
        name: The source that the set was loaded from.
        is_page_level: Whether a sample is a file of one or more pages, as opposed to a text line.
        sample_names: Where each sample is, for reports.
        images: The path or the encoded bytes of each sample.
        labels: The text of each sample.
        tables: The labeled tables of each sample. Text lines have none.
    """

    name: str
    is_page_level: bool
    sample_names: list[str]
    images: list[Path | bytes]
    labels: list[str]
    tables: list[list[Table]]


def load_test_set(source: str, is_page_level: bool, split: str | None = None) -> EvaluationSet:
    """Load a set of labeled lines or pages.

    Args:
        source: For lines, any dataset that `load_samples` accepts. For pages, a directory of images and PDFs, each
            with its text in `NAME.txt` and optionally its tables in `NAME.tables.json`.
        is_page_level: Whether `source` has pages.
        split: The split of lines to load, or `"all"`. The default is the test split, or else the validation split, or
            else every line.

    Raises:
        DatasetError: If `source` or `split` is empty, or a label file is missing or malformed.
    """
    if is_page_level:
        return _load_page_set(source)
    return _load_line_set(source, split)


def _load_line_set(source: str, split: str | None) -> EvaluationSet:
    all_samples = load_samples(source)
    split = split or _select_default_split(all_samples)
    samples = [sample for sample in all_samples if split in {"all", sample.split}]
    if not samples:
        raise DatasetError(f"source={source!r} has no samples in split={split!r}")
    if len(samples) < len(all_samples):
        logger.info("%s: evaluating its %s split, %d of %d lines", source, split, len(samples), len(all_samples))
    return EvaluationSet(
        name=source,
        is_page_level=False,
        sample_names=[sample.location for sample in samples],
        images=[sample.image for sample in samples],
        labels=[sample.text for sample in samples],
        tables=[[] for _ in samples],
    )


def _select_default_split(samples: Sequence[LabeledSample]) -> str:
    available_splits = {sample.split for sample in samples}
    for split in ("test", "validation"):
        if split in available_splits:
            return split
    return "all"


def _load_page_set(source: str) -> EvaluationSet:
    paths = sorted(path for path in Path(source).rglob("[!.]*") if path.suffix.lower() in SOURCE_SUFFIXES)
    if not paths:
        raise DatasetError(f"source={source!r} is not a directory that contains images or PDFs")
    return EvaluationSet(
        name=source,
        is_page_level=True,
        sample_names=[str(path) for path in paths],
        images=list(paths),
        labels=[_read_label_file(path.with_suffix(".txt")) for path in paths],
        tables=[_load_tables(path.with_suffix(_TABLES_SUFFIX)) for path in paths],
    )


def _read_label_file(path: Path) -> str:
    try:
        return read_text(path)
    except DatasetError as error:
        raise DatasetError(f"{path}: {error}") from error


def _load_tables(path: Path) -> list[Table]:
    """Load a JSON list of tables, or return [] if there is no file at `path`."""
    if not path.exists():
        return []
    try:
        tables = json.loads(_read_label_file(path))
    except json.JSONDecodeError as error:
        raise DatasetError(f"{path}: not valid JSON: {error}") from error
    if not isinstance(tables, list):
        raise DatasetError(f"{path}: expected a list of tables, got {type(tables).__name__}")
    for table_number, table in enumerate(tables, start=1):
        _validate_table(table, f"{path}, table {table_number}")
    return tables


def _validate_table(table: object, location: str) -> None:
    if not isinstance(table, list) or not table or not all(isinstance(row, list) and row for row in table):
        raise DatasetError(f'{location}: expected non-empty rows of cells, as in the file [[["a", "b"], ["c", "d"]]]')
    for row_number, row in enumerate(table, start=1):
        if len(row) != len(table[0]):
            raise DatasetError(
                f"{location}: row {row_number} has {len(row)} cells, but row 1 has {len(table[0])}; "
                'write "" for each position that a merged cell covers'
            )
        for cell in row:
            if not isinstance(cell, str):
                raise DatasetError(f"{location}: each cell must be a string, got {cell!r} in row {row_number}")
