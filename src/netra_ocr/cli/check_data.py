"""Validate a dataset of labeled lines and list its issues. The exit status is 1 if any is an error."""

import argparse
from pathlib import Path

from netra_ocr.cli.arguments import add_data_arguments, validate_dataset
from netra_ocr.errors import OutputError
from netra_ocr.hub import resolve_checkpoint
from netra_ocr.utils.console import print_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument(
        "--sheet", type=Path, metavar="FILE.html", help="write an HTML report with each image above its label"
    )


def run(args: argparse.Namespace) -> int:
    if args.sheet and args.sheet.suffix.lower() not in {".html", ".htm"}:
        raise OutputError(f"--sheet must end with .html, got {str(args.sheet)!r}")
    validated_samples, load_issues = validate_dataset(args.data, resolve_checkpoint(args.model))
    issues = load_issues + [issue for item in validated_samples for issue in item.issues]
    warnings = [issue for issue in issues if not issue.is_error]
    errors = [issue for issue in issues if issue.is_error]
    valid_count = sum(1 for item in validated_samples if item.is_valid)

    for issue in warnings:
        print_text(f"warning: {issue}")
    for issue in errors:
        print_text(f"error: {issue}")
    print_text(f"usable lines: {valid_count:,}, errors: {len(errors):,}, warnings: {len(warnings):,}")
    if args.sheet:
        from netra_ocr.data.validation_report import write_validation_report

        write_validation_report(args.sheet, validated_samples, load_issues)
    return 1 if errors or valid_count == 0 else 0
