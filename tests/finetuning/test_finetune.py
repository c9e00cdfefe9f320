import re
import subprocess

import pytest
import torch
from rendering import ENGLISH, KHMER, render_line
from training_helpers import (
    TORCHRUN,
    assert_equal_weights,
    extract_interrupted_runs,
    load_weights,
    record_steps,
    save_samples,
)
from transformers import pipeline

from netra_ocr.finetuning.job import FineTuningJob
from netra_ocr.finetuning.trainer import FineTuningTrainer
from netra_ocr.training.trainer import RecipeTrainer

pytestmark = pytest.mark.slow

# Runs the CLI on each rank. It logs a checksum of each batch, and checks the order of saving and teardown.
LOGGING_SCRIPT = """
import os
import sys
import time
from pathlib import Path

import torch

from netra_ocr.cli import main
from netra_ocr.finetuning import finetune as finetune_module
from netra_ocr.finetuning.trainer import FineTuningTrainer

original_compute_loss = FineTuningTrainer.compute_loss
original_save_checkpoint = finetune_module.save_checkpoint
original_finetune = finetune_module.finetune

def log_batches(trainer, model, inputs, *args, **kwargs):
    with open("rank" + os.environ["RANK"], "a") as file:
        print(*(float(batch["pixel_values"].double().square().sum()) for batch in inputs.values()), file=file)
    return original_compute_loss(trainer, model, inputs)

def save_after_delay(*args):
    time.sleep(1)
    original_save_checkpoint(*args)

def check_state_after_finetune(*args):
    report = original_finetune(*args)
    # No rank may exit before the model is saved, since the launcher kills all ranks if one of them aborts.
    assert Path("out/config.json").is_file()
    assert torch.distributed.is_initialized()
    return report

FineTuningTrainer.compute_loss = log_batches
finetune_module.save_checkpoint = save_after_delay
finetune_module.finetune = check_state_after_finetune
status = main(sys.argv[1:])
# A process that exits while the process group's threads are running may abort.
assert not [path for path in Path("/proc/self/task").glob("*/comm") if "gloo" in path.read_text()]
sys.exit(status)
"""


def parse_scores(stdout):
    """Return (CER before, CER after) by split name."""
    rows = re.findall(r"(\S+) +\d+ lines +CER +(\S+)% before, +(\S+)%", stdout)
    return {name: (float(before), float(after)) for name, before, after in rows}


@pytest.fixture(scope="module")
def new_character_dataset(tmp_path_factory):
    """Lines with digits and a character that the model lacks, and no Khmer."""
    texts = [f"{index * 37 % 1000:03} Ω" for index in range(60)]
    samples = [(render_line(text, "latin"), text) for text in texts]
    return save_samples(tmp_path_factory.mktemp("data") / "ohms", samples)


@pytest.mark.parametrize("flags", [[], ["--lora"]], ids=["full", "lora"])
def test_finetune_learns_new_character_without_forgetting_khmer(
    run_cli, new_character_dataset, mini_checkpoint, tmp_path, flags
):
    status, stdout, _ = run_cli("finetune", new_character_dataset, "-o", tmp_path, "--max-steps", 40, *flags)
    assert status == 0
    scores = parse_scores(stdout)
    validation_before, validation_after = scores["validation"]
    assert validation_before > 20
    assert validation_after < 5
    general_before, general_after = scores["general"]
    assert general_after < general_before + 1

    recognize = pipeline("text-recognition", model=str(tmp_path))
    results = recognize([render_line("512 Ω", "latin"), render_line(KHMER[0])])
    assert [result["text"] for result in results] == ["512 Ω", KHMER[0]]
    head_key = "blockwise_head.state.weight"
    assert not torch.equal(load_weights(tmp_path)[head_key], load_weights(mini_checkpoint)[head_key])
    assert not (tmp_path / "state").exists()
    assert str(new_character_dataset) not in (tmp_path / "README.md").read_text("utf-8")
    if not flags:
        assert run_cli("export", tmp_path, "--no-int8")[0] == 0
        assert run_cli("read", "--line", "--model", tmp_path, new_character_dataset / "1.png")[1] == "037 Ω\n"


