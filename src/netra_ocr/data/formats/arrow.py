"""Arrow tables with an image column: Parquet files, and datasets on the Hugging Face Hub."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from netra_ocr.data.formats.annotation_file import IMAGE_COLUMNS, SPLIT_COLUMNS, TEXT_COLUMNS, find_column
from netra_ocr.data.samples import LabeledSample, SampleOrIssue, ValidationIssue, infer_split
from netra_ocr.errors import PathNotFoundError

__all__ = ["load_hub_dataset", "load_parquet_file"]

_ROWS_PER_BATCH = 256


def load_parquet_file(path: Path, split: str | None) -> list[SampleOrIssue]:
    """Load a Parquet file. `split` applies to the rows that name none."""
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path) as file:
            batches = file.iter_batches(_ROWS_PER_BATCH)
            return list(_load_table(str(path), path.parent, file.schema_arrow.names, batches, split))
    except (ArrowException, OSError) as error:
        return [ValidationIssue(str(path), f"cannot be read as Parquet ({error})")]


def load_hub_dataset(source: str) -> Iterator[SampleOrIssue]:
    """Load every split of the Hub dataset `source`, which is `owner/name` or `owner/name:subset`."""
    import datasets

    repo_id, _, subset = source.partition(":")
    try:
        dataset_by_split = datasets.load_dataset(repo_id, subset or None)
    except (OSError, ValueError) as error:
        raise PathNotFoundError(
            f"source={source!r} is not a local path, and the Hub download failed: {error}"
        ) from error
    for split_name, dataset in dataset_by_split.items():
        batches = dataset.with_format("arrow").iter(_ROWS_PER_BATCH)
        location = f"{source}, {split_name}"
        yield from _load_table(location, Path(), dataset.column_names, batches, infer_split([split_name]))


def _load_table(
    location: str, image_directory: Path, column_names: Sequence[str], batches: Iterable[Any], split: str | None
) -> Iterator[SampleOrIssue]:
    """Convert Arrow record batches. An image is bytes, a path relative to `image_directory`, or a dict of either."""
    image_column = find_column(column_names, IMAGE_COLUMNS)
    text_column = find_column(column_names, TEXT_COLUMNS)
    split_column = find_column(column_names, SPLIT_COLUMNS)
    if image_column is None or text_column is None:
        yield ValidationIssue(location, f"expected columns named image and text, got {', '.join(column_names)}")
        return

    rows = (row for batch in batches for row in batch.to_pylist())
    for row_number, row in enumerate(rows, start=1):
        row_location = f"{location}, row {row_number}"
        image = row[image_column]
        label = row[text_column]
        if isinstance(image, dict):
            image = image.get("bytes") or image.get("path")
        if not isinstance(image, bytes | str):
            yield ValidationIssue(row_location, "it has no image")
        elif not isinstance(label, str | None):
            message = f"its label is stored as the {type(label).__name__} {label}; expected a string"
            yield ValidationIssue(row_location, message)
        else:
            path_or_bytes = image_directory / image if isinstance(image, str) else image
            row_split = infer_split([str(row.get(split_column))])
            yield LabeledSample(row_location, path_or_bytes, label or "", row_split or split)
