"""Calibrated word confidences."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.evaluation.word_metrics import compute_calibration_error, find_correct_words
from netra_ocr.recognition import Cluster, LineResult, read_lines
from netra_ocr.recognition.calibration import split_words
from netra_ocr.synthesis.generator import LineGenerator
from netra_ocr.synthesis.rng import RandomGenerator

PROBABILITIES = st.floats(0, 1)


def create_result(text, confidences, text_probability=0.99):
    clusters = tuple(
        Cluster(character, 10 * index, 10 * index + 10, confidence)
        for index, (character, confidence) in enumerate(zip(text, confidences, strict=True))
    )
    return LineResult(text, 0.5, clusters, text_probability)


def test_split_words_gives_text_and_extent_of_each_word():
    words = split_words(create_result("ab c", [0.9] * 4))
    assert [(word.text, word.x0, word.x1) for word in words] == [("ab", 0, 20), ("c", 30, 40)]
    assert split_words(create_result("", [])) == []


@given(st.lists(PROBABILITIES, min_size=4, max_size=4), PROBABILITIES, PROBABILITIES)
def test_split_words_never_raises_confidence_when_cluster_is_less_certain(confidences, text_probability, factor):
    before, _ = split_words(create_result("a1 ក", confidences, text_probability))
    after, _ = split_words(create_result("a1 ក", [factor * confidences[0], *confidences[1:]], text_probability))
    assert 0 <= after.confidence <= before.confidence + 1e-12 <= 1


def test_split_words_gives_same_confidence_whatever_the_line_length():
    (alone,) = split_words(create_result("word", [0.95] * 4))
    text = " ".join(["word"] * 30)
    words = split_words(create_result(text, [0.95] * len(text)))
    assert [word.confidence for word in words] == pytest.approx([alone.confidence] * 30)


@pytest.mark.slow
def test_split_words_is_calibrated_on_synthetic_lines(sources):
    generator = LineGenerator(sources)
    samples = [generator.sample(RandomGenerator(f"calibration/{index}"), max_clusters=25) for index in range(150)]
    confidences = []
    outcomes = []
    for sample, result in zip(samples, read_lines([sample.image for sample in samples]), strict=True):
        confidences += [word.confidence for word in split_words(result)]
        outcomes += find_correct_words(result.text.split(), sample.text)
    assert compute_calibration_error(confidences, outcomes) < 0.1
    wrong_confidences = [confidence for confidence, outcome in zip(confidences, outcomes, strict=True) if not outcome]
    assert sum(wrong_confidences) / len(wrong_confidences) < sum(confidences) / len(confidences) - 0.15
