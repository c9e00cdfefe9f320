import pytest

from netra_ocr.synthesis.pages.canvas import PageCanvas
from netra_ocr.synthesis.pages.context import PageContext
from netra_ocr.synthesis.pages.text_strips import TextStripCache
from netra_ocr.synthesis.rng import RandomGenerator


@pytest.fixture(scope="session")
def strip_cache(line_generator):
    return TextStripCache(line_generator)


@pytest.fixture
def create_context(strip_cache):
    """Return a function that creates a blank page, whose black body text has an x-height of 10 pixels."""

    def create(seed, photographs=()):
        context = PageContext(RandomGenerator(seed), strip_cache, list(photographs))
        context.body_style = context.sample_style(10, (0, 0, 0))
        return context

    return create


@pytest.fixture
def text_boxes(monkeypatch):
    """Return a list that receives `(left, right, center_y, x_height)` for each line that is drawn."""
    boxes = []
    draw_text_mask = PageCanvas.draw_text_mask

    def record_line(canvas, style, mask, x0, x1, y, align="left"):
        left, right = draw_text_mask(canvas, style, mask, x0, x1, y, align)
        boxes.append((left, right, y, style.x_height))
        return left, right

    monkeypatch.setattr(PageCanvas, "draw_text_mask", record_line)
    return boxes
