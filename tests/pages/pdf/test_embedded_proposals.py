"""Visible embedded text that the detector misses, wholly or in part."""

import numpy as np
import pytest
from faulty_detection import clip_line, create_faulty_ocr, list_lines
from hypothesis import given, settings
from hypothesis import strategies as st
from pdf_building import (
    NOTICE,
    add_mapped_line,
    create_pdf,
    export_pdf,
    extract_texts,
    format_text,
    open_pdf,
    render_pages,
    serialize_pdf,
)

from netra_ocr.document import PageSource, TextLine
from netra_ocr.ocr_engine import KhmerOCRPipeline
from netra_ocr.pages.loading import list_pages, load_page
from netra_ocr.pages.pdf.embedded_glyphs import extract_embedded_text
from netra_ocr.pages.pdf.embedded_lines import join_glyphs
from netra_ocr.pages.pdf.embedded_proposals import propose_lines

KINGDOM = "ព្រះរាជាណាចក្រកម្ពុជា"


def recognize(source, edit_line):
    """Recognize `source`. `edit_line` receives each detected line, and the image's pixels per point."""
    image, dpi = load_page(list_pages(source)[0])
    return create_faulty_ocr(image.shape[1::-1], lambda line: edit_line(line, dpi / 72)).process_document(source)


def keep_top_line(line, scale):
    return line if line.center[1] < 120 * scale else None


def list_texts(document):
    return [(line.text, line.embedded) for line in list_lines(document)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "text"),
    [
        (format_text("7", 40, x=300), "7"),
        (format_text("Hôtel 50 µg", 200), "Hôtel 50 µg"),
        (b"0.87 g " + format_text("Copy for the bank", 200), "Copy for the bank"),
        (b"BT /F 7 Tf 0 1 -1 0 20 60 Tm (REF 77/B) Tj ET", "REF 77/B"),
        (b"BT /F 20 Tf 0.8 0.6 -0.6 0.8 120 80 Tm (Paid in full) Tj ET", "Paid in full"),
    ],
    ids=["page number", "short", "faint", "vertical", "diagonal"],
)
def test_missed_text_is_confirmed_and_stays_in_the_pdf(content, text):
    source = serialize_pdf(create_pdf(format_text(NOTICE) + content))
    document = recognize(source, keep_top_line)
    assert list_texts(document) == [(NOTICE, True), (text, True)]
    output = export_pdf(document)
    assert extract_texts(output) == extract_texts(source)
    with open_pdf(output) as pdf:
        assert pdf.pages[0].Contents.read_bytes() == format_text(NOTICE) + content


@pytest.mark.slow
def test_line_is_extended_over_faint_glyphs_at_both_ends():
    content = b"BT /F 14 Tf 60 300 Td 0.86 g (12. ) Tj 0 g (Payment is due on) Tj 0.86 g ( 25 May) Tj ET"
    document = recognize(
        serialize_pdf(create_pdf(content)), lambda line, scale: clip_line(line, 83 * scale, 198 * scale)
    )
    assert list_texts(document) == [("12. Payment is due on 25 May", True)]


def test_fragments_of_a_line_are_joined_over_the_missed_glyphs():
    source = serialize_pdf(create_pdf(b"0.8 g " + format_text(NOTICE)))
    glyphs = extract_embedded_text(PageSource(source, 0), 420, 400).glyphs
    fragments = [TextLine("", (x, 88, x + 40, 104), 1, (x, 88, x + 40, 88, x + 40, 104, x, 104)) for x in (60, 200)]
    (proposal,) = propose_lines(glyphs, fragments)
    assert (join_glyphs(proposal.glyphs), proposal.extended_lines) == (NOTICE, fragments)


@pytest.mark.slow
@pytest.mark.parametrize("rotation", [0, 90])
def test_embedded_text_is_recognized_when_nothing_is_detected(rotation):
    pdf = create_pdf(b"0.87 g " + format_text(NOTICE))
    pdf.pages[0].Rotate = rotation
    assert list_texts(recognize(serialize_pdf(pdf), lambda line, scale: None)) == [(NOTICE, True)]


@pytest.mark.slow
@pytest.mark.parametrize("embedded", [KINGDOM, "RBHraCaNacRkkm<úCa", KINGDOM.replace("ណ", "ល")])
def test_missed_line_takes_the_text_of_its_pixels(embedded):
    pdf = create_pdf(format_text(NOTICE) + b"0.87 g ")
    add_mapped_line(pdf, KINGDOM, embedded, y=200)
    source = serialize_pdf(pdf)
    document = recognize(source, keep_top_line)
    assert list_texts(document) == [(NOTICE, True), (KINGDOM, embedded == KINGDOM)]
    output = export_pdf(document)
    assert extract_texts(output) == (f"{NOTICE} {KINGDOM}",) * 2
    assert render_pages(output) == render_pages(source)


@pytest.mark.parametrize(
    "content", [b"3 Tr " + format_text(NOTICE), b"1 g " + format_text(NOTICE), format_text("." * 30)]
)
def test_propose_lines_ignores_invisible_text_and_leaders(content):
    glyphs = extract_embedded_text(PageSource(serialize_pdf(create_pdf(content)), 0), 840, 800).glyphs
    assert propose_lines(glyphs, []) == []


@pytest.mark.slow
def test_no_line_is_proposed_when_the_detector_is_a_function():
    source = serialize_pdf(create_pdf(format_text(NOTICE) + format_text("Outside the region", 100)))
    ocr = KhmerOCRPipeline(lambda image: [np.array([55, 86, 290, 106]) * image.width / 420])
    assert ocr.process_document(source).text == NOTICE


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 359), st.integers(8, 20))
def test_proposal_covers_its_glyphs_at_any_angle(degrees, size):
    cos = np.cos(np.radians(degrees))
    sin = np.sin(np.radians(degrees))
    content = b"BT /F %d Tf %f %f %f %f 210 200 Tm (Typing) Tj ET" % (size, cos, sin, -sin, cos)
    glyphs = extract_embedded_text(PageSource(serialize_pdf(create_pdf(content)), 0), 840, 800).glyphs
    (proposal,) = propose_lines(glyphs, [])
    assert len(join_glyphs(proposal.glyphs).replace(" ", "")) == len("Typing")
    assert np.allclose(proposal.geometry.tangent, (cos, -sin), atol=0.01)
    assert proposal.geometry.height < 1.3 * 2 * size
    assert all(proposal.geometry.contains(np.reshape(glyph.bounds, (2, 2)).mean(axis=0)) for glyph in glyphs)
