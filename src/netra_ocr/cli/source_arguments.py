"""The arguments of the commands that generate synthetic data."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from netra_ocr.synthesis.generator import SynthesisSources

__all__ = ["add_source_arguments", "build_sources"]


def add_source_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the inputs of synthesis, the output directory and the seed."""
    parser.add_argument("--corpus", type=Path, required=True, metavar="DIR", help="UTF-8 .txt files")
    parser.add_argument("--fonts", type=Path, required=True, metavar="DIR", help=".ttf and .otf files")
    parser.add_argument("--backgrounds", type=Path, metavar="DIR", help="photographs without text, for scene text")
    parser.add_argument(
        "--labelled",
        action="append",
        default=[],
        metavar="PATH",
        help="clean labeled lines to mix in, in any dataset format that finetune accepts (may be repeated)",
    )
    parser.add_argument(
        "--scans",
        action="append",
        default=[],
        metavar="PATH",
        help="labeled lines from real scans or photos to mix in, which are degraded less (may be repeated)",
    )
    parser.add_argument("--french-words", type=Path, metavar="FILE", help="a list of French words, one per line")
    parser.add_argument(
        "--foreign-fonts", type=Path, metavar="DIR", help="Chinese and Thai fonts, for text that is labeled U+FFFD"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the output directory")
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")


def build_sources(args: argparse.Namespace) -> "SynthesisSources":
    """Collect the inputs that `add_source_arguments` defines."""
    from netra_ocr.synthesis.generator import SynthesisSources

    return SynthesisSources(
        args.corpus, args.fonts, args.backgrounds, args.labelled, args.scans, args.french_words, args.foreign_fonts
    )
