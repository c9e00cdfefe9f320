"""Compare an exported text recognition model with the PyTorch model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netra_ocr.errors import ParityError
from netra_ocr.evaluation.metric import compute_cer
from netra_ocr.processing.chunking import PreprocessedLine
from netra_ocr.processing.decoding_backend import FloatArray, TokenIds
from netra_ocr.processing.line_decoder import LineDecoder

__all__ = ["check_parity", "measure_cer"]

_PROBABILITY_TOLERANCE = 0.02
_MIN_DRAFT_AGREEMENT = 0.9
_RANDOM_TOKEN_COUNT = 6
# The default decoder, and the one that depends most on the graphs of the attention decoder and the blockwise head.
_CER_DECODERS = ("joint", "blockwise")


class _GraphOutputs(NamedTuple):
    probabilities: list[FloatArray]
    draft_tokens: TokenIds


def check_parity(reference: LineDecoder, exported: LineDecoder, lines: Sequence[PreprocessedLine]) -> float:
    """Run every graph of both models on `lines`, with shapes other than the traced ones.

    Returns:
        The maximum absolute difference between two probabilities.

    Raises:
        ParityError: If the probabilities or the draft tokens differ by more than the tolerance.
    """
    rng = np.random.default_rng(0)
    differences = [0.0]
    draft_agreements = []
    for line in lines:
        chunks = line.chunks[: reference.max_chunks]
        random_token_ids = rng.integers(len(reference.vocabulary.tokens), size=_RANDOM_TOKEN_COUNT).tolist()
        token_ids = [reference.vocabulary.bos_token_id, *random_token_ids]
        expected = _run_all_graphs(reference, chunks, token_ids)
        actual = _run_all_graphs(exported, chunks, token_ids)
        for expected_array, actual_array in zip(expected.probabilities, actual.probabilities, strict=True):
            differences.append(float(np.abs(expected_array - actual_array).max()))
        draft_agreements.append(np.mean(expected.draft_tokens == actual.draft_tokens))

    # Unlike the built-in `max`, `np.max` propagates NaN.
    max_difference = float(np.max(differences))
    if np.isnan(max_difference) or max_difference > _PROBABILITY_TOLERANCE:
        raise ParityError(
            f"A probability differs by {max_difference:.3f} between ONNX and PyTorch; "
            f"expected at most {_PROBABILITY_TOLERANCE}, so nothing was exported"
        )
    draft_agreement = np.mean(draft_agreements)
    if draft_agreement < _MIN_DRAFT_AGREEMENT:
        raise ParityError(
            f"Draft token agreement between ONNX and PyTorch is {draft_agreement:.2f}; "
            f"expected at least {_MIN_DRAFT_AGREEMENT:.2f}, so nothing was exported"
        )
    return max_difference


def _run_all_graphs(line_decoder: LineDecoder, chunks: FloatArray, token_ids: list[int]) -> _GraphOutputs:
    """Run the encoder, one decoder step with an empty cache, one batched step with a cache, and the blockwise head."""
    (encoded_line,) = line_decoder.backend.encode([chunks])
    first_log_probs, cache, hidden_states = encoded_line.decode(np.array([token_ids[:1]]), None)
    batch_ids = np.array([token_ids, token_ids[::-1], token_ids])
    batch_cache = cache[[0] * len(batch_ids)]
    batch_log_probs, _, _ = encoded_line.decode(batch_ids, batch_cache)
    draft_tokens = encoded_line.propose(hidden_states, first_log_probs.argmax(axis=-1), np.array([[1]]))
    probabilities = [encoded_line.ctc_probabilities, np.exp(first_log_probs), np.exp(batch_log_probs)]
    return _GraphOutputs(probabilities, draft_tokens)


def measure_cer(line_decoder: LineDecoder, lines: Sequence[PreprocessedLine], labels: Sequence[str]) -> float:
    """Return the CER in percent, pooled over joint and blockwise decoding."""
    predictions: list[str] = []
    references: list[str] = []
    for decoder in _CER_DECODERS:
        predictions.extend(line_decoder.recognize([line], decoder)[0].text for line in lines)
        references.extend(labels)
    return compute_cer(predictions, references)
