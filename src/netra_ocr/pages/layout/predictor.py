"""Run the layout model's ONNX graph."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from netra_ocr import checkpoint_path
from netra_ocr.errors import NotExportedError
from netra_ocr.onnx_runtime import create_session
from netra_ocr.pages.layout.features import FloatArray, PageGeometry, compute_features
from netra_ocr.pages.layout.labels import Alignment, Relation, SegmentType
from netra_ocr.recognition.manifest import ONNX_SUBDIRECTORY

__all__ = ["LAYOUT_FILENAME", "LayoutPredictor", "Prediction", "compute_softmax"]

LAYOUT_FILENAME = "layout.onnx"

_MAX_LOGIT = 30.0


@dataclass(frozen=True)
class Prediction:
    """The model's outputs for a page's segments.

    Args:
        types: `[segments, SegmentType]`, probabilities; likewise `alignments` and `flags`.
        successor_logits: `[source, target]`. They are normalized once the noise segments are known.
        relations: `[Relation, source, target]`, probabilities. The `SUCCESSOR` channel is not meaningful.
    """

    types: FloatArray
    alignments: FloatArray
    flags: FloatArray
    successor_logits: FloatArray
    relations: FloatArray


class LayoutPredictor:
    """Predicts with the exported layout model in the directory `model`. The default is `netra/layout-1`."""

    def __init__(self, model: str | os.PathLike[str] | None = None) -> None:
        directory = checkpoint_path("layout-1") if model is None else Path(model)
        graphs = [
            path
            for path in (directory / LAYOUT_FILENAME, directory / ONNX_SUBDIRECTORY / LAYOUT_FILENAME)
            if path.is_file()
        ]
        if not graphs:
            raise NotExportedError(f"model='{directory}' has no {LAYOUT_FILENAME}. Run `netra-ocr export {directory}`")
        self._session = create_session(cpu_model_path=graphs[0], gpu_model_path=graphs[0])

    def predict(self, geometry: PageGeometry) -> Prediction:
        """Time and memory are quadratic in the number of segments."""
        token_features, pair_features = compute_features(geometry)
        inputs = {"token_features": token_features[None], "pair_features": pair_features[None]}
        token_logits, pair_logits = self._session.run(None, inputs)
        count = len(geometry.boxes)
        boundaries = [len(SegmentType), len(SegmentType) + len(Alignment)]
        types, alignments, flags = np.split(token_logits[0, :count], boundaries, axis=1)
        relations = pair_logits[0, :, :count, :count]
        return Prediction(
            types=compute_softmax(types, axis=1),
            alignments=compute_softmax(alignments, axis=1),
            flags=_compute_sigmoid(flags),
            successor_logits=relations[Relation.SUCCESSOR],
            relations=_compute_sigmoid(relations),
        )


def compute_softmax(logits: FloatArray, axis: int) -> FloatArray:
    weights = np.exp(np.maximum(logits - logits.max(axis=axis, keepdims=True), -_MAX_LOGIT))
    return weights / weights.sum(axis=axis, keepdims=True)


def _compute_sigmoid(logits: FloatArray) -> FloatArray:
    return 1 / (1 + np.exp(-logits.clip(-_MAX_LOGIT, _MAX_LOGIT)))
