"""Greedy, beam and blockwise search with the decoder alone. They see token ids, and nothing of images or text."""

import math

import numpy as np

from .decoding_backend import EncodedLine
from .decoding_vocabulary import AllowlistMask, DecodingVocabulary

__all__ = ["ScoredToken", "decode_beam", "decode_blockwise", "decode_greedy"]

# A token and its probability.
ScoredToken = tuple[int, float]


def _longest(line: EncodedLine) -> int:
    """No line has more tokens than columns, so a search that gets this far is looping."""
    return len(line.ctc_probabilities)


def decode_greedy(line: EncodedLine, lexicon: DecodingVocabulary, restriction: AllowlistMask) -> list[ScoredToken]:
    return decode_beam(line, lexicon, restriction, 1)


def decode_beam(
    line: EncodedLine, lexicon: DecodingVocabulary, restriction: AllowlistMask, width: int
) -> list[ScoredToken]:
    """The likeliest whole line among those that stay in the best `width` at every step."""
    alive: list[list[ScoredToken]] = [[]]
    totals, ids, past = np.zeros(1, np.float32), np.array([[lexicon.bos_token_id]]), None
    best: list[ScoredToken] | None = None
    best_total = -math.inf
    for _ in range(_longest(line)):
        scores, past, _ = line.decode(ids, past)
        extended = (totals[:, None] + scores[:, 0] + restriction.tokens).ravel()
        top = np.argpartition(-extended, min(width, len(extended)) - 1)[:width]
        kept = []
        for index in sorted(top.tolist(), key=lambda index: -extended[index]):
            row, token = divmod(index, len(restriction.tokens))
            # A line only gets less likely as it grows, so one that is behind a finished line cannot win.
            if extended[index] > best_total and token == lexicon.eos_token_id:
                best, best_total = alive[row], float(extended[index])
            elif extended[index] > best_total:
                kept.append((row, token, index))
        if not kept:
            break
        rows, tokens, indices = map(list, zip(*kept, strict=True))
        alive = [[*alive[row], (token, math.exp(scores[row, 0, token]))] for row, token, _ in kept]
        totals, ids, past = extended[indices], np.array(tokens)[:, None], past if width == 1 else past[rows]
    return alive[0] if best is None else best


def decode_blockwise(line: EncodedLine, lexicon: DecodingVocabulary, restriction: AllowlistMask) -> list[ScoredToken]:
    """Greedy's text in fewer passes: each pass checks the head's guesses, and keeps those that greedy would make."""
    choices: list[ScoredToken] = []
    fed, past = [lexicon.bos_token_id], None
    while True:
        scores, past, states = line.decode(np.array([fed]), past)
        for index, token in enumerate((scores[0] + restriction.tokens).argmax(axis=1).tolist()):
            if token == lexicon.eos_token_id or len(choices) == _longest(line):
                return choices
            choices.append((token, math.exp(scores[0, index, token])))
            if fed[index + 1 : index + 2] != [token]:
                break
        guesses = line.propose(states[:, index : index + 1], np.array([[token]]), np.array([[len(choices)]]))
        fed, past = [token, *guesses.ravel().tolist()], past[..., : len(choices), :]
