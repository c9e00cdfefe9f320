"""Fit the calibration of word confidences to the bundled recognizer on synthetic lines, and store its coefficients."""

import argparse
import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from netra_ocr.evaluation.word_metrics import compute_calibration_error, find_correct_words
from netra_ocr.recognition.calibration import COEFFICIENTS_PATH, extract_features
from netra_ocr.recognition.recognizer import Recognizer
from netra_ocr.synthesis.generator import LineGenerator, SynthesisSources
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.training.recipe import load_recipe

# The text of documents. Training also has random strings and misprints, whose errors are far more frequent than there.
TEXT_TYPES = ("khmer", "prose", "mixed", "word", "english", "capitals", "headword", "receipt", "field", "bilingual")
NUMBER_TYPES = ("cell", "digits", "date", "money", "id")
# Lines take these degradation severities in turn.
SEVERITIES = (0.0, 0.5, 1.0, 1.0)
NEWTON_STEP_COUNT = 25
L2_PENALTY = 0.1
BATCH_SIZE = 32

Floats = NDArray[np.float64]


def predict_probabilities(features: Floats, coefficients: Floats) -> Floats:
    return 1 / (1 + np.exp(-features @ coefficients))


def fit_logistic_regression(features: Floats, outcomes: Floats) -> Floats:
    """Return the coefficients that maximize the penalized likelihood, by Newton's method."""
    coefficients = np.zeros(features.shape[1])
    for _ in range(NEWTON_STEP_COUNT):
        probabilities = predict_probabilities(features, coefficients)
        gradient = features.T @ (outcomes - probabilities) - L2_PENALTY * coefficients
        hessian = features.T * probabilities * (1 - probabilities) @ features + L2_PENALTY * np.eye(len(coefficients))
        coefficients += np.linalg.solve(hessian, gradient)
    return coefficients


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="a directory of UTF-8 .txt files")
    parser.add_argument("--fonts", type=Path, required=True, help="a directory of .ttf and .otf files")
    parser.add_argument("--backgrounds", type=Path, help="a directory of photographs without text")
    parser.add_argument("--count", type=int, default=4000, help="the number of lines (default: 4000)")
    args = parser.parse_args()

    sources = SynthesisSources(args.corpus, args.fonts, args.backgrounds)
    mixture = load_recipe("mixture").mixture
    weights = {text_type: mixture.kinds[text_type] for text_type in TEXT_TYPES + NUMBER_TYPES}
    generator = LineGenerator(sources, replace(mixture, kinds=weights))
    samples = [
        generator.sample(RandomGenerator(f"confidence/{index}"), severity)
        for index, severity in zip(range(args.count), itertools.cycle(SEVERITIES))
    ]
    results = Recognizer().iter_results((sample.image for sample in samples), BATCH_SIZE)
    rows = []
    outcomes = []
    for sample, result in zip(samples, results, strict=True):
        words = list(extract_features(result))
        rows += [features for _, features in words]
        outcomes += find_correct_words([word.text for word, _ in words], sample.text)

    features = np.array([list(row.values()) for row in rows])
    coefficients = fit_logistic_regression(features, np.array(outcomes, np.float64))
    table = "".join(f"{name} {value:.4f}\n" for name, value in zip(rows[0], coefficients, strict=True))
    COEFFICIENTS_PATH.write_text(table, "utf-8")
    error = compute_calibration_error(predict_probabilities(features, coefficients).tolist(), outcomes)
    print(f"{table}{len(outcomes)} words, {np.mean(outcomes):.1%} correct, expected calibration error {error:.3f}")


if __name__ == "__main__":
    main()
