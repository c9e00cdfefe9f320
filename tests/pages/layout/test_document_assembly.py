"""Heading levels and continuation across the pages of a document."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from layout_pages import PROSE
from PIL import Image, ImageDraw, ImageFont

from netra_ocr.document import Block, Document, Page, TextLine
from netra_ocr.pages.layout.document_assembly import assemble_document
from netra_ocr.pages.layout.headings import get_page_level

DIVISIONS = ["គន្ថីទី ១", "មាតិកាទី ២", "ជំពូកទី ៣", "ផ្នែកទី ១", "កថាភាគទី ២", "មាត្រា ១២.-"]
HEADER = ["Item", "Price"]


def make_page(index, *blocks):
    return Document([Page(0, 1000, 1400, source="a.pdf", source_page=index)], list(blocks))


def make_heading(text, is_centered=False):
    line = TextLine(text, (100, 100, 400, 124), 1.0, ())
    return Block(0, "heading", 0, line.bbox, text, [line], level=get_page_level(text, is_centered))


def make_block(text, row_ranges=((100, 900), (100, 900)), block_type="paragraph", **fields):
    lines = [TextLine(text, (x0, 30 * row, x1, 30 * row + 24), 1.0, ()) for row, (x0, x1) in enumerate(row_ranges)]
    return Block(0, block_type, 0, (100, 0, 900, 60), text, lines, **fields)


def make_table(rows, left_edges=(100, 700), y=100):
    lines = [
        TextLine(cell, (x, y + 30 * row, x + 80, y + 30 * row + 24), 1.0, (), (row, column))
        for row, cells in enumerate(rows)
        for column, (cell, x) in enumerate(zip(cells, left_edges, strict=True))
    ]
    bbox = (left_edges[0], y, left_edges[-1] + 80, y + 30 * len(rows))
    return Block(0, "table", 0, bbox, "cells of a table", lines, rows, header_row_count=1)


def get_levels(headings):
    pages = [make_page(index, heading) for index, heading in enumerate(headings)]
    return [block.level for block in assemble_document(pages).blocks]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=20))
def test_assemble_document_gives_divisions_consecutive_levels(ranks):
    expected = [sorted(set(ranks)).index(rank) + 1 for rank in ranks]
    assert get_levels([make_heading(DIVISIONS[rank]) for rank in ranks]) == expected


@given(
    st.lists(
        st.tuples(st.sampled_from([*DIVISIONS, "Notes", "2 Data", "2.1 Data", "References"]), st.booleans()), min_size=1
    )
)
def test_assemble_document_leaves_no_gap_in_heading_levels(headings):
    levels = set(get_levels([make_heading(*heading) for heading in headings]))
    assert levels == set(range(1, len(levels) + 1))
    assert max(levels) <= 6


def test_assemble_document_ranks_titles_names_and_outline_numbers():
    headings = [("A Report", True), ("Chapter 1", True), ("Water", True), ("1.1 Wells", False), ("Depth", False)]
    headings += [("Chapter 2", True), ("References", True)]
    assert get_levels([make_heading(*heading) for heading in headings]) == [1, 2, 2, 3, 4, 2, 2]


@pytest.mark.parametrize("texts", [["ក. ទឹក", "១. ដី", "ខ. ទឹក"], ["1. Water", "a) Wells", "2. Land"]])
def test_assemble_document_ranks_letters_and_numbers_by_first_occurrence(texts):
    assert get_levels(map(make_heading, texts)) == [1, 2, 1]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (make_block("ends with the"), make_block("next word."), True),
        (make_block("ប្រជាជន"), make_block("ខ្មែរ ។", [(100, 200)]), True),
        (make_block("ends here."), make_block("Another starts."), False),
        (make_block("ប្រជាជន ។"), make_block("ខ្មែរ ។"), False),
        (make_block("a short row", [(100, 900), (100, 400)]), make_block("Another starts."), False),
        (make_block("ends with the"), make_block("Indented.", [(140, 900), (100, 900)]), False),
        (make_block("ends with the"), make_block("1. An item", block_type="list_item"), False),
        (make_block("ends with the"), make_heading("Article 2"), False),
        (make_table([HEADER, ["Rice", "4"]]), make_table([HEADER, ["Salt", "9"]], (140, 740)), True),
        (make_table([HEADER, ["Rice", "4"]]), make_table([["Tea", "7"], ["Salt", "9"]]), True),
        (make_table([HEADER, ["Rice", "4"]]), make_table([["Name", "Age"], ["Salt", "9"]]), False),
        (make_table([HEADER, ["Rice", "4"]]), make_table([["Tea", "7"], ["Salt", "9"]], (100, 300)), False),
    ],
)
def test_assemble_document_links_blocks_across_pages(first, second, expected):
    pages = [
        make_page(0, first, make_block("1 A note.", block_type="footnote"), make_block("4", block_type="page_footer")),
        make_page(1, make_block("Annual report", block_type="page_header"), second),
    ]
    assert [block.continues_previous for block in assemble_document(pages).blocks] == [False] * 4 + [expected]
    assert not second.continues_previous


def test_assemble_document_links_nothing_when_a_page_is_skipped():
    pages = [make_page(0, make_block("ends with the")), make_page(2, make_block("next word."))]
    assert not assemble_document(pages).blocks[1].continues_previous


def test_assemble_document_continues_a_list_item():
    item = make_block("a. ends with the", block_type="list_item", level=2)
    block = assemble_document([make_page(0, item), make_page(1, make_block("next word."))]).blocks[1]
    assert (block.type, block.level, block.continues_previous) == ("list_item", 2, True)


@pytest.mark.parametrize(("first_y", "expected"), [(900, True), (100, False)])
def test_assemble_document_links_a_table_in_the_next_column(first_y, expected):
    tables = [make_table([HEADER, ["Rice", "4"]], (100, 350), first_y), make_table([HEADER, ["Tea", "7"]], (550, 800))]
    assert assemble_document([make_page(0, *tables)]).blocks[1].continues_previous == expected


@pytest.mark.parametrize(("indent", "expected"), [(0, True), (40, False)])
def test_assemble_document_measures_indents_when_page_is_rotated(indent, expected):
    page = make_page(1, make_block("next word.", [(100 + indent, 900), (100, 900)]))
    page.pages[0] = replace(page.pages[0], width=1400, height=1000, rotation=90)
    for line in page.blocks[0].lines:
        x0, y0, x1, y1 = line.bbox
        line.bbox = (1400 - y1, x0, 1400 - y0, x1)
    assert assemble_document([make_page(0, make_block("ends with the")), page]).blocks[1].continues_previous == expected


def render_pages():
    """Return two pages of a law, with a paragraph that continues on the second."""
    font = ImageFont.load_default(26)
    row = PROSE[:76]
    paragraph = [row] * 5 + ["before the next one."]
    pages = []
    for rows in (
        ["Chapter 1", "Article 1", *paragraph, "Article 2", *[row] * 6],
        [*paragraph, "Article 3", *paragraph],
    ):
        image = Image.new("RGB", (1100, 900), "white")
        y = 100
        for text in rows:
            is_heading = text[0].isupper()
            y += 60 if is_heading else 38
            x = 480 if text.startswith("Chapter") else 100
            ImageDraw.Draw(image).text((x, y), text, "black", font, stroke_width=0.6 if is_heading else 0)
        pages.append(image)
    return pages


def get_structure(data):
    return [(block.get("level"), block["continues_previous"]) for block in data["blocks"]]


@pytest.mark.slow
def test_document_structure_is_the_same_in_python_and_the_cli(ocr, run_cli, tmp_path):
    first, second = render_pages()
    first.save(tmp_path / "law.tiff", save_all=True, append_images=[second])
    first.save(tmp_path / "1.png")
    second.save(tmp_path / "2.png")
    expected = [
        (1, False),
        (2, False),
        (None, False),
        (2, False),
        (None, False),
        (None, True),
        (2, False),
        (None, False),
    ]
    assert get_structure(ocr.process_document(tmp_path / "law.tiff").to_dict()) == expected

    run_cli("read", tmp_path / "law.tiff", "-o", tmp_path / "output", "--format", "json")
    assert get_structure(json.loads((tmp_path / "output" / "law.json").read_text("utf-8"))) == expected
    run_cli("read", tmp_path / "1.png", tmp_path / "2.png", "-o", tmp_path / "law.json")
    data = json.loads((tmp_path / "law.json").read_text("utf-8"))
    assert get_structure(data) == expected

    data["blocks"][0]["level"] = 5
    (tmp_path / "law.json").write_text(json.dumps(data), "utf-8")
    run_cli("read", tmp_path / "law.json", "-o", tmp_path / "copy.json")
    assert get_structure(json.loads((tmp_path / "copy.json").read_text("utf-8"))) == get_structure(data)
