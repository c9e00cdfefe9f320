import json
import shutil
import subprocess
from dataclasses import replace
from functools import partial

import pytest
import torch
from training_helpers import (
    TINY_CONFIG,
    TORCHRUN,
    assert_equal_weights,
    extract_interrupted_runs,
    load_weights,
    record_steps,
)
from transformers import AutoModel

from netra_ocr import checkpoint_path
from netra_ocr.checkpoint_io import build_model, load_vocabulary, save_checkpoint
from netra_ocr.errors import ConfigError, DatasetError, OutputExistsError
from netra_ocr.modeling_netra import NetraConfig
from netra_ocr.synthesis.mixture import DataMixture
from netra_ocr.tokenization.clusters import VERSION_1_ALPHABET
from netra_ocr.tokenization.vocabulary import Vocabulary
from netra_ocr.training import callbacks
from netra_ocr.training.arguments import build_training_arguments
from netra_ocr.training.recipe import Recipe, load_recipe
from netra_ocr.training.recognizer_trainer import RecognizerTrainer
from netra_ocr.training.train import train
from netra_ocr.training.trainer import RecipeTrainer

pytestmark = pytest.mark.slow

FAST_RECIPE = Recipe(preset="ocr-1-mini", config=TINY_CONFIG, max_steps=6, batch_size=8, warmup_steps=1)


def run_until_interrupted(*args, **kwargs):
    """Call `train` with a checkpoint after every step, and interrupt it after step 3."""
    original_compute_loss = RecognizerTrainer.compute_loss

    def interrupt_at_step(trainer, *loss_args, **loss_kwargs):
        if trainer.state.global_step == 3:
            raise KeyboardInterrupt
        return original_compute_loss(trainer, *loss_args, **loss_kwargs)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(callbacks, "_CHECKPOINT_INTERVAL_SECONDS", 1e-6)
        patch.setattr(RecognizerTrainer, "compute_loss", interrupt_at_step)
        train(*args, **kwargs)


def record_batches(monkeypatch):
    """Return a list that receives each batch on which a recognizer trains."""
    batches = []
    original_compute_loss = RecognizerTrainer.compute_loss

    def record_batch(trainer, model, inputs, **kwargs):
        batches.append(inputs)
        return original_compute_loss(trainer, model, inputs, **kwargs)

    monkeypatch.setattr(RecognizerTrainer, "compute_loss", record_batch)
    return batches


@pytest.fixture
def source_arguments(sources):
    return ["--corpus", sources.corpus, "--fonts", sources.fonts]


def test_train_resumes_to_identical_weights_when_interrupted(sources, tmp_path):
    uninterrupted = tmp_path / "uninterrupted"
    resumed = tmp_path / "resumed"
    train(FAST_RECIPE, sources, uninterrupted)
    run_until_interrupted(FAST_RECIPE, sources, resumed)
    assert (resumed / "state/checkpoint-3").is_dir()
    train(FAST_RECIPE, sources, resumed)

    assert_equal_weights(resumed, uninterrupted)
    assert load_weights(uninterrupted)["ngrams"].any()
    with pytest.raises(FileExistsError, match="finished model"):
        train(FAST_RECIPE, sources, uninterrupted)


def test_train_resumes_run_from_released_version(run_cli, source_arguments, tmp_path, monkeypatch):
    extract_interrupted_runs(tmp_path)
    monkeypatch.chdir(tmp_path)
    steps = record_steps(monkeypatch, RecipeTrainer)
    arguments = ["--recipe", "tiny.toml", "--init", "base-model", "--max-steps", 3, "-o", "train-run"]

    status, _, stderr = run_cli("train", *source_arguments, *arguments)

    assert status == 0, stderr
    assert steps == [1, 2]
    trainer_state = json.loads((tmp_path / "train-run/state/checkpoint-3/trainer_state.json").read_bytes())
    assert trainer_state["stateful_callbacks"].keys() == {"TrainingLimitCallback", "TrainerControl"}
    assert AutoModel.from_pretrained(tmp_path / "train-run").config.hidden_size == 4


def test_train_resumes_run_that_learned_vocabulary_from_earlier_alphabet(sources, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Vocabulary, "from_corpus", partial(Vocabulary.from_corpus, alphabet=VERSION_1_ALPHABET))
        run_until_interrupted(FAST_RECIPE, sources, tmp_path)
    fingerprints_path = tmp_path / "state/fingerprints.json"
    fingerprints_path.write_text(json.dumps({"--recipe": "a hash of other keys", "--seed": "0"}))

    train(FAST_RECIPE, sources, tmp_path)

    assert "é" in load_vocabulary(tmp_path).tokens
    assert "ü" not in load_vocabulary(tmp_path).tokens


