"""The Transformers model for text recognition: encoder, decoder and heads, with their losses.

A *frame* is one time step of the encoder's output, and covers four pixel columns of a chunk. A *unit* is a CTC class.
The names of submodules, parameters and buffers are keys in `model.safetensors`, so they must not change.
"""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from transformers import DynamicCache, EncoderDecoderCache, GenerationMixin, PreTrainedModel, initialization
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.utils import ModelOutput

from .configuration_netra import NetraConfig
from .generation_netra import generate_blockwise
from .pretrained_netra import REMOTE_PIPELINE_TASK, resolve_bundled_name, write_default_model_card
from .training_netra import NetraBatchNorm2d, add_loss_to_logits, run_checkpointed

__all__ = ["NetraEncoderOutput", "NetraForTextRecognition", "NetraOutput"]

# The label of a padding position, which the losses skip.
IGNORE_INDEX = -100
# The distance of a masked key. It is large enough to make the attention weight exactly zero.
MASKED_DISTANCE = 1e9

# Keys and values, each `[batch, heads, keys, head_dim]`.
KeysAndValues = tuple[Tensor, Tensor]
# Takes a layer's new keys, new values and index. Returns the keys and values of the cached and the new tokens.
CacheUpdate = Callable[[Tensor, Tensor, int], KeysAndValues]

# The initial slopes of the distance bias form a geometric sequence over the heads.
_MAX_INITIAL_SLOPE = 1.5
_MIN_INITIAL_SLOPE = 0.2
_QUADRATIC_DISTANCE_WEIGHT = 0.3
_CONVOLUTION_PADDING = 1
# Transformers does not forward these arguments to a custom generation function, which therefore cannot reject them.
_UNFORWARDED_GENERATION_ARGUMENTS = ("streamer", "assistant_model", "custom_generate", "synced_gpus")


class _ConvolutionSpec(NamedTuple):
    kernel_size: int
    stride: tuple[int, int]
    use_se: bool


# Squeeze-and-excitation follows the last convolution of stages 3, 4 and 5.
_CONVOLUTION_SPECS = (
    _ConvolutionSpec(kernel_size=4, stride=(2, 2), use_se=False),
    _ConvolutionSpec(kernel_size=3, stride=(2, 2), use_se=False),
    _ConvolutionSpec(kernel_size=3, stride=(1, 1), use_se=False),
    _ConvolutionSpec(kernel_size=3, stride=(2, 1), use_se=True),
    _ConvolutionSpec(kernel_size=3, stride=(1, 1), use_se=False),
    _ConvolutionSpec(kernel_size=3, stride=(2, 1), use_se=True),
    _ConvolutionSpec(kernel_size=3, stride=(1, 1), use_se=True),
)


@dataclass
class LayerOutputs:
    """Collects the layers' outputs during a forward pass. A list is None unless that output was requested."""

    hidden_states: list[Tensor] | None = None
    attentions: list[Tensor] | None = None
    cross_attentions: list[Tensor] | None = None

    @classmethod
    def from_flags(
        cls, config: NetraConfig, output_attentions: bool | None, output_hidden_states: bool | None
    ) -> "LayerOutputs":
        """A flag that is None defaults to the field of `config` with the same name."""
        outputs = cls()
        if config.output_attentions if output_attentions is None else output_attentions:
            outputs.attentions = []
            outputs.cross_attentions = []
        if config.output_hidden_states if output_hidden_states is None else output_hidden_states:
            outputs.hidden_states = []
        return outputs

    def add_hidden_states(self, hidden_states: Tensor) -> None:
        if self.hidden_states is not None:
            self.hidden_states.append(hidden_states)


def _convert_to_tuple(tensors: list[Tensor] | None) -> tuple[Tensor, ...] | None:
    return None if tensors is None else tuple(tensors)


@dataclass
class NetraEncoderOutput(ModelOutput):
    """The output of `NetraEncoder`.

    Args:
        last_hidden_state: `[batch, frames, hidden_size]`.
        ctc_logits: `[batch, frames, ctc_vocab_size]`.
        cluster_counts: `[batch, frames]`, the expected number of clusters that the CTC head has started up to each
            frame, and `MASKED_DISTANCE` on padding. For its n-th token, the decoder's attention is biased toward the
            frames whose count is n.
        hidden_states: With `output_hidden_states`, the input of each chunk encoder layer, the chunk encoder's output,
            and `last_hidden_state`.
        attentions: With `output_attentions`, `[batch, heads, frames, frames]` for each chunk encoder layer. They are
            block diagonal, because a frame attends only to its own chunk, and zero on padding.
    """

    last_hidden_state: Tensor
    ctc_logits: Tensor = None  # type: ignore[assignment]
    cluster_counts: Tensor = None  # type: ignore[assignment]
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None

    @property
    def frame_mask(self) -> Tensor:
        """`[batch, frames]`, False on padding."""
        return self.cluster_counts < MASKED_DISTANCE


