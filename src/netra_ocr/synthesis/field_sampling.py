"""Sample text that a corpus lacks: numbers, dates, amounts, identifiers, MRZ lines and rare characters.

An item that is repeated in the argument of `rng.choice` has a proportionally higher probability.
"""

import string

from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.tokenization.clusters import ALPHABET, COENG, CONSONANTS, MARKS, REPLACEMENT_CHARACTER

__all__ = [
    "KHMER_DIGITS",
    "randomize_digit_script",
    "sample_amount",
    "sample_capitals",
    "sample_cell_value",
    "sample_confusable_code",
    "sample_date",
    "sample_digit_run",
    "sample_identifier",
    "sample_list_marker",
    "sample_mrz_line",
    "sample_rare_cluster",
    "sample_symbol",
    "to_khmer_digits",
]

KHMER_DIGITS = "០១២៣៤៥៦៧៨៩"
_TO_KHMER_DIGITS = str.maketrans(string.digits, KHMER_DIGITS)
_KHMER_MONTHS = "មករា កុម្ភៈ មីនា មេសា ឧសភា មិថុនា កក្កដា សីហា កញ្ញា តុលា វិច្ឆិកា ធ្នូ".split()
_ENGLISH_MONTHS = "January February March April May June July August September October November December".split()
# In isolation, a superscript is indistinguishable from the same characters on the baseline.
_EXCLUDED_SYMBOLS = MARKS + REPLACEMENT_CHARACTER + " ៘ឨៜ⁰¹²³⁴⁵⁶⁷⁸⁹™"
_SYMBOLS = [character for character in ALPHABET if character not in _EXCLUDED_SYMBOLS]
_SUBSCRIPT_CONSONANTS = [consonant for consonant in CONSONANTS if consonant not in "ឡឝឞ"]
_VOWELS = [*"ាិីឹឺុូួើឿៀេែៃោៅំះ", "ុំ", "ាំ", "ុះ", "េះ", "ោះ"]
_DIACRITICS = "់៍៏័៌៎ៈ"
_CONFUSABLE_CAPITALS = "OOOOIIQBSZ"
_CONFUSABLE_DIGITS = "00011852"
# Pairs of a thousands separator and a decimal separator.
_NUMBER_SEPARATORS = [(",", "."), (",", "."), (".", ","), (" ", ","), ("", ".")]
_LATIN_AMOUNT_TEMPLATES = ["${}", "$ {}", "USD {}", "{} USD", "KHR {}", "{}$", "€{}", "-{}", "({})"]
_KHMER_AMOUNT_TEMPLATES = ["{}", "{}", "{}៛", "{} ៛", "៛{}", "{} រៀល", "{} ដុល្លារ", "{}%", "{} នាក់"]
# The line lengths of the machine-readable zone (MRZ) of identity cards and passports.
_CARD_MRZ_LENGTH = 30
_PASSPORT_MRZ_LENGTH = 44
_MRZ_DOCUMENT_NUMBER_LENGTH = 9


def to_khmer_digits(text: str) -> str:
    """Replace the ASCII digits of `text` with Khmer digits."""
    return text.translate(_TO_KHMER_DIGITS)


def randomize_digit_script(rng: RandomGenerator, text: str) -> str:
    """Return `text` with either its ASCII digits or Khmer digits."""
    return to_khmer_digits(text) if rng.bernoulli(0.55) else text


def _sample_digits(rng: RandomGenerator, digit_count: int) -> str:
    """Sample ASCII digits. Repeated digits are oversampled, because the recognizer tends to miscount them."""
    repeat_probability = rng.choice([0, 0, 0.3, 0.7])
    digits = [rng.choice(string.digits)]
    while len(digits) < digit_count:
        digits.append(digits[-1] if rng.bernoulli(repeat_probability) else rng.choice(string.digits))
    return "".join(digits)


def _sample_digit_groups(rng: RandomGenerator, group_sizes: list[int]) -> str:
    separator = rng.choice("  -./")
    return separator.join(_sample_digits(rng, size) for size in group_sizes)


def sample_capitals(rng: RandomGenerator, min_length: int, max_length: int) -> str:
    """Sample a string of random capital letters."""
    return "".join(rng.choices(string.ascii_uppercase, k=rng.randint(min_length, max_length)))


def sample_digit_run(rng: RandomGenerator) -> str:
    """Sample 1 to 16 ASCII or Khmer digits."""
    digit_count = rng.choice([1, 2, 2, 3, 4, rng.randint(5, 16)])
    return randomize_digit_script(rng, _sample_digits(rng, digit_count))


