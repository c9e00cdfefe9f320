"""A projection profile test for stacked lines of text. It needs no model, and does not import OpenCV."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

__all__ = ["crop_to_separate_bands"]

_MAX_HEIGHT_PIXELS = 256
# In image heights. A narrow strip keeps the bands of skewed lines apart.
_STRIP_WIDTH = 3
# Relative to the strip's densest row. Lower peaks are noise, or a few marks above or below one line.
_MIN_PEAK_DENSITY = 0.15
# Relative to the lower of the two peaks around it.
_MAX_VALLEY_DENSITY = 0.2
# As a fraction of the image's height. A band that peaks this close to an edge is a cropped part of another line.
_EDGE_FRACTION = 0.1


def crop_to_separate_bands(image: Image.Image) -> Image.Image | None:
    """Return the part of a grayscale `image` around the strip that best shows two bands of stroke edges, or None."""
    reduced = image.reduce(image.height // _MAX_HEIGHT_PIXELS + 1)
    gradients = np.abs(np.diff(np.asarray(reduced, np.float32), axis=1))
    height, width = gradients.shape
    if width == 0:
        return None
    strip_count = math.ceil(width / (_STRIP_WIDTH * height))
    strips = np.array_split(gradients, strip_count, axis=1)
    profiles = np.stack([strip.sum(axis=1) for strip in strips], axis=1)
    scores = _measure_second_peaks(profiles)
    if not scores.any():
        return None
    strip_width = image.width / strip_count
    center = (int(scores.argmax()) + 0.5) * strip_width
    left = max(math.floor(center - strip_width), 0)
    right = min(math.ceil(center + strip_width), image.width)
    return image.crop((left, 0, right, image.height))


def _measure_second_peaks(profiles: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each strip of `profiles`, `[height, strips]`, return the lower of two peaks around a deep valley, or 0."""
    # Subtracting the minimum removes the contribution of background noise.
    profiles = profiles - profiles.min(axis=0)
    margin = int(_EDGE_FRACTION * len(profiles))
    interior = profiles[margin : len(profiles) - margin]
    peak_above = np.maximum.accumulate(interior)
    peak_below = np.maximum.accumulate(interior[::-1])[::-1]
    lower_peak = np.minimum(peak_above, peak_below)
    is_valley = (lower_peak > _MIN_PEAK_DENSITY * interior.max(axis=0)) & (interior < _MAX_VALLEY_DENSITY * lower_peak)
    return np.where(is_valley, lower_peak, 0).max(axis=0)
