"""Accuracy and latency of the Transformers interfaces, `generate()` and the pipeline, on PyTorch."""

import time
from dataclasses import dataclass
from typing import Any

import torch
from transformers import pipeline

import netra_ocr.modeling_netra  # noqa: F401  (registers the model and the pipeline)
from netra_ocr.evaluation.test_sets import EvaluationSet
from netra_ocr.hub import resolve_checkpoint

__all__ = ["GenerationBenchmark", "benchmark_generation"]

_GENERATE_KWARGS_BY_METHOD: dict[str, dict[str, Any]] = {
    "greedy": {},
    "blockwise": {"blockwise": True},
    "beam 3": {"num_beams": 3},
}


@dataclass(frozen=True)
class GenerationBenchmark:
    """The results of the methods `greedy`, `blockwise`, `beam 3` and `pipeline`.

    Args:
        predictions_by_method: The text of each line.
        ms_per_line_by_method: The mean latency. Only that of `pipeline` includes image preprocessing.
        blockwise_tokens_per_pass: The mean number of tokens that blockwise decoding accepts per forward pass.
        blockwise_pass_counts: The number of forward passes of blockwise decoding for each line.
        encoder_ms_per_line: The mean latency of the encoder alone, which is part of every method's.
    """

    predictions_by_method: dict[str, list[str]]
    ms_per_line_by_method: dict[str, float]
    blockwise_tokens_per_pass: float
    blockwise_pass_counts: list[int]
    encoder_ms_per_line: float


def benchmark_generation(model: str, test_set: EvaluationSet) -> GenerationBenchmark:
    """Call `generate()` on one line at a time with each decoding strategy, and then the pipeline on all lines."""
    text_pipeline: Any = pipeline("text-recognition", model=str(resolve_checkpoint(model)))  # type: ignore[call-overload]
    processor = text_pipeline.processor
    predictions_by_method: dict[str, list[str]] = {method: [] for method in _GENERATE_KWARGS_BY_METHOD}
    seconds_by_method = dict.fromkeys(_GENERATE_KWARGS_BY_METHOD, 0.0)
    accepted_token_count = 0
    pass_counts = []
    encoder_seconds = 0.0

    for image in test_set.images:
        inputs = processor(images=image, return_tensors="pt")
        with torch.inference_mode():
            # PyTorch builds its kernels on the first input of each shape, which no one method should pay for.
            text_pipeline.model.encoder(**inputs)
            start_time = time.perf_counter()
            text_pipeline.model.encoder(**inputs)
            encoder_seconds += time.perf_counter() - start_time
        # The strategies are interleaved, so that other load on the machine affects them equally.
        for method, generate_kwargs in _GENERATE_KWARGS_BY_METHOD.items():
            start_time = time.perf_counter()
            output = text_pipeline.model.generate(**inputs, **generate_kwargs, return_dict_in_generate=True)
            seconds_by_method[method] += time.perf_counter() - start_time
            predictions_by_method[method] += processor.batch_decode(output.sequences, skip_special_tokens=True)
            if method == "blockwise":
                accepted_token_count += int(output.accepted.sum())
                pass_counts.append(output.accepted.numel())

    start_time = time.perf_counter()
    predictions_by_method["pipeline"] = [result["text"] for result in text_pipeline(test_set.images)]
    seconds_by_method["pipeline"] = time.perf_counter() - start_time

    line_count = len(test_set.images)
    ms_per_line_by_method = {method: 1000 * seconds / line_count for method, seconds in seconds_by_method.items()}
    return GenerationBenchmark(
        predictions_by_method=predictions_by_method,
        ms_per_line_by_method=ms_per_line_by_method,
        blockwise_tokens_per_pass=accepted_token_count / sum(pass_counts),
        blockwise_pass_counts=pass_counts,
        encoder_ms_per_line=1000 * encoder_seconds / line_count,
    )
