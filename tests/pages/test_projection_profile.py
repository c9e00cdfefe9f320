import pytest
from PIL import Image
from rendering import ENGLISH, KHMER, PageBuilder, render_line

from netra_ocr.pages.projection_profile import crop_to_separate_bands


@pytest.mark.parametrize("texts", [KHMER[:2], ENGLISH[:2], [ENGLISH[0], "Total"]])
def test_crop_to_separate_bands_finds_a_strip_when_lines_are_stacked(texts):
    page = PageBuilder((900, 120))
    page.lines(texts, 20, 42)
    crop = crop_to_separate_bands(page.image.convert("L"))
    assert crop.height == 120
    assert 300 < crop.width <= 600


def test_crop_to_separate_bands_returns_none_for_one_line_or_a_blank_image():
    assert crop_to_separate_bands(render_line(ENGLISH[0], margin=1).convert("L")) is None
    for size in [(1, 1), (1, 600), (300, 1), (300, 40)]:
        assert crop_to_separate_bands(Image.new("L", size, 255)) is None
