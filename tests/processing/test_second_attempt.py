from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from rendering import KHMER, render_line

from netra_ocr.processing.chunking import Chunker
from netra_ocr.processing.second_attempt import (
    create_variants,
    flatten_background,
    is_better_reading,
    needs_second_attempt,
)
from netra_ocr.recognition.recognizer import Recognizer


@pytest.mark.parametrize("seed", range(5))
def test_flatten_background_matches_opencv_top_hat(seed):
    rng = np.random.default_rng(seed)
    pixels = rng.standard_normal((48, rng.integers(1, 200)), np.float32)
    top_hat = cv2.morphologyEx(pixels, cv2.MORPH_TOPHAT, np.ones((17, 17), np.uint8))
    flattened = flatten_background(pixels)
    assert flattened - flattened.min() == pytest.approx(top_hat / (2 * top_hat.std()), abs=1e-4)


def test_needs_second_attempt_is_false_for_blank_image_and_long_confident_line():
    line = Chunker().preprocess(Image.new("L", (300, 40), 230))
    assert not needs_second_attempt(line, [])
    assert not needs_second_attempt(line, [0.95] * 200)
    assert needs_second_attempt(line, [0.5, 0.6])


@pytest.mark.parametrize(
    ("confidences", "previous_confidences", "expected"),
    [([0.9] * 8, [0.7], True), ([0.9], [0.7] * 8, False), ([0.55] * 20, [], False), ([], [0.1], False)],
)
def test_is_better_reading_prefers_more_confident_clusters(confidences, previous_confidences, expected):
    assert is_better_reading(confidences, 1.0, previous_confidences) == expected


def test_is_better_reading_rejects_noise():
    assert not is_better_reading([0.9] * 8, 0.3, [])


@pytest.mark.parametrize(("text_height", "expected_widths"), [(16, [200, 200, 400]), (36, [200, 200])])
def test_create_variants_enlarges_only_small_text_under_ruling_line(text_height, expected_widths):
    pixels = np.zeros((48, 200), np.float32)
    pixels[:3] = 1
    pixels[8 : 8 + text_height, ::4] = 1
    line = replace(Chunker().preprocess(Image.new("L", (200, 48))), pixels=pixels)
    assert [variant.pixels.shape[1] for variant in create_variants(line, Chunker())] == expected_widths


def test_recognize_reads_faint_text_across_hard_shadows():
    text = KHMER[0]
    text_mask = 1 - np.asarray(render_line(text).convert("L"), np.float32) / 255
    is_shadowed = np.arange(text_mask.shape[1]) // 90 % 3 != 0
    image = (np.where(is_shadowed, 50, 240) - 22 * text_mask).astype(np.uint8)
    recognizer = Recognizer()
    assert recognizer.without_second_attempt().recognize(image).text != text
    assert recognizer.recognize(image).text == text
