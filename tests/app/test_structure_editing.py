"""Edits keep a block's hard breaks, rejoined words and structure fields."""

import json
from dataclasses import replace

import pytest
from block_building import (
    LINE_GROUPS,
    LINE_TEXTS,
    create_document,
    create_table,
    create_text_block,
    join_line_groups,
)
from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.app.block_editing import TEXT_TYPES, set_block_type, set_cell_text, set_line_text
from netra_ocr.document import Document
from netra_ocr.exporters.line_alignment import align_block, align_lines

TEXT = "Name: Dara\nan international law\nEnd"
PRINTED_LINES = ["Name: Dara", "an inter-", "national law", "End"]


def reload_block(block):
    return Document.from_dict(json.loads(json.dumps(create_document(block).to_dict()))).blocks[0]


@given(LINE_GROUPS, st.booleans())
def test_set_line_text_keeps_block_text_when_line_is_set_to_its_own_text(groups, is_table):
    block = reload_block(join_line_groups(groups, is_table))
    for index, line in enumerate(block.lines):
        confirmed = set_line_text(block, index, line.text)
        assert (confirmed.text, confirmed.rows) == (block.text, block.rows)


@given(LINE_GROUPS, st.booleans(), st.lists(st.tuples(st.integers(0, 9), LINE_TEXTS), max_size=4))
def test_set_line_text_keeps_hard_breaks_for_any_corrections(groups, is_table, edits):
    block = reload_block(join_line_groups(groups, is_table))
    expected = [aligned.has_hard_break for aligned in align_block(block)]
    for index, text in edits:
        block = set_line_text(block, index % len(block.lines), text)
    assert [aligned.has_hard_break for aligned in align_block(block)] == expected


@given(LINE_GROUPS, st.lists(st.tuples(st.integers(0, 9), LINE_TEXTS | st.just("")), max_size=6))
def test_set_line_text_keeps_text_consistent_with_lines(groups, edits):
    block = join_line_groups(groups)
    for index, text in edits:
        block = set_line_text(block, index % len(block.lines), text)
        assert align_lines(block.text, block.lines) is not None
        assert "\n\n" not in block.text
        assert block.text == block.text.strip()


@pytest.mark.parametrize("is_table", [False, True])
@pytest.mark.parametrize(
    ("index", "new_text", "expected"),
    [
        (0, "Name: Sokha", "Name: Sokha\nan international law\nEnd"),
        (1, "the inter-", "Name: Dara\nthe international law\nEnd"),
        (1, "a multi-", "Name: Dara\na multinational law\nEnd"),
        (1, "a new", "Name: Dara\na new national law\nEnd"),
        (2, "im law", "Name: Dara\nan interim law\nEnd"),
        (2, "2020 law", "Name: Dara\nan inter-2020 law\nEnd"),
        (2, "", "Name: Dara\nan inter-\nEnd"),
        (0, "", "an international law\nEnd"),
    ],
)
def test_set_line_text_changes_only_that_line(is_table, index, new_text, expected):
    if is_table:
        table = set_line_text(reload_block(create_table([[TEXT, "x"]], {(0, 0): PRINTED_LINES})), index, new_text)
        assert table.rows == [[expected, "x"]]
        assert table.text == expected.replace("\n", " ") + "\tx"
    else:
        block = reload_block(create_text_block(TEXT, PRINTED_LINES))
        assert set_line_text(block, index, new_text).text == expected


@pytest.mark.parametrize(
    ("text", "line_texts", "new_text", "expected"),
    [
        ("ខ្មែរ ភាសា", ["ខ្មែរ", "ភាសា"], "ក", "ក ភាសា"),
        ("A ភាសា", ["A", "ភាសា"], "ក", "កភាសា"),
        ("1nter-national", ["1nter-", "national"], "inter-", "international"),
        ("123", ["1 2 3"], "1 2 4 5", "1245"),
        ("SOKDA", ["S O K D A"], "SOK DA", "SOK DA"),
        ("one\ntwo, edited", ["one", "two"], "1", "1\ntwo, edited"),
        ("edited", ["one", "two"], "1", "1 two"),
        ("edited", ["one", "two"], "one", "edited"),
    ],
)
def test_set_line_text_joins_corrected_first_line(text, line_texts, new_text, expected):
    assert set_line_text(create_text_block(text, line_texts), 0, new_text).text == expected


def test_set_line_text_restores_hard_breaks_when_emptied_line_is_filled():
    emptied = reload_block(set_line_text(create_text_block("a\nb\nc"), 1, ""))
    assert emptied.text == "a\nc"
    assert set_line_text(emptied, 1, "x").text == "a\nx\nc"


def test_set_cell_text_keeps_hard_breaks_in_other_cells():
    table = set_cell_text(create_table([["- a\n- b", ""]]), 0, 1, "c")
    assert table.rows == [["- a\n- b", "c"]]
    assert table.text == "- a - b\tc"


@pytest.mark.parametrize("block_type", TEXT_TYPES)
@pytest.mark.parametrize(
    ("block", "expected_text"),
    [
        (create_text_block("a\nb", block_type="heading", level=5, right_aligned=True), "a\nb"),
        (create_text_block("- a", block_type="list_item", level=3, continues_previous=True), "- a"),
        (create_table([["a", "b"], ["", ""], ["- c\n- d", ""]], header_row_count=2), "a b\n- c\n- d"),
    ],
)
def test_set_block_type_keeps_fields_valid(block, expected_text, block_type):
    retyped = set_block_type(block, block_type)
    assert reload_block(retyped) == retyped
    assert (retyped.text, retyped.right_aligned) == (expected_text, block.right_aligned)
    assert align_lines(retyped.text, retyped.lines) is not None
    expected = (block.level, block.continues_previous) if block_type == block.type else (1, False)
    assert (retyped.level, retyped.continues_previous) == expected


@pytest.mark.parametrize(("index", "final_text"), [(0, "Name: Sokha"), (1, "the inter-"), (2, "national code")])
def test_line_edit_keeps_structure_when_half_typed_text_was_autosaved(create_client, tmp_path, index, final_text):
    (tmp_path / "a.json").write_text(json.dumps(create_document(create_text_block(TEXT, PRINTED_LINES)).to_dict()))
    client = create_client()
    client.add_file("a.json")
    for text in ("", final_text[:2], final_text):
        assert "error" not in client.send_request("line", block=0, line=index, text=text, edit_id="one")
    expected = TEXT.replace(PRINTED_LINES[index].removesuffix("-"), final_text.removesuffix("-"))
    assert client.find_block("paragraph")["text"] == expected
    assert client.send_request("undo")["blocks"][0]["text"] == TEXT


def test_storage_keeps_structure_fields_after_restart(create_client, tmp_path):
    document = create_document(
        create_text_block(TEXT, PRINTED_LINES, right_aligned=True),
        create_text_block("- a", block_type="list_item", level=3, continues_previous=True),
        create_table([["a"], ["- b\n- c"]], header_row_count=1),
    )
    (tmp_path / "a.json").write_text(json.dumps(document.to_dict()))
    client = create_client()
    assert "footnote" in client.add_file("a.json")["types"]
    client.send_request("type", block=0, type="footnote")
    client.sessions.stop()
    restored = Document.from_dict(json.loads(create_client().download("json")))
    assert restored.blocks == [replace(document.blocks[0], type="footnote"), *document.blocks[1:]]
