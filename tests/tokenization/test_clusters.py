"""Segmentation into clusters and units."""

from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.tokenization.clusters import split_clusters, split_units


@given(st.text())
def test_split_clusters_and_split_units_are_lossless(text):
    assert "".join(split_clusters(text)) == text
    assert "".join(split_units(text)) == text
