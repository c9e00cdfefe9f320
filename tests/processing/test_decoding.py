"""The decoding strategies, on stub models."""

import itertools
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rendering import SENTENCES

from netra_ocr.processing.decoding import DECODERS, DecodingOptions, decode_line
from netra_ocr.processing.decoding_vocabulary import DecodingVocabulary
from netra_ocr.tokenization.vocabulary import Vocabulary
from netra_ocr.training.ngram_counting import count_ngrams

pytestmark = pytest.mark.slow

VOCABULARY = Vocabulary.from_corpus(SENTENCES, 400)


def create_decoding_vocabulary(ngrams):
    token_units = VOCABULARY.get_token_units()
    return DecodingVocabulary(
        VOCABULARY.tokens, token_units, VOCABULARY.num_marks, bos_token_id=2, eos_token_id=3, ngrams=ngrams
    )


WITHOUT_NGRAMS = create_decoding_vocabulary(None)
WITH_NGRAMS = create_decoding_vocabulary(count_ngrams(20 * [*SENTENCES, "a word", "in 2020"]))


def build_probabilities(distributions, names):
    return np.array([[distribution.get(name, 1e-7) for name in names] for distribution in distributions], np.float32)


class StubLine:
    """An `EncodedLine` whose cache holds the token ids so far.

    Args:
        frames: For each CTC frame, a dict of probabilities by unit.
        predict_next_token: Maps the text so far to a dict of probabilities by token.
    """

    def __init__(self, frames, predict_next_token):
        self.ctc_probabilities = build_probabilities(frames, VOCABULARY.units)
        self.predict_next_token = predict_next_token

    def decode(self, input_ids, cache):
        all_ids = input_ids if cache is None else np.hstack([cache[:, 0, 0, :, 0], input_ids])
        probabilities = []
        for token_ids in all_ids:
            tokens = [VOCABULARY.tokens[token_id] for token_id in token_ids[1:]]
            prefixes = ["".join(tokens[:length]) for length in range(len(token_ids))]
            distributions = [self.predict_next_token(prefix) for prefix in prefixes[-input_ids.shape[1] :]]
            probabilities.append(build_probabilities(distributions, VOCABULARY.tokens))
        log_probs = np.log(probabilities)
        return log_probs, all_ids[:, None, None, :, None], log_probs

    def propose(self, hidden_state, token_id, position):
        return np.full(4, token_id.item())


def create_word_predictor(word):
    def predict_next_token(prefix):
        if not word.startswith(prefix):
            return {"</s>": 0.01}
        if prefix == word:
            return {"</s>": 0.99}
        return {word[len(prefix)]: 0.99}

    return predict_next_token


def predict_uniformly(prefix):
    return {}


def build_frames(*units):
    """Return a frame for each unit or dict of probabilities, each followed by a blank frame."""
    frames = []
    for unit in units:
        frames.append(unit if isinstance(unit, dict) else {unit: 1.0})
        frames.append({"": 1.0})
    return frames


def decode_text(line, decoder, vocabulary=WITHOUT_NGRAMS, allowed=None):
    clusters = decode_line(line, vocabulary, DecodingOptions(decoder, allowed=allowed))
    return "".join(vocabulary.decode_units(cluster.units) for cluster in clusters)


@pytest.mark.parametrize(
    "frames",
    [
        build_frames("w", {"a": 0.6, "o": 0.4}, "r", "d"),
        build_frames("w", {"": 0.6, "o": 0.4}, "r", "d"),
        build_frames("w", "o", {"x": 0.6, "": 0.4}, "r", "d"),
        build_frames("w", "o", "r", {"": 0.6, "d": 0.4}),
    ],
    ids=["substitution", "deletion", "insertion", "deletion at the end"],
)
def test_joint_decoding_fixes_low_confidence_ctc_errors(frames):
    line = StubLine(frames, create_word_predictor("word"))
    assert decode_text(line, "ctc") != "word"
    assert decode_text(line, "joint") == "word"


@pytest.mark.parametrize(("probability", "expected"), [(0.7, "a word"), (0.99, "a ward")])
def test_joint_decoding_applies_ngrams_only_when_confidence_is_low(probability, expected):
    line = StubLine(build_frames(*"a w", {"a": probability, "o": 1 - probability}, *"rd"), predict_uniformly)
    assert decode_text(line, "joint", WITH_NGRAMS) == expected


@pytest.mark.parametrize(("other_probability", "expected"), [(1.0, "a ward"), (0.96, "a word")])
def test_joint_decoding_keeps_misprint_when_rest_of_line_is_clean(other_probability, expected):
    frames = [{unit: other_probability, "#": 1 - other_probability + 1e-7} for unit in "a ward"]
    frames[3] = {"a": 0.9, "o": 0.1}
    assert decode_text(StubLine(build_frames(*frames), predict_uniformly), "joint", WITH_NGRAMS) == expected


def test_joint_decoding_recovers_base_when_no_single_frame_emits_it():
    frames = [{"": 0.55, "ក": 0.45}, {"": 0.55, "ក": 0.45}, {"ា": 1.0}]
    line = StubLine(frames, lambda prefix: {"កា": 0.5, "ា": 0.5})
    assert decode_text(line, "ctc") == "ា"
    assert decode_text(line, "joint") == "កា"


def test_joint_decoding_skips_long_run_outside_allowlist():
    line = StubLine(build_frames("1", *itertools.repeat("x", 200), "2"), predict_uniformly)
    line.ctc_probabilities[line.ctc_probabilities < 1e-6] = 0
    assert decode_text(line, "joint", WITH_NGRAMS, allowed="12") == "12"


def test_joint_decoding_does_not_loop_when_greedy_does():
    frames = build_frames("1", {"0": 0.9, "8": 0.1}, "0")
    line = StubLine(frames, lambda prefix: {"0" if prefix else "1": 0.9, "</s>": 0.05})
    assert len(decode_text(line, "greedy")) > 3
    assert decode_text(line, "joint") == "100"


@pytest.mark.parametrize(("ctc_text", "expected_lengths"), [("word", [5]), ("worb", [5, 5])])
def test_blockwise_decoding_verifies_ctc_text_in_first_pass(ctc_text, expected_lengths):
    line = StubLine(build_frames(*ctc_text), create_word_predictor("word"))
    with mock.patch.object(line, "decode", wraps=line.decode) as decode:
        assert decode_text(line, "blockwise") == "word"
    assert [call.args[0].shape[1] for call in decode.call_args_list] == expected_lengths


@given(st.integers(0, 999), st.sampled_from(DECODERS), st.sampled_from([WITHOUT_NGRAMS, WITH_NGRAMS]))
def test_decode_line_returns_valid_frames_and_probabilities_for_any_model(seed, decoder, vocabulary):
    def sample_distribution(key, names):
        probabilities = np.random.default_rng([seed, key]).dirichlet(np.full(len(names), 0.3)) + 1e-7
        return dict(zip(names, probabilities, strict=True))

    frames = [sample_distribution(index, ["", "ក", "ា", " ", "1"]) for index in range(14)]
    line = StubLine(frames, lambda prefix: sample_distribution(99 + len(prefix), ["ក", "ា", " ", "1", "</s>"]))
    for cluster in decode_line(line, vocabulary, DecodingOptions(decoder)):
        assert 0 <= cluster.first_frame <= cluster.last_frame < len(frames)
        assert 0 <= cluster.probability <= 1.001
    assert decode_text(line, "blockwise") == decode_text(line, "greedy")
