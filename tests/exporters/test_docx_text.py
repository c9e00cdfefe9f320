"""The text, fonts, styles, lists, tables and footnotes of a Word file."""

import io
import zipfile
from dataclasses import replace

import pytest
from block_building import create_document, create_table, create_text_block
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_COLOR_INDEX
from docx_building import (
    LEFT,
    create_block,
    create_grid,
    create_line,
    create_pages,
    create_prose,
    create_seal,
    export_docx,
    list_text_paragraphs,
    open_docx,
    open_page,
)
from lxml import etree
from PIL import Image
from rendering import KHMER, encode_image, load_font

from netra_ocr.document import Block, Document
from netra_ocr.errors import DocumentError
from netra_ocr.exporters.docx.text_metrics import get_khmer_width_factor, measure_text

MARKUP_STRINGS = [
    "<script>alert(1)</script>",
    "*a* _b_ `c`",
    "# no heading",
    "a | b",
    "=1+1",
    "1. x",
    "&amp; [a](b) \\",
]
NESTED_ITEMS = [("១. one", 1), ("- two", 2), ("a) three", 3), ("- four", 2), ("២. five", 1), ("• six", 4)]
TABLE_ROWS = [["Name", "Amount", ""], ["", "USD", "KHR"], ["- a\n- b", "1", "2"]]
TABLE_SPANS = [(0, 0, 2, 1), (0, 1, 1, 2)]


def read_part(data, name):
    return zipfile.ZipFile(io.BytesIO(data)).read(f"word/{name}.xml").decode()


def list_footnote_texts(data):
    footnotes = etree.fromstring(read_part(data, "footnotes").encode())
    return [text for footnote in footnotes if (text := "".join(footnote.itertext()))]


def create_footnote(text, y=760):
    return create_block([create_line(text, LEFT, y, 9)], "footnote")


@pytest.mark.parametrize("text", MARKUP_STRINGS)
def test_docx_escapes_markup(text):
    blocks = [create_text_block(text, block_type="heading"), create_text_block(text), create_table([[text]])]
    word_document = open_docx(create_document(*blocks))
    assert [node.text for node in word_document.element.iter("{*}t")] == 3 * [text]
    assert word_document.core_properties.title == text


def test_docx_replaces_characters_that_xml_cannot_hold():
    assert open_docx(create_document(create_text_block("a\x00b\ud800c"))).paragraphs[0].text == "a\ufffdb\ufffdc"


def test_docx_keeps_hard_breaks_and_heading_levels():
    headings = [create_text_block("a\nb", block_type="heading", level=level) for level in range(1, 7)]
    word_document = open_docx(create_document(*headings))
    expected = [(f"Heading {level}", "a\nb") for level in range(1, 7)]
    assert [(paragraph.style.name, paragraph.text) for paragraph in word_document.paragraphs] == expected
    assert word_document.core_properties.title == "a b"


def test_docx_marks_only_khmer_runs_as_complex_script():
    data = create_pages([create_block([create_line("ភាសាខ្មែរ OCR ១២", LEFT, 100)])])
    (paragraph,) = open_docx(data).paragraphs
    runs = [(run.text, bool(run.font.complex_script)) for run in paragraph.runs]
    assert runs == [("ភាសាខ្មែរ ", True), ("OCR ", False), ("១២", True)]


def test_docx_has_khmer_settings_and_no_compatibility_mode():
    data = export_docx(create_document(create_text_block("ចំណងជើង", block_type="heading")), khmer_font='A "B" & C')
    styles = read_part(data, "styles")
    assert all(setting in styles for setting in ('w:cs="A &quot;B&quot; &amp; C"', "<w:szCs", "<w:bCs", '"km-KH"'))
    assert "Siemreap" not in styles
    assert not any(setting in styles + read_part(data, "document") for setting in ("w:cstheme", "<w:rtl", "<w:bidi"))
    assert 'office/word" w:val="15"' in read_part(data, "settings")


