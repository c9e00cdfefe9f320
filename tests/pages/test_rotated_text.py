"""Text that runs in another direction than its page."""

import numpy as np
import pytest
from faulty_detection import create_faulty_ocr, list_lines
from hypothesis import given
from hypothesis import strategies as st
from pdf_building import export_pdf, find_text_box
from PIL import Image, ImageChops
from rendering import ENGLISH, PageBuilder, encode_image, render_line

from netra_ocr.pages.detection.types import LineGeometry

SIZE = (1000, 800)
HEADERS = ["Population", "ភាសាខ្មែរ", "Total area", "ប្រវត្តិវិទ្យា"]
ROWS = [["Kampot", "58", "77", "73", "99"], ["Takeo", "87", "51", "78", "83"], ["Kratie", "45", "78", "89", "74"]]
REFERENCE = "Ref 2024/117 Ministry of Health"


def paste_rotated(page, text, center_x, bottom, angle):
    """Draw `text` rotated counterclockwise by `angle` degrees, and return its box."""
    image = render_line(text, size=24, margin=0).rotate(angle, expand=True).convert("RGB")
    left = center_x - image.width // 2
    box = (left, bottom - image.height, left + image.width, bottom)
    page.image.paste(ImageChops.darker(image, page.image.crop(box)), box)
    return box


def render_page():
    page = PageBuilder(SIZE)
    page.lines(ENGLISH[:3], 140, 80, size=22)
    return page


def render_table(is_ruled=True):
    """Return a page with a table whose header row is empty after its first cell."""
    page = render_page()
    page.write("Province", 160, 440)
    for row_index, row in enumerate(ROWS):
        page.write(row[0], 160, 500 + 60 * row_index)
        for column_index, cell in enumerate(row[1:]):
            page.write(cell, 410 + 120 * column_index, 500 + 60 * row_index, anchor="ms")
    if is_ruled:
        page.rules(*[(140, y, 830, y) for y in (270, 460, 520, 580, 640)])
        page.rules(*[(x, 270, x, 640) for x in (140, 350, 470, 590, 710, 830)])
    return page


def get_table_rows(document):
    (table,) = [block for block in document.blocks if block.type == "table"]
    return table.rows


@pytest.mark.slow
@pytest.mark.parametrize(("angle", "skew", "is_ruled"), [(90, 0, True), (270, 2, True), (90, 0, False)])
def test_rotated_headers_are_recognized_in_their_cells(ocr, angle, skew, is_ruled):
    page = render_table(is_ruled)
    for index, header in enumerate(HEADERS):
        paste_rotated(page, header, 410 + 120 * index, 445, angle)
    document = ocr.process_document(page.image.rotate(skew, Image.Resampling.BICUBIC, fillcolor="white"))
    assert get_table_rows(document) == [["Province", *HEADERS], *ROWS]


@pytest.mark.slow
@pytest.mark.parametrize("angle", [90, 270])
def test_rotated_header_is_recognized_when_it_is_wider_than_long(ocr, angle):
    page = render_table()
    headers = ["ចំនួនសិស្ស", "ស្រី", "ពិន្ទុ"]
    for index, header in enumerate(headers):
        paste_rotated(page, header, 410 + 120 * index, 445, angle)
    page.write("No", 770, 440, anchor="ms")
    assert get_table_rows(ocr.process_document(page.image))[0] == ["Province", *headers, "No"]


@pytest.mark.slow
def test_rotated_header_leaves_the_digit_below_it_when_the_table_is_unruled(ocr):
    page = render_page()
    page.lines(["Kampot", "Takeo", "Kratie"], 160, 475, pitch=34)
    for x, header, digits in [(340, "Population", "573"), (420, "Households", "294")]:
        paste_rotated(page, header, x, 446, 90)
        page.lines(digits, x, 475, pitch=34, anchor="ms")
    texts = {line.text for line in list_lines(ocr.process_document(page.image))}
    assert texts >= {"Population", "Households", *"573294"}


@pytest.mark.slow
@pytest.mark.parametrize(("angle", "second_line_offset"), [(90, 30), (270, -30)])
def test_rotated_header_keeps_the_order_of_its_lines(ocr, angle, second_line_offset):
    page = render_table()
    paste_rotated(page, "Number of", 410 - second_line_offset // 2, 445, angle)
    paste_rotated(page, "households", 410 + second_line_offset // 2, 445, angle)
    assert get_table_rows(ocr.process_document(page.image))[0] == ["Province", "Number of households", "", "", ""]


@pytest.mark.slow
@pytest.mark.parametrize(("angle", "center_x", "corner_shift"), [(90, 60, 1), (270, 950, -1), (180, 500, 2)])
def test_margin_reference_is_a_block_with_a_quad_in_its_direction(angle, center_x, corner_shift):
    page = render_page()
    x0, y0, x1, y1 = paste_rotated(page, REFERENCE, center_x, 450, angle)
    # The detector's map of vertical text is discarded, so only the foreground shows the reference.
    document = create_faulty_ocr(SIZE, lambda line: line).process_document(encode_image(page.image, dpi=(144, 144)))
    assert document.blocks[-1].text == REFERENCE
    assert [line.text for line in list_lines(document)] == [*ENGLISH[:3], REFERENCE]
    expected_quad = np.roll([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], corner_shift, axis=0)
    assert np.allclose(document.blocks[-1].lines[0].quad, expected_quad.ravel(), atol=6)
    expected_hit = np.array([x0, SIZE[1] - y1, x1, SIZE[1] - y0]) / 2
    assert find_text_box(export_pdf(document), REFERENCE) == pytest.approx(expected_hit, abs=4)


@pytest.mark.slow
def test_vertical_ornaments_and_columns_of_digits_are_not_rotated_text(ocr):
    page = render_page()
    for y in range(260, 740, 22):
        page.draw.ellipse((60, y, 76, y + 16), outline="black", width=2)
        page.draw.regular_polygon((930, y, 10), 3, fill="black")
        page.rules((860, y, 860, y + 12))
    page.lines("80806", 500, 400, pitch=26)
    page.lines(["Books", "Pens", "Rulers", "Paper", "Folders"], 300, 400, pitch=26, size=22)
    lines = list_lines(ocr.process_document(page.image))
    assert len(lines) >= 8
    assert [line.text for line in lines if line.quad[2] - line.quad[0] <= abs(line.quad[3] - line.quad[1])] == []


@given(st.floats(-np.pi, np.pi), st.floats(1, 30), st.floats(1, 30))
def test_line_geometry_keeps_its_outline_when_reversed(angle, ascent, descent):
    line = LineGeometry(np.array([[50, 60], [50 + 90 * np.cos(angle), 60 + 90 * np.sin(angle)]]), ascent, descent)
    assert np.allclose(line.reverse().get_polygon(), np.roll(line.get_polygon(), 2, axis=0))
    assert line.contains(line.center)
