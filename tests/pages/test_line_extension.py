"""A line regains the glyphs that its detection stops short of, and nothing else."""

import pytest
from faulty_detection import clip_line, create_faulty_ocr, list_lines
from PIL import Image
from rendering import PageBuilder

pytestmark = pytest.mark.slow

SIZE = (900, 400)
FIRST = "Please keep this receipt until the goods arrive"


def recognize_texts(image, edit_line):
    document = create_faulty_ocr(SIZE, edit_line).process_document(image)
    return [line.text.replace(" ", "") for line in list_lines(document)]


@pytest.mark.parametrize(
    ("marker", "text", "gap"),
    [("2.", "Second item", 8), ("14)", "Second item", 40), ("៣.", "សៀវភៅប្រវត្តិសាស្ត្រ", 10), ("7", "4,500 dollars", 1)],
)
def test_extension_restores_the_start_of_a_line(marker, text, gap):
    page = PageBuilder(SIZE)
    page.write(FIRST, 200, 100)
    page.write(marker, 200 - gap, 200, anchor="rs")
    page.write(text, 200, 200)
    texts = recognize_texts(page.image, lambda line: clip_line(line, min_x=200))
    assert texts[1:] == [(marker + text).replace(" ", "")]


def test_extension_restores_the_last_digits_of_a_line():
    page = PageBuilder(SIZE)
    page.write(FIRST, 600, 100, anchor="rs", size=22)
    page.write("The total is 45", 600, 200, anchor="rs")
    page.write("97", 600, 200)
    assert recognize_texts(page.image, lambda line: clip_line(line, max_x=600))[1:] == ["Thetotalis4597"]


def test_extension_keeps_the_neighbors_of_a_line_when_the_page_is_skewed():
    page = PageBuilder(SIZE)
    page.lines([FIRST, f"25. {FIRST} here", FIRST], 100, 160, pitch=30, size=22)
    image = page.image.rotate(5, Image.Resampling.BICUBIC, fillcolor="white")

    def clip_longest(line):
        return clip_line(line, min_x=140) if line.centerline[-1, 0] > 680 else line

    expected = [FIRST, f"25. {FIRST} here", FIRST]
    assert recognize_texts(image, clip_longest) == [text.replace(" ", "") for text in expected]


def test_extension_ignores_a_blot_a_bar_and_speckle_noise():
    page = PageBuilder(SIZE)
    page.lines([FIRST] * 3, 200, 100, pitch=80)
    page.draw.ellipse((150, 80, 174, 104), "black")
    page.draw.rectangle((186, 160, 188, 184), "black")
    page.draw.ellipse((186, 250, 189, 253), "black")
    assert recognize_texts(page.image, lambda line: clip_line(line, min_x=200)) == [FIRST.replace(" ", "")] * 3
