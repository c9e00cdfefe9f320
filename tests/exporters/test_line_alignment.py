"""Locating printed lines in a block's text."""

import pytest
from block_building import LINE_GROUPS, create_lines, create_text_block, join_line_groups
from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.exporters.line_alignment import align_block, align_lines, move_rejoined_words


@given(LINE_GROUPS)
def test_align_block_recovers_hard_breaks(groups):
    expected = [index == len(group) - 1 for group in groups for index in range(len(group))]
    expected[-1] = False
    assert [aligned.has_hard_break for aligned in align_block(join_line_groups(groups))] == expected


@pytest.mark.parametrize("text", ["inter national", "international law", "inter", "other", ""])
def test_align_lines_returns_none_when_text_has_other_content(text):
    assert align_lines(text, create_lines(["inter-", "national"])) is None


@given(LINE_GROUPS, st.booleans())
def test_move_rejoined_words_keeps_all_text(groups, is_table):
    block = join_line_groups(groups, is_table)
    moved_text = "".join(line.text for line in move_rejoined_words(block))
    assert "".join(moved_text.split()) == "".join(block.text.split())


@pytest.mark.parametrize(
    ("text", "line_texts", "expected"),
    [
        ("an international, old law", ["an inter-", "national, old law"], ["an international,", "old law"]),
        ("international law", ["in-", "terna-", "tional law"], ["international", "", "law"]),
        ("Khmer-language law", ["Khmer-", "language law"], ["Khmer-", "language law"]),
        ("edited in the JSON", ["inter-", "national"], ["inter-", "national"]),
    ],
)
def test_move_rejoined_words_completes_word_on_its_first_line(text, line_texts, expected):
    assert [line.text for line in move_rejoined_words(create_text_block(text, line_texts))] == expected
