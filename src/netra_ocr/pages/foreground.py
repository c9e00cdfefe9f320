"""Binarize a page, and find the foreground that no detection covers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from netra_ocr.pages.detection.types import ImageArray, LineGeometry
from netra_ocr.pages.sparse_masks import remove_blank_rows

__all__ = ["Boxes", "ForegroundMask", "find_components"]

# `[count, 4]`, as x, y, width and height.
Boxes = NDArray[np.int64]

# In gray levels. Bleed-through and scanner noise differ from the background by less.
_MIN_CONTRAST = 42
# The background is a median over this many samples across, taken at this stride in pixels.
_BACKGROUND_KERNEL = 5
_BACKGROUND_STRIDE = 16
# In pixels: how much a sample's offset within its block grows from one block to the next.
_STAGGER_STEP = 7
# In pixels. A component whose longer side is shorter is noise.
_MIN_CONTENT_SIZE = 10


@dataclass(frozen=True)
class ForegroundMask:
    """A binarized page.

    Args:
        pixels: 255 where the page is darker or lighter than its local background, and 0 elsewhere.
        contrast: The absolute difference from that background.
    """

    pixels: ImageArray
    contrast: ImageArray

    @classmethod
    def from_gray(cls, gray: ImageArray) -> "ForegroundMask":
        """Binarize a grayscale page against its local median."""
        background = cv2.medianBlur(_sample_staggered(gray), _BACKGROUND_KERNEL)
        contrast = cv2.resize(background, gray.shape[::-1], interpolation=cv2.INTER_NEAREST)
        cv2.absdiff(gray, contrast, dst=contrast)
        _, pixels = cv2.threshold(contrast, _MIN_CONTRAST, 255, cv2.THRESH_BINARY)
        return cls(pixels, contrast)

    def measure_stroke(self, x0: float, y0: float, x1: float, y1: float) -> tuple[float, float]:
        """Return the length and thickness of a horizontal stroke in a box, unaffected by blur and antialiasing."""
        patch = self.contrast[int(y0) : int(y1), int(x0) : int(x1)].astype(np.float32)
        column_sums = patch.sum(axis=0)
        row_sums = patch.sum(axis=1)
        return float(column_sums.sum() / column_sums.max()), float(row_sums.sum() / row_sums.max())

    def erase_lines(self, lines: Iterable[LineGeometry]) -> ImageArray:
        """Return a copy of the mask without the foreground of `lines`."""
        residual = self.pixels.copy()
        for line in lines:
            cv2.fillPoly(residual, [line.padded_polygon], 0)
        return residual

    def count_pixels(self, x0: float, y0: float, x1: float, y1: float) -> int:
        """Return the number of foreground pixels in a box, which may extend beyond the page."""
        left = max(math.floor(x0), 0)
        top = max(math.floor(y0), 0)
        right = max(math.floor(x1), 0)
        bottom = max(math.floor(y1), 0)
        return int(np.count_nonzero(self.pixels[top:bottom, left:right]))

    def has_content(self) -> bool:
        """Return whether there is foreground other than noise and scanner borders."""
        height, width = self.pixels.shape
        x, y, box_width, box_height = find_components(self.pixels).T
        is_large = np.maximum(box_width, box_height) >= _MIN_CONTENT_SIZE
        is_interior = (x > 0) & (y > 0) & (x + box_width < width) & (y + box_height < height)
        return bool((is_large & is_interior).any())


def _sample_staggered(gray: ImageArray) -> ImageArray:
    """Take one pixel from each block, at varying offsets so that the samples cannot line up with ruling lines."""
    height, width = gray.shape
    rows, columns = np.ogrid[: math.ceil(height / _BACKGROUND_STRIDE), : math.ceil(width / _BACKGROUND_STRIDE)]
    ys = rows * _BACKGROUND_STRIDE + columns * _STAGGER_STEP % _BACKGROUND_STRIDE
    xs = columns * _BACKGROUND_STRIDE + rows * _STAGGER_STEP % _BACKGROUND_STRIDE
    samples: ImageArray = gray[np.minimum(ys, height - 1), np.minimum(xs, width - 1)]
    return samples


def find_components(mask: ImageArray) -> Boxes:
    """Return the bounding box of each connected component. On a sparse mask, contours are faster than labeling."""
    compact_mask, row_indices = remove_blank_rows(mask)
    contours, hierarchy = cv2.findContours(compact_mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return np.zeros((0, 4), np.int64)
    parents = hierarchy[0, :, 3].tolist()
    outer_contours = [contour for contour, parent in zip(contours, parents, strict=True) if parent < 0]
    boxes = np.array([cv2.boundingRect(contour) for contour in outer_contours], np.int64)
    boxes[:, 1] = row_indices[boxes[:, 1]]
    return boxes
