"""Identify the models by their content, so that a resumed job never mixes pages from two versions of a model."""

from pathlib import Path

from netra_ocr import __version__, checkpoint_path
from netra_ocr.batch.resume import hash_values
from netra_ocr.recognition.manifest import MANIFEST_FILENAME, Manifest, resolve_onnx_directory
from netra_ocr.utils.hashing import hash_file

__all__ = ["hash_models"]


def hash_models(model: Path | None, detector: str | None) -> str:
    """Return a digest of this release and of the model files that `KhmerOCRPipeline(detector, model=model)` loads."""
    detector_directory = checkpoint_path("page-1") if detector is None else Path(detector)
    model_directory = resolve_onnx_directory(model)
    paths = [model_directory / name for name in (MANIFEST_FILENAME, *Manifest.load(model_directory).files)]
    for directory in (detector_directory, checkpoint_path("layout-1")):
        paths += sorted(directory.rglob("*.onnx"))
    return hash_values(__version__, [hash_file(path) for path in paths if path.is_file()])
