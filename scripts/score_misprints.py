"""Count the clean misprints, names, acronyms and URLs that the default decoder alters, and that CTC alone alters."""

import argparse
import string
from collections.abc import Callable
from pathlib import Path

from netra_ocr.recognition import recognize_batch
from netra_ocr.synthesis.augmentation import degrade
from netra_ocr.synthesis.corpus import Corpus
from netra_ocr.synthesis.fonts import FontLibrary
from netra_ocr.synthesis.generator import Sample
from netra_ocr.synthesis.latin_sampling import sample_acronym, sample_english_word, sample_url
from netra_ocr.synthesis.rendering import render_text
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.synthesis.symbols import replace_unsupported_symbols
from netra_ocr.synthesis.text_sampling import is_well_formed, substitute_confusables
from netra_ocr.tokenization.clusters import split_clusters
from netra_ocr.tokenization.normalization import normalize

CLUSTER_COUNT_RANGE = (10, 30)
NAME_SYLLABLES = "bo cha chhay da heng khun kim leak ly mea mom na neang pha rith ro sey sok sre tha va vuth yi".split()


def sample_khmer_misprint(rng: RandomGenerator, corpus: Corpus) -> str:
    """Sample Khmer text in which one letter or sign is replaced with a similar one."""
    while True:
        clusters = split_clusters(corpus.sample_span(rng, True, rng.randint(*CLUSTER_COUNT_RANGE)))
        index = rng.randrange(len(clusters))
        misprint = substitute_confusables(rng, clusters[index])
        if misprint != clusters[index]:
            return "".join([*clusters[:index], misprint, *clusters[index + 1 :]])


def sample_english_misprint(rng: RandomGenerator, corpus: Corpus) -> str:
    """Sample English text with one substitution, deletion, repetition or transposition of lowercase letters."""
    while True:
        text = corpus.sample_span(rng, False, rng.randint(*CLUSTER_COUNT_RANGE))
        index = rng.randrange(len(text) - 1)
        first = text[index]
        second = text[index + 1]
        substitute = rng.choice(string.ascii_lowercase)
        misprint = rng.choice([substitute + second, second, 2 * first + second, second + first])
        if first.islower() and second.islower() and misprint != first + second:
            return text[:index] + misprint + text[index + 2 :]


def sample_name(rng: RandomGenerator, corpus: Corpus) -> str:
    """Sample a word, followed by a random romanized Khmer name."""
    names = ["".join(rng.choices(NAME_SYLLABLES, k=rng.randint(1, 3))).title() for _ in range(2)]
    return " ".join([sample_english_word(rng, corpus), *names])


# The sampler and the number of lines of each category.
CATEGORIES: dict[str, tuple[Callable[[RandomGenerator, Corpus], str], int]] = {
    "Khmer misprints": (sample_khmer_misprint, 350),
    "English misprints": (sample_english_misprint, 150),
    "names": (sample_name, 100),
    "acronyms": (sample_acronym, 100),
    "URLs": (lambda rng, _: sample_url(rng), 100),
}


def render_sample(rng: RandomGenerator, corpus: Corpus, fonts: FontLibrary, category: str) -> Sample:
    """Sample texts of `category` until one is well-formed and the fonts have its glyphs."""
    sampler, _ = CATEGORIES[category]
    while True:
        text = normalize(sampler(rng, corpus))
        text_mask = render_text(rng, text, fonts) if is_well_formed(text) else None
        if text_mask is not None:
            return Sample(degrade(rng, text_mask, severity=0), replace_unsupported_symbols(text), category)


def find_altered_indices(samples: list[Sample], predictions: list[str]) -> set[int]:
    """Return the indices of the predictions that differ from their labels in more than spaces."""
    return {
        index
        for index, (sample, prediction) in enumerate(zip(samples, predictions, strict=True))
        if prediction.replace(" ", "") != sample.text.replace(" ", "")
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="a directory of UTF-8 .txt files")
    parser.add_argument("--fonts", type=Path, required=True, help="a directory of .ttf and .otf files")
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")
    parser.add_argument("--model", help="a directory, bundled model or Hub id")
    parser.add_argument("--show", action="store_true", help="print each line that only the default decoder alters")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    corpus = Corpus(args.corpus)
    fonts = FontLibrary(args.fonts)
    print("| category | lines | altered by CTC | by the default decoder | only by CTC | only by the default decoder |")
    print("|---|---|---|---|---|---|")
    for category, (_, line_count) in CATEGORIES.items():
        rng = RandomGenerator(f"misprints/{args.seed}/{category}")
        samples = [render_sample(rng, corpus, fonts, category) for _ in range(line_count)]
        images = [sample.image for sample in samples]
        predictions = recognize_batch(images, model=args.model)
        default_indices = find_altered_indices(samples, predictions)
        ctc_indices = find_altered_indices(samples, recognize_batch(images, model=args.model, decoder="ctc"))
        index_sets = [ctc_indices, default_indices, ctc_indices - default_indices, default_indices - ctc_indices]
        print(f"| {category} | {line_count} | {' | '.join(str(len(indices)) for indices in index_sets)} |")
        if args.show:
            for index in sorted(default_indices - ctc_indices):
                print(f"{samples[index].text}  recognized as  {predictions[index]}")


if __name__ == "__main__":
    main()
