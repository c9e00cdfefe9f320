"""The two training stages of a fine-tuning run: the recognizer, and then its blockwise head."""

import copy
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save
from transformers import TrainingArguments

from netra_ocr.checkpoint_io import build_processor
from netra_ocr.data import LabeledSample
from netra_ocr.evaluation.metric import compute_cer
from netra_ocr.finetuning.config import FineTuningConfig
from netra_ocr.finetuning.samplers import ReplaySampler, UserDataSampler
from netra_ocr.finetuning.trainer import FineTuningTrainer, ReplayDataset
from netra_ocr.modeling_netra import NetraForTextRecognition
from netra_ocr.modeling_netra.configuration_netra import LORA_TARGET_MODULES
from netra_ocr.modeling_netra.inference_netra import TorchBackend
from netra_ocr.recognition.recognizer import Recognizer
from netra_ocr.tokenization.vocabulary import Vocabulary
from netra_ocr.training.arguments import build_training_arguments, find_last_checkpoint
from netra_ocr.training.callbacks import TrainingLimitCallback
from netra_ocr.training.line_dataset import LineDataset, LineSampler
from netra_ocr.training.recipe import Recipe, load_recipe
from netra_ocr.training.trainer import RecipeTrainer
from netra_ocr.utils.atomic_write import replace_atomically

__all__ = ["FineTuningJob"]

# The result of the first stage: the selected weights, and their step under `_STEP_KEY`.
_TRAINED_WEIGHTS_FILENAME = "tuned.safetensors"
_STEP_KEY = "step"
_EVALUATION_COUNT = 5
_USER_CHUNKS_PER_REPLAY_CHUNK = 2

_LORA_RANK = 16
_LORA_ALPHA = 32
# A low-rank adapter cannot learn new characters, so the modules that are indexed by the vocabulary are trained in full.
_FULLY_TRAINED_MODULES = ("ctc_head", "token_head", "unit_head", "token_embeddings", "unit_embeddings")

_MODEL_STEPS_PER_HEAD_STEP = 5
_MAX_HEAD_STEPS = 200
_HEAD_LEARNING_RATE = 5e-4
_HEAD_BATCH_SIZE = 32