def test_docx_styles_have_the_measured_sizes_and_muol():
    heading = create_block([create_line("សេចក្តីជូនដំណឹង", 300, 100, 16, anchor="center", muol=True)], "heading")
    word_document = open_page(heading, create_prose(140, 4, size=10), create_prose(240, 3, size=10.2))
    assert word_document.styles["Heading 1"].font.size.pt == pytest.approx(16, abs=0.5)
    assert word_document.styles["Heading 1"].element.xpath(".//w:rFonts/@w:cs") == ["Khmer OS Muol Light"]
    assert word_document.styles["Normal"].font.size.pt == pytest.approx(10, abs=0.5)
    assert not word_document.element.xpath("//w:r//w:sz | //w:r//w:rFonts")


def test_docx_estimates_sizes_and_emboldens_headings_when_typography_is_missing():
    blocks = [create_block([create_line("A larger title", LEFT, 90, 20)], "heading"), create_prose(140, 4, size=10)]
    for block in blocks:
        block.lines = [replace(line, words=[], font_size=0) for line in block.lines]
    styles = open_page(*blocks).styles
    assert styles["Heading 1"].font.cs_bold
    assert [styles[name].font.size.pt for name in ("Heading 1", "Normal")] == pytest.approx([20, 10], rel=0.1)


def test_docx_keeps_bold_words():
    (paragraph,) = open_page(create_block([create_line("one two three four", LEFT, 100, bold=["two"])])).paragraphs
    assert [(run.text, run.font.cs_bold) for run in paragraph.runs] == [
        ("one ", None),
        ("two ", True),
        ("three four", None),
    ]


@pytest.mark.parametrize(
    ("option", "review", "edit", "expected"),
    [(True, None, "", ["42"]), (True, None, " more", ["42"]), (True, "checked", "", []), (False, None, "", [])],
)
def test_docx_highlights_unchecked_low_confidence_words(option, review, edit, expected):
    block = create_block([create_line("No. 42 of 2021", LEFT, 100, low_confidence=["42"], review=review)])
    block.text += edit
    (paragraph,) = open_page(block, highlight_low_confidence=option).paragraphs
    assert [run.text for run in paragraph.runs if run.font.highlight_color == WD_COLOR_INDEX.YELLOW] == expected
    assert paragraph.text == block.text


def test_docx_nests_list_items_and_keeps_printed_markers():
    items = [
        create_block([create_line(text, LEFT + 20 * (level - 1), 100 + 20 * index)], "list_item", level=level)
        for index, (text, level) in enumerate(NESTED_ITEMS)
    ]
    word_document = open_page(*items, create_prose(300, 3))
    paragraphs = word_document.paragraphs[:-1]
    assert [paragraph.text for paragraph in paragraphs] == ["១. one", "two", "a) three", "four", "២. five", "six"]
    assert [paragraph.style.name for paragraph in paragraphs] == 3 * ["List Paragraph", "List Bullet"]
    formats = [paragraph.paragraph_format for paragraph in paragraphs]
    starts = [((item.left_indent or 0) + (item.first_line_indent or 0)) / 12700 for item in formats]
    assert starts == pytest.approx([0, 20, 40, 20, 0, 60], abs=1)
    assert word_document.element.xpath("//w:ilvl/@w:val") == ["1", "1", "3"]
    numbering = word_document.part.numbering_part.element
    bullets = [
        numbering.xpath(f'w:abstractNum[@w:abstractNumId="{list_id}"]/w:lvl[4]/w:lvlText/@w:val')
        for list_id in word_document.element.xpath("//w:numId/@w:val")
    ]
    assert bullets == [["-"], ["-"], ["•"]]


def test_docx_merges_cells_repeats_header_rows_and_keeps_hard_breaks_in_cells():
    (table,) = open_docx(create_document(create_table(TABLE_ROWS, spans=TABLE_SPANS, header_row_count=2))).tables
    assert [[cell.text for cell in row.cells] for row in table.rows] == [
        ["Name", "Amount", "Amount"],
        ["Name", "USD", "KHR"],
        ["- a\n- b", "1", "2"],
    ]
    assert [bool(row._tr.xpath("w:trPr/w:tblHeader")) for row in table.rows] == [True, True, False]
    runs = [row.cells[1].paragraphs[0].runs[0] for row in table.rows]
    style_is_bold = table.cell(0, 0).paragraphs[0].style.font.cs_bold
    assert [style_is_bold if run.font.cs_bold is None else run.font.cs_bold for run in runs] == [True, True, False]


