"""A page and its document, built together, so that tests of editing do not depend on what a model recognizes."""

import hashlib
import json
from functools import cache

from rendering import PageBuilder, encode_image, load_font

from netra_ocr.document import Block, Document, Page, TextLine, Word, format_table_text

SIZE = (900, 900)
FONT_SIZE = 26
HEADING = "Annual report"
PARAGRAPH = ["The school bought new books", "for the library this year", "and repaired the roof."]
CLOSING = "Thank you for reading."
TABLE = [["Item", "Count Price"], ["Paper and pencils", "12 300"], ["Water", "7 65"]]
PRICE_LIST = [["Rice", "40"], ["Salt", "15"]]
# It is printed between the price list and the closing, and the document lacks it.
MISSED_LINE = "The office opens at nine"
MISSED_BOX = (40, 640, 480, 700)
DOUBTFUL_WORD = "library"


def draw_line(builder, parts, baseline, cell=None):
    """Draw each text of `parts` at its x, and return one line with their words."""
    font = load_font("latin", FONT_SIZE)
    top = baseline - FONT_SIZE
    bottom = baseline + FONT_SIZE // 3
    words = []
    for x, text in parts.items():
        builder.write(text, x, baseline, size=FONT_SIZE)
        for word in text.split():
            box = (round(x), top, round(x + font.getlength(word)), bottom)
            words.append(Word(word, box, 0.3 if word == DOUBTFUL_WORD else 0.99))
            x += font.getlength(f"{word} ")
    left = words[0].bbox[0]
    right = words[-1].bbox[2]
    quad = (left, top, right, top, right, bottom, left, bottom)
    text = " ".join(parts.values())
    return TextLine(text, (left, top, right, bottom), 0.9, quad, cell, words=words, font_size=FONT_SIZE)


def create_block(block_type, lines, separator=" ", **fields):
    lefts, tops, rights, bottoms = zip(*(line.bbox for line in lines), strict=True)
    text = format_table_text(fields["rows"]) if fields else separator.join(line.text for line in lines)
    return Block(0, block_type, 0, (min(lefts), min(tops), max(rights), max(bottoms)), text, lines, **fields)


@cache
def build_report():
    """Return the image and the blocks: a heading, a paragraph, a table, a price list as text, and a closing."""
    builder = PageBuilder(SIZE)
    paragraph = [draw_line(builder, {60: text}, 140 + 45 * index) for index, text in enumerate(PARAGRAPH)]
    table = [
        draw_line(builder, {60: "Item"}, 310, (0, 0)),
        draw_line(builder, {350: "Count", 550: "Price"}, 310, (0, 1)),
        draw_line(builder, {60: "Paper and"}, 360, (1, 0)),
        draw_line(builder, {60: "pencils"}, 400, (1, 0)),
        draw_line(builder, {350: "12", 550: "300"}, 360, (1, 1)),
        draw_line(builder, {60: "Water"}, 450, (2, 0)),
        draw_line(builder, {350: "7", 550: "65"}, 450, (2, 1)),
    ]
    prices = [
        draw_line(builder, {60: name, 350: price}, 540 + 45 * index) for index, (name, price) in enumerate(PRICE_LIST)
    ]
    draw_line(builder, {60: MISSED_LINE}, 680)
    blocks = [
        create_block("heading", [draw_line(builder, {60: HEADING}, 70)]),
        create_block("paragraph", paragraph),
        create_block("table", table, rows=TABLE),
        create_block("paragraph", prices, "\n"),
        create_block("paragraph", [draw_line(builder, {60: CLOSING}, 780)]),
    ]
    return builder.image, blocks


def encode_document(pages):
    """Return the JSON of `pages`, each of which is a `Page` and its blocks."""
    return json.dumps(Document.concatenate(Document([page], blocks) for page, blocks in pages).to_dict()).encode()


@cache
def encode_report():
    """Return the report's document JSON and its scan."""
    image, blocks = build_report()
    scan = encode_image(image)
    page = Page(0, *SIZE, source="report.png", source_sha256=hashlib.sha256(scan).hexdigest())
    return encode_document([(page, blocks)]), scan


def encode_text_pages(pages, confidence=0.5):
    """Return a document JSON without a scan, with a paragraph for each text of each page."""

    def create_paragraph(text, index):
        top = 20 * index
        line = TextLine(text, (0, top, 200, top + 18), confidence, (0, top, 200, top, 200, top + 18, 0, top + 18))
        line.words = [Word(text, line.bbox, confidence)]
        return create_block("paragraph", [line])

    return encode_document(
        (Page(0, *SIZE, source=f"{texts[0]}.png"), [create_paragraph(text, index) for index, text in enumerate(texts)])
        for texts in pages
    )
