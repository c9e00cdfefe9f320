"""Support for the training features of Transformers and peft: gradient checkpointing, label smoothing and LoRA."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

__all__ = ["NetraBatchNorm2d", "add_loss_to_logits", "run_checkpointed"]

# Keeps the logit of the extra class in `add_loss_to_logits` finite.
_MIN_AUXILIARY_LOSS = 1e-6


class NetraBatchNorm2d(nn.BatchNorm2d):
    """BatchNorm that runs as in inference while its weight is frozen.

    An adapter does not store the base model's running statistics, so training one must not update them.
    """

    def forward(self, features: Tensor) -> Tensor:
        if self.training and not self.weight.requires_grad:
            return functional.batch_norm(
                features, self.running_mean, self.running_var, self.weight, self.bias, training=False, eps=self.eps
            )
        return super().forward(features)


@contextmanager
def _discard_buffer_updates(root: nn.Module) -> Iterator[None]:
    """Replace the buffers with copies. Restoring their values in place would invalidate autograd's saved tensors."""
    buffers = [(module, *item) for module in root.modules() for item in module.named_buffers(recurse=False)]
    for module, name, buffer in buffers:
        setattr(module, name, buffer.clone())
    try:
        yield
    finally:
        for module, name, buffer in buffers:
            setattr(module, name, buffer)


def run_checkpointed(
    checkpoint_function: Callable[..., Any], buffer_owner: nn.Module, forward: Callable[..., Any], *inputs: Any
) -> Any:
    """Checkpoint `forward(*inputs)`. The recomputation does not update the BatchNorm statistics in `buffer_owner`."""
    if not all(value is None or isinstance(value, Tensor) for value in inputs):
        # The call updates a cache or records its outputs, and a recomputation would repeat that side effect.
        return forward(*inputs)
    if not inputs[0].requires_grad:
        # With `use_reentrant=True`, the parameters get no gradient unless an input requires one.
        inputs = (inputs[0].detach().requires_grad_(), *inputs[1:])
    is_recomputation = False

    def run_forward(*arguments: Any) -> Any:
        nonlocal is_recomputation
        if is_recomputation:
            with _discard_buffer_updates(buffer_owner):
                return forward(*arguments)
        is_recomputation = True
        return forward(*arguments)

    return checkpoint_function(run_forward, *inputs)


def add_loss_to_logits(logits: Tensor, auxiliary_loss: Tensor) -> Tensor:
    """Return logits whose cross-entropy, for any labels, is that of `logits` plus the scalar `auxiliary_loss`.

    Every probability is multiplied by `exp(-auxiliary_loss)`, and one extra class, the last, has the remaining mass.
    """
    auxiliary_loss = auxiliary_loss.clamp(min=_MIN_AUXILIARY_LOSS)
    log_probs = logits.float().log_softmax(dim=-1) - auxiliary_loss
    remaining_log_prob = torch.log(-torch.expm1(-auxiliary_loss))
    return torch.cat([log_probs, remaining_log_prob.expand(*logits.shape[:-1], 1)], dim=-1)
