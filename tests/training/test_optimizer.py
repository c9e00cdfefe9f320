import pytest
import torch
from rendering import render_line
from training_helpers import TINY_CONFIG
from transformers import AutoModel, AutoProcessor

from netra_ocr.checkpoint_io import build_model, save_checkpoint
from netra_ocr.modeling_netra import NetraConfig
from netra_ocr.tokenization.vocabulary import Vocabulary
from netra_ocr.training.optimizer import build_optimizer
from netra_ocr.training.recipe import Recipe

pytestmark = pytest.mark.slow


def test_muon_overfits_eight_lines(processor, tmp_path):
    texts = ["ខ្មែរ", "ស្ត្រី", "១០០", "007", "ឪពុក", "aa b", "៛", "សាលា"]
    images = [render_line(text) for text in texts]
    vocabulary = Vocabulary.from_tokenizer(processor.tokenizer)
    torch.manual_seed(0)
    model = build_model(NetraConfig(**TINY_CONFIG, token_dropout=0.0), vocabulary).train()
    batch = processor(images, texts, return_tensors="pt")
    optimizer = build_optimizer(model, Recipe(learning_rate=5e-3))
    step_count = 120
    # At a constant learning rate the loss oscillates, and the result depends on the number of threads.
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(1.0, 3 * (1 - step / step_count)))
    for _ in range(step_count):
        model(**batch).loss.backward()
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
    save_checkpoint(model, vocabulary, tmp_path)

    loaded_processor = AutoProcessor.from_pretrained(tmp_path)
    token_ids = AutoModel.from_pretrained(tmp_path).generate(**loaded_processor(images, return_tensors="pt"))
    assert loaded_processor.batch_decode(token_ids, skip_special_tokens=True) == texts