@pytest.mark.parametrize("flags", [[], ["--lora"]], ids=["full", "lora"])
def test_finetune_resumes_to_identical_weights_when_interrupted(
    run_cli, new_character_dataset, tmp_path, monkeypatch, flags
):
    uninterrupted = tmp_path / "uninterrupted"
    resumed = tmp_path / "resumed"
    command = ["finetune", new_character_dataset, "--max-steps", 5, *flags, "-o"]
    monkeypatch.setattr(FineTuningJob, "compute_cer", lambda *_: 50.0)
    monkeypatch.setattr(FineTuningTrainer, "evaluate", lambda self, **_: {"eval_cer": abs(self.state.global_step - 4)})
    assert "from step 4" in run_cli(*command, uninterrupted)[1]

    # One interruption in each training stage.
    interrupt_points = [(FineTuningTrainer, 3), (RecipeTrainer, 1)]
    original_run_model = RecipeTrainer.run_model

    def interrupt_at_step(trainer, *args):
        if interrupt_points and interrupt_points[0] == (type(trainer), trainer.state.global_step):
            del interrupt_points[0]
            raise KeyboardInterrupt
        return original_run_model(trainer, *args)

    monkeypatch.setattr(RecipeTrainer, "run_model", interrupt_at_step)
    assert [run_cli(*command, resumed)[0] for _ in range(2)] == [130, 130]
    assert "data or options changed" in run_cli(*command, resumed, "--seed", 1)[2]
    assert run_cli(*command, resumed)[0] == 0
    assert_equal_weights(resumed, uninterrupted)
    assert "not empty" in run_cli(*command, uninterrupted)[2]


def test_finetune_resumes_run_from_released_version(run_cli, tmp_path, monkeypatch):
    extract_interrupted_runs(tmp_path)
    monkeypatch.chdir(tmp_path)
    # The base model is almost untrained. With a constant CER, the last checkpoint is selected.
    monkeypatch.setattr(FineTuningJob, "compute_cer", lambda *_: 100.0)
    steps = record_steps(monkeypatch, FineTuningTrainer)
    command = ["finetune", "lines", "--model", "base-model", "--max-steps", 3, "--learning-rate", 0.0005]
    command += ["-o", "finetune-run"]
    assert "data or options changed" in run_cli(*command, "--forget")[2]

    status, stdout, stderr = run_cli(*command)

    assert status == 0, stderr
    assert steps == [1, 2]
    assert "from step 3" in stdout
    head_key = "encoder.ctc_head.weight"
    assert not torch.equal(load_weights("finetune-run")[head_key], load_weights("base-model")[head_key])


def test_finetune_restores_weights_when_validation_cer_increases(run_cli, mini_checkpoint, tmp_path):
    dataset = save_samples(tmp_path / "data", [(render_line(text), text) for text in ENGLISH])
    (dataset / "2.txt").unlink()
    output_directory = tmp_path / "out"
    command = ["finetune", dataset, "-o", output_directory, "--max-steps", 2, "--learning-rate", 1]

    status, _, stderr = run_cli(*command)
    assert status == 1
    assert "2.png: its label" in stderr
    assert not output_directory.exists()

    assert "Validation CER did not improve" in run_cli(*command, "--skip-bad")[1]
    assert_equal_weights(output_directory, mini_checkpoint)


def test_finetune_shards_data_and_saves_before_any_rank_exits(new_character_dataset, mini_checkpoint, tmp_path):
    (tmp_path / "log_batches.py").write_text(LOGGING_SCRIPT)
    command = [*TORCHRUN, "log_batches.py", "finetune", new_character_dataset, "-o", "out", "--max-steps", "3"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=400)

    rank0_checksums = set((tmp_path / "rank0").read_text().split())
    rank1_checksums = set((tmp_path / "rank1").read_text().split())
    assert len(rank0_checksums) == len(rank1_checksums) == 6
    assert rank0_checksums.isdisjoint(rank1_checksums)
    bias_key = "encoder.ctc_head.bias"
    assert len(load_weights(tmp_path / "out")[bias_key]) == len(load_weights(mini_checkpoint)[bias_key]) + 1
