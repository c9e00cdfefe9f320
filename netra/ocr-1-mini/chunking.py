"""Convert a line image to standardized, overlapping chunks. Depends only on NumPy and Pillow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .deskew import RotatedRect, deskew_and_crop
from .exceptions import ImageError
from .image_io import ImageSource, describe_source, load_image

__all__ = ["MAX_ASPECT_RATIO", "Chunker", "Pixels", "PreprocessedLine", "pad_chunks", "standardize"]

Pixels = NDArray[np.float32]

# The limit of a line's width divided by its height: about 4,000 characters.
MAX_ASPECT_RATIO = 2000
# In gray levels. It keeps the noise of a blank image from being amplified to the contrast of text.
_MIN_STD = 4.0
# Below this skewness, the histogram alone does not distinguish the foreground from the background.
_SKEWNESS_THRESHOLD = 0.5
# A border whose mean is this many standard deviations toward the foreground casts doubt on the polarity.
_BORDER_CONTRAST_THRESHOLD = 0.25
# The interior of a line excludes 1/6 of its height at the top and bottom, and 3 times that at the left and right.
_BORDER_HEIGHT_DIVISOR = 6
_SIDE_BORDER_FACTOR = 3
_MIN_WIDTH_IN_BORDERS = 8
# Makes the median the midpoint of two gray levels when exactly half of the pixels are on each side.
_MEDIAN_TOLERANCE = 1e-9
# The cost per pixel of moving a cluster boundary away from the midpoint between two emissions.
_BOUNDARY_OFFSET_COST = 0.01


def standardize(line: Image.Image) -> Pixels:
    """Map the background to zero and the foreground to positive values, at a fixed contrast.

    Low-contrast and inverted lines then look like any other.
    """
    pixels = np.array(line, np.float32)
    histogram = np.array(line.histogram(), np.float64) / (line.width * line.height)
    gray_levels = np.arange(256.0)
    mean = histogram @ gray_levels
    deviations = gray_levels - mean
    squared_deviations = deviations**2
    variance = histogram @ squared_deviations
    third_moment = histogram @ (squared_deviations * deviations)
    std = max(math.sqrt(variance), _MIN_STD)
    # The foreground is the minority of the pixels, so it is the long tail of the histogram.
    polarity = 1 if third_moment > 0 else -1

    # The border is rarely foreground. If it appears to be, there are two cases in which the skewness has misled.
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    if polarity * (border.mean() - mean) > _BORDER_CONTRAST_THRESHOLD * std:
        if abs(third_moment) < _SKEWNESS_THRESHOLD * variance**1.5:
            # Bold text in a tight crop has as much foreground as background.
            polarity = -polarity
            is_background_level = polarity * deviations < 0
            histogram = np.where(is_background_level, histogram, 0)
        elif _interior_has_opposite_polarity(pixels, polarity):
            # A border that is lighter or darker than the background has outweighed the text.
            polarity = -polarity

    pixels -= np.float32(_compute_median_level(histogram))
    pixels *= np.float32(polarity / (2 * std))
    return pixels


def _interior_has_opposite_polarity(pixels: Pixels, polarity: int) -> bool:
    height, width = pixels.shape
    border = height // _BORDER_HEIGHT_DIVISOR
    if border == 0 or width <= _MIN_WIDTH_IN_BORDERS * border:
        return False
    side_border = _SIDE_BORDER_FACTOR * border
    interior = pixels[border:-border, side_border:-side_border]
    return polarity * _compute_skewness(interior) < -_SKEWNESS_THRESHOLD


def _compute_skewness(pixels: Pixels) -> float:
    centered = (pixels - pixels.mean()).ravel()
    squares = centered * centered
    variance = max(float(squares.mean()), _MIN_STD**2)
    return float(squares @ centered) / len(centered) / variance**1.5


def _compute_median_level(histogram: NDArray[np.float64]) -> float:
    cumulative = histogram.cumsum() / histogram.sum()
    lower = np.searchsorted(cumulative, 0.5 - _MEDIAN_TOLERANCE)
    upper = np.searchsorted(cumulative, 0.5 + _MEDIAN_TOLERANCE)
    return float(lower + upper) / 2


@dataclass(frozen=True)
class PreprocessedLine:
    """A line's chunks, with the geometry that maps a resized pixel back to the source image.

    Attributes:
        chunks: The model's input, `[chunks, 1, height, width]`.
        pixels: The resized and standardized line, before it was split.
        text_region: The region of the source image that `pixels` shows.
        image_width: The width of the source image.
        image_height: The height of the source image.
    """

    chunks: Pixels
    pixels: Pixels
    text_region: RotatedRect
    image_width: int
    image_height: int

    def compute_cluster_boundaries(self, first_xs: NDArray[np.float64], last_xs: NDArray[np.float64]) -> list[int]:
        """Locate the boundaries between clusters in the source image.

        CTC emits a cluster near its center, so each boundary is the column with the least foreground between two
        emissions.

        Args:
            first_xs: The x coordinate, in the resized line, at which each cluster was first emitted.
            last_xs: The x coordinate at which each was last emitted.

        Returns:
            `len(first_xs) + 1` non-decreasing x coordinates in the source image.
        """
        radius = self.chunks.shape[2] // 4
        column_foreground = np.maximum(self.pixels, 0).mean(axis=0)
        line_width = len(column_foreground)
        gap_starts = np.append(first_xs[0] - 2 * radius, last_xs)
        gap_ends = np.append(first_xs, last_xs[-1] + 2 * radius)

        offsets = np.arange(-radius, radius + 1)
        candidates = ((gap_starts + gap_ends) / 2).astype(np.intp)[:, None] + offsets
        distances_before_gap = np.maximum(gap_starts[:, None] - candidates, 0)
        distances_after_gap = np.maximum(candidates - gap_ends[:, None], 0)
        # Candidates outside the line, on either side, index the appended zero.
        foreground = np.append(column_foreground, np.float32(0))[candidates.clip(-1, line_width)]
        costs = foreground + _BOUNDARY_OFFSET_COST * np.abs(offsets) + (distances_before_gap + distances_after_gap)
        best_columns = candidates[np.arange(len(candidates)), costs.argmin(axis=1)]

        positions = np.maximum.accumulate(best_columns + 0.5)
        relative_positions = np.clip(positions / line_width, 0, 1) - 0.5
        x_offsets = relative_positions * self.text_region.width * math.cos(self.text_region.angle)
        x_coordinates = np.clip(np.rint(self.text_region.x + x_offsets), 0, self.image_width)
        boundaries: list[int] = x_coordinates.astype(int).tolist()
        return boundaries


@dataclass(frozen=True)
class Chunker:
    """The geometry of the model's input, in pixels. ONNX exports store the field names, in `reader.json`.

    Attributes:
        height: The height to which a line is resized.
        width: The width of a chunk.
        overlap: The width that adjacent chunks have in common.
    """

    height: int = 48
    width: int = 100
    overlap: int = 16

    @property
    def stride(self) -> int:
        return self.width - self.overlap

    def count_chunks(self, width: int) -> int:
        """Return the minimum number of chunks that cover a resized line of `width` pixels."""
        return max(1, math.ceil((width - self.overlap) / self.stride))

    def preprocess(self, source: ImageSource) -> PreprocessedLine:
        """Load, deskew, resize, standardize and split one line image.

        Raises:
            ImageError: If the image cannot be loaded, or its aspect ratio exceeds `MAX_ASPECT_RATIO`.
        """
        image = load_image(source)
        if image.width > MAX_ASPECT_RATIO * image.height:
            raise ImageError(
                f"{describe_source(source)}: {image.width} x {image.height} exceeds the limit for a line, "
                f"an aspect ratio of {MAX_ASPECT_RATIO}"
            )
        resized, region = deskew_and_crop(image, self.height, MAX_ASPECT_RATIO * self.height)
        pixels = standardize(resized)
        return PreprocessedLine(self.split_chunks(pixels), pixels, region, image.width, image.height)

    def split_chunks(self, pixels: Pixels) -> Pixels:
        """Split `[height, line width]` into `[chunks, 1, height, width]`. The last chunk is zero-padded."""
        chunks = np.zeros((self.count_chunks(pixels.shape[1]), 1, self.height, self.width), np.float32)
        for index, chunk in enumerate(chunks):
            start = index * self.stride
            content = pixels[:, start : start + self.width]
            chunk[0, :, : content.shape[1]] = content
        return chunks


def pad_chunks(lines: Sequence[Pixels]) -> tuple[Pixels, NDArray[np.int64]]:
    """Stack the chunks of several lines.

    Returns:
        The zero-padded batch, `[lines, max chunks, 1, height, width]`, and its mask, which is 0 on padding.
    """
    max_chunk_count = max(map(len, lines))
    batch = np.zeros((len(lines), max_chunk_count, *lines[0].shape[1:]), np.float32)
    mask = np.zeros((len(lines), max_chunk_count), np.int64)
    for row, chunks in enumerate(lines):
        batch[row, : len(chunks)] = chunks
        mask[row, : len(chunks)] = 1
    return batch, mask
