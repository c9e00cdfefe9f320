"""List the pages of an image file or a PDF, and load them one at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from netra_ocr.document import Page, PageSource
from netra_ocr.errors import ImageError
from netra_ocr.pages.detection.types import ImageArray
from netra_ocr.pages.limits import MAX_PAGES, MAX_SIDE
from netra_ocr.pages.page_ranges import PageSelection, select_pages
from netra_ocr.pages.pdf.file_integrity import is_pdf
from netra_ocr.pages.pdf.opening import open_pdf, unlock_pdf
from netra_ocr.pages.pdf.rendering import render_pdf_page
from netra_ocr.pages.resolution import estimate_dpi, get_resolution, get_square_pixel_size
from netra_ocr.pages.source_hashing import check_source_unchanged, hash_source
from netra_ocr.pages.source_reading import make_rereadable
from netra_ocr.processing.image_io import (
    IMAGE_SUFFIXES,
    MAX_PIXELS,
    ImageSource,
    convert_to_opaque,
    describe_source,
    list_page_frames,
    open_image,
)

__all__ = [
    "SOURCE_SUFFIXES",
    "find_page_source",
    "list_pages",
    "load_page",
    "open_page_image",
]

SOURCE_SUFFIXES = (*IMAGE_SUFFIXES, ".pdf")


def list_pages(
    source: ImageSource, pages: PageSelection | None = None, password: str | None = None
) -> list[PageSource]:
    """Return the pages of `source` that `pages` selects, or all if it is None. No page is decoded.

    `password` is used only if `source` is a PDF that needs one.

    Raises:
        ImageError: If `source` cannot be opened, has too many pages, or ends before one of `pages`.
        InvalidArgumentError: If `pages` is malformed.
    """
    source = make_rereadable(source)
    # Hashed first, so that a file replaced while its pages are counted fails `check_source_unchanged`.
    sha256 = hash_source(source)
    frame_by_page: dict[int, int] = {}
    if is_pdf(source):
        if password:
            source = unlock_pdf(source, password)
        with open_pdf(source) as pdf:
            page_count = len(pdf)
    else:
        with open_image(source) as image:
            frame_by_page = {0: 0} if image is source else dict(enumerate(list_page_frames(image)))
            page_count = len(frame_by_page)
    if page_count > MAX_PAGES:
        raise ImageError(f"{describe_source(source)}: {page_count:,} pages exceeds the limit of {MAX_PAGES:,}")
    page_indices = select_pages(source, page_count, pages)
    return [PageSource(source, index, sha256, frame_by_page.get(index)) for index in page_indices]


def find_page_source(page: Page, page_sources: list[PageSource]) -> PageSource | None:
    """Return the page of a file from which a saved `page` was recognized, or None if it is another file.

    The hash decides, whatever the file's name. Without one, the file must have the saved name and size and must show
    the saved lines.

    Args:
        page: A page from `Document.from_dict`.
        page_sources: One file's `list_pages`.
    """
    if not page_sources or page.source_page < 0:
        return None
    if page.source_sha256:
        for page_source in page_sources:
            if page_source.page_index == page.source_page and page_source.sha256 == page.source_sha256:
                return page_source
        return None
    if Path(describe_source(page_sources[0].source)).name != page.source:
        return None
    # Imported here because it needs ONNX Runtime, which loading pages does not.
    from netra_ocr.pages.source_matching import find_origin_by_content

    return find_origin_by_content(page, page_sources)


@contextmanager
def open_page_image(page_source: PageSource) -> Iterator[Image.Image]:
    """Yield the image file's frame that holds the page, not yet decoded, rotated or resampled."""
    with open_image(page_source.source) as image:
        if image is not page_source.source:
            frame = page_source.frame
            if frame is None:
                frame = list_page_frames(image)[page_source.page_index]
            image.seek(frame)
        yield image


def load_page(page_source: PageSource) -> tuple[ImageArray, float]:
    """Return a page's RGB pixels, which are square, and their dpi.

    Raises:
        ImageError: If the page is corrupted or too large, or its file has changed since `list_pages`.
    """
    try:
        if not is_pdf(page_source.source):
            return _decode_image(page_source)
        # Imported here so that recognizing images does not load PDFium.
        from netra_ocr.pages.pdf.form_fields import draw_stored_appearances

        image, dpi = render_pdf_page(page_source)
        return draw_stored_appearances(page_source, image), dpi
    finally:
        # A changed file also explains any other error, so this error replaces it.
        check_source_unchanged(page_source.source, page_source.sha256)


def _decode_image(page_source: PageSource) -> tuple[ImageArray, float]:
    with open_page_image(page_source) as frame:
        _check_page_size(*frame.size)
        resolution = get_resolution(frame)
        image = convert_to_opaque(frame, "RGB")
        size = get_square_pixel_size(image, resolution)
        if page_source.correct_aspect_ratio and size != image.size:
            _check_page_size(*size)
            image = image.resize(size, Image.Resampling.BICUBIC)
    return np.asarray(image), estimate_dpi(image.size, resolution)


def _check_page_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise ImageError(f"{width} x {height} has a side longer than the limit of {MAX_SIDE:,} pixels")
    if width * height > MAX_PIXELS:
        raise ImageError(f"{width} x {height} is larger than the limit of {MAX_PIXELS:,} pixels")
