"""Segmentation of Khmer text into clusters and units, and the alphabet that every new vocabulary contains.

A *cluster* is a base letter with everything stacked on it. A *unit* is one character, except that a coeng and the
letter after it, which are rendered as one subscript, are one unit.
"""

import re

__all__ = [
    "ALPHABET",
    "CLUSTER_PATTERN",
    "COENG",
    "CONSONANTS",
    "MARKS",
    "REPLACEMENT_CHARACTER",
    "SUBSCRIPTS",
    "VERSION_1_ALPHABET",
    "split_clusters",
    "split_units",
]


def _get_character_range(first_code_point: int, last_code_point: int) -> str:
    return "".join(map(chr, range(first_code_point, last_code_point + 1)))


COENG = "\u17d2"
CONSONANTS = _get_character_range(0x1780, 0x17A2)
INDEPENDENT_VOWELS = _get_character_range(0x17A5, 0x17B3)
MARKS = _get_character_range(0x17B6, 0x17D3) + "\u17dd"
SUBSCRIPTS = [COENG + letter for letter in CONSONANTS + "ឧឫឬឯ"]

_KHMER_SIGNS = _get_character_range(0x17D4, 0x17DC) + _get_character_range(0x17E0, 0x17E9)
_PRINTABLE_ASCII = _get_character_range(0x20, 0x7E)
_TYPOGRAPHY = "«»“”‘’–—…•°×€£¥©®±÷²³½·§éèêàâçôÉ"
_ACCENTED_LETTERS = "ëîïùûüœÀÈÇáíóúñöäßÄÖÜãåø"
_SYMBOLS = "✓☐☑→≤≥™¼¾µ¹⁴⁵⁶⁷⁸⁹⁰¢฿"
# The label of a symbol outside the alphabet, or of a whole run of text in another script.
REPLACEMENT_CHARACTER = "\ufffd"
# The alphabet of the first checkpoints. An interrupted run that learned its vocabulary from it still needs it.
VERSION_1_ALPHABET = CONSONANTS + INDEPENDENT_VOWELS + MARKS + _KHMER_SIGNS + _PRINTABLE_ASCII + _TYPOGRAPHY
ALPHABET = VERSION_1_ALPHABET + _ACCENTED_LETTERS + _SYMBOLS + REPLACEMENT_CHARACTER

# Python's `re` and the Oniguruma engine of `tokenizers` interpret this pattern identically.
_BASE_PATTERN = "[\u1780-\u17b3]"
CLUSTER_PATTERN = f"{_BASE_PATTERN}(?:{COENG}{_BASE_PATTERN}|[\u17b6-\u17d1\u17d3\u17dd])*|[\\s\\S]"

_CLUSTER_REGEX = re.compile(CLUSTER_PATTERN)
_UNIT_REGEX = re.compile("|".join([*SUBSCRIPTS, r"[\s\S]"]))


def split_clusters(text: str) -> list[str]:
    """Split `text` into Khmer clusters and single other characters. The parts concatenate to `text`."""
    return _CLUSTER_REGEX.findall(text)


def split_units(text: str) -> list[str]:
    """Split `text` into subscripts and single other characters. The parts concatenate to `text`."""
    return _UNIT_REGEX.findall(text)
