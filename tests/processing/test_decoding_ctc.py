"""CTC prefix beam search, and the merging of duplicates where chunks overlap."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.processing import decoding_ctc
from netra_ocr.processing.decoding_ctc import merge_overlap_duplicates, run_prefix_beam_search
from netra_ocr.processing.decoding_vocabulary import BLANK

SUM_REDUCTION = 2


@pytest.mark.slow
@given(st.integers(0, 999))
def test_run_prefix_beam_search_matches_pytorch_ctc_loss(seed):
    import torch

    probabilities = np.random.default_rng(seed).dirichlet(np.full(3, 9), 3).astype(np.float32)
    log_probs = torch.from_numpy(probabilities).log()[:, None]
    best_path_probability = probabilities.max(axis=1).prod()
    hypotheses = run_prefix_beam_search(probabilities, BLANK, BLANK)
    for units, relative_probability in hypotheses.items():
        loss = torch.ctc_loss(log_probs, torch.tensor([units]).long(), [3], [len(units)], BLANK, SUM_REDUCTION).item()
        assert relative_probability * best_path_probability == pytest.approx(math.exp(-loss), rel=1e-3)
    assert sum(hypotheses.values()) * best_path_probability == pytest.approx(1, abs=0.01)


def test_run_prefix_beam_search_collapses_repeats_of_adjacent_frames():
    probabilities = np.eye(4, dtype=np.float32)[[1, 2, 3]]
    assert list(run_prefix_beam_search(probabilities, previous_class=1, next_class=3)) == [(2,)]


@given(st.integers(0, 999), st.integers(1, 6), st.integers(0, 2), st.integers(0, 2), st.booleans())
def test_run_prefix_beam_search_keeps_exact_n_best_when_candidates_are_pruned(
    seed, frame_count, previous_class, next_class, has_ties
):
    class_count = 60
    probabilities = np.random.default_rng(seed).dirichlet(np.full(class_count, 0.5), frame_count).astype(np.float32)
    if has_ties:
        probabilities = probabilities.round(2)

    def list_n_best():
        hypotheses = run_prefix_beam_search(probabilities, previous_class, next_class)
        return sorted(hypotheses.items(), key=lambda item: -item[1])[:20]

    actual = list_n_best()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding_ctc, "_MAX_EXTENSION_COUNT", class_count)
        expected = list_n_best()
    assert actual == expected


@pytest.mark.parametrize(
    ("unit_by_frame", "expected"),
    [
        ({22: 3, 27: 3}, [3]),
        ({21: 3, 27: 3}, [3, 3]),
        ({22: 3, 27: 4}, [3, 4]),
        ({22: 3, 26: 4, 27: 3}, [3, 4, 3]),
        ({12: 3, 17: 3}, [3, 3]),
    ],
)
def test_merge_overlap_duplicates_merges_only_same_unit_at_same_position(unit_by_frame, expected):
    probabilities = np.eye(5, dtype=np.float32)[[unit_by_frame.get(frame, BLANK) for frame in range(50)]]
    merge_overlap_duplicates(probabilities, frames_per_chunk=25, overlap_frame_count=4)
    assert [unit for unit, _ in itertools.groupby(probabilities.argmax(axis=1)) if unit != BLANK] == expected
