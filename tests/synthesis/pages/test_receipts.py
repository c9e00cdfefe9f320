import pytest

from netra_ocr.pages.detection.channels import Channel
from netra_ocr.synthesis.pages.receipts import draw_receipt


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_draw_receipt_has_horizontal_rules_only_and_no_annotations_on_backdrop(create_context, seed):
    context = create_context(seed)
    draw_receipt(context)
    masks = context.canvas.masks
    assert masks[..., Channel.TEXT_KERNEL].any()
    assert masks[..., Channel.HORIZONTAL_RULE].any()
    assert not masks[..., Channel.VERTICAL_RULE].any()
    assert not masks[:, [*range(10), *range(-10, 0)], : Channel.FIGURE].any()
