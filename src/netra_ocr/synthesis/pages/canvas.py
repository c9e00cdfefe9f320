"""A clean page image and its detection targets, with primitives that draw on both."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from netra_ocr.pages.detection.channels import EXTENT_UNIT_PIXELS, Channel
from netra_ocr.synthesis.augmentation.photometric import UInt8Image
from netra_ocr.synthesis.pages.text_strips import TextStrip
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["ALIGNMENT_FRACTIONS", "WHITE", "Color", "PageCanvas", "TextStyle", "clip_color"]

Color = tuple[int, int, int]

WHITE = (255, 255, 255)
# The fraction of the unused width that precedes a line, by alignment.
ALIGNMENT_FRACTIONS = {"left": 0, "justify": 0, "center": 0.5, "right": 1}

# A justified line is stretched only if it fills more than this fraction of the available width.
_MIN_JUSTIFIED_FILL = 0.8
_FOREGROUND_THRESHOLD = 40
# Above this scale, the contrast of a text mask is stretched about mid-gray, to undo the blur of interpolation.
_MAX_UNSHARPENED_SCALE = 1.5
_MID_GRAY = 128
# The size of a line's text kernel: relative to the x-height, and its lower limits in pixels.
_KERNEL_HALF_HEIGHT_RATIO = 0.3
_MIN_KERNEL_HALF_HEIGHT = 1.8
_MIN_KERNEL_HALF_WIDTH = 2.5
_MIN_RULE_LENGTH = 3
# The opacity across a ruling line, by style.
_RULE_PROFILES = {"thick": [1, 1, 0.6], "double": [1, 0, 1]}


def clip_color(values: NDArray[np.float64]) -> Color:
    """Clip three channel values to `[0, 255]`, and truncate them to integers."""
    red, green, blue = np.clip(values, 0, 255).astype(int).tolist()
    return red, green, blue


@dataclass(frozen=True)
class TextStyle:
    """The appearance of text on a page.

    Args:
        strip: The strip that lines are cropped from, which determines the font.
        x_height: The x-height on the page, in pixels.
        color: The RGB text color.
        stretch: The horizontal scale, relative to the vertical scale.
    """

    strip: TextStrip
    x_height: float
    color: Color
    stretch: float = 1.0


class PageCanvas:
    """A page under construction.

    Attributes:
        pixels: The RGB image.
        masks: The segmentation targets, 0 or 255, for the channels from `TEXT_KERNEL` to `FIGURE`.
        regression_targets: The targets for `ASCENT` and `DESCENT`.
    """

    def __init__(self, rng: RandomGenerator, width: int, height: int) -> None:
        self.rng = rng
        self.width = width
        self.height = height
        self.pixels = np.full((height, width, 3), 255, np.uint8)
        self.masks = np.zeros((height, width, 4), np.uint8)
        self.regression_targets = np.zeros((height, width, 2), np.float32)

    def get_slices(self, x0: float, y0: float, x1: float, y1: float) -> tuple[slice, slice]:
        """Return the row and column slices of a box, which may extend beyond the page."""
        rows = slice(max(round(y0), 0), max(round(y1), 0))
        columns = slice(max(round(x0), 0), max(round(x1), 0))
        return rows, columns

    def blend(self, mask: UInt8Image, x: int, y: int, color: Color | UInt8Image, opacity: float = 1.0) -> None:
        """Alpha-blend a color, or an RGB image the size of `mask`, through `mask`, whose top left is at `(x, y)`."""
        region = self.pixels[self.get_slices(x, y, x + mask.shape[1], y + mask.shape[0])]
        if region.size == 0:
            return
        first_row = max(-y, 0)
        first_column = max(-x, 0)
        rows = slice(first_row, first_row + region.shape[0])
        columns = slice(first_column, first_column + region.shape[1])
        alpha = mask[rows, columns].astype(np.float32) * np.float32(opacity / 255)
        if isinstance(color, np.ndarray):
            foreground = color[rows, columns]
        else:
            foreground = np.tile(np.array(color, np.uint8), (*alpha.shape, 1))
        region[:] = cv2.blendLinear(foreground, region, alpha, 1 - alpha)

    def draw_text(
        self, style: TextStyle, x0: float, x1: float, y: float, align: str = "left", marker: UInt8Image | None = None
    ) -> tuple[float, float]:
        """Draw and annotate one text line.

        Args:
            style: The text style.
            x0: The left limit.
            x1: The right limit.
            y: The center of the x-height band.
            align: A key of `ALIGNMENT_FRACTIONS`.
            marker: The mask of a list marker to prepend, with the height of the strip.

        Returns:
            The x coordinates of the left and right ends of the line.
        """
        available_width = x1 - x0
        scale = style.x_height / style.strip.x_height
        mask = self._sample_line_mask(style.strip, available_width / (scale * style.stretch), marker)
        return self.draw_text_mask(style, mask, x0, x1, y, align)

    def draw_phrase(self, style: TextStyle, x0: float, x1: float, y: float, align: str = "left") -> tuple[float, float]:
        """Like `draw_text`, but without wide spaces, which would resemble the gaps between cells."""
        scale = style.x_height / style.strip.x_height
        mask = style.strip.sample_phrase(self.rng, (x1 - x0) / (scale * style.stretch))
        return self.draw_text_mask(style, mask, x0, x1, y, align)

    def draw_text_mask(
        self, style: TextStyle, mask: UInt8Image, x0: float, x1: float, y: float, align: str = "left"
    ) -> tuple[float, float]:
        """Like `draw_text`, for a given `mask` with the height of the strip. It is condensed if it does not fit."""
        available_width = x1 - x0
        scale = style.x_height / style.strip.x_height
        line_width = min(mask.shape[1] * scale * style.stretch, available_width)
        if align == "justify" and line_width > _MIN_JUSTIFIED_FILL * available_width:
            line_width = available_width
        width = max(2, round(line_width))
        height = max(2, round(mask.shape[0] * scale))
        center_offset = style.strip.center_y * height / mask.shape[0]
        mask = cv2.resize(mask, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
        if scale > _MAX_UNSHARPENED_SCALE:
            mask = cv2.addWeighted(mask, scale, mask, 0, _MID_GRAY * (1 - scale))
        left = round(x0 + (available_width - line_width) * ALIGNMENT_FRACTIONS[align])
        top = round(y - center_offset)
        self.blend(mask, left, top, style.color)
        self._mark_text(mask, left, top, center_offset, style.x_height)
        return left, left + width

    def draw_rule(
        self, x0: float, y0: float, x1: float, y1: float, style: str, color: Color, annotate: bool = True
    ) -> None:
        """Draw a horizontal or vertical ruling line, and add it to the targets if `annotate` is true.

        `style` is `"thin"`, `"thick"`, `"double"`, `"dotted"` or `"broken"`.
        """
        is_horizontal = y0 == y1
        length = round(x1 - x0 if is_horizontal else y1 - y0) + 1
        if length < _MIN_RULE_LENGTH:
            return
        mask = self._sample_rule_mask(style, length)
        x = round(x0)
        y = round(y0)
        offset = mask.shape[0] // 3
        if is_horizontal:
            self.blend(mask, x, y - offset, color)
            if annotate:
                self.mark_horizontal_rule(x, x + length, y)
        else:
            self.blend(mask.T, x - offset, y, color)
            if annotate:
                self._mark_box(Channel.VERTICAL_RULE, x - 2, y - 2, x + 3, y + length + 1)

    def mark_horizontal_rule(self, x0: float, x1: float, y: float) -> None:
        """Annotate a horizontal ruling line that the caller has drawn."""
        self._mark_box(Channel.HORIZONTAL_RULE, x0 - 2, y - 2, x1 + 1, y + 3)

    def mark_figure(self, x: int, y: int, width: int, height: int) -> None:
        """Annotate a box as a figure."""
        self._mark_box(Channel.FIGURE, x, y, x + width, y + height)

    def _mark_box(self, channel: Channel, x0: float, y0: float, x1: float, y1: float) -> None:
        rows, columns = self.get_slices(x0, y0, x1, y1)
        self.masks[rows, columns, channel] = 255

    def _mark_text(self, mask: UInt8Image, left: int, top: int, center_offset: float, x_height: float) -> None:
        """Write the text kernel, ascent and descent of a line whose center is `center_offset` below `top`."""
        foreground_rows = np.flatnonzero(mask.max(axis=1) > _FOREGROUND_THRESHOLD)
        if len(foreground_rows) == 0:
            return
        width = mask.shape[1]
        right = left + width
        center_y = top + center_offset
        half_height = max(_KERNEL_HALF_HEIGHT_RATIO * x_height, _MIN_KERNEL_HALF_HEIGHT)
        kernel_top = center_y - half_height
        kernel_bottom = center_y + half_height
        padding = max(0.0, _MIN_KERNEL_HALF_WIDTH - width / 2)
        self._mark_box(Channel.TEXT_KERNEL, left - padding, kernel_top, right + padding, kernel_bottom)

        ascent = max(center_offset - foreground_rows[0], 0.5 * x_height)
        descent = max(foreground_rows[-1] + 1 - center_offset, 0.5 * x_height)
        region = self.get_slices(left - 4, kernel_top - 2, right + 4, kernel_bottom + 2)
        self.regression_targets[region] = (
            math.log(ascent / EXTENT_UNIT_PIXELS),
            math.log(descent / EXTENT_UNIT_PIXELS),
        )

    def _sample_line_mask(self, strip: TextStrip, width: float, marker: UInt8Image | None) -> UInt8Image:
        """Concatenate crops of `strip` to about `width`, sometimes with the wide spaces of justified Khmer."""
        rng = self.rng
        segments = [] if marker is None else [marker]
        remaining_width = width - sum(segment.shape[1] for segment in segments)
        while remaining_width > 2 * strip.x_height or not segments:
            crop_width = remaining_width * rng.uniform(0.2, 0.8) if rng.bernoulli(0.25) else remaining_width
            segments.append(strip.sample_crop(rng, crop_width))
            space_ratio = rng.uniform(1, 2.6) if rng.bernoulli(0.4) else rng.uniform(0.2, 1)
            segments.append(np.zeros((strip.mask.shape[0], int(strip.x_height * space_ratio)), np.uint8))
            remaining_width = width - sum(segment.shape[1] for segment in segments)
        # Drop the trailing space. A single segment is the marker.
        return np.hstack(segments[:-1] or segments)

    def _sample_rule_mask(self, style: str, length: int) -> UInt8Image:
        """Sample the mask of a horizontal ruling line."""
        rng = self.rng
        thin_profile = [1, rng.choice([0, 0, 0.4])]
        profile = np.array(_RULE_PROFILES.get(style, thin_profile))
        opacity = np.ones(length)
        if style == "dotted":
            period = rng.choice([2, 3, 3, 4, 6])
            opacity[np.arange(length) % period >= period / 2] = 0
        elif style == "broken":
            mean_opacity = rng.uniform(0.3, 0.8)
            noise = rng.smooth_noise((1, length), rng.log_uniform(1, 6))[0]
            opacity = np.clip(mean_opacity + 0.5 * noise, 0, 1)
        return (255 * np.outer(profile, opacity)).astype(np.uint8)
