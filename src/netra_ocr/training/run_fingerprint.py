"""Fingerprints of the inputs of `train` and `finetune`, so that an interrupted run resumes only with the same inputs.

Both formats are stored in the state directories of users' runs. Changing what is hashed prevents those from resuming.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from safetensors import safe_open

from netra_ocr.data import LabeledSample
from netra_ocr.errors import OutputError, OutputExistsError
from netra_ocr.recognition.manifest import hash_weights
from netra_ocr.tokenization.vocabulary import Vocabulary
from netra_ocr.training.recipe import Recipe
from netra_ocr.utils.atomic_write import replace_atomically
from netra_ocr.utils.hashing import hash_file

__all__ = [
    "STATE_SUBDIRECTORY",
    "check_finetuning_fingerprint",
    "check_saved_vocabulary",
    "check_training_fingerprints",
    "compute_finetuning_fingerprint",
    "has_finetuning_fingerprint",
    "has_saved_vocabulary",
    "hash_directory",
    "hash_recipe",
    "hash_samples",
    "save_finetuning_fingerprint",
    "save_training_fingerprints",
]

STATE_SUBDIRECTORY = "state"
# `train` stores one fingerprint for each input, and `finetune` stores one for all of them.
_TRAINING_FILENAME = "fingerprints.json"
_FINETUNING_FILENAME = "run.txt"
# A run may be resumed with another length, or with a batch size that fits in memory.
_ADJUSTABLE_RECIPE_KEYS = ("minutes", "max_steps", "batch_size")


def hash_recipe(recipe: Recipe) -> str:
    """Hash the values of `recipe` that must not change during a run."""
    values = asdict(recipe)
    for key in _ADJUSTABLE_RECIPE_KEYS:
        del values[key]
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def hash_directory(directory: Path | None, *patterns: str) -> str:
    """Hash the content of the files that match the glob `patterns`. Moving the directory does not change the hash."""
    if directory is None:
        return ""
    digest = hashlib.sha256()
    paths = {path for pattern in patterns for path in directory.glob(pattern, case_sensitive=False)}
    for path in sorted(paths):
        if path.is_file():
            digest.update(bytes.fromhex(hash_file(path)))
    return digest.hexdigest()


def hash_samples(samples: Iterable[LabeledSample], prefix: str = "") -> str:
    """Hash `prefix`, then the text and the image file of each sample."""
    digest = hashlib.sha256(prefix.encode())
    for sample in samples:
        digest.update(sample.text.encode())
        digest.update(sample.image if isinstance(sample.image, bytes) else sample.image.read_bytes())
    return digest.hexdigest()


def save_training_fingerprints(state_directory: Path, fingerprints: Mapping[str, str]) -> None:
    """Store `fingerprints`, which maps the name of each input to its hash."""
    with replace_atomically(state_directory / _TRAINING_FILENAME) as file:
        file.write(json.dumps(fingerprints, indent=2).encode())


def check_training_fingerprints(state_directory: Path, fingerprints: Mapping[str, str]) -> None:
    """Raise `OutputError` if an input differs from the one with which the run in `state_directory` started."""
    path = state_directory / _TRAINING_FILENAME
    if not path.is_file():
        # Earlier releases stored no fingerprints.
        return
    saved_fingerprints = json.loads(path.read_bytes())
    if "--scans" not in saved_fingerprints:
        # The release that stored these had other recipe keys and defaults, so the same recipe had another hash.
        del saved_fingerprints["--recipe"]
    changed_inputs = [name for name, saved in saved_fingerprints.items() if fingerprints.get(name) != saved]
    if changed_inputs:
        raise OutputError(_format_resume_error(state_directory, ", ".join(changed_inputs)))


def has_saved_vocabulary(checkpoint_directory: Path, vocabulary: Vocabulary) -> bool:
    """Return whether the token ids of a Trainer checkpoint are those of `vocabulary`."""
    with safe_open(checkpoint_directory / "model.safetensors", "numpy") as weights:
        name = next(name for name in weights.keys() if name.endswith("decoder.spellings"))
        saved_token_units: list[list[int]] = weights.get_tensor(name).tolist()
    return saved_token_units == vocabulary.get_token_units()


def check_saved_vocabulary(checkpoint_directory: Path, vocabulary: Vocabulary) -> None:
    """Raise `OutputError` unless the token ids of a Trainer checkpoint are those of `vocabulary`."""
    if not has_saved_vocabulary(checkpoint_directory, vocabulary):
        raise OutputError(_format_resume_error(checkpoint_directory.parent, "the vocabulary"))


def compute_finetuning_fingerprint(
    checkpoint_directory: Path,
    serialized_config: str,
    train_samples: Sequence[LabeledSample],
    validation_samples: Sequence[LabeledSample],
) -> str:
    """Hash the base weights, the options and the data of a fine-tuning run."""
    prefix = f"{hash_weights(checkpoint_directory)} {serialized_config} {len(train_samples)}"
    return hash_samples([*train_samples, *validation_samples], prefix)


def has_finetuning_fingerprint(state_directory: Path) -> bool:
    """Return whether `state_directory` belongs to an interrupted fine-tuning run."""
    return (state_directory / _FINETUNING_FILENAME).is_file()


def save_finetuning_fingerprint(state_directory: Path, fingerprint: str) -> None:
    with replace_atomically(state_directory / _FINETUNING_FILENAME) as file:
        file.write(fingerprint.encode())


def check_finetuning_fingerprint(state_directory: Path, fingerprint: str) -> None:
    """Raise `OutputExistsError` unless the run in `state_directory` started with `fingerprint`."""
    if (state_directory / _FINETUNING_FILENAME).read_text() != fingerprint:
        raise OutputExistsError(_format_resume_error(state_directory, "the model, data or options"))


def _format_resume_error(state_directory: Path, changed_inputs: str) -> str:
    return (
        f"Cannot resume the run in {state_directory.parent}: {changed_inputs} changed since it started. "
        "Restore the original inputs, or pass another --output"
    )