class FineTuningJob:
    """Trains and evaluates `model` in place, and keeps what is needed to resume in `state_directory`."""

    def __init__(
        self,
        model: NetraForTextRecognition,
        vocabulary: Vocabulary,
        user_sampler: UserDataSampler,
        state_directory: Path,
        config: FineTuningConfig,
    ) -> None:
        self._model = model
        self._user_sampler = user_sampler
        self._state_directory = state_directory
        self._config = config
        self._processor = build_processor(model.config, vocabulary)
        self._line_decoder = self._processor.create_line_decoder(TorchBackend(model), model)

    def compute_cer(self, samples: list[LabeledSample]) -> float:
        """Return the CER in percent of the current weights, with the default decoder."""
        self._model.eval()
        recognizer = Recognizer(self._line_decoder)
        predictions = [recognizer.recognize(sample.image).text for sample in samples]
        return compute_cer(predictions, [sample.text for sample in samples])

    def train(self, recipe: Recipe, validation_samples: list[LabeledSample], baseline_cer: float) -> int:
        """Train the recognizer, and load the checkpoint with the lowest validation CER.

        Returns:
            That checkpoint's step. It is 0 if all were worse than `baseline_cer`, and the base weights were restored.
        """
        trained_weights_path = self._state_directory / _TRAINED_WEIGHTS_FILENAME
        if trained_weights_path.is_file():
            weights = load_file(trained_weights_path)
            best_step = int(weights.pop(_STEP_KEY))
            self._model.load_state_dict(weights)
            return best_step

        base_model = copy.deepcopy(self._model)
        self._model.blockwise_head.requires_grad_(False)
        adapters = self._add_lora_adapters() if self._config.lora else None
        trainer = self._run_trainer(recipe, base_model, validation_samples)
        if adapters is not None:
            adapters.merge_and_unload()

        best_step = int(trainer.state.best_global_step or 0)
        if float(trainer.state.best_metric or 0) > baseline_cer:
            self._model.load_state_dict(base_model.state_dict())
            best_step = 0
        if trainer.args.process_index == 0:
            with replace_atomically(trained_weights_path) as file:
                file.write(save(self._model.state_dict() | {_STEP_KEY: torch.tensor(best_step)}))
        return best_step

    def retrain_blockwise_head(self, model_step_count: int) -> None:
        """Adapt the blockwise head to the trained recognizer. This stage is short, so it restarts if interrupted."""
        recipe = replace(
            load_recipe("blockwise"),
            minutes=None,
            max_steps=min(model_step_count // _MODEL_STEPS_PER_HEAD_STEP + 1, _MAX_HEAD_STEPS),
            learning_rate=_HEAD_LEARNING_RATE,
            batch_size=_HEAD_BATCH_SIZE,
        )
        args = build_training_arguments(recipe, self._state_directory / "head", self._config.seed, bf16=False)
        self._model.requires_grad_(False)
        self._model.blockwise_head.requires_grad_(True)
        seed = f"head/{self._config.seed}/{args.process_index}"
        dataset = self._build_line_dataset(self._user_sampler, recipe, _HEAD_BATCH_SIZE, seed, first_step=0)
        limit = TrainingLimitCallback(minutes=None, max_steps=recipe.max_steps)
        RecipeTrainer(self._model, args, dataset, recipe, limit).train()

    def _add_lora_adapters(self) -> Any:
        from peft import LoraConfig, LoraModel

        lora_config = LoraConfig(r=_LORA_RANK, lora_alpha=_LORA_ALPHA, target_modules=LORA_TARGET_MODULES)
        adapters = LoraModel(self._model, lora_config, "default")
        for name, module in self._model.named_modules():
            if name.endswith(_FULLY_TRAINED_MODULES):
                module.requires_grad_(True)
        return adapters

    def _run_trainer(
        self, recipe: Recipe, base_model: NetraForTextRecognition, validation_samples: list[LabeledSample]
    ) -> FineTuningTrainer:
        trainer_directory = self._state_directory / "model"
        evaluation_interval = math.ceil((recipe.max_steps or 1) / _EVALUATION_COUNT)
        args = build_training_arguments(
            recipe,
            trainer_directory,
            self._config.seed,
            # The frozen base model runs in float32. With bfloat16, rounding errors would count as distillation loss.
            bf16=False,
            eval_strategy="steps",
            eval_steps=evaluation_interval,
            save_strategy="steps",
            save_steps=evaluation_interval,
            metric_for_best_model="cer",
            greater_is_better=False,
            load_best_model_at_end=True,
        )
        resume_point = find_last_checkpoint(trainer_directory, recipe.max_steps)
        trainer = FineTuningTrainer(
            self._model,
            args,
            self._build_replay_dataset(recipe, args, resume_point.step),
            recipe,
            TrainingLimitCallback(None, recipe.max_steps, resume_point.elapsed_seconds, resume_point.step),
            teacher=base_model,
            compute_validation_cer=lambda: self.compute_cer(validation_samples),
        )
        trainer.train(resume_from_checkpoint=resume_point.checkpoint_directory)
        return trainer

    def _build_replay_dataset(self, recipe: Recipe, args: TrainingArguments, first_step: int) -> ReplayDataset:
        # The seed prefixes select the random streams, so changing them would change the result of every run.
        seed = f"{self._config.seed}/{args.process_index}"
        user_chunks = recipe.get_batch_size(args.use_cpu)
        user_dataset = self._build_line_dataset(self._user_sampler, recipe, user_chunks, f"own/{seed}", first_step)
        if not self._config.use_replay:
            return ReplayDataset(user_dataset, None)
        replay_chunks = user_chunks // _USER_CHUNKS_PER_REPLAY_CHUNK
        replay_dataset = self._build_line_dataset(
            ReplaySampler(), recipe, replay_chunks, f"reminders/{seed}", first_step
        )
        return ReplayDataset(user_dataset, replay_dataset)

    def _build_line_dataset(
        self, sampler: LineSampler, recipe: Recipe, chunks_per_batch: int, seed: str, first_step: int
    ) -> LineDataset:
        return LineDataset(
            sampler=sampler,
            tokenizer=self._processor.tokenizer,
            chunker=self._line_decoder.chunker,
            recipe=recipe,
            chunks_per_batch=chunks_per_batch,
            max_chunks=self._model.config.max_chunks,
            seed=seed,
            first_step=first_step,
        )
