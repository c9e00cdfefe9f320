"""Whole rendered pages, recognized with the bundled models."""

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageFilter, ImageOps
from rendering import ENGLISH, HEADING, KHMER, TABLE, PageBuilder, render_letter, render_notice

from netra_ocr.evaluation.metric import compute_cer, normalize_for_scoring
from netra_ocr.ocr_engine import KhmerOCRPipeline

LETTER_TEXT = "".join(KHMER[:8])


def get_block_types(document):
    return [block.type for block in document.blocks]


def test_pipeline_returns_typed_blocks_in_reading_order(ocr):
    document = ocr.process_document(render_notice().image)
    assert get_block_types(document) == [
        "heading",
        "paragraph",
        "list_item",
        "list_item",
        "table",
        "paragraph",
        "figure",
        "page_footer",
    ]
    assert [document.blocks[index].text for index in (0, 5, 7)] == [HEADING, ENGLISH[1], "១២"]
    expected_paragraph = "".join(KHMER[index] for index in (2, 6, 3, 4, 5))
    assert compute_cer([document.blocks[1].text], [expected_paragraph]) < 1
    assert document.blocks[6].bbox == pytest.approx((790, 1140, 1010, 1360), abs=25)


@pytest.mark.slow
def test_pipeline_builds_table_with_wrapped_cell_and_merged_header(ocr):
    document = ocr.process_document(render_notice().image)
    (table,) = [block for block in document.blocks if block.type == "table"]
    assert table.rows == TABLE
    assert table.spans == [(0, 1, 1, 2)]


@pytest.mark.slow
@pytest.mark.parametrize("header", ["Name", "Item"])
def test_pipeline_splits_table_rows_when_they_have_no_ruling_lines(ocr, header):
    rows = [[header, "Total"], ["Books", "1,200"], ["Water", "85"], ["Repairs", "4,730"]]
    page = PageBuilder()
    page.rules(*[(200, y, 1000, y) for y in (300, 360, 530)])
    page.rules(*[(x, 300, x, 530) for x in (200, 700, 1000)])
    for (name, value), y in zip(rows, (340, 405, 455, 505), strict=True):
        page.write(name, 220, y)
        page.write(value, 980, y, anchor="rs")
    assert [block.rows for block in ocr.process_document(page.image).blocks] == [rows]


@pytest.mark.slow
def test_pipeline_recognizes_page_when_curled_and_shadowed(ocr):
    pixels = np.asarray(render_letter().image.convert("L"))
    columns = [np.roll(column, round(28 * np.sin(x / 260))) for x, column in enumerate(pixels.T)]
    curled = np.stack(columns, axis=1)
    shadowed = (curled * np.linspace(0.45, 0.95, 1240)).astype(np.uint8)
    assert compute_cer([ocr.process_image(shadowed)], [LETTER_TEXT]) < 2


@pytest.mark.slow
def test_pipeline_orders_columns_and_two_sided_letterhead(ocr):
    motto = ["ព្រះរាជាណាចក្រកម្ពុជា", "ជាតិ សាសនា ព្រះមហាក្សត្រ"]
    office = ["ក្រសួងអប់រំ យុវជន និងកីឡា", "នាយកដ្ឋានរដ្ឋបាល"]
    page = PageBuilder()
    page.lines(motto, 930, 180, font_name="muol", anchor="ms")
    page.lines(office, 280, 230, font_name="muol", anchor="ms")
    page.write(f"{KHMER[2]} {KHMER[3]}", 90, 400, size=22)
    page.lines(KHMER[:7], 80, 480, 44, size=20)
    page.lines(KHMER[7:14], 660, 480, 44, size=20)
    expected = "".join([*motto, *office, *KHMER[2:4], *KHMER[:14]])
    assert compute_cer([ocr.process_image(page.image)], [expected]) < 1.5


