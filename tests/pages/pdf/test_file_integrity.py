"""Padding after a PDF is ignored, and a truncated PDF is an error."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from image_pdf_building import SCAN, create_image_pdf
from rendering import encode_image

from netra_ocr.errors import ImageError
from netra_ocr.pages.loading import list_pages, load_page


@pytest.mark.parametrize(
    "padding", [b"\0" * 600, b"\0" * 200_000, b" \n" * 40_000, b"<p>an object</p>" * 9000], ids=len
)
def test_load_page_ignores_padding_after_pdf(tmp_path, padding):
    content = create_image_pdf(encode_image(SCAN, "JPEG"), "/DCTDecode")
    (tmp_path / "a.pdf").write_bytes(content + padding)
    assert np.array_equal(load_page(list_pages(tmp_path / "a.pdf")[1])[0], load_page(list_pages(content)[1])[0])


@given(st.integers(-20, 20))
def test_list_pages_finds_pdf_end_across_chunk_boundary(offset):
    content = create_image_pdf(b"", "/FlateDecode")
    assert len(list_pages(content + bytes(65536 + offset))) == 2
    for truncated in (content[:-30], content + b"9 0 obj\n<<"):
        with pytest.raises(ImageError, match="truncated"):
            list_pages(truncated + bytes(65536 + offset))
