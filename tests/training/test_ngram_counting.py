"""Estimation of the n-gram language model."""

import numpy as np
import pytest

from netra_ocr.processing.ngram_model import encode_unit
from netra_ocr.training.ngram_counting import count_ngrams

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("text", "base_text"), [("müd", "mud"), ("5µg", "5mg"), ("☑ n", "- n"), ("\ufffd n", "- n")])
def test_count_ngrams_scores_trigram_with_unseen_variant_slightly_below_its_base(text, base_text):
    ngrams = count_ngrams(200 * ["mud", "5mg", "- n"])
    sequences = np.array([[encode_unit(unit) for unit in units] for units in (text, base_text)], np.uint64)
    score, base_score = ngrams.score(sequences)
    assert base_score - 2 < score < base_score
