import itertools

import pytest

from netra_ocr.pages.detection.channels import Channel
from netra_ocr.synthesis.pages.data_tables import draw_data_table

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(5))
def test_draw_data_table_separates_cells_when_unruled(create_context, text_boxes, seed):
    context = create_context(seed)
    draw_data_table(context, 20, 600, 10, ruling="none")
    gaps = [second[0] - first[1] for first, second in itertools.pairwise(text_boxes) if first[2] == second[2]]
    assert min(gaps) >= 1.5 * context.body_style.x_height
    assert not context.canvas.masks[..., [Channel.HORIZONTAL_RULE, Channel.VERTICAL_RULE]].any()


def test_draw_data_table_has_lone_characters_between_rules_when_grid(create_context, text_boxes):
    for seed in range(5):
        context = create_context(seed)
        draw_data_table(context, 20, 600, 10, ruling="grid")
        is_text = context.canvas.masks[..., Channel.TEXT_KERNEL] > 0
        is_vertical_rule = context.canvas.masks[..., Channel.VERTICAL_RULE] > 0
        assert is_vertical_rule.any()
        assert not (is_text & is_vertical_rule).any()
    lone_count = sum(right - left < x_height for left, right, _, x_height in text_boxes)
    assert lone_count > 0.1 * len(text_boxes)
