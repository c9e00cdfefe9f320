"""An infinite, seeded dataset of batches of augmented crops from synthetic pages."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch.utils.data import IterableDataset

from netra_ocr.synthesis.generator import LineGenerator
from netra_ocr.synthesis.pages.augmentation import sample_augmented_crop
from netra_ocr.synthesis.pages.generator import PageGenerator
from netra_ocr.synthesis.pages.text_strips import TextStripCache
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.training.line_dataset import Batch
from netra_ocr.training.sharding import get_worker_shard

__all__ = ["PageDataset"]

_CROP_SIZE_PIXELS = 384
# Each page contributes a different crop to this many consecutive batches.
_CROPS_PER_PAGE = 3


@dataclass
class PageDataset(IterableDataset[Batch]):
    """Yields `batch_size` crops and their target maps for each step from `first_step` on."""

    generator: LineGenerator
    batch_size: int
    seed: str
    first_step: int = 0

    def __iter__(self) -> Iterator[Batch]:
        cv2.setNumThreads(0)
        shard = get_worker_shard(self.first_step)
        strip_cache = TextStripCache(self.generator)
        first_group_index, skipped_batches = divmod(shard.completed_steps, _CROPS_PER_PAGE)
        batch_groups = (
            self._generate_batches(RandomGenerator(f"{self.seed}/{shard.index}/{group_index}"), strip_cache)
            for group_index in itertools.count(first_group_index)
        )
        return itertools.islice(itertools.chain.from_iterable(batch_groups), skipped_batches, None)

    def _generate_batches(self, rng: RandomGenerator, strip_cache: TextStripCache) -> Iterator[Batch]:
        """Generate `batch_size` pages, and yield `_CROPS_PER_PAGE` batches with one crop of each."""
        backgrounds = self.generator.backgrounds
        pages = [PageGenerator(rng, strip_cache, backgrounds).generate() for _ in range(self.batch_size)]
        for _ in range(_CROPS_PER_PAGE):
            crops = [sample_augmented_crop(rng, page, _CROP_SIZE_PIXELS) for page in pages]
            pixel_values = np.stack([image for image, _ in crops])
            labels = np.stack([target_maps.transpose(2, 0, 1) for _, target_maps in crops])
            yield {
                "pixel_values": torch.from_numpy(pixel_values).contiguous(),
                "labels": torch.from_numpy(labels).contiguous(),
            }
