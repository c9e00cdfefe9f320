"""LabelMe JSON: a page image, and a rectangle or polygon around each text line, whose `label` is the text."""

import base64
import io
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from netra_ocr.data.samples import LabeledSample, SampleOrIssue, ValidationIssue, read_text
from netra_ocr.errors import DatasetError
from netra_ocr.processing.image_io import load_image

__all__ = ["is_labelme_file", "load_labelme_file"]

_SUPPORTED_SHAPE_TYPES = {None, "rectangle", "polygon", "oriented_rectangle"}
# A polygon with less skew than this is cropped without resampling.
_MIN_SKEW_RADIANS = 0.005
# A shape with fewer points, such as a rectangle given by two corners, is axis-aligned.
_MIN_ROTATED_POINT_COUNT = 4
_MIN_SIDE_PIXELS = 2


def is_labelme_file(path: Path) -> bool:
    """Return whether `path` is a JSON file that contains the key `"shapes"`."""
    # Null bytes are removed so that a UTF-16 file is detected too, and is then reported with the right cause.
    return path.suffix.lower() == ".json" and b'"shapes"' in path.read_bytes().replace(b"\0", b"")


def load_labelme_file(path: Path, image_path: Path | None, split: str | None) -> Iterator[SampleOrIssue]:
    """Crop each shape from the page. `image_path` is the image file with the same stem as `path`, if there is one."""
    try:
        # Numbers stay strings, so that an unquoted label such as 1.50 is not altered.
        annotation = json.loads(read_text(path), parse_int=str, parse_float=str)
        shapes = list(annotation["shapes"])
        page = _load_page_image(path, annotation, image_path)
    except (ValueError, KeyError, TypeError) as error:
        yield ValidationIssue(str(path), f"cannot be read as LabelMe: {error}")
        return
    for shape_number, shape in enumerate(shapes, start=1):
        location = f"{path}, shape {shape_number}"
        try:
            yield _create_sample(location, page, shape, split)
        except (ValueError, TypeError) as error:
            yield ValidationIssue(location, str(error))
        except KeyError as error:
            yield ValidationIssue(location, f"{error} is missing")


def _load_page_image(path: Path, annotation: dict[str, Any], image_path: Path | None) -> Image.Image:
    """Load the embedded image, or else `image_path`, or else the annotation's `imagePath`."""
    if annotation.get("imageData"):
        page = load_image(base64.b64decode(annotation["imageData"]))
    else:
        page = load_image(image_path or path.parent / PureWindowsPath(annotation["imagePath"]).as_posix())
    width = float(annotation.get("imageWidth") or page.width)
    height = float(annotation.get("imageHeight") or page.height)
    if (width, height) != page.size:
        raise DatasetError(
            f"imageWidth={width:.0f} and imageHeight={height:.0f}, but the image is {page.width} x {page.height} pixels"
        )
    return page


def _create_sample(location: str, page: Image.Image, shape: dict[str, Any], split: str | None) -> LabeledSample:
    label = shape["label"]
    if not isinstance(label, str):
        raise DatasetError(f"label must be a string, got {label!r}")
    if shape.get("shape_type") not in _SUPPORTED_SHAPE_TYPES:
        raise DatasetError(f"shape_type={shape['shape_type']!r} is unsupported; expected a rectangle or polygon")
    buffer = io.BytesIO()
    _crop_shape(page, shape["points"]).save(buffer, "PNG", compress_level=1)
    return LabeledSample(location, buffer.getvalue(), label, split)


def _crop_shape(page: Image.Image, raw_points: Sequence[Sequence[str]]) -> Image.Image:
    """Crop and deskew the minimum-area rectangle around `raw_points`."""
    points = np.array(raw_points, np.float32)
    if points.ndim != 2 or points.shape[1] != 2 or not np.isfinite(points).all():
        raise DatasetError("points must be pairs of finite numbers")
    points = points.clip(0, np.array(page.size, np.float32))
    left, top = points.min(axis=0).round().tolist()
    right, bottom = points.max(axis=0).round().tolist()
    if min(right - left, bottom - top) < _MIN_SIDE_PIXELS:
        raise DatasetError("points enclose no area within the image")

    center, size, skew = _fit_rotated_rect(points)
    if len(points) < _MIN_ROTATED_POINT_COUNT or abs(skew) < _MIN_SKEW_RADIANS:
        return page.crop((left, top, right, bottom))
    return _crop_rotated_rect(page, center, size, skew)


def _fit_rotated_rect(points: NDArray[np.float32]) -> tuple[tuple[float, float], tuple[float, float], float]:
    """Return the center, the size and the skew in radians, within 45 degrees, of the minimum-area rectangle."""
    center, (width, height), degrees = cv2.minAreaRect(points)
    quarter_turns = round(degrees / 90)
    if quarter_turns % 2 == 1:
        width, height = height, width
    return center, (width, height), math.radians(degrees - 90 * quarter_turns)


def _crop_rotated_rect(
    page: Image.Image, center: tuple[float, float], size: tuple[float, float], skew: float
) -> Image.Image:
    center_x, center_y = center
    width, height = size
    cos = math.cos(skew)
    sin = math.sin(skew)
    origin_x = center_x - (cos * width - sin * height) / 2
    origin_y = center_y - (sin * width + cos * height) / 2
    crop_to_page = (cos, -sin, origin_x, sin, cos, origin_y)
    crop_size = (max(round(width), 1), max(round(height), 1))
    return page.transform(crop_size, Image.Transform.AFFINE, crop_to_page, Image.Resampling.BICUBIC, fillcolor=255)
