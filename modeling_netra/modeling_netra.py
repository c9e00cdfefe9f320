"""The Transformers model: encoder, decoder and heads, with their losses."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import DynamicCache, EncoderDecoderCache, GenerationMixin, PreTrainedModel, initialization
from transformers.utils import ModelOutput

from .configuration_netra import NetraConfig
from .generation_netra import generate_blockwise

__all__ = ["NetraEncoderOutput", "NetraForTextRecognition", "NetraOutput"]

# The distance of a key that must not be seen: its attention weight is exactly zero.
MASKED_DISTANCE = 1e9

KeysAndValues = tuple[Tensor, Tensor]


class NetraAttention(nn.Module):
    """Multi-head attention. If `local`, each head discounts a key by its distance, at a rate that the head learns."""

    def __init__(self, config: NetraConfig, local: bool) -> None:
        super().__init__()
        self.num_heads = config.num_attention_heads
        self.query = nn.Linear(config.hidden_size, config.hidden_size)
        self.key_value = nn.Linear(config.hidden_size, 2 * config.hidden_size)
        self.output = nn.Linear(config.hidden_size, config.hidden_size)
        self.log_rate = nn.Parameter(torch.empty(self.num_heads, 1, 1)) if local else None
        self.head_dim = config.hidden_size // self.num_heads

    def _split(self, states: Tensor, heads: int) -> Tensor:
        return states.view(states.shape[0], -1, heads, self.head_dim).transpose(1, 2)

    def project_key_values(self, source: Tensor) -> KeysAndValues:
        """`[batch, keys, hidden]` to keys and values, each `[batch, heads, keys, head size]`."""
        keys, values = self._split(self.key_value(source), 2 * self.num_heads).split(self.num_heads, dim=1)
        return keys, values

    def forward(self, states: Tensor, source: KeysAndValues, distance: Tensor | None = None) -> Tensor:
        """`states` is `[batch, queries, hidden]`, and `distance` is `[batch, 1, queries, keys]`."""
        queries = self._split(self.query(states), self.num_heads)
        bias = None
        if distance is not None and self.log_rate is not None:
            bias = (distance * -self.log_rate.exp()).to(queries.dtype)
        # The scale is the default. As a constant, ONNX Runtime can fuse it with the product.
        mixed = functional.scaled_dot_product_attention(queries, *source, attn_mask=bias, scale=self.head_dim**-0.5)
        output: Tensor = self.output(mixed.transpose(1, 2).flatten(2))
        return output


class NetraFeedForward(nn.Module):
    """A pre-norm feed-forward block, residual included."""

    def __init__(self, config: NetraConfig) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.hidden_size)
        self.up = nn.Linear(config.hidden_size, config.intermediate_size)
        self.down = nn.Linear(config.intermediate_size, config.hidden_size)

    def forward(self, states: Tensor) -> Tensor:
        change: Tensor = self.down(self.up(self.norm(states)).relu())
        return states + change


class NetraSinusoidalPositionEmbedding(nn.Module):
    """Embeds a count of tokens, whole or fractional, through short waves. There is no table to run out of."""

    WAVES = 8

    def __init__(self, config: NetraConfig) -> None:
        super().__init__()
        self.projection = nn.Linear(2 * self.WAVES, config.hidden_size, bias=False)

    def forward(self, counts: Tensor) -> Tensor:
        wavelengths = 3 * 1.6 ** torch.arange(self.WAVES, device=counts.device)
        angles = counts.unsqueeze(-1) * (2 * math.pi / wavelengths)
        waves = torch.cat([angles.sin(), angles.cos()], dim=-1)
        embedding: Tensor = self.projection(waves.to(self.projection.weight.dtype))
        return embedding


# Kernel, stride, and whether squeeze-and-excitation follows, as it does at the end of stages 3, 4 and 5.
_CONVOLUTIONS = (
    (4, (2, 2), False),
    (3, (2, 2), False),
    (3, (1, 1), False),
    (3, (2, 1), True),
    (3, (1, 1), False),
    (3, (2, 1), True),
    (3, (1, 1), True),
)


@dataclass
class NetraEncoderOutput(ModelOutput):
    """
    Args:
        last_hidden_state: `[batch, columns, hidden]`.
        ctc_logits: `[batch, columns, CTC classes]`.
        cluster_counts: `[batch, columns]`, how many clusters the CTC head has begun up to each column, and `MASKED_DISTANCE` on
            padding. The decoder looks for its n-th token near the columns whose count is n.
    """

    last_hidden_state: Tensor
    ctc_logits: Tensor = None  # type: ignore[assignment]
    cluster_counts: Tensor = None  # type: ignore[assignment]


class NetraColumnSqueezeExcitation(nn.Module):
    """Scales each column's channels by weights computed from that column alone."""

    def __init__(self, channels: int, reduction: int) -> None:
        super().__init__()
        self.squeeze = nn.Linear(channels, max(1, channels // reduction))
        self.excite = nn.Linear(max(1, channels // reduction), channels)

    def forward(self, features: Tensor) -> Tensor:
        columns = features.mean(dim=2).transpose(1, 2)
        weights: Tensor = self.excite(self.squeeze(columns).relu()).sigmoid()
        return features * weights.transpose(1, 2).unsqueeze(2)


class NetraConvolutionBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: tuple[int, int], reduction: int | None) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.attention = NetraColumnSqueezeExcitation(outputs, reduction) if reduction else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        features = self.convolution(features).contiguous(memory_format=torch.channels_last)
        output: Tensor = self.attention(self.norm(features).relu())
        return output


class NetraResidualBlock(nn.Module):
    """The same convolutions as a VGG stage, with a shortcut around them."""

    def __init__(self, first: NetraConvolutionBlock, second: NetraConvolutionBlock) -> None:
        super().__init__()
        self.first, self.convolution, self.norm = first, second.convolution, second.norm
        inputs, outputs, stride = first.convolution.in_channels, self.convolution.out_channels, self.convolution.stride
        projection = nn.Conv2d(inputs, outputs, 1, (stride[0], stride[1]), bias=False)
        self.shortcut = nn.Sequential(projection, nn.BatchNorm2d(outputs))

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.norm(self.convolution(self.first(features))) + self.shortcut(features)
        return output.relu()


class NetraEncoderLayer(nn.Module):
    def __init__(self, config: NetraConfig) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.hidden_size)
        self.attention = NetraAttention(config, local=False)
        self.feed_forward = NetraFeedForward(config)

    def forward(self, states: Tensor) -> Tensor:
        normed = self.norm(states)
        output: Tensor = self.feed_forward(states + self.attention(normed, self.attention.project_key_values(normed)))
        return output


class NetraChunkEncoder(nn.Module):
    """Encodes each chunk alone: `[chunks, 1, height, width]` to `[chunks, columns, hidden]`."""

    def __init__(self, config: NetraConfig) -> None:
        super().__init__()
        blocks: list[Any] = []
        channels, height, width = 1, config.image_height, config.chunk_width
        for outputs, (kernel, stride, excited) in zip(config.conv_channels, _CONVOLUTIONS, strict=True):
            reduction = config.se_reduction if excited and config.image_encoder == "se" else None
            blocks.append(NetraConvolutionBlock(channels, outputs, kernel, stride, reduction))
            channels = outputs
            height, width = (height + 2 - kernel) // stride[0] + 1, (width + 2 - kernel) // stride[1] + 1
        if config.image_encoder == "resnet":
            blocks[2:6] = NetraResidualBlock(*blocks[2:4]), NetraResidualBlock(*blocks[4:6])
        self.convolutions = nn.Sequential(*blocks)
        self.patch = nn.Linear(height * channels, config.hidden_size)
        self.positions = nn.Embedding(width, config.hidden_size)
        self.layers = nn.Sequential(*(NetraEncoderLayer(config) for _ in range(config.encoder_layers)))
        self.norm = nn.LayerNorm(config.hidden_size)

    def forward(self, chunks: Tensor) -> Tensor:
        columns = self.convolutions(chunks).permute(0, 3, 2, 1).flatten(2)
        states: Tensor = self.norm(self.layers(self.patch(columns) + self.positions.weight))
        return states


class NetraBidirectionalLSTM(nn.Module):
    """One layer, the two directions concatenated. Each row is reversed within its own length, so padding never
    reaches a real column; packed sequences would do the same but miss the fast CPU kernels."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(size, size // 2, batch_first=True)
        self.leftward = nn.LSTM(size, size // 2, batch_first=True)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        rows, columns = mask.shape
        mirror = (mask.sum(dim=1, keepdim=True) - 1 - torch.arange(columns, device=mask.device)).clamp(min=0)
        mirror = (mirror + columns * torch.arange(rows, device=mask.device).unsqueeze(1)).flatten()

        def reverse(tensor: Tensor) -> Tensor:
            return tensor.flatten(0, 1).index_select(0, mirror).view_as(tensor)

        # Even under bfloat16, cuDNN would run these in float16, in which small gradients vanish.
        with torch.autocast("cuda", enabled=False):
            return torch.cat([self.rightward(states)[0], reverse(self.leftward(reverse(states))[0])], dim=-1)


def _infer_chunk_mask(pixel_values: Tensor) -> Tensor:
    """The processor pads with all-zero chunks, so each row ends at its last nonzero chunk. A blank row keeps one."""
    is_nonzero = (pixel_values != 0).flatten(2).any(dim=2)
    is_nonzero[:, 0] = True
    return is_nonzero.flip(1).cumsum(dim=1).flip(1) > 0


class NetraEncoder(nn.Module):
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

    def forward(self, pixel_values: Tensor, chunk_mask: Tensor | None = None, **kwargs: Any) -> NetraEncoderOutput:
        """`pixel_values` is `[batch, chunks, 1, height, width]`; `chunk_mask` is 1 on the real chunks, and is inferred
        from `pixel_values` if omitted."""
        self._check(pixel_values)
        real = _infer_chunk_mask(pixel_values) if chunk_mask is None else chunk_mask.bool()
        # Only real chunks go through the convolutions, so BatchNorm never sees padding.
        places = real.nonzero(as_tuple=True)
        encoded = self.chunks(pixel_values[places].to(self.norm.weight.dtype))
        states = encoded.new_zeros(*real.shape, *encoded.shape[1:])
        states[places] = encoded
        mask = real.repeat_interleave(encoded.shape[1], dim=1)
        states, ctc_logits = self.merge_chunks(states, mask)
        states, counts = self.add_count_embeddings(states, ctc_logits.detach().float().softmax(dim=-1))
        return NetraEncoderOutput(states, ctc_logits, counts.masked_fill(~mask, MASKED_DISTANCE))

    def merge_chunks(self, chunk_states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Join `[batch, chunks, columns, hidden]` end to end, overlaps included: the line's states and CTC logits."""
        states = (chunk_states + self.line_positions.weight[: chunk_states.shape[1], None]).flatten(1, 2)
        states = self.norm(states if self.context is None else states + self.context(states, mask))
        return states, self.ctc_head(states)

    def add_count_embeddings(self, states: Tensor, ctc_probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """The states as the decoder sees them, and the count of clusters that has been added to each."""
        # CTC emits a unit where a column has it and the column before does not.
        bases = ctc_probabilities[..., 1 + self.config.ctc_num_marks :]
        before = torch.cat([torch.zeros_like(bases[:, :1]), bases[:, :-1]], dim=1)
        begun = (bases * (1 - before)).sum(dim=-1)
        if self.training:
            begun = begun + torch.randn_like(begun) * (torch.rand_like(begun) < self.config.count_noise)
        counts = begun.cumsum(dim=1)
        return states + self.count_positions(counts), counts

    def _check(self, pixel_values: Tensor) -> None:
        config = self.config
        if pixel_values.shape[2:] != (1, config.image_height, config.chunk_width):
            raise ValueError(
                f"Expected pixel_values of shape [batch, chunks, 1, {config.image_height}, {config.chunk_width}], "
                f"found {list(pixel_values.shape)}. Prepare images with the checkpoint's processor."
            )
        if pixel_values.shape[1] > config.max_chunks:
            raise ValueError(
                f"A line of {pixel_values.shape[1]} chunks is longer than the {config.max_chunks} that the model "
                'takes. The "text-recognition" pipeline splits such lines and reads them whole.'
            )


# Given a layer's new keys and values and its index, returns them with those of the earlier tokens in front.
CacheUpdate = Callable[[Tensor, Tensor, int], KeysAndValues]


def _column_distance(positions: Tensor, counts: Tensor) -> Tensor:
    """How far each column is from the token at each of `positions`, counted from 1. It grows faster than the number
    of clusters between them, so that a likely phrase cannot lure the decoder into skipping or repeating a stretch."""
    clusters = (counts[:, None, None, :] - positions[:, None, :, None]).abs()
    return clusters * (1 + 0.3 * clusters)


class NetraDecoderLayer(nn.Module):
    def __init__(self, config: NetraConfig, index: int) -> None:
        super().__init__()
        self.index = index
        self.self_norm = nn.LayerNorm(config.hidden_size)
        self.self_attention = NetraAttention(config, local=True)
        self.cross_norm = nn.LayerNorm(config.hidden_size)
        self.cross_attention = NetraAttention(config, local=True)
        self.feed_forward = NetraFeedForward(config)

    def forward(
        self, states: Tensor, image: KeysAndValues, distances: tuple[Tensor, Tensor], remember: CacheUpdate | None
    ) -> Tensor:
        normed = self.self_norm(states)
        tokens = self.self_attention.project_key_values(normed)
        if remember is not None:
            tokens = remember(*tokens, self.index)
        states = states + self.self_attention(normed, tokens, distances[0])
        states = states + self.cross_attention(self.cross_norm(states), image, distances[1])
        output: Tensor = self.feed_forward(states)
        return output


class NetraDecoder(nn.Module):
    """A token's embedding and its score are its own plus those of the units that spell it, so a rare cluster
    borrows from the common ones that share its letters."""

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

    def embed_tokens(self, ids: Tensor) -> Tensor:
        embedding: Tensor = self.token_embeddings(ids) + self.unit_embeddings(self.spellings[ids]).sum(dim=-2)
        return embedding

    def compute_logits(self, states: Tensor) -> Tensor:
        """`[..., hidden]` to logits over the vocabulary."""
        by_unit = self.unit_head(states).flatten(0, -2).T.float().contiguous()
        spelt = functional.embedding_bag(self.spellings, by_unit, mode="sum")
        logits: Tensor = self.token_head(states)
        return logits + spelt.T.reshape(logits.shape)

    def project_encoder_states(self, columns: Tensor) -> list[KeysAndValues]:
        """Each layer's keys and values for the encoder's states."""
        return [
            layer.cross_attention.project_key_values(columns)
            for layer in self.layers
            if isinstance(layer, NetraDecoderLayer)
        ]

    def forward(
        self, ids: Tensor, mask: Tensor, counts: Tensor, image: Sequence[KeysAndValues], remember: CacheUpdate | None
    ) -> Tensor:
        """States for `ids`, `[batch, new tokens]`.

        Args:
            mask: Covers the remembered tokens and the new ones. A masked token takes up no position, which lets
                blockwise decoding leave rejected guesses in the cache.
            counts: The encoder's `cluster_counts`.
            image: From `project`.
        """
        past = mask.shape[1] - ids.shape[1]
        slots = torch.arange(mask.shape[1], device=ids.device)
        every_position = mask.cumsum(dim=1).float()
        positions = every_position[:, past:]
        hidden = (slots > slots[past:, None]) | (mask[:, None, :] == 0)
        token_distance = (positions[:, :, None] - every_position[:, None, :]).masked_fill(hidden, MASKED_DISTANCE)
        distances = token_distance.unsqueeze(1), _column_distance(positions, counts)

        states = self.embed_tokens(ids) + self.positions(positions)
        for layer, columns in zip(self.layers, image, strict=True):
            states = layer(states, columns, distances, remember)
        output: Tensor = self.norm(states)
        return output


class NetraBlockwiseHead(nn.Module):
    """Guesses the `block_size` tokens after the one that the decoder has just chosen, by looking at the image."""

    def __init__(self, config: NetraConfig) -> None:
        super().__init__()
        self.state = nn.Linear(config.hidden_size, config.hidden_size)
        self.offsets = nn.Embedding(config.block_size, config.hidden_size)
        self.positions = NetraSinusoidalPositionEmbedding(config)
        self.cross_norm = nn.LayerNorm(config.hidden_size)
        self.cross_attention = NetraAttention(config, local=True)
        self.feed_forward = NetraFeedForward(config)
        self.norm = nn.LayerNorm(config.hidden_size)

    def forward(
        self, states: Tensor, chosen: Tensor, positions: Tensor, counts: Tensor, image: KeysAndValues
    ) -> Tensor:
        """States for `NetraDecoder.score`, `[batch, tokens, block_size, hidden]`.

        Args:
            states: The decoder's output, `[batch, tokens, hidden]`.
            chosen: The embedding of the token chosen from each state.
            positions: That token's place in its line, counted from 1, `[batch, tokens]`.
            counts: The encoder's `cluster_counts`.
            image: `cross_attention.project` of the encoder's states.
        """
        block = self.offsets.num_embeddings
        ahead = (positions.unsqueeze(-1) + torch.arange(1, block + 1, device=positions.device)).flatten(1).float()
        guesses = ((self.state(states) + chosen).unsqueeze(2) + self.offsets.weight).flatten(1, 2)
        guesses = guesses + self.positions(ahead)
        guesses = guesses + self.cross_attention(self.cross_norm(guesses), image, _column_distance(ahead, counts))
        output: Tensor = self.norm(self.feed_forward(guesses))
        return output.view(states.shape[0], -1, block, states.shape[2])


IGNORE_INDEX = -100


@dataclass
class NetraOutput(ModelOutput):
    """
    Args:
        loss: The decoder's cross-entropy per token plus the CTC loss per unit, if labels were given.
        logits: The decoder's scores, `[batch, tokens, vocabulary]`.
        ctc_logits: The CTC head's scores, `[batch, columns, CTC classes]`.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: EncoderDecoderCache | None = None
    ctc_logits: Tensor | None = None


class NetraForTextRecognition(PreTrainedModel, GenerationMixin):
    """Reads one line of printed Khmer and English."""

    config: NetraConfig
    main_input_name = "pixel_values"
    input_modalities = "image"
    # The loss is a mean, so Trainer has to do the averaging over accumulated batches.
    accepts_loss_kwargs = False
    _supports_sdpa = True

    def __init__(self, config: NetraConfig) -> None:
        super().__init__(config)
        self.encoder = NetraEncoder(config)
        self.decoder = NetraDecoder(config)
        self.blockwise_head = NetraBlockwiseHead(config)
        self.set_ngrams(torch.zeros(config.ngram_slots, dtype=torch.int32))
        self.post_init()

    def set_ngrams(self, table: Tensor) -> None:
        """Carry the table of `ngrams.py`, for joint decoding. `generate()` does not use it."""
        self.config.ngram_slots = len(table)
        self.register_buffer("ngrams", table, persistent=len(table) > 0)

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, NetraAttention) and module.log_rate is not None:
            rates = torch.linspace(math.log(1.5), math.log(0.2), module.num_heads)
            initialization.copy_(module.log_rate, rates.view_as(module.log_rate))
        elif module is self.encoder.line_positions:
            # Training seldom reaches the far end of this table, which should then add nothing.
            initialization.zeros_(module.weight)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.decoder.token_embeddings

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
        **kwargs: Any,
    ) -> NetraOutput:
        """
        Args:
            pixel_values: `[batch, chunks, 1, height, width]`, from the processor.
            chunk_mask: `[batch, chunks]`, 1 on real chunks and 0 on padding. If omitted, trailing all-zero chunks
                are padding.
            labels: Token ids ending in the end token, with no start token, padded with -100.
            train_blockwise_head: Return the blockwise head's loss in place of the model's.
        """
        encoded = self.encoder(pixel_values, chunk_mask) if encoder_outputs is None else encoder_outputs
        if decoder_input_ids is None:
            if labels is None:
                raise ValueError("Pass labels or decoder_input_ids. To read an image, call generate().")
            decoder_input_ids = self.prepare_decoder_input_ids_from_labels(labels)
        if self.decoder.training:
            dropped = torch.rand_like(decoder_input_ids, dtype=torch.float) < self.config.token_dropout
            decoder_input_ids = decoder_input_ids.masked_fill(dropped, self.config.unk_token_id)
        if use_cache and cache is None:
            cache = EncoderDecoderCache(DynamicCache(), DynamicCache())

        states = self.decode(decoder_input_ids, encoded, decoder_attention_mask, cache)
        logits = self.decoder.compute_logits(states)
        loss = None
        if labels is not None and train_blockwise_head:
            loss = self._blockwise_loss(states, encoded, labels)
        elif labels is not None:
            loss = functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=IGNORE_INDEX)
            loss = loss + self.config.ctc_loss_weight * self._ctc_loss(encoded, labels)
        return NetraOutput(loss, logits, cache, encoded.ctc_logits)

    def decode(
        self, ids: Tensor, encoded: NetraEncoderOutput, mask: Tensor | None, cache: EncoderDecoderCache | None
    ) -> Tensor:
        """The decoder's states for `ids`, which follow the tokens in `cache`. `mask` covers both."""
        if mask is None:
            mask = ids.new_ones(1, ids.shape[1] + (0 if cache is None else cache.get_seq_length()))
        if cache is None:
            image, remember = self.decoder.project_encoder_states(encoded.last_hidden_state), None
        else:
            if not cache.is_updated.get(0):
                for index, (keys, values) in enumerate(self.decoder.project_encoder_states(encoded.last_hidden_state)):
                    cache.cross_attention_cache.update(keys, values, index)
                    cache.is_updated[index] = True
            layers: list[Any] = cache.cross_attention_cache.layers
            image, remember = [(layer.keys, layer.values) for layer in layers], cache.self_attention_cache.update
        states: Tensor = self.decoder(ids, mask, encoded.cluster_counts, image, remember)
        return states

    def generate(self, *args: Any, blockwise: bool = False, **kwargs: Any) -> Any:
        """Transformers' `generate`. With `blockwise=True` it gives greedy's tokens in fewer decoder passes, and
        `return_dict_in_generate=True` then returns a `BlockwiseOutput`."""
        if blockwise:
            # Transformers does not pass these on to a custom search, which could then not refuse them.
            for name in ("streamer", "assistant_model", "custom_generate", "synced_gpus"):
                if kwargs.get(name):
                    raise ValueError(f"blockwise=True cannot honour {name}")
            kwargs["custom_generate"] = generate_blockwise
        return super().generate(*args, **kwargs)

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        return functional.pad(self._padded(labels)[:, :-1], (1, 0), value=self.config.decoder_start_token_id)

    def _padded(self, labels: Tensor) -> Tensor:
        return labels.masked_fill(labels == IGNORE_INDEX, self.config.pad_token_id)

    def _ctc_loss(self, encoded: NetraEncoderOutput, labels: Tensor) -> Tensor:
        units = self.decoder.spellings[self._padded(labels)].flatten(1).long()
        lengths = (units > 0).sum(dim=1)
        log_probs = encoded.ctc_logits.float().log_softmax(dim=-1).transpose(0, 1)
        columns = (encoded.cluster_counts < MASKED_DISTANCE).sum(dim=1)
        total = functional.ctc_loss(log_probs, units[units > 0], columns, lengths, reduction="sum", zero_infinity=True)
        return total / lengths.sum().clamp(min=len(labels))

    def _blockwise_loss(self, states: Tensor, encoded: NetraEncoderOutput, labels: Tensor) -> Tensor:
        block, head = self.config.block_size, self.blockwise_head
        positions = torch.arange(1, labels.shape[1] + 1, device=labels.device).expand_as(labels)
        image = head.cross_attention.project_key_values(encoded.last_hidden_state)
        guesses = head(
            states, self.decoder.embed_tokens(self._padded(labels)), positions, encoded.cluster_counts, image
        )
        targets = functional.pad(labels[:, 1:], (0, block), value=IGNORE_INDEX).unfold(1, block, 1)
        logits = self.decoder.compute_logits(guesses).flatten(0, 2)
        total = functional.cross_entropy(logits, targets.flatten(), ignore_index=IGNORE_INDEX, reduction="sum")
        return total / (targets != IGNORE_INDEX).sum().clamp(min=1)
