"""From a line image to standardised, overlapping chunks. NumPy and Pillow only."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .deskew import RotatedRect, deskew_and_crop
from .exceptions import ImageError
from .image_io import ImageSource, describe_source, load_image

__all__ = ["MAX_ASPECT", "Chunker", "PreprocessedLine", "Pixels", "pad_chunks", "standardize"]

Pixels = NDArray[np.float32]

# How many times wider than high a line may be: about 4,000 characters.
MAX_ASPECT = 2000
# In grey levels. It keeps the grain of an empty strip from being stretched until it looks like ink.
_LEAST_DEVIATION = 4.0
# Below this skewness, the grey levels alone do not tell the ink from the paper.
_BALANCED = 0.5


def _skewness(pixels: Pixels) -> float:
    centred = (pixels - pixels.mean()).ravel()
    squares = centred * centred
    return float(squares @ centred) / len(centred) / max(float(squares.mean()), _LEAST_DEVIATION**2) ** 1.5


def standardize(line: Image.Image) -> Pixels:
    """Make the paper zero and the ink positive, at one contrast, so faint and inverted lines look like the rest."""
    share = np.array(line.histogram(), np.float64) / (line.width * line.height)
    levels = np.arange(256.0)
    mean, pixels = share @ levels, np.array(line, np.float32)
    variance, skew = share @ (levels - mean) ** 2, share @ (levels - mean) ** 3
    ink_sign, deviation = 1 if skew > 0 else -1, max(math.sqrt(variance), _LEAST_DEVIATION)
    # What lies along the edges is seldom ink. If it seems to be, there are two ways in which the skew has misled.
    edges = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    if ink_sign * (edges.mean() - mean) > 0.25 * deviation:
        rim = line.height // 6
        if abs(skew) < _BALANCED * variance**1.5:
            # Heavy type in a tight crop has as much ink as paper.
            ink_sign = -ink_sign
            share = share * (ink_sign * (levels - mean) < 0)
        elif rim and line.width > 8 * rim and ink_sign * _skewness(pixels[rim:-rim, 3 * rim : -3 * rim]) < -_BALANCED:
            # A rim that is lighter or darker than the paper has outweighed the ink.
            ink_sign = -ink_sign
    below = share.cumsum() / share.sum()
    paper = (np.searchsorted(below, 0.5 - 1e-9) + np.searchsorted(below, 0.5 + 1e-9)) / 2
    pixels -= np.float32(paper)
    pixels *= np.float32(ink_sign / (2 * deviation))
    return pixels


@dataclass(frozen=True)
class PreprocessedLine:
    """A line's chunks, with what is needed to find a resized pixel in the user's image again."""

    chunks: Pixels
    pixels: Pixels
    """The resized line, before it was cut."""
    window: RotatedRect
    image_width: int
    image_height: int

    def compute_cluster_boundaries(self, firsts: NDArray[np.float64], lasts: NDArray[np.float64]) -> list[int]:
        """The boundaries of clusters in the user's image, given where in the resized line each was first and last
        seen. A cluster is seen near its middle, so each boundary is the emptiest column between two sightings."""
        reach, ink = self.chunks.shape[2] // 4, np.maximum(self.pixels, 0).mean(axis=0)
        lows, highs = np.append(firsts[0] - 2 * reach, lasts), np.append(firsts, lasts[-1] + 2 * reach)
        offsets = np.arange(-reach, reach + 1)
        places = ((lows + highs) / 2).astype(np.intp)[:, None] + offsets
        outside = np.maximum(lows[:, None] - places, 0) + np.maximum(places - highs[:, None], 0)
        costs = np.pad(ink, (0, 1))[np.clip(places, -1, len(ink))] + 0.01 * np.abs(offsets) + outside
        chosen = np.maximum.accumulate(places[np.arange(len(places)), costs.argmin(axis=1)] + 0.5)
        along = (np.clip(chosen / len(ink), 0, 1) - 0.5) * self.window.width * math.cos(self.window.angle)
        edges: list[int] = np.clip(np.rint(self.window.x + along), 0, self.image_width).astype(int).tolist()
        return edges


@dataclass(frozen=True)
class Chunker:
    """The geometry of the network's input, in pixels."""

    height: int = 48
    width: int = 100
    overlap: int = 16

    @property
    def stride(self) -> int:
        return self.width - self.overlap

    def count_chunks(self, width: int) -> int:
        """The fewest chunks that cover a resized line."""
        return max(1, math.ceil((width - self.overlap) / self.stride))

    def preprocess(self, source: ImageSource) -> PreprocessedLine:
        """Load, straighten, resize, standardise and cut one line."""
        image = load_image(source)
        if image.width > MAX_ASPECT * image.height:
            raise ImageError(
                f"{describe_source(source)}: {image.width} x {image.height} is past the limit for a line, "
                f"which is {MAX_ASPECT} times as wide as it is high"
            )
        view, window = deskew_and_crop(image, self.height, MAX_ASPECT * self.height)
        pixels = standardize(view)
        return PreprocessedLine(self.split_chunks(pixels), pixels, window, image.width, image.height)

    def split_chunks(self, pixels: Pixels) -> Pixels:
        """`[height, any width]` to `[chunks, 1, height, width]`. The last chunk is filled up with paper."""
        chunks = np.zeros((self.count_chunks(pixels.shape[1]), 1, self.height, self.width), np.float32)
        for index, chunk in enumerate(chunks):
            part = pixels[:, index * self.stride : index * self.stride + self.width]
            chunk[0, :, : part.shape[1]] = part
        return chunks


def pad_chunks(lines: Sequence[Pixels]) -> tuple[Pixels, NDArray[np.int64]]:
    """Several lines' chunks as `[lines, most chunks, 1, height, width]`, and a mask of the real ones."""
    most = max(map(len, lines))
    batch = np.zeros((len(lines), most, *lines[0].shape[1:]), np.float32)
    mask = np.zeros((len(lines), most), np.int64)
    for row, chunks in enumerate(lines):
        batch[row, : len(chunks)] = chunks
        mask[row, : len(chunks)] = 1
    return batch, mask
