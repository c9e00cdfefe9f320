"""The physical size of an image's pixels, from its metadata."""

import math
from typing import Any

from PIL import ExifTags, Image

__all__ = ["estimate_dpi", "get_resolution", "get_square_pixel_size"]

_A4_HEIGHT_INCHES = 11.69
_SCREEN_DPI = 72.0
# Cameras and screenshots claim 72 or 96 dpi whatever their size.
_MIN_TRUSTED_DPI = 100
_MAX_TRUSTED_DPI = 2400
# Ratios of the two resolutions. A smaller one is a rounding error. No device has a larger one: a fax reaches 408 x 98.
_MIN_ASPECT_RATIO = 1.01
_MAX_ASPECT_RATIO = 4.5
_TRANSPOSING_ORIENTATIONS = {5, 6, 7, 8}
_TIFF_UNIT_INCH = 2
_TIFF_UNIT_CENTIMETER = 3
_TIFF_UNITS_PER_INCH = {_TIFF_UNIT_INCH: 1.0, _TIFF_UNIT_CENTIMETER: 2.54}


def get_resolution(image: Any) -> tuple[float, float]:
    """Return the horizontal and vertical dpi after EXIF rotation, or zeros if they are missing or implausible.

    Call it before `image` is decoded, which removes a TIFF's orientation tag.
    """
    horizontal, vertical = (float(value) for value in _get_stored_resolution(image))
    if not (0 < horizontal < math.inf and 0 < vertical < math.inf):
        return 0.0, 0.0
    aspect_ratio = max(horizontal, vertical) / min(horizontal, vertical)
    if aspect_ratio > _MAX_ASPECT_RATIO:
        return 0.0, 0.0
    if aspect_ratio < _MIN_ASPECT_RATIO:
        return horizontal, horizontal
    if image.getexif().get(ExifTags.Base.Orientation) in _TRANSPOSING_ORIENTATIONS:
        return vertical, horizontal
    return horizontal, vertical


def _get_stored_resolution(image: Any) -> tuple[float, float]:
    if image.format != "TIFF":
        return image.info.get("dpi", (0, 0))
    # `info` would keep the resolution of an earlier frame when this one has none.
    tags = image.tag_v2
    horizontal = float(tags.get(ExifTags.Base.XResolution, 0))
    vertical = float(tags.get(ExifTags.Base.YResolution, 0))
    units_per_inch = _TIFF_UNITS_PER_INCH.get(tags.get(ExifTags.Base.ResolutionUnit, _TIFF_UNIT_INCH))
    if units_per_inch is not None:
        return horizontal * units_per_inch, vertical * units_per_inch
    # Without a unit only the ratio is known.
    return (1.0, vertical / horizontal) if horizontal else (0.0, 0.0)


def get_square_pixel_size(image: Image.Image, resolution: tuple[float, float]) -> tuple[int, int]:
    """Return the size of the EXIF-rotated `image` with its coarser axis upsampled to match the finer one."""
    horizontal, vertical = resolution
    if horizontal == vertical:
        return image.size
    dpi = max(resolution)
    return round(image.width * dpi / horizontal), round(image.height * dpi / vertical)


def estimate_dpi(size: tuple[int, int], resolution: tuple[float, float]) -> float:
    """Return the finer resolution if it is plausible for a scan, and otherwise assume that the page is A4."""
    dpi = max(resolution)
    if _MIN_TRUSTED_DPI <= dpi <= _MAX_TRUSTED_DPI:
        return dpi
    return max(max(size) / _A4_HEIGHT_INCHES, _SCREEN_DPI)
