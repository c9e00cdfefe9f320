"""Export a text recognition model: trace, check parity, and quantize where that does not reduce accuracy."""

import logging
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch

from netra_ocr.data import load_samples
from netra_ocr.modeling_netra import NetraForTextRecognition
from netra_ocr.modeling_netra.inference_netra import InferenceFunctions, TorchBackend
from netra_ocr.onnx_export.parity import check_parity, measure_cer
from netra_ocr.onnx_export.quantization import quantize_graph, store_weights_as_float16
from netra_ocr.onnx_export.tracing import trace_inference_functions
from netra_ocr.processing.chunking import PreprocessedLine
from netra_ocr.processing.line_decoder import LineDecoder
from netra_ocr.processing.processing_netra import NetraProcessor
from netra_ocr.recognition.manifest import MANIFEST_FILENAME, NGRAMS_FILENAME, Manifest, hash_weights
from netra_ocr.recognition.onnx_backend import create_onnx_line_decoder

__all__ = ["CALIBRATION_LINES", "export_recognizer"]

logger = logging.getLogger(__name__)

CALIBRATION_LINES = Path(__file__).parent.parent / "assets" / "calibration" / "lines"
_MAX_LINES_PER_SOURCE = 300
_MAX_CALIBRATION_CHUNKS = 16
# The parity check uses every n-th line.
_PARITY_LINE_STRIDE = 4
# In percentage points of CER. On so few lines, a smaller difference is sampling noise.
_INT8_CER_TOLERANCE = 0.15

# File names by graph name, as in `Manifest.graphs`.
_GraphFiles = dict[str, str]


def export_recognizer(
    checkpoint_directory: Path, output_directory: Path, labeled_sources: Sequence[Path | str] = (), int8: bool = True
) -> None:
    """Export a text recognition checkpoint. See `export_model`."""
    model = NetraForTextRecognition.from_pretrained(checkpoint_directory, dtype=torch.float32)
    processor = NetraProcessor.from_pretrained(checkpoint_directory)
    reference = processor.create_line_decoder(TorchBackend(model), model)
    lines, labels = _load_calibration_data(reference, labeled_sources)

    with tempfile.TemporaryDirectory() as temp_directory:
        staging_directory = Path(temp_directory)
        float_graphs = {name: path.name for name, path in trace_inference_functions(model, staging_directory).items()}
        manifest = _build_manifest(model, reference, float_graphs, hash_weights(checkpoint_directory))
        if reference.vocabulary.ngrams is not None:
            np.save(staging_directory / NGRAMS_FILENAME, reference.vocabulary.ngrams.table)

        # The quantizer needs float32 weights, so it runs first.
        int8_graphs = _quantize_graphs(staging_directory, float_graphs, lines) if int8 else {}
        for filename in float_graphs.values():
            store_weights_as_float16(staging_directory / filename)

        exported = create_onnx_line_decoder(staging_directory, manifest)
        max_difference = check_parity(reference, exported, lines[::_PARITY_LINE_STRIDE])
        logger.info("Floating-point export: probabilities are within %.4f of PyTorch's", max_difference)
        if int8_graphs:
            reference_cer = measure_cer(reference, lines, labels)
            manifest = _select_quantized_graphs(staging_directory, manifest, int8_graphs, lines, labels, reference_cer)

        replaced_filenames = [*float_graphs.values(), *int8_graphs.values(), NGRAMS_FILENAME]
        _replace_export(staging_directory, output_directory, manifest, replaced_filenames)


def _load_calibration_data(
    reference: LineDecoder, labeled_sources: Sequence[Path | str]
) -> tuple[list[PreprocessedLine], list[str]]:
    """Return the preprocessed lines and the labels of the bundled calibration set and `labeled_sources`."""
    lines = []
    labels = []
    for source in [CALIBRATION_LINES, *labeled_sources]:
        for sample in load_samples(source)[:_MAX_LINES_PER_SOURCE]:
            lines.append(reference.chunker.preprocess(sample.image))
            labels.append(sample.text)
    return lines, labels


def _build_manifest(
    model: NetraForTextRecognition, reference: LineDecoder, float_graphs: _GraphFiles, weights_sha256: str | None
) -> Manifest:
    _, tensor_count, num_heads, _, head_dim = InferenceFunctions(model).create_empty_cache(1).shape
    vocabulary = reference.vocabulary
    return Manifest(
        graphs=float_graphs | {"gpu_encode": float_graphs["encode"]},
        past_shape=[tensor_count, num_heads, head_dim],
        chunker=asdict(reference.chunker),
        max_chunks=reference.max_chunks,
        num_marks=vocabulary.num_marks,
        start=vocabulary.bos_token_id,
        end=vocabulary.eos_token_id,
        weights_sha256=weights_sha256,
        tokens=vocabulary.tokens,
        spellings=[list(units) for units in vocabulary.token_units],
        has_ngrams=vocabulary.ngrams is not None,
    )


def _quantize_graphs(directory: Path, float_graphs: _GraphFiles, lines: Sequence[PreprocessedLine]) -> _GraphFiles:
    """Write an int8 version of each graph. Only the encoder has convolutions, so only it is calibrated."""
    int8_graphs = {}
    for name, filename in float_graphs.items():
        calibration_inputs = []
        if name == "encode":
            calibration_inputs = [{"chunks": line.chunks[:_MAX_CALIBRATION_CHUNKS]} for line in lines]
        int8_graphs[name] = f"{name}.int8.onnx"
        quantize_graph(directory / filename, directory / int8_graphs[name], calibration_inputs)
    return int8_graphs


def _select_quantized_graphs(
    directory: Path,
    manifest: Manifest,
    int8_graphs: _GraphFiles,
    lines: Sequence[PreprocessedLine],
    labels: Sequence[str],
    reference_cer: float,
) -> Manifest:
    """Switch to the int8 encoder and then to the int8 decoder, each only if the CER stays within the tolerance."""
    graphs_by_component = {
        "encoder": {"encode": int8_graphs["encode"]},
        "decoder": {name: filename for name, filename in int8_graphs.items() if name != "encode"},
    }
    for component, graphs in graphs_by_component.items():
        candidate = replace(manifest, graphs=manifest.graphs | graphs)
        cer = measure_cer(create_onnx_line_decoder(directory, candidate), lines, labels)
        is_accepted = cer <= reference_cer + _INT8_CER_TOLERANCE
        status = "used" if is_accepted else "not used"
        logger.info("int8 %s: CER is %.2f%%, and PyTorch's is %.2f%%; %s", component, cer, reference_cer, status)
        if is_accepted:
            manifest = candidate
    return manifest


def _replace_export(
    staging_directory: Path, output_directory: Path, manifest: Manifest, replaced_filenames: Iterable[str]
) -> None:
    """Delete `replaced_filenames` from `output_directory`, and copy in those that `manifest` lists."""
    output_directory.mkdir(parents=True, exist_ok=True)
    # The manifest is deleted first and written last, so that a partly replaced export fails to load.
    (output_directory / MANIFEST_FILENAME).unlink(missing_ok=True)
    for filename in replaced_filenames:
        (output_directory / filename).unlink(missing_ok=True)
        if filename in manifest.files:
            shutil.copyfile(staging_directory / filename, output_directory / filename)
    manifest.save(output_directory)
