"""The words and the baseline of a line: after edits, in older documents, and in the JSON."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.document import Block, Document, Page, TextLine, Word
from netra_ocr.errors import DocumentError

BOX = (0, 0, 300, 30)
QUAD = (0, 0, 300, 0, 300, 30, 0, 30)
WORDS = [
    Word("100", (10, 5, 70, 25), 0.9),
    Word("riel", (90, 4, 150, 25), 0.5, bold=True),
    Word("ខ្មែរ", (170, 0, 240, 30), 0.7),
]
LINE = TextLine("100 riel ខ្មែរ", BOX, 0.3, QUAD, words=WORDS, font_size=20.0, muol=True, descent=6.0)
TEXTS = st.text("10riel .ខ្មែរ\n\u00a0", max_size=30)


def serialize_line(line):
    return Document([Page(0, 300, 30)], [Block(0, "paragraph", 0, BOX, line.text, [line])]).to_dict()


def test_get_words_keeps_unchanged_words_when_one_is_corrected():
    first, second, third = replace(LINE, text="100 rials ខ្មែរ").get_words()
    assert [first, third] == [WORDS[0], WORDS[2]]
    assert second == replace(WORDS[1], text="rials")


def test_get_words_divides_box_when_word_is_split_or_shortened():
    assert [word.bbox for word in replace(LINE, text="1 00").get_words()] == [(10, 5, 30, 25), (30, 5, 70, 25)]
    assert replace(LINE, text="10 riel").get_words()[0].bbox == (10, 5, 50, 25)


def test_get_words_unites_boxes_and_multiplies_confidences_when_words_are_joined():
    assert replace(LINE, text="100riel ខ្មែរ").get_words()[0] == Word("100riel", (10, 4, 150, 25), 0.45, bold=True)


def test_get_words_puts_inserted_word_in_gap():
    words = replace(LINE, text="100 x riel ខ្មែរ y").get_words()
    assert [word.bbox[::2] for word in words] == [(10, 70), (70, 90), (90, 150), (170, 240), (240, 300)]


@pytest.mark.parametrize("review", ["checked", "added"])
def test_get_words_gives_full_confidence_when_line_was_reviewed(review):
    assert replace(LINE, review=review).get_words() == [replace(word, confidence=1.0) for word in WORDS]


@pytest.mark.parametrize(
    ("quad", "expected_boxes"),
    [
        ((0, 0, 45, 0, 45, 9, 0, 9), [(0, 0, 10, 9), (15, 0, 45, 9)]),
        ((45, 9, 0, 9, 0, 0, 45, 0), [(35, 0, 45, 9), (0, 0, 30, 9)]),
        ((0, 45, 0, 0, 9, 0, 9, 45), [(0, 35, 9, 45), (0, 0, 9, 30)]),
        ((9, 0, 9, 45, 0, 45, 0, 0), [(0, 0, 9, 10), (0, 15, 9, 45)]),
    ],
)
def test_get_words_follows_direction_of_quad(quad, expected_boxes):
    line = TextLine("1 234", BOX, 0.5, quad)
    first, second = line.get_words()
    assert [first.bbox, second.bbox] == expected_boxes
    assert 1 > first.confidence > second.confidence > line.confidence


@given(TEXTS, st.booleans())
def test_get_words_matches_any_text_and_survives_json(text, has_words):
    line = replace(LINE, text=text, words=WORDS if has_words else [])
    words = line.get_words()
    assert [word.text for word in words] == text.split()
    for x0, y0, x1, y1 in (word.bbox for word in words):
        assert 0 <= x0 < x1 <= 301 and 0 <= y0 < y1 <= 30
    (loaded,) = Document.from_dict(serialize_line(line)).blocks[0].lines
    assert loaded == line
    assert loaded.words == words


def test_get_baseline_uses_descent_or_estimates_it():
    assert LINE.get_baseline() == (0, 24, 300, 24)
    assert replace(LINE, quad=(0, 300, 0, 0, 30, 0, 30, 300)).get_baseline() == (24, 300, 24, 0)
    assert 15 < replace(LINE, descent=None).get_baseline()[1] < 30


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"confidence": 1.5}, "confidence of word '100'"),
        ({"confidence": math.nan}, "confidence of word '100'"),
        ({"text": ""}, "text of a word"),
        ({"text": "1 00"}, "text of a word"),
        ({"bbox": [70, 5, 10, 25]}, "bbox of word '100'"),
        ({"bbox": [1, 2, 3]}, "not a Netra OCR document"),
    ],
)
def test_from_dict_rejects_invalid_word(fields, message):
    data = serialize_line(LINE)
    data["blocks"][0]["lines"][0]["words"][0] |= fields
    with pytest.raises(DocumentError, match=message):
        Document.from_dict(data)


@pytest.mark.parametrize("value", [None, True, ["a"], {"a": 1}])
@pytest.mark.parametrize("element_name", ["block", "line", "word"])
def test_from_dict_rejects_text_that_is_not_a_string(element_name, value):
    data = serialize_line(LINE)
    block = data["blocks"][0]
    {"block": block, "line": block["lines"][0], "word": block["lines"][0]["words"][0]}[element_name]["text"] = value
    with pytest.raises(DocumentError, match=f"text of (the )?{element_name} .* must be a string"):
        Document.from_dict(data)


def test_from_dict_accepts_number_but_not_null_as_cell():
    data = serialize_line(LINE)
    data["blocks"][0] |= {"type": "table", "rows": [["a", 1200]]}
    assert Document.from_dict(data).blocks[0].rows == [["a", "1200"]]
    data["blocks"][0]["rows"] = [["a", None]]
    with pytest.raises(DocumentError, match="a cell of table 0 must be a string, got null"):
        Document.from_dict(data)


@pytest.mark.parametrize(("key", "value"), [("font_size", -1), ("font_size", math.inf), ("descent", math.nan)])
def test_from_dict_rejects_invalid_measurement(key, value):
    data = serialize_line(LINE)
    data["blocks"][0]["lines"][0][key] = value
    with pytest.raises(DocumentError, match=f"{key} of line"):
        Document.from_dict(data)
