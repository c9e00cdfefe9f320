"""A stub of the page pipeline, and helpers for the tests of the app's stored documents."""

import json
import threading
from pathlib import Path

from editor_client import DEFAULT_DOCUMENT_ID
from PIL import Image

from netra_ocr.document import Block, Document, Page, TextLine

WIDTH = 120


HEIGHT = 90


class FakePipeline:
    """Gives each page two blocks of one line. Recognition blocks while `is_enabled` is clear."""

    def __init__(self, failing_page=None):
        self.failing_page = failing_page
        self.recognized_pages = []
        self.is_enabled = threading.Event()
        self.is_enabled.set()

    def should_parallelize_lines(self, _):
        return False

    def recognize_page(self, origin, _):
        assert self.is_enabled.wait(30)
        if origin.page_index == self.failing_page:
            raise ValueError(f"{origin.source}: a truncated image")
        self.recognized_pages.append(origin.page_index)
        name = Path(origin.source).name
        blocks = []
        for index, top in enumerate([10, 50]):
            quad = (0, top, 90, top, 90, top + 20, 0, top + 20)
            line = TextLine(f"{name} {origin.page_index}", (0, top, 90, top + 20), 0.5, quad)
            blocks.append(Block(index, "paragraph", 0, line.bbox, line.text, [line]))
        page = Page(0, WIDTH, HEIGHT, 200.0, 0, name, origin.page_index, origin, origin.sha256)
        return Document([page], blocks)


def write_scan(path, page_count=3, gray_level=255):
    pages = [Image.new("L", (WIDTH, HEIGHT), gray_level) for _ in range(page_count)]
    pages[0].save(path, "TIFF", save_all=True, append_images=pages[1:])


def get_first_lines(client, document_id=DEFAULT_DOCUMENT_ID):
    document = Document.from_dict(json.loads(client.download("json", document_id)))
    return [blocks[0].text for _, blocks in document.group_by_page()]


def snapshot_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
