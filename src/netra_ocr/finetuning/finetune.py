"""A fine-tuning run: extend the vocabulary, train, retrain the blockwise head, evaluate and save."""

import copy
import logging
import shutil
from dataclasses import replace
from pathlib import Path

import torch
from transformers import set_seed

from netra_ocr.checkpoint_io import build_model, load_vocabulary, save_checkpoint
from netra_ocr.data import load_samples
from netra_ocr.data.splitting import Splits
from netra_ocr.finetuning.config import FineTuningConfig
from netra_ocr.finetuning.job import FineTuningJob
from netra_ocr.finetuning.report import FineTuningReport, SplitScores
from netra_ocr.finetuning.samplers import UserDataSampler
from netra_ocr.modeling_netra import NetraForTextRecognition
from netra_ocr.onnx_export.recognizer import CALIBRATION_LINES
from netra_ocr.tokenization.vocabulary import Vocabulary
from netra_ocr.training.arguments import build_training_arguments
from netra_ocr.training.distributed import run_on_main_process
from netra_ocr.training.recipe import Recipe, load_recipe
from netra_ocr.training.run_fingerprint import (
    STATE_SUBDIRECTORY,
    check_finetuning_fingerprint,
    compute_finetuning_fingerprint,
    has_finetuning_fingerprint,
    save_finetuning_fingerprint,
)
from netra_ocr.training.warm_start import warm_start
from netra_ocr.utils.output_directory import require_empty_directory

__all__ = ["finetune"]

logger = logging.getLogger(__name__)

_STEPS_PER_SAMPLE = 0.7
_MIN_STEPS = 100
_MAX_STEPS = 5000
# A new character's rows in the embeddings and heads need much larger updates than any pretrained weight.
_NEW_CHARACTER_ADAM_FACTOR = 5.0


def finetune(
    checkpoint_directory: Path, splits: Splits, output_directory: Path, config: FineTuningConfig
) -> FineTuningReport | None:
    """Fine-tune a recognizer and save it, or resume the interrupted run in `output_directory`.

    In a distributed run, every rank returns after the model is saved, and the process group stays initialized.

    Args:
        checkpoint_directory: The base model.
        splits: The training, validation and test samples. The test split may be empty.
        output_directory: Receives the checkpoint and its model card.
        config: The options.

    Returns:
        The report on the main process, and `None` on the other ranks.

    Raises:
        ConfigError: `config.max_steps` or `config.learning_rate` is invalid.
        OutputExistsError: `output_directory` is neither empty nor an interrupted run with the same inputs.
    """
    step_count = config.max_steps or _get_default_step_count(len(splits.train))
    recipe = _build_recipe(config, step_count)
    state_directory = output_directory / STATE_SUBDIRECTORY
    args = build_training_arguments(recipe, state_directory, config.seed)
    is_main_process = args.process_index == 0
    with args.main_process_first(local=False):
        fingerprint = compute_finetuning_fingerprint(
            checkpoint_directory, config.serialize(), splits.train, splits.validation
        )
        _prepare_output_directory(output_directory, fingerprint, is_main_process)
    set_seed(config.seed)

    base_vocabulary = load_vocabulary(checkpoint_directory)
    vocabulary = base_vocabulary.add_characters(sample.text for sample in splits.train)
    new_characters = vocabulary.tokens[len(base_vocabulary.tokens) :]
    if new_characters:
        recipe = replace(recipe, adam_factor=_NEW_CHARACTER_ADAM_FACTOR)
    model = _load_model(checkpoint_directory, base_vocabulary, vocabulary)
    torch.nn.Module.to(model, args.device)
    job = FineTuningJob(model, vocabulary, UserDataSampler(splits.train, new_characters), state_directory, config)

    evaluation_sets = {"validation": splits.validation, "test": splits.test, "general": load_samples(CALIBRATION_LINES)}
    baseline_cers = {name: job.compute_cer(samples) for name, samples in evaluation_sets.items() if samples}
    logger.info(
        "Training on %d lines for %d steps. Validation CER is %.2f%%",
        len(splits.train),
        step_count,
        baseline_cers["validation"],
    )
    best_step = job.train(recipe, splits.validation, baseline_cers["validation"])
    if best_step > 0:
        job.retrain_blockwise_head(step_count)

    # The weights are rounded to float16, as they are saved, before they are evaluated. Every rank evaluates: one that
    # waited at the barrier instead could time out on a large test split.
    model.half().float()
    scores = [
        SplitScores(name, len(evaluation_sets[name]), baseline_cer, job.compute_cer(evaluation_sets[name]))
        for name, baseline_cer in baseline_cers.items()
    ]
    report = FineTuningReport(len(splits.train), step_count, best_step, config.lora, new_characters, scores)

    def save_outputs() -> None:
        (output_directory / "README.md").write_text(report.render_model_card(), "utf-8")
        save_checkpoint(model, vocabulary, output_directory)
        shutil.rmtree(state_directory)

    run_on_main_process(save_outputs)
    return report if is_main_process else None


def _get_default_step_count(sample_count: int) -> int:
    return min(max(round(_STEPS_PER_SAMPLE * sample_count), _MIN_STEPS), _MAX_STEPS)


def _build_recipe(config: FineTuningConfig, step_count: int) -> Recipe:
    recipe = load_recipe("finetune-lora" if config.lora else "finetune")
    return replace(recipe, max_steps=step_count, learning_rate=config.learning_rate or recipe.learning_rate)


def _prepare_output_directory(output_directory: Path, fingerprint: str, is_main_process: bool) -> None:
    """Accept an interrupted run with the same `fingerprint`, or record `fingerprint` in an empty directory."""
    state_directory = output_directory / STATE_SUBDIRECTORY
    if has_finetuning_fingerprint(state_directory):
        check_finetuning_fingerprint(state_directory, fingerprint)
        return
    require_empty_directory(output_directory)
    if is_main_process:
        save_finetuning_fingerprint(state_directory, fingerprint)


def _load_model(
    checkpoint_directory: Path, base_vocabulary: Vocabulary, vocabulary: Vocabulary
) -> NetraForTextRecognition:
    """Load the base model in float32, with its embeddings and heads resized for `vocabulary`."""
    base_model = NetraForTextRecognition.from_pretrained(checkpoint_directory, dtype=torch.float32)
    model = build_model(copy.deepcopy(base_model.config), vocabulary)
    warm_start(model, vocabulary, base_model, base_vocabulary)
    return model