def sample_cell_value(rng: RandomGenerator) -> str:
    """Sample a small number or a dash, as in a table cell. Zeros and ones, which resemble letters, are oversampled."""
    if rng.bernoulli(0.1):
        return "-"
    value = rng.choice([0, 0, 1, 1, 11, rng.randint(0, 9), rng.randint(0, 9), rng.randint(10, 99)])
    return randomize_digit_script(rng, str(value))


def sample_date(rng: RandomGenerator) -> str:
    """Sample a date or a time in a numeric, English or Khmer format."""
    day = rng.randint(1, 31)
    month = rng.randint(1, 12)
    year = rng.randint(1940, 2045)
    separator = rng.choice("//-.")
    space = rng.choice(["", " "])
    month_name = _ENGLISH_MONTHS[month - 1]
    month_name = rng.choice([month_name, month_name[:3], month_name[:3].upper()])
    if rng.bernoulli(0.12):
        return rng.choice(
            [f"{day} {month_name} {year}", f"{month_name} {day}, {year}", f"{day:02}-{month_name}-{year}"]
        )
    candidates = [
        f"{day:02}{separator}{month:02}{separator}{year}",
        f"{day:02}{separator}{month:02}{separator}{year}",
        f"{day}{separator}{month}{separator}{year % 100:02}",
        f"{year}{separator}{month:02}{separator}{day:02}",
        f"{rng.randint(0, 23):02}:{rng.randint(0, 59):02}",
        f"ថ្ងៃទី{space}{day:02} ខែ{space}{_KHMER_MONTHS[month - 1]} ឆ្នាំ{space}{year}",
        f"ឆ្នាំ{space}{year}",
    ]
    return randomize_digit_script(rng, rng.choice(candidates))


def sample_amount(rng: RandomGenerator) -> str:
    """Sample a formatted number, usually with a currency or a unit."""
    significand = int(_sample_digits(rng, rng.randint(1, 6)))
    value = significand * 10 ** rng.choice([0, 0, 0, 1, 2, 3, 4, 6])
    thousands_separator, decimal_separator = rng.choice(_NUMBER_SEPARATORS)
    number = f"{value:,}".replace(",", thousands_separator)
    if rng.bernoulli(0.4):
        number += decimal_separator + rng.choice(["00", _sample_digits(rng, 2), _sample_digits(rng, 1)])
    if rng.bernoulli(0.3):
        return rng.choice(_LATIN_AMOUNT_TEMPLATES).format(number)
    return randomize_digit_script(rng, rng.choice(_KHMER_AMOUNT_TEMPLATES).format(number))


def _sample_serial_number(rng: RandomGenerator) -> str:
    prefix = sample_capitals(rng, 1, 3)
    separator = rng.choice(["", "", "-", " "])
    return prefix + separator + _sample_digits(rng, rng.randint(4, 9))


def _sample_prefixed_number(rng: RandomGenerator) -> str:
    prefix = rng.choice(["No.", "No. ", "N°", "#", "ID: ", "INV-", "Tel: "])
    return prefix + _sample_digit_groups(rng, [3, rng.randint(2, 5)])


def _sample_official_reference(rng: RandomGenerator) -> str:
    """Sample the reference number of a Khmer official letter, with the abbreviation of the issuing office."""
    letter_separator = rng.choice(["", " ", "."])
    office = letter_separator.join(rng.choices(CONSONANTS[:29], k=rng.randint(2, 4)))
    separator = rng.choice(["", " ", "៖ ", ": "])
    number = to_khmer_digits(_sample_digits(rng, 3))
    return f"លេខ{separator}{number} {office}"


def _sample_phone_number(rng: RandomGenerator) -> str:
    prefix = rng.choice(["0", "0", "+855 ", "(855) "])
    number = _sample_digit_groups(rng, [2, 3, rng.randint(3, 4)])
    return randomize_digit_script(rng, prefix + number)


def _sample_grouped_number(rng: RandomGenerator) -> str:
    group_count = rng.randint(2, 4)
    group_sizes = [rng.randint(2, 4) for _ in range(group_count)]
    return randomize_digit_script(rng, _sample_digit_groups(rng, group_sizes))


def _sample_plain_number(rng: RandomGenerator) -> str:
    return randomize_digit_script(rng, _sample_digits(rng, rng.randint(6, 12)))


_IDENTIFIER_SAMPLERS = [
    _sample_serial_number,
    _sample_prefixed_number,
    _sample_official_reference,
    _sample_phone_number,
    _sample_grouped_number,
    _sample_plain_number,
    _sample_plain_number,
]


