"""The switch to a recipe's final degradation styles, which data loader workers observe through shared memory."""

from typing import Any

import torch
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from netra_ocr.synthesis.generator import LineGenerator, Sample
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.training.callbacks import TrainingLimitCallback

__all__ = ["FinalStageSampler"]


class FinalStageSampler(TrainerCallback):
    """Samples from `generator`, with its final styles during the last `final_share` of the run that `limit` tracks.

    It must be registered as a callback. Batches that were generated in advance still have the earlier styles.
    """

    def __init__(self, generator: LineGenerator, limit: TrainingLimitCallback, final_share: float) -> None:
        self._generator = generator
        self._final_generator = generator.with_final_styles()
        self._limit = limit
        self._final_share = final_share
        self._is_final_stage = torch.tensor(False).share_memory_()
        self._update_stage()

    def sample(self, rng: RandomGenerator, severity: float, max_clusters: int | None) -> Sample:
        generator = self._final_generator if self._is_final_stage else self._generator
        return generator.sample(rng, severity, max_clusters)

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self._update_stage()

    def _update_stage(self) -> None:
        self._is_final_stage.fill_(self._limit.progress >= 1 - self._final_share)
