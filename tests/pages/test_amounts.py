"""The sign of a number is never removed as a list bullet."""

import io

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.document import Block, Document, Page
from netra_ocr.exporters import export
from netra_ocr.exporters.common import strip_bullet
from netra_ocr.pages.layout.elements import starts_list_item

KHMER_DIGITS = str.maketrans("0123456789", "០១២៣៤៥៦៧៨៩")


@given(st.sampled_from("-–—+"), st.sampled_from(["", " ", " $", " USD ", "៛"]), st.integers(0, 10**6), st.booleans())
def test_strip_bullet_never_removes_the_sign_of_a_number(sign, prefix, number, is_khmer):
    digits = str(number).translate(KHMER_DIGITS if is_khmer else {})
    assert strip_bullet(Block(0, "list_item", 0, (0, 0, 1, 1), f"{sign}{prefix}{digits} total")) is None


def test_starts_list_item_rejects_signed_amounts():
    assert not any(map(starts_list_item, ["- 75.50 USD", "-$75 fee", "– 1,200 total", "- ៥០០ រៀល", "+ 3% growth"]))
    assert all(map(starts_list_item, ["- 3 books", "- Books cost 75.50 USD"]))


@pytest.mark.parametrize("block_type", ["paragraph", "list_item"])
@pytest.mark.parametrize(
    ("extension", "expected"), [("txt", "- 75.50"), ("md", "\\- 75.50"), ("html", ">- 75.50"), ("docx", "- 75.50")]
)
def test_export_keeps_the_sign_of_a_negative_amount(tmp_path, block_type, extension, expected):
    path = tmp_path / f"amount.{extension}"
    export(Document([Page(0, 100, 100)], [Block(0, block_type, 0, (0, 0, 9, 9), "- 75.50 USD")]), path)
    if extension == "docx":
        text = docx.Document(io.BytesIO(path.read_bytes())).paragraphs[0].text
    else:
        text = path.read_text("utf-8")
    assert expected in text
