import pytest
import torch
from rendering import KHMER, render_line

from netra_ocr.checkpoint_io import build_model
from netra_ocr.modeling_netra import NetraConfig
from netra_ocr.tokenization.vocabulary import Vocabulary
from netra_ocr.training.warm_start import warm_start

pytestmark = pytest.mark.slow


def test_warm_start_preserves_function_and_breaks_symmetry_when_widening(model, processor):
    vocabulary = Vocabulary.from_tokenizer(processor.tokenizer)
    wide_model = build_model(NetraConfig.from_preset("ocr-1"), vocabulary).eval()
    assert warm_start(wide_model, vocabulary, model, vocabulary) == []

    batch = processor([render_line(KHMER[0]), render_line("12")], [KHMER[0], "12"], return_tensors="pt")
    with torch.no_grad():
        torch.testing.assert_close(wide_model(**batch).logits, model(**batch).logits, atol=5e-3, rtol=0)
        actual_head_loss = wide_model(**batch, train_blockwise_head=True).loss
        expected_head_loss = model(**batch, train_blockwise_head=True).loss
        torch.testing.assert_close(actual_head_loss, expected_head_loss, atol=1e-3, rtol=0)
    assert torch.equal(wide_model.ngrams, model.ngrams)
    assert wide_model.config.ngram_slots == model.config.ngram_slots > 0
    ctc_weight = wide_model.encoder.ctc_head.weight
    assert not torch.equal(ctc_weight[:, 0], ctc_weight[:, 1])


def test_warm_start_preserves_predictions_when_vocabulary_changes(model, processor):
    source_vocabulary = Vocabulary.from_tokenizer(processor.tokenizer)
    special_tokens = source_vocabulary.tokens[:4]
    vocabulary = Vocabulary((*special_tokens, "Ω", *reversed(source_vocabulary.tokens[4:])))
    extended_model = build_model(NetraConfig.from_preset("ocr-1-mini"), vocabulary).eval()
    assert warm_start(extended_model, vocabulary, model, source_vocabulary) == []

    token_ids = extended_model.generate(**processor(render_line(KHMER[0]), return_tensors="pt"))
    assert vocabulary.build_tokenizer().batch_decode(token_ids, skip_special_tokens=True) == KHMER[:1]
    assert extended_model.config.ctc_vocab_size == model.config.ctc_vocab_size + 1
