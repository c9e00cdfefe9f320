import numpy as np
import pytest

from netra_ocr.pages.detection.channels import Channel
from netra_ocr.synthesis.pages.display_type import draw_cover, draw_signs, draw_title_words

pytestmark = pytest.mark.slow


def test_draw_title_words_centers_short_lines(create_context, text_boxes):
    for seed in range(4):
        draw_title_words(create_context(seed), 100, 500, 10)
    assert len(text_boxes) >= 4
    for left, right, _, x_height in text_boxes:
        assert (left + right) / 2 == pytest.approx(300, abs=1)
        assert right - left <= 8 * x_height + 1


@pytest.mark.parametrize("draw_page", [draw_cover, draw_signs])
def test_display_page_has_very_large_text_and_no_figures(create_context, text_boxes, draw_page):
    photograph = np.tile(np.arange(256, dtype=np.uint8), (200, 1))
    for seed in range(4):
        context = create_context(seed, [photograph])
        draw_page(context)
        assert context.canvas.masks[..., Channel.TEXT_KERNEL].any()
        assert not context.canvas.masks[..., Channel.FIGURE].any()
    assert max(x_height for _, _, _, x_height in text_boxes) > 48
