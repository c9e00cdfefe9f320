import re

import pytest
from rendering import ROOT, render_line
from training_helpers import save_samples
from transformers import pipeline

from netra_ocr.errors import DatasetError
from netra_ocr.training.collator import LineCollator

pytestmark = pytest.mark.slow


def test_line_collator_trains_model_in_documented_example(tmp_path, monkeypatch):
    documentation = (ROOT / "docs/finetuning.md").read_text("utf-8")
    (code,) = re.findall(r"```python\n(.*?Seq2SeqTrainer.*?)```", documentation, re.DOTALL)
    # The labels are systematically wrong, so only training can explain the prediction.
    save_samples(tmp_path / "my-lines", [(render_line(f"a{index}"), f"b{index}") for index in range(16)])
    monkeypatch.chdir(tmp_path)
    exec(code.replace("max_steps=200", "max_steps=25"), {})
    assert pipeline("text-recognition", model="my-model")(render_line("a7"))["text"] == "b7"


def test_line_collator_names_characters_missing_from_vocabulary(processor):
    with pytest.raises(DatasetError, match=r"text='5 Ω' has characters that are not in the vocabulary: U\+03A9\."):
        LineCollator(processor)([{"image": render_line("5"), "text": "5 Ω"}])
