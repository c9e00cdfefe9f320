"""Train a LoRA adapter for a vision-language model on labeled text lines."""

import json
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from torch.nn import functional
from transformers import Trainer, TrainingArguments, set_seed

from netra_ocr.baselines.vlm import BASE_MODEL_FILENAME, VisionLanguageModel
from netra_ocr.data import LabeledSample
from netra_ocr.document import PageSource
from netra_ocr.errors import ModelError

__all__ = ["train_adapter"]

# The attention and MLP projections of the language model. The vision encoder stays frozen.
_TARGET_MODULES = r".*(language_model|text_model)\..*\.(q|k|v|o|gate|up|down)_proj"
_LORA_RANK = 16
_LORA_ALPHA = 16
_LEARNING_RATE = 2e-4
# The warmup, and the interval between log entries, is the run's length divided by this.
_INTERVAL_COUNT = 20
_IGNORE_INDEX = -100
# The value that each per-token input has on the response's tokens.
_RESPONSE_VALUE_BY_INPUT = {"attention_mask": 1, "mm_token_type_ids": 0, "token_type_ids": 0}


def train_adapter(
    model_name: str,
    samples: Sequence[LabeledSample],
    output_directory: Path,
    max_steps: int = 300,
    batch_size: int = 20,
    seed: int = 0,
) -> None:
    """Train a LoRA adapter on the language model, and save it with the name of its base model.

    Args:
        model_name: As for `VisionLanguageModel.load`, but not an adapter.
        samples: The training samples. At most `max_steps * batch_size` of them are used.
        output_directory: Where to save the adapter.
        max_steps: The number of optimizer steps.
        batch_size: The number of samples per optimizer step.
        seed: The seed of the adapter's initialization, and of the selection and order of the samples.

    Raises:
        ModelError: If `model_name` is an adapter.
    """
    if Path(model_name, BASE_MODEL_FILENAME).is_file():
        raise ModelError(f"model={model_name!r} is already an adapter; pass its base model")
    engine = VisionLanguageModel.load(model_name)
    set_seed(seed)
    lora_config = LoraConfig(r=_LORA_RANK, lora_alpha=_LORA_ALPHA, target_modules=_TARGET_MODULES)
    model = get_peft_model(engine.model, lora_config)
    train_dataset: Any = random.Random(seed).sample(list(samples), min(len(samples), max_steps * batch_size))

    def collate_batch(batch: list[LabeledSample]) -> dict[str, Any]:
        (sample,) = batch
        return _build_training_example(engine, sample)

    with tempfile.TemporaryDirectory() as temp_directory:
        args = _build_training_arguments(temp_directory, max_steps, batch_size, seed)
        trainer = Trainer(model, args, collate_batch, train_dataset)
        trainer.train()
    if trainer.is_world_process_zero():
        model.save_pretrained(str(output_directory), save_embedding_layers=False)
        base_model = str(Path(model_name).resolve()) if Path(model_name).is_dir() else model_name
        (output_directory / BASE_MODEL_FILENAME).write_text(json.dumps({"base": base_model}))


def _build_training_arguments(directory: str, max_steps: int, batch_size: int, seed: int) -> TrainingArguments:
    has_cuda = torch.cuda.is_available()
    return TrainingArguments(
        directory,
        max_steps=max_steps,
        # Models differ in how they batch images of different sizes, so gradients are accumulated over single samples.
        per_device_train_batch_size=1,
        gradient_accumulation_steps=batch_size,
        learning_rate=_LEARNING_RATE,
        warmup_steps=max_steps // _INTERVAL_COUNT,
        logging_steps=max(max_steps // _INTERVAL_COUNT, 1),
        use_cpu=not has_cuda,
        bf16=has_cuda,
        seed=seed,
        remove_unused_columns=False,
        save_strategy="no",
        report_to="none",
    )


def _build_training_example(engine: VisionLanguageModel, sample: LabeledSample) -> dict[str, Any]:
    """Return the prompt followed by the response, with the prompt masked out of the loss."""
    inputs = dict(engine.build_inputs(PageSource(sample.image, 0)))
    encoding = engine.processor.tokenizer(sample.text, add_special_tokens=False, split_special_tokens=True)
    response_ids = torch.tensor([[*encoding["input_ids"], engine.eos_token_id]])
    prompt_length = inputs["input_ids"].shape[1]
    response_length = response_ids.shape[1]

    inputs["input_ids"] = torch.cat([inputs["input_ids"], response_ids], dim=1)
    for key, value in _RESPONSE_VALUE_BY_INPUT.items():
        if key in inputs:
            inputs[key] = functional.pad(inputs[key], (0, response_length), value=value)
    inputs["labels"] = functional.pad(response_ids, (prompt_length, 0), value=_IGNORE_INDEX)
    return inputs
