"""Identifying the type of a checkpoint."""

import pytest

import netra_ocr
from netra_ocr.errors import ModelError, ModelNotFoundError
from netra_ocr.model_type import ModelType, read_model_type


@pytest.mark.parametrize(("name", "expected"), [("ocr-1", ModelType.RECOGNIZER), ("page-1", ModelType.DETECTOR)])
def test_read_model_type_identifies_bundled_checkpoint(name, expected):
    assert read_model_type(netra_ocr.checkpoint_path(name)) is expected


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [('{"model_type": "bert"}', "model_type='bert'"), ("[]", "model_type=None"), ("{", "not valid JSON")],
)
def test_read_model_type_raises_when_config_is_invalid(tmp_path, content, expected_message):
    (tmp_path / "config.json").write_text(content)
    with pytest.raises(ModelError, match=expected_message):
        read_model_type(tmp_path)


def test_read_model_type_raises_when_config_is_missing(tmp_path):
    with pytest.raises(ModelNotFoundError, match=r"has no config\.json"):
        read_model_type(tmp_path)
