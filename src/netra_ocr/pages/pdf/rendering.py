"""Rasterize a PDF page."""

import math
from contextlib import closing

import numpy as np

from netra_ocr.document import PageSource
from netra_ocr.errors import ImageError
from netra_ocr.pages.detection.types import ImageArray
from netra_ocr.pages.limits import MAX_SIDE
from netra_ocr.pages.pdf.image_integrity import has_truncated_image
from netra_ocr.pages.pdf.opening import open_pdf
from netra_ocr.processing.image_io import describe_source

__all__ = ["render_pdf_page"]

_POINTS_PER_INCH = 72
_TARGET_DPI = 200
# The bounds on a render's pixel count, whatever size the page declares.
_MIN_PIXELS = 1_000_000
_MAX_PIXELS = 16_000_000


def render_pdf_page(page_source: PageSource) -> tuple[ImageArray, float]:
    """Return the page's RGB pixels and their dpi.

    Raises:
        ImageError: If the PDF cannot be opened, or the page holds a truncated image.
    """
    source = page_source.source
    page_index = page_source.page_index
    with open_pdf(source) as pdf:
        pdf.init_forms()
        with closing(pdf[page_index]) as page:
            if has_truncated_image(page, source, page_index):
                raise ImageError(
                    f"{describe_source(source)}: page {page_index + 1} has a corrupted image (its data is truncated)"
                )
            scale = _compute_scale(*page.get_size())
            with closing(page.render(scale, rev_byteorder=True)) as bitmap:
                image = np.array(bitmap.to_numpy()[..., :3])
    return image, round(_POINTS_PER_INCH * scale, 3)


def _compute_scale(width: float, height: float) -> float:
    """Return the pixels per point for a page whose size is given in points."""
    area = max(width * height, 1)
    min_scale = math.sqrt(_MIN_PIXELS / area)
    max_area_scale = math.sqrt(_MAX_PIXELS / area)
    max_side_scale = (MAX_SIDE - 1) / max(width, height, 1)
    return min(max(_TARGET_DPI / _POINTS_PER_INCH, min_scale), max_area_scale, max_side_scale)
