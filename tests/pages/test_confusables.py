"""A lone zero or one is resolved from its column."""

import numpy as np
import pytest

from netra_ocr.pages.candidates import Candidate
from netra_ocr.pages.confusables import resolve_confusables
from netra_ocr.pages.detection.types import LineGeometry
from netra_ocr.recognition import Cluster, LineResult


def create_candidate(text, x, y, confidence=1.0, text_probability=1.0):
    geometry = LineGeometry(np.array([[x, y], [x + 14.0 * len(text), y]]), 10, 10)
    clusters = tuple(Cluster(character, 0, 0, confidence) for character in text)
    return Candidate(geometry, np.zeros((1, 1), np.uint8), LineResult(text, confidence, clusters, text_probability))


@pytest.mark.parametrize(
    ("column", "text", "confidence", "expected"),
    [
        (["12", "450"], "០", 0.4, "0"),
        (["12", "450"], "O", 0.4, "0"),
        (["12", "450"], "l", 0.6, "1"),
        (["១២", "៤៥"], "0", 0.4, "០"),
        (["១២", "៤៥"], "0", 0.99, "0"),
        (["AB", "B"], "0", 0.4, "O"),
        (["Books", "Water"], "O", 0.4, "O"),
    ],
)
def test_resolve_confusables_follows_the_column(column, text, confidence, expected):
    candidates = [create_candidate(entry, 100, 40 * index) for index, entry in enumerate(column)]
    candidates += [create_candidate("៧៨៩", 600, 0), create_candidate(text, 100, 80, confidence)]
    resolved = resolve_confusables(candidates, np.eye(2), lambda text: True)
    assert [candidate.result.text for candidate in resolved] == [*column, "៧៨៩", expected]
