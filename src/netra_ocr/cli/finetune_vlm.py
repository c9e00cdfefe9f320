"""Train a LoRA adapter for a vision-language model, as a baseline for `evaluate --model vlm:DIR`."""

import argparse
from pathlib import Path

from netra_ocr.cli.arguments import DATA_HELP, parse_positive_int
from netra_ocr.errors import DatasetError
from netra_ocr.utils.output_directory import require_empty_directory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument("--model", required=True, help="qwen2.5-vl-3b, deepseek-ocr, smolvlm, a Hub id or a directory")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty directory")
    parser.add_argument(
        "--max-steps", type=parse_positive_int, default=300, metavar="N", help="optimizer steps (default: 300)"
    )
    parser.add_argument(
        "--batch-size", type=parse_positive_int, default=20, metavar="N", help="lines per step (default: 20)"
    )
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")


def run(args: argparse.Namespace) -> int:
    from netra_ocr.data import load_samples

    require_empty_directory(args.output)
    train_samples = [sample for sample in load_samples(args.data) if sample.split in {None, "train"}]
    if not train_samples:
        raise DatasetError(f"source={args.data!r} has no samples in split='train'")

    # Imported after the checks, since PyTorch and Transformers take seconds to import.
    from netra_ocr.baselines.lora import train_adapter

    model_name = args.model.removeprefix("vlm:")
    train_adapter(model_name, train_samples, args.output, args.max_steps, args.batch_size, args.seed)
    return 0
