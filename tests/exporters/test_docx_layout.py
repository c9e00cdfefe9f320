"""The paper, sections, positions and pictures of a Word file, and its invariants for any document."""

import io
import random
import zipfile
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from docx.enum.section import WD_ORIENT, WD_SECTION
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx_building import (
    LEFT,
    RIGHT,
    create_block,
    create_grid,
    create_line,
    create_pages,
    create_photograph,
    create_prose,
    create_seal,
    export_docx,
    list_text_paragraphs,
    open_docx,
    open_page,
)
from lxml import etree
from PIL import Image

from netra_ocr.document import BLOCK_TYPES, Document, Page, format_table_text
from netra_ocr.pages.resolution import estimate_dpi

EMUS_PER_POINT = 12700
# The order of children in ECMA-376's wml.xsd, for the elements that the exporter writes.
SCHEMA_ORDER = {
    "pPr": "pStyle pageBreakBefore widowControl numPr tabs spacing ind jc outlineLvl rPr sectPr",
    "rPr": "rStyle rFonts b bCs w sz szCs highlight vertAlign cs lang",
    "tblPr": "tblStyle tblW tblInd tblBorders tblLayout tblCellMar",
    "tcPr": "tcW gridSpan vMerge tcMar textDirection vAlign",
    "sectPr": "headerReference footerReference footnotePr type pgSz pgMar pgNumType cols",
    "style": "name basedOn next qFormat pPr rPr tblPr",
}


def create_text(text, x, y, block_type="paragraph", anchor="left", **fields):
    return create_block([create_line(text, x, y, anchor=anchor)], block_type, **fields)


def create_running_page(header, number):
    footer = create_text(f"- {number} -", 297, 800, "page_footer", "center", centred=True)
    return [create_text(header, LEFT, 40, "page_header"), create_prose(100, 10), footer]


def get_paper_size(section):
    return round(section.page_width.pt), round(section.page_height.pt)


def move_lines(blocks, move_point):
    for block in blocks:
        for line in block.lines:
            corners = np.array([move_point(x, y) for x, y in np.reshape(line.quad, (4, 2))]).round().astype(int)
            line.quad = tuple(corners.ravel().tolist())
            line.bbox = (*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())
        block.bbox = create_block(block.lines).bbox


def create_random_page(rng):
    """Return blocks that overlap, are out of order, and have been edited, retyped or stripped of their lines."""
    blocks = []
    for _ in range(rng.randrange(12)):
        x = rng.uniform(-20, 500)
        y = rng.uniform(-20, 830)
        words = [rng.choice(["ភាសាខ្មែរ", "word", "word1", "- a", "* b", "12", "ឆ្នាំ", "inter-"]) for _ in range(9)]
        kind = rng.choice(["prose", "prose", "row", "table", "seal", "photograph"])
        if kind == "prose":
            block = create_prose(y, rng.randint(1, 12), x, x + rng.uniform(20, 300), rng.uniform(4, 30), words=words)
        elif kind == "row":
            lines = [create_line(word, x + index * rng.uniform(0, 90), y) for index, word in enumerate(words[:4])]
            block = create_block(lines, separator=rng.choice([" ", "\n", "\t", "\n\n"]))
        elif kind == "table":
            rows = [[rng.choice(["", "a\nb", *words]) for _ in range(3)] for _ in range(3)]
            spans = [(rng.randrange(2), rng.randrange(2), rng.randint(1, 2), 2) for _ in range(rng.randrange(3))]
            block = create_grid(rows, y, [x, x + 9, x + 80, x + 200], ["left", "center", "right"], spans=spans)
            block.header_row_count = rng.randrange(4)
        else:
            block = create_seal(x, y) if kind == "seal" else create_photograph(x, y, x + rng.uniform(5, 400), y + 99)
        if kind in {"prose", "row"}:
            block.type = rng.choice(BLOCK_TYPES)
            block.level = rng.randint(1, 6)
            block.centred = rng.random() < 0.2
            block.right_aligned = rng.random() < 0.2
            block.text += rng.choice(["", "", "", " added", 200 * " added"])
        if rng.random() < 0.15:
            block.lines = []
        if rng.random() < 0.1:
            block.bbox = (0, 0, 0, 0)
        if rng.random() < 0.1 and block.lines:
            block.lines[0] = replace(block.lines[0], quad=rng.choice([8 * (0,), block.lines[0].quad[::-1]]))
        blocks.append(block)
    return blocks


def count_letters(text):
    return Counter(filter(str.isalpha, text))


