"""`netra-ocr export` of a text recognition model."""

import json
import shutil

import onnx
import pytest
import torch
from rendering import KHMER, render_line

from netra_ocr.onnx_export import recognizer, tracing
from netra_ocr.recognition import ModelError, recognize

pytestmark = pytest.mark.slow


@pytest.fixture
def checkpoint_copy(mini_checkpoint, tmp_path):
    """A copy of the bundled checkpoint without its export."""
    return shutil.copytree(mini_checkpoint, tmp_path / "model", ignore=shutil.ignore_patterns("onnx"))


def list_quantized_nodes(graph_path):
    nodes = onnx.load(graph_path).graph.node
    return sorted(node.name for node in nodes if node.op_type.startswith(("QLinear", "MatMulInteger", "DynamicQuant")))


def test_export_makes_checkpoint_loadable_until_weights_change(run_cli, checkpoint_copy):
    image = render_line(KHMER[0])
    with pytest.raises(ModelError, match=f"netra-ocr export {checkpoint_copy}"):
        recognize(image, model=checkpoint_copy)

    exit_status, _, _ = run_cli("export", checkpoint_copy)
    assert exit_status == 0
    assert recognize(image, model=checkpoint_copy) == KHMER[0]
    assert recognize(image, "blockwise", model=checkpoint_copy / "onnx") == KHMER[0]

    modified_checkpoint = shutil.copytree(checkpoint_copy, checkpoint_copy.with_name("modified"))
    with (modified_checkpoint / "model.safetensors").open("ab") as weights_file:
        weights_file.write(b" ")
    with pytest.raises(ModelError, match="weights changed"):
        recognize(image, model=modified_checkpoint)


def test_export_quantizes_same_encoder_nodes_as_bundled_export(model, mini_checkpoint, processor, tmp_path):
    """Quantization selects nodes by name, so renaming a module would silently leave its nodes in floating point."""
    float_path = tracing.trace_inference_functions(model, tmp_path)["encode"]
    chunks = processor.image_processor.chunker.preprocess(render_line(KHMER[0])).chunks
    recognizer.quantize_graph(float_path, tmp_path / "int8.onnx", [{"chunks": chunks}])
    expected_nodes = list_quantized_nodes(f"{mini_checkpoint}/onnx/encode.int8.onnx")
    assert any("/convolutions." in name for name in expected_nodes)
    assert list_quantized_nodes(tmp_path / "int8.onnx") == expected_nodes


def test_export_loads_without_ngrams_only_when_manifest_omits_them(mini_checkpoint, tmp_path):
    onnx_directory = tmp_path / "exported"
    shutil.copytree(f"{mini_checkpoint}/onnx", onnx_directory, ignore=shutil.ignore_patterns("ngrams.npy"))
    with pytest.raises(ModelError, match=r"ngrams\.npy is missing"):
        recognize(render_line(KHMER[0]), model=onnx_directory)

    manifest_path = onnx_directory / "reader.json"
    manifest = json.loads(manifest_path.read_text("utf-8"))
    del manifest["has_ngrams"]
    manifest_path.write_text(json.dumps(manifest))
    assert recognize(render_line(KHMER[0]), model=onnx_directory) == KHMER[0]


def test_export_writes_nothing_when_parity_check_fails(run_cli, checkpoint_copy, monkeypatch):
    def trace_modified_model(model, output_directory):
        modified_model = type(model).from_pretrained(checkpoint_copy)
        with torch.no_grad():
            modified_model.encoder.ctc_head.weight.mul_(0.5)
        return tracing.trace_inference_functions(modified_model, output_directory)

    monkeypatch.setattr(recognizer, "trace_inference_functions", trace_modified_model)
    exit_status, _, stderr = run_cli("export", checkpoint_copy, "--no-int8")
    assert exit_status == 1
    assert "nothing was exported" in stderr
    assert not (checkpoint_copy / "onnx").exists()


def test_export_requires_output_when_model_is_bundled(run_cli):
    exit_status, _, stderr = run_cli("export", "ocr-1-mini")
    assert exit_status == 1
    assert "--output is required when checkpoint='ocr-1-mini'" in stderr
