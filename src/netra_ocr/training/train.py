"""A training run, from a recipe and data sources to a saved checkpoint."""

import logging
from pathlib import Path

from transformers import set_seed

from netra_ocr.errors import InvalidArgumentError, OutputExistsError
from netra_ocr.synthesis.generator import LineGenerator, SynthesisSources
from netra_ocr.training.arguments import build_training_arguments, find_last_checkpoint
from netra_ocr.training.callbacks import TrainingLimitCallback
from netra_ocr.training.detector_crops import DetectorCropGenerator
from netra_ocr.training.distributed import run_on_main_process
from netra_ocr.training.recipe import Recipe
from netra_ocr.training.run_fingerprint import (
    STATE_SUBDIRECTORY,
    check_training_fingerprints,
    has_finetuning_fingerprint,
    hash_directory,
    hash_recipe,
    hash_samples,
    save_training_fingerprints,
)
from netra_ocr.training.tasks import STUDENT_SUBDIRECTORY, TaskInputs, build_task
from netra_ocr.utils.hashing import hash_file
from netra_ocr.utils.output_directory import require_empty_directory

__all__ = ["train"]

logger = logging.getLogger(__name__)

_RECOGNIZER_TARGETS = ("model", "blockwise_head")


def train(
    recipe: Recipe,
    sources: SynthesisSources,
    output_directory: Path,
    *,
    init: Path | None = None,
    tokenizer: Path | None = None,
    student: Path | None = None,
    seed: int = 0,
) -> None:
    """Train a model and save it, or resume the interrupted run in `output_directory`.

    In a distributed run, every rank returns after the model is saved, and the process group stays initialized.

    Args:
        recipe: What to train, and how.
        sources: The corpus, fonts and other inputs of the synthetic data.
        output_directory: Receives the checkpoint. It may contain unrelated files, such as a log.
        init: A checkpoint to warm-start from.
        tokenizer: A directory with the vocabulary. The default is that of `init`, or else one learned from the corpus.
        student: A checkpoint into which the model is distilled online. It is saved to `output_directory/student`.
        seed: The seed of the initialization and of the data.

    Raises:
        InvalidArgumentError: `init` or `student` is incompatible with `recipe`.
        ConfigError: `recipe` has no time or step limit, or an invalid `preset` or `config`.
        OutputExistsError: The run would overwrite a model, a tokenizer or another run.
        OutputError: The interrupted run in `output_directory` started with other inputs.
    """
    _validate_output_directory(output_directory, tokenizer, student)
    _validate_arguments(recipe, init, student)
    state_directory = output_directory / STATE_SUBDIRECTORY
    resume_point = find_last_checkpoint(state_directory, recipe.max_steps)
    limit = TrainingLimitCallback(recipe.minutes, recipe.max_steps, resume_point.elapsed_seconds, resume_point.step)
    generator = _build_line_generator(recipe, sources)
    args = build_training_arguments(recipe, state_directory, seed)
    set_seed(seed)

    inputs = TaskInputs(recipe, generator, args, resume_point, limit, init, tokenizer, student)
    fingerprints = _compute_fingerprints(inputs, sources)
    if resume_point.checkpoint_directory is not None:
        check_training_fingerprints(state_directory, fingerprints)
    elif args.process_index == 0:
        save_training_fingerprints(state_directory, fingerprints)

    task = build_task(inputs)
    trainer = task.trainer_class(task.model, args, task.dataset, recipe, limit)
    for callback in task.callbacks:
        trainer.add_callback(callback)
    trainer.train(resume_from_checkpoint=resume_point.checkpoint_directory)

    def save_model() -> None:
        task.save(output_directory)
        logger.info("Saved %s after %d steps and %.1f minutes", output_directory, limit.step, limit.seconds / 60)

    run_on_main_process(save_model)


def _validate_arguments(recipe: Recipe, init: Path | None, student: Path | None) -> None:
    if recipe.trains in _RECOGNIZER_TARGETS and recipe.preset is None and init is None:
        raise InvalidArgumentError("--init is required when the recipe has no preset, got init=None")
    if student is not None and recipe.trains != "model":
        raise InvalidArgumentError(f"--student requires a recipe with trains='model', got trains={recipe.trains!r}")


def _validate_output_directory(output_directory: Path, tokenizer: Path | None, student: Path | None) -> None:
    """Raise `OutputExistsError` if the run would overwrite existing data. Unrelated files are allowed."""
    if not output_directory.is_dir():
        require_empty_directory(output_directory)
        return
    description = f"output={str(output_directory)!r}"
    if (output_directory / "config.json").exists():
        raise OutputExistsError(
            f"{description} contains a finished model. To train it further, pass it as --init with a new --output"
        )
    state_directory = output_directory / STATE_SUBDIRECTORY
    if has_finetuning_fingerprint(state_directory):
        raise OutputExistsError(f"{description} contains an interrupted fine-tuning run; pass another --output")
    if any(state_directory.glob("checkpoint-*")):
        # The run is resumed. Any model files are its own, from an interrupted final save.
        return

    protected_filenames = ["model.safetensors"]
    if tokenizer is None or tokenizer.resolve() != output_directory.resolve():
        protected_filenames.append("tokenizer.json")
    for filename in protected_filenames:
        if (output_directory / filename).exists():
            raise OutputExistsError(f"{description} contains {filename}, which would be overwritten")
    if student is not None:
        require_empty_directory(output_directory / STUDENT_SUBDIRECTORY)


def _build_line_generator(recipe: Recipe, sources: SynthesisSources) -> LineGenerator:
    if recipe.page_share > 0:
        return DetectorCropGenerator(sources, recipe.mixture, recipe.page_share)
    return LineGenerator(sources, recipe.mixture)


def _compute_fingerprints(inputs: TaskInputs, sources: SynthesisSources) -> dict[str, str]:
    """Return a hash of each input that must not change during a run, by its CLI flag."""
    return {
        "--recipe": hash_recipe(inputs.recipe),
        "--corpus": hash_directory(sources.corpus, "**/*.txt"),
        "--fonts": hash_directory(sources.fonts, "**/*.[ot]tf"),
        "--labelled": hash_samples(inputs.generator.labeled_samples),
        "--scans": hash_samples(inputs.generator.scan_samples),
        "--french-words": hash_file(sources.french_words) if sources.french_words else "",
        "--foreign-fonts": hash_directory(sources.foreign_fonts, "**/*.[ot]tf"),
        "--init": hash_directory(inputs.init, "*.safetensors"),
        "--student": hash_directory(inputs.student, "*.safetensors"),
        "--tokenizer": hash_directory(inputs.tokenizer, "tokenizer.json"),
        "--seed": str(inputs.args.seed),
    }
