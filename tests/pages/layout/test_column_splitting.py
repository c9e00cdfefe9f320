"""Splitting segments that cover several cells, on rendered text."""

from dataclasses import replace

import numpy as np
import pytest
from layout_pages import analyze, get_tables
from PIL import Image, ImageDraw, ImageFont

from netra_ocr.document import TextLine
from netra_ocr.pages.layout.elements import TextElement

FONT = ImageFont.load_default(22)
ROWS = [
    ["Item", "Quantity", "Unit price", "Total"],
    ["Jasmine rice", "12 bags", "14 500", "174 000"],
    ["Fish sauce", "30 cans", "12 000", "360 000"],
    ["Palm sugar", "10 jars", "17 250", "172 500"],
    ["Sea salt", "40 bags", "10 900", "436 000"],
    ["Green tea", "17 tins", "15 000", "255 000"],
]
LEFT_EDGES = [100, 330, 450, 700]


def render_segment(cells, left_edges, y):
    """Return one segment that covers `cells`, with its crop."""
    image = Image.new("L", (1000, 30), 255)
    for cell, x in zip(cells, left_edges, strict=True):
        ImageDraw.Draw(image).text((x, 2), cell, font=FONT, fill=0)
    x0 = left_edges[0]
    x1 = round(left_edges[-1] + FONT.getlength(cells[-1]))
    line = TextLine(" ".join(cells), (x0, y, x1, y + 24), 1.0, (x0, y, x1, y, x1, y + 24, x0, y + 24))
    stroke_width = 3.0 if cells[0] in ROWS[0] else 2.0
    return TextElement(x0, y, x1, y + 24, y + 12, stroke_width, [line], np.array(image)[:, x0 - 6 : x1 + 6])


@pytest.mark.parametrize("merged_rows", [[], [0], [2], [1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 5]])
def test_split_merged_cells_splits_at_gutters_and_not_within_numbers(merged_rows):
    texts = []
    for index, row in enumerate(ROWS):
        groups = [(0, 1), (1, 3), (3, 4)] if index in merged_rows else [(0, 1), (1, 2), (2, 3), (3, 4)]
        texts += [render_segment(row[start:end], LEFT_EDGES[start:end], 300 + 36 * index) for start, end in groups]
    (table,) = get_tables(analyze(texts))
    assert table.rows == ROWS
    for line in table.lines:
        assert line.text == ROWS[line.cell[0]][line.cell[1]]
        assert line.bbox[0] == pytest.approx(LEFT_EDGES[line.cell[1]], abs=5)


def test_split_merged_cells_gives_each_part_its_own_words():
    texts = []
    words = []
    for index, row in enumerate(ROWS):
        y = 300 + 36 * index
        for start, end in [(0, 1), (1, 3), (3, 4)]:
            texts.append(render_segment(row[start:end], LEFT_EDGES[start:end], y))
            (line,) = texts[-1].lines
            line.words = [replace(word, confidence=0.01 * index, bold=True) for word in line.get_words()]
            words += line.words
    (table,) = get_tables(analyze(texts))
    assert table.rows == ROWS
    assert [word for line in table.lines for word in line.words] == words
    assert all([word.text for word in line.words] == line.text.split() for line in table.lines)
