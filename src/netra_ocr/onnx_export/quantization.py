"""int8 post-training quantization, and float16 weight storage, of ONNX graphs."""

import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

import netra_ocr.onnx_runtime  # noqa: F401  (It disables ONNX Runtime's telemetry, so it must be imported first.)
from netra_ocr.onnx_export.graph_optimization import skip_padded_rows

# isort: split
from onnxruntime import quantization

__all__ = ["quantize_graph", "store_weights_as_float16"]

# `reduce_range` limits weights to 7 bits. With 8, x86 CPUs without VNNI overflow and give different results.
_WEIGHT_OPTIONS = {"weight_type": quantization.QuantType.QInt8, "per_channel": True, "reduce_range": True}
_DYNAMIC_OPERATORS = ("MatMul", "LSTM")
# A Constant node with more elements than this is treated as a weight.
_MAX_CONSTANT_ELEMENTS = 1024
# A weight with more elements than this is stored as float16.
_MAX_FLOAT32_ELEMENTS = 16384

# The inputs of one run of a graph, by name.
_Feeds = dict[str, Any]
# Takes a node's operator type and name, and returns whether to quantize it.
_NodeFilter = Callable[[str, str], bool]


class _CalibrationReader(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, calibration_inputs: Sequence[_Feeds]) -> None:
        self._calibration_inputs = iter(calibration_inputs)

    def get_next(self) -> _Feeds | None:
        return next(self._calibration_inputs, None)


@contextmanager
def _suppress_logging() -> Iterator[None]:
    """The quantizer logs usage hints on the root logger, and users of `export` cannot act on them."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _is_convolution_block_node(op_type: str, node_name: str) -> bool:
    """Select the recognizer's convolution blocks. The first has one input channel, and is faster in floating point."""
    if "/convolutions." not in node_name or "/convolutions.0/" in node_name:
        return False
    if op_type == "Relu":
        return "attention" not in node_name
    return op_type in {"Conv", "Mul"}


def quantize_graph(
    input_path: Path,
    output_path: Path,
    calibration_inputs: Sequence[_Feeds] = (),
    is_static_node: _NodeFilter = _is_convolution_block_node,
) -> None:
    """Quantize a graph to int8: the selected nodes statically, and matrix products and LSTMs dynamically.

    Args:
        input_path: A floating-point graph.
        output_path: The file to write.
        calibration_inputs: The inputs on which activation ranges are measured. Without any, no node is quantized
            statically.
        is_static_node: Selects nodes by operator type and name. A name contains the path of its PyTorch module.
    """
    with tempfile.TemporaryDirectory() as temp_directory, _suppress_logging():
        float_model = onnx.load(input_path)
        _convert_constants_to_initializers(float_model)
        intermediate_path = Path(temp_directory, "intermediate.onnx")
        onnx.save(float_model, intermediate_path)
        if calibration_inputs:
            static_nodes = [node for node in float_model.graph.node if is_static_node(node.op_type, node.name)]
            quantization.quantize_static(
                intermediate_path,
                intermediate_path,
                _CalibrationReader(calibration_inputs),
                quant_format=quantization.QuantFormat.QOperator,
                op_types_to_quantize=sorted({node.op_type for node in static_nodes}),
                nodes_to_quantize=[node.name for node in static_nodes],
                activation_type=quantization.QuantType.QUInt8,
                **_WEIGHT_OPTIONS,
            )
        quantization.quantize_dynamic(
            intermediate_path, output_path, op_types_to_quantize=list(_DYNAMIC_OPERATORS), **_WEIGHT_OPTIONS
        )
    quantized_model = onnx.load(output_path)
    skip_padded_rows(quantized_model, float_model)
    onnx.save(quantized_model, output_path)
    store_weights_as_float16(output_path)


def _convert_constants_to_initializers(model: onnx.ModelProto) -> None:
    """The quantizer treats only initializers as weights."""
    constant_nodes = [node for node in model.graph.node if node.op_type == "Constant"]
    for node in constant_nodes:
        tensor = node.attribute[0].t
        if np.prod(tensor.dims) > _MAX_CONSTANT_ELEMENTS:
            tensor.name = node.output[0]
            model.graph.initializer.append(tensor)
            model.graph.node.remove(node)


def store_weights_as_float16(path: Path) -> None:
    """Rewrite a graph with its large weights in float16, as in a checkpoint. They are cast to float32 on loading."""
    model = onnx.load(path)
    _convert_constants_to_initializers(model)
    for weight in model.graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT and np.prod(weight.dims) > _MAX_FLOAT32_ELEMENTS:
            float32_name = weight.name
            float16_name = f"{float32_name}_half"
            float16_array = numpy_helper.to_array(weight).astype(np.float16)
            weight.CopyFrom(numpy_helper.from_array(float16_array, float16_name))
            cast_node = helper.make_node("Cast", [float16_name], [float32_name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast_node)
    onnx.save(model, path)
