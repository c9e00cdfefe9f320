"""The model as functions of plain tensors. The PyTorch decoding backend calls them, and ONNX export traces them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .modeling_netra import KeysAndValues, NetraForTextRecognition

__all__ = ["InferenceFunctions", "TorchBackend"]


class InferenceFunctions:
    """Inference for a single line. The encoder's hidden states and cluster counts have a batch axis of size 1.

    Keys and values are passed as separate tensors, in the order key, value, key, value, because the inputs and outputs
    of an ONNX graph cannot be nested.
    """

    def __init__(self, model: NetraForTextRecognition) -> None:
        self.model = model

    def encode(self, chunks: Tensor) -> tuple[Tensor, Tensor]:
        """Encode `chunks`, `[chunks, 1, height, width]`.

        Returns:
            The CTC probabilities, `[frames, ctc_vocab_size]`, and the hidden states before `add_count_embeddings`.
        """
        chunk_states = self.model.encoder.chunks(chunks).unsqueeze(0)
        attention_mask = torch.ones_like(chunk_states[..., 0].flatten(1), dtype=torch.bool)
        hidden_states, ctc_logits = self.model.encoder.merge_chunks(chunk_states, attention_mask)
        return ctc_logits.float().softmax(dim=-1).flatten(0, 1), hidden_states

    def project_decoder_key_values(self, encoder_hidden_states: Tensor) -> tuple[Tensor, ...]:
        """Return the cross-attention keys and values of each decoder layer."""
        layer_key_values = self.model.decoder.project_encoder_states(encoder_hidden_states)
        return tuple(tensor for key_values in layer_key_values for tensor in key_values)

    def decode(
        self, input_ids: Tensor, cache: Tensor, cluster_counts: Tensor, *encoder_key_values: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Run the decoder on `input_ids`, `[rows, new tokens]`.

        Args:
            cache: `[rows, 2 * decoder_layers, heads, cached tokens, head_dim]`.
            encoder_key_values: From `project_decoder_key_values`.

        Returns:
            The log-probabilities of the next tokens, the updated cache, and the decoder's hidden states.
        """
        decoder = self.model.decoder
        updated_cache: list[Tensor] = []

        def update_cache(new_keys: Tensor, new_values: Tensor, layer_index: int) -> KeysAndValues:
            keys = torch.cat([cache[:, 2 * layer_index], new_keys], dim=2)
            values = torch.cat([cache[:, 2 * layer_index + 1], new_values], dim=2)
            updated_cache.extend([keys, values])
            return keys, values

        total_length = cache.shape[3] + input_ids.shape[1]
        attention_mask = torch.ones(1, total_length, dtype=torch.long, device=input_ids.device)
        layer_key_values = list(zip(encoder_key_values[::2], encoder_key_values[1::2], strict=True))
        hidden_states = decoder(input_ids, attention_mask, cluster_counts, layer_key_values, update_cache)
        log_probs = decoder.compute_logits(hidden_states).float().log_softmax(dim=-1)
        return log_probs, torch.stack(updated_cache, dim=1), hidden_states

    def project_head_key_values(self, encoder_hidden_states: Tensor) -> tuple[Tensor, ...]:
        """Return the cross-attention keys and values of the blockwise head."""
        return self.model.blockwise_head.cross_attention.project_key_values(encoder_hidden_states)

    def propose_draft_tokens(
        self, hidden_state: Tensor, token_id: Tensor, position: Tensor, cluster_counts: Tensor, *head_key_values: Tensor
    ) -> Tensor:
        """Return the draft tokens after `token_id`, selected from `hidden_state` at the 1-based `position`."""
        decoder = self.model.decoder
        token_embeddings = decoder.embed_tokens(token_id)
        draft_states = self.model.blockwise_head(
            hidden_state, token_embeddings, position, cluster_counts, head_key_values
        )
        return decoder.compute_logits(draft_states).argmax(dim=-1)

    def create_empty_cache(self, row_count: int) -> Tensor:
        """Return a cache for `decode` that has no tokens."""
        config = self.model.config
        head_dim = config.hidden_size // config.num_attention_heads
        shape = (row_count, 2 * config.decoder_layers, config.num_attention_heads, 0, head_dim)
        return torch.zeros(shape, dtype=self.model.dtype, device=self.model.device)


class TorchEncodedLine:
    """The PyTorch implementation of `EncodedLine` in `decoding_backend.py`."""

    def __init__(
        self, functions: InferenceFunctions, ctc_logits: Tensor, hidden_states: Tensor, cluster_counts: Tensor
    ) -> None:
        self.ctc_probabilities = ctc_logits.float().softmax(dim=-1).cpu().numpy()
        self._functions = functions
        self._hidden_states = hidden_states.unsqueeze(0)
        self._cluster_counts = cluster_counts.unsqueeze(0)

    @cached_property
    def _decoder_key_values(self) -> tuple[Tensor, ...]:
        return self._functions.project_decoder_key_values(self._hidden_states)

    @cached_property
    def _head_key_values(self) -> tuple[Tensor, ...]:
        return self._functions.project_head_key_values(self._hidden_states)

    def _convert_to_tensor(self, array: NDArray[np.int64]) -> Tensor:
        return torch.as_tensor(array, device=self._hidden_states.device)

    @torch.inference_mode()
    def decode(self, ids: NDArray[np.int64], past: Tensor | None) -> tuple[Any, Tensor, Tensor]:
        cache = self._functions.create_empty_cache(len(ids)) if past is None else past
        log_probs, updated_cache, hidden_states = self._functions.decode(
            self._convert_to_tensor(ids), cache, self._cluster_counts, *self._decoder_key_values
        )
        return log_probs.cpu().numpy(), updated_cache, hidden_states

    @torch.inference_mode()
    def propose(self, state: Tensor, token: NDArray[np.int64], position: NDArray[np.int64]) -> Any:
        draft_tokens = self._functions.propose_draft_tokens(
            state,
            self._convert_to_tensor(token),
            self._convert_to_tensor(position),
            self._cluster_counts,
            *self._head_key_values,
        )
        return draft_tokens.cpu().numpy()


class TorchBackend:
    """The PyTorch implementation of `InferenceBackend` in `decoding_backend.py`. It encodes lines as one batch."""

    def __init__(self, model: NetraForTextRecognition) -> None:
        self._functions = InferenceFunctions(model)

    @torch.inference_mode()
    def encode(self, lines: Sequence[NDArray[np.float32]]) -> list[TorchEncodedLine]:
        model = self._functions.model
        pixel_values = pad_sequence([torch.from_numpy(line) for line in lines], batch_first=True)
        chunk_counts = torch.tensor([len(line) for line in lines])
        chunk_mask = torch.arange(pixel_values.shape[1]) < chunk_counts[:, None]
        outputs = model.encoder(pixel_values.to(model.device), chunk_mask.to(model.device))

        encoded_lines = []
        rows = zip(outputs.ctc_logits, outputs.last_hidden_state, outputs.cluster_counts, strict=True)
        for (ctc_logits, hidden_states, cluster_counts), is_valid in zip(rows, outputs.frame_mask, strict=True):
            encoded_line = TorchEncodedLine(
                self._functions, ctc_logits[is_valid], hidden_states[is_valid], cluster_counts[is_valid]
            )
            encoded_lines.append(encoded_line)
        return encoded_lines
