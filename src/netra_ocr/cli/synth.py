"""Generate labeled synthetic lines, as pairs of NAME.png and NAME.txt."""

import argparse
import logging
from dataclasses import replace
from typing import TYPE_CHECKING

from netra_ocr.cli.source_arguments import add_source_arguments, build_sources
from netra_ocr.errors import InvalidArgumentError
from netra_ocr.utils.output_directory import require_empty_directory

if TYPE_CHECKING:
    from netra_ocr.synthesis.generator import LineGenerator, Sample

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Define the arguments of `netra-ocr synth`."""
    add_source_arguments(parser)
    parser.add_argument("-n", "--count", type=int, default=1000, help="the number of lines (default: 1000)")
    parser.add_argument("--kinds", nargs="+", metavar="KIND", help="generate only these text types, with equal weights")
    parser.add_argument(
        "--styles", nargs="+", metavar="STYLE", help="apply only these degradation styles, with equal weights"
    )
    parser.add_argument(
        "--severity", type=float, default=1.0, help="the degradation severity, from 0 (clean) to 1 (as in training)"
    )
    parser.add_argument("--recipe", default="mixture", help="the recipe whose [mixture] table to use")


def run(args: argparse.Namespace) -> int:
    """Write the lines to `args.output`, and return the exit status."""
    from netra_ocr.synthesis.generator import LineGenerator
    from netra_ocr.synthesis.mixture import EMPTY_TEXT_TYPES
    from netra_ocr.training.recipe import load_recipe

    if args.count < 1:
        raise InvalidArgumentError(f"--count must be at least 1, got {args.count}")
    if not 0 <= args.severity <= 1:
        raise InvalidArgumentError(f"--severity must be in [0, 1], got {args.severity}")
    require_empty_directory(args.output)

    mixture = load_recipe(args.recipe).mixture
    if args.kinds:
        mixture = replace(mixture, kinds=dict.fromkeys(args.kinds, 1.0))
    else:
        # Every command that loads a dataset rejects an empty label.
        mixture = replace(mixture, kinds={**mixture.kinds, **dict.fromkeys(EMPTY_TEXT_TYPES, 0.0)})
    if args.styles:
        mixture = replace(mixture, styles=dict.fromkeys(args.styles, 1.0), final_styles={})
    generator = LineGenerator(build_sources(args), mixture)
    args.output.mkdir(parents=True, exist_ok=True)
    for index in range(args.count):
        sample = _generate_valid_sample(generator, f"synth/{args.seed}/{index}", args.severity)
        sample.save(args.output / f"{index:06}-{sample.text_type}.png")
    logger.info("Wrote %d lines to %s", args.count, args.output)
    return 0


def _generate_valid_sample(generator: "LineGenerator", seed: str, severity: float) -> "Sample":
    """Sample lines until one passes the check of `check-data` that a label is not too long for its image."""
    from netra_ocr.processing.chunking import Chunker
    from netra_ocr.synthesis.rng import RandomGenerator

    rng = RandomGenerator(seed)
    chunker = Chunker()
    while True:
        sample = generator.sample(rng, severity)
        if sample.fits_label(chunker.preprocess(sample.image), chunker):
            return sample
