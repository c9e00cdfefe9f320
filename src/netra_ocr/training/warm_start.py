"""Warm start: initialize a recognizer from another, with vocabulary transfer and Net2Net expansion."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from netra_ocr.modeling_netra.modeling_netra import NetraAttention, NetraForTextRecognition
from netra_ocr.tokenization.vocabulary import Vocabulary

__all__ = ["warm_start"]

# Modules whose weights have one row for each token, CTC unit or position.
_TOKEN_INDEXED_MODULES = ("decoder.token_embeddings", "decoder.token_head")
_UNIT_INDEXED_MODULES = ("decoder.unit_embeddings", "decoder.unit_head", "encoder.ctc_head")
_POSITION_INDEXED_MODULE = "encoder.line_positions"
_ROW_INDEXED_MODULES = (*_TOKEN_INDEXED_MODULES, *_UNIT_INDEXED_MODULES, _POSITION_INDEXED_MODULE)
_UNTRAINED_BUFFERS = ("decoder.spellings", "ngrams")
_ENCODER_LAYER_PREFIX = "encoder.chunks.layers."
# The last projections of a layer's residual branches. If they are zero, the layer is the identity.
_RESIDUAL_OUTPUT_SUFFIXES = (".output", ".down")
_OUTPUT_AXIS = 0
_INPUT_AXIS = 1
# The symmetry-breaking noise, relative to the standard deviation of the weights.
_NOISE_SCALE = 0.3


@torch.no_grad()
def warm_start(
    model: NetraForTextRecognition,
    vocabulary: Vocabulary,
    source: NetraForTextRecognition,
    source_vocabulary: Vocabulary,
) -> list[str]:
    """Copy every compatible weight of `source` into `model`, so that both compute the same function.

    The rows for tokens and CTC units are matched by their text. Where `model` is wider, channels and attention heads
    are replicated (Net2WiderNet). Additional chunk encoder layers start as the identity (Net2DeeperNet).

    Returns:
        The names of the tensors that have no compatible counterpart, and keep their initial values.
    """
    source_state = source.state_dict()
    unmatched_keys = []
    model.set_ngrams(source.get_buffer("ngrams").clone())
    for name, target in model.state_dict().items():
        if name in _UNTRAINED_BUFFERS:
            continue
        module_name = name.rpartition(".")[0]
        if name not in source_state:
            if not name.startswith(_ENCODER_LAYER_PREFIX):
                unmatched_keys.append(name)
            elif module_name.endswith(_RESIDUAL_OUTPUT_SUFFIXES):
                target.zero_()
            continue

        weight = _widen_weight(model, module_name, source_state[name].to(target.dtype), target.shape)
        if weight is None:
            unmatched_keys.append(name)
        elif module_name in _TOKEN_INDEXED_MODULES:
            _copy_rows_by_label(target, vocabulary.tokens, weight, source_vocabulary.tokens)
        elif module_name in _UNIT_INDEXED_MODULES:
            _copy_rows_by_label(target, vocabulary.units, weight, source_vocabulary.units)
        elif module_name == _POSITION_INDEXED_MODULE:
            target[: len(weight)] = weight[: len(target)]
        else:
            target.copy_(weight)
    return unmatched_keys


def _copy_rows_by_label(target: Tensor, labels: Sequence[str], source: Tensor, source_labels: Sequence[str]) -> None:
    # A new class starts as the mean of the existing ones, so its logit cannot be the largest until it is trained.
    target.copy_(source.mean(dim=0))
    source_row_by_label = {label: row for row, label in enumerate(source_labels)}
    target_rows = [row for row, label in enumerate(labels) if label in source_row_by_label]
    source_rows = [source_row_by_label[labels[row]] for row in target_rows]
    target[target_rows] = source[source_rows]


def _widen_weight(model: nn.Module, module_name: str, weight: Tensor, target_shape: torch.Size) -> Tensor | None:
    """Expand `weight` to `target_shape`, or return `None` if that cannot preserve the function.

    The first axis of a module in `_ROW_INDEXED_MODULES` keeps its length.
    """
    module = model.get_submodule(module_name)
    for axis, (source_size, target_size) in enumerate(zip(weight.shape, target_shape, strict=True)):
        if source_size == target_size or (axis == 0 and module_name in _ROW_INDEXED_MODULES):
            continue
        block_size = _get_block_size(model, module_name, axis)
        if target_size < source_size or source_size % block_size != 0:
            return None
        if target_size % source_size != 0 and not _allows_uneven_replication(module_name, axis):
            return None

        source_indices = torch.arange(target_size // block_size) * source_size // target_size
        weight = weight.unflatten(axis, (-1, block_size)).index_select(axis, source_indices)
        if axis == _INPUT_AXIS and not isinstance(module, nn.Embedding):
            weight = _divide_among_replicas(weight, source_indices)
        weight = weight.flatten(axis, axis + 1)
    return weight


def _get_block_size(model: nn.Module, module_name: str, axis: int) -> int:
    """Return the number of consecutive channels that are replicated together: a whole attention head, or 1."""
    parent_name, _, child_name = module_name.rpartition(".")
    parent = model.get_submodule(parent_name)
    head_axis = _INPUT_AXIS if child_name == "output" else _OUTPUT_AXIS
    if isinstance(parent, NetraAttention) and axis == head_axis:
        return parent.head_dim
    return 1


def _allows_uneven_replication(module_name: str, axis: int) -> bool:
    """Only convolution channels do. A layer norm keeps its statistics only if all channels are replicated equally."""
    is_patch_input = module_name.endswith(".patch") and axis == _INPUT_AXIS
    return ".convolutions." in module_name or is_patch_input


def _divide_among_replicas(weight: Tensor, source_indices: Tensor) -> Tensor:
    """Divide each input's weight among its replicas, with zero-sum noise that lets them diverge in training."""
    trailing_axes = [1] * (weight.ndim - 2)
    replica_counts = source_indices.bincount()[source_indices].view(-1, *trailing_axes)
    noise = torch.randn_like(weight) * (_NOISE_SCALE * weight.std())
    noise_sums = torch.zeros_like(noise).index_add_(_INPUT_AXIS, source_indices, noise)
    noise_means = noise_sums.index_select(_INPUT_AXIS, source_indices) / replica_counts
    return (weight + noise - noise_means) / replica_counts
