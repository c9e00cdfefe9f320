"""The Trainer that applies a recipe to an infinite dataset of ready-made batches."""

import sys
from collections.abc import Iterable
from typing import Any

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.data import DataLoader, IterableDataset
from transformers import Trainer, TrainingArguments

from netra_ocr.training.callbacks import TrainingLimitCallback
from netra_ocr.training.line_dataset import Batch, get_bucket_size
from netra_ocr.training.optimizer import build_optimizer
from netra_ocr.training.recipe import Recipe
from netra_ocr.training.weight_averaging import WeightAveragingCallback

__all__ = ["RecipeTrainer"]

# On a CPU, the fused attention kernel's backward pass is slower than the plain one. On a GPU, cuDNN's kernel would be
# recompiled for each batch shape.
_CPU_ATTENTION_BACKENDS = [SDPBackend.MATH]
_GPU_ATTENTION_BACKENDS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class RecipeTrainer(Trainer):
    """Trains the parameters of `model` that require gradients.

    Args:
        model: Returns an output with a `loss`.
        args: The result of `build_training_arguments`.
        dataset: Yields this rank's batches.
        recipe: Provides the optimizer, the schedule, weight averaging and BatchNorm freezing.
        limit: Ends the run, and provides the progress that drives the schedule.
        **trainer_kwargs: Passed to `Trainer`.
    """

    def __init__(
        self,
        model: nn.Module,
        args: TrainingArguments,
        dataset: IterableDataset[Any],
        recipe: Recipe,
        limit: TrainingLimitCallback,
        **trainer_kwargs: Any,
    ) -> None:
        self._dataset = dataset
        self._recipe = recipe
        self._limit = limit
        self._batch_norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d)]
        self._frozen_modules = [module for module in model.children() if _is_frozen(module)]
        self._forward_kwargs = {"train_blockwise_head": True} if recipe.trains == "blockwise_head" else {}

        nn.Module.to(model, args.device)
        optimizer = build_optimizer(model, recipe)
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: recipe.get_lr_multiplier(step, limit.progress)
        )
        super().__init__(
            model, args, train_dataset=dataset, callbacks=[limit], optimizers=(optimizer, scheduler), **trainer_kwargs
        )
        if recipe.ema_decay > 0:
            self.add_callback(WeightAveragingCallback(model, recipe.ema_decay))

    def get_train_dataloader(self) -> Iterable[Batch]:  # type: ignore[override]
        """Return a loader that Accelerate has not sharded, since each rank already has its own dataset."""
        worker_count = self.args.dataloader_num_workers
        prefetch_factor = None
        multiprocessing_context = None
        if worker_count > 0:
            # A worker starts its next bucket only after it has delivered every batch of the previous one.
            prefetch_factor = get_bucket_size(self._recipe.get_batch_size(self.args.use_cpu))
            if sys.platform == "linux":
                # Forked workers share the corpus, and inherit the detector's ONNX sessions, which cannot be pickled.
                multiprocessing_context = "fork"
        return DataLoader(
            self._dataset,
            batch_size=None,
            num_workers=worker_count,
            multiprocessing_context=multiprocessing_context,
            # Starting the loader would otherwise advance the global generator, and a resumed run would diverge.
            generator=torch.Generator(),
            prefetch_factor=prefetch_factor,
            pin_memory=self.args.device.type == "cuda",
        )

    def compute_loss(self, model: nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> torch.Tensor:
        loss: torch.Tensor = self.run_model(model, inputs).loss
        return loss

    def run_model(self, model: nn.Module, inputs: Batch) -> Any:
        """Run a training forward pass, with the frozen modules in evaluation mode."""
        # A frozen module must behave as it does in inference, and its BatchNorm statistics must not be updated.
        for module in self._frozen_modules:
            module.eval()
        frozen_fraction = self._recipe.fixed_norm_share
        if frozen_fraction > 0 and self._limit.progress >= 1 - frozen_fraction:
            for batch_norm in self._batch_norms:
                batch_norm.eval()
        with sdpa_kernel(_CPU_ATTENTION_BACKENDS if self.args.use_cpu else _GPU_ATTENTION_BACKENDS):
            return model(**inputs, **self._forward_kwargs)

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        """Log the step instead of the epoch, which an infinite dataset does not have."""
        self.state.epoch = None  # type: ignore[assignment]
        super().log({"step": self.state.global_step} | logs, start_time)


def _is_frozen(module: nn.Module) -> bool:
    return not any(parameter.requires_grad for parameter in module.parameters())
