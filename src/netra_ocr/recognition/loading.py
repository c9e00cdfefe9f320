"""Load the `LineDecoder` of a model. PyTorch is imported only for a checkpoint that has no ONNX export."""

import os
import threading
from functools import cache, lru_cache
from pathlib import Path

from netra_ocr.errors import NotExportedError
from netra_ocr.hub import resolve_checkpoint
from netra_ocr.processing.line_decoder import LineDecoder
from netra_ocr.recognition.manifest import MANIFEST_FILENAME, Manifest, resolve_onnx_directory
from netra_ocr.recognition.onnx_backend import create_onnx_line_decoder

__all__ = ["load_line_decoder", "load_onnx_line_decoder"]

_load_lock = threading.Lock()


def load_line_decoder(model: str) -> tuple[LineDecoder, str]:
    """Load a model on ONNX Runtime if it has been exported, and otherwise on PyTorch.

    Args:
        model: A local directory, a bundled model's name or a Hub id.

    Returns:
        The line decoder, and the name of its runtime.

    Raises:
        ModelError: If the model cannot be found or loaded.
    """
    try:
        return load_onnx_line_decoder(model), "ONNX Runtime"
    except NotExportedError:
        return _load_torch_line_decoder(model), "PyTorch"


def load_onnx_line_decoder(model: str | os.PathLike[str] | None) -> LineDecoder:
    """Load an exported model, or return it from the cache. Thread-safe.

    Args:
        model: A local directory, a bundled model's name, a Hub id, or None for the default model.

    Raises:
        ModelError: If the model cannot be found, has not been exported, or its export is corrupted or out of date.
    """
    if model is None:
        with _load_lock:
            return _load_default()
    directory = resolve_onnx_directory(model)
    with _load_lock:
        return _load_cached(directory, (directory / MANIFEST_FILENAME).stat().st_mtime_ns)


@cache
def _load_default() -> LineDecoder:
    directory = resolve_onnx_directory(None)
    return create_onnx_line_decoder(directory, Manifest.load(directory))


@lru_cache(maxsize=4)
def _load_cached(directory: Path, manifest_mtime_ns: int) -> LineDecoder:
    """`manifest_mtime_ns` only keys the cache, so that a directory is reloaded after a new export."""
    return create_onnx_line_decoder(directory, Manifest.load(directory))


def _load_torch_line_decoder(name: str) -> LineDecoder:
    from netra_ocr.checkpoint_io import build_processor, load_vocabulary
    from netra_ocr.modeling_netra import NetraForTextRecognition
    from netra_ocr.modeling_netra.inference_netra import TorchBackend

    checkpoint_directory = resolve_checkpoint(name)
    vocabulary = load_vocabulary(checkpoint_directory)
    model = NetraForTextRecognition.from_pretrained(checkpoint_directory)
    processor = build_processor(model.config, vocabulary)
    return processor.create_line_decoder(TorchBackend(model), model)
