"""Calibrate the confidence of each word of a recognized line, by logistic regression on its clusters' confidences.

`scripts/maintenance/fit_confidence.py` fits the coefficients on synthetic lines.
"""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from netra_ocr import assets
from netra_ocr.processing.line_decoder import LineResult

__all__ = ["COEFFICIENTS_PATH", "LineWord", "extract_features", "serialize_line", "split_words"]

COEFFICIENTS_PATH = Path(assets.__file__).parent / "word_confidence.txt"
# Keeps logarithms and logits finite.
_MIN_PROBABILITY = 1e-4
_DIGIT = re.compile(r"\d")
_KHMER_LETTER = re.compile("[\u1780-\u17d3]")


@dataclass(frozen=True, slots=True)
class LineWord:
    """A run of a recognized line's clusters without a space.

    Attributes:
        text: The clusters' characters.
        x0: Its left edge, in pixels of the source image.
        x1: Its right edge.
        confidence: The calibrated probability that `text` is correct, from 0 to 1.
    """

    text: str
    x0: int
    x1: int
    confidence: float


def split_words(result: LineResult) -> list[LineWord]:
    """Split a recognized line at its spaces.

    Args:
        result: The result of `read_line`.

    Returns:
        The words from left to right, with calibrated confidences.
    """
    coefficients = _load_coefficients()
    words = []
    for word, features in extract_features(result):
        logit = sum(coefficients[name] * value for name, value in features.items())
        words.append(LineWord(word.text, word.x0, word.x1, 1 / (1 + math.exp(-logit))))
    return words


def extract_features(result: LineResult) -> Iterator[tuple[LineWord, dict[str, float]]]:
    """Yield each word, with the product of its clusters' confidences, and its inputs to the regression."""
    runs = itertools.groupby(result.clusters, key=lambda cluster: cluster.text == " ")
    word_clusters = [list(clusters) for is_space, clusters in runs if not is_space]
    # It shows how legible the whole line is. As a mean, it does not depend on the line's length.
    text_logit = _compute_logit(result.text_probability)
    for clusters in word_clusters:
        text = "".join([cluster.text for cluster in clusters])
        probability = math.prod([cluster.confidence for cluster in clusters])
        features = {
            "intercept": 1.0,
            "word_logit": _compute_logit(probability),
            "log_cluster_count": math.log(len(clusters)),
            "text_logit": text_logit,
            "has_digit": float(_DIGIT.search(text) is not None),
            "has_khmer": float(_KHMER_LETTER.search(text) is not None),
        }
        yield LineWord(text, clusters[0].x0, clusters[-1].x1, probability), features


def _compute_logit(probability: float) -> float:
    return math.log(max(probability, _MIN_PROBABILITY) / max(1 - probability, _MIN_PROBABILITY))


@cache
def _load_coefficients() -> dict[str, float]:
    rows = map(str.split, COEFFICIENTS_PATH.read_text("utf-8").splitlines())
    return {name: float(value) for name, value in rows}


def serialize_line(result: LineResult) -> dict[str, Any]:
    """Return `result.to_dict()` with the line's `words`."""
    return result.to_dict() | {"words": [asdict(word) for word in split_words(result)]}
