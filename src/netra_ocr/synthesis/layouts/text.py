"""Strings for synthetic layouts. The model sees only their prefixes, suffixes and character statistics."""

import re
import string
from dataclasses import dataclass

from netra_ocr.synthesis.corpus import Corpus
from netra_ocr.synthesis.field_sampling import KHMER_DIGITS, to_khmer_digits
from netra_ocr.synthesis.rng import RandomGenerator

__all__ = ["TextPool", "TextSampler"]

_KHMER_LETTER = re.compile("[ក-អ]")
_SPAN_COUNT = 1500
_SPAN_LENGTH = 100
_BULLETS = "----•••+*–▪○☐"
_KEYWORDS = {
    "article": (("មាត្រា ", "មាត្រា", "ប្រការ ", "ប្រការ"), ("Article ", "Article", "ARTICLE ")),
    "division": (
        ("ជំពូកទី ", "ជំពូកទី", "ផ្នែកទី ", "គន្ថីទី ", "មាតិកាទី ", "កថាភាគទី ", "មេរៀនទី"),
        ("Chapter ", "CHAPTER ", "Section ", "Part ", "Annex "),
    ),
    "caption": (("តារាងទី", "រូបភាពទី ", "រូបទី"), ("Table ", "Figure ", "Fig. ")),
    "total": (("សរុប", "សរុបរួម"), ("Total", "TOTAL", "Subtotal", "Grand Total")),
    "page": (("ទំព័រ ", "ទំព័រទី"), ("Page ",)),
    "index": (("ល.រ", "ល.រ", "No"), ("No", "No.", "#")),
    "date": (("ធ្វើនៅ", "រាជធានីភ្នំពេញ ថ្ងៃទី", "ថ្ងៃ"), ("Phnom Penh, ", "Done in ", "")),
    "contact": (("ទូរស័ព្ទ៖ ", "Tel: ", "www."), ("Tel: ", "www.", "Email: info@")),
    "kingdom": (("ព្រះរាជាណាចក្រកម្ពុជា",), ("KINGDOM OF CAMBODIA",)),
    "document": (("វិក្កយបត្រ", "បង្កាន់ដៃ", "សេចក្តីជូនដំណឹង", "ពាក្យសុំ"), ("INVOICE", "Tax Invoice", "Receipt")),
    "motto": (("ជាតិ សាសនា ព្រះមហាក្សត្រ",), ("Nation Religion King",)),
}


@dataclass(frozen=True)
class TextPool:
    """Running text in both languages, to be sliced at random offsets."""

    khmer: str
    english: str

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> "TextPool":
        rng = RandomGenerator("layout text")
        khmer = " ".join(corpus.sample_span(rng, True, _SPAN_LENGTH) for _ in range(_SPAN_COUNT))
        english = " ".join(corpus.sample_span(rng, False, _SPAN_LENGTH) for _ in range(_SPAN_COUNT))
        return cls(khmer, english)


