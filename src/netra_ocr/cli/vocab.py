"""Learn a tokenizer from a corpus, and report how much it shortens the sequences."""

import argparse
from pathlib import Path

from netra_ocr.utils.output_directory import require_empty_directory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--corpus", type=Path, required=True, metavar="DIR", help="UTF-8 .txt files")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty directory")
    parser.add_argument("--size", type=int, default=2101, help="the number of tokens (default: %(default)s)")


def run(args: argparse.Namespace) -> int:
    from netra_ocr.synthesis.corpus import Corpus
    from netra_ocr.tokenization.vocabulary import Vocabulary

    require_empty_directory(args.output)
    corpus = Corpus(args.corpus)
    khmer_lines = list(corpus.iter_lines(khmer=True))
    other_lines = list(corpus.iter_lines(khmer=False))
    tokenizer = Vocabulary.from_corpus(khmer_lines, args.size).build_tokenizer()
    tokenizer.save_pretrained(args.output)
    print(f"{len(tokenizer):,} tokens saved to {args.output}")

    # The counts are cumulative, so the second row includes the first.
    character_count = 0
    token_count = 0
    for row_name, lines in (("Khmer files", khmer_lines), ("All files", other_lines)):
        for line in lines:
            character_count += len(line)
            token_count += len(tokenizer.backend_tokenizer.encode(line, add_special_tokens=False))
        if character_count > 0:
            reduction = 1 - token_count / character_count
            print(f"{row_name}: {character_count:,} characters, {token_count:,} tokens, {reduction:.2%} shorter")
    return 0
