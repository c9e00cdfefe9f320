"""Foreground between recognized clusters lowers their confidence."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter
from rendering import load_font, render_line

from netra_ocr.processing.gap_confidence import ClusterExtent, score_gaps
from netra_ocr.recognition import read_line


@pytest.mark.parametrize("decoder", ["joint", "ctc", "greedy", "beam", "blockwise"])
def test_read_line_lowers_confidence_when_a_digit_is_blurred(decoder):
    font = load_font("latin", 36)
    image = Image.new("L", (230, 50), 255)
    ImageDraw.Draw(image).text((10, 38), "476584505", 0, font, anchor="ls")
    assert read_line(image, decoder=decoder).confidence > 0.9
    box = (10 + round(font.getlength("476")), 0, 10 + round(font.getlength("4765")), 50)
    image.paste(image.crop(box).filter(ImageFilter.GaussianBlur(8)), box)
    result = read_line(image, decoder=decoder)
    assert result.text == "476584505" or result.confidence < 0.8


@pytest.mark.parametrize("is_underlined", [False, True])
@pytest.mark.parametrize("text", ["7", "៣", "៣៧", "012 345 678", "Total   1,250 USD"])
def test_read_line_keeps_confidence_when_gaps_are_blank(text, is_underlined):
    image = render_line(text, margin=0.3)
    if is_underlined:
        ImageDraw.Draw(image).line((0, image.height - 4, image.width, image.height - 4), 0, 1)
    assert read_line(image).confidence > 0.7


@given(st.lists(st.tuples(st.integers(0, 220), st.sampled_from("7៣a")), min_size=1, max_size=12), st.integers(1, 200))
def test_score_gaps_returns_a_probability_for_each_gap(clusters, width):
    pixels = np.random.default_rng(width).normal(size=(48, width)).astype(np.float32)
    scores = score_gaps(pixels, [ClusterExtent(x, x + 3, text) for x, text in sorted(clusters)])
    assert len(scores) == len(clusters) + 1
    assert all(0 < score <= 1 for score in scores)