@pytest.mark.slow
def test_pipeline_keeps_labels_with_their_values(ocr):
    value_by_label = {"Name:": "Sample Trading Company", "Date:": "12 March 2026", "Place:": "Phnom Penh office"}
    page = PageBuilder()
    page.lines(value_by_label, 150, 300)
    page.lines(value_by_label.values(), 520, 300)
    expected = "".join(label + value for label, value in value_by_label.items())
    assert normalize_for_scoring(ocr.process_image(page.image)) == normalize_for_scoring(expected)


@pytest.mark.slow
def test_pipeline_finds_page_header_figure_and_caption(ocr):
    noise = np.random.default_rng(0).integers(0, 255, (14, 24, 3), np.uint8)
    page = render_letter()
    page.write("Annual report 2026", 150, 80, size=20)
    page.rules((150, 100, 1090, 100))
    page.image.paste(Image.fromarray(noise).resize((700, 400), Image.Resampling.BICUBIC), (270, 760))
    page.write("រូបភាពទី១ សាលារៀនថ្មី", 620, 1200, anchor="ms")
    block_types = get_block_types(ocr.process_document(page.image))
    assert block_types[0] == "page_header"
    assert block_types[-2:] == ["figure", "caption"]


@pytest.mark.slow
@pytest.mark.parametrize("detector", ["learned", "classical"])
@pytest.mark.parametrize("opacity", [0, 0.12])
def test_pipeline_returns_page_without_text_when_blank_or_bleed_through(detector, opacity, tmp_path):
    reverse_side = ImageOps.mirror(render_letter().image).filter(ImageFilter.GaussianBlur(1))
    image = Image.blend(Image.new("RGB", reverse_side.size, "white"), reverse_side, opacity)
    pipeline = KhmerOCRPipeline(detector)
    output_path = tmp_path / "out.txt"
    assert pipeline.process_image(image, output_path) == ""
    assert output_path.read_text() == ""
    assert len(pipeline.process_document(image).pages) == 1


@pytest.mark.slow
def test_pipeline_recognizes_text_under_red_seal(ocr):
    seal = PageBuilder()
    for radius in (120, 108, 70):
        seal.draw.ellipse((400 - radius, 470 - radius, 400 + radius, 470 + radius), outline=(225, 40, 50), width=5)
    image = ImageChops.multiply(render_letter().image, seal.image)
    assert compute_cer([ocr.process_image(image)], [LETTER_TEXT]) < 3


@pytest.mark.slow
@pytest.mark.parametrize("scale", [0.5, 2.5])
def test_pipeline_recognizes_page_when_rescaled(ocr, scale):
    image = ImageOps.scale(render_letter().image, scale)
    assert compute_cer([ocr.process_image(image)], [LETTER_TEXT]) < 3


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (4000, 9)])
@pytest.mark.parametrize("detector", ["learned", "classical"])
def test_pipeline_returns_no_blocks_when_size_is_degenerate(size, detector):
    assert KhmerOCRPipeline(detector).process_document(Image.new("RGB", size, "white")).blocks == []


@pytest.mark.slow
def test_pipeline_warns_when_it_has_content_but_no_text(ocr, caplog):
    page = PageBuilder()
    page.draw.ellipse((300, 400, 900, 1000), outline="black", width=6)
    document = ocr.process_document(page.image)
    assert document.text == ""
    assert "no text was recognized" in document.pages[0].warnings[0]
    assert "no text was recognized" in caplog.text


@pytest.mark.slow
def test_pipeline_has_no_warning_when_it_is_blank_or_has_text(ocr):
    blank = PageBuilder()
    blank.draw.rectangle((0, 0, 12, 1754), "black")
    for x, y in [(200, 300), (700, 900), (1000, 1500)]:
        blank.draw.ellipse((x, y, x + 3, y + 3), "black")
    reverse_side = ImageOps.mirror(render_letter().image).filter(ImageFilter.GaussianBlur(1))
    bleed_through = ImageChops.blend(PageBuilder().image, reverse_side, 0.12)
    for image in (blank.image, bleed_through, render_letter().image):
        assert ocr.process_document(image).pages[0].warnings == []
