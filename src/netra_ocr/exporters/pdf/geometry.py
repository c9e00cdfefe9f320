"""Map a page image's pixels to a PDF page's user space, and turn the PDF page upright."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pikepdf
from numpy.typing import NDArray
from pikepdf import Name

from netra_ocr.document import Box, Page

__all__ = ["Transform", "compute_transform", "get_corners", "get_upright_top_left", "rotate_upright"]

# The matrix for which `[x, y, 1] @ matrix` maps a pixel to user space.
Transform = NDArray[np.float64]


def get_corners(rectangle: Iterable[Any]) -> NDArray[np.float64]:
    """Return `[[left, bottom], [right, top]]` of a PDF rectangle, which may list any two opposite corners."""
    return np.sort(np.array([float(value) for value in rectangle]).reshape(2, 2), axis=0)


def compute_transform(pdf_page: pikepdf.Page, page: Page) -> Transform:
    """Return the transform from the pixels of `page` to `pdf_page`, whose /Rotate must still be its source's."""
    media_box = get_corners(pdf_page.mediabox)
    crop_box = get_corners(pdf_page.cropbox)
    left, bottom = np.maximum(media_box[0], crop_box[0])
    right, top = np.minimum(media_box[1], crop_box[1])
    corners = [[left, top], [right, top], [right, bottom], [left, bottom]]
    top_left, top_right, _, bottom_left = np.roll(corners, _get_rotation(pdf_page) // 90, axis=0)
    return np.array([(top_right - top_left) / page.width, (bottom_left - top_left) / page.height, top_left])


def get_upright_top_left(box: Box, page: Page, transform: Transform) -> tuple[float, float]:
    """Return, in user space, the corner of `box` that is at the top left when `page` is upright."""
    x0, y0, x1, y1 = box
    corner = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)][page.rotation // 90 % 4]
    x, y = (np.array([*corner, 1]) @ transform).tolist()
    return x, y


def rotate_upright(pdf_page: pikepdf.Page, page: Page) -> None:
    """Make viewers display `pdf_page` upright. /Rotate is clockwise, and `Page.rotation` is counterclockwise."""
    quarter_turns = page.rotation // 90 % 4
    if quarter_turns:
        pdf_page.Rotate = (_get_rotation(pdf_page) - 90 * quarter_turns) % 360


def _get_rotation(pdf_page: pikepdf.Page) -> int:
    return int(pdf_page.obj.get(Name.Rotate, 0))
