"""Export a checkpoint to ONNX for `read --model`, with a parity check against PyTorch."""

import argparse
import logging
from pathlib import Path

from netra_ocr.errors import InvalidArgumentError
from netra_ocr.hub import resolve_checkpoint

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", help="a directory, a bundled model's name or a Hub id")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="output directory (default: CHECKPOINT/onnx)")
    parser.add_argument(
        "--labelled",
        action="append",
        default=[],
        metavar="PATH",
        help="labeled lines to add to the calibration and parity data; may be repeated",
    )
    parser.add_argument("--no-int8", action="store_true", help="disable int8 quantization")


def run(args: argparse.Namespace) -> int:
    from netra_ocr.onnx_export import export_model
    from netra_ocr.recognition.manifest import ONNX_SUBDIRECTORY

    checkpoint_directory = resolve_checkpoint(args.checkpoint)
    is_local = checkpoint_directory == Path(args.checkpoint).expanduser()
    if args.output is None and not is_local:
        raise InvalidArgumentError(
            f"--output is required when checkpoint={args.checkpoint!r} is a bundled or Hub model"
        )
    output_directory = args.output or checkpoint_directory / ONNX_SUBDIRECTORY
    export_model(checkpoint_directory, output_directory, args.labelled, int8=not args.no_int8)
    logger.info("Exported to %s", output_directory)
    return 0