@dataclass
class NetraOutput(ModelOutput):
    """The output of `NetraForTextRecognition`.

    Args:
        loss: If `labels` were given, the decoder's cross-entropy per token plus the weighted CTC loss per unit.
        logits: The decoder's logits, `[batch, tokens, vocab_size]`.
        cache: The key/value cache, if one was given or `use_cache` is set.
        ctc_logits: The CTC head's logits, `[batch, frames, ctc_vocab_size]`.
        decoder_hidden_states: With `output_hidden_states`, the input of each decoder layer, and the decoder's output.
        decoder_attentions: With `output_attentions`, `[batch, heads, tokens, cached and new tokens]` for each layer.
        cross_attentions: With `output_attentions`, `[batch, heads, tokens, frames]` for each layer.
        encoder_hidden_states: `NetraEncoderOutput.hidden_states`.
        encoder_attentions: `NetraEncoderOutput.attentions`.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: EncoderDecoderCache | None = None
    ctc_logits: Tensor | None = None
    decoder_hidden_states: tuple[Tensor, ...] | None = None
    decoder_attentions: tuple[Tensor, ...] | None = None
    cross_attentions: tuple[Tensor, ...] | None = None
    encoder_hidden_states: tuple[Tensor, ...] | None = None
    encoder_attentions: tuple[Tensor, ...] | None = None


class NetraAttention(nn.Module):
    """Multi-head attention. `use_distance_bias` adds an ALiBi-style bias: each head subtracts the distance between
    the query and the key from the attention logit, multiplied by a learned slope, `exp(log_rate)`."""

    def __init__(self, config: NetraConfig, use_distance_bias: bool) -> None:
        super().__init__()
        self.num_heads = config.num_attention_heads
        self.head_dim = config.hidden_size // self.num_heads
        self.query = nn.Linear(config.hidden_size, config.hidden_size)
        self.key_value = nn.Linear(config.hidden_size, 2 * config.hidden_size)
        self.output = nn.Linear(config.hidden_size, config.hidden_size)
        self.log_rate = nn.Parameter(torch.empty(self.num_heads, 1, 1)) if use_distance_bias else None

    def _split_heads(self, hidden_states: Tensor, num_heads: int) -> Tensor:
        return hidden_states.view(hidden_states.shape[0], -1, num_heads, self.head_dim).transpose(1, 2)

    def project_key_values(self, hidden_states: Tensor) -> KeysAndValues:
        """Project `hidden_states`, `[batch, keys, hidden_size]`, to keys and values."""
        key_value_heads = self._split_heads(self.key_value(hidden_states), 2 * self.num_heads)
        keys, values = key_value_heads.split(self.num_heads, dim=1)
        return keys, values

    def forward(
        self,
        hidden_states: Tensor,
        key_values: KeysAndValues,
        distances: Tensor | None = None,
        attentions: list[Tensor] | None = None,
    ) -> Tensor:
        """`hidden_states` is `[batch, queries, hidden_size]`, and `distances` is `[batch, 1, queries, keys]`. If
        `attentions` is given, the attention weights are appended to it."""
        keys, values = key_values
        queries = self._split_heads(self.query(hidden_states), self.num_heads)
        attention_bias = None
        if distances is not None and self.log_rate is not None:
            attention_bias = (distances * -self.log_rate.exp()).to(queries.dtype)
        # This is the default scale. As a constant, ONNX Runtime can fuse it with the matrix product.
        scale = self.head_dim**-0.5
        if attentions is None:
            attention_output = functional.scaled_dot_product_attention(
                queries, keys, values, attn_mask=attention_bias, scale=scale
            )
        else:
            attention_logits = queries @ keys.transpose(2, 3) * scale
            if attention_bias is not None:
                attention_logits = attention_logits + attention_bias
            attentions.append(attention_logits.softmax(dim=-1, dtype=torch.float32).to(values.dtype))
            attention_output = attentions[-1] @ values
        output: Tensor = self.output(attention_output.transpose(1, 2).flatten(2))
        return output


class NetraFeedForward(nn.Module):
    """A pre-norm feed-forward block, including its residual connection."""

    def __init__(self, config: NetraConfig) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.hidden_size)
        self.up = nn.Linear(config.hidden_size, config.intermediate_size)
        self.down = nn.Linear(config.intermediate_size, config.hidden_size)

    def forward(self, hidden_states: Tensor) -> Tensor:
        mlp_output: Tensor = self.down(self.up(self.norm(hidden_states)).relu_())
        return hidden_states + mlp_output


class NetraSinusoidalPositionEmbedding(nn.Module):
    """A learned projection of short-wavelength sinusoids. Positions may be fractional, and have no upper limit."""

    FREQUENCY_COUNT = 8
    MIN_WAVELENGTH = 3
    WAVELENGTH_RATIO = 1.6

    def __init__(self, config: NetraConfig) -> None:
        super().__init__()
        self.projection = nn.Linear(2 * self.FREQUENCY_COUNT, config.hidden_size, bias=False)

    def forward(self, positions: Tensor) -> Tensor:
        exponents = torch.arange(self.FREQUENCY_COUNT, device=positions.device)
        wavelengths = self.MIN_WAVELENGTH * self.WAVELENGTH_RATIO**exponents
        angles = positions.unsqueeze(-1) * (2 * math.pi / wavelengths)
        sinusoids = torch.cat([angles.sin(), angles.cos()], dim=-1)
        embeddings: Tensor = self.projection(sinusoids.to(self.projection.weight.dtype))
        return embeddings


class NetraColumnSqueezeExcitation(nn.Module):
    """Squeeze-and-excitation that pools over the height only, so each column of the feature map has its own gates."""

    def __init__(self, channels: int, reduction: int) -> None:
        super().__init__()
        reduced_channels = max(1, channels // reduction)
        self.squeeze = nn.Linear(channels, reduced_channels)
        self.excite = nn.Linear(reduced_channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        column_means = features.mean(dim=2).transpose(1, 2)
        gates: Tensor = self.excite(self.squeeze(column_means).relu()).sigmoid()
        return features * gates.transpose(1, 2).unsqueeze(2)


class NetraConvolutionBlock(GradientCheckpointingLayer):
    """Convolution, BatchNorm and ReLU, followed by squeeze-and-excitation unless `se_reduction` is None."""

    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: int, stride: tuple[int, int], se_reduction: int | None
    ) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(in_channels, out_channels, kernel_size, stride, _CONVOLUTION_PADDING, bias=False)
        self.norm = NetraBatchNorm2d(out_channels)
        self.attention = NetraColumnSqueezeExcitation(out_channels, se_reduction) if se_reduction else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        features = self.convolution(features).contiguous(memory_format=torch.channels_last)
        output: Tensor = self.attention(self.norm(features).relu_())
        return output


class NetraResidualBlock(GradientCheckpointingLayer):
    """The two convolutions of a VGG stage, with a projection shortcut around them."""

    def __init__(self, first: NetraConvolutionBlock, second: NetraConvolutionBlock) -> None:
        super().__init__()
        self.first = first
        self.convolution = second.convolution
        self.norm = second.norm
        in_channels = first.convolution.in_channels
        out_channels = second.convolution.out_channels
        stride_height, stride_width = second.convolution.stride
        projection = nn.Conv2d(in_channels, out_channels, 1, (stride_height, stride_width), bias=False)
        self.shortcut = nn.Sequential(projection, NetraBatchNorm2d(out_channels))

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.norm(self.convolution(self.first(features))) + self.shortcut(features)
        return output.relu()


class NetraEncoderLayer(GradientCheckpointingLayer):
    """A pre-norm Transformer layer over the frames of one chunk."""

    def __init__(self, config: NetraConfig) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.hidden_size)
        self.attention = NetraAttention(config, use_distance_bias=False)
        self.feed_forward = NetraFeedForward(config)

    def forward(self, hidden_states: Tensor, attentions: list[Tensor] | None = None) -> Tensor:
        normalized_states = self.norm(hidden_states)
        key_values = self.attention.project_key_values(normalized_states)
        hidden_states = hidden_states + self.attention(normalized_states, key_values, attentions=attentions)
        output: Tensor = self.feed_forward(hidden_states)
        return output


def _compute_output_size(input_size: int, kernel_size: int, stride: int) -> int:
    return (input_size + 2 * _CONVOLUTION_PADDING - kernel_size) // stride + 1


class NetraChunkEncoder(nn.Module):
    """Encodes each chunk independently: `[chunks, 1, height, width]` to `[chunks, frames, hidden_size]`."""

    def __init__(self, config: NetraConfig) -> None:
        super().__init__()
        blocks: list[Any] = []
        channels = 1
        height = config.image_height
        width = config.chunk_width
        for out_channels, spec in zip(config.conv_channels, _CONVOLUTION_SPECS, strict=True):
            se_reduction = config.se_reduction if spec.use_se and config.image_encoder == "se" else None
            blocks.append(NetraConvolutionBlock(channels, out_channels, spec.kernel_size, spec.stride, se_reduction))
            channels = out_channels
            height = _compute_output_size(height, spec.kernel_size, spec.stride[0])
            width = _compute_output_size(width, spec.kernel_size, spec.stride[1])
        if config.image_encoder == "resnet":
            # Stages 3 and 4 are the ones with two convolutions.
            third_stage = NetraResidualBlock(blocks[2], blocks[3])
            fourth_stage = NetraResidualBlock(blocks[4], blocks[5])
            blocks = [blocks[0], blocks[1], third_stage, fourth_stage, blocks[6]]
        self.convolutions = nn.Sequential(*blocks)
        self.patch = nn.Linear(height * channels, config.hidden_size)
        self.positions = nn.Embedding(width, config.hidden_size)
        self.layers = nn.Sequential(*(NetraEncoderLayer(config) for _ in range(config.encoder_layers)))
        self.norm = nn.LayerNorm(config.hidden_size)

    def forward(self, chunks: Tensor, layer_outputs: LayerOutputs | None = None) -> Tensor:
        frame_features = self.convolutions(chunks).permute(0, 3, 2, 1).flatten(2)
        hidden_states = self.patch(frame_features) + self.positions.weight
        if layer_outputs is None:
            # ONNX export takes this branch: the call of `self.layers` is part of the node names.
            return self.norm(self.layers(hidden_states))
        for layer in self.layers:
            layer_outputs.add_hidden_states(hidden_states)
            hidden_states = layer(hidden_states, layer_outputs.attentions)
        hidden_states = self.norm(hidden_states)
        layer_outputs.add_hidden_states(hidden_states)
        return hidden_states


class NetraBidirectionalLSTM(nn.Module):
    """One LSTM layer in each direction, with the outputs concatenated.

    Each row is reversed within its own length, so padding never affects a valid frame. Packed sequences have the same
    effect, but do not use the fast CPU kernels.
    """

    def __init__(self, hidden_size: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(hidden_size, hidden_size // 2, batch_first=True)
        self.leftward = nn.LSTM(hidden_size, hidden_size // 2, batch_first=True)

    def forward(self, hidden_states: Tensor, attention_mask: Tensor) -> Tensor:
        batch_size, frame_count = attention_mask.shape
        device = attention_mask.device
        last_indices = attention_mask.sum(dim=1, keepdim=True) - 1
        reverse_indices = (last_indices - torch.arange(frame_count, device=device)).clamp(min=0)
        row_offsets = frame_count * torch.arange(batch_size, device=device).unsqueeze(1)
        flat_reverse_indices = (reverse_indices + row_offsets).flatten()

        def reverse_frames(tensor: Tensor) -> Tensor:
            return tensor.flatten(0, 1).index_select(0, flat_reverse_indices).view_as(tensor)

        # Even under bfloat16 autocast, cuDNN would run these in float16, in which small gradients underflow.
        with torch.autocast("cuda", enabled=False):
            forward_states, _ = self.rightward(hidden_states)
            backward_states, _ = self.leftward(reverse_frames(hidden_states))
            return torch.cat([forward_states, reverse_frames(backward_states)], dim=-1)


def _infer_chunk_mask(pixel_values: Tensor) -> Tensor:
    """The processor pads with all-zero chunks, so each row ends at its last nonzero chunk. A blank row keeps one."""
    is_nonzero = (pixel_values != 0).flatten(2).any(dim=2)
    is_nonzero[:, 0] = True
    return is_nonzero.flip(1).cumsum(dim=1).flip(1) > 0


def _scatter_chunk_states(valid_states: Tensor, valid_chunks: Tensor) -> Tensor:
    """Convert `[valid chunks, frames, hidden_size]` to `[batch, chunks, frames, hidden_size]`, zero on padding."""
    chunk_states = valid_states.new_zeros(*valid_chunks.shape, *valid_states.shape[1:])
    chunk_states[valid_chunks] = valid_states
    return chunk_states


def _scatter_chunk_attentions(valid_attentions: Tensor, valid_chunks: Tensor) -> Tensor:
    """Convert `[valid chunks, heads, frames, frames]` to one block diagonal matrix for each line and head."""
    batch_size, chunk_count = valid_chunks.shape
    _, num_heads, frame_count, _ = valid_attentions.shape
    attentions = valid_attentions.new_zeros(batch_size, num_heads, chunk_count, frame_count, chunk_count, frame_count)
    row_indices, chunk_indices = valid_chunks.nonzero(as_tuple=True)
    attentions[row_indices, :, chunk_indices, :, chunk_indices] = valid_attentions
    return attentions.flatten(4, 5).flatten(2, 3)


class NetraEncoder(nn.Module):
    """The chunk encoder, the bidirectional LSTM over the whole line, and the CTC head."""

    main_input_name = "pixel_values"

    def __init__(self, config: NetraConfig) -> None:
        super().__init__()
        self.config = config
        self.chunks = NetraChunkEncoder(config)
        self.line_positions = nn.Embedding(config.max_chunks, config.hidden_size)
        self.context = NetraBidirectionalLSTM(config.hidden_size) if config.use_bilstm else None
        self.norm = nn.LayerNorm(config.hidden_size)
        self.ctc_head = nn.Linear(config.hidden_size, config.ctc_vocab_size)
        self.count_positions = NetraSinusoidalPositionEmbedding(config)

    def forward(
        self,
        pixel_values: Tensor,
        chunk_mask: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> NetraEncoderOutput:
        """Encode a batch of lines.

        Args:
            pixel_values: `[batch, chunks, 1, height, width]`.
            chunk_mask: `[batch, chunks]`, 0 on padding. If omitted, it is inferred from `pixel_values`.
            output_attentions: Whether to return `attentions`.
            output_hidden_states: Whether to return `hidden_states`.
        """
        self._validate_pixel_values(pixel_values)
        valid_chunks = _infer_chunk_mask(pixel_values) if chunk_mask is None else chunk_mask.bool()

        # Only valid chunks go through the convolutions, so padding never enters the BatchNorm statistics.
        layer_outputs = LayerOutputs.from_flags(self.config, output_attentions, output_hidden_states)
        # With these strides, the first convolution's output needs no conversion to channels-last.
        chunks = pixel_values[valid_chunks].to(self.norm.weight.dtype, memory_format=torch.channels_last, copy=True)
        valid_states = self.chunks(chunks, layer_outputs)
        chunk_states = _scatter_chunk_states(valid_states, valid_chunks)

        frames_per_chunk = valid_states.shape[1]
        attention_mask = valid_chunks.repeat_interleave(frames_per_chunk, dim=1)
        hidden_states, ctc_logits = self.merge_chunks(chunk_states, attention_mask)
        ctc_probabilities = ctc_logits.detach().float().softmax(dim=-1)
        hidden_states, cluster_counts = self.add_count_embeddings(hidden_states, ctc_probabilities)
        cluster_counts = cluster_counts.masked_fill(~attention_mask, MASKED_DISTANCE)

        all_hidden_states = None
        if layer_outputs.hidden_states is not None:
            padded_states = [_scatter_chunk_states(states, valid_chunks) for states in layer_outputs.hidden_states]
            all_hidden_states = (*(states.flatten(1, 2) for states in padded_states), hidden_states)
        attentions = None
        if layer_outputs.attentions is not None:
            attentions = tuple(_scatter_chunk_attentions(weights, valid_chunks) for weights in layer_outputs.attentions)
        return NetraEncoderOutput(hidden_states, ctc_logits, cluster_counts, all_hidden_states, attentions)

    def merge_chunks(self, chunk_states: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
        """Concatenate `[batch, chunks, frames, hidden_size]` along the line, overlaps included.

        Returns:
            The line's hidden states and its CTC logits.
        """
        chunk_count = chunk_states.shape[1]
        hidden_states = (chunk_states + self.line_positions.weight[:chunk_count, None]).flatten(1, 2)
        if self.context is not None:
            hidden_states = hidden_states + self.context(hidden_states, attention_mask)
        hidden_states = self.norm(hidden_states)
        return hidden_states, self.ctc_head(hidden_states)

    def add_count_embeddings(self, hidden_states: Tensor, ctc_probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """Add an embedding of the expected number of clusters up to each frame.

        Returns:
            The hidden states that the decoder attends to, and the cluster counts.
        """
        # The classes after the blank and the marks start a cluster.
        base_probabilities = ctc_probabilities[..., 1 + self.config.ctc_num_marks :]
        # CTC emits a unit where a frame has it and the previous frame does not.
        initial_probabilities = torch.zeros_like(base_probabilities[:, :1])
        previous_probabilities = torch.cat([initial_probabilities, base_probabilities[:, :-1]], dim=1)
        cluster_starts = (base_probabilities * (1 - previous_probabilities)).sum(dim=-1)
        if self.training:
            noise = torch.randn_like(cluster_starts)
            has_noise = torch.rand_like(cluster_starts) < self.config.count_noise
            cluster_starts = torch.where(has_noise, cluster_starts + noise, cluster_starts)
        cluster_counts = cluster_starts.cumsum(dim=1)
        return hidden_states + self.count_positions(cluster_counts), cluster_counts

    def _validate_pixel_values(self, pixel_values: Tensor) -> None:
        config = self.config
        if pixel_values.shape[2:] != (1, config.image_height, config.chunk_width):
            raise ValueError(
                f"pixel_values must have the shape [batch, chunks, 1, {config.image_height}, {config.chunk_width}], "
                f"got {list(pixel_values.shape)}. Preprocess images with the checkpoint's processor."
            )
        chunk_count = pixel_values.shape[1]
        if chunk_count > config.max_chunks:
            raise ValueError(
                f"pixel_values has {chunk_count} chunks per line, which exceeds max_chunks={config.max_chunks}. "
                'The "text-recognition" pipeline splits longer lines and recognizes all of their text.'
            )


def _compute_frame_distances(positions: Tensor, cluster_counts: Tensor) -> Tensor:
    """Return the CTC-guided distance, `[batch, 1, tokens, frames]`, from each 1-based token position to each frame.

    It grows quadratically with the number of clusters between the two, so that the language prior cannot make the
    decoder skip or repeat a segment.
    """
    cluster_distances = (cluster_counts[:, None, None, :] - positions[:, None, :, None]).abs()
    return cluster_distances * (1 + _QUADRATIC_DISTANCE_WEIGHT * cluster_distances)


class NetraDecoderLayer(GradientCheckpointingLayer):
    """A pre-norm Transformer decoder layer, with a distance bias in both self-attention and cross-attention."""

    def __init__(self, config: NetraConfig, layer_index: int) -> None:
        super().__init__()
        self.layer_index = layer_index
        self.self_norm = nn.LayerNorm(config.hidden_size)
        self.self_attention = NetraAttention(config, use_distance_bias=True)
        self.cross_norm = nn.LayerNorm(config.hidden_size)
        self.cross_attention = NetraAttention(config, use_distance_bias=True)
        self.feed_forward = NetraFeedForward(config)

    def forward(
        self,
        hidden_states: Tensor,
        encoder_keys: Tensor,
        encoder_values: Tensor,
        token_distances: Tensor,
        frame_distances: Tensor,
        update_cache: CacheUpdate | None,
        attentions: list[Tensor] | None,
        cross_attentions: list[Tensor] | None,
    ) -> Tensor:
        """The tensors are not nested in tuples, where reentrant gradient checkpointing would not track them."""
        normalized_states = self.self_norm(hidden_states)
        keys, values = self.self_attention.project_key_values(normalized_states)
        if update_cache is not None:
            keys, values = update_cache(keys, values, self.layer_index)
        hidden_states = hidden_states + self.self_attention(
            normalized_states, (keys, values), token_distances, attentions
        )

        normalized_states = self.cross_norm(hidden_states)
        hidden_states = hidden_states + self.cross_attention(
            normalized_states, (encoder_keys, encoder_values), frame_distances, cross_attentions
        )
        output: Tensor = self.feed_forward(hidden_states)
        return output


class NetraDecoder(nn.Module):
    """The attention decoder, with compositional token embeddings.

    A token's embedding and logit are its own plus the sum over its units, so a rare cluster shares parameters with
    the frequent clusters that have the same letters.
    """

    # `[vocab_size, max_token_units]`, the units of each token, padded with the CTC blank, which is 0.
    spellings: Tensor

    def __init__(self, config: NetraConfig) -> None:
        super().__init__()
        self.register_buffer("spellings", torch.zeros(config.vocab_size, config.max_token_units, dtype=torch.int32))
        self.token_embeddings = nn.Embedding(config.vocab_size, config.hidden_size)
        self.unit_embeddings = nn.Embedding(config.ctc_vocab_size, config.hidden_size, padding_idx=0)
        self.positions = NetraSinusoidalPositionEmbedding(config)
        self.layers = nn.ModuleList(NetraDecoderLayer(config, index) for index in range(config.decoder_layers))
        self.norm = nn.LayerNorm(config.hidden_size)
        self.token_head = nn.Linear(config.hidden_size, config.vocab_size)
        self.unit_head = nn.Linear(config.hidden_size, config.ctc_vocab_size, bias=False)

    def embed_tokens(self, input_ids: Tensor) -> Tensor:
        """Return the compositional embeddings of `input_ids`, `[..., hidden_size]`."""
        token_embeddings: Tensor = self.token_embeddings(input_ids)
        unit_embeddings: Tensor = self.unit_embeddings(self.spellings[input_ids])
        return token_embeddings + unit_embeddings.sum(dim=-2)

    def compute_logits(self, hidden_states: Tensor) -> Tensor:
        """Map `hidden_states`, `[..., hidden_size]`, to logits over the vocabulary."""
        # With one row per unit, `embedding_bag` sums the units of every token in one call.
        unit_logits = self.unit_head(hidden_states).flatten(0, -2).T.float()
        # `contiguous()` would leave a single column with strides for which `embedding_bag` is eight times slower.
        unit_logits = unit_logits.clone(memory_format=torch.contiguous_format)
        summed_unit_logits = functional.embedding_bag(self.spellings, unit_logits, mode="sum")
        token_logits: Tensor = self.token_head(hidden_states)
        return token_logits + summed_unit_logits.T.reshape(token_logits.shape)

    def project_encoder_states(self, encoder_hidden_states: Tensor) -> list[KeysAndValues]:
        """Return each layer's cross-attention keys and values."""
        return [
            layer.cross_attention.project_key_values(encoder_hidden_states)
            for layer in self.layers
            if isinstance(layer, NetraDecoderLayer)
        ]

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        cluster_counts: Tensor,
        encoder_key_values: Sequence[KeysAndValues],
        update_cache: CacheUpdate | None,
        layer_outputs: LayerOutputs | None = None,
    ) -> Tensor:
        """Return the hidden states of `input_ids`.

        Args:
            input_ids: `[batch, new tokens]`.
            attention_mask: Covers the cached tokens and the new ones. A masked token does not advance the position,
                which lets blockwise decoding leave rejected draft tokens in the cache.
            cluster_counts: From the encoder.
            encoder_key_values: From `project_encoder_states`.
            update_cache: None if there is no cache.
            layer_outputs: Receives the hidden states and the attention weights.
        """
        layer_outputs = layer_outputs or LayerOutputs()
        cache_length = attention_mask.shape[1] - input_ids.shape[1]
        key_indices = torch.arange(attention_mask.shape[1], device=input_ids.device)
        key_positions = attention_mask.cumsum(dim=1).float()
        query_positions = key_positions[:, cache_length:]

        is_future = key_indices > key_indices[cache_length:, None]
        is_masked = is_future | (attention_mask[:, None, :] == 0)
        token_distances = query_positions[:, :, None] - key_positions[:, None, :]
        token_distances = token_distances.masked_fill(is_masked, MASKED_DISTANCE).unsqueeze(1)
        frame_distances = _compute_frame_distances(query_positions, cluster_counts)

        hidden_states = self.embed_tokens(input_ids) + self.positions(query_positions)
        for layer, layer_key_values in zip(self.layers, encoder_key_values, strict=True):
            layer_outputs.add_hidden_states(hidden_states)
            hidden_states = layer(
                hidden_states,
                *layer_key_values,
                token_distances,
                frame_distances,
                update_cache,
                layer_outputs.attentions,
                layer_outputs.cross_attentions,
            )
        output: Tensor = self.norm(hidden_states)
        layer_outputs.add_hidden_states(output)
        return output


