"""Structural edits of tables and text blocks keep them consistent, and lose no text."""

import json
from collections import Counter
from dataclasses import replace

import pytest
from block_building import LINE_GROUPS, create_document, create_table, create_text_block, join_line_groups
from hypothesis import given
from hypothesis import strategies as st
from sample_report import PRICE_LIST, TABLE, build_report

from netra_ocr.app import table_editing
from netra_ocr.app.block_editing import set_block_type
from netra_ocr.app.block_structure import merge_blocks, set_hard_break, split_table, split_text_block
from netra_ocr.app.table_grid import COLUMNS, ROWS, Grid
from netra_ocr.document import Document
from netra_ocr.errors import DocumentError

OPERATIONS = {
    "insert": lambda table, axis, position, _: table_editing.insert_vector(table, axis, position[axis]),
    "delete": lambda table, axis, position, _: table_editing.delete_vector(table, axis, position[axis]),
    "merge": lambda table, axis, position, _: table_editing.merge_vectors(table, axis, position[axis]),
    "merge cells": lambda table, axis, position, _: table_editing.merge_cells(table, axis, position),
    "unmerge": lambda table, _, position, __: table_editing.unmerge_cell(table, position),
    "split row": lambda table, _, position, line: table_editing.split_row(table, position, line),
    "split column": lambda table, _, position, line: table_editing.split_column(table, position, line, 2),
    "split and merge": lambda table, _, position, __: merge_blocks(*split_table(table, position[ROWS])),
    "through text": lambda table, *_: set_block_type(set_block_type(table, "paragraph"), "table"),
}


def count_characters(block):
    return Counter("".join(block.text.split()))


def rotate_block(block):
    """Return `block` as it is on a page that needs a quarter turn."""

    def rotate_box(box):
        return (900 - box[3], box[0], 900 - box[1], box[2])

    def rotate_line(line):
        quad = tuple(value for x, y in zip(line.quad[::2], line.quad[1::2], strict=True) for value in (900 - y, x))
        words = [replace(word, bbox=rotate_box(word.bbox)) for word in line.words]
        return replace(line, bbox=rotate_box(line.bbox), quad=quad, words=words)

    return replace(block, bbox=rotate_box(block.bbox), lines=list(map(rotate_line, block.lines)))


@given(st.lists(st.tuples(st.sampled_from(list(OPERATIONS)), st.integers(0, 1), st.integers(0, 99)), max_size=8))
def test_table_operations_keep_table_valid_and_its_text(operations):
    table = replace(build_report()[1][2], header_row_count=1)
    for name, axis, choice in operations:
        cells = Grid.from_block(table).cells
        cell = cells[choice % len(cells)]
        try:
            edited = OPERATIONS[name](table, axis, cell.position, next(reversed(cell.content.lines), None))
        except DocumentError:
            continue
        assert Document.from_dict(json.loads(json.dumps(create_document(edited).to_dict()))).blocks == [edited]
        cells = Grid.from_block(edited).cells
        assert sum(len(cell.ranges[ROWS]) * len(cell.ranges[COLUMNS]) for cell in cells) == sum(map(len, edited.rows))
        assert all(len(cell.content.align()) == len(cell.content.lines) for cell in cells)
        assert {line.font_size for line in edited.lines} <= {26}
        assert name == "delete" or count_characters(edited) == count_characters(table)
        table = edited


@given(LINE_GROUPS, st.integers(0, 9), st.integers(0, 12))
def test_split_text_block_keeps_lines_and_hard_breaks(groups, line_index, offset):
    block = join_line_groups(groups)
    try:
        head, tail = split_text_block(block, line_index % len(block.lines), offset)
    except DocumentError:
        assert line_index % len(block.lines) in {0, len(block.lines) - 1}
        return
    merged = merge_blocks(head, tail)
    for part in (head, tail, merged):
        assert set_block_type(part, "table").rows
    assert "".join(line.text for line in merged.lines).replace(" ", "") == "".join(map("".join, groups)).replace(
        " ", ""
    )
    assert block.text.count("\n") - merged.text.count("\n") in {0, 1}


def test_split_and_merge_restore_hyphenated_word():
    block = create_text_block("an international law", ["an inter-", "national law"])
    head, tail = split_text_block(block, 1)
    assert (head.text, tail.text) == ("an inter-", "national law")
    assert merge_blocks(head, tail) == block
    assert set_hard_break(block, 0, True).text == "an inter-\nnational law"
    assert set_hard_break(set_hard_break(block, 0, True), 0, False) == block


def test_merge_blocks_joins_khmer_without_space_when_second_starts_next_column():
    first = create_text_block("ខ្មែរ\nភាសា")
    assert merge_blocks(first, create_text_block("ខ្មែរ")).text == "ខ្មែរ\nភាសាខ្មែរ"


def test_split_is_refused_when_text_differs_from_lines():
    with pytest.raises(DocumentError, match="differs from its lines"):
        split_text_block(create_text_block("edited", ["one", "two"]), 1)


@pytest.mark.parametrize("transform", [replace, rotate_block])
def test_columns_follow_word_positions(transform):
    _, _, table, price_list, _ = map(transform, build_report()[1])
    assert set_block_type(price_list, "table").rows == PRICE_LIST
    split = table_editing.split_column(table, (0, 1), None, 0)
    assert split.rows == [[first, *second.split()] for first, second in TABLE]
    assert [line.words for line in split.lines if line.text == "300"] == [table.lines[4].words[1:]]
    assert table_editing.unmerge_cell(table_editing.merge_cells(split, COLUMNS, (1, 1)), (1, 1)) == split


def test_merged_cell_and_header_follow_inserted_and_deleted_vectors():
    table = create_table([["a", ""], ["b", "c"]], spans=[(0, 0, 1, 2)], header_row_count=1)
    widened = table_editing.insert_vector(table, COLUMNS, 1)
    assert (widened.rows, widened.spans) == ([["a", "", ""], ["b", "", "c"]], [(0, 0, 1, 3)])
    narrowed = table_editing.delete_vector(table, COLUMNS, 0)
    assert (narrowed.rows, narrowed.spans) == ([["a"], ["c"]], [])
    assert table_editing.delete_vector(table, ROWS, 0).header_row_count == 0
    assert table_editing.insert_vector(table, ROWS, 1).header_row_count == 1
