import numpy as np

from netra_ocr.synthesis.pages.augmentation import sample_augmented_crop
from netra_ocr.synthesis.pages.generator import PageGenerator
from netra_ocr.synthesis.pages.text_strips import TextStripCache
from netra_ocr.synthesis.rng import RandomGenerator


def test_sample_augmented_crop_is_deterministic(line_generator):
    page = PageGenerator(RandomGenerator(0), TextStripCache(line_generator), []).generate()
    first_image, first_targets = sample_augmented_crop(RandomGenerator(1), page, 256)
    second_image, second_targets = sample_augmented_crop(RandomGenerator(1), page, 256)
    assert np.array_equal(first_image, second_image)
    assert np.array_equal(first_targets, second_targets)