def sample_identifier(rng: RandomGenerator) -> str:
    """Sample a serial, reference, phone or account number."""
    sampler = rng.choice(_IDENTIFIER_SAMPLERS)
    return sampler(rng)


def _sample_confusables(rng: RandomGenerator, confusables: str, alphabet: str, max_length: int) -> str:
    length = rng.randint(1, max_length)
    return "".join(rng.choice(confusables if rng.bernoulli(0.45) else alphabet) for _ in range(length))


def sample_confusable_code(rng: RandomGenerator) -> str:
    """Sample a code of confusable capitals and digits, such as O and 0, that only their shapes distinguish."""
    letters = _sample_confusables(rng, _CONFUSABLE_CAPITALS, string.ascii_uppercase, 3)
    digits = _sample_confusables(rng, _CONFUSABLE_DIGITS, string.digits, 6)
    prefix = _sample_confusables(rng, _CONFUSABLE_DIGITS, string.digits, 4) if rng.bernoulli(0.4) else ""
    return prefix + letters + digits


def _format_mrz_name(rng: RandomGenerator, names: list[str]) -> str:
    """Join a surname and given names. A name without ASCII letters is replaced with random capitals."""
    words = []
    for name in names:
        letters = "".join(character for character in name.upper() if character in string.ascii_uppercase)
        words.append(letters or sample_capitals(rng, 3, 8))
    return words[0] + "<<" + "<".join(words[1:])


def sample_mrz_line(rng: RandomGenerator, names: list[str]) -> str:
    """Sample a line in the MRZ format of an identity card or a passport. Its check digits are random."""
    length = rng.choice([_CARD_MRZ_LENGTH, _PASSPORT_MRZ_LENGTH])
    country = rng.choice(["KHM", "KHM", sample_capitals(rng, 3, 3)])
    name = _format_mrz_name(rng, names)
    birth_sex_expiry = _sample_digits(rng, 7) + rng.choice("MF") + _sample_digits(rng, 7)
    if rng.bernoulli(0.45):
        name_line = f"P{rng.choice('<<ND')}{country}{name}" if length == _PASSPORT_MRZ_LENGTH else name
        return name_line.ljust(length, "<")[:length]
    if length == _CARD_MRZ_LENGTH:
        if rng.bernoulli(0.5):
            return f"ID{country}{_sample_digits(rng, 10)}".ljust(length, "<")
        return (birth_sex_expiry + country).ljust(length - 1, "<") + _sample_digits(rng, 1)
    document_number = sample_capitals(rng, 0, 2) + _sample_digits(rng, rng.randint(7, 9))
    document_number = document_number.ljust(_MRZ_DOCUMENT_NUMBER_LENGTH, "<")[:_MRZ_DOCUMENT_NUMBER_LENGTH]
    optional_data = _sample_digits(rng, rng.randint(1, 14)) if rng.bernoulli(0.5) else ""
    check_digit = _sample_digits(rng, 1)
    data_line = f"{document_number}{check_digit}{country}{birth_sex_expiry}{optional_data}"
    return data_line.ljust(length - 2, "<") + _sample_digits(rng, 2)


def sample_list_marker(rng: RandomGenerator) -> str:
    """Sample a bullet, or an item number or letter with its punctuation."""
    if rng.bernoulli(0.35):
        return rng.choice(["- ", "- ", "-", "• ", "– ", "+ ", "* "])
    number = str(rng.randint(1, 12))
    if rng.bernoulli(0.2):
        number += f".{rng.randint(1, 9)}"
    number = randomize_digit_script(rng, number)
    letter = rng.choice(CONSONANTS[:10])
    label = rng.choice([number, number, number, letter])
    return rng.choice(["{}. ", "{}.", "{}- ", "{}-", "{}) ", "({}) ", "{}/ ", "{} - "]).format(label)


def sample_symbol(rng: RandomGenerator) -> str:
    """Sample a standalone (non-combining) character uniformly."""
    return rng.choice(_SYMBOLS)


def sample_rare_cluster(rng: RandomGenerator) -> str:
    """Sample a well-formed cluster that need not occur in any word, so that context cannot predict its letters."""
    cluster = rng.choice(CONSONANTS)
    if rng.bernoulli(0.4):
        cluster += COENG + rng.choice(_SUBSCRIPT_CONSONANTS)
    if rng.bernoulli(0.75):
        return cluster + rng.choice(_VOWELS)
    if COENG in cluster:
        return cluster
    return cluster + rng.choice(_DIACRITICS)
