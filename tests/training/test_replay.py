"""Prioritized replay."""

from collections import Counter

import pytest
import torch

from netra_ocr.training.replay import ReplayBuffer

pytestmark = pytest.mark.slow


def create_batch(chunk_counts, first_id=0):
    """Return lines whose label is their id, repeated once for each chunk."""
    chunk_mask = (torch.arange(max(chunk_counts)) < torch.tensor(chunk_counts)[:, None]).long()
    line_ids = torch.arange(first_id, first_id + len(chunk_counts))[:, None]
    return {
        "pixel_values": chunk_mask[..., None, None, None].expand(-1, -1, 1, 4, 4).half(),
        "chunk_mask": chunk_mask,
        "labels": torch.where(chunk_mask.bool(), line_ids, -100),
    }


def test_sample_prefers_high_loss_lines_and_decays_their_priority():
    first_ids = Counter()
    tenth_ids = Counter()
    for seed in range(100):
        buffer = ReplayBuffer(torch.device("cpu"), seed)
        buffer.add(create_batch([1] * 10))
        losses = torch.tensor([0.0] * 9 + [50.0])
        buffer.update_priorities(losses)
        line_ids = []
        for _ in range(10):
            labels = buffer.sample(1)["labels"][:, 0]
            buffer.update_priorities(losses[labels])
            line_ids.append(labels.item())
        first_ids[line_ids[0]] += 1
        tenth_ids[line_ids[-1]] += 1
    assert first_ids[9] > 80
    assert tenth_ids[9] < 40


@pytest.mark.parametrize("max_chunk_count", [1, 7, 100])
def test_sample_returns_distinct_whole_lines_within_limit(max_chunk_count):
    chunk_counts = [1, 3, 2, 5, 4, 4, 1]
    buffer = ReplayBuffer(torch.device("cpu"), 0)
    buffer.add(create_batch(chunk_counts[:3]))
    buffer.add(create_batch(chunk_counts[3:], first_id=3))
    for _ in range(20):
        batch = buffer.sample(max_chunk_count)
        line_ids = batch["labels"][:, 0].tolist()
        is_chunk = batch["chunk_mask"].bool()
        assert len(set(line_ids)) == len(line_ids)
        assert is_chunk.sum(dim=1).tolist() == [chunk_counts[line_id] for line_id in line_ids]
        assert is_chunk.sum() <= max_chunk_count or len(line_ids) == 1
        assert torch.equal(batch["labels"] >= 0, is_chunk)
        assert torch.equal(batch["pixel_values"].flatten(2).any(dim=2), is_chunk)
