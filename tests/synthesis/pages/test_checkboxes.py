import pytest

from netra_ocr.pages.detection.channels import Channel
from netra_ocr.synthesis.pages.checkboxes import draw_checkbox_rows


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_draw_checkbox_rows_annotates_each_row_as_one_line(create_context, text_boxes, seed):
    context = create_context(seed)
    canvas = context.canvas
    draw_checkbox_rows(context, 20, 600, 10)
    center_ys = [center_y for _, _, center_y, _ in text_boxes]
    assert len(set(center_ys)) == len(center_ys) >= 2
    has_foreground = (canvas.pixels < 255).any(axis=(0, 2))
    assert canvas.masks[:, has_foreground, Channel.TEXT_KERNEL].any(axis=0).all()