class NetraBlockwiseHead(nn.Module):
    """Drafts the `block_size` tokens that follow the decoder's latest token, by cross-attention to the encoder."""

    def __init__(self, config: NetraConfig) -> None:
        super().__init__()
        self.state = nn.Linear(config.hidden_size, config.hidden_size)
        self.offsets = nn.Embedding(config.block_size, config.hidden_size)
        self.positions = NetraSinusoidalPositionEmbedding(config)
        self.cross_norm = nn.LayerNorm(config.hidden_size)
        self.cross_attention = NetraAttention(config, use_distance_bias=True)
        self.feed_forward = NetraFeedForward(config)
        self.norm = nn.LayerNorm(config.hidden_size)

    def forward(
        self,
        hidden_states: Tensor,
        token_embeddings: Tensor,
        positions: Tensor,
        cluster_counts: Tensor,
        encoder_key_values: KeysAndValues,
    ) -> Tensor:
        """Return `[batch, tokens, block_size, hidden_size]`, the input of `NetraDecoder.compute_logits`.

        Args:
            hidden_states: The decoder's output, `[batch, tokens, hidden_size]`.
            token_embeddings: The embedding of the token that was selected from each hidden state.
            positions: That token's 1-based position in its line, `[batch, tokens]`.
            cluster_counts: From the encoder.
            encoder_key_values: `cross_attention.project_key_values` of the encoder's hidden states.
        """
        block_size = self.offsets.num_embeddings
        draft_positions = positions.unsqueeze(-1) + torch.arange(1, block_size + 1, device=positions.device)
        draft_positions = draft_positions.flatten(1).float()

        prefix_states = self.state(hidden_states) + token_embeddings
        draft_states = (prefix_states.unsqueeze(2) + self.offsets.weight).flatten(1, 2)
        draft_states = draft_states + self.positions(draft_positions)

        normalized_states = self.cross_norm(draft_states)
        frame_distances = _compute_frame_distances(draft_positions, cluster_counts)
        draft_states = draft_states + self.cross_attention(normalized_states, encoder_key_values, frame_distances)
        output: Tensor = self.norm(self.feed_forward(draft_states))
        return output.view(hidden_states.shape[0], -1, block_size, hidden_states.shape[2])


