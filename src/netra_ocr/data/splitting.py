"""Split samples into training, validation and test sets."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from netra_ocr.data.samples import LabeledSample
from netra_ocr.data.validation import ValidatedSample
from netra_ocr.errors import DatasetError

__all__ = ["Splits", "split_samples"]

_VALIDATION_FRACTION = 0.1
_MAX_VALIDATION_SIZE = 500


@dataclass(frozen=True)
class Splits:
    """The samples of each split. `test` may be empty."""

    train: list[LabeledSample]
    validation: list[LabeledSample]
    test: list[LabeledSample]


def split_samples(validated_samples: Sequence[ValidatedSample], seed: int) -> Splits:
    """Group samples by split, and sample a validation set from the training set if the dataset has none.

    The validation set is sampled by image hash. Duplicate images therefore stay in one split, and the result depends
    on the pixels and `seed`, not on file names or order.

    Raises:
        DatasetError: If the training set or the validation set would be empty.
    """
    validation = [item.sample for item in validated_samples if item.sample.split == "validation"]
    test = [item.sample for item in validated_samples if item.sample.split == "test"]
    candidates = [item for item in validated_samples if item.sample.split in {None, "train"}]
    image_hashes = sorted({item.image_hash for item in candidates})

    min_image_count = 1 if validation else 2
    if len(image_hashes) < min_image_count:
        raise DatasetError(
            "Fine-tuning needs at least one training image and one validation image, "
            f"got {len(image_hashes)} distinct training images and {len(validation)} validation samples"
        )
    if validation:
        return Splits([item.sample for item in candidates], validation, test)

    validation_size = min(max(round(_VALIDATION_FRACTION * len(image_hashes)), 1), _MAX_VALIDATION_SIZE)
    validation_hashes = set(random.Random(seed).sample(image_hashes, validation_size))
    train = [item.sample for item in candidates if item.image_hash not in validation_hashes]
    validation = [item.sample for item in candidates if item.image_hash in validation_hashes]
    return Splits(train, validation, test)
