"""Validation of `PageConfig`."""

import re

import pytest
import torch

from netra_ocr.errors import ConfigError
from netra_ocr.pages.detection.channels import Channel
from netra_ocr.pages.detection.modeling_page import PageConfig, PageModel

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("stem_channels", 0),
        ("stem_channels", "16"),
        ("channels", []),
        ("channels", [8, 8, 8, 8, 8]),
        ("channels", [8, 8, 8, 8.0]),
        ("depths", [1, 1, 1, -1]),
        ("depths", [1, 1]),
        ("initializer_range", 0.0),
    ],
)
def test_page_config_names_field_and_value_when_invalid(name, value):
    pattern = f"^{name} must .*, got {re.escape(repr(value))}$"
    with pytest.raises(ConfigError, match=pattern):
        PageConfig(**{name: value})
    config = PageConfig()
    with pytest.raises(ConfigError, match=pattern):
        config.update({name: value})
        PageModel(config)


@pytest.mark.parametrize("stage_count", [1, 2, 3, 4])
def test_page_model_predicts_maps_at_half_resolution(stage_count):
    model = PageModel(PageConfig(stem_channels=2, channels=[4] * stage_count, depths=[0] * stage_count)).eval()
    assert model(torch.zeros(1, 32, 64, 3)).maps.shape == (1, len(Channel), 16, 32)
