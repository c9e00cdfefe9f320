import pytest
from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.evaluation.metric import compute_low_confidence_error_fraction


def test_low_confidence_error_fraction_counts_edits_in_lowest_decile():
    labels = ["abcd"] * 20
    predictions = list(labels)
    confidences = [0.9] * 20
    for index, prediction, confidence in [(5, "xxcd", 0.1), (11, "abc", 0.2), (17, "abcx", 0.3)]:
        predictions[index] = prediction
        confidences[index] = confidence
    assert compute_low_confidence_error_fraction(predictions, confidences, labels) == 3 / 4


@pytest.mark.parametrize(("prediction", "sample_count"), [("a", 20), ("b", 9)])
def test_low_confidence_error_fraction_is_none_without_errors_or_ten_samples(prediction, sample_count):
    predictions = [prediction] * sample_count
    assert compute_low_confidence_error_fraction(predictions, [0.5] * sample_count, ["a"] * sample_count) is None


@given(st.lists(st.tuples(st.text("ab", max_size=3), st.sampled_from([0.1, 0.9]), st.just("aaaa")), min_size=10))
def test_low_confidence_error_fraction_is_independent_of_sample_order(samples):
    fraction = compute_low_confidence_error_fraction(*zip(*samples, strict=True))
    assert 0 < fraction < 1
    assert compute_low_confidence_error_fraction(*zip(*samples[::-1], strict=True)) == fraction
