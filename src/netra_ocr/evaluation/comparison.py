"""Evaluate several engines on one test set."""

import itertools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from netra_ocr.baselines import Engine, load_baseline
from netra_ocr.document import PageSource
from netra_ocr.evaluation.bootstrap import compute_cer_difference, compute_metrics
from netra_ocr.evaluation.metric import compute_low_confidence_error_fraction
from netra_ocr.evaluation.netra_engine import DecoderBenchmark, NetraEngine, Prediction
from netra_ocr.evaluation.table_metrics import TableScore, compute_table_metrics, score_tables
from netra_ocr.evaluation.test_sets import EvaluationSet
from netra_ocr.pages.loading import list_pages

__all__ = ["EngineResult", "evaluate_engines", "load_engine"]


@dataclass(frozen=True)
class EngineResult:
    """The evaluation of one engine on one test set.

    Args:
        engine_name: The name that the engine was loaded by.
        predictions: The recognized text of each sample.
        scores: The fields of `report.json`. All engines have the result of `compute_metrics`, and the latency per line
            or page as `ms`. Engines after the first have the result of `compute_cer_difference`. Netra OCR's models
            have `back_end` and, where they are defined, `low_confidence_error_fraction` and the result of
            `compute_table_metrics`.
        table_scores: One score per labeled table, or [] if the engine does not extract tables.
        decoder_benchmarks: One result per decoding strategy, or [] if they were not compared.
    """

    engine_name: str
    predictions: list[str]
    scores: dict[str, Any]
    table_scores: list[TableScore]
    decoder_benchmarks: list[DecoderBenchmark]


def load_engine(name: str, is_page_level: bool) -> Engine:
    """Load the baseline called `name`, or else the Netra OCR model."""
    return load_baseline(name, is_page_level) or NetraEngine(name, is_page_level)


def evaluate_engines(
    engines: Mapping[str, Engine], test_set: EvaluationSet, compare_decoders: bool = False
) -> list[EngineResult]:
    """Evaluate each engine, and compare its CER with the first engine's.

    If `compare_decoders` is true, Netra OCR's models are also evaluated on lines with every decoding strategy.
    """
    sources_by_sample = _list_page_sources(test_set)
    results: list[EngineResult] = []
    for name, engine in engines.items():
        predictions, ms_per_image = _predict_samples(engine, sources_by_sample)
        texts = [prediction.text for prediction in predictions]
        table_scores = _score_sample_tables(predictions, test_set)

        scores = compute_metrics(texts, test_set.labels)
        scores["ms"] = ms_per_image
        if results:
            scores |= compute_cer_difference(texts, results[0].predictions, test_set.labels)
        scores |= _compute_confidence_metrics(predictions, test_set.labels)
        scores |= compute_table_metrics(table_scores)

        decoder_benchmarks = []
        if isinstance(engine, NetraEngine):
            scores["back_end"] = engine.backend_name
            if compare_decoders and not test_set.is_page_level:
                decoder_benchmarks = engine.benchmark_decoders(test_set)
        results.append(EngineResult(name, texts, scores, table_scores, decoder_benchmarks))
    return results


def _list_page_sources(test_set: EvaluationSet) -> list[list[PageSource]]:
    if test_set.is_page_level:
        return [list_pages(image) for image in test_set.images]
    return [[PageSource(image, 0)] for image in test_set.images]


def _predict_samples(engine: Engine, sources_by_sample: Sequence[list[PageSource]]) -> tuple[list[Prediction], float]:
    """Return one prediction per sample, and the latency in milliseconds per line or page."""
    sources = list(itertools.chain.from_iterable(sources_by_sample))
    start_time = time.perf_counter()
    if isinstance(engine, NetraEngine):
        image_predictions = engine.predict(sources)
    else:
        image_predictions = [Prediction(text) for text in engine.read(sources)]
    ms_per_image = 1000 * (time.perf_counter() - start_time) / len(sources)

    remaining = iter(image_predictions)
    predictions = [
        _merge_pages(list(itertools.islice(remaining, len(sample_sources)))) for sample_sources in sources_by_sample
    ]
    return predictions, ms_per_image


def _merge_pages(pages: Sequence[Prediction]) -> Prediction:
    """Combine the predictions for the pages of one file."""
    if len(pages) == 1:
        return pages[0]
    text = "\n".join(page.text for page in pages)
    if any(page.tables is None for page in pages):
        return Prediction(text)
    return Prediction(text, tables=[table for page in pages for table in page.tables or []])


def _score_sample_tables(predictions: Sequence[Prediction], test_set: EvaluationSet) -> list[TableScore]:
    table_scores = []
    for name, prediction, labeled_tables in zip(test_set.sample_names, predictions, test_set.tables, strict=True):
        if prediction.tables is not None:
            table_scores += score_tables(name, prediction.tables, labeled_tables)
    return table_scores


def _compute_confidence_metrics(predictions: Sequence[Prediction], labels: Sequence[str]) -> dict[str, float]:
    confidences = [prediction.confidence for prediction in predictions if prediction.confidence is not None]
    if not confidences:
        return {}
    texts = [prediction.text for prediction in predictions]
    fraction = compute_low_confidence_error_fraction(texts, confidences, labels)
    return {} if fraction is None else {"low_confidence_error_fraction": fraction}
