import numpy as np
import pytest

from netra_ocr.pages.detection.channels import Channel
from netra_ocr.synthesis.pages.generator import PageGenerator
from netra_ocr.synthesis.pages.text_strips import TextStripCache
from netra_ocr.synthesis.rng import RandomGenerator


@pytest.mark.slow
def test_page_generator_text_kernels_cover_high_contrast_pixels(line_generator):
    strip_cache = TextStripCache(line_generator)
    for seed in range(8):
        page = PageGenerator(RandomGenerator(seed), strip_cache, []).generate()
        contrast = np.abs(np.diff(page.pixels[..., 1].astype(int), axis=1))
        is_text = page.masks[:, 1:, Channel.TEXT_KERNEL] > 0
        is_background = ~page.masks[:, 1:].any(axis=2)
        assert contrast[is_text].mean() > 3 * contrast[is_background].mean()
