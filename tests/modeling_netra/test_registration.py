"""Registration with the Auto classes."""

import pytest
from model_inputs import IMAGES
from transformers import AutoImageProcessor, AutoTokenizer

import netra_ocr.modeling_netra  # noqa: F401

pytestmark = pytest.mark.slow


def test_auto_tokenizer_loads_checkpoint(mini_checkpoint):
    assert AutoTokenizer.from_pretrained(mini_checkpoint).tokenize("ខ្មែរ") == ["ខ្មែ", "រ"]


def test_auto_image_processor_loads_checkpoint(mini_checkpoint):
    assert set(AutoImageProcessor.from_pretrained(mini_checkpoint)(IMAGES[0])) == {"pixel_values", "chunk_mask"}
