import pytest
from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.errors import InvalidArgumentError
from netra_ocr.evaluation.bootstrap import compute_cer_difference, compute_metrics
from netra_ocr.evaluation.metric import compute_cer

PREDICTION_AND_LABEL = st.tuples(st.text("ab ក", max_size=6), st.text("abក", min_size=1, max_size=6))


@pytest.mark.slow
@given(st.lists(PREDICTION_AND_LABEL, min_size=1, max_size=5))
def test_compute_metrics_interval_contains_cer(pairs):
    predictions, labels = zip(*pairs, strict=True)
    scores = compute_metrics(predictions, labels)
    low, high = scores["cer_interval"]
    assert scores["cer"] == compute_cer(predictions, labels)
    assert low <= scores["cer"] <= high


def test_compute_metrics_raises_when_inputs_are_empty():
    with pytest.raises(InvalidArgumentError, match="predictions and references are empty"):
        compute_metrics([], [])


def test_paired_bootstrap_detects_difference_with_overlapping_intervals():
    labels = ["a" * 20] * 40
    better = [("b" * (index % 15)).ljust(20, "a") for index in range(40)]
    worse = [("b" * (index % 15 + 1)).ljust(20, "a") for index in range(40)]
    _, better_high = compute_metrics(better, labels)["cer_interval"]
    worse_low, _ = compute_metrics(worse, labels)["cer_interval"]
    assert better_high > worse_low
    assert compute_cer_difference(better, worse, labels)["cer_difference_interval"] == [-5, -5]
