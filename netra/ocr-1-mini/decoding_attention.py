"""Greedy, beam and blockwise decoding with the attention decoder alone. They see only token ids."""

import math

import numpy as np

from .decoding_backend import EncodedLine
from .decoding_vocabulary import AllowlistMask, DecodingVocabulary

__all__ = ["ScoredToken", "decode_beam", "decode_blockwise", "decode_greedy"]

# A token id and its probability.
ScoredToken = tuple[int, float]


def _get_max_length(line: EncodedLine) -> int:
    """No line has more tokens than CTC frames, so a decoder that reaches this length is looping."""
    return len(line.ctc_probabilities)


def decode_greedy(line: EncodedLine, vocabulary: DecodingVocabulary, allowlist: AllowlistMask) -> list[ScoredToken]:
    """Return the most probable token at each step, without the end token."""
    return decode_beam(line, vocabulary, allowlist, beam_width=1)


def decode_beam(
    line: EncodedLine, vocabulary: DecodingVocabulary, allowlist: AllowlistMask, beam_width: int
) -> list[ScoredToken]:
    """Run beam search without length normalization, and return the best sequence without its end token."""
    vocabulary_size = len(allowlist.tokens)
    active_beams: list[list[ScoredToken]] = [[]]
    beam_scores = np.zeros(1, np.float32)
    input_ids = np.array([[vocabulary.bos_token_id]])
    cache = None
    best_finished: list[ScoredToken] | None = None
    best_finished_score = -math.inf

    for _ in range(_get_max_length(line)):
        log_probs, cache, _ = line.decode(input_ids, cache)
        scores = (beam_scores[:, None] + log_probs[:, 0] + allowlist.tokens).ravel()
        top_indices = np.argpartition(-scores, min(beam_width, len(scores)) - 1)[:beam_width]

        next_beams = []
        beam_indices = []
        score_indices = []
        for index in sorted(top_indices.tolist(), key=lambda index: -scores[index]):
            # A score only decreases as its sequence grows, so a beam that trails a finished one cannot win.
            if scores[index] > best_finished_score:
                beam_index, token_id = divmod(index, vocabulary_size)
                if token_id == vocabulary.eos_token_id:
                    best_finished = active_beams[beam_index]
                    best_finished_score = float(scores[index])
                else:
                    probability = math.exp(log_probs[beam_index, 0, token_id])
                    next_beams.append([*active_beams[beam_index], (token_id, probability)])
                    beam_indices.append(beam_index)
                    score_indices.append(index)
        if not next_beams:
            break

        active_beams = next_beams
        beam_scores = scores[score_indices]
        input_ids = np.array([[index % vocabulary_size] for index in score_indices])
        if beam_width > 1:
            cache = cache[beam_indices]
    return active_beams[0] if best_finished is None else best_finished


def decode_blockwise(
    line: EncodedLine, vocabulary: DecodingVocabulary, allowlist: AllowlistMask, first_draft: list[int]
) -> list[ScoredToken]:
    """Run blockwise parallel decoding, which returns the greedy tokens in fewer forward passes.

    Each pass verifies a draft, and accepts the tokens that greedy decoding would choose. The blockwise head proposes
    each draft after `first_draft`.
    """
    max_length = _get_max_length(line)
    tokens: list[ScoredToken] = []
    input_ids = [vocabulary.bos_token_id, *first_draft]
    cache = None
    while True:
        log_probs, cache, hidden_states = line.decode(np.array([input_ids]), cache)
        greedy_ids = (log_probs[0] + allowlist.tokens).argmax(axis=1).tolist()
        for index, token_id in enumerate(greedy_ids):
            if token_id == vocabulary.eos_token_id or len(tokens) == max_length:
                return tokens
            tokens.append((token_id, math.exp(log_probs[0, index, token_id])))
            is_draft_accepted = index + 1 < len(input_ids) and input_ids[index + 1] == token_id
            if not is_draft_accepted:
                break
        hidden_state = hidden_states[:, index : index + 1]
        draft_tokens = line.propose(hidden_state, np.array([[token_id]]), np.array([[len(tokens)]]))
        input_ids = [token_id, *draft_tokens.ravel().tolist()]
        # Drop the keys and values of the rejected draft tokens.
        cache = cache[..., : len(tokens), :]
