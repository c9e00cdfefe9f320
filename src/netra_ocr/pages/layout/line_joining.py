"""Join soft-wrapped rows, and remove the hyphens that only served to break a word."""

import re
from collections.abc import Iterable
from functools import cache

import numpy as np

from netra_ocr import checkpoint_path
from netra_ocr.processing.ngram_model import NgramModel, encode_unit
from netra_ocr.recognition.manifest import NGRAMS_FILENAME, ONNX_SUBDIRECTORY

__all__ = ["collect_words", "join_wrapped_rows"]

_KHMER_LETTER = re.compile("[\u1780-\u17d3\u17dd]")
# The halves of a broken word. A token with a digit, a slash, an inner period or another hyphen does not match.
_WORD_START = re.compile(r"[(\[\"“‘']*([A-Za-zÀ-ÿ]{2,20})-")
_WORD_END = re.compile(r"([A-Za-zÀ-ÿ]{2,20})(?:['’]s)?[.,;:!?)\]\"”’']*(?:[–—]\S*)?")
_WORD = re.compile(r"[a-zà-ÿ]+(?:-[a-zà-ÿ]+)*")
_CONJUNCTIONS = frozenset({"and", "or"})
# In nats: how much more probable the joined word must be than its halves as two words, or as a compound.
_MIN_LOG_ODDS = 4.0
# Shorter words in capitals are taken for the parts of a code.
_MIN_UPPERCASE_LENGTH = 8


def collect_words(texts: Iterable[str]) -> frozenset[str]:
    """Return the lowercase Latin words of a page, with each hyphenated compound as one word."""
    return frozenset(word for text in texts for word in _WORD.findall(text.lower()))


def join_wrapped_rows(rows: Iterable[str], page_words: frozenset[str] = frozenset()) -> str:
    """Join the rows of one logical line. Khmer wraps without a space, and so does a word at its hyphen.

    Args:
        rows: The text of each visual row.
        page_words: The result of `collect_words`. A word that occurs there is spelled the same way at a line break.
    """
    parts: list[str] = []
    for row in filter(None, rows):
        if parts:
            parts[-1] = _prepare_for_joining(parts[-1], row, page_words)
        parts.append(row)
    return "".join(parts)


def _prepare_for_joining(row: str, next_row: str, page_words: frozenset[str]) -> str:
    """Return `row` with a trailing space, without its trailing hyphen, or unchanged."""
    if _KHMER_LETTER.match(row[-1]) and _KHMER_LETTER.match(next_row):
        return row
    last_token = row.rpartition(" ")[2]
    if not last_token.endswith("-") or last_token == "-":
        return row + " "
    start = _WORD_START.fullmatch(last_token)
    end = _WORD_END.fullmatch(next_row.partition(" ")[0])
    if start is None or end is None:
        return row
    if _is_broken_word(start[1], end[1], page_words):
        return row[:-1]
    # A hyphen before a conjunction is suspended, as in "pre- and post-war".
    return row + " " if end[1] in _CONJUNCTIONS else row


def _is_broken_word(start: str, end: str, page_words: frozenset[str]) -> bool:
    word = start + end
    if word.isupper() and len(word) >= _MIN_UPPERCASE_LENGTH:
        start = start.lower()
        end = end.lower()
    if not (start[1:] + end).islower():
        return False
    if f"{start}-{end}".lower() in page_words:
        return False
    if word.lower() in page_words:
        return True
    return _score_text(start + end) > max(_score_text(f"{start} {end}"), _score_text(f"{start}-{end}")) + _MIN_LOG_ODDS


def _score_text(text: str) -> float:
    """Return the log-probability of `text` between two spaces."""
    codes = np.array([[encode_unit(character) for character in f" {text} "]], np.uint64)
    return float(_load_language_model().score(codes)[0])


@cache
def _load_language_model() -> NgramModel:
    """Load the bundled recognizer's character n-gram model. A user's own recognizer need not have one."""
    return NgramModel(np.load(checkpoint_path("ocr-1-mini") / ONNX_SUBDIRECTORY / NGRAMS_FILENAME, mmap_mode="r"))
