"""Decide whether a figure flows with the text or floats behind it, and keep the text over it legible."""

import io
import math
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from netra_ocr.document import Block
from netra_ocr.errors import DocumentError, ImageError
from netra_ocr.exporters.docx.geometry import PageTransform, Rect
from netra_ocr.exporters.docx.model import Picture
from netra_ocr.pages.detection.types import ImageArray
from netra_ocr.processing.image_io import open_image

__all__ = ["read_figure"]

# A figure with less area than a square of this fraction of the paper's short side is a seal, a logo or a signature.
_MAX_FLOATING_FRACTION = 0.28
# Fractions of a figure's area. A block that covers more overlaps it, and a photograph with more text is a background.
_MIN_OVERLAP_RATIO = 0.02
_MIN_BACKGROUND_TEXT_RATIO = 0.05
# So is one with any text that lies this far inside a block, such as a shaded cell.
_MIN_ENCLOSED_RATIO = 0.9
# Only this much of a line's height counts, since its box also holds the space above and below its letters.
_CORE_HEIGHT_FRACTION = 0.3
# Fractions of the paper's height.
_BODY_TOP = 0.33
_BODY_BOTTOM = 0.9
# In points: how far a header or a footer may move from where it was printed.
_RUNNING_TEXT_MARGIN = 30

# A figure is ink on paper if these fractions of its pixels and of its border are light and colorless.
_MIN_PAPER_FRACTION = 0.3
_MIN_LARGE_PAPER_FRACTION = 0.6
_MIN_PAPER_BORDER_FRACTION = 0.6
# From 0 to 255.
_MIN_PAPER_LEVEL = 175
_MAX_NEUTRAL_CHROMA = 45
_MAX_INK_LEVEL = 130
# Whitening maps this fraction of the paper's level to white, which removes its grain too.
_WHITE_POINT = 0.97
_SAMPLE_SIDE = 64
# A line with less black ink than this fraction of its box was printed in color.
_MIN_BLACK_FRACTION = 0.03
_WASHOUT_OPACITY = 0.7
_JPEG_QUALITY = 88


def read_figure(
    block: Block, transform: PageTransform, lines: Sequence[Rect], texts: Sequence[Rect], running_texts: Sequence[Rect]
) -> Picture:
    """Return the picture of a figure block.

    Args:
        block: The figure.
        transform: That of its page.
        lines: The boxes of the page's lines.
        texts: The boxes of its paragraphs and tables.
        running_texts: The boxes of its headers and footers.

    Raises:
        DocumentError: If the block's image cannot be decoded.
    """
    try:
        with open_image(block.image) as image:
            pixels = np.array(image.convert("RGB"))
    except ImageError as error:
        raise DocumentError(f"the image of figure {block.id} cannot be decoded: {error}") from error
    rect = _fit_image(transform.map_box(block.bbox), *image.size)
    covered_lines = [line for line in lines if _get_core(line).intersect(rect)]
    paper_side = min(transform.paper_width, transform.paper_height)
    is_small = math.sqrt(rect.width * rect.height) < _MAX_FLOATING_FRACTION * paper_side
    paper_color = _find_paper_color(pixels, _MIN_PAPER_FRACTION if is_small else _MIN_LARGE_PAPER_FRACTION)
    overlap_ratio = max(map(rect.compute_overlap_ratio, texts), default=0)
    is_overlapped = bool(covered_lines) or overlap_ratio > _MIN_OVERLAP_RATIO
    has_text = sum(map(rect.compute_overlap_ratio, covered_lines)) > _MIN_BACKGROUND_TEXT_RATIO
    # Text over a photograph could be illegible, so one floats only at an end of the page, where text moves least.
    is_emblem = is_small and not _BODY_TOP < rect.center_y / transform.paper_height < _BODY_BOTTOM

    if paper_color is not None and texts and (is_small or is_overlapped):
        pixels = cv2.transform(pixels, np.diag(255 / (_WHITE_POINT * paper_color)))
        _erase_lines(pixels, rect, covered_lines, keep_color=True)
    elif is_emblem and is_overlapped:
        _erase_lines(pixels, rect, covered_lines, keep_color=True)
    elif has_text or (covered_lines and overlap_ratio > _MIN_ENCLOSED_RATIO):
        pixels = cv2.convertScaleAbs(pixels, alpha=1 - _WASHOUT_OPACITY, beta=255 * _WASHOUT_OPACITY)
        _erase_lines(pixels, rect, covered_lines, keep_color=False)
    else:
        is_floating = is_emblem and bool(texts)
        return Picture(block.image if image.format == "JPEG" else _encode_jpeg(pixels), rect, is_floating)

    # A picture behind the body's text is still in front of the header and the footer.
    surroundings = rect._replace(y0=rect.y0 - _RUNNING_TEXT_MARGIN, y1=rect.y1 + _RUNNING_TEXT_MARGIN)
    if any(map(surroundings.intersect, running_texts)):
        return Picture(_encode_transparent_png(pixels), rect, True, "png")
    return Picture(_encode_jpeg(pixels), rect, True)


