"""Train a model on synthetic data that is generated on the fly. Run the same command again to resume."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from netra_ocr.cli.source_arguments import add_source_arguments, build_sources
from netra_ocr.errors import ConfigError
from netra_ocr.hub import resolve_checkpoint

if TYPE_CHECKING:
    from netra_ocr.training.recipe import Recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "--recipe",
        default="mini",
        help="mini (default), polish, wide, gpu, blockwise, pages, layout, ... or a TOML file",
    )
    parser.add_argument("--init", metavar="CHECKPOINT", help="warm-start from this directory, bundled model or Hub id")
    parser.add_argument(
        "--tokenizer",
        type=Path,
        metavar="DIR",
        help="the vocabulary (default: that of --init, or learned from --corpus)",
    )
    parser.add_argument("--student", metavar="CHECKPOINT", help="distill the model into this one during training")
    parser.add_argument("--minutes", type=float, help="the time limit; replaces both limits of the recipe")
    parser.add_argument("--max-steps", type=int, metavar="N", help="the step limit; replaces both limits of the recipe")
    parser.add_argument("--batch-size", type=int, metavar="N", help="line chunks or page crops per batch and process")


def run(args: argparse.Namespace) -> int:
    from netra_ocr.training.recipe import load_recipe

    recipe = _apply_overrides(load_recipe(args.recipe), args)

    # These import PyTorch, which takes seconds, so an invalid recipe is reported first.
    from netra_ocr.training.distributed import destroy_process_group
    from netra_ocr.training.train import train

    train(
        recipe,
        build_sources(args),
        args.output,
        init=resolve_checkpoint(args.init) if args.init else None,
        tokenizer=args.tokenizer,
        student=resolve_checkpoint(args.student) if args.student else None,
        seed=args.seed,
    )
    # Not in a `finally` block: after an error on one rank, the others would never reach its barrier.
    destroy_process_group()
    return 0


def _apply_overrides(recipe: "Recipe", args: argparse.Namespace) -> "Recipe":
    try:
        if args.minutes is not None or args.max_steps is not None:
            recipe = replace(recipe, minutes=args.minutes, max_steps=args.max_steps)
        if args.batch_size is not None:
            recipe = replace(recipe, batch_size=args.batch_size)
    except ConfigError as error:
        raise ConfigError(f"Invalid command-line override of recipe={args.recipe!r}: {error}") from error
    return recipe
