"""Lines that are skewed or have large margins."""

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps
from rendering import KHMER, render_line

from netra_ocr.processing.deskew import deskew_and_crop
from netra_ocr.recognition import recognize

TEXT = KHMER[0]


def rotate(image, degrees):
    return image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)


def test_deskew_and_crop_removes_large_margins():
    assert recognize(render_line(TEXT, margin=3)) == TEXT


def test_deskew_and_crop_removes_margins_when_line_is_in_a_box():
    boxed = ImageOps.expand(render_line(TEXT, margin=0.9), (2, 0), 0)
    assert recognize(ImageOps.expand(boxed, (6, 0), 255)) == TEXT


@pytest.mark.parametrize("degrees", [6, -14])
def test_deskew_and_crop_removes_skew(degrees):
    assert recognize(rotate(render_line(TEXT), degrees)) == TEXT


def test_deskew_and_crop_removes_skew_when_noisy_line_has_white_corners():
    pixels = np.asarray(render_line(TEXT, margin=1)) * 0.8
    noisy = pixels + np.random.default_rng(0).normal(0, 14, pixels.shape)
    assert recognize(rotate(Image.fromarray(noisy.clip(0, 255).astype(np.uint8)), 2)) == TEXT


def add_noise(pixels, std):
    noisy = pixels + np.random.default_rng(0).normal(0, std, pixels.shape)
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize("margin", [0.1, 0.5])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_deskew_and_crop_keeps_faint_text_when_glare_has_the_strongest_edge(margin, is_mirrored):
    line = render_line(KHMER[0] + KHMER[1], margin=margin).filter(ImageFilter.GaussianBlur(1.5))
    pixels = 60 + 0.1 * np.asarray(line)
    pixels[:, :6] = 255
    _, region = deskew_and_crop(add_noise(pixels[:, ::-1] if is_mirrored else pixels, 4), 48, 10_000)
    assert region.width > 0.9 * line.width


@pytest.mark.parametrize("noise_std", [0, 4, 8])
def test_deskew_and_crop_removes_side_margins_when_they_have_only_noise(noise_std):
    line = render_line(TEXT)
    pixels = 0.8 * np.asarray(ImageOps.expand(line, (2 * line.width, 0), 255))
    _, region = deskew_and_crop(add_noise(pixels, noise_std), 48, 10_000)
    assert 0.9 * line.width < region.width < 1.2 * line.width
