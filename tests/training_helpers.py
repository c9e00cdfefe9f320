"""Helpers for the training and fine-tuning tests. Importing this module imports PyTorch."""

import sys
import zipfile

import torch
from rendering import ROOT
from safetensors.torch import load_file

from netra_ocr.training.trainer import RecipeTrainer

TINY_CONFIG = {
    "conv_channels": [8, 16, 16, 16, 32, 32, 32],
    "hidden_size": 64,
    "num_attention_heads": 2,
    "intermediate_size": 64,
}
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]


def load_weights(checkpoint_directory):
    return load_file(f"{checkpoint_directory}/model.safetensors")


def assert_equal_weights(actual_directory, expected_directory):
    torch.testing.assert_close(load_weights(actual_directory), load_weights(expected_directory), atol=0, rtol=0)


def save_samples(directory, samples):
    """Write (image, text) pairs as N.png and N.txt."""
    directory.mkdir(parents=True)
    for index, (image, text) in enumerate(samples):
        image.save(directory / f"{index}.png")
        (directory / f"{index}.txt").write_text(text, "utf-8")
    return directory


def extract_interrupted_runs(directory):
    """Extract two runs that commit a37a6e7 started, and that were interrupted after step 1 of 3.

    The archive holds the recipe `tiny.toml`, the model `base-model`, the dataset `lines`, and the output of:

        netra-ocr train --recipe tiny.toml --init base-model --max-steps 3 -o train-run --corpus ... --fonts ...
        netra-ocr finetune lines --model base-model --max-steps 3 --learning-rate 0.0005 -o finetune-run

    Trainer stores relative paths, so `directory` must be the working directory when a run is resumed.
    """
    with zipfile.ZipFile(ROOT / "tests/fixtures/interrupted-runs-a37a6e7.zip") as archive:
        archive.extractall(directory)


def record_steps(monkeypatch, trainer_class):
    """Return a list that receives the step of each training batch of `trainer_class`."""
    steps = []
    original_training_step = RecipeTrainer.training_step

    def record_step(trainer, *args, **kwargs):
        steps.append(trainer.state.global_step)
        return original_training_step(trainer, *args, **kwargs)

    monkeypatch.setattr(trainer_class, "training_step", record_step)
    return steps
