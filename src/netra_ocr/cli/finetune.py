"""Fine-tune a model on your labeled lines. Run the same command again to resume."""

import argparse
import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from netra_ocr.cli.arguments import add_data_arguments, parse_positive_float, parse_positive_int, validate_dataset
from netra_ocr.hub import resolve_checkpoint
from netra_ocr.utils.console import print_text

if TYPE_CHECKING:
    from netra_ocr.data.splitting import Splits

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty directory")
    parser.add_argument(
        "--max-steps", type=parse_positive_int, metavar="N", help="default: 0.7 per training line, from 100 to 5,000"
    )
    parser.add_argument(
        "--learning-rate", type=parse_positive_float, metavar="RATE", help="default: 4e-4, or 1.5e-3 with --lora"
    )
    parser.add_argument("--lora", action="store_true", help="train LoRA adapters, and merge them at the end")
    parser.add_argument("--forget", action="store_true", help="disable replay, which limits catastrophic forgetting")
    parser.add_argument("--skip-bad", action="store_true", help="skip the samples that have errors")
    parser.add_argument("--seed", type=int, default=0, help="for the split and for training (default: %(default)s)")


def run(args: argparse.Namespace) -> int:
    checkpoint_directory = resolve_checkpoint(args.model)
    splits = _load_splits(args, checkpoint_directory)

    # These import PyTorch, which takes seconds, so invalid data is reported first.
    from netra_ocr.finetuning.config import FineTuningConfig
    from netra_ocr.finetuning.finetune import finetune
    from netra_ocr.training.distributed import destroy_process_group

    config = FineTuningConfig(
        max_steps=args.max_steps,
        learning_rate=args.learning_rate,
        lora=args.lora,
        use_replay=not args.forget,
        seed=args.seed,
    )
    report = finetune(checkpoint_directory, splits, args.output, config)
    # Not in a `finally` block: after an error on one rank, the others would never reach its barrier.
    destroy_process_group()
    if report is not None:
        print_text(str(report))
        logger.info("Saved. Before inference, run `netra-ocr export %s`", shlex.quote(str(args.output)))
    return 0


def _load_splits(args: argparse.Namespace, checkpoint_directory: Path) -> "Splits":
    from netra_ocr.data.samples import raise_on_errors
    from netra_ocr.data.splitting import split_samples

    samples, loading_issues = validate_dataset(args.data, checkpoint_directory)
    issues = loading_issues + [issue for sample in samples for issue in sample.issues]
    if not args.skip_bad:
        raise_on_errors(issues, "Fix these samples, or pass --skip-bad. `netra-ocr check-data` lists all of them.")
    for issue in issues:
        if issue.is_error:
            logger.warning("Skipped %s", issue)
    return split_samples([sample for sample in samples if sample.is_valid], args.seed)
