"""Shrink a sparse mask before a connected component search, whose cost grows with the area."""

import numpy as np
from numpy.typing import NDArray

__all__ = ["remove_blank_rows"]


def remove_blank_rows(mask: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """Return `mask` without its blank rows, and the index in `mask` of each remaining row.

    The first row and each row below foreground remain, so the result is not empty and has the same components.
    """
    has_foreground = mask.max(axis=1) > 0
    is_below_foreground = np.append(True, has_foreground[:-1])
    row_indices = np.flatnonzero(has_foreground | is_below_foreground)
    return mask[row_indices], row_indices
