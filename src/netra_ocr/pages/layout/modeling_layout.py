"""The layout model: a Transformer over text segments, with attention biases from their pairwise geometry.

Only training and export import this module. Inference uses the ONNX graph.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.utils import ModelOutput

from netra_ocr.errors import ConfigError
from netra_ocr.modeling_netra.validation_netra import POSITIVE_INTEGER, POSITIVE_NUMBER
from netra_ocr.pages.layout.features import (
    NEIGHBOR_CHANNELS,
    PAIR_FEATURE_COUNT,
    PROXIMITY_CHANNEL,
    TOKEN_FEATURE_COUNT,
)
from netra_ocr.pages.layout.labels import TOKEN_OUTPUT_COUNT, Alignment, Flag, Label, Relation, SegmentType

__all__ = ["LayoutConfig", "LayoutModel", "LayoutOutput"]

_MASKED_LOGIT = -1e4
_NEIGHBOR_COUNT = NEIGHBOR_CHANNELS.stop - NEIGHBOR_CHANNELS.start
_FIELD_RULES = {
    "hidden_size": POSITIVE_INTEGER,
    "intermediate_size": POSITIVE_INTEGER,
    "num_hidden_layers": POSITIVE_INTEGER,
    "num_attention_heads": POSITIVE_INTEGER,
    "pair_size": POSITIVE_INTEGER,
    "relation_size": POSITIVE_INTEGER,
    "initializer_range": POSITIVE_NUMBER,
}


class LayoutConfig(PreTrainedConfig):
    """Configuration of `LayoutModel`. A field is validated whenever it is assigned.

    Args:
        hidden_size: The width of each token's hidden state. It is a multiple of `num_attention_heads`.
        intermediate_size: The width of the feed-forward layers.
        num_hidden_layers: The number of Transformer layers.
        num_attention_heads: The number of attention heads in each layer.
        pair_size: The width of the hidden state of each pair of tokens.
        relation_size: The width of the query and key of each relation.
        initializer_range: The standard deviation of the initial weights.

    Raises:
        ConfigError: If a field has the wrong type, is out of range, or conflicts with another field.
    """

    model_type = "netra_layout"

    hidden_size: int = 96
    intermediate_size: int = 192
    num_hidden_layers: int = 4
    num_attention_heads: int = 4
    pair_size: int = 24
    relation_size: int = 16
    initializer_range: float = 0.06

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.validate_consistency()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIELD_RULES:
            _FIELD_RULES[name].validate(name, value, ConfigError)
        super().__setattr__(name, value)

    def validate_consistency(self) -> None:
        """Raise `ConfigError` if two fields conflict."""
        if self.hidden_size % self.num_attention_heads:
            head_count = self.num_attention_heads
            raise ConfigError(
                f"hidden_size must be a multiple of num_attention_heads={head_count}, got {self.hidden_size}"
            )


@dataclass
class LayoutOutput(ModelOutput):
    """The output of `LayoutModel`.

    Args:
        token_logits: `[batch, tokens, TOKEN_OUTPUT_COUNT]`: `SegmentType`, then `Alignment`, then `Flag`.
        pair_logits: `[batch, Relation, source, target]`.
            `SUCCESSOR` is normalized over rows and over columns, with the diagonal for "none".
    """

    loss: Tensor | None = None
    token_logits: Tensor | None = None
    pair_logits: Tensor | None = None


class PairLinear(nn.Linear):
    """A linear layer over the channels of `[batch, channels, source, target]`."""

    def forward(self, pairs: Tensor) -> Tensor:
        batch_size, _, token_count, _ = pairs.shape
        outputs = torch.bmm(self.weight.expand(batch_size, -1, -1), pairs.flatten(2))
        if self.bias is not None:
            outputs += self.bias[:, None]
        return outputs.view(batch_size, -1, token_count, token_count)


class LayoutLayer(nn.Module):
    """A pre-norm Transformer layer with an additive attention bias."""

    def __init__(self, config: LayoutConfig) -> None:
        super().__init__()
        self.head_count = config.num_attention_heads
        self.head_size = config.hidden_size // config.num_attention_heads
        self.attention_norm = nn.LayerNorm(config.hidden_size)
        self.qkv_projection = nn.Linear(config.hidden_size, 3 * config.hidden_size)
        self.output_projection = nn.Linear(config.hidden_size, config.hidden_size)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(config.hidden_size),
            nn.Linear(config.hidden_size, config.intermediate_size),
            nn.ReLU(),
            nn.Linear(config.intermediate_size, config.hidden_size),
        )

    def forward(self, states: Tensor, attention_bias: Tensor) -> Tensor:
        batch_size, token_count, _ = states.shape
        projected = self.qkv_projection(self.attention_norm(states))
        queries, keys, values = projected.view(batch_size, token_count, 3, self.head_count, -1).permute(2, 0, 3, 1, 4)
        weights = (queries * self.head_size**-0.5 @ keys.transpose(2, 3) + attention_bias).softmax(dim=-1)
        states = states + self.output_projection((weights @ values).transpose(1, 2).flatten(2))
        return states + self.feed_forward(states)


class RelationHead(nn.Module):
    """Scores each `Relation` as a dot product plus a function of the pair's and both tokens' states."""

    def __init__(self, config: LayoutConfig) -> None:
        super().__init__()
        self.relation_size = config.relation_size
        self.query_key_projection = nn.Linear(config.hidden_size, 2 * len(Relation) * config.relation_size)
        self.endpoint_projection = nn.Linear(config.hidden_size, 2 * config.pair_size)
        self.output_projection = PairLinear(config.pair_size, len(Relation))

    def forward(self, states: Tensor, pair_states: Tensor) -> Tensor:
        batch_size, token_count, _ = states.shape
        projected = self.query_key_projection(states).view(batch_size, token_count, 2, len(Relation), -1)
        queries, keys = projected.permute(2, 0, 3, 1, 4)
        sources, targets = self.endpoint_projection(states).transpose(1, 2).contiguous().chunk(2, dim=1)
        hidden = pair_states + sources[:, :, :, None]
        hidden += targets[:, :, None, :]
        logits = queries * self.relation_size**-0.5 @ keys.transpose(2, 3) + self.output_projection(hidden.relu_())
        successor, precedes, symmetric = logits.split([1, 1, len(Relation) - 2], dim=1)
        antisymmetric = precedes - precedes.transpose(2, 3)
        return torch.cat([successor, antisymmetric, symmetric + symmetric.transpose(2, 3)], dim=1)


class LayoutModel(PreTrainedModel):
    """Classifies segments and predicts the relations between them."""

    config: LayoutConfig
    main_input_name = "token_features"
    accepts_loss_kwargs = False

    def __init__(self, config: LayoutConfig) -> None:
        super().__init__(config)
        self.token_projection = nn.Linear(TOKEN_FEATURE_COUNT, config.hidden_size)
        self.neighbor_projection = nn.Linear(_NEIGHBOR_COUNT * config.hidden_size, config.hidden_size, bias=False)
        self.pair_projection = PairLinear(PAIR_FEATURE_COUNT, config.pair_size)
        bias_count = config.num_hidden_layers * config.num_attention_heads
        self.bias_projection = PairLinear(config.pair_size, bias_count, bias=False)
        self.layers = nn.ModuleList(LayoutLayer(config) for _ in range(config.num_hidden_layers))
        self.final_norm = nn.LayerNorm(config.hidden_size)
        self.token_head = nn.Linear(config.hidden_size, TOKEN_OUTPUT_COUNT)
        self.relation_head = RelationHead(config)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        # Attention biases must reach several nats before a head can select one token from a page.
        if module is self.pair_projection or module is self.bias_projection:
            nn.init.normal_(module.weight, std=0.35)

    def forward(
        self,
        token_features: Tensor,
        pair_features: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> LayoutOutput:
        """
        Args:
            token_features: `[batch, tokens, TOKEN_FEATURE_COUNT]`.
            pair_features: `[batch, PAIR_FEATURE_COUNT, tokens, tokens]`, zero for padding.
            attention_mask: `[batch, tokens]`, false for padding.
            labels: `[batch, tokens, Label]`, -1 for padding and figures.
        """
        states = self.token_projection(token_features)
        neighbor_states = pair_features[:, NEIGHBOR_CHANNELS] @ states.relu()[:, None]
        states = states + self.neighbor_projection(neighbor_states.transpose(1, 2).flatten(2))
        pair_states = self.pair_projection(pair_features).relu()
        biases = self.bias_projection(pair_states)
        if attention_mask is not None:
            biases = biases + torch.where(attention_mask, 0.0, _MASKED_LOGIT)[:, None, None, :]
        for layer, bias in zip(self.layers, biases.split(self.config.num_attention_heads, dim=1), strict=True):
            states = layer(states, bias)
        states = self.final_norm(states)
        token_logits = self.token_head(states)
        pair_logits = self.relation_head(states, pair_states)
        if labels is None:
            return LayoutOutput(None, token_logits, pair_logits)
        loss = _compute_token_loss(token_logits.float(), labels)
        loss = loss + _compute_pair_loss(pair_logits.float(), pair_features, labels)
        return LayoutOutput(loss / (labels[..., Label.TYPE] >= 0).sum(), token_logits, pair_logits)


def _compute_token_loss(logits: Tensor, labels: Tensor) -> Tensor:
    types, alignments, flags = logits.flatten(0, 1).split([len(SegmentType), len(Alignment), len(Flag)], dim=1)
    labels = labels.flatten(0, 1)
    flag_labels = labels[:, [Label.HEADER_ROW, Label.COLUMN_SPAN]].float()
    return (
        functional.cross_entropy(types, labels[:, Label.TYPE], ignore_index=-1, reduction="sum")
        + 0.3 * functional.cross_entropy(alignments, labels[:, Label.ALIGNMENT], ignore_index=-1, reduction="sum")
        + functional.binary_cross_entropy_with_logits(flags, flag_labels, 0.5 * (flag_labels >= 0), reduction="sum")
    )


def _compute_pair_loss(logits: Tensor, pair_features: Tensor, labels: Tensor) -> Tensor:
    """Sum the losses of all relations. The weights favor nearby pairs, and keep each token's total independent of N."""

    def match_labels(label: Label) -> tuple[Tensor, Tensor]:
        values = labels[..., label].contiguous()
        is_labeled = values >= 0
        return (values[:, :, None] == values[:, None, :]) & is_labeled[:, None], is_labeled[:, None] & is_labeled[
            ..., None
        ]

    order = labels[..., Label.ORDER].contiguous()
    is_ordered = order >= 0
    is_same, is_valid = match_labels(Label.ORDER)
    steps = order[:, None, :] - order[:, :, None]
    is_successor = (steps == 1) & is_valid
    successor_logits, binary_logits = logits.split([1, len(Relation) - 1], dim=1)
    successor_logits = successor_logits[:, 0].masked_fill(~is_valid, _MASKED_LOGIT)
    successor_loss = logits.new_zeros(())
    for dim in (1, 2):
        expected = is_successor | (is_same & ~is_successor.any(dim=dim, keepdim=True))
        successor_loss = successor_loss - (successor_logits.log_softmax(dim=dim) * expected).sum() / 2

    proximity = pair_features[:, PROXIMITY_CHANNEL]
    uniform = 1 / is_ordered.sum(dim=1).clamp(min=1)[:, None, None]
    link_weights = 1.5 * is_successor + 0.1 * pair_features[:, NEIGHBOR_CHANNELS].sum(dim=1) + 0.03 * proximity
    same_table, _ = match_labels(Label.TABLE)
    same_column, has_column = match_labels(Label.COLUMN)
    targets = [steps > 0, match_labels(Label.BLOCK)[0], match_labels(Label.LINE)[0], same_table]
    targets += [match_labels(Label.ROW)[0], same_column]
    weights = [2 * uniform + 0.1 * proximity, link_weights, link_weights, uniform + 0.05 * proximity]
    weights += [(0.01 + 0.2 * proximity) * same_table, 0.05 * (same_table & has_column)]
    masked_weights = torch.stack(weights, dim=1) * (is_valid & ~is_same)[:, None]
    return successor_loss + functional.binary_cross_entropy_with_logits(
        binary_logits, torch.stack(targets, dim=1).float(), masked_weights, reduction="sum"
    )
