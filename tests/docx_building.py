"""Build pages whose lines have the positions and sizes of typeset text, and open their Word export."""

import io

import docx
from PIL import Image, ImageDraw
from rendering import encode_image

from netra_ocr.document import Block, Document, Page, TextLine, Word, format_table_text
from netra_ocr.exporters import ExportOptions, write
from netra_ocr.exporters.docx.text_metrics import measure_text
from netra_ocr.pages.layout.line_joining import join_wrapped_rows

# Positions are given in points, on an A4 page that has this many pixels for each.
SCALE = 2
LEFT = 72
RIGHT = 523
PROSE = "The committee has examined the report and finds that the accounts of the past year are in order".split()


def to_pixels(*points):
    return tuple(round(SCALE * value) for value in points)


def create_line(text, x, y, size=12, *, anchor="left", right=None, bold=(), low_confidence=(), **fields):
    """Return a line centered at `y`. `right` justifies it; `bold` and `low_confidence` are collections of its words."""
    muol = fields.get("muol", False)
    width = size * measure_text(text, False, muol)
    x0 = x - {"left": 0, "center": width / 2, "right": width}[anchor]
    x0, y0, x1, y1 = to_pixels(x0, y - size / 2, right or x0 + width, y + size / 2)
    words = []
    offset = 0
    for word in text.split():
        offset = text.index(word, offset)
        start = x0 + round(SCALE * size * measure_text(text[:offset], False, muol))
        end = start + round(SCALE * size * measure_text(word, False, muol))
        words.append(Word(word, (start, y0, end, y1), 0.3 if word in low_confidence else 0.99, word in bold))
        offset += len(word)
    quad = (x0, y0, x1, y0, x1, y1, x0, y1)
    return TextLine(text, (x0, y0, x1, y1), 0.99, quad, words=words, font_size=SCALE * size, **fields)


def create_block(lines, block_type="paragraph", separator=None, **fields):
    texts = [line.text for line in lines]
    x0, y0, x1, y1 = zip(*(line.bbox for line in lines), strict=True)
    text = join_wrapped_rows(texts) if separator is None else separator.join(texts)
    return Block(0, block_type, 0, (min(x0), min(y0), max(x1), max(y1)), text, lines, **fields)


def create_prose(y, row_count, left=LEFT, right=RIGHT, size=12, pitch=18, indent=0, words=PROSE):
    """Return a justified paragraph whose last row is short."""
    lines = []
    index = 0
    for row_index in range(row_count):
        x = left + (indent if row_index == 0 else 0)
        is_last = row_index == row_count - 1
        max_width = (right - x) * (0.6 if is_last else 1)
        row = []
        while not row or size * measure_text(" ".join([*row, words[index % len(words)]]), False, False) < max_width:
            row.append(words[index % len(words)])
            index += 1
        lines.append(create_line(" ".join(row), x, y + row_index * pitch, size, right=None if is_last else right))
    return create_block(lines)


def create_grid(rows, y, edges, anchors, pitch=24, inset=6, **fields):
    """Return a table with the column `edges`. With an `inset` of 0, its box is that of its text, as without rules."""
    lines = []
    for row_index, row in enumerate(rows):
        for column_index, text in enumerate(row):
            left, right = edges[column_index : column_index + 2]
            x = {"left": left + 5, "center": (left + right) / 2, "right": right - 5}[anchors[column_index]]
            for line_index, line_text in enumerate(text.splitlines()):
                line_y = y + (row_index + 0.5) * pitch + 14 * line_index
                lines.append(create_line(line_text, x, line_y, anchor=anchors[column_index]))
                lines[-1].cell = (row_index, column_index)
    bbox = to_pixels(edges[0], y, edges[-1], y + pitch * len(rows)) if inset else create_block(lines).bbox
    return Block(0, "table", 0, bbox, format_table_text(rows), lines, rows, **fields)


def create_seal(x, y, side=110):
    image = Image.new("RGB", to_pixels(side, side), (235, 235, 230))
    ImageDraw.Draw(image).ellipse((2, 2, image.width - 3, image.height - 3), outline=(220, 40, 50), width=8)
    return Block(0, "figure", 0, to_pixels(x, y, x + side, y + side), image=encode_image(image, "JPEG"))


def create_photograph(x0, y0, x1, y1):
    image = Image.new("RGB", to_pixels(x1 - x0, y1 - y0), (30, 60, 40))
    return Block(0, "figure", 0, to_pixels(x0, y0, x1, y1), image=encode_image(image, "JPEG"))


def create_pages(*pages):
    """Return a document with an A4 page for each list of blocks."""
    return Document.concatenate(Document([Page(0, 1191, 1684, dpi=72 * SCALE)], list(blocks)) for blocks in pages)


def export_docx(document, **options):
    file = io.BytesIO()
    write(document, ".docx", file, ExportOptions(**options))
    return file.getvalue()


def open_docx(document, **options):
    return docx.Document(io.BytesIO(export_docx(document, **options)))


def open_page(*blocks, **options):
    return open_docx(create_pages(blocks), **options)


def list_text_paragraphs(container):
    return [paragraph for paragraph in container.paragraphs if paragraph.text]