@pytest.mark.parametrize("seed", range(40))
def test_docx_keeps_all_text_and_is_valid_for_any_blocks(seed):
    document = create_pages(create_random_page(random.Random(seed)))
    archive = zipfile.ZipFile(io.BytesIO(export_docx(document, highlight_low_confidence=seed % 2 == 0)))
    parts = [etree.fromstring(archive.read(name)) for name in archive.namelist() if name.endswith(".xml")]
    expected = "".join(format_table_text(block.rows) or block.text for block in document.blocks)
    assert count_letters("".join(node.text for part in parts for node in part.iter("{*}t"))) == count_letters(expected)
    assert sum("media" in name for name in archive.namelist()) == sum(bool(block.image) for block in document.blocks)

    for node in (node for part in parts for node in part.iter()):
        name = etree.QName(node).localname
        children = [etree.QName(child).localname for child in node]
        values = {etree.QName(key).localname: value for key, value in node.attrib.items()}
        if name in SCHEMA_ORDER:
            assert children == sorted(set(children), key=SCHEMA_ORDER[name].split().index)
        elif name in {"tc", "hdr", "ftr"}:
            assert children[-1] == "p"
        elif name == "tr":
            spans = [cell.xpath("string(*/*[local-name()='gridSpan']/@*)") or 1 for cell in node.findall("{*}tc")]
            assert sum(map(int, spans)) == len(node.getparent().find("{*}tblGrid"))
        elif name in {"spacing", "gridCol", "pgMar", "col", "extent"}:
            assert all(0 <= int(value) for key, value in values.items() if key != "lineRule")


@pytest.mark.parametrize(
    ("width", "height", "dpi", "expected"),
    [
        (2480, 3508, 300, (595, 842)),
        (1700, 2200, 200, (612, 792)),
        (1700, 2200, None, (612, 792)),
        (1200, 1800, 200, (432, 648)),
        (4000, 3000, None, (792, 612)),
        (1080, 2400, None, (595, 842)),
        (400, 200, None, (842, 595)),
        (9000, 20000, 100, (595, 842)),
    ],
)
def test_docx_has_the_source_paper_or_a_standard_one(width, height, dpi, expected):
    page = Page(0, width, height, dpi or estimate_dpi((width, height), (0, 0)))
    (section,) = open_docx(Document([page], [create_text("A line of text", 20, 40)])).sections
    assert get_paper_size(section) == expected
    assert (section.orientation == WD_ORIENT.LANDSCAPE) == (width > height)


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize("skew", [0, 0.05])
def test_docx_keeps_margins_alignment_and_indents(rotation, skew):
    blocks = [
        create_text("Title", 297.5, 90, "heading", "center", centred=True),
        create_prose(130, 6, indent=36),
        create_prose(260, 4, left=LEFT + 50, right=RIGHT - 50),
        create_text("Date", RIGHT, 360, anchor="right", right_aligned=True),
    ]
    width, height = (1684, 1191) if rotation else (1191, 1684)
    factor = np.exp(1j * (np.radians(rotation) + skew))

    def move_point(x, y):
        point = complex(x - 1191 / 2, y - 1684 / 2) * factor
        return point.real + width / 2, point.imag + height / 2

    move_lines(blocks, move_point)
    word_document = open_docx(Document([Page(0, width, height, 144, rotation)], blocks))
    (section,) = word_document.sections
    assert get_paper_size(section) == (595, 842)
    margins = [section.left_margin.pt, section.right_margin.pt, section.top_margin.pt]
    assert margins == pytest.approx([72, 72, 82], abs=3)
    formats = [paragraph.paragraph_format for paragraph in word_document.paragraphs]
    justified = WD_ALIGN_PARAGRAPH.JUSTIFY
    expected = [WD_ALIGN_PARAGRAPH.CENTER, justified, justified, WD_ALIGN_PARAGRAPH.RIGHT]
    assert [item.alignment for item in formats] == expected
    indents = [formats[1].first_line_indent.pt, formats[2].left_indent.pt, formats[2].right_indent.pt]
    assert indents == pytest.approx([36, 50, 50], abs=2)
    assert formats[2].space_before.pt == pytest.approx(260 - 130 - 6 * 18, abs=2)


def test_docx_sets_a_wide_gap_as_a_tab():
    entry = create_block([create_line("Chapter 1", LEFT, 300), create_line("399", RIGHT, 300, anchor="right")])
    paragraph = open_page(create_prose(100, 5), entry).paragraphs[-1]
    assert paragraph.text == "Chapter 1\t399"
    (stop,) = paragraph.paragraph_format.tab_stops
    assert (stop.alignment, stop.position.pt) == (WD_TAB_ALIGNMENT.RIGHT, pytest.approx(RIGHT - LEFT, abs=2))


