"""The rewrite that makes int8 convolutions skip rows of padding."""

import numpy as np
import onnx
import pytest
import torch

from netra_ocr.onnx_export import quantization
from netra_ocr.onnx_runtime import create_cpu_session

pytestmark = pytest.mark.slow


def quantize_and_run(float_path, int8_path, inputs):
    """Return the quantized graph's output, and its number of convolution nodes."""
    quantization.quantize_graph(float_path, int8_path, [inputs], lambda *_: True)
    convolution_count = [node.op_type for node in onnx.load(int8_path).graph.node].count("QLinearConv")
    return create_cpu_session(int8_path).run(None, inputs)[0], convolution_count


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("height", range(1, 8))
@pytest.mark.parametrize("stride", [1, 2])
def test_skip_padded_rows_preserves_output(tmp_path, monkeypatch, height, stride):
    torch.manual_seed(height)
    layers = torch.nn.Sequential(torch.nn.Conv2d(1, 4, 1), torch.nn.Conv2d(4, 8, 3, (stride, 1), padding=1))
    inputs = {"x": torch.randn(2, 1, height, 9).numpy()}
    float_path = tmp_path / "float.onnx"
    torch.onnx.export(layers, (torch.tensor(inputs["x"]),), float_path, input_names=["x"], dynamo=False)

    actual, optimized_count = quantize_and_run(float_path, tmp_path / "optimized.onnx", inputs)
    monkeypatch.setattr(quantization, "skip_padded_rows", lambda *_: None)
    expected, original_count = quantize_and_run(float_path, tmp_path / "original.onnx", inputs)

    assert np.array_equal(actual, expected)
    assert (optimized_count > original_count) == (height >= stride + 2)
