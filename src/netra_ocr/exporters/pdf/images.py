"""Add the pages of an image file to a PDF."""

from collections.abc import Sequence

import pikepdf
from pikepdf import Dictionary, Name
from PIL import Image

from netra_ocr.document import Page, PageSource
from netra_ocr.exporters.common import POINTS_PER_INCH
from netra_ocr.exporters.pdf.image_compression import compress_image
from netra_ocr.exporters.pdf.image_copying import ImageStream, copy_image_data, has_lossy_compression
from netra_ocr.processing.image_io import list_page_frames, open_image

__all__ = ["create_image_pages", "create_page"]

# For each EXIF orientation, the matrix that takes the stored image's unit square to the upright one.
_ORIENTATIONS = {
    1: "1 0 0 1 0 0",
    2: "-1 0 0 1 1 0",
    3: "-1 0 0 -1 1 1",
    4: "1 0 0 -1 0 1",
    5: "0 -1 -1 0 1 1",
    6: "0 -1 1 0 0 1",
    7: "0 1 1 0 0 0",
    8: "0 1 -1 0 1 0",
}


def create_image_pages(pdf: pikepdf.Pdf, pages: Sequence[tuple[Page, PageSource]]) -> list[pikepdf.Page]:
    """Return a page of `pdf`, not yet in its page tree, for each of `pages`, which are distinct pages of one source.

    The source is opened once, because seeking to a frame from the start of a file takes time linear in its index.
    """
    source = pages[0][1].source
    with open_image(source) as image:
        if image is source:
            return [_create_image_page(pdf, page, compress_image(image)) for page, _ in pages]
        frames = list_page_frames(image) if any(origin.frame is None for _, origin in pages) else []
        pdf_pages = []
        for page, origin in pages:
            image.seek(frames[origin.page_index] if origin.frame is None else origin.frame)
            pdf_pages.append(_create_image_page(pdf, page, _encode_frame(image)))
        return pdf_pages


def create_page(pdf: pikepdf.Pdf, page: Page) -> pikepdf.Page:
    """Return an empty page of `pdf` with the physical size of `page`. It is not yet in the page tree."""
    size = [POINTS_PER_INCH * side / page.dpi for side in (page.width, page.height)]
    dictionary = Dictionary(Type=Name.Page, MediaBox=[0, 0, *size], Resources=Dictionary())
    return pikepdf.Page(pdf.make_indirect(dictionary))


def _encode_frame(image: Image.Image) -> ImageStream:
    """Return the current frame of an open file. Its compressed data is copied if a PDF can hold it."""
    copied = copy_image_data(image)
    if copied is None:
        return compress_image(image, has_lossy_compression(image))
    if image.format == "PNG" and image.mode == "1":
        return min(copied, compress_image(image), key=lambda stream: len(stream.data))
    return copied


def _create_image_page(pdf: pikepdf.Pdf, page: Page, stream: ImageStream) -> pikepdf.Page:
    scan = pdf.make_stream(stream.data, Type=Name.XObject, Subtype=Name.Image, **stream.entries)
    pdf_page = create_page(pdf, page)
    _, _, width, height = pdf_page.MediaBox
    matrix = _ORIENTATIONS.get(stream.orientation, _ORIENTATIONS[1])
    pdf_page.Resources.XObject = Dictionary(Scan=scan)
    pdf_page.Contents = pdf.make_stream(f"q {width:.4f} 0 0 {height:.4f} 0 0 cm {matrix} cm /Scan Do Q".encode())
    return pdf_page