def test_docx_sets_signature_blocks_side_by_side_and_floats_the_seal():
    signature = create_block([create_line("Minister", 400, 300), create_line("Name", 400, 318)], separator="\n")
    word_document = open_page(create_prose(100, 5), signature, create_seal(360, 290), create_text("Copy", LEFT, 310))
    (table,) = word_document.tables
    assert table.style.name == "Table Layout"
    assert [cell.text for cell in table.rows[0].cells] == ["Copy", "Minister\nName"]
    assert word_document.element.xpath("//wp:anchor/@behindDoc") == ["1"]
    offsets = [int(text) / EMUS_PER_POINT for text in word_document.element.xpath("//wp:posOffset/text()")]
    assert offsets == pytest.approx([360, 290], abs=1)


def test_docx_sets_columns_of_prose_as_a_section():
    columns = [create_prose(130, 20, LEFT, 285), create_prose(130, 20, 310, RIGHT)]
    word_document = open_page(create_text("A title that runs across the two columns of this page", 170, 90), *columns)
    assert [section.start_type for section in word_document.sections][:2] == [
        WD_SECTION.NEW_PAGE,
        WD_SECTION.CONTINUOUS,
    ]
    assert word_document.element.xpath("//w:cols/@w:num") == ["2"]
    assert word_document.element.xpath("//w:br/@w:type") == ["column"]
    assert not word_document.tables


def test_docx_keeps_the_order_of_moved_blocks():
    blocks = [create_text(text, LEFT, y) for text, y in (("third", 200), ("first", 100), ("second", 150))]
    assert [paragraph.text for paragraph in open_page(*blocks).paragraphs] == ["third", "first", "second"]


@pytest.mark.parametrize(("last", "expected"), [(create_prose(200, 5), 46), (create_text("y", LEFT, 200), 346)])
def test_docx_closes_the_gap_of_a_moved_block_but_not_of_a_label(last, expected):
    paragraphs = open_page(create_prose(100, 3), create_prose(500, 3), last).paragraphs
    assert paragraphs[1].paragraph_format.space_before.pt == pytest.approx(expected, abs=2)


def test_docx_sets_a_photograph_inline_at_its_size():
    (shape,) = open_page(create_prose(100, 3), create_photograph(150, 200, 450, 400)).inline_shapes
    assert [shape.width.pt, shape.height.pt] == pytest.approx([300, 200], abs=1)


def test_docx_lightens_a_dark_picture_behind_text():
    data = export_docx(create_pages([create_photograph(50, 50, 545, 300), create_prose(100, 8)]))
    archive = zipfile.ZipFile(io.BytesIO(data))
    (name,) = (name for name in archive.namelist() if "media" in name)
    assert np.array(Image.open(archive.open(name))).min() > 170


def test_docx_makes_a_seal_transparent_when_it_is_over_the_footer():
    data = export_docx(create_pages([*create_running_page("Gazette", 1), create_seal(250, 710)]))
    archive = zipfile.ZipFile(io.BytesIO(data))
    (name,) = (name for name in archive.namelist() if "media" in name)
    alpha = np.array(Image.open(archive.open(name)))[..., 3]
    assert [alpha[110, 110], alpha[110, 6]] == [0, 255]


def test_docx_shares_a_section_between_pages_with_the_same_header_and_consecutive_numbers():
    pages = [create_running_page(*page) for page in (("Gazette", 7), ("Gazette", 8), ("Annex", 9), ("Annex", 1))]
    word_document = open_docx(create_pages(*pages, [create_prose(100, 10)], []))
    sections = word_document.sections
    assert [section.header.paragraphs[0].text for section in sections][:4] == ["Gazette", "Annex", "Annex", ""]
    assert word_document.element.xpath("//w:pgNumType/@w:start") == ["7", "9", "1"]
    assert sections[0].footer._element.xpath("//w:fldSimple/@w:instr") == [" PAGE "]
    assert len(sections) + len(word_document.element.xpath("//w:pageBreakBefore")) == 6
    assert "Gazette" not in "".join(paragraph.text for paragraph in word_document.paragraphs)


def test_docx_keeps_a_header_in_the_body_when_it_is_too_long():
    block = replace(create_prose(100, 30), type="page_header")
    assert [paragraph.text for paragraph in list_text_paragraphs(open_page(block))] == [block.text]


def test_docx_compresses_a_full_page_to_leave_room_for_a_line():
    word_document = open_page(*(create_prose(30 + 80 * index, 4, pitch=20) for index in range(10)))
    (section,) = word_document.sections
    line_height = word_document.styles["Normal"].paragraph_format.line_spacing.pt
    spaces = [paragraph.paragraph_format.space_before for paragraph in word_document.paragraphs]
    height = 40 * line_height + sum(space.pt for space in spaces if space)
    assert line_height >= 18.5
    assert section.top_margin.pt + height + line_height < 842 - section.bottom_margin.pt


def test_docx_keeps_the_font_size_when_edited_text_cannot_fit():
    block = create_prose(100, 5)
    block.text *= 40
    assert open_page(block).styles["Normal"].font.size.pt == 12
