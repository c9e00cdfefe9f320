"""Draft tokens from the CTC head."""

import pytest
import torch
from torch.nn import functional

from netra_ocr.modeling_netra.drafting_netra import decode_ctc_drafts, resume_ctc_draft

pytestmark = pytest.mark.slow

# Units 1 and 2 are marks. Token 0 is special, tokens 1 to 4 are the units, and token 5 is a cluster.
SPELLINGS = torch.tensor([[0, 0], [1, 0], [2, 0], [3, 0], [4, 0], [3, 1]], dtype=torch.int32)


@pytest.mark.parametrize(
    ("frame_units", "expected"),
    [
        ([0, 0, 0], []),
        ([4, 4, 0, 4], [4, 4]),
        ([3, 0, 1, 4], [5, 4]),
        ([3, 1, 2], [3, 1, 2]),
        ([3, 1, 0, 1], [5]),
        ([1, 3], [1, 3]),
    ],
    ids=["blank", "repeat", "cluster", "cluster outside the vocabulary", "duplicate mark", "leading mark"],
)
def test_decode_ctc_drafts_tokenizes_best_path_without_padding(frame_units, expected):
    logits = functional.one_hot(torch.tensor([[*frame_units, 3]]), num_classes=5).float()
    frame_mask = torch.tensor([len(frame_units) * [True] + [False]])
    assert decode_ctc_drafts(logits, frame_mask, SPELLINGS, num_marks=2) == [expected]


@pytest.mark.parametrize(
    ("ctc_draft", "head_draft", "expected"),
    [
        ([1, 2, 3, 4, 5, 6, 7, 8], [5, 6, 0, 0], [5, 6, 7, 8]),
        ([1, 2, 3, 4, 5, 6, 7, 8], [2, 0, 4, 5], [2, 3, 4, 5, 6, 7, 8]),
        ([1, 1, 1, 1, 1, 1, 1, 8], [1, 1, 1, 1], [1, 1, 1, 1, 1, 8]),
        ([1, 2, 3, 4, 5, 6, 7, 8], [3, 0, 0, 0], [3, 0, 0, 0]),
        ([], [1, 2, 3, 4], [1, 2, 3, 4]),
    ],
    ids=["insertion", "deletion", "smallest shift", "no alignment", "empty"],
)
def test_resume_ctc_draft_aligns_with_head_draft(ctc_draft, head_draft, expected):
    assert resume_ctc_draft(ctc_draft, token_count=2, head_draft=head_draft) == expected