def test_train_discards_lines_with_characters_that_vocabulary_lacks(sources, tmp_path, monkeypatch):
    tokenizer = Vocabulary.from_corpus([], alphabet=VERSION_1_ALPHABET).build_tokenizer()
    tokenizer.save_pretrained(tmp_path / "tokenizer")
    batches = record_batches(monkeypatch)
    recipe = replace(FAST_RECIPE, max_steps=3, mixture=DataMixture({"french": 1, "symbols": 1}))
    train(recipe, sources, tmp_path / "run", tokenizer=tmp_path / "tokenizer")
    assert [tokenizer.unk_token_id in batch["labels"] for batch in batches] == [False] * 3

    monkeypatch.setattr("netra_ocr.training.line_dataset._MAX_SAMPLING_ATTEMPTS", 5)
    recipe = replace(recipe, mixture=DataMixture({"checkboxes": 1}))
    with pytest.raises(DatasetError, match="not in the vocabulary"):
        train(recipe, sources, tmp_path / "failed-run", tokenizer=tmp_path / "tokenizer")


def test_train_replays_earlier_lines_and_resumes_when_batch_uses_is_above_one(sources, tmp_path, monkeypatch):
    def get_labels(batch):
        return {tuple(row[row >= 0].tolist()) for row in batch["labels"]}

    batches = record_batches(monkeypatch)
    recipe = replace(FAST_RECIPE, batch_uses=2, illegible_weight=0.3, ema_decay=0.9, final_share=0.5)
    run_until_interrupted(recipe, sources, tmp_path)
    train(recipe, sources, tmp_path)

    labels = list(map(get_labels, batches))
    is_replay = [current <= set().union(*labels[:step]) for step, current in enumerate(labels)]
    # The buffer is empty after resuming at step 3, so that step has a new batch.
    assert is_replay == [False, True, False, False, True, False]


def test_train_refuses_to_resume_when_inputs_changed(sources, tmp_path):
    sources = replace(sources, corpus=shutil.copytree(sources.corpus, tmp_path / "corpus"))
    output_directory = tmp_path / "run"
    run_until_interrupted(FAST_RECIPE, sources, output_directory)

    with pytest.raises(ValueError, match="--recipe changed"):
        train(replace(FAST_RECIPE, optimizer="adam"), sources, output_directory)
    extra_file = sources.corpus / "extra.txt"
    extra_file.write_text("ស្ត្រីខ្ជិលច្រអូស\n" * 50, "utf-8")
    with pytest.raises(ValueError, match="--corpus changed"):
        train(FAST_RECIPE, sources, output_directory)
    (output_directory / "state/fingerprints.json").unlink()
    with pytest.raises(ValueError, match="the vocabulary changed"):
        train(FAST_RECIPE, sources, output_directory)

    extra_file.unlink()
    train(replace(FAST_RECIPE, max_steps=5, batch_size=4), sources, output_directory)
    assert (output_directory / "config.json").is_file()


@pytest.mark.parametrize(
    "existing_file",
    [
        "model.safetensors",
        "tokenizer.json",
        "student/model.safetensors",
        "state/run.txt",
        "state/checkpoint-5/trainer_state.json",
    ],
)
def test_train_raises_when_output_would_overwrite_data(sources, tmp_path, existing_file):
    path = tmp_path / existing_file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{}")
    with pytest.raises(OutputExistsError):
        train(FAST_RECIPE, sources, tmp_path, student=checkpoint_path("ocr-1-mini"))
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


def test_train_raises_when_output_is_a_file(sources, tmp_path):
    (tmp_path / "model").write_text("notes")
    with pytest.raises(OutputExistsError, match="is a file"):
        train(FAST_RECIPE, sources, tmp_path / "model")


def test_train_accepts_output_directory_with_log_and_own_tokenizer(sources, processor, tmp_path):
    (tmp_path / "train.log").write_text("started")
    processor.tokenizer.save_pretrained(tmp_path)
    train(replace(FAST_RECIPE, max_steps=1, batch_size=2), sources, tmp_path, tokenizer=tmp_path)
    assert (tmp_path / "config.json").is_file()
    assert (tmp_path / "train.log").read_text() == "started"


def test_train_resumes_student_and_leaves_teacher_unaffected(sources, tmp_path):
    small_model = tmp_path / "small"
    train(replace(FAST_RECIPE, max_steps=1), sources, small_model)
    wide_config = TINY_CONFIG | {"hidden_size": 128, "num_attention_heads": 4, "token_dropout": 0.0, "count_noise": 0.0}
    recipe = replace(FAST_RECIPE, config=wide_config, max_grad_norm=0, fixed_norm_share=0.5)
    train(recipe, sources, tmp_path / "without-student", init=small_model)
    initial_models = {"init": small_model, "student": small_model}
    train(recipe, sources, tmp_path / "uninterrupted", **initial_models)
    run_until_interrupted(recipe, sources, tmp_path / "resumed", **initial_models)
    train(recipe, sources, tmp_path / "resumed", **initial_models)

    assert_equal_weights(tmp_path / "uninterrupted", tmp_path / "without-student")
    assert_equal_weights(tmp_path / "uninterrupted", tmp_path / "resumed")
    assert_equal_weights(tmp_path / "uninterrupted/student", tmp_path / "resumed/student")
    initial_encoder = AutoModel.from_pretrained(small_model).encoder
    trained_encoder = AutoModel.from_pretrained(tmp_path / "uninterrupted/student").encoder
    assert initial_encoder.ctc_head.weight.shape == trained_encoder.ctc_head.weight.shape
    assert not torch.equal(initial_encoder.ctc_head.weight, trained_encoder.ctc_head.weight)
    # One step of the first run, and the three before the statistics were frozen.
    assert trained_encoder.chunks.convolutions[0].norm.num_batches_tracked == 1 + 3
    with pytest.raises(ValueError, match="--student requires a recipe with trains='model'"):
        train(load_recipe("blockwise"), sources, tmp_path / "head", **initial_models)


