"""The second attempt at a low-confidence line: when it is made, its inputs, and when its result is better.

docs/joint-decoding.md describes the method.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
from PIL import Image

from .chunking import Chunker, Pixels, PreprocessedLine

__all__ = ["create_variants", "flatten_background", "is_better_reading", "needs_second_attempt"]

# These are means over a line's clusters, so that the line's length does not matter.
_MAX_RETRY_CONFIDENCE = 0.8
_MIN_ACCEPTED_CONFIDENCE = 0.6
# Rescoring can give confident clusters for noise, which CTC's own estimate exposes.
_MIN_ACCEPTED_TEXT_PROBABILITY = 0.8
# A cluster above this confidence counts for a reading, and one below it counts against it.
_NEUTRAL_CONFIDENCE = 0.5
_MIN_SCORE_GAIN = 0.3
_MIN_SCORE_GAIN_PER_CLUSTER = 0.1
# Standardization gives a line a standard deviation of 0.5, unless it is nearly uniform.
_MAX_BLANK_STD = 0.25
# The side of the structuring element, in line heights. It must exceed the widest stroke.
_ELEMENT_SIZE_RATIO = 1 / 3
# Limits the amplification of the noise that remains in an image without text.
_MIN_STD = 0.1

# A row has text if its horizontal gradient exceeds this fraction of the highest. A ruling line has almost none.
_MIN_TEXT_GRADIENT_RATIO = 0.2
# In text heights, above and below the text.
_MARGIN_RATIO = 0.25
# Text that takes more than this fraction of the line's height, with its margins, is not enlarged.
_MAX_SMALL_TEXT_RATIO = 0.75
_MAX_HORIZONTAL_SCALE = 2.2


def needs_second_attempt(line: PreprocessedLine, confidences: Sequence[float]) -> bool:
    """Return whether `line`, whose clusters have `confidences`, may be legible with other preprocessing."""
    if confidences:
        return fmean(confidences) < _MAX_RETRY_CONFIDENCE
    return float(line.pixels.std()) > _MAX_BLANK_STD


def create_variants(line: PreprocessedLine, chunker: Chunker) -> list[PreprocessedLine]:
    """Return `line` with a flattened background, in both polarities, and also enlarged if its text is small."""
    flattened = flatten_background(line.pixels)
    variants = [flattened, flatten_background(-line.pixels)]
    enlarged = _enlarge_small_text(flattened)
    if enlarged is not None:
        variants.append(enlarged)
    return [replace(line, pixels=pixels, chunks=chunker.split_chunks(pixels)) for pixels in variants]


def is_better_reading(
    confidences: Sequence[float], text_probability: float, previous_confidences: Sequence[float]
) -> bool:
    """Return whether a reading with the cluster `confidences` should replace the previous one."""
    if not confidences or text_probability < _MIN_ACCEPTED_TEXT_PROBABILITY:
        return False
    min_gain = _MIN_SCORE_GAIN + _MIN_SCORE_GAIN_PER_CLUSTER * len(confidences)
    gain = _score_reading(confidences) - _score_reading(previous_confidences)
    return fmean(confidences) >= _MIN_ACCEPTED_CONFIDENCE and gain > min_gain


def _score_reading(confidences: Sequence[float]) -> float:
    return sum(confidence - _NEUTRAL_CONFIDENCE for confidence in confidences)


def flatten_background(pixels: Pixels) -> Pixels:
    """Return the thin positive structures of `pixels` (a top-hat transform), without shadows, gradients and panels."""
    radius = round(_ELEMENT_SIZE_RATIO * len(pixels) / 2)
    eroded = -_dilate(-pixels, radius)
    top_hat = pixels - _dilate(eroded, radius)
    # `np.median` would import `numpy.ma`, which slows start-up.
    middle_index = top_hat.size // 2
    top_hat -= np.partition(top_hat.ravel(), middle_index)[middle_index]
    top_hat /= 2 * max(float(top_hat.std()), _MIN_STD)
    return top_hat


def _enlarge_small_text(pixels: Pixels) -> Pixels | None:
    """Scale the rows with text to the full height. Return None unless ruling lines or clutter left the text small."""
    height, width = pixels.shape
    row_gradients = np.abs(np.diff(pixels, axis=1)).sum(axis=1)
    text_rows = np.flatnonzero(row_gradients > _MIN_TEXT_GRADIENT_RATIO * row_gradients.max())
    if len(text_rows) == 0:
        return None
    bands = np.split(text_rows, np.flatnonzero(np.diff(text_rows) > 1) + 1)
    text_band = max(bands, key=lambda band: row_gradients[band].sum())
    margin = round(_MARGIN_RATIO * len(text_band))
    cropped = pixels[max(text_band[0] - margin, 0) : text_band[-1] + 1 + margin]
    if len(cropped) > _MAX_SMALL_TEXT_RATIO * height:
        return None
    scale = min(height / len(cropped), _MAX_HORIZONTAL_SCALE)
    return np.asarray(Image.fromarray(cropped).resize((round(scale * width), height), Image.Resampling.BICUBIC))


def _dilate(pixels: Pixels, radius: int) -> Pixels:
    """Return the maximum over the square that extends `radius` pixels from each pixel."""
    result = pixels.copy()
    for view in (result, result.T):
        covered_radius = 0
        while covered_radius < radius:
            shift = min(covered_radius + 1, radius - covered_radius)
            previous = view.copy()
            np.maximum(view[shift:], previous[:-shift], out=view[shift:])
            np.maximum(view[:-shift], previous[shift:], out=view[:-shift])
            covered_radius += shift
    return result
