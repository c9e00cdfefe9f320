"""Standardization and chunking."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from rendering import KHMER, render_line

from netra_ocr.processing.chunking import Chunker, standardize
from netra_ocr.recognition import recognize

TRANSFORMS = {
    "white on black": ImageOps.invert,
    "low contrast": lambda image: image.point(lambda level: 215 + level // 8),
    "dark background, white border": lambda image: ImageOps.expand(image.point(lambda level: 30 + level // 3), 3, 255),
}


@pytest.mark.parametrize("transform_name", TRANSFORMS)
def test_standardize_normalizes_polarity_and_contrast(transform_name):
    assert recognize(TRANSFORMS[transform_name](render_line(KHMER[0]))) == KHMER[0]


@pytest.mark.parametrize(("foreground", "background"), [(0, 255), (230, 40)])
def test_standardize_finds_background_when_bold_text_fills_tight_crop(foreground, background):
    pixels = np.full((48, 200), background, np.uint8)
    pixels[2:-2, np.arange(200) % 20 > 7] = foreground
    standardized = standardize(Image.fromarray(pixels))
    assert standardized[0, 0] == 0
    assert standardized[24, 10] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(("width", "chunk_count"), [(1, 1), (100, 1), (101, 2), (268, 3), (269, 4)])
def test_processor_creates_no_redundant_chunk(processor, width, chunk_count):
    assert processor(Image.new("L", (width, 48)))["pixel_values"].shape == (1, chunk_count, 1, 48, 100)


@given(st.integers(1, 900))
def test_split_chunks_overlap_and_reconstruct_line(width):
    pixels = np.random.default_rng(width).random((48, width), np.float32)
    chunks = Chunker().split_chunks(pixels)[:, 0]
    assert np.array_equal(chunks[:-1, :, 84:], chunks[1:, :, :16])
    assert np.array_equal(np.hstack([chunks[0], *chunks[1:, :, 16:]])[:, :width], pixels)


@given(st.integers(1, 200), st.integers(1, 200), st.floats(0, 0.5))
def test_preprocess_returns_finite_chunks_for_any_image(width, height, density):
    image = np.random.default_rng(width).random((height, width)) > density**3
    chunks = Chunker().preprocess(image).chunks
    assert chunks.shape[1:] == (1, 48, 100)
    assert np.isfinite(chunks).all()
