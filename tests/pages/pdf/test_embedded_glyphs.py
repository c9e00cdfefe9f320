"""The extraction of a PDF's text layer."""

import pytest
from pdf_building import (
    create_pdf,
    serialize_pdf,
)

from netra_ocr.document import PageSource
from netra_ocr.pages.pdf.embedded_glyphs import extract_embedded_text
from netra_ocr.pages.pdf.embedded_lines import join_glyphs


def test_extract_embedded_text_keeps_actual_text_of_empty_glyphs():
    content = b"BT /F 14 Tf 60 300 Td (co) Tj /Span <</ActualText <feff00f6>>> BDC ( ) Tj EMC (p) Tj ET"
    glyphs = extract_embedded_text(PageSource(serialize_pdf(create_pdf(content)), 0), 840, 800).glyphs
    assert join_glyphs(glyphs) == "coöp"
    assert all(glyph.is_visible for glyph in glyphs)


@pytest.mark.parametrize(("letter_spacing", "word_gap"), [(0, 280), (200, 480)])
def test_extract_embedded_text_finds_words_when_the_layer_has_no_spaces(letter_spacing, word_gap):
    words = [f" [{-letter_spacing}] TJ ".join(f"({letter}) Tj" for letter in word) for word in ("Annual", "report")]
    content = "BT /F 14 Tf 60 300 Td " + f" [{-word_gap}] TJ ".join(words) + " ET"
    glyphs = extract_embedded_text(PageSource(serialize_pdf(create_pdf(content.encode())), 0), 840, 800).glyphs
    assert join_glyphs(glyphs) == "Annual report"
