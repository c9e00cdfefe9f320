"""Long strips of rendered text, from which the lines of a page are cropped."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from netra_ocr.errors import DatasetError
from netra_ocr.synthesis.augmentation.image_ops import estimate_stroke_width
from netra_ocr.synthesis.augmentation.photometric import UInt8Image
from netra_ocr.synthesis.generator import LineGenerator
from netra_ocr.synthesis.rendering import MAX_RENDER_ATTEMPTS, render_text
from netra_ocr.synthesis.rng import FloatImage, RandomGenerator
from netra_ocr.synthesis.text_sampling import sample_text

__all__ = ["TextStrip", "TextStripCache", "find_glyphs"]

# By strip type: the number of distinct strips, and the text types that their texts are sampled from uniformly.
_STRIP_COUNTS = {"khmer": 640, "english": 160, "capitals": 80, "numbers": 120}
_TEXT_TYPES = {
    "khmer": ["khmer"] * 8 + ["mixed", "date"],
    "english": ["english"] * 8 + ["id"],
    "capitals": ["english"],
    "numbers": ["money", "money", "digits", "date"],
}
_TEXTS_PER_STRIP = 12
# The x-height band spans the rows whose sum exceeds this fraction of the `_PEAK_RANK`-th largest row sum.
_X_HEIGHT_THRESHOLD = 0.42
_PEAK_RANK = 6
_MIN_X_HEIGHT = 10.0
_FOREGROUND_THRESHOLD = 0.3
_ITALIC_SHEAR = 0.25
# In x-heights.
_MAX_PHRASE_SPACE = 0.6
_MAX_DOT_SIZE = 0.4
# A dot leader has at least as many dots as this structuring element has items.
_LEADER_ELEMENT = np.ones((1, 3), np.uint8)


@dataclass(frozen=True)
class TextStrip:
    """A long line of text in one style.

    Args:
        mask: The text mask, in `[0, 255]`.
        center_y: The center of the x-height band.
        x_height: The height of the base letters, without marks, ascenders or descenders.
        stroke_ratio: The mean stroke width, relative to `x_height`.
        glyph_starts: The columns at which the foreground begins after a gap.
        glyph_ends: The columns at which it ends, exclusive.
    """

    mask: UInt8Image
    center_y: float
    x_height: float
    stroke_ratio: float
    glyph_starts: NDArray[np.intp]
    glyph_ends: NDArray[np.intp]

    def sample_crop(self, rng: RandomGenerator, width: float) -> UInt8Image:
        """Crop as many whole glyphs as fit in `width`, and at least one."""
        candidate_count = int(np.searchsorted(self.glyph_starts, self.glyph_ends[-1] - width))
        first_index = rng.randrange(max(1, candidate_count))
        start = self.glyph_starts[first_index]
        last_index = max(first_index, int(np.searchsorted(self.glyph_ends, start + width)) - 1)
        return self.mask[:, start : self.glyph_ends[last_index]]

    def sample_phrase(self, rng: RandomGenerator, width: float) -> UInt8Image:
        """Like `sample_crop`, with each gap narrowed to at most a regular space."""
        mask = self.sample_crop(rng, width)
        columns = np.arange(mask.shape[1])
        last_foreground_columns = np.maximum.accumulate(np.where(mask.any(axis=0), columns, 0))
        return np.ascontiguousarray(mask[:, columns - last_foreground_columns <= _MAX_PHRASE_SPACE * self.x_height])


def find_glyphs(mask: FloatImage, x_height: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the start and end columns of each glyph. Dot leaders are omitted, so no line starts or ends in one."""
    column_heights = np.count_nonzero(mask > _FOREGROUND_THRESHOLD, axis=0)
    edges = np.flatnonzero(np.diff(column_heights > 0, prepend=False, append=False))
    starts = edges[::2]
    ends = edges[1::2]
    sizes = np.maximum(ends - starts, np.maximum.reduceat(column_heights, starts))
    is_dot = (sizes <= _MAX_DOT_SIZE * x_height).astype(np.uint8)
    is_leader = cv2.morphologyEx(is_dot[None], cv2.MORPH_OPEN, _LEADER_ELEMENT, borderValue=0)[0] > 0
    return starts[~is_leader], ends[~is_leader]


class TextStripCache:
    """A fixed set of text strips. Each has its own seed, and is rendered on first use.

    Attributes:
        fonts: The fonts of the strips.
    """

    def __init__(self, generator: LineGenerator) -> None:
        self.fonts = generator.fonts
        self._generator = generator
        self._get_strip = cache(self._render_strip)

    def sample_strip(self, rng: RandomGenerator, strip_type: str, bold: bool = False) -> TextStrip:
        """Sample a strip whose type is a key of `_STRIP_COUNTS`: the boldest of 4 if `bold`, else the lighter of 2."""
        candidate_count = 4 if bold else 2
        strips = [self._get_strip(strip_type, rng.randrange(_STRIP_COUNTS[strip_type])) for _ in range(candidate_count)]
        if bold:
            return max(strips, key=lambda strip: strip.stroke_ratio)
        return min(strips, key=lambda strip: strip.stroke_ratio)

    def _render_strip(self, strip_type: str, index: int) -> TextStrip:
        rng = RandomGenerator(f"{strip_type}/{index}")
        mask = self._render_mask(rng, strip_type)
        height, width = mask.shape
        row_sums = mask.sum(axis=1)
        band_rows = np.flatnonzero(row_sums > _X_HEIGHT_THRESHOLD * np.sort(row_sums)[-_PEAK_RANK])
        x_height = max(float(band_rows[-1] - band_rows[0] + 1), _MIN_X_HEIGHT)
        center_y = float(band_rows[0] + band_rows[-1] + 1) / 2
        stroke_ratio = estimate_stroke_width(mask) / x_height
        if rng.bernoulli(0.08):
            shear_matrix = np.array([[1, -_ITALIC_SHEAR, _ITALIC_SHEAR * height], [0, 1, 0]])
            mask = cv2.warpAffine(mask, shear_matrix, (width + height, height))
        glyph_starts, glyph_ends = find_glyphs(mask, x_height)
        return TextStrip((mask * 255).astype(np.uint8), center_y, x_height, stroke_ratio, glyph_starts, glyph_ends)

    def _render_mask(self, rng: RandomGenerator, strip_type: str) -> FloatImage:
        text_types = _TEXT_TYPES[strip_type]
        for _ in range(MAX_RENDER_ATTEMPTS):
            texts = [sample_text(rng, self._generator.corpus, rng.choice(text_types)) for _ in range(_TEXTS_PER_STRIP)]
            text = " ".join(texts)
            mask = render_text(rng, text.upper() if strip_type == "capitals" else text, self.fonts)
            if mask is not None:
                return mask
        raise DatasetError(f"The fonts lack glyphs for all {MAX_RENDER_ATTEMPTS} sampled texts of type {strip_type!r}")
