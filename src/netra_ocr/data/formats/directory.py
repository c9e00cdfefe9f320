"""A dataset directory: detect the formats in it, and pair each image with its label file."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from netra_ocr.data.formats.annotation_file import ANNOTATION_SUFFIXES, load_annotation_file
from netra_ocr.data.formats.arrow import load_parquet_file
from netra_ocr.data.formats.labelme import is_labelme_file, load_labelme_file
from netra_ocr.data.samples import LabeledSample, SampleOrIssue, ValidationIssue, infer_split, read_text
from netra_ocr.processing.image_io import IMAGE_SUFFIXES

__all__ = ["load_directory"]

# Directory names that pairing ignores, so that `images/a.png` pairs with `labels/a.txt`.
_IGNORED_DIRECTORY_NAMES = {"images", "image", "labels", "label", "annotations"}
# A `.txt` file with one of these stems, or with the name of a split, may be an annotation file.
_ANNOTATION_STEMS = {"labels", "gt"}

_PairingKey = tuple[str, ...]
_PathsByKey = dict[_PairingKey, list[Path]]


def load_directory(root: Path) -> Iterator[SampleOrIssue]:
    """Load the Parquet files, LabelMe files, and images with label files or annotation files under `root`.

    Annotation files are used only if no image has a label file: beside label files, they are usually a manifest.
    """
    paths = sorted(_iter_files(root))
    image_paths = [path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES]
    label_paths = [path for path in paths if path.suffix.lower() == ".txt" or is_labelme_file(path)]
    images_by_key = _group_by_pairing_key(root, image_paths)
    labels_by_key = _group_by_pairing_key(root, label_paths)

    for path in paths:
        if path.suffix.lower() == ".parquet":
            yield from load_parquet_file(path, _infer_file_split(root, path))

    for key, key_label_paths in labels_by_key.items():
        for path in key_label_paths:
            if path.suffix.lower() == ".json":
                # The image of a LabelMe file is a page, so it is not also a line that needs a label.
                page_paths = images_by_key.pop(key, [])
                page_path = page_paths[0] if page_paths else None
                yield from load_labelme_file(path, page_path, _infer_directory_split(root, path))

    labels_by_image = {
        image_path: _find_label_paths(root, image_path, labels_by_key)
        for key_image_paths in images_by_key.values()
        for image_path in key_image_paths
    }
    annotation_paths = [path for path in paths if _is_annotation_file(path)]
    if annotation_paths and not any(labels_by_image.values()):
        yield from _load_annotation_files(root, annotation_paths, labels_by_image.keys())
        return

    for image_path, image_label_paths in labels_by_image.items():
        same_stem_count = len(images_by_key[_get_pairing_key(root, image_path)])
        split = _infer_directory_split(root, image_path)
        yield _pair_image_and_label(image_path, image_label_paths, same_stem_count, split)
    yield from _report_unpaired_labels(label_paths, labels_by_image)


def _iter_files(directory: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Walk `directory`, following symbolic links except to `ancestors`. Skip hidden files and macOS archive data."""
    for path in directory.iterdir():
        if path.name.startswith(".") or path.name == "__MACOSX":
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in ancestors:
            yield from _iter_files(path, ancestors | {directory.resolve()})


def _infer_directory_split(root: Path, path: Path) -> str | None:
    return infer_split(path.relative_to(root).parts[:-1])


def _infer_file_split(root: Path, path: Path) -> str | None:
    """For a file of many samples, its own name takes precedence over the names of its directories."""
    return infer_split([path.stem]) or _infer_directory_split(root, path)


def _is_annotation_file(path: Path) -> bool:
    if path.suffix.lower() == ".txt":
        return path.stem.lower() in _ANNOTATION_STEMS or infer_split([path.stem]) is not None
    return path.suffix.lower() in ANNOTATION_SUFFIXES


def _load_annotation_files(
    root: Path, annotation_paths: Iterable[Path], image_paths: Iterable[Path]
) -> Iterator[SampleOrIssue]:
    """Load each annotation file, and report the images in `image_paths` that none of them lists."""
    entries: list[SampleOrIssue] = []
    for path in annotation_paths:
        entries.extend(load_annotation_file(path, _infer_file_split(root, path)))
    yield from entries
    # A row that failed to parse may be the one that lists an image.
    if any(isinstance(entry, ValidationIssue) for entry in entries):
        return
    listed_paths = {os.path.realpath(entry.image) for entry in entries if isinstance(entry, LabeledSample)}
    for image_path in image_paths:
        if os.path.realpath(image_path) not in listed_paths:
            yield ValidationIssue(str(image_path), "it has no label, since no annotation file lists it")


def _get_pairing_key(root: Path, path: Path, name: str | None = None) -> _PairingKey:
    """Return a key that is equal for `images/a.png`, `labels/a.txt` and `a.gt.txt`. `name` replaces the stem."""
    directory_names = [
        part for part in path.relative_to(root).parts[:-1] if part.lower() not in _IGNORED_DIRECTORY_NAMES
    ]
    return *directory_names, name or path.stem.removesuffix(".gt")


def _group_by_pairing_key(root: Path, paths: Iterable[Path]) -> _PathsByKey:
    paths_by_key: _PathsByKey = {}
    for path in paths:
        paths_by_key.setdefault(_get_pairing_key(root, path), []).append(path)
    return paths_by_key


def _find_label_paths(root: Path, image_path: Path, labels_by_key: _PathsByKey) -> list[Path]:
    """For `a.png`, `a.png.txt` takes precedence over `a.txt`."""
    full_name_matches = labels_by_key.get(_get_pairing_key(root, image_path, image_path.name))
    return full_name_matches or labels_by_key.get(_get_pairing_key(root, image_path), [])


def _pair_image_and_label(
    image_path: Path, label_paths: list[Path], same_stem_count: int, split: str | None
) -> SampleOrIssue:
    """`same_stem_count` is the number of images that share the pairing key of `image_path`, including itself."""
    location = str(image_path)
    if not label_paths:
        return ValidationIssue(location, f"its label file {image_path.stem}.txt is missing")
    if len(label_paths) > 1:
        return ValidationIssue(location, f"it has more than one label file: {', '.join(map(str, label_paths))}")
    label_path = label_paths[0]
    if same_stem_count > 1 and label_path.stem != image_path.name:
        message = f"{label_path.name} matches another image too; name its label file {image_path.name}.txt"
        return ValidationIssue(location, message)
    try:
        return LabeledSample(location, image_path, read_text(label_path), split)
    except ValueError as error:
        return ValidationIssue(str(label_path), str(error))


def _report_unpaired_labels(
    label_paths: Iterable[Path], labels_by_image: dict[Path, list[Path]]
) -> Iterator[ValidationIssue]:
    paired_paths = {path for image_label_paths in labels_by_image.values() for path in image_label_paths}
    for path in label_paths:
        if path.suffix.lower() == ".txt" and path not in paired_paths:
            yield ValidationIssue(str(path), "no image matches this label file", is_error=False)
