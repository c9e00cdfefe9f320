"""The model, the dataset and the save function for each value of a recipe's `trains` key.

To add a value, extend `TrainingTarget` in `recipe.py` and register a builder in `_TASK_BUILDERS`.
"""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.utils.data import IterableDataset
from transformers import TrainerCallback, TrainingArguments

from netra_ocr.checkpoint_io import build_model, load_vocabulary, save_checkpoint, save_weights
from netra_ocr.modeling_netra.modeling_netra import NetraForTextRecognition
from netra_ocr.pages.detection.modeling_page import PageModel
from netra_ocr.pages.layout.modeling_layout import LayoutModel
from netra_ocr.processing.chunking import Chunker
from netra_ocr.synthesis.generator import LineGenerator
from netra_ocr.synthesis.layouts.text import TextPool
from netra_ocr.tokenization.clusters import VERSION_1_ALPHABET
from netra_ocr.tokenization.vocabulary import Vocabulary
from netra_ocr.training.arguments import ResumePoint
from netra_ocr.training.callbacks import TrainingLimitCallback
from netra_ocr.training.distillation import OnlineDistillationModel
from netra_ocr.training.final_stage import FinalStageSampler
from netra_ocr.training.layout_dataset import LayoutDataset
from netra_ocr.training.line_dataset import Batch, LineDataset, LineSampler
from netra_ocr.training.model_config import build_detector_config, build_layout_config, build_recognizer_config
from netra_ocr.training.ngram_counting import add_ngrams
from netra_ocr.training.page_dataset import PageDataset
from netra_ocr.training.recipe import Recipe, TrainingTarget
from netra_ocr.training.recognizer_trainer import RecognizerTrainer
from netra_ocr.training.run_fingerprint import check_saved_vocabulary, has_saved_vocabulary
from netra_ocr.training.trainer import RecipeTrainer
from netra_ocr.training.warm_start import warm_start
from netra_ocr.training.winograd import use_winograd

__all__ = ["STUDENT_SUBDIRECTORY", "TaskInputs", "TrainingTask", "build_task"]

logger = logging.getLogger(__name__)

STUDENT_SUBDIRECTORY = "student"


@dataclass(frozen=True)
class TaskInputs:
    """Everything that a task is built from. `train` documents `init`, `tokenizer` and `student`."""

    recipe: Recipe
    generator: LineGenerator
    args: TrainingArguments
    resume_point: ResumePoint
    limit: TrainingLimitCallback
    init: Path | None
    tokenizer: Path | None
    student: Path | None

    @property
    def batch_size(self) -> int:
        return self.recipe.get_batch_size(self.args.use_cpu)

    @property
    def data_seed(self) -> str:
        """The dataset's seed, which differs between ranks."""
        return f"{self.args.seed}/{self.args.process_index}"


@dataclass(frozen=True)
class TrainingTask:
    """A model, its dataset, the function that writes the trained model to an output directory, and its Trainer."""

    model: nn.Module
    dataset: IterableDataset[Batch]
    save: Callable[[Path], None]
    trainer_class: type[RecipeTrainer] = RecipeTrainer
    callbacks: Sequence[TrainerCallback] = ()


def build_task(inputs: TaskInputs) -> TrainingTask:
    """Build the task that `inputs.recipe.trains` names."""
    return _TASK_BUILDERS[inputs.recipe.trains](inputs)


def _build_recognizer_task(inputs: TaskInputs) -> TrainingTask:
    """Train a recognizer except its blockwise head, and optionally distill it into a student."""
    vocabulary = _load_or_learn_vocabulary(inputs)
    model = _load_recognizer(inputs, vocabulary)
    _prepare_full_training(model, inputs)
    recipe = inputs.recipe
    sampler: LineSampler = inputs.generator
    callbacks = []
    if recipe.final_share > 0:
        sampler = FinalStageSampler(inputs.generator, inputs.limit, recipe.final_share)
        callbacks.append(sampler)
    generated_batch_count = math.ceil(inputs.resume_point.step / recipe.batch_uses)
    dataset = _build_line_dataset(inputs, sampler, model, vocabulary, generated_batch_count)
    if inputs.student is None:
        return TrainingTask(model, dataset, partial(save_checkpoint, model, vocabulary), RecognizerTrainer, callbacks)

    # The student keeps its own sizes, and takes the teacher's vocabulary.
    student = _build_recognizer(None, {}, vocabulary, inputs.student)
    _prepare_full_training(student, inputs)
    models = OnlineDistillationModel(model, student)
    save = partial(_save_teacher_and_student, models, vocabulary)
    return TrainingTask(models, dataset, save, RecognizerTrainer, callbacks)


def _build_blockwise_head_task(inputs: TaskInputs) -> TrainingTask:
    """Train the blockwise head of a frozen recognizer."""
    vocabulary = _load_or_learn_vocabulary(inputs)
    model = _load_recognizer(inputs, vocabulary)
    model.requires_grad_(False)
    model.blockwise_head.requires_grad_(True)
    _select_convolution_algorithm(model, inputs.args)
    dataset = _build_line_dataset(inputs, inputs.generator, model, vocabulary, inputs.resume_point.step)
    return TrainingTask(model, dataset, partial(save_checkpoint, model, vocabulary))


