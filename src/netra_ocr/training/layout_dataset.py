"""An endless, seeded stream of batches of synthetic page layouts."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from netra_ocr.pages.layout.features import PAIR_FEATURE_COUNT, TOKEN_FEATURE_COUNT, PageGeometry, compute_features
from netra_ocr.pages.layout.labels import Label
from netra_ocr.synthesis.layouts.sampler import sample_layout
from netra_ocr.synthesis.layouts.text import TextPool
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["LayoutDataset", "collate_layouts"]

_Sample = tuple[PageGeometry, NDArray[np.int64]]

# Pages are sorted by length within a pool of this many batches, which minimizes padding.
_POOL_BATCH_COUNT = 32


@dataclass
class LayoutDataset(IterableDataset[dict[str, Tensor]]):
    """Yields the arguments of `LayoutModel.forward`.

    Args:
        batch_size: The mean number of tokens in a batch.
        first_step: The index of the first batch, for a resumed run.
    """

    text_pool: TextPool
    batch_size: int
    seed: str
    first_step: int = 0

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        worker = get_worker_info()
        worker_count = worker.num_workers if worker else 1
        step = self.first_step + (worker.id if worker else 0)
        first_pool, skipped_count = divmod(step // worker_count, _POOL_BATCH_COUNT)
        seeds = (f"{self.seed}/{step % worker_count}/{index}" for index in itertools.count(first_pool))
        batches = itertools.chain.from_iterable(self._sample_batches(RandomGenerator(seed)) for seed in seeds)
        return map(collate_layouts, itertools.islice(batches, skipped_count, None))

    def _sample_batches(self, rng: RandomGenerator) -> list[list[_Sample]]:
        samples: list[_Sample] = []
        token_count = 0
        while token_count < self.batch_size * _POOL_BATCH_COUNT or len(samples) < _POOL_BATCH_COUNT:
            samples.append(sample_layout(rng, self.text_pool))
            token_count += _count_tokens(samples[-1])
        samples.sort(key=_count_tokens)
        totals = np.cumsum([_count_tokens(sample) for sample in samples])
        batches = []
        start = 0
        for index in range(1, _POOL_BATCH_COUNT + 1):
            end = int(np.searchsorted(totals, token_count * index / _POOL_BATCH_COUNT, side="right"))
            # Every batch needs at least one page.
            end = min(max(end, start + 1), len(samples) - (_POOL_BATCH_COUNT - index))
            batches.append(samples[start:end])
            start = end
        rng.shuffle(batches)
        return batches


def _count_tokens(sample: _Sample) -> int:
    return len(sample[0].boxes) + len(sample[0].figures)


def collate_layouts(samples: list[_Sample]) -> dict[str, Tensor]:
    """Compute the features of `samples`, and pad them into the arguments of `LayoutModel.forward`."""
    length = max(map(_count_tokens, samples))
    token_features = np.zeros((len(samples), length, TOKEN_FEATURE_COUNT), np.float32)
    pair_features = np.zeros((len(samples), PAIR_FEATURE_COUNT, length, length), np.float32)
    attention_mask = np.zeros((len(samples), length), bool)
    labels = np.full((len(samples), length, len(Label)), -1, np.int64)
    for index, (geometry, page_labels) in enumerate(samples):
        tokens, pairs = compute_features(geometry)
        count = len(tokens)
        token_features[index, :count] = tokens
        pair_features[index, :, :count, :count] = pairs
        attention_mask[index, :count] = True
        labels[index, : len(page_labels)] = page_labels
    return {
        "token_features": torch.from_numpy(token_features),
        "pair_features": torch.from_numpy(pair_features),
        "attention_mask": torch.from_numpy(attention_mask),
        "labels": torch.from_numpy(labels),
    }
