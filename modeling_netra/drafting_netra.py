"""Draft tokens for blockwise decoding, from the CTC head's best path.

The decoder verifies every draft token, so a draft affects only the number of forward passes, never the result.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

__all__ = ["decode_ctc_drafts", "resume_ctc_draft"]

_BLANK = 0
# The decoder's token index differs from the CTC draft's by at most this many tokens, or the draft is not resumed.
_MAX_DRIFT = 8
# The number of the blockwise head's tokens that must equal the CTC draft's to align the two.
_MIN_MATCH_COUNT = 2

_Units = tuple[int, ...]


def decode_ctc_drafts(ctc_logits: Tensor, frame_mask: Tensor, spellings: Tensor, num_marks: int) -> list[list[int]]:
    """Return the token ids of each row's CTC best path.

    Args:
        ctc_logits: `[batch, frames, ctc_vocab_size]`.
        frame_mask: `[batch, frames]`, False on padding.
        spellings: `[vocab_size, max_token_units]`, the units of each token, padded with the blank.
        num_marks: The units from 1 to `num_marks` continue a cluster.
    """
    token_by_units = _index_tokens(spellings.to("cpu", torch.int32).numpy().tobytes(), spellings.shape[1])
    drafts = []
    for frame_units in ctc_logits.argmax(dim=-1).masked_fill(~frame_mask, _BLANK).tolist():
        units = [unit for unit, _ in groupby(frame_units) if unit != _BLANK]
        token_ids = []
        for cluster in _group_clusters(units, num_marks):
            token_spellings = [cluster] if cluster in token_by_units else [(unit,) for unit in cluster]
            token_ids += [token_by_units[spelling] for spelling in token_spellings if spelling in token_by_units]
        drafts.append(token_ids)
    return drafts


def resume_ctc_draft(ctc_draft: list[int], token_count: int, head_draft: list[int]) -> list[int]:
    """Return the draft that follows a mismatch: the rest of `ctc_draft` if `head_draft` aligns with it, or else
    `head_draft`.

    Args:
        ctc_draft: The CTC draft of the whole line.
        token_count: The number of tokens that the line has so far, without the start token.
        head_draft: The blockwise head's draft of the next tokens.
    """

    def count_matches(start: int) -> int:
        ctc_tokens = ctc_draft[start : start + len(head_draft)]
        return sum(ctc_token == head_token for ctc_token, head_token in zip(ctc_tokens, head_draft, strict=False))

    # The mismatch may be an insertion or a deletion. Of equally good alignments, the smallest shift wins.
    starts = range(max(token_count - _MAX_DRIFT, 0), token_count + _MAX_DRIFT + 1)
    best_start = max(starts, key=lambda start: (count_matches(start), -abs(start - token_count)))
    return ctc_draft[best_start:] if count_matches(best_start) >= _MIN_MATCH_COUNT else head_draft


@lru_cache(maxsize=4)
def _index_tokens(spellings_bytes: bytes, max_token_units: int) -> dict[_Units, int]:
    """The cache's key is the table's content, because resizing the embeddings and loading weights change it."""
    spellings = np.frombuffer(spellings_bytes, np.int32).reshape(-1, max_token_units).tolist()
    return {tuple(unit for unit in units if unit != _BLANK): token_id for token_id, units in enumerate(spellings)}


def _group_clusters(units: list[int], num_marks: int) -> Iterator[_Units]:
    start = 0
    for end in range(1, len(units) + 1):
        if end == len(units) or units[end] > num_marks:
            # A cluster never repeats a mark, but two overlapping chunks may both emit it.
            yield tuple(dict.fromkeys(units[start:end]))
            start = end
