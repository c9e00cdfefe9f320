"""Text normalization, and its use in the metrics."""

import pytest

from netra_ocr.evaluation.metric import compute_cer, compute_exact_match
from netra_ocr.tokenization.normalization import normalize


def test_normalize_keeps_compatibility_characters():
    text = "m² x¹⁴ Netra™ 1¼ 5 µg ☑ Müller \ufffd"
    assert normalize(text) == text


def test_normalize_unifies_encodings_and_keeps_spelling():
    assert normalize("ស្រ្តី\u200b") == normalize("ស្ដ្រី") == "ស្ត្រី"
    assert normalize(" ឲ្យ  ឱ្យ ១២ 12 10000 ") == "ឲ្យ ឱ្យ ១២ 12 10000"


def test_metrics_count_normalized_code_points_without_spaces():
    assert compute_cer(["ក ខ", "“ab”"], ["កខ", '"ac"']) == pytest.approx(100 / 6)
    assert compute_exact_match(["ក ខ", "a"], ["កខ", "b"]) == 50