class NetraForTextRecognition(PreTrainedModel, GenerationMixin):
    """Recognizes one line of printed Khmer and English, with a CTC head and an attention decoder.

    Args:
        config: The model's sizes.

    Raises:
        ValueError: If two fields of `config` conflict.
    """

    config: NetraConfig
    main_input_name = "pixel_values"
    input_modalities = "image"
    # The loss is a mean, so Trainer has to average it over the accumulated batches.
    accepts_loss_kwargs = False
    supports_gradient_checkpointing = True
    _supports_sdpa = True

    def __init__(self, config: NetraConfig) -> None:
        super().__init__(config)
        config.validate_consistency()
        self.encoder = NetraEncoder(config)
        self.decoder = NetraDecoder(config)
        self.blockwise_head = NetraBlockwiseHead(config)
        self.set_ngrams(torch.zeros(config.ngram_slots, dtype=torch.int32))
        self.post_init()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """Load the model from a directory, a Hub id or a bundled checkpoint, such as `"netra/ocr-1"`."""
        return super().from_pretrained(resolve_bundled_name(pretrained_model_name_or_path), *args, **kwargs)

    def save_pretrained(
        self, save_directory: str | os.PathLike[str], is_main_process: bool = True, *args: Any, **kwargs: Any
    ) -> None:
        """Save as `PreTrainedModel` does, with the remote pipeline, and a default model card if there is none."""
        # Transformers follows this import when it copies the remote code. At module level, it would be circular.
        from .pipeline_netra import TextRecognitionPipeline

        remote_pipeline = {"impl": f"pipeline_netra.{TextRecognitionPipeline.__name__}", "pt": ["AutoModel"]}
        custom_pipelines = getattr(self.config, "custom_pipelines", {})
        self.config.custom_pipelines = custom_pipelines | {REMOTE_PIPELINE_TASK: remote_pipeline}
        super().save_pretrained(save_directory, is_main_process, *args, **kwargs)
        if self.should_save_on_this_rank(is_main_process):
            write_default_model_card(Path(save_directory))

    def set_ngrams(self, table: Tensor) -> None:
        """Store the hash table of an `NgramModel` as a buffer, for joint decoding. `generate()` does not use it."""
        self.config.ngram_slots = len(table)
        self.register_buffer("ngrams", table, persistent=len(table) > 0)

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, NetraAttention) and module.log_rate is not None:
            log_slopes = torch.linspace(math.log(_MAX_INITIAL_SLOPE), math.log(_MIN_INITIAL_SLOPE), module.num_heads)
            initialization.copy_(module.log_rate, log_slopes.view_as(module.log_rate))
        elif module is self.encoder.line_positions:
            # Training seldom reaches the last rows of this table, and untrained rows must add nothing.
            initialization.zeros_(module.weight)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.decoder.token_embeddings

    def set_input_embeddings(self, value: Any) -> None:
        """Replace the token embeddings, and resize `spellings` to match. A new token has no units."""
        self.decoder.token_embeddings = value
        added_count = value.weight.shape[0] - len(self.decoder.spellings)
        self.decoder.spellings = functional.pad(self.decoder.spellings, (0, 0, 0, added_count))

    def get_output_embeddings(self) -> nn.Linear:
        return self.decoder.token_head

    def set_output_embeddings(self, new_embeddings: Any) -> None:
        self.decoder.token_head = new_embeddings

    def _set_gradient_checkpointing(
        self, enable: bool = True, gradient_checkpointing_func: Callable[..., Any] = checkpoint, every_n_layers: int = 1
    ) -> None:
        checkpoint_function = partial(run_checkpointed, gradient_checkpointing_func, self.encoder.chunks)
        super()._set_gradient_checkpointing(enable, checkpoint_function, every_n_layers)

    def forward(
        self,
        pixel_values: Tensor | None = None,
        chunk_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        encoder_outputs: NetraEncoderOutput | None = None,
        cache: EncoderDecoderCache | None = None,
        labels: Tensor | None = None,
        use_cache: bool = False,
        train_blockwise_head: bool = False,
        target_ids: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> NetraOutput:
        """Run the encoder and the decoder with teacher forcing.

        Args:
            pixel_values: `[batch, chunks, 1, height, width]`, from the processor.
            chunk_mask: `[batch, chunks]`, 1 on valid chunks and 0 on padding. If omitted, trailing all-zero chunks
                are padding.
            decoder_input_ids: `[batch, tokens]`. The default is `labels`, shifted right.
            decoder_attention_mask: Covers the tokens in `cache` and `decoder_input_ids`.
            encoder_outputs: If given, the encoder does not run.
            cache: The keys and values of the preceding tokens. It is updated in place.
            labels: Token ids that end with the EOS token, have no BOS token, and are padded with -100.
            use_cache: Whether to create a cache if none is given.
            train_blockwise_head: Whether to return the blockwise head's loss instead of the model's.
            target_ids: A copy of `labels`, used only if `labels` and `decoder_input_ids` are None. That is how Trainer
                calls the model for label smoothing, and it then computes the loss from `logits` alone. So in training
                mode, `logits` has one extra class, through which its cross-entropy includes the weighted CTC loss.
            output_attentions: Whether to return the attention weights of every layer.
            output_hidden_states: Whether to return the hidden states of every layer.

        Returns:
            The logits of the decoder and the CTC head, and the loss if `labels` is given.

        Raises:
            ValueError: If `labels`, `decoder_input_ids` and `target_ids` are all None, or `pixel_values` has the wrong
                shape or more than `max_chunks` chunks.
        """
        if encoder_outputs is None:
            encoder_outputs = self.encoder(pixel_values, chunk_mask, output_attentions, output_hidden_states)
        if labels is not None or decoder_input_ids is not None:
            target_ids = None
        if decoder_input_ids is None:
            target_tokens = target_ids if labels is None else labels
            if target_tokens is None:
                raise ValueError("labels and decoder_input_ids are both None. For inference, call generate().")
            decoder_input_ids = self.prepare_decoder_input_ids_from_labels(target_tokens)
        if self.decoder.training:
            is_dropped = torch.rand_like(decoder_input_ids, dtype=torch.float) < self.config.token_dropout
            decoder_input_ids = decoder_input_ids.masked_fill(is_dropped, self.config.unk_token_id)
        if use_cache and cache is None:
            cache = EncoderDecoderCache(DynamicCache(), DynamicCache())

        layer_outputs = LayerOutputs.from_flags(self.config, output_attentions, output_hidden_states)
        hidden_states = self.decode(decoder_input_ids, encoder_outputs, decoder_attention_mask, cache, layer_outputs)
        logits = self.decoder.compute_logits(hidden_states)

        loss = None
        if labels is not None and train_blockwise_head:
            loss = self._compute_blockwise_loss(hidden_states, encoder_outputs, labels)
        elif labels is not None:
            decoder_loss = functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=IGNORE_INDEX)
            loss = decoder_loss + self.config.ctc_loss_weight * self._compute_ctc_loss(encoder_outputs, labels)
        elif target_ids is not None and self.training:
            ctc_loss = self._compute_ctc_loss(encoder_outputs, target_ids)
            logits = add_loss_to_logits(logits, self.config.ctc_loss_weight * ctc_loss)
        return NetraOutput(
            loss=loss,
            logits=logits,
            cache=cache,
            ctc_logits=encoder_outputs.ctc_logits,
            decoder_hidden_states=_convert_to_tuple(layer_outputs.hidden_states),
            decoder_attentions=_convert_to_tuple(layer_outputs.attentions),
            cross_attentions=_convert_to_tuple(layer_outputs.cross_attentions),
            encoder_hidden_states=encoder_outputs.hidden_states,
            encoder_attentions=encoder_outputs.attentions,
        )

    def decode(
        self,
        input_ids: Tensor,
        encoder_outputs: NetraEncoderOutput,
        attention_mask: Tensor | None,
        cache: EncoderDecoderCache | None,
        layer_outputs: LayerOutputs | None = None,
    ) -> Tensor:
        """Return the decoder's hidden states for `input_ids`, which follow the tokens in `cache`. `attention_mask`
        covers both."""
        if attention_mask is None:
            cache_length = 0 if cache is None else cache.get_seq_length()
            attention_mask = input_ids.new_ones(1, cache_length + input_ids.shape[1])
        if cache is None:
            encoder_key_values = self.decoder.project_encoder_states(encoder_outputs.last_hidden_state)
            update_cache = None
        else:
            encoder_key_values = self._get_cached_encoder_key_values(encoder_outputs, cache)
            update_cache = cache.self_attention_cache.update
        hidden_states: Tensor = self.decoder(
            input_ids, attention_mask, encoder_outputs.cluster_counts, encoder_key_values, update_cache, layer_outputs
        )
        return hidden_states

    def _get_cached_encoder_key_values(
        self, encoder_outputs: NetraEncoderOutput, cache: EncoderDecoderCache
    ) -> list[KeysAndValues]:
        """Return each layer's cross-attention keys and values, which the first call adds to `cache`."""
        if not cache.is_updated.get(0):
            encoder_key_values = self.decoder.project_encoder_states(encoder_outputs.last_hidden_state)
            for layer_index, (keys, values) in enumerate(encoder_key_values):
                cache.cross_attention_cache.update(keys, values, layer_index)
                cache.is_updated[layer_index] = True
        cache_layers: list[Any] = cache.cross_attention_cache.layers
        return [(layer.keys, layer.values) for layer in cache_layers]

    def generate(self, *args: Any, blockwise: bool = False, **kwargs: Any) -> Any:
        """Generate token ids with Transformers' `generate`.

        Args:
            *args: As in `GenerationMixin.generate`.
            blockwise: Whether to use blockwise parallel decoding, which gives the tokens of greedy decoding in fewer
                forward passes.
            **kwargs: The processor's output, and the options of `GenerationMixin.generate`.

        Returns:
            The token ids, `[batch, length]`. With `return_dict_in_generate=True`, Transformers' output class, or a
            `BlockwiseOutput` if `blockwise` is set.

        Raises:
            ValueError: If a line has more than `max_chunks` chunks, or `blockwise` is combined with an option other
                than plain greedy decoding.
        """
        if not blockwise:
            return super().generate(*args, **kwargs)
        for name in _UNFORWARDED_GENERATION_ARGUMENTS:
            if kwargs.get(name):
                raise ValueError(f"blockwise=True does not support {name}={kwargs[name]!r:.80}")
        kwargs["custom_generate"] = generate_blockwise
        # Unlike the other strategies, it gives the caller none of the model's tensors, which this mode makes immutable.
        with torch.inference_mode():
            return super().generate(*args, **kwargs)

    def prepare_inputs_for_generation(
        self,
        input_ids: Tensor,
        next_sequence_length: int | None = None,
        attention_mask: Tensor | None = None,
        **kwargs: Any,
    ) -> dict[str, Any]:
        """Return the arguments of `forward`. The inherited method inspects that signature at every step.

        `generate()` accepts only the arguments that are named here or in `forward`. Generic callers pass
        `attention_mask`, which is ignored, since `chunk_mask` is the encoder's mask.
        """
        if next_sequence_length is not None:
            input_ids = input_ids[:, -next_sequence_length:]
        device = kwargs["encoder_outputs"].last_hidden_state.device
        return kwargs | {"decoder_input_ids": input_ids.to(device), "labels": None}

    def _reorder_cache(self, cache: EncoderDecoderCache, beam_indices: Tensor) -> EncoderDecoderCache:
        """The hook of beam search. All beams of a line have the same cross-attention keys and values."""
        cache.self_attention_cache.reorder_cache(beam_indices)  # type: ignore[arg-type]
        return cache

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        """Shift `labels` right by one token, and prepend the decoder's start token."""
        input_ids = self._replace_ignore_index(labels)[:, :-1]
        return functional.pad(input_ids, (1, 0), value=self.config.decoder_start_token_id)

    def _replace_ignore_index(self, labels: Tensor) -> Tensor:
        return labels.masked_fill(labels == IGNORE_INDEX, self.config.pad_token_id)

    def _compute_ctc_loss(self, encoder_outputs: NetraEncoderOutput, labels: Tensor) -> Tensor:
        """Return the CTC loss per target unit."""
        padded_units = self.decoder.spellings[self._replace_ignore_index(labels)].flatten(1).long()
        is_unit = padded_units > 0
        target_lengths = is_unit.sum(dim=1)
        log_probs = encoder_outputs.ctc_logits.float().log_softmax(dim=-1).transpose(0, 1)
        input_lengths = encoder_outputs.frame_mask.sum(dim=1)
        total_loss = functional.ctc_loss(
            log_probs, padded_units[is_unit], input_lengths, target_lengths, reduction="sum", zero_infinity=True
        )
        return total_loss / target_lengths.sum().clamp(min=len(labels))

    def _compute_blockwise_loss(
        self, hidden_states: Tensor, encoder_outputs: NetraEncoderOutput, labels: Tensor
    ) -> Tensor:
        """Return the cross-entropy per draft token. The targets at each position are the next `block_size` labels."""
        block_size = self.config.block_size
        positions = torch.arange(1, labels.shape[1] + 1, device=labels.device).expand_as(labels)
        encoder_key_values = self.blockwise_head.cross_attention.project_key_values(encoder_outputs.last_hidden_state)
        token_embeddings = self.decoder.embed_tokens(self._replace_ignore_index(labels))
        draft_states = self.blockwise_head(
            hidden_states, token_embeddings, positions, encoder_outputs.cluster_counts, encoder_key_values
        )
        targets = functional.pad(labels[:, 1:], (0, block_size), value=IGNORE_INDEX).unfold(1, block_size, 1)
        logits = self.decoder.compute_logits(draft_states).flatten(0, 2)
        total_loss = functional.cross_entropy(logits, targets.flatten(), ignore_index=IGNORE_INDEX, reduction="sum")
        return total_loss / (targets != IGNORE_INDEX).sum().clamp(min=1)
