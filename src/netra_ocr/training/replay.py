"""Prioritized replay (Schaul et al. 2016) of recent lines, for a device that trains faster than lines are generated."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from netra_ocr.modeling_netra.modeling_netra import IGNORE_INDEX
from netra_ocr.training.line_dataset import Batch

__all__ = ["ReplayBuffer", "ReplayLoader"]

# In generated batches. A longer delay between two uses of a line makes the second one more informative.
_CAPACITY = 128
# A line's priority is its loss in nats, clipped to `_MAX_LOSS`, plus `_BASE_PRIORITY`, times a decay for each use.
_MAX_LOSS = 4.0
_BASE_PRIORITY = 0.05
_PRIORITY_DECAY = 0.4
# The standard deviations of the gain and, at most, of the noise that make a replayed batch differ from the original.
_GAIN_STD = 0.08
_MAX_NOISE_STD = 0.03


@dataclass(frozen=True)
class _StoredBatch:
    """A generated batch on the training device, and arrays with one element for each of its lines."""

    tensors: Batch
    chunk_counts: NDArray[np.int64]
    token_counts: NDArray[np.int64]
    priorities: NDArray[np.float64]
    use_counts: NDArray[np.int64]


class ReplayBuffer:
    """Stores the most recent batches, and samples their lines in proportion to their last loss.

    After each call of `add` or `sample`, pass the losses of the returned batch to `update_priorities`.
    """

    def __init__(self, device: torch.device, seed: int) -> None:
        self._device = device
        self._rng = np.random.default_rng(seed)
        self._batches: deque[_StoredBatch] = deque(maxlen=_CAPACITY)
        # The stored batch and the row of each line of the batch that was returned last.
        self._last_lines: list[tuple[_StoredBatch, int]] = []

    def add(self, batch: Batch) -> Batch:
        """Store a generated batch, and return it on the training device."""
        line_count = len(batch["labels"])
        stored = _StoredBatch(
            tensors={name: tensor.to(self._device, non_blocking=True) for name, tensor in batch.items()},
            chunk_counts=batch["chunk_mask"].sum(dim=1).numpy(),
            token_counts=(batch["labels"] != IGNORE_INDEX).sum(dim=1).numpy(),
            priorities=np.full(line_count, _BASE_PRIORITY),
            use_counts=np.zeros(line_count, np.int64),
        )
        self._batches.append(stored)
        self._last_lines = [(stored, row) for row in range(line_count)]
        return stored.tensors

    def sample(self, max_chunk_count: int) -> Batch:
        """Return distinct lines of similar lengths: as many as fit in `max_chunk_count` chunks, and at least one."""
        batches = list(self._batches)
        chunk_counts = np.concatenate([stored.chunk_counts for stored in batches])
        priorities = np.concatenate([stored.priorities for stored in batches])
        target_length = self._rng.choice(chunk_counts, p=chunk_counts / chunk_counts.sum())
        # Sorting by these keys is weighted sampling without replacement (Efraimidis and Spirakis 2006).
        sampling_keys = self._rng.standard_exponential(len(priorities)) / priorities
        ranking = np.lexsort((sampling_keys, np.abs(chunk_counts - target_length)))
        line_count = max(1, int(np.searchsorted(chunk_counts[ranking].cumsum(), max_chunk_count, "right")))

        line_indices = ranking[:line_count]
        batch_starts = np.cumsum([0, *(len(stored.priorities) for stored in batches)])
        batch_indices = np.searchsorted(batch_starts, line_indices, "right") - 1
        rows = line_indices - batch_starts[batch_indices]
        self._last_lines = [(batches[index], int(row)) for index, row in zip(batch_indices, rows, strict=True)]
        return self._collate_last_lines()

    def update_priorities(self, losses: torch.Tensor) -> None:
        """Record the loss, in nats, of each line of the batch that was returned last."""
        clipped_losses = losses.nan_to_num().clamp(0, _MAX_LOSS).tolist()
        for (stored, row), loss in zip(self._last_lines, clipped_losses, strict=True):
            stored.use_counts[row] += 1
            priority = (_BASE_PRIORITY + loss) * _PRIORITY_DECAY ** stored.use_counts[row]
            stored.priorities[row] = max(priority, np.finfo(np.float32).tiny)

    def _collate_last_lines(self) -> Batch:
        chunks = []
        labels = []
        for stored, row in self._last_lines:
            chunks.append(stored.tensors["pixel_values"][row, : stored.chunk_counts[row]])
            labels.append(stored.tensors["labels"][row, : stored.token_counts[row]])
        chunk_counts = torch.tensor([len(line_chunks) for line_chunks in chunks])
        chunk_mask = torch.arange(int(chunk_counts.max())) < chunk_counts[:, None]
        return {
            "pixel_values": self._perturb(pad_sequence(chunks, batch_first=True)),
            "chunk_mask": chunk_mask.to(self._device, torch.int64),
            "labels": pad_sequence(labels, batch_first=True, padding_value=IGNORE_INDEX),
        }

    def _perturb(self, pixel_values: torch.Tensor) -> torch.Tensor:
        """Apply a random gain and noise. Padding stays zero."""
        noise = self._rng.uniform(0, _MAX_NOISE_STD) * torch.randn_like(pixel_values)
        return self._rng.normal(1, _GAIN_STD) * pixel_values + noise * (pixel_values != 0)


@dataclass
class ReplayLoader:
    """Yields each batch of `source`, followed by `replay_count` batches of `chunks_per_batch` chunks from `buffer`."""

    source: Iterable[Batch]
    buffer: ReplayBuffer
    replay_count: int
    chunks_per_batch: int

    def __iter__(self) -> Iterator[Batch]:
        for batch in self.source:
            yield self.buffer.add(batch)
            for _ in range(self.replay_count):
                yield self.buffer.sample(self.chunks_per_batch)
