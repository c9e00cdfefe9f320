"""Per-line losses, and the relabeling that is based on them."""

import subprocess
import sys

import pytest
import torch
from PIL import Image
from rendering import KHMER, ROOT, render_line
from training_helpers import save_samples

from netra_ocr.data import load_samples
from netra_ocr.training.line_losses import compute_line_losses, get_model_inputs
from netra_ocr.training.relabeling import Relabeler

pytestmark = pytest.mark.slow


@torch.no_grad()
def test_compute_line_losses_sums_to_model_loss_and_finds_mislabeled_line(model, processor):
    images = [render_line(text) for text in (KHMER[0], "Phnom Penh", "12345")]
    batch = dict(processor(images, [KHMER[0], "Siem Reap", "12345"], return_tensors="pt"))

    losses = compute_line_losses(model, model(**get_model_inputs(model, batch)), batch)

    torch.testing.assert_close(losses.reduce(torch.ones(3), model.config.ctc_loss_weight), model(**batch).loss)
    assert losses.is_legible.tolist() == [True, False, True]


def test_relabel_returns_none_when_line_is_blank_short_or_too_long(model, processor):
    relabeler = Relabeler(model, processor)
    assert relabeler.relabel(Image.new("L", (300, 40), 255), "Phnom Penh") is None
    assert relabeler.relabel(render_line("No")) is None
    assert relabeler.relabel(render_line("Phnom Penh " * 80)) is None


def test_relabel_scans_script_replaces_wrong_labels_and_omits_unreadable_lines(tmp_path):
    samples = [(render_line("Phnom Penh"), "Pnnom Pen"), (Image.new("L", (300, 40), 255), "Siem Reap")]
    arguments = [save_samples(tmp_path / "drafts", samples), "--model", "ocr-1-mini", "-o", tmp_path / "output"]
    subprocess.run([sys.executable, ROOT / "scripts/relabel_scans.py", *arguments, "--keep-labels"], check=True)
    assert [sample.text for sample in load_samples(tmp_path / "output")] == ["Phnom Penh"]
