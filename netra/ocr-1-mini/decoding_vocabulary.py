"""The search's view of a language: tokens, the CTC units that spell them, and which are allowed or usual."""

import itertools
import string
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .ngram_model import NgramModel, encode_unit

__all__ = ["BLANK", "DecodingVocabulary", "AllowlistMask", "Units"]

BLANK = 0
Units = tuple[int, ...]


@dataclass(frozen=True)
class AllowlistMask:
    """`units` is 1 for each CTC class that may be read, and `tokens` is 0 for each such token and otherwise -inf."""

    units: NDArray[np.float32]
    tokens: NDArray[np.float32]


class DecodingVocabulary:
    """CTC classes are the blank, then `num_marks` marks, then the units that begin a cluster."""

    def __init__(
        self,
        tokens: Sequence[str],
        spellings: Sequence[Sequence[int]],
        num_marks: int,
        start: int,
        end: int,
        ngrams: NgramModel | None = None,
    ) -> None:
        self.tokens, self.num_marks, self.bos_token_id, self.eos_token_id, self.ngrams = (
            list(tokens),
            num_marks,
            start,
            end,
            ngrams,
        )
        self.token_units = [tuple(filter(None, row)) for row in spellings]
        self._token_of = {units: token for token, units in enumerate(self.token_units) if units}
        self._unit_text = {units[0]: tokens[token] for units, token in self._token_of.items() if len(units) == 1}
        self._codes = np.array([0, *(encode_unit(text) for _, text in sorted(self._unit_text.items()))], np.uint64)
        self.digits = frozenset(unit for unit, text in self._unit_text.items() if text.isdecimal())
        signs = string.ascii_uppercase + "<.,-/ "
        self.identifier_units = self.digits | {unit for unit, text in self._unit_text.items() if text in signs}
        (self.space,) = self.token_units[self.tokens.index(" ")]
        self.decode_units = lru_cache(maxsize=8192)(self._text)
        self.get_allowlist_mask = lru_cache(maxsize=32)(self._restriction)

    def _text(self, units: Units) -> str:
        return "".join(self._unit_text[unit] for unit in units)

    def group_clusters(self, units: Units) -> list[Units]:
        found: list[Units] = []
        for unit in units:
            if found and self.is_mark(unit):
                found[-1] += (unit,)
            else:
                found.append((unit,))
        return found

    def tokenize(self, units: Units) -> list[int]:
        """One token for each cluster that the vocabulary has, and for the others one for each unit."""
        parts = (
            [part] if part in self._token_of else [(unit,) for unit in part] for part in self.group_clusters(units)
        )
        return [self._token_of[part] for part in itertools.chain.from_iterable(parts)]

    def score_ngrams(self, texts: Sequence[Units]) -> list[float]:
        """Each text's log-probability by the n-grams, which the lexicon must have."""
        assert self.ngrams is not None
        width = max(map(len, texts))
        padded = np.array([text + (BLANK,) * (width - len(text)) for text in texts], np.intp)
        scores: list[float] = self.ngrams.score(self._codes.take(padded)).tolist()
        return scores

    def is_mark(self, unit: int) -> bool:
        return unit <= self.num_marks

    def _restriction(self, allowed: str | None) -> AllowlistMask:
        """Spaces are always read, because the decoder would otherwise have to invent something for each."""
        characters = set("".join(self._unit_text.values()) if allowed is None else allowed)
        if not any(characters.issuperset(text) for text in self._unit_text.values()):
            raise ValueError(f"allowed={allowed!r} has no character that the model can write")
        kept = {unit for unit, text in self._unit_text.items() if characters.issuperset(text) or text == " "}
        units = np.zeros(len(self._unit_text) + 1, np.float32)
        units[[BLANK, *kept]] = 1
        tokens = np.array([0 if s and kept.issuperset(s) else -np.inf for s in self.token_units], np.float32)
        tokens[self.eos_token_id] = 0
        return AllowlistMask(units, tokens)
