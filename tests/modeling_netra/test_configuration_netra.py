"""Validation of `NetraConfig`."""

import inspect
import json
import math
import re

import pytest
from transformers import AutoConfig

from netra_ocr.modeling_netra import NetraConfig, NetraForTextRecognition

pytestmark = pytest.mark.slow

INVALID_VALUES = [
    ("hidden_size", 0),
    ("hidden_size", "384"),
    ("hidden_size", 384.0),
    ("max_chunks", True),
    ("encoder_layers", -1),
    ("decoder_layers", 0),
    ("num_hidden_layers", 0),
    ("image_height", 1),
    ("conv_channels", [8, 8]),
    ("conv_channels", [8, 8, 8, 8, 8, 8, 0]),
    ("conv_channels", "1234567"),
    ("image_encoder", "vit"),
    ("use_bilstm", "false"),
    ("token_dropout", 1.5),
    ("count_noise", -0.1),
    ("ctc_loss_weight", math.nan),
    ("initializer_range", math.inf),
]


def build_error_pattern(name, value):
    return f"^{name} must be .*, got {re.escape(repr(value))}$"


@pytest.mark.parametrize(("name", "value"), INVALID_VALUES)
def test_config_names_field_and_value_when_invalid(name, value):
    with pytest.raises(ValueError, match=build_error_pattern(name, value)):
        NetraConfig(**{name: value})
    with pytest.raises(ValueError, match=build_error_pattern(name, value)):
        NetraConfig().update({name: value})


def test_config_validates_every_field():
    field_names = list(inspect.get_annotations(NetraConfig))
    assert "hidden_size" in field_names
    for name in field_names:
        with pytest.raises(ValueError, match=build_error_pattern(name, None)):
            NetraConfig(**{name: None})


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"hidden_size": 100}, "hidden_size must be a multiple of num_attention_heads=8, got 100"),
        ({"hidden_size": 9, "num_attention_heads": 3}, "hidden_size must be even when use_bilstm=True, got 9"),
        ({"ctc_num_marks": 267}, "ctc_num_marks must be less than ctc_vocab_size=267, got 267"),
        ({"eos_token_id": 2101}, "eos_token_id must be less than vocab_size=2101, got 2101"),
    ],
)
def test_config_and_model_raise_when_fields_conflict(fields, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        NetraConfig(**fields)
    config = NetraConfig()
    config.update(fields)
    with pytest.raises(ValueError, match=expected_message):
        NetraForTextRecognition(config)


def test_config_accepts_boundary_values_and_integers_for_floats():
    fields = {"encoder_layers": 0, "token_dropout": 0, "count_noise": 1.0, "ctc_loss_weight": 0}
    assert fields.items() <= NetraConfig(**fields).to_dict().items()


def test_from_pretrained_raises_when_config_file_is_invalid(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "netra", "block_size": -4}))
    with pytest.raises(ValueError, match=build_error_pattern("block_size", -4)):
        AutoConfig.from_pretrained(tmp_path)