def test_train_stops_at_time_limit_when_distributed(source_arguments, tmp_path):
    arguments = [*source_arguments, "--minutes", "0.03", "--batch-size", "8", "-o", tmp_path]
    subprocess.run([*TORCHRUN, "-m", "netra_ocr.cli", "train", *arguments], check=True, timeout=300)
    dtypes = {weight.dtype for weight in load_weights(tmp_path).values() if weight.is_floating_point()}
    assert dtypes == {torch.float16}


def test_train_raises_when_both_limits_are_disabled(sources, tmp_path):
    with pytest.raises(ConfigError, match="got minutes=0, max_steps=None"):
        train(replace(FAST_RECIPE, minutes=0, max_steps=None), sources, tmp_path)


def test_train_changes_only_the_head_when_recipe_is_blockwise(run_cli, source_arguments, mini_checkpoint, tmp_path):
    command = ["train", "--recipe", "blockwise", *source_arguments, "--max-steps", 3, "--batch-size", 8, "-o", tmp_path]
    assert run_cli(*command)[0] == 1
    assert run_cli(*command, "--init", "ocr-1-mini")[0] == 0

    initial_weights = load_weights(mini_checkpoint)
    changed_modules = {
        name.split(".")[0]
        for name, weight in load_weights(tmp_path).items()
        if not torch.equal(weight, initial_weights[name])
    }
    assert changed_modules == {"blockwise_head"}


@pytest.mark.parametrize("recipe_name", ["published", "wide", "gpu", "pages"])
def test_train_produces_finite_weights(sources, tmp_path, recipe_name):
    config = {} if recipe_name == "pages" else TINY_CONFIG
    recipe = replace(load_recipe(recipe_name), max_steps=2, minutes=None, batch_size=2, config=config)
    train(recipe, sources, tmp_path)
    assert all(weight.isfinite().all() for weight in load_weights(tmp_path).values())


def test_train_runs_detector_in_loader_workers(sources, mini_checkpoint, tmp_path, monkeypatch):
    build_arguments_with_workers = partial(build_training_arguments, dataloader_num_workers=2)
    monkeypatch.setattr("netra_ocr.training.train.build_training_arguments", build_arguments_with_workers)
    recipe = replace(load_recipe("polish"), max_steps=2, minutes=None, batch_size=2, page_share=0.1)
    train(recipe, sources, tmp_path, init=checkpoint_path("ocr-1-mini"))

    trained_weights = load_weights(tmp_path)
    assert not all(torch.equal(weight, trained_weights[name]) for name, weight in load_weights(mini_checkpoint).items())


def test_train_keeps_initial_sizes_when_checkpoint_is_wider_than_preset(sources, processor, tmp_path):
    config = NetraConfig.from_preset("ocr-1-mini", conv_channels=[16, 32, 64, 64, 128, 128, 128], encoder_layers=2)
    vocabulary = Vocabulary.from_tokenizer(processor.tokenizer)
    save_checkpoint(build_model(config, vocabulary), vocabulary, tmp_path / "wider")
    recipe = replace(FAST_RECIPE, config={}, max_steps=1, learning_rate=0)
    train(recipe, sources, tmp_path / "trained", init=tmp_path / "wider")

    trained_weights = load_weights(tmp_path / "trained")
    for name, weight in load_weights(tmp_path / "wider").items():
        if name.endswith(".weight"):
            assert torch.equal(weight, trained_weights[name])


@pytest.mark.parametrize(("recipe_name", "has_shortcuts"), [("ablation-vgg", False), ("ablation-resnet", True)])
def test_train_omits_se_blocks_and_bilstm_when_recipe_is_ablation(sources, tmp_path, recipe_name, has_shortcuts):
    recipe = load_recipe(recipe_name)
    recipe = replace(recipe, max_steps=2, minutes=None, batch_size=4, config=recipe.config | TINY_CONFIG)
    train(recipe, sources, tmp_path)

    parameter_names = " ".join(AutoModel.from_pretrained(tmp_path).state_dict())
    assert "excite" not in parameter_names
    assert "context" not in parameter_names
    assert ("shortcut" in parameter_names) == has_shortcuts
