"""Word correctness and the expected calibration error."""

import pytest

from netra_ocr.evaluation.word_metrics import compute_calibration_error, find_correct_words


@pytest.mark.parametrize(
    ("prediction", "label", "expected"),
    [
        ("one two", "one two", [True, True]),
        ("onetwo thr ee", "one two three", [True, True, True]),
        ("one twa", "one two", [True, False]),
        ("on two", "one two", [False, True]),
        ("one wo", "one two", [True, False]),
        ("one to", "one two", [True, False]),
        ("one xx two", "one two", [True, False, True]),
        ("one two", "one 12 two", [True, True]),
        ("onetwo", "one 12 two", [False]),
        ("noise", "", [False]),
        ("", "one", []),
    ],
)
def test_find_correct_words_attributes_each_edit(prediction, label, expected):
    assert find_correct_words(prediction.split(), label) == expected


def test_compute_calibration_error_weights_bins_by_word_count():
    assert compute_calibration_error([0.75] * 4, [True, True, True, False]) == 0
    assert compute_calibration_error([1.0, 1.0, 1.0, 0.2], [True, True, False, False]) == pytest.approx(0.3)
