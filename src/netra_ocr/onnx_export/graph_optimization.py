"""Rewrite int8 convolutions so that they skip the rows of zero padding above and below their input.

The encoder's last feature maps are three or six rows high, so up to two ninths of their multiplications are with
padding. The top and the bottom output row each get a convolution with a two-row kernel. The output is bit-identical.
"""

from typing import NamedTuple

import onnx
from onnx import NodeProto, helper

__all__ = ["skip_padded_rows"]

# Indices into the inputs of a QLinearConv node. The data has the same index in a Conv node.
_DATA_INPUT_INDEX = 0
_KERNEL_INPUT_INDEX = 3
_HEIGHT_AXIS = 2
# In a taller feature map, slicing costs more than it saves.
_MAX_HEIGHT = 12
# Top, left, bottom, right.
_HORIZONTAL_PADS = (0, 1, 0, 1)


class _OutputBand(NamedTuple):
    """A horizontal band of a convolution's output, and the rows of the input and the kernel that produce it."""

    name: str
    input_rows: range
    kernel_rows: range


def skip_padded_rows(quantized_model: onnx.ModelProto, float_model: onnx.ModelProto) -> None:
    """Rewrite `quantized_model` in place. Shapes are inferred from `float_model`, from which it was quantized."""
    height_by_node_name = _infer_input_heights(float_model)
    nodes = []
    for node in quantized_model.graph.node:
        nodes.extend(_split_convolution(node, height_by_node_name.get(node.name, 0)))
    del quantized_model.graph.node[:]
    quantized_model.graph.node.extend(nodes)


def _infer_input_heights(float_model: onnx.ModelProto) -> dict[str, int]:
    """Return the input height of each convolution, by the name that the quantizer gives to its node."""
    value_infos = onnx.shape_inference.infer_shapes(float_model).graph.value_info
    shapes = {value_info.name: value_info.type.tensor_type.shape for value_info in value_infos}
    heights = {}
    for node in float_model.graph.node:
        if node.op_type == "Conv" and node.input[_DATA_INPUT_INDEX] in shapes:
            input_shape = shapes[node.input[_DATA_INPUT_INDEX]]
            heights[f"{node.name}_quant"] = input_shape.dim[_HEIGHT_AXIS].dim_value
    return heights


def _split_convolution(node: NodeProto, height: int) -> list[NodeProto]:
    """Return the nodes that replace `node`, or `[node]` unless it is a 3 x 3 convolution of a suitable `height`."""
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    if attributes.get("kernel_shape") != [3, 3]:
        return [node]
    strides = attributes["strides"]
    # A lower input has no output row that is free of padding.
    min_height = strides[0] + 2
    if not min_height <= height <= _MAX_HEIGHT:
        return [node]

    nodes = []
    band_outputs = []
    for band in _list_output_bands(height, strides[0]):
        name = f"{node.name}/{band.name}"
        inputs = list(node.input)
        inputs[_DATA_INPUT_INDEX] = f"{name}/rows"
        inputs[_KERNEL_INPUT_INDEX] = f"{name}/kernel"
        nodes.extend(_build_slice_nodes(node.input[_DATA_INPUT_INDEX], band.input_rows, inputs[_DATA_INPUT_INDEX]))
        nodes.extend(_build_slice_nodes(node.input[_KERNEL_INPUT_INDEX], band.kernel_rows, inputs[_KERNEL_INPUT_INDEX]))
        nodes.append(helper.make_node("QLinearConv", inputs, [name], name, pads=_HORIZONTAL_PADS, strides=strides))
        band_outputs.append(name)
    nodes.append(helper.make_node("Concat", band_outputs, node.output, axis=_HEIGHT_AXIS))
    return nodes


def _list_output_bands(height: int, stride: int) -> list[_OutputBand]:
    bands = [
        _OutputBand("top", input_rows=range(0, 2), kernel_rows=range(1, 3)),
        _OutputBand("middle", input_rows=range(stride - 1, height), kernel_rows=range(0, 3)),
    ]
    uses_bottom_padding = (height - 1) % stride == 0
    if uses_bottom_padding:
        bands.append(_OutputBand("bottom", input_rows=range(height - 2, height), kernel_rows=range(0, 2)))
    return bands


def _build_slice_nodes(input_name: str, rows: range, output_name: str) -> list[NodeProto]:
    """Return a Slice node that selects `rows`, preceded by the Constant nodes of its arguments."""
    arguments = {
        f"{output_name}/start": rows.start,
        f"{output_name}/end": rows.stop,
        f"{output_name}/axis": _HEIGHT_AXIS,
    }
    nodes = [helper.make_node("Constant", [], [name], value_ints=[value]) for name, value in arguments.items()]
    nodes.append(helper.make_node("Slice", [input_name, *arguments], [output_name]))
    return nodes
