"""Muon for the hidden weight matrices and AdamW for the other parameters, combined in one optimizer."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from netra_ocr.training.recipe import Recipe

__all__ = ["Muon", "build_optimizer"]

# Embeddings, output layers and very thin matrices do not benefit from orthogonalized updates.
_ADAMW_PARAMETER_NAMES = (
    "embeddings",
    "positions",
    "offsets",
    "token_head",
    "unit_head",
    "ctc_head",
    "map_head",
    "squeeze",
    "excite",
)
_MIN_MUON_DIMENSION = 17

_MUON_MOMENTUM = 0.95
# The root mean square of a typical AdamW update, to which Muon's updates are scaled.
_ADAMW_UPDATE_RMS = 0.2
_NEWTON_SCHULZ_STEPS = 4
# Each step maps a singular value s to a * s + b * s**3 + c * s**5.
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_MIN_GRAM_NORM = 1e-24


def build_optimizer(model: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    """Return the optimizer that `recipe` names, over the parameters of `model` that require gradients."""
    trainable = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    if recipe.optimizer == "adam":
        return torch.optim.AdamW(trainable.values(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True)

    muon_parameters = []
    adamw_parameters = []
    for name, parameter in trainable.items():
        if _is_hidden_matrix(name, parameter):
            muon_parameters.append(parameter)
        else:
            adamw_parameters.append(parameter)
    return Muon(
        muon_parameters,
        adamw_parameters,
        lr=recipe.learning_rate,
        adamw_lr=recipe.learning_rate * recipe.adam_factor,
        weight_decay=recipe.weight_decay,
    )


def _is_hidden_matrix(name: str, parameter: Tensor) -> bool:
    if any(excluded_name in name for excluded_name in _ADAMW_PARAMETER_NAMES):
        return False
    row_count = len(parameter)
    column_count = parameter[0].numel()
    return min(row_count, column_count) >= _MIN_MUON_DIMENSION


class Muon(torch.optim.Optimizer):
    """Muon (Jordan et al. 2024) with Nesterov momentum, combined with AdamW.

    Unlike `torch.optim.Muon`, it accepts convolution kernels. Muon's updates are scaled to the size of AdamW's, so
    the two learning rates are comparable. The keys of `state` are stored in the checkpoints of interrupted runs.

    Args:
        muon_parameters: Weight matrices and convolution kernels.
        adamw_parameters: All other parameters. They have no weight decay.
        lr: The learning rate of `muon_parameters`.
        adamw_lr: The learning rate of `adamw_parameters`.
        weight_decay: The decoupled weight decay of `muon_parameters`.
    """

    def __init__(
        self, muon_parameters: list[Any], adamw_parameters: list[Any], lr: float, adamw_lr: float, weight_decay: float
    ) -> None:
        groups: list[dict[str, Any]] = [
            {"params": muon_parameters, "weight_decay": weight_decay},
            {"params": adamw_parameters, "lr": adamw_lr},
        ]
        super().__init__(groups, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        muon_group, adamw_group = self.param_groups
        # Parameters of the same shape are batched, since one small matrix would leave most of a GPU idle.
        parameters_by_shape = defaultdict(list)
        for parameter in muon_group["params"]:
            if parameter.grad is not None:
                parameters_by_shape[parameter.shape].append(parameter)
        for parameters in parameters_by_shape.values():
            self._apply_muon(parameters, muon_group["lr"], muon_group["weight_decay"])

        adamw_parameters = [parameter for parameter in adamw_group["params"] if parameter.grad is not None]
        self._apply_adamw(adamw_parameters, adamw_group["lr"])

    def _apply_muon(self, parameters: list[Any], lr: float, weight_decay: float) -> None:
        for parameter in parameters:
            if not self.state[parameter]:
                self.state[parameter] = {"momentum": torch.zeros_like(parameter)}
        momenta = [self.state[parameter]["momentum"] for parameter in parameters]
        gradients = [parameter.grad for parameter in parameters]

        torch._foreach_lerp_(momenta, gradients, 1 - _MUON_MOMENTUM)
        directions = torch.stack(torch._foreach_lerp(gradients, momenta, _MUON_MOMENTUM)).flatten(2)
        updates = _orthogonalize(directions).reshape(-1, *parameters[0].shape).contiguous()
        step_size = lr * _ADAMW_UPDATE_RMS * math.sqrt(max(directions.shape[1:]))
        torch._foreach_mul_(parameters, 1 - lr * weight_decay)
        torch._foreach_add_(parameters, updates.unbind(), alpha=-step_size)

    def _apply_adamw(self, parameters: list[Any], lr: float) -> None:
        for parameter in parameters:
            if not self.state[parameter]:
                self.state[parameter] = {
                    "mean": torch.zeros_like(parameter),
                    "square": torch.zeros_like(parameter),
                    "count": parameter.new_zeros(()),
                }
        states = [self.state[parameter] for parameter in parameters]
        adamw(
            params=parameters,
            grads=[parameter.grad for parameter in parameters],
            exp_avgs=[state["mean"] for state in states],
            exp_avg_sqs=[state["square"] for state in states],
            max_exp_avg_sqs=[],
            state_steps=[state["count"] for state in states],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.98,
            lr=lr,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )


def _orthogonalize(matrices: Tensor) -> Tensor:
    """Bring the singular values of each of `[batch, rows, columns]` matrices near 1, by Newton-Schulz iteration.

    The iteration runs on the Gram matrix, which is smaller than the matrix itself but needs float32.
    """
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    is_tall = matrices.shape[1] > matrices.shape[2]
    wide_matrices = matrices.mT if is_tall else matrices
    gram = wide_matrices @ wide_matrices.mT
    # This bounds the largest singular value more tightly than the matrix's own norm does, which saves one step.
    gram_norm = gram.norm(dim=(1, 2), keepdim=True).clamp(min=_MIN_GRAM_NORM)
    gram = gram / gram_norm

    transform = None
    for step_index in range(_NEWTON_SCHULZ_STEPS):
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        polynomial.diagonal(dim1=1, dim2=2).add_(linear)
        transform = polynomial if transform is None else polynomial @ transform
        if step_index < _NEWTON_SCHULZ_STEPS - 1:
            gram = polynomial @ gram @ polynomial
    wide_matrices = (transform / gram_norm.sqrt()) @ wide_matrices
    return wide_matrices.mT if is_tall else wide_matrices
