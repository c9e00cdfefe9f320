"""The degradation styles."""

import numpy as np
import pytest
from rendering import KHMER

from netra_ocr.evaluation.metric import compute_cer
from netra_ocr.recognition import recognize_batch
from netra_ocr.synthesis.augmentation.styles import STYLE_WEIGHTS, StyleOptions, apply_style
from netra_ocr.synthesis.rendering import render_text
from netra_ocr.synthesis.rng import RandomGenerator


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("style", STYLE_WEIGHTS)
def test_apply_style_is_deterministic_and_leaves_mask_of_any_shape_unchanged(style):
    for shape in [(1, 1), (2, 70), (40, 2), (30, 90), (50, 300)]:
        for seed in range(6):
            text_mask = (RandomGenerator(seed).numpy.random(shape) > 0.6).astype(np.float32)
            original_mask = text_mask.copy()
            images = [apply_style(RandomGenerator(seed), text_mask, style, StyleOptions(1)) for _ in range(2)]
            assert images[0].mode == "L"
            assert images[0] == images[1]
            assert np.array_equal(text_mask, original_mask)


@pytest.mark.slow
@pytest.mark.parametrize("style", STYLE_WEIGHTS)
def test_apply_style_leaves_median_line_legible(line_generator, style):
    rng = RandomGenerator(style)
    texts = KHMER[:7]
    images = [apply_style(rng, render_text(rng, text, line_generator.fonts), style, StyleOptions(1)) for text in texts]
    cers = [compute_cer([prediction], [text]) for prediction, text in zip(recognize_batch(images), texts, strict=True)]
    assert np.median(cers) < 15
