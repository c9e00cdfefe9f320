"""The model configuration that a recipe's `preset` and `[config]` table specify."""

import copy
from collections.abc import Mapping
from typing import Any

from netra_ocr.errors import ConfigError
from netra_ocr.modeling_netra.configuration_netra import PRESETS, NetraConfig
from netra_ocr.pages.detection.modeling_page import PageConfig
from netra_ocr.pages.layout.modeling_layout import LayoutConfig

__all__ = ["build_detector_config", "build_layout_config", "build_recognizer_config", "validate_model_config"]

_DEFAULT_PRESET = "ocr-1-mini"


def build_recognizer_config(
    preset: str | None, overrides: Mapping[str, Any], initial_config: NetraConfig | None = None
) -> NetraConfig:
    """Return the configuration of `preset` with `overrides`.

    `initial_config`, that of the initial checkpoint, replaces the preset if there is none, or if the checkpoint is
    wider: narrowing it would discard trained layers.
    """
    if preset and preset not in PRESETS:
        raise ConfigError(f"preset must be one of {', '.join(map(repr, PRESETS))}, got {preset!r}")
    config = NetraConfig.from_preset(preset or _DEFAULT_PRESET)
    if initial_config is not None:
        is_wider = sum(initial_config.conv_channels) > sum(config.conv_channels)
        if is_wider or not preset:
            config = copy.deepcopy(initial_config)
    _apply_overrides(config, overrides)
    _validate_consistency(config)
    return config


def build_detector_config(overrides: Mapping[str, Any]) -> PageConfig:
    """Return the text detector's default configuration with `overrides`."""
    config = PageConfig()
    _apply_overrides(config, overrides)
    _validate_consistency(config)
    return config


def build_layout_config(overrides: Mapping[str, Any]) -> LayoutConfig:
    """Return the layout model's default configuration with `overrides`."""
    config = LayoutConfig()
    _apply_overrides(config, overrides)
    _validate_consistency(config)
    return config


def validate_model_config(trains: str, preset: str | None, overrides: Mapping[str, Any]) -> None:
    """Raise `ConfigError` for an unknown `preset`, or for an unknown key or an invalid value in `overrides`."""
    if trains == "pages":
        build_detector_config(overrides)
    elif trains == "layout":
        build_layout_config(overrides)
    elif preset:
        build_recognizer_config(preset, overrides)
    else:
        # The other fields will come from the initial checkpoint, so conflicts between fields cannot be checked yet.
        _apply_overrides(NetraConfig(), overrides)


def _apply_overrides(config: NetraConfig | PageConfig | LayoutConfig, overrides: Mapping[str, Any]) -> None:
    for key, value in overrides.items():
        if not hasattr(config, key):
            raise ConfigError(f"unknown key config.{key} = {value!r}; expected a field of {type(config).__name__}")
        try:
            setattr(config, key, value)
        except ValueError as error:
            raise ConfigError(f"in [config], {error}") from error


def _validate_consistency(config: NetraConfig | PageConfig | LayoutConfig) -> None:
    try:
        config.validate_consistency()
    except ValueError as error:
        raise ConfigError(f"in [config], {error}") from error