def _build_detector_task(inputs: TaskInputs) -> TrainingTask:
    """Train the text detector on synthetic pages."""
    if inputs.init is None:
        model = PageModel(build_detector_config(inputs.recipe.config))
    else:
        model = PageModel.from_pretrained(inputs.init)
    dataset = PageDataset(inputs.generator, inputs.batch_size, inputs.data_seed, inputs.resume_point.step)
    return TrainingTask(model, dataset, partial(save_weights, model))


def _build_layout_task(inputs: TaskInputs) -> TrainingTask:
    """Train the layout model on synthetic layouts."""
    if inputs.init is None:
        model = LayoutModel(build_layout_config(inputs.recipe.config))
    else:
        model = LayoutModel.from_pretrained(inputs.init, dtype=torch.float32)
    text_pool = TextPool.from_corpus(inputs.generator.corpus)
    dataset = LayoutDataset(text_pool, inputs.batch_size, inputs.data_seed, inputs.resume_point.step)
    return TrainingTask(model, dataset, partial(save_weights, model))


_TASK_BUILDERS: dict[TrainingTarget, Callable[[TaskInputs], TrainingTask]] = {
    "model": _build_recognizer_task,
    "blockwise_head": _build_blockwise_head_task,
    "pages": _build_detector_task,
    "layout": _build_layout_task,
}


def _load_or_learn_vocabulary(inputs: TaskInputs) -> Vocabulary:
    vocabulary_directory = inputs.tokenizer or inputs.init
    if vocabulary_directory is not None:
        return load_vocabulary(vocabulary_directory)
    lines = list(inputs.generator.corpus.iter_lines(khmer=True))
    vocabulary = Vocabulary.from_corpus(lines)
    checkpoint_directory = inputs.resume_point.checkpoint_directory
    if checkpoint_directory is None or has_saved_vocabulary(Path(checkpoint_directory), vocabulary):
        return vocabulary
    # An earlier release may have started the run.
    return Vocabulary.from_corpus(lines, alphabet=VERSION_1_ALPHABET)


def _load_recognizer(inputs: TaskInputs, vocabulary: Vocabulary) -> NetraForTextRecognition:
    """Load the recognizer of an interrupted run, or build the one for a new run."""
    checkpoint_directory = inputs.resume_point.checkpoint_directory
    if checkpoint_directory is not None:
        check_saved_vocabulary(Path(checkpoint_directory), vocabulary)
        # Trainer stores a teacher and its student as one state dict with no config, and restores it by itself.
        if inputs.student is None:
            return NetraForTextRecognition.from_pretrained(checkpoint_directory)
    return _build_recognizer(inputs.recipe.preset, inputs.recipe.config, vocabulary, inputs.init)


def _build_recognizer(
    preset: str | None, config_overrides: Mapping[str, Any], vocabulary: Vocabulary, initial_checkpoint: Path | None
) -> NetraForTextRecognition:
    if initial_checkpoint is None:
        return build_model(build_recognizer_config(preset, config_overrides), vocabulary)

    source = NetraForTextRecognition.from_pretrained(initial_checkpoint)
    model = build_model(build_recognizer_config(preset, config_overrides, source.config), vocabulary)
    unmatched_keys = warm_start(model, vocabulary, source, load_vocabulary(initial_checkpoint))
    if unmatched_keys:
        logger.warning(
            "%d tensors have no compatible counterpart in %s and are newly initialized: %s",
            len(unmatched_keys),
            initial_checkpoint,
            ", ".join(unmatched_keys),
        )
    return model


def _prepare_full_training(model: NetraForTextRecognition, inputs: TaskInputs) -> None:
    """Unfreeze all of `model` except its blockwise head, and estimate its language model if it has none."""
    model.requires_grad_(True)
    model.blockwise_head.requires_grad_(False)
    _select_convolution_algorithm(model, inputs.args)
    if not model.config.ngram_slots:
        add_ngrams(model, inputs.generator.corpus)


def _select_convolution_algorithm(model: nn.Module, args: TrainingArguments) -> None:
    if args.use_cpu and not args.bf16:
        use_winograd(model)


def _build_line_dataset(
    inputs: TaskInputs, sampler: LineSampler, model: NetraForTextRecognition, vocabulary: Vocabulary, first_step: int
) -> LineDataset:
    return LineDataset(
        sampler=sampler,
        tokenizer=vocabulary.build_tokenizer(),
        chunker=Chunker(model.config.image_height, model.config.chunk_width),
        recipe=inputs.recipe,
        chunks_per_batch=inputs.batch_size,
        max_chunks=model.config.max_chunks,
        seed=inputs.data_seed,
        first_step=first_step,
    )


def _save_teacher_and_student(models: OnlineDistillationModel, vocabulary: Vocabulary, output_directory: Path) -> None:
    save_checkpoint(models.student, vocabulary, output_directory / STUDENT_SUBDIRECTORY)
    # The teacher is saved last, because its config.json marks the run as finished.
    save_checkpoint(models.teacher, vocabulary, output_directory)
