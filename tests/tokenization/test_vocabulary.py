"""Vocabularies, and the tokenizers that are built from them."""

import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rendering import SENTENCES

from netra_ocr.tokenization.clusters import ALPHABET
from netra_ocr.tokenization.vocabulary import Vocabulary

pytestmark = pytest.mark.slow

ALPHABET_TEXTS = st.lists(st.sampled_from([*ALPHABET, *"ក្រា្្", "ស្ត្រី", "<s>", "</s>", "<pad>", " ."])).map("".join)


@pytest.fixture(scope="module")
def tokenizer():
    return Vocabulary.from_corpus(SENTENCES).build_tokenizer()


@given(ALPHABET_TEXTS)
def test_tokenizer_round_trips_any_text_of_alphabet(tokenizer, text):
    assert tokenizer.decode(tokenizer(text)["input_ids"], skip_special_tokens=True) == text


@given(ALPHABET_TEXTS)
def test_token_units_concatenate_to_text(processor, model, text):
    # A checkpoint may predate some characters of the alphabet.
    vocabulary = processor.tokenizer.get_vocab()
    text = "".join(character for character in text if character in vocabulary)
    units = Vocabulary.from_tokenizer(processor.tokenizer).units
    unit_ids = model.decoder.spellings[processor.tokenizer(text)["input_ids"]].flatten().tolist()
    assert "".join(units[unit_id] for unit_id in unit_ids) == text


def test_bundled_vocabulary_has_every_required_character(processor):
    tokenizer = processor.tokenizer
    required = "ឪ៛ឮឭឫឦឩឰឳ៎៕៚«»“”‘’–—…•°é×€ " + string.ascii_letters + string.digits + string.punctuation
    assert len(tokenizer) == 2101
    assert tokenizer.unk_token_id not in tokenizer(required)["input_ids"]


def test_tokenizer_falls_back_to_units_only_when_cluster_is_unknown(tokenizer):
    assert tokenizer.tokenize("ស្ត្រី") == ["ស្ត្រី"]
    assert tokenizer.tokenize("ហ្ឃៀ") == ["ហ", "្ឃ", "ៀ"]


def test_from_corpus_raises_when_size_is_smaller_than_alphabet():
    with pytest.raises(ValueError, match="alphabet alone"):
        Vocabulary.from_corpus(SENTENCES, 100)


def test_vocab_command_reports_size_and_compression(run_cli, sources, tmp_path):
    status, stdout, _ = run_cli("vocab", "--corpus", sources.corpus, "-o", tmp_path, "--size", 360)
    assert status == 0
    assert "360 tokens" in stdout
    assert "% shorter" in stdout

    status, _, _ = run_cli("vocab", "--corpus", sources.corpus, "-o", tmp_path)
    assert status == 1
