"""Where the characters of the text layer lie, and that extractors still give each line whole."""

import math
import re
import subprocess

import numpy as np
import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pdf_building import HEIGHT, WIDTH, create_pdf, export_pdf, extract_texts, find_text_box, serialize_pdf
from rendering import FONT_FILES, load_font

from netra_ocr.document import Block, Document, Page, TextLine, Word
from netra_ocr.pages.loading import list_pages
from netra_ocr.utils.character_widths import estimate_advances

# These tests run pdftotext in a subprocess.
pytestmark = pytest.mark.slow

TOP = 100
BOTTOM = 120


def create_line(extents, angle=0.0):
    """Return a line of the words `(text, x0, x1)`, rotated clockwise by `angle` degrees about the page's center."""
    cos = math.cos(math.radians(angle))
    sin = math.sin(math.radians(angle))
    center = np.array([WIDTH, HEIGHT]) / 2

    def get_quad(x0, x1):
        corners = np.array([[x0, TOP], [x1, TOP], [x1, BOTTOM], [x0, BOTTOM]])
        return ((corners - center) @ [[cos, sin], [-sin, cos]] + center).round().astype(int)

    def get_bbox(quad):
        return (*quad.min(axis=0).tolist(), *quad.max(axis=0).tolist())

    words = [Word(text, get_bbox(get_quad(x0, x1)), 0.9) for text, x0, x1 in extents]
    quad = get_quad(extents[0][1], extents[-1][2])
    text = " ".join(word.text for word in words)
    return TextLine(text, get_bbox(quad), 0.9, tuple(quad.ravel().tolist()), words=words)


def export_line(line):
    (origin,) = list_pages(serialize_pdf(create_pdf(b"")))
    block = Block(0, "paragraph", 0, line.bbox, line.text, [line])
    return export_pdf(Document([Page(0, WIDTH, HEIGHT, 72.0, origin=origin)], [block]))


def run_pdftotext(data, *options):
    return subprocess.run(
        ["pdftotext", *options, "-", "-"], input=data, capture_output=True, check=True
    ).stdout.decode()


# The digits are wider, and the stacked clusters narrower, than their character counts suggest.
EXTENTS = [("ស្ត្រីខ្ញុំ", 30, 55), ("២០២១", 61, 115), ("illicit", 122, 150), ("«WWW»", 160, 240), ("ល្អ", 247, 262)]


def test_search_hit_covers_its_word_in_pdfium_and_poppler():
    output = export_line(create_line(EXTENTS))
    pattern = r'xMin="([\d.]+)" yMin="[\d.]+" xMax="([\d.]+)" yMax="[\d.]+">(.*?)<'
    poppler_words = re.findall(pattern, run_pdftotext(output, "-bbox"))
    for (text, x0, x1), (left, right, poppler_text) in zip(EXTENTS, poppler_words, strict=True):
        assert find_text_box(output, text) == pytest.approx([x0, HEIGHT - BOTTOM, x1, HEIGHT - TOP], abs=1.5)
        assert poppler_text == text
        assert [float(left), float(right)] == pytest.approx([x0, x1], abs=1.5)


@pytest.mark.parametrize("angle", [1.5, -1.5, 30, 90, 180, 270])
def test_search_hit_is_centered_on_its_word_when_line_is_rotated(angle):
    line = create_line(EXTENTS, angle)
    output = export_line(line)
    for word in line.words:
        left, bottom, right, top = find_text_box(output, word.text)
        hit_center = ((left + right) / 2, HEIGHT - (bottom + top) / 2)
        assert math.dist(hit_center, np.reshape(word.bbox, (2, 2)).mean(axis=0)) < 2
    assert extract_texts(output)[0] == line.text


@pytest.mark.parametrize("font_name", [name for name, path in FONT_FILES.items() if path.startswith("khmeros")])
def test_search_hit_is_within_half_an_em_inside_a_long_phrase(font_name):
    parts = ["ក្រសួង", "សេដ្ឋកិច្ច", "និង", "ហិរញ្ញវត្ថុ", "ជូនដំណឹង", "ដល់", "សាធារណជន", "ឆ្នាំ", "២០២១"]
    size = 12
    edges = [10 + load_font(font_name, 10 * size).getlength("".join(parts[:count])) / 10 for count in range(10)]
    output = export_line(create_line([("".join(parts), 10, round(edges[-1]))]))
    for index, part in enumerate(parts):
        left, _, right, _ = find_text_box(output, part)
        assert [left, right] == pytest.approx(edges[index : index + 2], abs=size / 2)


def test_search_hit_covers_unchanged_word_when_line_was_edited():
    line = create_line(EXTENTS)
    line.text = line.text.replace("illicit", "a longer correction")
    output = export_line(line)
    assert extract_texts(output) == (line.text, line.text)
    assert find_text_box(output, "ល្អ")[::2] == pytest.approx([247, 262], abs=1.5)


@pytest.mark.parametrize("angle", [0, 1, 4, -9])
def test_poppler_layout_keeps_line_whole_when_it_is_skewed_and_has_a_bullet(angle):
    line = create_line(
        [("•", 20, 26), ("Payment", 48, 120), ("is", 120, 134), ("due", 140, 180), ("x" * 30, 186, 400)], angle
    )
    assert run_pdftotext(export_line(line)).strip() == line.text


def test_word_follows_its_box_when_gap_is_wider_than_any_glyph():
    output = export_line(create_line([("Name", 20, 60), ("Dara", 330, 370)]))
    assert find_text_box(output, "Dara")[::2] == pytest.approx([330, 370], abs=1)
    assert extract_texts(output) == ("Name Dara", "Name Dara")


WORDS = st.text(st.sampled_from([*"កណរ្ាិុំ១il.W0«é≤中\uf0b7😀"]), min_size=1, max_size=8)


@settings(max_examples=40)
@given(st.lists(st.tuples(WORDS, st.integers(-15, 30), st.integers(3, 9)), min_size=1, max_size=4))
def test_extraction_is_whole_whatever_the_word_boxes(items):
    extents = []
    x1 = 30
    for text, gap, advance in items:
        x0 = x1 + gap
        x1 = max(x0, x1) + advance * len(text) + 4
        extents.append((text, x0, x1))
    line = create_line(extents)
    output = export_line(line)
    assert extract_texts(output) == (line.text, line.text)
    with pypdfium2.PdfDocument(output) as pdf:
        assert len(list(pdf[0].get_objects())) == 1


@given(st.text())
def test_estimate_advances_gives_each_character_a_positive_width(text):
    advances = estimate_advances(text)
    assert len(advances) == len(text)
    assert all(advance > 0 for advance in advances)
