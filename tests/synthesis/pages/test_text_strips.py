import numpy as np

from netra_ocr.synthesis.pages.text_strips import TextStrip, find_glyphs
from netra_ocr.synthesis.rng import RandomGenerator


def create_mask(letter_columns, dot_columns=()):
    mask = np.zeros((20, 200), np.float32)
    for column in letter_columns:
        mask[:, column : column + 10] = 1
    for column in dot_columns:
        mask[-3:, column : column + 3] = 1
    return mask


def test_find_glyphs_omits_dot_leaders_and_keeps_periods():
    starts, ends = find_glyphs(create_mask([0, 60], dot_columns=[15, 25, 35, 45, 75]), x_height=20)
    assert starts.tolist() == [0, 60, 75]
    assert ends.tolist() == [10, 70, 78]


def test_sample_phrase_narrows_wide_spaces_and_keeps_glyphs():
    mask = create_mask([0, 15, 150])
    strip = TextStrip((mask * 255).astype(np.uint8), 10, 20, 0, *find_glyphs(mask, 20))
    starts, ends = find_glyphs(strip.sample_phrase(RandomGenerator(0), 200) / 255, 20)
    assert (ends - starts).tolist() == [10, 10, 10]
    assert (starts[1:] - ends[:-1]).tolist() == [5, 12]
