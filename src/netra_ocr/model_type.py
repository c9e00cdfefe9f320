"""Identify the type of model in a checkpoint, without loading it."""

import json
from enum import StrEnum
from pathlib import Path

from netra_ocr.errors import ModelError, ModelNotFoundError

__all__ = ["ModelType", "read_model_type"]


class ModelType(StrEnum):
    """The values of `model_type` in `config.json`."""

    RECOGNIZER = "netra"
    DETECTOR = "netra_page"
    LAYOUT = "netra_layout"


def read_model_type(checkpoint_directory: Path) -> ModelType:
    """Return the `model_type` of a checkpoint.

    Raises:
        ModelNotFoundError: If there is no `config.json`.
        ModelError: If `config.json` is corrupted, or is not that of a Netra OCR model.
    """
    config_path = checkpoint_directory / "config.json"
    if not config_path.is_file():
        raise ModelNotFoundError(f"checkpoint={str(checkpoint_directory)!r} has no config.json")
    try:
        config = json.loads(config_path.read_text("utf-8"))
    except ValueError as error:
        raise ModelError(f"{config_path} is not valid JSON: {error}") from error
    model_type = config.get("model_type") if isinstance(config, dict) else None
    if model_type not in list(ModelType):
        raise ModelError(f"{config_path} has model_type={model_type!r}; expected one of {', '.join(ModelType)}")
    return ModelType(str(model_type))
