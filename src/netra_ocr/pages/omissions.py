"""Warnings about regions that resemble text but are in none of a page's blocks. Boxes are in source image pixels."""

from collections.abc import Sequence

import numpy as np

from netra_ocr.document import Block, Box
from netra_ocr.pages.candidates import get_bounds
from netra_ocr.pages.detection.types import LineGeometry
from netra_ocr.pages.orientation import OrientedPage
from netra_ocr.pages.text_selection import SelectedLine

__all__ = ["describe_discarded_lines", "describe_illegible_rows"]

_MAX_LISTED_BOXES = 5


def describe_illegible_rows(
    page: OrientedPage, rows: Sequence[LineGeometry], lines: Sequence[SelectedLine]
) -> list[str]:
    """Return a warning about the `rows` of glyphs that none of `lines` covers."""
    boxes = []
    for row in rows:
        if not any(line.candidate.geometry.contains(row.center) for line in lines):
            bounds = get_bounds(page.to_source_coordinates(row.get_polygon()))
            boxes.append((round(bounds.x0), round(bounds.y0), round(bounds.x1), round(bounds.y1)))
    if not boxes:
        return []
    return [f"no text was recognized in a region that resembles text, at {_format_boxes(boxes)}"]


def describe_discarded_lines(lines: Sequence[SelectedLine], blocks: Sequence[Block]) -> list[str]:
    """Return a warning about the `lines` with a letter or digit that layout analysis discarded as noise."""
    kept_boxes = np.array([line.bbox for block in blocks for line in block.lines]).reshape(-1, 4)
    boxes = []
    for selected in lines:
        line = selected.text.lines[0]
        # Layout analysis splits and merges lines, so they are matched by position, not by identity.
        if any(map(str.isalnum, line.text)) and not _coincides_with_any(line.bbox, kept_boxes):
            boxes.append(line.bbox)
    if not boxes:
        return []
    return [f"illegible marks were discarded as noise, at {_format_boxes(boxes)}"]


def _coincides_with_any(box: Box, others: np.ndarray) -> bool:
    """Return whether `box` contains the center of one of `others`, `[count, 4]`, or one of them contains its center."""
    corners = np.reshape(box, (2, 2))
    center = corners.mean(axis=0)
    other_centers = (others[:, :2] + others[:, 2:]) / 2
    contains_other = ((corners[0] <= other_centers) & (other_centers <= corners[1])).all(axis=1)
    is_contained = ((others[:, :2] <= center) & (center <= others[:, 2:])).all(axis=1)
    return bool((contains_other | is_contained).any())


def _format_boxes(boxes: Sequence[Box]) -> str:
    from_top = sorted(boxes, key=lambda box: box[1])
    listed = ", ".join(str(box) for box in from_top[:_MAX_LISTED_BOXES])
    if len(boxes) > _MAX_LISTED_BOXES:
        listed += f" and {len(boxes) - _MAX_LISTED_BOXES} more"
    return listed
