"""Load labeled samples from a path or a Hub dataset id, detecting the dataset format."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from netra_ocr.data.formats.annotation_file import ANNOTATION_SUFFIXES, load_annotation_file
from netra_ocr.data.formats.arrow import load_hub_dataset, load_parquet_file
from netra_ocr.data.formats.directory import load_directory
from netra_ocr.data.formats.labelme import load_labelme_file
from netra_ocr.data.samples import LabeledSample, SampleOrIssue, ValidationIssue, infer_split, raise_on_errors
from netra_ocr.errors import DatasetError, PathNotFoundError
from netra_ocr.hub import is_hub_id

if TYPE_CHECKING:
    from datasets import DatasetDict

__all__ = ["load_dataset", "load_samples", "scan_dataset"]

DatasetSource = str | os.PathLike[str]


def scan_dataset(source: DatasetSource) -> tuple[list[LabeledSample], list[ValidationIssue]]:
    """Load the samples of a dataset, and report those that cannot be loaded instead of raising.

    Args:
        source: A directory; a CSV, TSV, JSONL, Parquet or LabelMe file; or a Hub dataset id, as `owner/name` or
            `owner/name:subset`.

    Returns:
        The samples, and an issue for each file, row or shape that gave no sample.

    Raises:
        PathNotFoundError: If `source` is neither a local path nor a downloadable Hub dataset.
        DatasetError: If `source` is empty, or is a file of an unsupported format.
    """
    entries = _load_entries(source)
    if not entries:
        raise _create_empty_dataset_error(source)
    samples = [entry for entry in entries if isinstance(entry, LabeledSample)]
    issues = [entry for entry in entries if isinstance(entry, ValidationIssue)]
    return samples, issues


def load_samples(source: DatasetSource) -> list[LabeledSample]:
    """Load the samples of a dataset.

    Args:
        source: As for `scan_dataset`.

    Returns:
        At least one sample.

    Raises:
        PathNotFoundError: If `source` is neither a local path nor a downloadable Hub dataset.
        DatasetError: If `source` has no samples, or if any of its samples cannot be loaded.
    """
    samples, issues = scan_dataset(source)
    raise_on_errors(issues)
    if not samples:
        raise _create_empty_dataset_error(source)
    return samples


def load_dataset(source: DatasetSource) -> "DatasetDict":
    """Load labeled lines as a `datasets.DatasetDict`.

    Args:
        source: A directory; a CSV, TSV, JSONL, Parquet or LabelMe file; or a Hub dataset id, as `owner/name` or
            `owner/name:subset`.

    Returns:
        One dataset per split, with the columns `image` and `text`. Samples without a split are in `"train"`. Labels
        are normalized. Images stay undecoded, as `{"path", "bytes"}`, which `LineCollator` accepts.

    Raises:
        PathNotFoundError: If `source` is neither a local path nor a downloadable Hub dataset.
        DatasetError: If `source` has no samples, or if any of its samples cannot be loaded.
    """
    from datasets import Dataset, DatasetDict, Features, Image, Value

    rows_by_split: dict[str, list[dict[str, object]]] = {}
    for sample in load_samples(source):
        row: dict[str, object] = {"image": _to_image_feature(sample.image), "text": sample.text}
        rows_by_split.setdefault(sample.split or "train", []).append(row)
    features = Features(image=Image(decode=False), text=Value("string"))
    return DatasetDict({split: Dataset.from_list(rows, features) for split, rows in rows_by_split.items()})


def _load_entries(source: DatasetSource) -> list[SampleOrIssue]:
    path = Path(source).expanduser()
    if path.is_dir():
        return list(load_directory(path))
    if not path.exists():
        if isinstance(source, str) and is_hub_id(source.partition(":")[0]):
            return list(load_hub_dataset(source))
        raise PathNotFoundError(f"source={os.fspath(source)!r}: no such file or directory")

    suffix = path.suffix.lower()
    split = infer_split([path.stem])
    if suffix == ".parquet":
        return load_parquet_file(path, split)
    if suffix == ".json":
        return list(load_labelme_file(path, image_path=None, split=None))
    if suffix in {*ANNOTATION_SUFFIXES, ".txt"}:
        return list(load_annotation_file(path, split))
    raise DatasetError(f"source={os.fspath(source)!r} is not a directory or a CSV, TSV, JSONL, Parquet or LabelMe file")


def _to_image_feature(image: Path | bytes) -> dict[str, str | bytes | None]:
    if isinstance(image, Path):
        return {"path": str(image.resolve()), "bytes": None}
    return {"path": None, "bytes": image}


def _create_empty_dataset_error(source: DatasetSource) -> DatasetError:
    return DatasetError(f"source={os.fspath(source)!r} contains no labeled samples")
