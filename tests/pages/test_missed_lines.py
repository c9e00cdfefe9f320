"""A row of glyphs that the detector misses is recognized, or reported if it is illegible."""

import re

import numpy as np
import pytest
from faulty_detection import create_faulty_ocr, list_lines
from rendering import ENGLISH, KHMER, PageBuilder, render_notice

pytestmark = pytest.mark.slow

SIZE = (1100, 500)


def recognize_without_lower_lines(page):
    return create_faulty_ocr(SIZE, lambda line: line if line.center[1] < 200 else None).process_document(page.image)


def render_upper_lines():
    page = PageBuilder(SIZE)
    page.lines(ENGLISH[:2], 80, 80)
    return page


@pytest.mark.parametrize("text", ["Payment is due within thirty days", KHMER[0]])
def test_pipeline_recognizes_a_line_when_the_detector_misses_it(text):
    page = render_upper_lines()
    page.write(text, 80, 350)
    document = recognize_without_lower_lines(page)
    assert list_lines(document)[-1].text == text
    assert document.pages[0].warnings == []


def test_pipeline_recognizes_highlighted_text_when_the_detector_misses_it():
    page = render_upper_lines()
    page.draw.rectangle((76, 326, 224, 357), (34, 51, 68))
    page.write("Third item", 84, 350, color="white")
    assert list_lines(recognize_without_lower_lines(page))[-1].text == "Third item"


def test_pipeline_warns_when_a_row_of_glyphs_gives_no_text():
    page = render_upper_lines()
    page.write("ლორემ იფსუმ ქართული დამწერლობა", 80, 350, "latin")
    document = recognize_without_lower_lines(page)
    (warning,) = document.pages[0].warnings
    box = list(map(int, re.findall(r"\d+", warning)))
    assert np.allclose(box, page.boxes["ლორემ იფსუმ ქართული დამწერლობა"], atol=6)
    assert len(list_lines(document)) == 2


def test_pipeline_does_not_warn_about_ornaments_and_leaders():
    page = render_upper_lines()
    page.write("." * 60, 80, 280)
    for x in range(80, 700, 24):
        page.draw.regular_polygon((x, 350, 10), 4, rotation=45, outline="black", width=2)
    document = recognize_without_lower_lines(page)
    assert (len(list_lines(document)), document.pages[0].warnings) == (2, [])


def test_pipeline_does_not_warn_about_a_seal_or_a_table(ocr):
    assert ocr.process_document(render_notice().image).pages[0].warnings == []
