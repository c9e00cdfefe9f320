from itertools import pairwise

import pytest

from netra_ocr.synthesis.corpus import Corpus
from netra_ocr.synthesis.mixture import COMPOSITE_TEXT_TYPES, TEXT_TYPE_WEIGHTS
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.synthesis.text_sampling import sample_text
from netra_ocr.tokenization.normalization import normalize


def sample_texts(corpus, text_type):
    return [sample_text(RandomGenerator(seed), corpus, text_type) for seed in range(40)]


@pytest.mark.parametrize("text_type", [name for name in TEXT_TYPE_WEIGHTS if name not in COMPOSITE_TEXT_TYPES])
def test_sample_text_is_normalized_and_not_empty(line_generator, text_type):
    for text in sample_texts(line_generator.corpus, text_type):
        assert text == normalize(text)
        assert text


def test_sample_text_has_mrz_length_when_type_is_passport(line_generator):
    assert {len(text) for text in sample_texts(line_generator.corpus, "passport")} == {30, 44}


def test_sample_text_repeats_a_character_when_type_is_doubled(line_generator):
    for text in sample_texts(line_generator.corpus, "doubled"):
        assert any(first == second for first, second in pairwise(text))


def test_sample_text_has_at_least_200_characters_when_type_is_long(line_generator):
    assert min(map(len, sample_texts(line_generator.corpus, "long"))) >= 200


def test_sample_text_uses_french_words_only_when_type_is_french(sources, tmp_path):
    (tmp_path / "french.txt").write_bytes("\ufeffœuvre\r\n\r\n".encode())
    corpus = Corpus(sources.corpus, french_words=tmp_path / "french.txt")
    assert "œuvre" in " ".join(sample_texts(corpus, "french")).split()
    assert "œ" not in "".join(sample_texts(corpus, "english"))


def test_sample_text_has_accents_when_type_is_french_and_word_list_is_missing(line_generator):
    assert set("üöñ") <= set("".join(sample_texts(line_generator.corpus, "french")))
