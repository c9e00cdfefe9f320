"""The comparison of a PDF's embedded text with the recognized text."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pdf_building import (
    create_pdf,
    format_text,
    serialize_pdf,
)
from rendering import KHMER, render_line

from netra_ocr.document import PageSource, TextLine
from netra_ocr.pages.pdf.embedded_confirmation import EmbeddedTextConfirmer, is_well_formed
from netra_ocr.pages.pdf.embedded_glyphs import extract_embedded_text
from netra_ocr.processing.line_decoder import Cluster, LineResult
from netra_ocr.recognition.loading import load_onnx_line_decoder

PAYMENT = "Payment from Müller at Hôtel Royal, 50 µg, ¾ cup, 50¢"
REMINDER = "Please keep this notice"


def create_result(text, confidence=0.999):
    return LineResult(text, confidence, tuple(Cluster(character, 0, 0, confidence) for character in text))


@pytest.fixture(scope="module")
def confirmer():
    return EmbeddedTextConfirmer(load_onnx_line_decoder(None))


@pytest.mark.parametrize(
    ("embedded", "recognized", "expected"),
    [
        ("Article1 of Oslo", "Articlel of 0slo", True),
        ("the protégé’s ﬁle", "the protege's file", True),
        ("Arnold", "Amold", True),
        ("nice", "mice", False),
        ("Name .......... Date", "Name ..... Date", True),
        ("a dose of 5 ℧ daily", "a dose of 5 U daily", True),
        ("Paid to 北京公司 Limited", "Paid to \ufffd\ufffd Limited", True),
        ("Total 4530", "Total 4580", False),
        ("Total 458", "Total 4580", False),
        ("Total 4៥80", "Total 4580", False),
        ("Total 45Ȟ0", "Total 4580", False),
        ("Total 75.50", "Total -75.50", False),
        ("more informaƟon", "more information", False),
        ("Ϣϣϧϩϫ due today", "Total due today", False),
        ("ȞȟȠ", "ខ្មែរ", False),
    ],
)
def test_confirmer_accepts_only_confusable_or_unknown_characters(confirmer, embedded, recognized, expected):
    assert confirmer.is_confirmed(embedded, create_result(recognized), None) == expected


@pytest.mark.parametrize(("embedded", "expected"), [(REMINDER, True), (REMINDER.replace("k", "w"), False)])
def test_confirmer_scores_the_pixels_when_confidence_is_low(confirmer, embedded, expected):
    crop = np.array(render_line(REMINDER))
    recognized = REMINDER.replace("k", "h") if expected else REMINDER
    assert confirmer.is_confirmed(embedded, create_result(recognized, 0.5), crop) == expected


@given(st.from_regex(r"[0-9]{2,12}", fullmatch=True), st.integers(0, 11), st.integers(1, 9), st.floats(0, 1))
def test_confirmer_rejects_a_different_digit(confirmer, number, index, increment, confidence):
    index %= len(number)
    changed = f"{number[:index]}{(int(number[index]) + increment) % 10}{number[index + 1 :]}"
    assert not confirmer.is_confirmed(f"No. {changed}", create_result(f"No. {number}", confidence), None)


def test_confirmer_rejects_characters_that_are_not_allowed():
    confirmer = EmbeddedTextConfirmer(load_onnx_line_decoder(None), allowed="0123456789")
    assert confirmer.is_confirmed("150 1", create_result("1501"), None)
    assert not confirmer.is_confirmed("l5O 1", create_result("1501"), None)


def test_confirmer_substitutes_latin_words_when_the_line_has_a_legacy_font(confirmer):
    assert (
        confirmer.substitute_confirmed_words("maRta Article1 >- 25", "មាត្រា Articlel .- ២៥") == "មាត្រា Article1 .- ២៥"
    )


def test_confirmer_keeps_a_recognized_word_that_differs(confirmer):
    assert confirmer.substitute_confirmed_words("nice 4530", "mice 4580") == "mice 4580"


def test_confirmer_keeps_a_bullet_that_is_drawn_as_a_shape(confirmer):
    page_source = PageSource(serialize_pdf(create_pdf(format_text("Hôtel Royal"))), 0)
    line = TextLine("• Hotel Royal", (90, 175, 270, 208), 0.9, (90, 175, 270, 175, 270, 208, 90, 208))
    glyphs = extract_embedded_text(page_source, 840, 800).glyphs
    confirmer.revise_line(line, glyphs, create_result(line.text), None)
    assert (line.text, line.embedded) == ("• Hôtel Royal", True)


def test_is_well_formed_accepts_sentences_and_rejects_unmapped_glyphs():
    assert all(map(is_well_formed, [*KHMER, PAYMENT, "ស្ដីពី\u200bការ"]))
    assert not any(map(is_well_formed, ["", "a\ue000b", "a\x03b", "a\ufffd", "េកីត", "ក្"]))
