"""The interface between decoding and a trained model. PyTorch and ONNX Runtime each implement it."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

__all__ = ["EncodedLine", "FloatArray", "InferenceBackend", "TokenIds"]

TokenIds = NDArray[np.int64]
FloatArray = NDArray[np.float32]


class EncodedLine(Protocol):
    """The encoder's output for one line, and the decoder that attends to it.

    Values typed `Any` are arrays of the backend's own type, which decoding only indexes and passes back.

    Attributes:
        ctc_probabilities: The output of the CTC head, `[frames, CTC classes]`.
    """

    ctc_probabilities: FloatArray

    def decode(self, input_ids: TokenIds, cache: Any | None, /) -> tuple[FloatArray, Any, Any]:
        """Run one forward pass of the attention decoder.

        Args:
            input_ids: The new tokens, `[batch, new length]`.
            cache: The keys and values of the earlier tokens, `[batch, 2 * layers, heads, length, head_dim]`, or None.

        Returns:
            The next-token log-probabilities, `[batch, new length, vocabulary]`, the updated cache, and the hidden
            states, `[batch, new length, hidden]`.
        """
        ...

    def propose(self, hidden_state: Any, token_id: TokenIds, position: TokenIds, /) -> TokenIds:
        """Return the blockwise head's draft of the tokens that follow `token_id`.

        Args:
            hidden_state: The decoder state from which `token_id` was predicted, `[1, 1, hidden]`.
            token_id: The last accepted token, `[1, 1]`.
            position: The 1-based position of `token_id` in its line, `[1, 1]`.
        """
        ...


class InferenceBackend(Protocol):
    """A text recognition model on some runtime."""

    def encode(self, lines: Sequence[NDArray[np.float32]], /) -> Sequence[EncodedLine]:
        """Run the encoder. Each line is `[chunks, 1, height, width]`."""
        ...
