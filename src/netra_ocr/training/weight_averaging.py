"""An exponential moving average of a model's weights, which is less noisy than the weights of any one step."""

from typing import Any

import torch
from torch import nn
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

__all__ = ["WeightAveragingCallback"]

# At first, the average spans about this fraction of the steps so far, so that it forgets the initial weights.
_WARMUP_SPAN_FRACTION = 0.25


class WeightAveragingCallback(TrainerCallback):
    """Averages the parameters and the BatchNorm statistics of `model`, and loads the average when training ends.

    Checkpoints do not store the average, so it restarts when a run is resumed.
    """

    def __init__(self, model: nn.Module, decay: float) -> None:
        self._model = model
        self._decay = decay
        self._averages: list[torch.Tensor] = []
        self._update_count = 0

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        tensors = self._get_tensors()
        if self._averages:
            update_weight = max(1 - self._decay, 1 / (1 + _WARMUP_SPAN_FRACTION * self._update_count))
            torch._foreach_lerp_(self._averages, tensors, update_weight)
        else:
            self._averages = [tensor.clone() for tensor in tensors]
        self._update_count += 1

    def on_train_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        if self._averages:
            torch._foreach_copy_(self._get_tensors(), self._averages)

    def _get_tensors(self) -> list[torch.Tensor]:
        return [tensor for tensor in self._model.state_dict().values() if tensor.is_floating_point()]
