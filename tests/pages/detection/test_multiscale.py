"""Text that is much larger or smaller than the rest of its page."""

import random

import pytest
from rendering import ENGLISH, PageBuilder

pytestmark = pytest.mark.slow


DASHES = str.maketrans("–—", "--")


def get_line_texts(document):
    return [item.text.translate(DASHES) for block in document.blocks for item in block.lines]


@pytest.mark.parametrize(("heading", "points"), [("NOTICE", 90), ("កម្ពុជា", 160), ("UP", 300)])
def test_pipeline_recognizes_a_large_heading_beside_body_text(ocr, heading, points):
    page = PageBuilder()
    page.write(heading, 620, 750, size=round(points * 150 / 72), anchor="ms")
    page.lines(ENGLISH[:3], 100, 1200, size=22)
    document = ocr.process_document(page.image)
    assert (document.blocks[0].type, document.blocks[0].text) == ("heading", heading)
    assert "figure" not in [block.type for block in document.blocks]
    assert ENGLISH[1] in document.text


@pytest.mark.parametrize(("has_title", "angle"), [(False, 0), (True, 0), (False, 90)])
def test_pipeline_recognizes_small_labels_on_a_large_page(ocr, has_title, angle):
    page = PageBuilder((3365, 4756))
    rng = random.Random(0)
    labels = [f"Room {number} storage" for number in range(20, 28)]
    for index, label in enumerate(labels):
        page.write(label, rng.randint(100, 3000), 600 + 500 * index, size=16)
    if has_title:
        page.write("Ground floor plan", 200, 250, size=110)
    text = ocr.process_image(page.image.rotate(angle, expand=True))
    assert [label for label in labels if label not in text] == []


@pytest.mark.parametrize(
    "label", [pytest.param("Item", marks=pytest.mark.xfail(strict=True, reason="the model confuses I and l")), "Order"]
)
def test_pipeline_recognizes_a_block_of_small_text_on_a_large_page(ocr, label):
    page = PageBuilder((3365, 4756))
    rows = [f"{label} {1000 + index} was delivered" for index in range(30)]
    page.lines(rows, 200, 300, 22, size=15)
    assert get_line_texts(ocr.process_document(page.image)) == rows
