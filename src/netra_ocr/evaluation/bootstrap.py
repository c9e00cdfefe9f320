"""Metrics with 95% confidence intervals, by the percentile bootstrap over samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netra_ocr.errors import InvalidArgumentError
from netra_ocr.evaluation.metric import count_character_edits, count_word_edits, normalize_for_scoring, split_words

__all__ = ["compute_cer_difference", "compute_metrics"]

_RESAMPLE_COUNT = 2000
_INTERVAL_PERCENTILES = (2.5, 97.5)
# Fixed, so that intervals are reproducible.
_SEED = 0


def compute_metrics(predictions: Sequence[str], labels: Sequence[str]) -> dict[str, Any]:
    """Return `cer`, `wer` and `exact_match` in percent, each with its confidence interval as `NAME_interval`."""
    pairs = list(zip(predictions, labels, strict=True))
    character_edits = [count_character_edits(prediction, label) for prediction, label in pairs]
    character_counts = [len(normalize_for_scoring(label)) for label in labels]
    word_edits = [count_word_edits(prediction, label) for prediction, label in pairs]
    word_counts = [len(split_words(label)) for label in labels]
    exact_counts = [1 if edit_count == 0 else 0 for edit_count in character_edits]
    return {
        **_bootstrap_ratio("cer", character_edits, character_counts),
        **_bootstrap_ratio("wer", word_edits, word_counts),
        **_bootstrap_ratio("exact_match", exact_counts, [1] * len(pairs)),
    }


def compute_cer_difference(
    predictions: Sequence[str], baseline_predictions: Sequence[str], labels: Sequence[str]
) -> dict[str, Any]:
    """Return `cer_difference`, the CER of `predictions` minus the baseline's in percentage points, and its interval.

    This is a paired bootstrap: both are scored on the same resamples, so the interval is much narrower than their two
    separate intervals suggest.
    """
    edit_differences = [
        count_character_edits(prediction, label) - count_character_edits(baseline_prediction, label)
        for prediction, baseline_prediction, label in zip(predictions, baseline_predictions, labels, strict=True)
    ]
    character_counts = [len(normalize_for_scoring(label)) for label in labels]
    return _bootstrap_ratio("cer_difference", edit_differences, character_counts)


def _bootstrap_ratio(name: str, numerators: Sequence[int], denominators: Sequence[int]) -> dict[str, Any]:
    """Return the ratio of the two sums in percent as `name`, and its confidence interval as `name_interval`."""
    sample_count = len(numerators)
    if sample_count == 0:
        raise InvalidArgumentError("predictions and references are empty")
    numerator_array = np.array(numerators)
    denominator_array = np.array(denominators)
    rng = np.random.default_rng(_SEED)
    resampled_ratios = []
    for _ in range(_RESAMPLE_COUNT):
        indices = rng.integers(sample_count, size=sample_count)
        resampled_ratios.append(_compute_percentage(numerator_array[indices], denominator_array[indices]))
    return {
        name: _compute_percentage(numerator_array, denominator_array),
        f"{name}_interval": np.percentile(resampled_ratios, _INTERVAL_PERCENTILES).tolist(),
    }


def _compute_percentage(numerators: NDArray[Any], denominators: NDArray[Any]) -> float:
    return 100 * int(numerators.sum()) / max(int(denominators.sum()), 1)
