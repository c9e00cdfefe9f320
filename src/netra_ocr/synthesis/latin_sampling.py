"""Sample Latin text that English prose does not predict: acronyms, URLs, receipt items, capitals and accents.

An item that is repeated in the argument of `rng.choice` has a proportionally higher probability.
"""

import string

from netra_ocr.synthesis.corpus import Corpus
from netra_ocr.synthesis.field_sampling import sample_capitals
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = [
    "sample_accented_text",
    "sample_acronym",
    "sample_capitalized_line",
    "sample_english_word",
    "sample_headword",
    "sample_random_letters",
    "sample_receipt_line",
    "sample_url",
]

# Narrow lowercase letters, and lowercase letters among capitals, are the ones that a language prior overrides.
_TOKEN_ALPHABETS = [
    string.ascii_lowercase + "illmnrt",
    string.ascii_lowercase + string.digits,
    string.ascii_uppercase,
    string.ascii_uppercase + "ooooffaaee",
]
_URL_TEMPLATES = ["{0}@{1}.com", "www.{0}.gov.kh", "t.me/{0}"]
_RECEIPT_UNITS = ["g", "ML", "kg", "PCS", "th", "mm"]
_FRENCH_FUNCTION_WORDS = ["de ", "la ", "le ", "à ", "et ", "du ", "des ", "l’", "où "]
# The accented forms of each letter, in languages other than French too.
_ACCENTED_LETTERS = {
    "a": "áäãå",
    "i": "í",
    "n": "ñ",
    "o": "óööø",
    "s": "sssß",
    "u": "úüü",
    "A": "ÀÄ",
    "C": "Ç",
    "E": "ÉÈ",
    "O": "Ö",
    "U": "Ü",
}
_ACCENT_PROBABILITY = 0.25


def sample_english_word(rng: RandomGenerator, corpus: Corpus) -> str:
    """Sample a word without the period or the comma that follows it in the corpus."""
    return corpus.sample_word(rng, khmer=False).strip(".,")


def _sample_token(rng: RandomGenerator) -> str:
    return "".join(rng.choices(rng.choice(_TOKEN_ALPHABETS), k=rng.randint(2, 8)))


def sample_url(rng: RandomGenerator) -> str:
    """Sample a URL or an email address whose names are random letters."""
    return rng.choice(_URL_TEMPLATES).format(_sample_token(rng), _sample_token(rng)).lower()


def sample_random_letters(rng: RandomGenerator) -> str:
    """Sample one or two strings of random letters, formatted as a code, a user name or a URL."""
    if rng.bernoulli(0.375):
        return sample_url(rng)
    first = _sample_token(rng)
    second = _sample_token(rng)
    return rng.choice(
        [first, f"{first} {second}", f"({first.upper()})", f"{first.title()}_{second}", f"{first}-{second}".upper()]
    )


def sample_acronym(rng: RandomGenerator, corpus: Corpus) -> str:
    """Sample an acronym in mixed case, such as `MoEYS`, or letters that adjoin digits, such as `Article1`."""
    word = sample_english_word(rng, corpus).title()
    article_number = str(rng.randint(0, 10**7)).zfill(rng.randint(7, 12))
    candidates = [
        sample_capitals(rng, 1, 1) + rng.choice("oofal") + sample_capitals(rng, 1, 4),
        sample_capitals(rng, 2, 4) + "s",
        f"{word}{rng.randint(1, 19)}",
        f"{word}({sample_capitals(rng, 2, 3)})",
        f"{sample_capitals(rng, 2, 3)}@{rng.randint(1, 20)}%",
        f"{sample_capitals(rng, 1, 2)}O.NO. {rng.randint(1, 99_999)}",
        f"{rng.randint(1, 9)}x {article_number}",
    ]
    acronym = rng.choice(candidates)
    if rng.bernoulli(0.5):
        return acronym
    return f"{corpus.sample_word(rng, khmer=rng.bernoulli(0.5))} {acronym}"


def sample_headword(rng: RandomGenerator, corpus: Corpus) -> str:
    """Sample one to three words in upper or title case, as on a sign."""
    text = " ".join(sample_english_word(rng, corpus) for _ in range(rng.choice([1, 1, 1, 2, 3])))
    return text.upper() if rng.bernoulli(0.65) else text.title()


def sample_capitalized_line(rng: RandomGenerator, corpus: Corpus) -> str:
    """Sample a line in upper case, as on a form or a receipt."""
    words = corpus.sample_span(rng, khmer=False, cluster_count=rng.randint(10, 55)).upper().split()
    if len(words) > 2 and rng.bernoulli(0.25):
        start = rng.randrange(1, len(words))
        words[start:] = [f"({' '.join(words[start:])})"]
    return " ".join(words) + rng.choice(["", "", "", ":", ":", " NO.", "!", " !!", "."])


def sample_receipt_line(rng: RandomGenerator, corpus: Corpus) -> str:
    """Sample one to four item names, prices and quantities."""
    change_case = str.upper if rng.bernoulli(0.65) else str.title
    parts = []
    for _ in range(rng.randint(1, 4)):
        part_type = rng.weighted_choice({"name": 55, "price": 25, "detail": 20})
        if part_type == "name":
            name = change_case(corpus.sample_word(rng, khmer=False))
            parts.append(name + rng.choice(["", "", "", "", ":", " :", ",", "."]))
        elif part_type == "price":
            parts.append(f"{rng.log_uniform(0.1, 900):.2f}" + rng.choice(["", "", "", "%", " *"]))
        else:
            parts.append(_sample_receipt_detail(rng))
    return " ".join(parts)


def _sample_receipt_detail(rng: RandomGenerator) -> str:
    candidates = [
        f"{rng.randint(1, 24)} x",
        f"@{rng.randint(1, 99)}",
        f"{rng.randint(1, 999)}{rng.choice(_RECEIPT_UNITS)}",
        f"{rng.randint(0, 23):02}:{rng.randint(0, 59):02}:{rng.randint(0, 59):02}",
        f"({rng.randint(1, 999_999)}-{sample_capitals(rng, 1, 1)})",
        "&",
        "=",
    ]
    return rng.choice(candidates)


def sample_accented_text(rng: RandomGenerator, corpus: Corpus) -> str:
    """Sample French words if `corpus` has any, or English text with random accents."""
    if corpus.french_words and rng.bernoulli(0.65):
        words = [
            rng.choice(corpus.french_words) + " " if rng.bernoulli(0.7) else rng.choice(_FRENCH_FUNCTION_WORDS)
            for _ in range(rng.randint(1, 5))
        ]
        return _sample_case(rng, "".join(words))
    text = _sample_case(rng, corpus.sample_span(rng, khmer=False, cluster_count=rng.randint(6, 30)))
    return "".join(
        rng.choice(_ACCENTED_LETTERS.get(letter, letter)) if rng.bernoulli(_ACCENT_PROBABILITY) else letter
        for letter in text
    )


def _sample_case(rng: RandomGenerator, text: str) -> str:
    return rng.choices([text, text.title(), text.upper()], [6, 2, 2])[0]
