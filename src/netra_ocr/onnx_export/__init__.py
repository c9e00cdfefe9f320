"""ONNX export of the text recognition, text detection and layout models."""

from collections.abc import Sequence
from pathlib import Path

from netra_ocr.model_type import ModelType, read_model_type
from netra_ocr.onnx_export.detector import export_detector
from netra_ocr.onnx_export.layout_model import export_layout_model
from netra_ocr.onnx_export.recognizer import export_recognizer

__all__ = ["export_model"]


def export_model(
    checkpoint_directory: Path, output_directory: Path, labeled_sources: Sequence[Path | str] = (), int8: bool = True
) -> None:
    """Export a checkpoint of any type. If the parity check fails, `output_directory` is not modified.

    Args:
        checkpoint_directory: A text recognition, text detection or layout checkpoint.
        output_directory: It is created if necessary, and an earlier export in it is replaced.
        labeled_sources: Datasets to add to the bundled calibration and parity lines. Only a recognizer uses them.
        int8: Whether to use int8 quantization where it does not reduce accuracy. The layout model ignores it.

    Raises:
        ModelError: If the checkpoint is not a Netra OCR model.
        ParityError: If the floating-point export disagrees with PyTorch.
    """
    match read_model_type(checkpoint_directory):
        case ModelType.RECOGNIZER:
            export_recognizer(checkpoint_directory, output_directory, labeled_sources, int8)
        case ModelType.DETECTOR:
            export_detector(checkpoint_directory, output_directory, int8)
        case ModelType.LAYOUT:
            export_layout_model(checkpoint_directory, output_directory)
