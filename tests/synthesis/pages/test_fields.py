import re

import numpy as np
import pytest

from netra_ocr.pages.detection.channels import Channel
from netra_ocr.synthesis.pages.fields import sample_field_style, sample_field_text
from netra_ocr.synthesis.rng import RandomGenerator


@pytest.mark.parametrize(
    ("field_type", "pattern"),
    [
        ("digit", r"\d"),
        ("count", r"\d{1,3}"),
        ("percent", r"\d\d?%"),
        ("amount", r"[-$(]?\d{1,3}(,\d{3})*(\.\d\d)?\)?"),
        ("date", r"\d\d([-/.])\d\d\1\d{4}"),
        ("code", r"\d[-\d ]+\d"),
        ("mrz", r"[A-Z\d<]{30}"),
    ],
)
def test_sample_field_text_matches_format(field_type, pattern):
    rng = RandomGenerator(0)
    for _ in range(200):
        assert re.fullmatch(pattern, sample_field_text(rng, field_type))


@pytest.mark.slow
@pytest.mark.parametrize("text", ["1", "0", "-", "1,250.00"])
def test_draw_field_annotates_full_width(create_context, text):
    for seed in range(4):
        context = create_context(seed)
        canvas = context.canvas
        sample_field_style(context, 12, (0, 0, 0)).draw_field(canvas, text, 50, 300, 100)
        foreground_columns = np.flatnonzero((canvas.pixels < 255).any(axis=(0, 2)))
        assert len(foreground_columns) > 0
        assert canvas.masks[100, foreground_columns, Channel.TEXT_KERNEL].all()
