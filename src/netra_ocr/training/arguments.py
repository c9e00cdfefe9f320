"""`TrainingArguments` for a recipe, and the lookup of the checkpoint from which a run resumes."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import TrainingArguments

from netra_ocr.errors import OutputExistsError
from netra_ocr.training.callbacks import TrainingLimitCallback, migrate_callback_states
from netra_ocr.training.recipe import Recipe
from netra_ocr.utils.parallel import get_cpu_count

__all__ = ["ResumePoint", "build_training_arguments", "find_last_checkpoint"]

# On a GPU, each training process keeps this many CPU cores free of data loader workers.
_RESERVED_CORES_PER_PROCESS = 2


@dataclass(frozen=True)
class ResumePoint:
    """A Trainer checkpoint and the progress that it records. The default is the start of a new run."""

    checkpoint_directory: str | None = None
    elapsed_seconds: float = 0.0
    step: int = 0


def find_last_checkpoint(state_directory: Path, max_steps: int | None) -> ResumePoint:
    """Return the most recent complete Trainer checkpoint in `state_directory`.

    A checkpoint at `max_steps` is skipped, because Trainer would take one more step after loading it.

    Raises:
        OutputExistsError: A checkpoint was written by another program. Checkpoint rotation would delete it.
    """
    state_paths = sorted(state_directory.glob("checkpoint-*/trainer_state.json"), key=_get_checkpoint_step)
    for state_path in reversed(state_paths):
        try:
            trainer_state = json.loads(state_path.read_text())
        except ValueError:
            # Trainer writes this file last, so the checkpoint is incomplete.
            continue
        callback_states = trainer_state.get("stateful_callbacks") or {}
        migrate_callback_states(callback_states)
        if TrainingLimitCallback.__name__ not in callback_states:
            raise OutputExistsError(
                f"Checkpoint {state_path.parent} was not created by netra-ocr; pass another --output"
            )
        attributes = callback_states[TrainingLimitCallback.__name__]["attributes"]
        if attributes["step"] != max_steps:
            return ResumePoint(str(state_path.parent), attributes["seconds"], attributes["step"])
    return ResumePoint()


def _get_checkpoint_step(state_path: Path) -> int:
    return int(state_path.parent.name.removeprefix("checkpoint-"))


def build_training_arguments(recipe: Recipe, state_directory: Path, seed: int, **overrides: Any) -> TrainingArguments:
    """Return the arguments for `recipe` on this machine. `overrides` are fields of `TrainingArguments`."""
    if torch.cuda.is_available():
        device_arguments = _get_gpu_arguments()
    else:
        device_arguments = _get_cpu_arguments()
    arguments: dict[str, Any] = {
        "output_dir": str(state_directory),
        "max_steps": recipe.max_steps or sys.maxsize,
        "max_grad_norm": recipe.max_grad_norm,
        "seed": seed,
        "logging_steps": 100,
        "logging_nan_inf_filter": False,
        "save_strategy": "no",
        "save_total_limit": 3,
        "ignore_data_skip": True,
        "remove_unused_columns": False,
        "ddp_find_unused_parameters": False,
        "ddp_broadcast_buffers": False,
        "disable_tqdm": True,
        "report_to": "none",
    }
    return TrainingArguments(**(arguments | device_arguments | overrides))


def _get_gpu_arguments() -> dict[str, Any]:
    process_count = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    worker_count = max(1, get_cpu_count() // process_count - _RESERVED_CORES_PER_PROCESS)
    return {"use_cpu": False, "bf16": torch.cuda.is_bf16_supported(), "dataloader_num_workers": worker_count}


def _get_cpu_arguments() -> dict[str, Any]:
    return {
        "use_cpu": True,
        "bf16": torch.cpu._is_avx512_bf16_supported(),
        "dataloader_num_workers": 0,
        "ddp_backend": "gloo" if "WORLD_SIZE" in os.environ else None,
    }
