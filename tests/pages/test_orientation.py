"""Rotated and skewed pages."""

import pytest
from PIL import Image
from rendering import KHMER, render_letter

from netra_ocr.evaluation.metric import compute_cer
from netra_ocr.ocr_engine import KhmerOCRPipeline

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("detector", ["learned", "classical"])
@pytest.mark.parametrize("angle", [0, 90, 180, 270, 3, -12, 95])
def test_orientation_is_corrected_and_boxes_stay_in_source_coordinates(detector, angle):
    letter = render_letter()
    first_line_mask = Image.new("L", (1240, 1754))
    first_line_mask.paste(255, letter.boxes[KHMER[0]])
    image = letter.image.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")

    document = KhmerOCRPipeline(detector).process_document(image)

    assert compute_cer([document.text], ["".join(KHMER[:8])]) < 2
    page = document.pages[0]
    assert (page.width, page.height) == image.size
    assert page.rotation == -round(angle / 90) % 4 * 90
    expected_bbox = first_line_mask.rotate(angle, expand=True).getbbox()
    assert document.blocks[0].lines[0].bbox == pytest.approx(expected_bbox, abs=14)
