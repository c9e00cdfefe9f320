"""Trace the text recognition model's inference functions to floating-point ONNX graphs.

The names of the graphs, and of their inputs and outputs, are stored in users' exports, so they must not change.
"""

import copy
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from netra_ocr.modeling_netra import NetraForTextRecognition
from netra_ocr.modeling_netra.inference_netra import InferenceFunctions
from netra_ocr.modeling_netra.modeling_netra import NetraBidirectionalLSTM

__all__ = ["OPSET_VERSION", "trace_inference_functions"]

OPSET_VERSION = 17

# The dynamic axes of each input or output, by its name. The order is that of the function's arguments or results.
_DynamicAxes = dict[str, dict[int, str]]


class _FunctionWrapper(nn.Module):
    """Makes a function traceable. `model` is a submodule, so that node names contain the module paths."""

    def __init__(self, model: nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.model = model
        self.function = function

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*inputs)


class _UnpaddedLSTM(nn.Module):
    """A single line has no padding, so one ONNX operator can run both directions."""

    def __init__(self, source: NetraBidirectionalLSTM) -> None:
        super().__init__()
        input_size = source.rightward.input_size
        hidden_size = source.rightward.hidden_size
        # This attribute's name is part of the exported node names.
        self.both = nn.LSTM(input_size, hidden_size, batch_first=True, bidirectional=True)
        reverse_weights = {f"{name}_reverse": weight for name, weight in source.leftward.state_dict().items()}
        self.both.load_state_dict(source.rightward.state_dict() | reverse_weights)

    def forward(self, hidden_states: Tensor, attention_mask: Tensor) -> Any:
        output, _ = self.both(hidden_states)
        return output


def _get_graph_functions(functions: InferenceFunctions) -> dict[str, Callable[..., Any]]:
    """Return the function that each graph computes, by the graph's name in `reader.json` and in its file name."""

    def count_and_project(
        project: Callable[[Tensor], tuple[Tensor, ...]], ctc_probabilities: Tensor, hidden_states: Tensor
    ) -> tuple[Tensor, ...]:
        # Most lines never reach the attention decoder, so the encoder's graph does not count the clusters.
        encoder = functions.model.encoder
        hidden_states, cluster_counts = encoder.add_count_embeddings(hidden_states, ctc_probabilities.unsqueeze(0))
        return cluster_counts, *project(hidden_states)

    return {
        "encode": functions.encode,
        "decoder_image": partial(count_and_project, functions.project_decoder_key_values),
        "head_image": partial(count_and_project, functions.project_head_key_values),
        "decode": functions.decode,
        "propose": functions.propose_draft_tokens,
    }


@torch.no_grad()
def trace_inference_functions(model: NetraForTextRecognition, output_directory: Path) -> dict[str, Path]:
    """Write one graph for each inference function, and return the paths by graph name. `model` is not modified."""
    model = _copy_for_export(model)
    config = model.config
    functions = InferenceFunctions(model)
    graph_functions = _get_graph_functions(functions)
    graph_paths = {name: output_directory / f"{name}.onnx" for name in graph_functions}

    def trace_graph(name: str, inputs: tuple[Tensor, ...], input_axes: _DynamicAxes, output_axes: _DynamicAxes) -> Any:
        """Write a graph, and return its outputs, which are the example inputs of later graphs."""
        module = _FunctionWrapper(model, graph_functions[name]).eval()
        _export_module(module, inputs, graph_paths[name], input_axes, output_axes)
        return module(*inputs)

    chunks = torch.zeros(3, 1, config.image_height, config.chunk_width)
    encoder_axes = {"ctc_probabilities": {0: "columns"}, "states": {1: "columns"}}
    encoder_outputs = trace_graph("encode", (chunks,), {"chunks": {0: "chunks"}}, encoder_axes)

    decoder_axes = _build_cross_attention_axes(config.decoder_layers)
    cluster_counts, *decoder_key_values = trace_graph("decoder_image", encoder_outputs, encoder_axes, decoder_axes)
    head_axes = _build_cross_attention_axes(1)
    _, *head_key_values = trace_graph("head_image", encoder_outputs, encoder_axes, head_axes)

    # The numbers of rows, cached tokens and new tokens all differ, and none is 1.
    input_ids = torch.ones(2, 5, dtype=torch.long)
    _, cache, _ = functions.decode(input_ids, functions.create_empty_cache(2), cluster_counts, *decoder_key_values)
    token_axes = {0: "rows", 1: "new"}
    _, _, hidden_states = trace_graph(
        "decode",
        (input_ids[:, :3], cache, cluster_counts, *decoder_key_values),
        {"ids": token_axes, "past": {0: "rows", 3: "old"}} | decoder_axes,
        {"scores": token_axes, "longer_past": {0: "rows", 3: "all"}, "decoded": token_axes},
    )

    token_id = torch.ones(1, 1, dtype=torch.long)
    position = torch.ones(1, 1, dtype=torch.long)
    trace_graph(
        "propose",
        (hidden_states[:1, :1], token_id, position, cluster_counts, *head_key_values),
        {"state": {}, "token": {}, "position": {}} | head_axes,
        {"guesses": {}},
    )
    return graph_paths


def _build_cross_attention_axes(layer_count: int) -> _DynamicAxes:
    """Return the dynamic axes of the cluster counts, and of the keys and values of `layer_count` layers."""
    axes = {"counts": {1: "columns"}}
    for index in range(2 * layer_count):
        axes[f"image_{index}"] = {2: "columns"}
    return axes


def _export_module(
    module: nn.Module, inputs: tuple[Tensor, ...], path: Path, input_axes: _DynamicAxes, output_axes: _DynamicAxes
) -> None:
    with warnings.catch_warnings():
        # The tracer warns about every use of a shape. The parity check verifies that the graph handles other shapes.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            inputs,
            path,
            input_names=list(input_axes),
            output_names=list(output_axes),
            dynamic_axes=input_axes | output_axes,
            opset_version=OPSET_VERSION,
            dynamo=False,
        )


def _copy_for_export(model: NetraForTextRecognition) -> NetraForTextRecognition:
    """Return a float32 copy on the CPU, which computes the same outputs for one line with fewer operators."""
    model = copy.deepcopy(model).to("cpu", torch.float32).eval().requires_grad_(False)
    _fold_embeddings(model)
    if model.encoder.context is not None:
        model.encoder.context = _UnpaddedLSTM(model.encoder.context)  # type: ignore[assignment]
    return model


def _fold_embeddings(model: NetraForTextRecognition) -> None:
    """Precompute the sums over each token's units, leaving one embedding table and one output projection."""
    decoder = model.decoder
    hidden_size = model.config.hidden_size
    embedding_table = decoder.embed_tokens(torch.arange(model.config.vocab_size))
    # The logits are an affine function of the hidden state.
    bias = decoder.compute_logits(torch.zeros(1, hidden_size))[0]
    weight = decoder.compute_logits(torch.eye(hidden_size)) - bias
    decoder.embed_tokens = partial(functional.embedding, weight=embedding_table)  # type: ignore[method-assign]
    decoder.compute_logits = lambda hidden_states: hidden_states @ weight + bias  # type: ignore[method-assign]
