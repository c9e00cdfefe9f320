"""A text detector without weights, for clean scans: binarization, morphology and ridges of foreground density."""

import math

import cv2
import numpy as np

from netra_ocr.pages.detection.channels import EXTENT_UNIT_PIXELS, STRIDE, Channel
from netra_ocr.pages.detection.neural import resize_antialiased
from netra_ocr.pages.detection.postprocessing import Maps, postprocess_maps
from netra_ocr.pages.detection.types import Detection, ImageArray

__all__ = ["detect_with_morphology"]

# The page is resized to this many pixels. All sizes in pixels below are at that scale.
_TARGET_PIXELS = 1_800_000
_MAX_UPSCALE = 2.0
# In gray levels.
_MIN_CONTRAST = 70
_MIN_RIDGE_DENSITY = 6
# In pixels.
_BACKGROUND_KERNEL_SIZE = (25, 25)
_MEDIAN_STRIDE = 4
_MIN_GLYPH_AREA = 12
_MIN_X_HEIGHT = 5
_MIN_TEXT_KERNEL_SIZE = 3
# The x-height is this quantile of the heights of the connected components.
_X_HEIGHT_QUANTILE = 0.6
# In x-heights.
_MIN_HORIZONTAL_RULE_LENGTH = 5
_MIN_VERTICAL_RULE_LENGTH = 4
_MIN_FIGURE_SIDE = 5
_DENSITY_WINDOW_WIDTH = 5
_TEXT_KERNEL_HEIGHT = 0.6
_HALF_LINE_HEIGHT = 1.1
# A component is noise if its area is below the squared x-height divided by this.
_NOISE_AREA_DIVISOR = 40
# The logit that stands for a certain pixel of a binary mask.
_MASK_LOGIT = np.float32(8)


def detect_with_morphology(image: ImageArray) -> Detection:
    """Detect the text lines, ruling lines and figures of an RGB page."""
    scale = min(math.sqrt(_TARGET_PIXELS / (image.shape[0] * image.shape[1])), _MAX_UPSCALE)
    foreground = _binarize(resize_antialiased(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), scale))
    x_height = _estimate_x_height(foreground)
    if x_height is None:
        return Detection([], candidate_rotations=())

    horizontal_rules = _extract_rules(foreground, _MIN_HORIZONTAL_RULE_LENGTH * x_height, 1)
    vertical_rules = _extract_rules(foreground, 1, _MIN_VERTICAL_RULE_LENGTH * x_height)
    foreground &= ~cv2.dilate(horizontal_rules | vertical_rules, np.ones((3, 3), np.uint8))
    text_mask, figure_mask = _separate_figures(foreground, x_height)
    mask_by_channel = {
        Channel.TEXT_KERNEL: _find_density_ridges(text_mask, x_height),
        Channel.HORIZONTAL_RULE: cv2.dilate(horizontal_rules, None),
        Channel.VERTICAL_RULE: cv2.dilate(vertical_rules, None),
        Channel.FIGURE: figure_mask,
    }
    return postprocess_maps(_build_maps(mask_by_channel, x_height), 1 / scale)


def _binarize(gray: ImageArray) -> ImageArray:
    """Return the mask of what is much darker than the local background, or much lighter on a dark page."""
    has_dark_background = gray.mean() > np.median(gray[::_MEDIAN_STRIDE, ::_MEDIAN_STRIDE]) + 1
    if has_dark_background:
        gray = 255 - gray
    background = cv2.blur(cv2.dilate(gray, np.ones(_BACKGROUND_KERNEL_SIZE, np.uint8)), _BACKGROUND_KERNEL_SIZE)
    darkness = 255 - cv2.divide(gray, background, scale=255)
    otsu_threshold, _ = cv2.threshold(darkness, 0, 255, cv2.THRESH_OTSU)
    return cv2.threshold(darkness, max(otsu_threshold, _MIN_CONTRAST), 255, cv2.THRESH_BINARY)[1]


def _estimate_x_height(foreground: ImageArray) -> int | None:
    """Return the typical glyph height in pixels, or None if there is no glyph."""
    _, _, stats, _ = cv2.connectedComponentsWithStats(foreground)
    # Label 0 is the background.
    heights = stats[1:, cv2.CC_STAT_HEIGHT][stats[1:, cv2.CC_STAT_AREA] > _MIN_GLYPH_AREA]
    if len(heights) == 0:
        return None
    return max(round(float(np.quantile(heights, _X_HEIGHT_QUANTILE))), _MIN_X_HEIGHT)


def _extract_rules(foreground: ImageArray, width: int, height: int) -> ImageArray:
    """Return the morphological opening by a rectangle. Its sides are made odd, so that the result is not shifted."""
    return cv2.morphologyEx(foreground, cv2.MORPH_OPEN, np.ones((height | 1, width | 1), np.uint8))


def _separate_figures(foreground: ImageArray, x_height: int) -> tuple[ImageArray, ImageArray]:
    """Return the mask without its large components and noise, and the mask of the large components' boxes."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(foreground)
    is_figure = np.minimum(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT]) > _MIN_FIGURE_SIDE * x_height
    is_noise = stats[:, cv2.CC_STAT_AREA] < x_height * x_height / _NOISE_AREA_DIVISOR
    figure_mask = np.zeros_like(foreground)
    for x, y, width, height, _ in stats[1:][is_figure[1:]]:
        figure_mask[y : y + height, x : x + width] = 255
    text_mask = foreground.copy()
    text_mask[(is_figure | is_noise)[labels]] = 0
    return text_mask, figure_mask


def _find_density_ridges(text_mask: ImageArray, x_height: int) -> ImageArray:
    """Return the text kernels: bands at the vertical maxima of the density, limited to the text's horizontal extent."""
    density = cv2.blur(text_mask, (_DENSITY_WINDOW_WIDTH * x_height, x_height))
    density = cv2.blur(density, (x_height, max(x_height // 2, 1)))
    local_maximum = cv2.dilate(density, np.ones((2 * x_height + 1, 1), np.uint8))
    is_ridge = (density == local_maximum) & (density > _MIN_RIDGE_DENSITY)

    band_height = max(round(_TEXT_KERNEL_HEIGHT * x_height), _MIN_TEXT_KERNEL_SIZE)
    band_element = np.ones((band_height, _MIN_TEXT_KERNEL_SIZE), np.uint8)
    bands = cv2.dilate(is_ridge.view(np.uint8) * np.uint8(255), band_element)

    text_extent = cv2.dilate(text_mask, np.ones((x_height, 1), np.uint8))
    text_extent = cv2.morphologyEx(text_extent, cv2.MORPH_CLOSE, np.ones((1, 2 * x_height + 1), np.uint8))
    kernels: ImageArray = bands & text_extent
    return kernels


def _build_maps(mask_by_channel: dict[Channel, ImageArray], x_height: int) -> Maps:
    """Return the maps that the neural detector would output for these masks."""
    maps = np.zeros((len(Channel), *mask_by_channel[Channel.TEXT_KERNEL].shape), np.float32)
    for channel, mask in mask_by_channel.items():
        maps[channel] = np.where(mask, _MASK_LOGIT, -_MASK_LOGIT)
    # The channels' unit assumes maps that are `STRIDE` times smaller than the input, and these are not.
    log_extent = math.log(STRIDE * _HALF_LINE_HEIGHT * x_height / EXTENT_UNIT_PIXELS)
    maps[Channel.ASCENT] = log_extent
    maps[Channel.DESCENT] = log_extent
    return maps
