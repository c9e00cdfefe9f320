"""Name the file that each input gets in an output directory."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath

from netra_ocr.batch.inputs import InputFile
from netra_ocr.errors import OutputError

__all__ = ["assign_output_names", "strip_common_directory"]


def assign_output_names(inputs: Sequence[InputFile]) -> dict[InputFile, Path]:
    """Return a unique output name, without the output's extension, for each input that can be opened.

    The name of `a.png` is `a`. It is `a.png` if there is also an `a.jpg`, and its path relative to the common
    directory if another directory has an `a.png`. Names are compared case-insensitively, as on some file systems.

    Raises:
        OutputError: If the full paths of two inputs give the same name.
    """
    inputs = [item for item in inputs if not item.error]
    full_names = strip_common_directory([Path(os.path.abspath(item.path)) for item in inputs])
    candidates = {
        item: [item.name.with_name(item.name.stem), item.name, Path(full_name)]
        for item, full_name in zip(inputs, full_names, strict=True)
    }
    while True:
        name_counts = Counter(str(names[0]).casefold() for names in candidates.values())
        collisions = [names for names in candidates.values() if name_counts[str(names[0]).casefold()] > 1]
        if not collisions:
            return {item: names[0] for item, names in candidates.items()}
        if all(len(names) == 1 for names in collisions):
            raise OutputError(f"Two inputs have the same output name, {collisions[0][0]}. Rename one of them")
        for names in collisions:
            if len(names) > 1:
                del names[0]


def strip_common_directory(paths: Sequence[PurePath]) -> list[PurePath]:
    """Return absolute `paths` relative to their common directory. Different Windows drives become directory names."""
    common_length = 0
    for parts in zip(*(path.parent.parts for path in paths), strict=False):
        if len(set(parts)) > 1:
            break
        common_length += 1
    if common_length:
        return [PurePath(*path.parts[common_length:]) for path in paths]
    return [PurePath(re.sub(r"[\\/:?]+", "_", path.drive).strip("_"), *path.parts[1:]) for path in paths]
