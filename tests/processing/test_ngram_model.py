"""The n-gram language model."""

import numpy as np
import pytest
from rendering import SENTENCES

from netra_ocr.processing.ngram_model import UNKNOWN_LOG_PROB, NgramModel, encode_unit, hash_ngrams
from netra_ocr.tokenization.clusters import split_units


@pytest.fixture(scope="module")
def ngrams():
    from netra_ocr.training.ngram_counting import count_ngrams

    return count_ngrams(20 * [*SENTENCES, "a word", "in 2020"])


def encode_text(text):
    return np.array([encode_unit(unit) for unit in split_units(text)], np.uint64)


def score_text(ngrams, text):
    return ngrams.score(encode_text(text)[None]).item()


@pytest.mark.slow
def test_score_prefers_text_from_corpus(ngrams):
    assert 0 > score_text(ngrams, "a word") > score_text(ngrams, "a ward") + 5
    assert all(score_text(ngrams, text) > 0.2 * score_text(ngrams, text[::-1]) for text in SENTENCES)


@pytest.mark.slow
def test_score_is_equal_for_all_numbers(ngrams):
    sequences = np.stack([encode_text(text) for text in ("in 2020", "in 2026", "in 9173")])
    assert len(set(ngrams.score(sequences))) == 1


def test_from_weights_writes_documented_slot_layout():
    bigram_hashes = list(hash_ngrams(encode_text("abcd")))[1]
    model = NgramModel.from_weights(bigram_hashes, np.array([-1.23, 0.5, 2.0]))

    multiplier = 0x9E3779B97F4A7C15
    expected_hash = (ord("a") * multiplier + ord("b")) * multiplier % 2**64
    fingerprint = (expected_hash >> 17) % 2**23
    first_slot = (expected_hash >> 40) % len(model.table)
    assert model.table[first_slot] == (fingerprint << 8) | (-12 % 256)
    assert score_text(model, "ab") == pytest.approx(2 * UNKNOWN_LOG_PROB - 1.2)
    assert score_text(model, "abcd") == pytest.approx(4 * UNKNOWN_LOG_PROB - 1.2 + 0.5 + 2.0)