@pytest.mark.parametrize(("inset", "style"), [(6, "Table Grid"), (0, "Table Plain")])
def test_docx_keeps_column_widths_alignment_and_ruling(inset, style):
    rows = [["Books", "1", "1,250"], ["Repairs to the library roof", "120", "48,000"], ["Water", "12", "9"]]
    (table,) = open_page(create_grid(rows, 100, [100, 300, 360, 460], ["left", "center", "right"], inset=inset)).tables
    assert table.style.name == style
    assert sum(column.width.pt for column in table.columns) == pytest.approx(360, abs=2)
    assert table.columns[0].width.pt > 140
    alignments = [cell.paragraphs[0].alignment for cell in table.rows[0].cells]
    assert alignments == [None, WD_ALIGN_PARAGRAPH.CENTER, WD_ALIGN_PARAGRAPH.RIGHT]


def test_docx_splits_a_table_that_is_too_wide_for_word():
    texts = [str(index) for index in range(70)]
    tables = open_page(Block(0, "table", 0, (100, 100, 1000, 200), rows=[texts])).tables
    assert [[cell.text for cell in table.rows[0].cells] for table in tables] == [texts[:63], texts[63:]]


def test_docx_numbers_consecutive_footnotes_at_their_references():
    body = create_block([create_line("As the law7 says in Article 8, and the decree8.", LEFT, 100)])
    data = export_docx(create_pages([body, create_footnote("7 First note"), create_footnote("8 Second note", 775)]))
    content = etree.fromstring(read_part(data, "document").encode()).iter("{*}t", "{*}footnoteReference")
    assert "".join(node.text or "^" for node in content) == "As the law^ says in Article 8, and the decree^."
    assert '<w:numStart w:val="7"/>' in read_part(data, "document")
    assert list_footnote_texts(data) == [" First note", " Second note"]
    assert read_part(data, "footnotes").count("<w:footnoteRef/>") == 2


@pytest.mark.parametrize("body_text", ["No mark", "A mark(១)", "Two(១) marks(១)"])
def test_docx_keeps_the_printed_marks_of_other_footnotes(body_text):
    document = create_pages([create_block([create_line(body_text, LEFT, 100)]), create_footnote("(១) ចំណាំ")])
    word_document = open_docx(document)
    assert word_document.paragraphs[0].text.replace("\u200b", "") == body_text
    assert word_document.element.xpath("//w:footnoteReference/@w:customMarkFollows") == ["1"]
    assert list_footnote_texts(export_docx(document)) == ["(១) ចំណាំ"]


def test_docx_keeps_a_footnote_in_the_body_when_a_seal_is_beside_it():
    paragraphs = list_text_paragraphs(open_page(create_prose(100, 3), create_footnote("1 Note"), create_seal(450, 700)))
    assert (paragraphs[-1].style.name, paragraphs[-1].text) == ("footnote text", "1 Note")


def test_docx_has_a_blank_page_when_document_is_empty():
    assert [paragraph.text for paragraph in open_docx(Document()).paragraphs] == ["", ""]


def test_docx_names_the_figure_when_its_image_is_corrupt():
    with pytest.raises(DocumentError, match="figure 0"):
        open_page(Block(0, "figure", 0, (0, 0, 99, 99), image=b"not a JPEG"))


def test_docx_rejects_figure_when_its_format_is_not_an_input_format():
    image = encode_image(Image.new("RGB", (99, 99)), "PCX")
    with pytest.raises(DocumentError, match="figure 0.*not an image"):
        open_page(Block(0, "figure", 0, (0, 0, 99, 99), image=image))


@pytest.mark.parametrize("font_name", ["khmer", "muol", "battambang"])
def test_measure_text_agrees_with_the_shaped_font(font_name):
    font = load_font(font_name, 200)
    factor = get_khmer_width_factor(font.getname()[0])
    for text in KHMER:
        expected = font.getlength(text) / 200
        assert measure_text(text, False, font_name == "muol", factor) == pytest.approx(expected, rel=0.025), text


def test_docx_sets_a_wider_khmer_font_smaller():
    block = create_prose(100, 5, words=KHMER)
    sizes = [open_page(block, khmer_font=name).styles["Normal"].font.size.pt for name in ("Siemreap", "Khmer OS")]
    assert sizes[1] == pytest.approx(sizes[0] / 1.13, abs=0.5)
