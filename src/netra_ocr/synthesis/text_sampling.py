"""Sample the text of a synthetic line.

An item that is repeated in the argument of `rng.choice` has a proportionally higher probability.
"""

from collections.abc import Callable
from functools import partial

import pheasa

from netra_ocr.errors import DatasetError, InvalidArgumentError
from netra_ocr.synthesis.corpus import Corpus
from netra_ocr.synthesis.field_sampling import (
    sample_amount,
    sample_cell_value,
    sample_confusable_code,
    sample_date,
    sample_digit_run,
    sample_identifier,
    sample_list_marker,
    sample_mrz_line,
    sample_rare_cluster,
    sample_symbol,
)
from netra_ocr.synthesis.latin_sampling import (
    sample_accented_text,
    sample_acronym,
    sample_capitalized_line,
    sample_english_word,
    sample_headword,
    sample_random_letters,
    sample_receipt_line,
)
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.synthesis.symbols import SOLID_BULLETS, UNSUPPORTED_SYMBOLS
from netra_ocr.tokenization.clusters import COENG, split_clusters
from netra_ocr.tokenization.normalization import normalize

__all__ = ["DEFAULT_MAX_CLUSTERS", "is_well_formed", "sample_text", "substitute_confusables"]

DEFAULT_MAX_CLUSTERS = 70

_MAX_SAMPLING_ATTEMPTS = 100
_WIDE_LINE_CLUSTERS = (70, 130)
_LONG_KHMER_CLUSTERS = 135
_LONG_ENGLISH_CLUSTERS = 205
_MIN_MRZ_FRAGMENT_LENGTH = 6
_CONFUSABLES_PER_SUBSTITUTION = 12
_NUMBER_SAMPLERS = {
    "digits": sample_digit_run,
    "date": sample_date,
    "money": sample_amount,
    "id": sample_identifier,
}
_LATIN_SAMPLERS = {
    "acronym": sample_acronym,
    "capitals": sample_capitalized_line,
    "french": sample_accented_text,
    "headword": sample_headword,
    "receipt": sample_receipt_line,
}
_BILINGUAL_TEMPLATES = ["{}/{}", "{} / {}", "{} /{}", "{} ({})", "{} {}"]
_UNIT_SUFFIXES = ["¼", "½", "¾", " µg", " m²", " m³", "°C"]
_NARROW_LETTERS = "រវilIftrJ"
_BRACKET_TEMPLATES = ["({})", "({})", "«{}»", "« {} »", "“{}”", '"{}"', "‘{}’", "[{}]"]
_TERMINATORS = ["។", " ។", " ។", "៖", " ៖", ":", " :", "-", ",", "?", "!", "៕", " ៕", "...", "…", "។ល។", "ៗ", ";", "."]
_SEPARATORS = [
    *"      ,-/.",
    "",
    "",
    "",
    ", ",
    ", ",
    ". ",
    "។ ",
    " ។ ",
    "។",
    " / ",
    "/ ",
    " - ",
    ": ",
    " : ",
    "៖ ",
    "; ",
]
# Groups of letters, subscripts and signs that are confusable in degraded print.
_CONFUSABLE_GROUPS = "កគតភ ឆធផជ ចថបម ខឧឌ ដជឋ ឃយ ណឈញ ទឡ រវ ពឥ សលហ ិីឹឺ ុូួ េែៃ ោៅ ះៈ ់៍័៏៌".split()


def sample_text(rng: RandomGenerator, corpus: Corpus, text_type: str, max_clusters: int = DEFAULT_MAX_CLUSTERS) -> str:
    """Sample a normalized, well-formed text.

    Args:
        rng: The random number generator.
        corpus: The source of words and running text.
        text_type: A key of `TEXT_TYPE_WEIGHTS` that is not in `COMPOSITE_TEXT_TYPES`.
        max_clusters: The approximate maximum length of running text.

    Returns:
        The text to render, which is not empty. `replace_unsupported_symbols` converts it to its label.

    Raises:
        InvalidArgumentError: `text_type` is unknown.
        DatasetError: The corpus yields no well-formed text.
    """
    for _ in range(_MAX_SAMPLING_ATTEMPTS):
        text = normalize(_sample_raw_text(rng, corpus, text_type, max_clusters))
        if is_well_formed(text):
            return text
    raise DatasetError(
        f"The corpus yielded no well-formed text of type {text_type!r} in {_MAX_SAMPLING_ATTEMPTS} attempts. "
        "Check that it is Unicode Khmer"
    )


def is_well_formed(text: str) -> bool:
    """Return whether `text` is not empty and has no malformed cluster, which would be rendered with a dotted circle."""
    return bool(text) and not pheasa.validate(text)


