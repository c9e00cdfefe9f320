"""Image operations and mask measurements that several augmentations share."""

import cv2
import numpy as np
from numpy.typing import NDArray

from netra_ocr.synthesis.rng import FloatImage

__all__ = [
    "compress_jpeg",
    "dilate_with_disk",
    "estimate_baseline",
    "estimate_stroke_width",
    "get_coordinates",
    "overlay_masks",
    "rescale",
    "to_uint8",
]

_MIN_WIDTH = 2
_MIN_HEIGHT = 4
# The baseline is the last row whose sum reaches this fraction of the largest row sum.
_BASELINE_THRESHOLD = 0.45


def rescale[T: np.generic](
    image: NDArray[T], x_scale: float, y_scale: float | None = None, interpolation: int = cv2.INTER_AREA
) -> NDArray[T]:
    """Resize `image` by the given factors. `y_scale` defaults to `x_scale`."""
    width = max(_MIN_WIDTH, round(image.shape[1] * x_scale))
    height = max(_MIN_HEIGHT, round(image.shape[0] * (x_scale if y_scale is None else y_scale)))
    return cv2.resize(image, (width, height), interpolation=interpolation)


def to_uint8(image: FloatImage) -> NDArray[np.uint8]:
    """Clip gray levels to `[0, 255]`, and convert them."""
    return np.clip(image, 0, 255).astype(np.uint8)


def compress_jpeg(gray: NDArray[np.uint8], quality: int) -> NDArray[np.uint8]:
    """Encode and decode a grayscale image as JPEG."""
    _, encoded = cv2.imencode(".jpg", gray, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)


def get_coordinates(shape: tuple[int, ...]) -> tuple[FloatImage, FloatImage]:
    """Return the x coordinates as one row and the y coordinates as one column, which broadcast to `shape`."""
    return np.arange(shape[1], dtype=np.float32)[None], np.arange(shape[0], dtype=np.float32)[:, None]


def dilate_with_disk(mask: FloatImage, radius: int) -> FloatImage:
    """Dilate `mask` by `radius` pixels in every direction."""
    diameter = 2 * radius + 1
    return cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter)))


def overlay_masks(first: FloatImage, second: FloatImage) -> FloatImage:
    """Combine two masks as layers of translucent ink."""
    return first + second - first * second


def estimate_stroke_width(text_mask: FloatImage) -> float:
    """Return the mean stroke width in pixels, which is twice the area divided by the perimeter."""
    perimeter = np.abs(np.diff(text_mask, axis=0)).sum() + np.abs(np.diff(text_mask, axis=1)).sum()
    return float(2 * text_mask.sum() / (perimeter + 1))


def estimate_baseline(text_mask: FloatImage) -> int:
    """Return the index of the row on which the base letters stand."""
    row_sums = text_mask.sum(axis=1)
    return int(np.flatnonzero(row_sums >= _BASELINE_THRESHOLD * row_sums.max())[-1])
