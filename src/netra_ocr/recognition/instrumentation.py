"""Record the attention decoder's forward passes during recognition."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from netra_ocr.processing.chunking import Pixels
from netra_ocr.processing.decoding_backend import EncodedLine, FloatArray, InferenceBackend, TokenIds

__all__ = ["DecoderCall", "RecordingBackend"]


@dataclass(frozen=True)
class DecoderCall:
    """The first batch row of one forward pass.

    Attributes:
        input_ids: The input tokens.
        scores: The next-token log-probabilities after each, `[length, vocabulary]`.
    """

    input_ids: list[int]
    scores: FloatArray


@dataclass
class RecordingBackend:
    """An `InferenceBackend` that delegates to `backend`, and appends each decoder pass to `calls`."""

    backend: InferenceBackend
    calls: list[DecoderCall] = field(default_factory=list)

    def encode(self, lines: Sequence[Pixels]) -> list["_RecordingLine"]:
        return [_RecordingLine(self.calls, line, line.ctc_probabilities) for line in self.backend.encode(lines)]


@dataclass
class _RecordingLine:
    calls: list[DecoderCall]
    line: EncodedLine
    ctc_probabilities: FloatArray

    def decode(self, input_ids: TokenIds, cache: Any | None) -> tuple[FloatArray, Any, Any]:
        log_probs, updated_cache, hidden_states = self.line.decode(input_ids, cache)
        self.calls.append(DecoderCall(input_ids[0].tolist(), log_probs[0]))
        return log_probs, updated_cache, hidden_states

    def propose(self, hidden_state: Any, token_id: TokenIds, position: TokenIds) -> TokenIds:
        return self.line.propose(hidden_state, token_id, position)
