"""Edits of one block."""

import pytest
from PIL import Image
from rendering import render_notice

from netra_ocr.app.block_editing import set_line_text
from netra_ocr.document import Block, TextLine

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("angle", [0, 90, 176])
def test_set_line_text_keeps_block_text_when_line_is_confirmed(ocr, angle):
    image = render_notice().image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    for block in ocr.process_document(image).blocks:
        for index, line in enumerate(block.lines):
            confirmed = set_line_text(block, index, line.text)
            assert confirmed.text == block.text
            assert confirmed.rows == block.rows


@pytest.mark.parametrize(("text", "expected"), [("50  µg", True), ("50 mg", False)])
def test_set_line_text_clears_embedded_only_when_text_changes(text, expected):
    line = TextLine("50  µg", (0, 0, 90, 20), 1.0, (0, 0, 90, 0, 90, 20, 0, 20), embedded=True)
    (edited_line,) = set_line_text(Block(0, "paragraph", 0, line.bbox, line.text, [line]), 0, text).lines
    assert edited_line.text == text
    assert edited_line.embedded == expected
