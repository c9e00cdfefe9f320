"""The model as a few functions of plain tensors. The pipeline's search calls them, and ONNX export traces them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .modeling_netra import MASKED_DISTANCE, KeysAndValues, NetraForTextRecognition

__all__ = ["InferenceFunctions", "TorchBackend"]


class InferenceFunctions:
    """Every step is for one line. `states` and `counts` are the encoder's, each with a leading axis of 1."""

    def __init__(self, model: NetraForTextRecognition) -> None:
        self.model = model

    def encode(self, chunks: Tensor) -> tuple[Tensor, Tensor]:
        """`[chunks, 1, height, width]` to CTC probabilities, and states that have yet to be given their counts."""
        states = self.model.encoder.chunks(chunks).unsqueeze(0)
        states, logits = self.model.encoder.merge_chunks(
            states, torch.ones_like(states[..., 0].flatten(1), dtype=torch.bool)
        )
        return logits.float().softmax(dim=-1).flatten(0, 1), states

    def decoder_image(self, states: Tensor) -> tuple[Tensor, ...]:
        """Each decoder layer's keys and values for the image."""
        return tuple(part for pair in self.model.decoder.project_encoder_states(states) for part in pair)

    def decode(self, ids: Tensor, past: Tensor, counts: Tensor, *image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Log-probabilities, the longer past, and the decoder's states. `past` is `[rows, 2 * layers, heads, tokens,
        head size]`."""
        decoder = self.model.decoder
        longer: list[Tensor] = []

        def remember(keys: Tensor, values: Tensor, layer: int) -> KeysAndValues:
            longer.extend(torch.cat([past[:, 2 * layer + part], new], dim=2) for part, new in enumerate((keys, values)))
            return longer[-2], longer[-1]

        mask = torch.ones(1, past.shape[3] + ids.shape[1], dtype=torch.long, device=ids.device)
        states = decoder(ids, mask, counts, list(zip(image[::2], image[1::2], strict=True)), remember)
        return decoder.compute_logits(states).float().log_softmax(dim=-1), torch.stack(longer, dim=1), states

    def head_image(self, states: Tensor) -> tuple[Tensor, ...]:
        return self.model.blockwise_head.cross_attention.project_key_values(states)

    def propose(self, state: Tensor, token: Tensor, position: Tensor, counts: Tensor, *image: Tensor) -> Tensor:
        decoder = self.model.decoder
        guesses = self.model.blockwise_head(state, decoder.embed_tokens(token), position, counts, image)
        ids: Tensor = decoder.compute_logits(guesses).argmax(dim=-1)
        return ids

    def create_empty_cache(self, rows: int) -> Tensor:
        config = self.model.config
        heads = config.num_attention_heads
        shape = rows, 2 * config.decoder_layers, heads, 0, config.hidden_size // heads
        return torch.zeros(shape, dtype=self.model.dtype, device=self.model.device)


class TorchEncodedLine:
    """The search's `EncodedLine`, in PyTorch."""

    def __init__(self, steps: InferenceFunctions, ctc_logits: Tensor, states: Tensor, counts: Tensor) -> None:
        self.ctc_probabilities = ctc_logits.float().softmax(dim=-1).cpu().numpy()
        self._steps, self._states, self._counts = steps, states[None], counts[None]

    @cached_property
    def _decoder_image(self) -> tuple[Tensor, ...]:
        return self._steps.decoder_image(self._states)

    @cached_property
    def _head_image(self) -> tuple[Tensor, ...]:
        return self._steps.head_image(self._states)

    def _tensor(self, ids: NDArray[np.int64]) -> Tensor:
        return torch.as_tensor(ids, device=self._states.device)

    @torch.inference_mode()
    def decode(self, ids: NDArray[np.int64], past: Tensor | None) -> tuple[Any, Tensor, Tensor]:
        past = self._steps.create_empty_cache(len(ids)) if past is None else past
        scores, past, states = self._steps.decode(self._tensor(ids), past, self._counts, *self._decoder_image)
        return scores.cpu().numpy(), past, states

    @torch.inference_mode()
    def propose(self, state: Tensor, token: NDArray[np.int64], position: NDArray[np.int64]) -> Any:
        inputs = state, self._tensor(token), self._tensor(position), self._counts
        return self._steps.propose(*inputs, *self._head_image).cpu().numpy()


class TorchBackend:
    """The search's `Network`, in PyTorch. The encoder takes the lines as one batch."""

    def __init__(self, model: NetraForTextRecognition) -> None:
        self._steps = InferenceFunctions(model)

    @torch.inference_mode()
    def encode(self, lines: Sequence[NDArray[np.float32]]) -> list[TorchEncodedLine]:
        model = self._steps.model
        pixels = pad_sequence([torch.from_numpy(line) for line in lines], batch_first=True)
        mask = torch.arange(pixels.shape[1]) < torch.tensor([len(line) for line in lines])[:, None]
        encoded = model.encoder(pixels.to(model.device), mask.to(model.device))
        rows = zip(encoded.ctc_logits, encoded.last_hidden_state, encoded.cluster_counts, strict=True)
        return [TorchEncodedLine(self._steps, *(part[row[2] < MASKED_DISTANCE] for part in row)) for row in rows]
