"""The filter that separates text from noise."""

import numpy as np

from netra_ocr.pages.candidates import Candidate, is_text
from netra_ocr.pages.detection.types import LineGeometry
from netra_ocr.recognition import Cluster, LineResult


def create_candidate(text, x, y, confidence=1.0, text_probability=1.0):
    geometry = LineGeometry(np.array([[x, y], [x + 14.0 * len(text), y]]), 10, 10)
    clusters = tuple(Cluster(character, 0, 0, confidence) for character in text)
    return Candidate(geometry, np.zeros((1, 1), np.uint8), LineResult(text, confidence, clusters, text_probability))


def test_is_text_keeps_a_zero_only_when_its_text_probability_is_high():
    assert is_text(create_candidate("0", 0, 0, confidence=0.35, text_probability=0.99), [], 24)
    assert not is_text(create_candidate("0", 0, 0, confidence=0.35, text_probability=0.5), [], 24)
