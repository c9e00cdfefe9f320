"""A metric module for the `evaluate` library, loadable offline: `evaluate.load(netra_ocr.evaluation.METRIC)`."""

from typing import Any

import datasets
import evaluate

from netra_ocr.evaluation.bootstrap import compute_metrics


class OcrMetric(evaluate.Metric):  # type: ignore[misc]
    """Character error rate, word error rate and exact match, after text normalization.

    Args:
        predictions: The recognized text of each sample.
        references: The label of each sample.

    Returns:
        `cer`, `wer` and `exact_match` in percent, each with a 95% bootstrap confidence interval as `NAME_interval`.

    Raises:
        ValueError: If `predictions` and `references` are empty or differ in length.
    """

    def _info(self) -> Any:
        features = datasets.Features(predictions=datasets.Value("string"), references=datasets.Value("string"))
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, Any]:
        return compute_metrics(predictions, references)
