"""End to end: when a PDF's embedded text replaces the recognized text, and how a searchable PDF keeps it."""

import io
import json
import re

import pytest
from pdf_building import (
    NOTICE,
    add_mapped_line,
    create_form,
    create_image,
    create_pdf,
    create_to_unicode,
    export_pdf,
    extract_texts,
    find_text_box,
    format_text,
    open_pdf,
    render_pages,
    serialize_pdf,
)
from pikepdf import Dictionary, Name
from rendering import render_line

from netra_ocr.exporters import FORMATS, TABLE_FORMATS, export, load_json, write
from netra_ocr.ocr_engine import KhmerOCRPipeline

pytestmark = pytest.mark.slow


PAYMENT = "Payment from Müller at Hôtel Royal, 50 µg, ¾ cup, 50¢"
REMINDER = "Please keep this notice"
TOTAL = "The total is 4580 dollars"
KINGDOM = "ព្រះរាជាណាចក្រកម្ពុជា"


def list_lines(document):
    return [(line.text, line.embedded) for block in document.blocks for line in block.lines]


def add_wrong_font(pdf, mapping):
    """Add /W, a Helvetica that extracts the characters in `mapping` wrongly."""
    fonts = pdf.pages[0].Resources.Font
    fonts.W = pdf.make_indirect(Dictionary(dict(fonts.F.items())))
    fonts.W.ToUnicode = create_to_unicode(pdf, {ord(printed): text for printed, text in mapping.items()})


@pytest.fixture(scope="module")
def pixels_only_ocr():
    return KhmerOCRPipeline(text_layer="ignore")


def test_embedded_text_is_exported_to_every_format_when_valid(ocr):
    source = serialize_pdf(create_pdf(format_text(PAYMENT, x=30)))
    document = ocr.process_document(source)
    assert list_lines(document) == [(PAYMENT, True)]
    for extension in FORMATS.keys() - TABLE_FORMATS - {".pdf", ".docx"}:
        file = io.BytesIO()
        write(document, extension, file)
        # hOCR has an element for each word.
        assert PAYMENT in re.sub("</?(span|strong)[^>]*>", "", file.getvalue().decode()), extension
    output = export_pdf(document)
    assert extract_texts(output) == (PAYMENT, PAYMENT)
    with open_pdf(output) as pdf:
        assert pdf.pages[0].Contents.read_bytes() == format_text(PAYMENT, x=30)
        assert Name.ToUnicode not in pdf.pages[0].Resources.Font.F


def test_pipeline_uses_only_pixels_when_text_layer_is_ignore(pixels_only_ocr):
    source = serialize_pdf(create_pdf(format_text("Invoice ÞÞ is due today")))
    document = pixels_only_ocr.process_document(source)
    assert [is_embedded for _, is_embedded in list_lines(document)] == [False]
    assert extract_texts(export_pdf(document)) == (document.text, document.text)


@pytest.mark.parametrize(
    ("embedded", "is_used"),
    [
        (KINGDOM, True),
        (KINGDOM.replace("ណ", "ល"), False),
        (KINGDOM.replace("ុ", ""), False),
        (KINGDOM.replace("្ពុ", "ុ្ព"), False),
        (KINGDOM.replace("ព្រ", "្រព"), False),
        (KINGDOM.replace("្ព", "Ȟ"), False),
        ("RBHraCaNacRkkm<úCa", False),
    ],
    ids=["valid", "wrong glyph", "missing vowel", "vowel order", "visual order", "unmapped subscript", "Limon"],
)
def test_embedded_text_is_used_only_when_its_khmer_is_valid(ocr, embedded, is_used):
    pdf = create_pdf(b"")
    add_mapped_line(pdf, KINGDOM, embedded)
    source = serialize_pdf(pdf)
    document = ocr.process_document(source)
    assert list_lines(document) == [(KINGDOM, is_used)]
    output = export_pdf(document)
    assert extract_texts(output) == (KINGDOM, KINGDOM)
    assert render_pages(output) == render_pages(source)


