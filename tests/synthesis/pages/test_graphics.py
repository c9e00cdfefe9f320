import numpy as np
import pytest

from netra_ocr.synthesis.pages.graphics import generate_tiled_pattern
from netra_ocr.synthesis.rng import RandomGenerator


@pytest.mark.parametrize("seed", range(6))
def test_generate_tiled_pattern_repeats_with_period(seed):
    pattern = generate_tiled_pattern(RandomGenerator(seed), width=100, height=37, period=12)
    assert pattern.shape == (37, 100)
    assert pattern.min() < pattern.max()
    np.testing.assert_array_equal(pattern[:, 12:], pattern[:, :-12])
