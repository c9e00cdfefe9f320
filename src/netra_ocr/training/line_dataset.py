"""An infinite, seeded dataset of length-bucketed batches of text lines."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import cv2
import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import IterableDataset
from transformers import PreTrainedTokenizerBase

from netra_ocr.errors import DatasetError
from netra_ocr.modeling_netra.modeling_netra import IGNORE_INDEX
from netra_ocr.processing.chunking import Chunker, Pixels, pad_chunks
from netra_ocr.synthesis.generator import Sample
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.training.recipe import Recipe
from netra_ocr.training.sharding import Shard, get_worker_shard

__all__ = ["Batch", "LineDataset", "LineSampler", "get_bucket_size"]

Batch = dict[str, torch.Tensor]

_TARGET_CHUNKS_PER_BUCKET = 24_576
_MIN_BATCHES_PER_BUCKET = 8
_MAX_BATCHES_PER_BUCKET = 32
# The length limit during the first `Recipe.short_steps` steps.
_MAX_CLUSTERS_IN_SHORT_LINE = 6
_MAX_SAMPLING_ATTEMPTS = 1000


def get_bucket_size(chunks_per_batch: int) -> int:
    """Return the number of batches whose lines are generated together and sorted by length, to minimize padding."""
    batch_count = _TARGET_CHUNKS_PER_BUCKET // chunks_per_batch
    return min(_MAX_BATCHES_PER_BUCKET, max(_MIN_BATCHES_PER_BUCKET, batch_count))


class LineSampler(Protocol):
    """A source of labeled line images."""

    def sample(self, rng: RandomGenerator, severity: float, max_clusters: int | None, /) -> Sample:
        """Return one line. `severity` scales the augmentation from 0 to 1, and `max_clusters` requests a short text."""
        ...


class _ChunkedLine(NamedTuple):
    chunks: Pixels
    text: str


@dataclass
class LineDataset(IterableDataset[Batch]):
    """Yields batches that depend only on `seed` and the step, so a resumed run matches an uninterrupted one.

    Args:
        sampler: The source of lines.
        tokenizer: Encodes the labels. Lines with a character that it lacks are discarded.
        chunker: Preprocesses the images.
        recipe: Provides the curriculum, `short_steps` and `ramp_steps`, and `inverted_share`.
        chunks_per_batch: The average number of chunks in a batch.
        max_chunks: Longer lines are discarded.
        seed: The seed of all random streams.
        first_step: The number of batches that were generated before the first one.
    """

    sampler: LineSampler
    tokenizer: PreTrainedTokenizerBase
    chunker: Chunker
    recipe: Recipe
    chunks_per_batch: int
    max_chunks: int
    seed: str
    first_step: int = 0

    def __iter__(self) -> Iterator[Batch]:
        cv2.setNumThreads(0)
        shard = get_worker_shard(self.first_step)
        first_bucket_index, skipped_batches = divmod(shard.completed_steps, get_bucket_size(self.chunks_per_batch))
        buckets = (self._generate_bucket(shard, index) for index in itertools.count(first_bucket_index))
        return itertools.islice(itertools.chain.from_iterable(buckets), skipped_batches, None)

    def _generate_bucket(self, shard: Shard, bucket_index: int) -> Iterator[Batch]:
        rng = RandomGenerator(f"{self.seed}/{shard.index}/{bucket_index}")
        batch_count = get_bucket_size(self.chunks_per_batch)
        step = bucket_index * batch_count * shard.count * self.recipe.batch_uses
        lines = self._sample_lines(rng, step, batch_count)
        lines.sort(key=lambda line: (len(line.chunks), len(line.text)))
        batches = _split_into_batches(lines, batch_count)
        rng.shuffle(batches)
        return map(self._collate, batches)

    def _sample_lines(self, rng: RandomGenerator, step: int, batch_count: int) -> list[_ChunkedLine]:
        """Sample enough lines to fill `batch_count` batches, at the curriculum's difficulty for `step`."""
        severity = min(1.0, (step + 1) / max(self.recipe.ramp_steps, 1))
        max_clusters = _MAX_CLUSTERS_IN_SHORT_LINE if step < self.recipe.short_steps else None
        lines: list[_ChunkedLine] = []
        chunk_count = 0
        while chunk_count < batch_count * self.chunks_per_batch or len(lines) < batch_count:
            lines.append(self._sample_line(rng, severity, max_clusters))
            chunk_count += len(lines[-1].chunks)
        return lines

    def _sample_line(self, rng: RandomGenerator, severity: float, max_clusters: int | None) -> _ChunkedLine:
        for _ in range(_MAX_SAMPLING_ATTEMPTS):
            sample = self.sampler.sample(rng, severity, max_clusters)
            line = self.chunker.preprocess(sample.image)
            has_valid_length = len(line.chunks) <= self.max_chunks and sample.fits_label(line, self.chunker)
            if has_valid_length and self._tokens.issuperset(sample.text):
                is_inverted = self.recipe.inverted_share > 0 and rng.bernoulli(self.recipe.inverted_share)
                return _ChunkedLine(-line.chunks if is_inverted else line.chunks, sample.text)
        raise DatasetError(
            f"{_MAX_SAMPLING_ATTEMPTS} consecutive lines, such as {sample.text!r}, have more than "
            f"max_chunks={self.max_chunks} chunks or a character that is not in the vocabulary"
        )

    @cached_property
    def _tokens(self) -> frozenset[str]:
        return frozenset(self.tokenizer.get_vocab())

    def _collate(self, lines: list[_ChunkedLine]) -> Batch:
        pixel_values, chunk_mask = pad_chunks([line.chunks for line in lines])
        token_ids = self.tokenizer([line.text for line in lines])["input_ids"]
        labels = [torch.tensor(line_ids) for line_ids in token_ids]
        return {
            "pixel_values": torch.from_numpy(pixel_values).half(),
            "chunk_mask": torch.from_numpy(chunk_mask),
            "labels": pad_sequence(labels, batch_first=True, padding_value=IGNORE_INDEX),
        }


def _split_into_batches(lines: list[_ChunkedLine], batch_count: int) -> list[list[_ChunkedLine]]:
    """Split `lines` into `batch_count` consecutive, non-empty batches with similar chunk counts."""
    chunk_counts = [len(line.chunks) for line in lines]
    chunk_offsets = np.arange(batch_count) * sum(chunk_counts) / batch_count
    ideal_starts = np.searchsorted(np.cumsum(chunk_counts), chunk_offsets, "right")
    # A line that is longer than a whole batch would leave the previous batch empty. Each start is moved back until
    # it and every later batch have at least one line.
    starts = [int(min(ideal_starts[index:] - np.arange(batch_count - index))) for index in range(batch_count)]
    return [lines[start:end] for start, end in itertools.pairwise([*starts, len(lines)])]
