"""Export the text detection model to one int8 ONNX graph, with a parity check against PyTorch."""

import logging
import shutil
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from netra_ocr.errors import ParityError
from netra_ocr.onnx_export.quantization import quantize_graph, store_weights_as_float16
from netra_ocr.onnx_export.tracing import OPSET_VERSION
from netra_ocr.onnx_runtime import create_cpu_session
from netra_ocr.pages.detection.channels import Channel
from netra_ocr.pages.detection.modeling_page import PageModel
from netra_ocr.pages.detection.neural import DETECTOR_FILENAME, GPU_DETECTOR_FILENAME

__all__ = ["export_detector"]

logger = logging.getLogger(__name__)

_CALIBRATION_PAGES = Path(__file__).parent.parent / "assets" / "calibration" / "pages"
# The minimum intersection over union (IoU) between a graph's masks and PyTorch's.
_MIN_FLOAT_IOU = 0.995
_MIN_INT8_IOU = 0.95
_BACKBONE_OPERATORS = {"Conv", "Relu", "Resize", "Add"}
_NORMALIZATION_NODE_NAME = "/model/Add"


class _DetectorWrapper(nn.Module):
    """Returns a plain tensor, for tracing. The attribute `model` is the prefix of the graph's node names."""

    def __init__(self, model: PageModel) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: Tensor) -> Tensor:
        maps: Tensor = self.model(pixel_values).maps
        return maps


@torch.no_grad()
def export_detector(checkpoint_directory: Path, output_directory: Path, int8: bool = True) -> None:
    """Export a text detection checkpoint. See `export_model`."""
    model = _DetectorWrapper(PageModel.from_pretrained(checkpoint_directory, dtype=torch.float32)).eval()
    images = [np.array(Image.open(path).convert("RGB"))[None] for path in sorted(_CALIBRATION_PAGES.glob("*.jpg"))]
    expected_masks = _threshold_maps([model(torch.from_numpy(image)).numpy() for image in images])

    with tempfile.TemporaryDirectory() as temp_directory, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        float_path = Path(temp_directory, "float.onnx")
        int8_path = Path(temp_directory, "int8.onnx")
        _trace_detector(model, float_path)
        if int8:
            quantize_graph(float_path, int8_path, [{"pixels": image} for image in images], _is_backbone_node)
        store_weights_as_float16(float_path)

        float_iou = _measure_mask_iou(float_path, images, expected_masks)
        if float_iou < _MIN_FLOAT_IOU:
            raise ParityError(
                f"Mask IoU between ONNX and PyTorch is {float_iou:.3f}; expected at least {_MIN_FLOAT_IOU}, "
                "so nothing was exported"
            )
        selected_path = float_path
        if int8:
            int8_iou = _measure_mask_iou(int8_path, images, expected_masks)
            is_accepted = int8_iou >= _MIN_INT8_IOU
            logger.info(
                "int8 detector: mask IoU with PyTorch is %.3f; %s", int8_iou, "used" if is_accepted else "not used"
            )
            if is_accepted:
                selected_path = int8_path
        output_directory.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(selected_path, output_directory / DETECTOR_FILENAME)
        shutil.copyfile(float_path, output_directory / GPU_DETECTOR_FILENAME)


def _trace_detector(model: _DetectorWrapper, output_path: Path) -> None:
    example_image = torch.zeros(1, 64, 96, 3, dtype=torch.uint8)
    torch.onnx.export(
        model,
        (example_image,),
        output_path,
        input_names=["pixels"],
        output_names=["maps"],
        dynamic_axes={"pixels": {1: "height", 2: "width"}, "maps": {2: "rows", 3: "columns"}},
        opset_version=OPSET_VERSION,
        dynamo=False,
    )


def _threshold_maps(maps: Sequence[NDArray[np.float32]]) -> NDArray[np.bool_]:
    """Concatenate the maps of several images, and binarize the channels that are logits."""
    return np.concatenate(maps)[:, : Channel.ASCENT] > 0


def _measure_mask_iou(
    graph_path: Path, images: Sequence[NDArray[np.uint8]], expected_masks: NDArray[np.bool_]
) -> float:
    """Return the IoU of the graph's masks and `expected_masks`. It is 1 if both are empty."""
    session = create_cpu_session(graph_path)
    actual_masks = _threshold_maps([session.run(None, {"pixels": image})[0] for image in images])
    mismatch_count = int(np.count_nonzero(actual_masks != expected_masks))
    union_count = int(np.count_nonzero(actual_masks | expected_masks))
    return 1 - mismatch_count / max(union_count, 1)


def _is_backbone_node(op_type: str, node_name: str) -> bool:
    """The head stays in floating point, because its logits and its regression outputs have very different ranges."""
    return op_type in _BACKBONE_OPERATORS and "map_head" not in node_name and node_name != _NORMALIZATION_NODE_NAME
