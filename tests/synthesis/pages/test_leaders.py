import numpy as np
import pytest

from netra_ocr.pages.detection.channels import Channel
from netra_ocr.synthesis.pages.leaders import draw_contents, draw_dashed_separator

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", range(6))
def test_draw_dashed_separator_annotates_rule_and_no_text(create_context, seed):
    context = create_context(seed)
    canvas = context.canvas
    draw_dashed_separator(context, 20, 600, 50)
    assert (canvas.pixels[:, 20:600] < 255).any(axis=(0, 2)).mean() > 0.2
    assert canvas.masks[:, 20:600, Channel.HORIZONTAL_RULE].any(axis=0).all()
    assert not canvas.masks[..., Channel.TEXT_KERNEL].any()


@pytest.mark.parametrize("seed", range(4))
def test_draw_contents_leaves_leaders_unannotated(create_context, seed):
    context = create_context(seed)
    draw_contents(context, 20, 600, 10)
    # No title or page number reaches these columns.
    leader_region = np.s_[:, 490:550]
    assert (context.canvas.pixels[leader_region] < 200).any()
    assert not context.canvas.masks[leader_region].any()
