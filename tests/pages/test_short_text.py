"""Lone digits, dashes and short words are neither dropped nor invented."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from rendering import ENGLISH, PageBuilder, render_letter

from netra_ocr.ocr_engine import KhmerOCRPipeline
from netra_ocr.pages.detection.neural import NeuralDetector
from netra_ocr.pages.detection.types import LineGeometry
from netra_ocr.pages.pipeline import PagePipeline
from netra_ocr.recognition.recognizer import Recognizer

KHMER_DIGITS = str.maketrans("0123456789", "០១២៣៤៥៦៧៨៩")
DASHES = str.maketrans("–—", "--")
ENTRIES = [["1", "0", "450"], ["2", "-", "12"], ["3", "0", "-"], ["4", "37", ""], ["5", "-", "0"], ["6", "", "8"]]


def get_line_texts(document):
    return [item.text.translate(DASHES) for block in document.blocks for item in block.lines]


def render_table(is_khmer=False, is_ruled=True):
    """Return a page and its table's rows."""
    page = PageBuilder((1240, 900))
    if is_khmer:
        rows = [["ឈ្មោះ", "លេខ", "មករា", "សរុប"]]
        rows += [["សៀវភៅ", *(cell.translate(KHMER_DIGITS) for cell in row)] for row in ENTRIES]
    else:
        rows = [["Name", "Rank", "March", "Total"], *(["Books", *row] for row in ENTRIES)]
    for row_index, row in enumerate(rows):
        for column_index, cell in enumerate(row):
            font_name = "khmer" if is_khmer else "latin"
            page.write(cell, 260 + 240 * column_index, 240 + 60 * row_index, font_name, anchor="ms")
    if is_ruled:
        page.rules(*[(140, y, 1100, y) for y in range(200, 621, 60)])
        page.rules(*[(x, 200, x, 620) for x in range(140, 1101, 240)])
    return page, rows


def create_pipeline(keep_line):
    """Return a page pipeline whose detector misses every line for which `keep_line` is false."""
    detector = NeuralDetector()

    def detect(image):
        detection = detector(image)
        return replace(detection, lines=list(filter(keep_line, detection.lines)))

    return PagePipeline(detect, Recognizer(return_positions=False), Recognizer(decoder="ctc", return_positions=False))


@pytest.mark.slow
@pytest.mark.parametrize("angle", [0, 1.5])
@pytest.mark.parametrize("is_khmer", [False, True])
def test_table_keeps_lone_zeros_dashes_and_empty_cells(request, ocr, is_khmer, angle):
    if is_khmer and angle == 0:
        request.applymarker(pytest.mark.xfail(strict=True, reason="the model recognizes one Khmer zero as 0"))
    page, rows = render_table(is_khmer)
    image = page.image.rotate(angle, Image.Resampling.BICUBIC, fillcolor="white")
    (table,) = ocr.process_document(image).blocks
    assert [[cell.translate(DASHES) for cell in row] for row in table.rows[1:]] == rows[1:]


@pytest.mark.slow
def test_table_keeps_lone_entries_when_it_has_no_ruling_lines(ocr):
    page, rows = render_table(is_ruled=False)
    assert sorted(get_line_texts(ocr.process_document(page.image))) == sorted(filter(None, np.ravel(rows)))


@pytest.mark.slow
def test_table_ignores_noise_in_empty_cells(ocr):
    page, rows = render_table()
    for x, y, size in [(980, 470, 3), (930, 455, 2), (740, 592, 4), (690, 580, 1)]:
        page.draw.ellipse((x, y, x + size, y + size), "black")
    (table,) = ocr.process_document(page.image).blocks
    assert (table.rows[4][3], table.rows[6][2]) == (rows[4][3], rows[6][2]) == ("", "")


def test_pipeline_recognizes_cells_when_the_detector_misses_them():
    page, rows = render_table()
    result = create_pipeline(lambda line: line.length > 25).recognize(np.asarray(page.image))
    (table,) = result.blocks
    assert [[cell.translate(DASHES) for cell in row] for row in table.rows] == rows


@pytest.mark.slow
def test_pipeline_recognizes_a_title_word_when_the_detector_misses_it():
    page = render_letter()
    page.lines(["អនុក្រឹត្យ", "ស្តីពី", "ការគ្រប់គ្រងសំណល់រឹង"], 620, 100, 54, font_name="muol", size=26, anchor="ms")
    result = create_pipeline(lambda line: abs(line.centerline[0, 1] - 146) > 20).recognize(np.asarray(page.image))
    assert [item.text for block in result.blocks for item in block.lines][1] == "ស្តីពី"


def test_pipeline_restores_a_sign_when_the_detection_starts_after_it():
    page = PageBuilder((900, 400))
    page.write(ENGLISH[1], 50, 100, size=22)
    page.write("-", 200, 200)
    page.write("75.50 USD", 222, 200)
    detector = NeuralDetector()
    amount = LineGeometry(np.array([[223.0, 191], [350, 191]]), 11, 11)

    def detect(image):
        detection = detector(image)
        return replace(detection, lines=[*(line for line in detection.lines if line.centerline[0, 1] < 150), amount])

    pipeline = PagePipeline(detect, Recognizer(), Recognizer(decoder="ctc"))
    assert pipeline.recognize(np.asarray(page.image)).blocks[-1].text.replace(" ", "").endswith("-75.50USD")


@pytest.mark.slow
def test_table_has_no_dash_when_allowed_excludes_it():
    page, _ = render_table()
    document = KhmerOCRPipeline(allowed="0123456789").process_document(page.image)
    assert "450" in document.text
    assert set("".join(get_line_texts(document))) <= set("0123456789")


@pytest.mark.slow
def test_pipeline_keeps_a_dash_when_the_detector_mistakes_it_for_a_ruling_line():
    page, rows = render_table()
    page.rules((971, 472, 989, 472))
    rows[4][3] = "-"
    detector = NeuralDetector()

    def detect(image):
        detection = detector(image)
        return replace(detection, horizontal_rules=[*detection.horizontal_rules, np.array([[970.0, 472], [990, 472]])])

    (table,) = PagePipeline(detect, Recognizer(), Recognizer(decoder="ctc")).recognize(np.asarray(page.image)).blocks
    assert [[cell.translate(DASHES) for cell in row] for row in table.rows] == rows
