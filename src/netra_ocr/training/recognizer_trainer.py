"""The Trainer of a recognizer and of its optional student, with replay and a lower weight for illegible lines."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from netra_ocr.training.distillation import STUDENT_LOSS_WEIGHT, OnlineDistillationModel, compute_distillation_loss
from netra_ocr.training.line_dataset import Batch
from netra_ocr.training.line_losses import compute_line_losses, get_model_inputs
from netra_ocr.training.replay import ReplayBuffer, ReplayLoader
from netra_ocr.training.trainer import RecipeTrainer

__all__ = ["RecognizerTrainer"]


class RecognizerTrainer(RecipeTrainer):
    """Trains a `NetraForTextRecognition` or an `OnlineDistillationModel`. The arguments are `RecipeTrainer`'s."""

    def __init__(self, model: nn.Module, *args: Any) -> None:
        super().__init__(model, *args)
        self._recognizers: list[Any] = (
            [model.teacher, model.student] if isinstance(model, OnlineDistillationModel) else [model]
        )
        self._replay_buffer = ReplayBuffer(self.args.device, self.args.seed) if self._recipe.batch_uses > 1 else None

    def get_train_dataloader(self) -> Iterable[Batch]:  # type: ignore[override]
        loader = super().get_train_dataloader()
        if self._replay_buffer is None:
            return loader
        chunks_per_batch = self._recipe.get_batch_size(self.args.use_cpu)
        return ReplayLoader(loader, self._replay_buffer, self._recipe.batch_uses - 1, chunks_per_batch)

    def compute_loss(self, model: nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Tensor:
        teacher = self._recognizers[0]
        result = self.run_model(model, get_model_inputs(teacher, inputs))
        outputs = result if len(self._recognizers) > 1 else [result]
        losses = [
            compute_line_losses(recognizer, output, inputs)
            for recognizer, output in zip(self._recognizers, outputs, strict=True)
        ]
        is_legible = losses[0].is_legible
        if self._replay_buffer is not None:
            # An illegible line has a high loss, but nothing can be learned from it.
            mean_ctc_losses = torch.stack([line_losses.ctc.detach() for line_losses in losses]).mean(dim=0)
            self._replay_buffer.update_priorities(mean_ctc_losses * is_legible)

        line_weights = torch.where(is_legible, 1.0, self._recipe.illegible_weight)
        loss = losses[0].reduce(line_weights, teacher.config.ctc_loss_weight)
        if len(outputs) == 1:
            return loss
        student_loss = losses[1].reduce(line_weights, self._recognizers[1].config.ctc_loss_weight)
        distillation_loss = compute_distillation_loss(outputs[1], outputs[0], inputs, line_weights)
        return loss + STUDENT_LOSS_WEIGHT * student_loss + distillation_loss