@pytest.mark.parametrize("hiding_method", ["rendering mode", "under the image", "white"])
def test_embedded_text_is_ignored_when_it_is_an_invisible_ocr_layer(ocr, hiding_method):
    image = render_line(TOTAL, size=48, margin=0.4)
    draw_image = b"q %d 0 0 %d 55 291 cm /Scan Do Q\n" % (image.width // 4, image.height // 4)
    earlier_text = format_text(TOTAL.replace("0", "O"), y=296, size=12)
    contents = {
        "rendering mode": draw_image + b"3 Tr " + earlier_text,
        "under the image": earlier_text + draw_image,
        "white": b"1 g " + earlier_text + draw_image,
    }
    pdf = create_pdf(contents[hiding_method])
    pdf.pages[0].Resources.XObject.Scan = create_image(pdf, image)
    document = ocr.process_document(serialize_pdf(pdf))
    assert list_lines(document) == [(TOTAL, False)]
    assert extract_texts(export_pdf(document)) == (TOTAL, TOTAL)


def test_embedded_text_is_not_extracted_when_its_optional_content_is_hidden(ocr):
    pdf = create_pdf(format_text(NOTICE) + b"/OC /L BDC " + format_text("Our floor price is 900", 200) + b"EMC")
    group = pdf.make_indirect(Dictionary(Type=Name.OCG, Name="internal"))
    pdf.Root.OCProperties = Dictionary(OCGs=[group], D=Dictionary(OFF=[group]))
    pdf.pages[0].Resources.Properties = Dictionary(L=group)
    source = serialize_pdf(pdf)
    document = ocr.process_document(source)
    assert document.text == NOTICE
    output = export_pdf(document)
    assert render_pages(output) == render_pages(source)
    assert extract_texts(output) == (NOTICE, NOTICE)


MIXED_CONTENTS = {
    "text objects": format_text(NOTICE) + format_text(TOTAL, 270).replace(b"/F", b"/W") + format_text(REMINDER, 240),
    "one text object": (
        f"0.5 0 0 0.5 10 10 cm BT /F 28 Tf 1 0 0 1 100 580 Tm ({NOTICE}) Tj /W 28 Tf 0.3 Tc 1 0 0 1 100 520 Tm "
        f"({TOTAL}) Tj /F 28 Tf 1 0 0 1 100 460 Tm ({REMINDER}) Tj ET"
    ).encode(),
    "form": format_text(NOTICE) + b"/W 14 Tf /Form Do " + format_text(REMINDER, 240),
    "actual text": (
        format_text(NOTICE)
        + b"/Span <</ActualText (junk)>> BDC "
        + format_text(TOTAL, 270)
        + b"EMC "
        + format_text(REMINDER, 240)
    ),
}


@pytest.mark.parametrize("name", MIXED_CONTENTS)
def test_pdf_export_replaces_only_the_wrong_line_and_keeps_the_order(ocr, name):
    pdf = create_pdf(MIXED_CONTENTS[name])
    add_wrong_font(pdf, {"8": "3"})
    pdf.pages[0].Resources.XObject.Form = create_form(pdf, f"BT /W 14 Tf 60 270 Td ({TOTAL}) Tj ET".encode())
    source = serialize_pdf(pdf)
    expected = f"{NOTICE} {TOTAL} {REMINDER}"
    # The second iteration recognizes the exported PDF.
    for _ in range(2):
        document = ocr.process_document(source)
        assert list_lines(document) == [(NOTICE, True), (TOTAL, False), (REMINDER, True)]
        output = export_pdf(document)
        assert extract_texts(output) == (expected, expected)
        assert render_pages(output) == render_pages(source)
        assert find_text_box(output, TOTAL) == pytest.approx([60, 268, 214, 282], abs=7)
        source = output


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_embedded_text_is_used_when_the_page_is_rotated_and_cropped(ocr, rotation):
    lines = [PAYMENT, NOTICE, REMINDER]
    pdf = create_pdf(b"".join(format_text(text, 300 - 25 * index, x=40) for index, text in enumerate(lines)))
    pdf.pages[0].Rotate = rotation
    pdf.pages[0].CropBox = [20, 120, 415, 370]
    document = ocr.process_document(serialize_pdf(pdf))
    assert list_lines(document) == [(text, True) for text in lines]
    assert extract_texts(export_pdf(document))[1] == " ".join(lines)


def test_embedded_text_is_used_when_a_line_has_a_superscript(ocr):
    content = b"BT /F 14 Tf 60 300 Td (Adopted in the 5) Tj /F 9 Tf 5 Ts (th) Tj /F 14 Tf 0 Ts ( session today) Tj ET"
    document = ocr.process_document(serialize_pdf(create_pdf(content)))
    assert list_lines(document) == [("Adopted in the 5th session today", True)]


def test_pdf_export_keeps_vertical_text_in_a_confirmed_font(ocr):
    body = b"".join(format_text(NOTICE, y) for y in (300, 280, 260))
    document = ocr.process_document(serialize_pdf(create_pdf(b"BT /F 6 Tf 0 1 -1 0 20 60 Tm (REF77) Tj ET " + body)))
    document.blocks = [block for block in document.blocks if NOTICE in block.text]
    assert [text.count("REF77") for text in extract_texts(export_pdf(document))] == [1, 1]


def test_pdf_export_replaces_embedded_text_when_the_line_was_edited(ocr, tmp_path):
    source = serialize_pdf(create_pdf(format_text(NOTICE) + format_text(REMINDER, 270)))
    (tmp_path / "in.pdf").write_bytes(source)
    export(ocr.process_document(tmp_path / "in.pdf"), tmp_path / "in.json")
    saved = (tmp_path / "in.json").read_text("utf-8")
    assert json.loads(saved)["blocks"][0]["lines"][0]["embedded"]
    (tmp_path / "in.json").write_text(saved.replace("thirty", "sixty"), "utf-8")
    output = export_pdf(load_json(tmp_path / "in.json"))
    expected = f"{NOTICE.replace('thirty', 'sixty')} {REMINDER}"
    assert extract_texts(output) == (expected, expected)
    assert render_pages(output) == render_pages(source)
