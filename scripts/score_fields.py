"""Print the exact match, with and without spaces, on synthetic IDs, dates, amounts and MRZ lines."""

import argparse
from collections import Counter
from pathlib import Path

from netra_ocr.recognition import recognize_batch
from netra_ocr.synthesis.generator import DataMixture, LineGenerator, SynthesisSources
from netra_ocr.synthesis.rng import RandomGenerator

TEXT_TYPES = ["id", "date", "money", "passport"]
SAMPLE_COUNT = 1000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="a directory of UTF-8 .txt files")
    parser.add_argument("--fonts", type=Path, required=True, help="a directory of .ttf and .otf files")
    parser.add_argument("--severity", type=float, default=0.0, help="the strength of augmentation (default: 0)")
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")
    parser.add_argument("--model", help="a directory, bundled model or Hub id")
    parser.add_argument("--show", action="store_true", help="print each incorrect prediction")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    generator = LineGenerator(SynthesisSources(args.corpus, args.fonts), DataMixture(dict.fromkeys(TEXT_TYPES, 1.0)))
    samples = [
        generator.sample(RandomGenerator(f"fields/{args.seed}/{index}"), args.severity) for index in range(SAMPLE_COUNT)
    ]
    predictions = recognize_batch([sample.image for sample in samples], model=args.model)

    # Strings are compared verbatim, unlike in `compute_exact_match`, since spaces are part of these fields.
    errors = [
        (sample, prediction)
        for sample, prediction in zip(samples, predictions, strict=True)
        if prediction != sample.text
    ]
    non_space_error_count = sum(
        1 for sample, prediction in errors if prediction.replace(" ", "") != sample.text.replace(" ", "")
    )
    if args.show:
        for sample, prediction in errors:
            print(f"{sample.text}  recognized as  {prediction}")
    exact_match = 100 * (SAMPLE_COUNT - len(errors)) / SAMPLE_COUNT
    exact_match_without_spaces = 100 * (SAMPLE_COUNT - non_space_error_count) / SAMPLE_COUNT
    print(f"exact {exact_match:.1f}%, ignoring spaces {exact_match_without_spaces:.1f}%")
    print("errors by text type:", dict(Counter(sample.text_type for sample, _ in errors)))


if __name__ == "__main__":
    main()
