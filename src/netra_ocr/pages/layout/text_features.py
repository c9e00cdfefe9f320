"""Features of a segment's recognized text: how it starts, how it ends, and which characters it contains."""

import math
import re
import string
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

__all__ = ["TEXT_FEATURE_COUNT", "compute_text_features"]

# In each table, only the first pattern that matches sets its feature.
_PREFIXES = (
    r"(?:មាត្រា|ប្រការ|(?i:article|art\.)) ?(?:ទី)? ?\d",
    r"(?:គន្ថី|មាតិកា|ជំពូក|ផ្នែក|កថាភាគ|មេរៀន|ឧបសម្ព័ន្ធ|(?i:book|part|title|chapter|section|annex)) ?(?:ទី|\d|[IVX]+\b)",
    r"(?:រូបភាព|រូប|តារាង|ក្រាហ្វិក|(?i:figure|fig\.|table|chart)) ?(?:ទី)? ?[\dIVX]",
    r"សរុប|(?i:sub.?total|grand.?total|total)",
    r"ទំព័រ|(?i:page) ?\d",
    r"ព្រះរាជាណាចក្រ|ជាតិ ?សាសនា|វិក(?:្ក)?យបត្រ|បង្កាន់ដៃ|មាតិកា|សេចក្[តដ]ី(?:ជូនដំណឹង|ណែនាំ|ប្រកាស|សម្រេច)|ពាក្យ(?:ស្នើ)?សុំ"
    r"|(?=[A-Z])(?i:kingdom of|nation religion|(?:tax )?invoice|receipt|quotation|contents|abstract|references)",
    r"ធ្វើនៅ|រាជធានីភ្នំពេញ.{0,2}ថ្ងៃ|ថ្ងៃ|Phnom Penh,|Done (?:in|at)",
    r"ល\.រ|No\.?$|N[º°]|№|#",
    r"[•·▪●○◦■□☐☑☒➢►✓❖]",
    r"[-–—*+]",
    r"\d{1,2}(?:\.\d{1,2})+\.?(?: |$|[^\d.,%])",
    r"\(?\d{1,3} ?[.)/-](?!\d)",
    r"\(?(?:[ក-ទ]|[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4}) ?[.)/-](?![ក-អA-Z]\.)",
    r"[¹²³⁴⁵⁶⁷⁸⁹†]|\[\d+\]",
    r"\d",
    r"[:៖]",
    r"[.…_]",
    r"[(“\"«]",
    r"[a-z]",
    r"[A-Z]",
)
# These are matched against the reversed text.
_SUFFIXES = (
    r"[.…_·-] ?[.…_·-]|…",
    r"[។៕]",
    r"[.!?]|[\"”)][.!?]",
    r"[:៖ៈ]",
    r"[,;]",
    r"-[a-zA-Z]",
    r"[-–—]",
    r"\d",
    r"[%$៛]|លៀរ",
    r"[)\]]",
)
_SUBSTRINGS = (r"[:៖] ?\S", r"\.\.\.|…|___|---|\. \. ", r"<<", r"=", r"@|www|http|Tel|ទូរស័ព្ទ", r"\d[/.-]\d\d[/.-]\d")
_PREFIX_PATTERN = re.compile("|".join(f"({pattern})" for pattern in _PREFIXES))
_SUFFIX_PATTERN = re.compile("|".join(f"({pattern})" for pattern in _SUFFIXES))
_SUBSTRING_PATTERNS = [re.compile(pattern) for pattern in _SUBSTRINGS]
_CHARACTER_CLASSES = str.maketrans(
    dict.fromkeys(string.digits + "០១២៣៤៥៦៧៨៩", "0")
    | dict.fromkeys(string.ascii_lowercase, "a")
    | dict.fromkeys(string.ascii_uppercase, "A")
    | dict.fromkeys(map(chr, range(0x1780, 0x17D4)), "k")
)
_STATISTIC_COUNT = 9
_MAX_WORD_LENGTH = 15

TEXT_FEATURE_COUNT = len(_PREFIXES) + len(_SUFFIXES) + len(_SUBSTRINGS) + _STATISTIC_COUNT


def compute_text_features(texts: Sequence[str]) -> NDArray[np.float32]:
    """Return an array of shape `[len(texts), TEXT_FEATURE_COUNT]`."""
    features = np.zeros((len(texts), TEXT_FEATURE_COUNT), np.float32)
    substring_offset = len(_PREFIXES) + len(_SUFFIXES)
    for row, text in zip(features, texts, strict=True):
        if (prefix := _PREFIX_PATTERN.match(text)) and prefix.lastindex:
            row[prefix.lastindex - 1] = 1
        if (suffix := _SUFFIX_PATTERN.match(text[:-5:-1])) and suffix.lastindex:
            row[len(_PREFIXES) + suffix.lastindex - 1] = 1
        for index, pattern in enumerate(_SUBSTRING_PATTERNS, substring_offset):
            if pattern.search(text):
                row[index] = 1
        row[-_STATISTIC_COUNT:] = _compute_statistics(text)
    return features


def _compute_statistics(text: str) -> tuple[float, ...]:
    classes = text.translate(_CHARACTER_CLASSES)
    length = max(len(text), 1)
    digit_count = classes.count("0")
    lowercase_count = classes.count("a")
    uppercase_count = classes.count("A")
    khmer_count = classes.count("k")
    has_letters = lowercase_count + uppercase_count + khmer_count > 0
    first_word_length = min(len(text.partition(" ")[0]), _MAX_WORD_LENGTH)
    return (
        math.log(length) / 2 - 1,
        digit_count / length,
        lowercase_count / length,
        uppercase_count / length,
        khmer_count / length,
        float(digit_count > 0 and not has_letters),
        float(digit_count == 0 and not has_letters),
        float(len(text) == 1),
        first_word_length / _MAX_WORD_LENGTH,
    )
