"""The fine-tuning Trainer, with replay and self-distillation against catastrophic forgetting."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import IterableDataset

from netra_ocr.training.distillation import compute_distillation_loss
from netra_ocr.training.line_dataset import Batch, LineDataset
from netra_ocr.training.trainer import RecipeTrainer

__all__ = ["FineTuningTrainer", "ReplayDataset"]

# Subtracted from the metric for each step, so that the later of two checkpoints with equal CER is selected.
_TIE_BREAK_PER_STEP = 1e-9


@dataclass
class ReplayDataset(IterableDataset[Any]):
    """Yields a batch of the user's data as `"user"`, paired with a batch of replay samples as `"replay"`, if any."""

    user_dataset: LineDataset
    replay_dataset: LineDataset | None

    def __iter__(self) -> Iterator[dict[str, Batch]]:
        if self.replay_dataset is None:
            return ({"user": user_batch} for user_batch in self.user_dataset)
        batch_pairs = zip(self.user_dataset, self.replay_dataset, strict=True)
        return ({"user": user_batch, "replay": replay_batch} for user_batch, replay_batch in batch_pairs)


class FineTuningTrainer(RecipeTrainer):
    """Learning without Forgetting (Li and Hoiem 2016): adds a KL loss against `teacher` on the replay batches.

    Args:
        *args: Passed to `RecipeTrainer`.
        teacher: The frozen base model.
        compute_validation_cer: Evaluates the current weights. Its result selects the best checkpoint.
    """

    def __init__(self, *args: Any, teacher: nn.Module, compute_validation_cer: Callable[[], float]) -> None:
        super().__init__(*args, eval_dataset=[])
        self._teacher = teacher.to(self.args.device).eval()
        self._compute_validation_cer = compute_validation_cer

    def compute_loss(self, model: nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Tensor:
        supervised_loss = super().compute_loss(model, inputs["user"])
        replay_batch = inputs.get("replay")
        if replay_batch is None:
            return supervised_loss
        with torch.no_grad():
            teacher_output = self._teacher(**replay_batch)
        student_output = self.run_model(model, replay_batch)
        return supervised_loss + compute_distillation_loss(student_output, teacher_output, replay_batch)

    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        cer = self._compute_validation_cer()
        self.log({"eval_cer": cer})
        return {"eval_cer": cer - _TIE_BREAK_PER_STEP * self.state.global_step}
