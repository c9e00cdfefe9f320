"""A stub of page recognition for the tests of `netra-ocr read`: a page's text is its gray level."""

from pathlib import Path

from PIL import Image

from netra_ocr.document import Block, Document, Page
from netra_ocr.pages.loading import load_page
from netra_ocr.processing.image_io import describe_source

WARNING_GRAY_LEVEL = 99


class StubRecognition:
    def __init__(self):
        self.origins = []
        self.before_page = lambda origin: None

    def recognize_page(self, origin, parallel_lines, log_warnings):
        self.before_page(origin)
        self.origins.append(origin)
        pixels, dpi = load_page(origin)
        page = Page(
            0, 64, 64, dpi, 0, Path(describe_source(origin.source)).name, origin.page_index, origin, origin.sha256
        )
        if pixels.max() == WARNING_GRAY_LEVEL:
            page.warnings.append("stub warning")
        return Document([page], [Block(0, "paragraph", 0, (8, 8, 40, 40), str(pixels.max()))])


def save_scan(name, *gray_levels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    first_page, *other_pages = (Image.new("L", (64, 64), gray_level) for gray_level in gray_levels)
    if other_pages:
        first_page.save(name, save_all=True, append_images=other_pages)
    else:
        first_page.save(name)


def read_words(name):
    return Path(name).read_text().split()