class TextSampler:
    """Samples and measures the strings of one page, whose main language is Khmer if `is_khmer`."""

    def __init__(self, rng: RandomGenerator, pool: TextPool, is_khmer: bool) -> None:
        self.rng = rng
        self.pool = pool
        self.is_khmer = is_khmer
        self.khmer_density = rng.uniform(2.7, 4.4)
        self.latin_density = rng.uniform(1.9, 3.0)
        self.has_khmer_digits = is_khmer and rng.bernoulli(0.65)
        self.colon = rng.choice(("៖", "៖", " ៖", ":", " :") if is_khmer else (":", ":", " :"))
        self.period = rng.choice(("។", " ។")) if is_khmer else "."
        self._separator = rng.choice(",,,. ")
        self._latin_probability = rng.choice((0, 0, 0.03, 0.2)) if is_khmer else 0

    def measure_width(self, text: str) -> float:
        return len(text) / (self.khmer_density if _KHMER_LETTER.search(text) else self.latin_density)

    def sample_prose(self, width: float, is_latin: bool = False) -> str:
        """Return running text of about `width`, which starts anywhere in a sentence."""
        is_khmer = self.is_khmer and not is_latin and not self.rng.bernoulli(self._latin_probability)
        source = self.pool.khmer if is_khmer else self.pool.english
        length = max(2, int(width * (self.khmer_density if is_khmer else self.latin_density)))
        start = int(self.rng.random() * max(len(source) - length - 40, 0))
        if not is_khmer or self.rng.bernoulli(0.2):
            start = max(source.find(" ", start, start + 30) + 1, start)
        return source[start : start + length].strip() or "a"

    def sample_phrase(self, width: float, is_latin: bool = False, is_uppercase: bool = False) -> str:
        """Return a capitalized phrase of about `width`, without leading or trailing punctuation."""
        text = self.sample_prose(width, is_latin).strip(' .,:;។៖-"“()' + string.digits + KHMER_DIGITS) or "Aa"
        return text.upper() if is_uppercase else text[0].upper() + text[1:]

    def sample_keyword(self, kind: str) -> str:
        khmer, english = _KEYWORDS[kind]
        return self.rng.choice(khmer if self.is_khmer else english)

    def format_digits(self, value: int | str) -> str:
        return to_khmer_digits(str(value)) if self.has_khmer_digits else str(value)

    def sample_number(self, digit_count: int, template: str = "{}") -> str:
        """Return a number of at most `digit_count` digits, with thousands separators, formatted by `template`."""
        digit_count = max(1, digit_count - self.rng.choice((0, 0, 0, 1, 1, 2)))
        value = f"{int(self.rng.random() * 10**digit_count):,}".replace(",", self._separator)
        return self.format_digits(template.format(value))

    def sample_number_template(self) -> str:
        units = ("{} រៀល", "{} លានរៀល", "{} ៛", "{} នាក់") if self.is_khmer else ("{} kg", "USD {}", "{} pcs")
        return self.rng.choice(("{}",) * 7 + ("{}.50", "{}.50", "{}.25", "${}", "{}%", "-{}", "+${}", "({})", *units))

    def sample_date(self) -> str:
        parts = (f"{self.rng.randint(1, 28):02}", f"{self.rng.randint(1, 12):02}", str(self.rng.randint(1970, 2030)))
        return self.format_digits(self.rng.choice("//.-").join(parts))

    def sample_code(self, length: int) -> str:
        return "".join(self.rng.choices(string.digits * 4 + string.ascii_uppercase, k=length))

    def sample_value(self, max_width: float) -> str:
        """Return the value of a form field."""
        kind = self.rng.random()
        if kind < 0.15:
            return self.sample_date()
        if kind < 0.3:
            return self.sample_code(self.rng.randint(1, 12))
        if kind < 0.45:
            return self.sample_number(self.rng.randint(1, 7), self.sample_number_template())
        return self.sample_phrase(self.rng.log_uniform(0.7, max(max_width, 1)))

    def sample_marker_template(self) -> str:
        """Return a bullet, or a template for `format_marker`."""
        if self.rng.bernoulli(0.45):
            return self.rng.choice(_BULLETS)
        counter = self.rng.choice(("{number}", "{number}", "{number}", "{letter}", "{letter}", "{roman}", "2.{number}"))
        return self.rng.choice(("{}.", "{}.", "{}-", "{})", "({})", "{}/")).format(counter)

    def format_marker(self, template: str, index: int) -> str:
        letters = "កខគឃងចឆជឈញ" if self.is_khmer else "abcdefghij"
        roman = ("i", "ii", "iii", "iv", "v", "vi")[index % 6]
        return self.format_digits(template.format(number=index + 1, letter=letters[index % 10], roman=roman))

    def sample_mrz_row(self, length: int) -> str:
        parts = [self.sample_code(self.rng.randint(4, 16)) + "<" * self.rng.randint(0, 3) for _ in range(2)]
        return "".join(parts).ljust(length, "<")[: length - 1] + self.rng.choice("<<07")
