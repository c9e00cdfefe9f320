"""Hard breaks, rejoined words, nested lists, footnotes, header rows, alignment and heading levels in each format."""

import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from block_building import create_document, create_table, create_text_block
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pdf_building import create_document as create_pdf_document
from pdf_building import create_pdf, export_pdf, extract_texts, find_text_box, format_text, render_pages, serialize_pdf

from netra_ocr.document import BLOCK_TYPES
from netra_ocr.exporters import write
from netra_ocr.exporters.overlay import draw_overlay

MARKUP_LINES = st.text("ab1ក .)-+=*_#>|`~<[]()!&;\\:", min_size=1).map(lambda text: " ".join(text.split())).filter(bool)
NESTED_ITEMS = [("១. one", 1), ("- two", 2), ("a) three", 3), ("- four", 2), ("២. five", 1), ("- six", 4)]
TABLE_ROWS = [["Name", "Amount", ""], ["", "USD", "KHR"], ["- a\n- b", "1", "2"]]
TABLE_SPANS = [(0, 0, 2, 1), (0, 1, 1, 2)]


def export_bytes(extension, *blocks):
    file = io.BytesIO()
    write(create_document(*blocks), extension, file)
    return file.getvalue()


def render_body(extension, *blocks):
    """Return the element tree of the HTML export, or of the rendered Markdown export."""
    markup = export_bytes(extension, *blocks).decode()
    if extension == ".md":
        markup = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markup)
    else:
        markup = markup[markup.index("<main>") : markup.index("</html>")]
    return ElementTree.fromstring("<body>" + re.sub(r"<br ?/?>\n?", "<br/>", markup) + "</body>")


def get_hard_lines(element):
    assert all(child.tag == "br" for child in element)
    return [element.text, *(child.tail for child in element)]


def list_item_depths(element, depth=0):
    items = []
    for child in element:
        if child.tag == "li":
            items.append((next(filter(str.strip, child.itertext())), depth))
        items += list_item_depths(child, depth + 1 if child.tag == "li" else depth)
    return items


def create_list(items):
    return [create_text_block(text, block_type="list_item", level=level) for text, level in items]


@pytest.mark.parametrize("extension", [".md", ".html"])
@given(lines=st.lists(MARKUP_LINES, min_size=1, max_size=4))
@example(lines=["a", "# b", "- c", "1. d", "> e", "===", "f|g", ":-", "h\\"])
@example(lines=["a|b", ":-"])
def test_export_keeps_text_and_hard_breaks_in_every_block_type(extension, lines):
    text = "\n".join(lines)
    body = render_body(
        extension,
        create_text_block(text),
        create_text_block(text, block_type="heading", level=6),
        create_text_block(f"• {text}", block_type="list_item"),
        create_text_block(text, block_type="footnote"),
        create_table([[text], [text]], header_row_count=1),
    )
    for tag in ("p", "h6", "li", "small" if extension == ".md" else "aside", "th", "td"):
        assert get_hard_lines(body.find(f".//{tag}")) == lines, tag


@pytest.mark.parametrize("extension", [".md", ".html"])
def test_export_nests_lists_and_keeps_printed_numbers(extension):
    expected = [("១. one", 0), ("two", 1), ("a) three", 2), ("four", 1), ("២. five", 0), ("six", 1)]
    assert list_item_depths(render_body(extension, *create_list(NESTED_ITEMS))) == expected


@pytest.mark.parametrize("extension", [".md", ".html"])
@given(items=st.lists(st.tuples(st.sampled_from(["- a\n# b", "7. a\n- b"]), st.integers(1, 6)), max_size=8))
def test_export_keeps_every_list_item_for_any_levels(extension, items):
    body = render_body(extension, *create_list(items))
    assert "".join("".join(body.itertext()).split()) == "".join("".join(t.removeprefix("- ") for t, _ in items).split())
    assert len(body.findall(".//br")) == len(items)


@pytest.mark.parametrize("extension", [".md", ".html"])
def test_export_keeps_heading_levels_and_right_alignment(extension):
    headings = [create_text_block("a\nb", block_type="heading", level=level) for level in range(1, 7)]
    body = render_body(extension, *headings, create_text_block("*date*", right_aligned=True))
    assert [node.tag for node in body.iter() if node.tag.startswith("h")] == ["h1", "h2", "h3", "h4", "h5", "h6"]
    assert body.find(".//div[@align='right']/p" if extension == ".md" else ".//p[@class='right']").text == "*date*"


@pytest.mark.parametrize(("header_row_count", "thead_row_count", "th_count"), [(0, 0, 0), (1, 0, 2), (2, 2, 4)])
def test_html_puts_header_rows_in_thead_unless_a_rowspan_leaves_it(header_row_count, thead_row_count, th_count):
    body = render_body(".html", create_table(TABLE_ROWS, spans=TABLE_SPANS, header_row_count=header_row_count))
    assert len(body.findall(".//thead/tr")) == thead_row_count
    assert len(body.findall(".//tbody/tr")) == 3 - thead_row_count
    assert len(body.findall(".//th")) == th_count


@pytest.mark.parametrize(
    ("header_row_count", "header", "bold"),
    [(0, ["Name", "Amount"], []), (1, ["Name", "Amount"], []), (2, ["Name", "Amount"], ["USD", "KHR"])],
)
def test_markdown_has_first_row_as_header_and_further_header_rows_in_bold(header_row_count, header, bold):
    body = render_body(".md", create_table(TABLE_ROWS, header_row_count=header_row_count))
    assert [cell.text for cell in body.iter("th") if cell.text] == header
    assert [node.text for node in body.iter("strong")] == bold
    assert "".join(body.itertext()).split() == ["Name", "Amount", "USD", "KHR", "-", "a-", "b", "1", "2"]


@pytest.mark.parametrize("block_type", BLOCK_TYPES)
def test_draw_overlay_marks_hard_break_for_every_block_type(block_type):
    page_image = np.full((400, 420, 3), 255, np.uint8)
    soft, hard = (
        np.array(draw_overlay(page_image, [create_text_block(text, ["a", "b"], block_type)]))
        for text in ("a b", "a\nb")
    )
    assert np.argwhere(soft != hard)[:, :2].mean(axis=0) == pytest.approx([104, 280], abs=2)


@pytest.mark.slow
@pytest.mark.parametrize("is_table", [False, True])
@pytest.mark.parametrize("is_embedded", [False, True])
def test_pdf_search_finds_rejoined_word(is_embedded, is_table):
    line_texts = ["This is the text of an inter-", "national law on the Khmer-", "language press", "Phnom Penh"]
    text = "This is the text of an international law on the Khmer-language press\nPhnom Penh"
    block = create_table([[text]], {(0, 0): line_texts}) if is_table else create_text_block(text, line_texts)
    content = b"".join(format_text(line_text, y=300 - 24 * index) for index, line_text in enumerate(line_texts))
    source = serialize_pdf(create_pdf(content))
    for line in block.lines:
        line.embedded = is_embedded
    document = create_pdf_document(source)
    document.blocks = [block]

    output = export_pdf(document)
    for extracted_text in extract_texts(output):
        assert "".join(extracted_text.split()) == "".join(document.text.split())
        assert "international" in extracted_text.split()
    _, bottom, right, top = find_text_box(output, "international")
    assert [bottom, right, top] == pytest.approx([296, 280, 314], abs=3)
    assert render_pages(output) == render_pages(source)
