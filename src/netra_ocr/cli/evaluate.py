"""Evaluate models and baselines on labeled lines or pages, and write a report."""

import argparse
import logging
from pathlib import Path

from netra_ocr import DEFAULT_MODEL
from netra_ocr.cli.arguments import DATA_HELP
from netra_ocr.utils.console import print_text

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sets", nargs="+", metavar="DATA", help=DATA_HELP)
    parser.add_argument(
        "--model",
        nargs="+",
        action="extend",
        help=f"directories, bundled models, Hub ids, tesseract, surya or vlm:NAME (default: {DEFAULT_MODEL})",
    )
    parser.add_argument(
        "--pages",
        action="store_true",
        help="each DATA is a directory of pages, with NAME.txt and optionally NAME.tables.json beside each",
    )
    parser.add_argument(
        "--split",
        choices=["train", "validation", "test", "all"],
        help="the split of lines to evaluate (default: test, or else validation, or else all)",
    )
    parser.add_argument("--no-decoders", action="store_true", help="skip the comparison of decoding strategies")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("netra-evaluation"),
        metavar="DIR",
        help="the directory for report.html and report.json (default: netra-evaluation)",
    )


def run(args: argparse.Namespace) -> int:
    from netra_ocr.evaluation.comparison import evaluate_engines, load_engine
    from netra_ocr.evaluation.report import EvaluationRun, format_text_report, write_reports
    from netra_ocr.evaluation.test_sets import load_test_set

    test_sets = [load_test_set(source, args.pages, args.split) for source in args.sets]
    engines = {name: load_engine(name, args.pages) for name in args.model or [DEFAULT_MODEL]}
    args.output.mkdir(parents=True, exist_ok=True)
    runs: list[EvaluationRun] = []
    for test_set in test_sets:
        results = evaluate_engines(engines, test_set, compare_decoders=not args.no_decoders)
        runs.append((test_set, results))
        print_text(format_text_report(test_set, results))
        # Rewritten after each set, so that an interruption loses only the current one.
        write_reports(args.output, runs)
    logger.info("Wrote report.html and report.json to %s", args.output)
    return 0
