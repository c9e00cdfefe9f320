"""Page selections."""

import itertools

import numpy as np
import pytest

from netra_ocr.errors import ImageError, InvalidArgumentError
from netra_ocr.pages.page_ranges import select_pages


@pytest.mark.parametrize(
    ("pages", "expected"),
    [
        (None, [0, 1, 2, 3]),
        ("1, 3-", [0, 2, 3]),
        ([3, 1, 3], [0, 2]),
        (range(2, 5), [1, 2, 3]),
        (np.array([4]), [3]),
        (2, [1]),
    ],
)
def test_select_pages_returns_ascending_indices(pages, expected):
    assert select_pages("a.pdf", 4, pages) == expected


@pytest.mark.parametrize("pages", ["5", "1,5", "2-5", "5-", [1, 5], itertools.count(1)])
def test_select_pages_rejects_page_past_the_end(pages):
    with pytest.raises(ImageError, match=r"a\.pdf: it has 4 pages, so there is no page 5"):
        select_pages("a.pdf", 4, pages)


@pytest.mark.parametrize("pages", ["", "0", "3-1", [], [0], [-1], [1.5], [True], ["1"], 0])
def test_select_pages_rejects_malformed_selection(pages):
    with pytest.raises(InvalidArgumentError, match="pages"):
        select_pages("a.pdf", 4, pages)
