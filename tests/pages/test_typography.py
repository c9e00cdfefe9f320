"""Font sizes, Muol and bold words, on lines whose boxes are known."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from rendering import ENGLISH, KHMER, load_font, render_notice

from netra_ocr.document import TextLine, Word
from netra_ocr.ocr_engine import KhmerOCRPipeline
from netra_ocr.pages.cropping import Cropper
from netra_ocr.pages.detection.types import Detection, LineGeometry
from netra_ocr.pages.typography import LineCrop, measure_typography

BODY = [([(text, False)], "khmer", 30) for text in KHMER[:4]]


def create_line_crop(words, font_name, size, is_inverted=False):
    """`words` has each text and whether it is emboldened. A text with spaces is several words."""
    font = load_font(font_name, size)
    image = Image.new("RGB", (60 * size, 4 * size), "white")
    draw = ImageDraw.Draw(image)
    x = size
    line_words = []
    for text, is_bold in words:
        for word in text.split():
            draw.text((x, 2 * size), word, "black", font, "ls", stroke_width=size / 45 if is_bold else 0)
            line_words.append(Word(word, tuple(map(round, draw.textbbox((x, 2 * size), word, font, "ls"))), 1.0))
            x += font.getlength(word) + size / 2
    x0, y0, x1, y1 = ImageOps.invert(image).getbbox()
    line = TextLine(" ".join(word.text for word in line_words), (x0, y0, x1, y1), 1.0, (x0, y0, x1, y0, x1, y1, x0, y1))
    line.words = line_words
    center_y = 1.65 * size
    geometry = LineGeometry(np.array([[x0, center_y], [x1, center_y]]), center_y - y0, y1 - center_y)
    cropper = Cropper(np.array(ImageOps.invert(image) if is_inverted else image), Detection([geometry]))
    return LineCrop(line, cropper.crop(geometry), cropper.compute_grid(geometry))


def measure_lines(*specifications):
    line_crops = [create_line_crop(*specification) for specification in specifications]
    measure_typography(line_crops)
    return [line_crop.line for line_crop in line_crops]


@pytest.mark.parametrize("size", [20, 40, 110])
@pytest.mark.parametrize(
    ("text", "font_name"),
    [
        (KHMER[0], "khmer"),
        (KHMER[1], "muol"),
        ("ក្រសួងសុខាភិបាល Ministry of Health", "battambang"),
        (ENGLISH[0], "latin"),
        ("INVOICE 2021", "latin"),
    ],
)
def test_measure_typography_estimates_the_em_size(text, font_name, size):
    (line,) = measure_lines(([(text, False)], font_name, size))
    assert line.font_size == pytest.approx(size, rel=0.12)


@pytest.mark.parametrize("is_inverted", [False, True])
def test_measure_typography_tells_muol_from_bold(is_inverted):
    *body, muol, bold = measure_lines(
        *BODY, ([(KHMER[4], False)], "muol", 34, is_inverted), ([(KHMER[4], True)], "khmer", 34, is_inverted)
    )
    assert [line.muol for line in (*body, muol, bold)] == [False, False, False, False, True, False]
    assert all(word.bold for word in bold.words)
    assert not any(word.bold for line in (*body, muol) for word in line.words)


def test_measure_typography_finds_a_bold_word_in_a_regular_line():
    words = [("អនុលោមតាមច្បាប់", False), ("ក្រសួងសុខាភិបាល", True), ("សូមជូនដំណឹងដល់សាធារណជន", False)]
    *_, line = measure_lines(*BODY, (words, "khmer", 30))
    assert [(word.text, word.bold) for word in line.words] == words


@pytest.mark.parametrize("text", ["...", "a"])
def test_measure_typography_leaves_a_line_unmeasured_when_it_has_no_letters_or_no_ink(text):
    line_crop = create_line_crop([(text, False)], "latin", 30)
    if text == "a":
        line_crop.crop[:] = 255
    measure_typography([line_crop])
    assert (line_crop.line.font_size, line_crop.line.muol) == (0, False)


@pytest.mark.slow
def test_pipeline_measures_typography():
    heading, paragraph, *_ = KhmerOCRPipeline().process_document(render_notice().image).blocks
    assert [(line.muol, round(line.font_size / 30, 1)) for line in heading.lines] == [(True, 1)]
    assert [(line.muol, round(line.font_size / 24, 1)) for line in paragraph.lines] == 3 * [(False, 1)]
