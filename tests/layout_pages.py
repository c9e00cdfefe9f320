"""Builders of segments and ruling lines for tests of layout analysis. A line is 24 pixels high."""

import numpy as np

from netra_ocr.document import TextLine
from netra_ocr.pages.layout.analysis import analyze_layout
from netra_ocr.pages.layout.elements import Figure, LayoutBox, TableBlock, TextElement

PAGE = LayoutBox(0, 0, 1000, 1400)
PITCH = 30
CHARACTER_WIDTH = 10
PROSE = "the committee reviewed the accounts of each province and agreed to publish its findings before the next one"


def make_text(text, x, y, width=None, height=24, stroke=2.0):
    width = width or CHARACTER_WIDTH * len(text) * height / 24
    line = TextLine(text, (int(x), int(y), int(x + width), int(y + height)), 1.0, ())
    return TextElement(x, y, x + width, y + height, y + height / 2, stroke, [line])


def make_paragraph(x, y, width, row_count, indent=40):
    """Return the rows of a justified paragraph with an indented first row and a short last row."""
    body = PROSE[: width // CHARACTER_WIDTH].strip()
    rows = [make_text(body.capitalize(), x + indent, y, width - indent)]
    rows += [make_text(body, x, y + PITCH * index, width) for index in range(1, row_count - 1)]
    return [*rows, make_text(body[: len(body) // 2].strip() + ".", x, y + PITCH * (row_count - 1))]


def make_cells(rows, left_edges, y, pitch=36):
    """Return the non-empty cells of `rows`, with a bold first row."""
    return [
        make_text(cell, x, y + pitch * index, stroke=2.0 if index else 3.0)
        for index, row in enumerate(rows)
        for cell, x in zip(row, left_edges, strict=True)
        if cell
    ]


def make_grid(xs, ys):
    horizontal = [np.array([[xs[0], y], [xs[-1], y]], float) for y in ys]
    vertical = [np.array([[x, ys[0]], [x, ys[-1]]], float) for x in xs]
    return horizontal, vertical


def analyze(texts, rules=([], []), figures=(), page=PAGE):
    return analyze_layout(texts[::-1], figures, *rules, page)


def get_lines(elements):
    """Return the `TextLine`s of `elements` in reading order."""
    lines = []
    for element in elements:
        if isinstance(element, TableBlock):
            lines += element.lines
        elif not isinstance(element, Figure):
            lines += [line for row in element.rows for line in row.lines]
    return lines


def get_tables(elements):
    return [element for element in elements if isinstance(element, TableBlock)]


def get_output_lines(elements):
    """Return the lines of the plain text output, with a space between cells."""
    lines = []
    for element in elements:
        if isinstance(element, TableBlock):
            lines += [" ".join(filter(None, row)) for row in element.rows]
        elif not isinstance(element, Figure):
            lines += element.text.split("\n")
    return lines
