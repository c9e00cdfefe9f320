"""Highlighting of low-confidence words in HTML."""

import io
import re

from block_building import LINE_GROUPS, create_document, create_table, create_text_block, join_line_groups
from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.document import Word
from netra_ocr.exporters import ExportOptions, write


def lower_confidence(block, *texts):
    for line in block.lines:
        line.words = [Word(text, line.bbox, 0.3 if text in texts else 0.99) for text in line.text.split()]
    return block


def export_body(*blocks, highlight=True):
    file = io.BytesIO()
    write(create_document(*blocks), ".html", file, ExportOptions(highlight_low_confidence=highlight))
    return re.sub("<mark [^>]*>", "[", file.getvalue().decode().split("<main>")[1]).replace("</mark>", "]")


def test_html_highlights_low_confidence_words_only_when_requested():
    blocks = [
        lower_confidence(create_text_block("No. <42> of\nលេខ ៤២"), "<42>", "៤២"),
        lower_confidence(create_text_block("- item two", block_type="list_item"), "-", "two"),
        lower_confidence(create_table([["a", "b c"]]), "c"),
    ]
    body = export_body(*blocks)
    assert "No. [&lt;42&gt;] of<br>លេខ [៤២]" in body
    assert "<li>item [two]</li>" in body
    assert "<td>a</td><td>b [c]</td>" in body
    assert "[" not in export_body(*blocks, highlight=False)


def test_html_highlights_half_of_word_that_continues_in_next_block():
    first = lower_confidence(create_text_block("an inter-"), "inter-")
    second = lower_confidence(create_text_block("national law", continues_previous=True), "law")
    assert "<p>an [inter]national [law]</p>" in export_body(first, second)


def test_html_does_not_highlight_reviewed_line():
    block = lower_confidence(create_text_block("a b"), "a")
    block.lines[0].review = "checked"
    assert "<p>a b</p>" in export_body(block)


@given(LINE_GROUPS, st.booleans())
def test_highlighting_leaves_text_unchanged(groups, is_table):
    block = lower_confidence(join_line_groups(groups, is_table), "inter-", "-", "ខ្មែរ", "a")
    body = export_body(block)
    assert body.count("[ខ្មែរ]") == block.text.count("ខ្មែរ")
    assert re.sub(r"[\[\]]", "", body) == export_body(block, highlight=False)