def _fit_image(box: Rect, width: int, height: int) -> Rect:
    scale = min(box.width / width, box.height / height)
    left = box.center_x - scale * width / 2
    top = box.center_y - scale * height / 2
    return Rect(left, top, left + scale * width, top + scale * height)


def _get_core(line: Rect) -> Rect:
    half_height = _CORE_HEIGHT_FRACTION * line.height / 2
    return line._replace(y0=line.center_y - half_height, y1=line.center_y + half_height)


def _get_channel_range(pixels: ImageArray) -> tuple[ImageArray, ImageArray]:
    """Return the least and the greatest channel of each pixel."""
    channels = cv2.split(pixels)
    return np.minimum.reduce(channels), np.maximum.reduce(channels)


def _find_paper_color(pixels: ImageArray, min_fraction: float) -> np.ndarray | None:
    """Return the RGB color of the paper around a seal or a drawing, or None for a photograph."""
    sample = cv2.resize(pixels, (_SAMPLE_SIDE, _SAMPLE_SIDE), interpolation=cv2.INTER_NEAREST)
    darkest, lightest = _get_channel_range(sample)
    is_paper = (darkest >= _MIN_PAPER_LEVEL) & (lightest - darkest < _MAX_NEUTRAL_CHROMA)
    border = np.concatenate([is_paper[0], is_paper[-1], is_paper[:, 0], is_paper[:, -1]])
    if is_paper.mean() < min_fraction or border.mean() < _MIN_PAPER_BORDER_FRACTION:
        return None
    return np.sort(sample[is_paper], axis=0)[is_paper.sum() // 2]


def _erase_lines(pixels: ImageArray, rect: Rect, lines: Sequence[Rect], keep_color: bool) -> None:
    """Erase the printed `lines` from the image at `rect`, where they would show through the text.

    With `keep_color`, a colored seal or signature stays whole where a black line crosses it.
    """
    scale = pixels.shape[1] / rect.width
    for line in lines:
        x0, y0, x1, y1 = (max(round(scale * (value - rect[index % 2])), 0) for index, value in enumerate(line))
        region = pixels[y0:y1, x0:x1]
        if region.size == 0:
            continue
        darkest, lightest = _get_channel_range(region)
        is_neutral = lightest - darkest < _MAX_NEUTRAL_CHROMA
        if not keep_color:
            region[:] = cv2.mean(region)[:3]
        elif (lightest < _MAX_INK_LEVEL).mean() >= _MIN_BLACK_FRACTION:
            region[is_neutral | (lightest < _MAX_INK_LEVEL)] = 255
        else:
            region[:] = 255


def _encode_jpeg(pixels: ImageArray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=_JPEG_QUALITY)
    return file.getvalue()


def _encode_transparent_png(pixels: ImageArray) -> bytes:
    """Return a PNG in which the paper is transparent."""
    darkest, _ = _get_channel_range(pixels)
    alpha = cv2.convertScaleAbs(255 - darkest, alpha=255 / (255 - _MAX_INK_LEVEL))
    _, encoded = cv2.imencode(".png", np.dstack([pixels[..., ::-1], alpha]))
    return encoded.tobytes()
