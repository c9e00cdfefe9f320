"""The allowlist of models that a user can select. A request can never load another model."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import Protocol

from netra_ocr.errors import ModelError
from netra_ocr.ocr_engine import KhmerOCRPipeline
from netra_ocr.pages.detection.types import BoxDetector
from netra_ocr.processing.line_decoder import LineDecoder
from netra_ocr.recognition.loading import load_line_decoder

__all__ = ["ModelRegistry", "PipelineLoader"]


class PipelineLoader(Protocol):
    """The signature of `ModelRegistry.load_pipeline`."""

    def __call__(self, name: str, detector: BoxDetector | None = None) -> KhmerOCRPipeline: ...


class ModelRegistry:
    """Loads each model once.

    Args:
        custom_models: Models to offer before the bundled ones. They are loaded at once, so that a bad one fails early.

    Attributes:
        names: The selectable models.
        default_name: The first of `names`.
    """

    def __init__(self, custom_models: Sequence[str]) -> None:
        self.names = list(dict.fromkeys([*custom_models, *_list_bundled_models()]))
        self.default_name = self.names[0]
        self._load_cached = cache(load_line_decoder)
        self._pipelines: dict[str, KhmerOCRPipeline] = {}
        for name in custom_models:
            self.load_line_decoder(name)

    def load_line_decoder(self, name: str) -> LineDecoder:
        """Return the line decoder of a model. Raises `ModelError` if `name` is not in `names`."""
        if name not in self.names:
            raise ModelError(f"model must be one of {', '.join(self.names)}, got {name!r}")
        line_decoder, _ = self._load_cached(name)
        return line_decoder

    def load_pipeline(self, name: str, detector: BoxDetector | None = None) -> KhmerOCRPipeline:
        """Return the page pipeline of a model, by default with the bundled detector.

        Raises:
            ModelError: If `name` is not in `names`.
        """
        if detector is not None:
            return KhmerOCRPipeline(detector, model=self.load_line_decoder(name))
        if name not in self._pipelines:
            self._pipelines[name] = KhmerOCRPipeline(model=self.load_line_decoder(name))
        return self._pipelines[name]


def _list_bundled_models() -> list[str]:
    names = ["ocr-1-mini"]
    # ocr-1 has no ONNX export, so it needs PyTorch.
    if find_spec("torch") and find_spec("transformers"):
        names.append("ocr-1")
    return names
