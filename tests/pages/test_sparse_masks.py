"""Removing blank rows from a mask preserves its connected components."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.pages.foreground import find_components
from netra_ocr.pages.sparse_masks import remove_blank_rows


def test_remove_blank_rows_keeps_first_row_and_separators():
    mask = np.array([[0], [0], [1], [0], [0], [1], [1], [0], [0]], np.uint8)
    compact_mask, row_indices = remove_blank_rows(mask)
    assert row_indices.tolist() == [0, 2, 3, 5, 6, 7]
    assert compact_mask.ravel().tolist() == [0, 1, 0, 1, 1, 0]


@given(st.integers(0, 999), st.sampled_from([0, 0.02, 0.4]))
def test_find_components_matches_labeling_of_whole_mask(seed, density):
    generator = np.random.default_rng(seed)
    mask = (generator.random((40, 20)) < density).astype(np.uint8)
    mask[generator.random(40) < 0.4] = 0
    _, _, stats, _ = cv2.connectedComponentsWithStats(mask)
    assert sorted(find_components(mask).tolist()) == sorted(stats[1:, :4].tolist())
