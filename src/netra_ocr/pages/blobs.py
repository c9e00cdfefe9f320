"""Group the connected components that no line covers into blobs."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from netra_ocr.pages.detection.types import ImageArray, Points
from netra_ocr.pages.foreground import Boxes
from netra_ocr.pages.layout.elements import LayoutBox, compute_bounds

__all__ = ["RULE_THICKNESS", "compute_union_box", "erase_rules", "find_centers_inside", "group_boxes"]

# In line heights.
RULE_THICKNESS = 0.25


def erase_rules(mask: ImageArray, rules: Iterable[Points], line_height: float) -> None:
    """Erase ruling lines from `mask`, in place."""
    polylines = [endpoints.round().astype(np.int32) for endpoints in rules]
    cv2.polylines(mask, polylines, False, 0, max(round(RULE_THICKNESS * line_height), 1))


def compute_union_box(boxes: Sequence[LayoutBox]) -> LayoutBox:
    """Return the bounding box of `boxes`, which must not be empty."""
    return LayoutBox(*compute_bounds(boxes))


def find_centers_inside(boxes: Boxes, regions: Iterable[LayoutBox]) -> NDArray[np.bool_]:
    """Return, for each of `boxes`, whether its center is inside one of `regions`."""
    x, y = (boxes[:, :2] + boxes[:, 2:] / 2).T
    is_inside = np.zeros(len(boxes), bool)
    for region in regions:
        is_inside |= (region.x0 <= x) & (x <= region.x1) & (region.y0 <= y) & (y <= region.y1)
    return is_inside


def group_boxes(boxes: Boxes, max_gap_x: float, max_gap_y: float) -> list[LayoutBox]:
    """Merge boxes that are closer than the given gaps, in one sweep from left to right."""
    finished: list[LayoutBox] = []
    active: list[LayoutBox] = []
    for x, y, width, height in sorted(boxes.tolist()):
        group = LayoutBox(x, y, x + width, y + height)
        remaining = []
        for other in active:
            if x - other.x1 > max_gap_x:
                finished.append(other)
            elif max(other.y0 - group.y1, group.y0 - other.y1) > max_gap_y:
                remaining.append(other)
            else:
                group = compute_union_box([group, other])
        active = [*remaining, group]
    return finished + active
