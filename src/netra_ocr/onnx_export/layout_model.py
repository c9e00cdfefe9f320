"""Export the layout model to one ONNX graph, checked against PyTorch."""

import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from netra_ocr.errors import ParityError
from netra_ocr.onnx_export.quantization import store_weights_as_float16
from netra_ocr.onnx_export.tracing import OPSET_VERSION
from netra_ocr.onnx_runtime import create_cpu_session
from netra_ocr.pages.layout.features import compute_features
from netra_ocr.pages.layout.modeling_layout import LayoutModel
from netra_ocr.pages.layout.predictor import LAYOUT_FILENAME
from netra_ocr.synthesis.layouts.genres import GENRES
from netra_ocr.synthesis.layouts.sampler import sample_layout
from netra_ocr.synthesis.layouts.text import TextPool
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["export_layout_model"]

_INPUT_NAMES = ["token_features", "pair_features"]
_DYNAMIC_AXES = {
    "token_features": {1: "tokens"},
    "pair_features": {2: "tokens", 3: "tokens"},
    "token_logits": {1: "tokens"},
    "pair_logits": {2: "tokens", 3: "tokens"},
}
_MAX_LOGIT_ERROR = 0.02
_TEXT_POOL = TextPool("ភាសាខ្មែរ គឺជាភាសាផ្លូវការនៃប្រទេសកម្ពុជា។ " * 20, "Khmer is the official language of Cambodia. " * 20)


class _LogitsModel(nn.Module):
    def __init__(self, model: LayoutModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, token_features: Tensor, pair_features: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(token_features, pair_features)
        return output.token_logits, output.pair_logits


@torch.no_grad()
def export_layout_model(checkpoint_directory: Path, output_directory: Path) -> None:
    """Write `layout.onnx` to `output_directory`.

    Raises:
        ParityError: If the graph's logits differ from PyTorch's on one synthetic page of each genre.
    """
    model = _LogitsModel(LayoutModel.from_pretrained(checkpoint_directory, dtype=torch.float32)).eval()
    pages = [sample_layout(RandomGenerator(genre), _TEXT_POOL, genre)[0] for genre in GENRES]
    examples = [tuple(torch.from_numpy(features[None]) for features in compute_features(page)) for page in pages]
    with tempfile.TemporaryDirectory() as temporary_directory, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        graph_path = Path(temporary_directory, LAYOUT_FILENAME)
        torch.onnx.export(
            model,
            examples[0],
            graph_path,
            input_names=_INPUT_NAMES,
            output_names=["token_logits", "pair_logits"],
            dynamic_axes=_DYNAMIC_AXES,
            dynamo=False,
            opset_version=OPSET_VERSION,
        )
        store_weights_as_float16(graph_path)
        session = create_cpu_session(graph_path)
        for example in examples:
            outputs = session.run(
                None, {name: tensor.numpy() for name, tensor in zip(_INPUT_NAMES, example, strict=True)}
            )
            for actual, expected in zip(outputs, model(*example), strict=True):
                error = float(np.abs(actual - expected.numpy()).max())
                if not error <= _MAX_LOGIT_ERROR:
                    raise ParityError(
                        f"ONNX and PyTorch logits differ by {error:.3f}; expected at most {_MAX_LOGIT_ERROR}"
                    )
        output_directory.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(graph_path, output_directory / LAYOUT_FILENAME)
