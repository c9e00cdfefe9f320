import pytest

from netra_ocr.pages.detection.channels import Channel
from netra_ocr.synthesis.pages.cards import draw_cards


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_draw_cards_annotates_portraits_but_not_backdrop_as_figures(create_context, seed):
    context = create_context(seed)
    draw_cards(context)
    is_text = context.canvas.masks[..., Channel.TEXT_KERNEL] > 0
    is_figure = context.canvas.masks[..., Channel.FIGURE] > 0
    assert is_text.any()
    assert 0 < is_figure.mean() < 0.15
    assert not (is_text & is_figure).any()