def _sample_raw_text(rng: RandomGenerator, corpus: Corpus, text_type: str, max_clusters: int) -> str:
    cluster_count = rng.randint(2, 16) if rng.bernoulli(0.8) else rng.randint(12, 60)
    cluster_count = min(max_clusters, cluster_count)
    if text_type in _NUMBER_SAMPLERS:
        return _NUMBER_SAMPLERS[text_type](rng)
    if text_type in _LATIN_SAMPLERS:
        return _LATIN_SAMPLERS[text_type](rng, corpus)
    match text_type:
        case "khmer":
            return _add_punctuation(rng, corpus.sample_span(rng, khmer=True, cluster_count=cluster_count))
        case "english":
            return _randomize_case(rng, corpus.sample_span(rng, khmer=False, cluster_count=cluster_count + 2))
        case "mixed":
            return _sample_mixed_text(rng, corpus, cluster_count)
        case "prose":
            return _sample_full_line(rng, corpus, min(max_clusters, rng.randint(20, 64)))
        case "misspelt":
            return substitute_confusables(rng, corpus.sample_span(rng, khmer=True, cluster_count=cluster_count))
        case "word":
            if rng.bernoulli(0.75):
                return corpus.sample_word(rng, khmer=True)
            return _randomize_case(rng, corpus.sample_word(rng, khmer=False))
        case "character":
            symbol = sample_symbol(rng)
            digit = sample_digit_run(rng)[0]
            cluster = corpus.sample_span(rng, khmer=True, cluster_count=1)
            return rng.choice([symbol, digit, cluster])
        case "uncommon":
            separator = rng.choice(["", " "])
            return separator.join(corpus.sample_rare_cluster_word(rng) for _ in range(1 + cluster_count // 8))
        case "rare":
            return _sample_rare_sequence(rng, corpus, min(cluster_count, 8))
        case "doubled":
            span = corpus.sample_span(rng, khmer=rng.bernoulli(0.8), cluster_count=min(cluster_count, 12))
            return _repeat_letter(rng, span)
        case "field":
            field_name = corpus.sample_word(rng, khmer=rng.bernoulli(0.7))
            separator = rng.choice([": ", " : ", "៖ ", " ", " "])
            return field_name + separator + _sample_inline_token(rng, corpus)
        case "passport":
            names = [corpus.sample_word(rng, khmer=False) for _ in range(rng.randint(2, 3))]
            return sample_mrz_line(rng, names)
        case "fillers":
            # A fragment of an MRZ line trains the counting of fillers at a fraction of the cost of a full line.
            line = _sample_raw_text(rng, corpus, "passport", max_clusters)
            start = rng.randrange(len(line) - _MIN_MRZ_FRAGMENT_LENGTH)
            return line[start : start + rng.randint(_MIN_MRZ_FRAGMENT_LENGTH, 18)]
        case "lookalikes":
            return sample_confusable_code(rng)
        case "long":
            if rng.bernoulli(0.65):
                return corpus.sample_span(rng, khmer=True, cluster_count=_LONG_KHMER_CLUSTERS)
            return corpus.sample_span(rng, khmer=False, cluster_count=_LONG_ENGLISH_CLUSTERS)
        case "wide":
            return corpus.sample_span(rng, khmer=True, cluster_count=rng.randint(*_WIDE_LINE_CLUSTERS))
        case "syllables":
            return " ".join(_sample_pseudoword(rng, corpus) for _ in range(rng.randint(1, 3)))
        case "bilingual":
            return _sample_bilingual_label(rng, corpus)
        case "cell":
            return sample_cell_value(rng)
        case "letters":
            return sample_random_letters(rng)
        case "symbols":
            return _sample_text_with_symbol(rng, corpus)
    raise InvalidArgumentError(f"text_type must name a type that is one run of text, got {text_type!r}")


def _sample_pseudoword(rng: RandomGenerator, corpus: Corpus) -> str:
    """Concatenate clusters of different words, as unpredictable as those of a name or a loanword."""
    words = [corpus.sample_word(rng, khmer=True) for _ in range(rng.randint(1, 4))]
    return "".join(rng.choice(split_clusters(word)) for word in words)


def _sample_bilingual_label(rng: RandomGenerator, corpus: Corpus) -> str:
    """Sample a form's label in Khmer and English."""
    khmer = "".join(corpus.sample_word(rng, khmer=True) for _ in range(rng.randint(1, 2)))
    english = " ".join(sample_english_word(rng, corpus) for _ in range(rng.randint(1, 2)))
    english = rng.choice([english.title(), english.upper()])
    parts = rng.choice([(khmer, english), (khmer, english), (english, khmer)])
    return rng.choice(_BILINGUAL_TEMPLATES).format(*parts) + rng.choice(["", "", ":", " :"])


def _sample_text_with_symbol(rng: RandomGenerator, corpus: Corpus) -> str:
    """Sample a bullet, a checkbox, a unit or an unsupported symbol, with the words or the number that go with it."""
    first, second = (corpus.sample_span(rng, rng.bernoulli(0.7), rng.randint(2, 9)) for _ in range(2))
    number = rng.randint(1, 999)
    symbol = rng.choice(UNSUPPORTED_SYMBOLS)
    candidates = [
        *(f"{bullet} {first}" for bullet in rng.choices(SOLID_BULLETS, k=3)),
        f"{rng.choice('☐☐☑✓')} {first}",
        f"{first} {rng.choice('☐☑')} {second} ☐",
        f"{first} → {second}",
        f"{rng.choice('≤≥')} {sample_digit_run(rng)}",
        f"{sample_english_word(rng, corpus)}™",
        f"{rng.randint(1, 99)}{rng.choice(_UNIT_SUFFIXES)}",
        rng.choice([f"{number}¢", f"฿{number}", f"{number} ฿"]),
        rng.choice([f"{symbol}{number}", f"{number} {symbol}", f"{first} {symbol} {number}"]),
    ]
    return rng.choice(candidates)


def _sample_mixed_text(rng: RandomGenerator, corpus: Corpus, cluster_count: int) -> str:
    """Sample an inline token, with optional Khmer text before and after it."""
    parts = [
        corpus.sample_span(rng, khmer=True, cluster_count=cluster_count // 2 + 1),
        _sample_inline_token(rng, corpus),
        corpus.sample_span(rng, khmer=True, cluster_count=cluster_count // 3 + 1),
    ]
    separator = rng.choice([" ", " ", ""])
    start = rng.randint(0, 1)
    stop = rng.randint(2, 3)
    return separator.join(parts[start:stop])


def _sample_rare_sequence(rng: RandomGenerator, corpus: Corpus, part_count: int) -> str:
    """Concatenate random symbols, rare clusters and words."""
    samplers: list[Callable[[RandomGenerator], str]] = [
        sample_symbol,
        sample_rare_cluster,
        sample_rare_cluster,
        partial(corpus.sample_word, khmer=True),
    ]
    return "".join(rng.choice(samplers)(rng) for _ in range(part_count))


def _sample_full_line(rng: RandomGenerator, corpus: Corpus, cluster_count: int) -> str:
    """Sample a full document line: phrases, numbers and names, with separators that context cannot predict."""
    is_khmer = rng.bernoulli(0.88)
    token_probability = rng.choice([0.1, 0.25, 0.25, 0.7])
    text = ""
    while (remaining_count := cluster_count - len(split_clusters(text))) > 0:
        if rng.bernoulli(token_probability):
            part = _sample_inline_token(rng, corpus)
        else:
            part = corpus.sample_span(rng, is_khmer, rng.randint(1, remaining_count))
        if text:
            text += rng.choice(_SEPARATORS)
        text += part.strip()
    return _add_punctuation(rng, text)


def _sample_inline_token(rng: RandomGenerator, corpus: Corpus) -> str:
    """Sample a number, a word, an email address or a URL, as they occur inside Khmer text."""
    if rng.bernoulli(0.5):
        sampler = rng.choice([sample_digit_run, *_NUMBER_SAMPLERS.values()])
        text = sampler(rng)
    elif rng.bernoulli(0.1):
        name = sample_english_word(rng, corpus).lower()
        host = sample_english_word(rng, corpus).lower()
        text = rng.choice([f"{name}@{host}.com", f"www.{host}.gov.kh", f"https://{host}.org/{name}"])
    else:
        text = _randomize_case(rng, corpus.sample_word(rng, khmer=rng.bernoulli(0.3)))
    if rng.bernoulli(0.25):
        text = rng.choice(_BRACKET_TEMPLATES).format(text)
    return text


def _add_punctuation(rng: RandomGenerator, text: str) -> str:
    text = text.strip()
    if rng.bernoulli(0.04):
        text = rng.choice(_BRACKET_TEMPLATES).format(text)
    if rng.bernoulli(0.07):
        text = sample_list_marker(rng) + text
    if rng.bernoulli(0.08):
        text += rng.choice(_TERMINATORS)
    return text


def substitute_confusables(rng: RandomGenerator, text: str) -> str:
    """Replace a few characters with confusable ones, so that a model that memorized the corpus must use the image."""
    characters = list(text)
    candidates = [
        (index, group) for index, character in enumerate(text) for group in _CONFUSABLE_GROUPS if character in group
    ]
    substitution_count = min(len(candidates), 1 + len(candidates) // _CONFUSABLES_PER_SUBSTITUTION)
    for index, group in rng.sample(candidates, substitution_count):
        is_subscript = text[index - 1] == COENG
        # No font has a subscript form of this consonant.
        replacements = group.replace("ឡ", "") if is_subscript else group
        characters[index] = rng.choice(replacements)
    return "".join(characters)


def _get_repeat_weight(character: str) -> float:
    """Favor narrow letters: CTC has few frames in which to emit a blank between two of them."""
    if character in _NARROW_LETTERS:
        return 30
    if character.isalpha():
        return 1
    return 0.01


def _repeat_letter(rng: RandomGenerator, text: str) -> str:
    """Duplicate the base character of one cluster."""
    clusters = split_clusters(text)
    weights = [_get_repeat_weight(cluster[0]) for cluster in clusters]
    index = rng.choices(range(len(clusters)), weights)[0]
    return "".join([*clusters[:index], clusters[index][0], *clusters[index:]])


def _randomize_case(rng: RandomGenerator, text: str) -> str:
    """Randomize the letter case and the style of the apostrophes."""
    if rng.bernoulli(0.3):
        text = text.replace("'", "’")
    return rng.choices([text, text.upper(), text.title()], [76, 14, 10])[0]
