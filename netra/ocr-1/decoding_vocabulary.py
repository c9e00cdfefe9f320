"""What decoding knows of a language: tokens, the CTC units that they consist of, allowlists and the n-gram model."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .exceptions import InvalidArgumentError
from .ngram_model import PADDING_CODE, NgramModel, encode_unit

__all__ = ["BLANK", "AllowlistMask", "DecodingVocabulary", "Units"]

BLANK = 0
# A sequence of CTC classes other than the blank.
Units = tuple[int, ...]

# Together with digits, the characters of identifiers, amounts and MRZ lines.
_IDENTIFIER_CHARACTERS = string.ascii_uppercase + "<.,-/ "


@dataclass(frozen=True)
class AllowlistMask:
    """An allowlist of characters, as masks over the outputs of the two heads.

    Attributes:
        units: Multiplies CTC probabilities: 1 for each allowed class, and otherwise 0.
        tokens: Is added to the decoder's log-probabilities: 0 for each allowed token, and otherwise -inf.
    """

    units: NDArray[np.float32]
    tokens: NDArray[np.float32]


class DecodingVocabulary:
    """Maps between decoder tokens, CTC units and text.

    Args:
        tokens: The text of each token, in the order of their ids.
        token_units: The CTC classes of each token, optionally padded with the blank. Special tokens have none.
        num_marks: The CTC classes are the blank, then this many marks, then the units that begin a cluster.
        bos_token_id: The decoder's start token.
        eos_token_id: The decoder's end token.
        ngrams: The language model for joint decoding, if the checkpoint has one.

    Attributes:
        space: The CTC class of the space.
        digits: The CTC classes of the digits of every script.
        identifier_units: The CTC classes of digits, capitals and separators.
        decode_units: Returns the text of a tuple of units. Cached.
        get_allowlist_mask: Returns the `AllowlistMask` for a string of characters, or for all given None. Cached.
    """

    def __init__(
        self,
        tokens: Sequence[str],
        token_units: Sequence[Sequence[int]],
        num_marks: int,
        bos_token_id: int,
        eos_token_id: int,
        ngrams: NgramModel | None = None,
    ) -> None:
        self.tokens = list(tokens)
        self.token_units = [tuple(unit for unit in padded if unit != BLANK) for padded in token_units]
        self.num_marks = num_marks
        self.bos_token_id = bos_token_id
        self.eos_token_id = eos_token_id
        self.ngrams = ngrams

        self._token_by_units = {units: token_id for token_id, units in enumerate(self.token_units) if units}
        self._text_by_unit = {
            units[0]: tokens[token_id] for units, token_id in self._token_by_units.items() if len(units) == 1
        }
        unit_codes = [encode_unit(text) for _, text in sorted(self._text_by_unit.items())]
        self._ngram_codes = np.array([PADDING_CODE, *unit_codes], np.uint64)

        (self.space,) = self.token_units[self.tokens.index(" ")]
        self.digits = frozenset(unit for unit, text in self._text_by_unit.items() if text.isdecimal())
        self.identifier_units = self.digits | {
            unit for unit, text in self._text_by_unit.items() if text in _IDENTIFIER_CHARACTERS
        }
        self.decode_units = lru_cache(maxsize=8192)(self._decode_units)
        self.get_allowlist_mask = lru_cache(maxsize=32)(self._build_allowlist_mask)

    def is_mark(self, unit: int) -> bool:
        """Return whether `unit` continues a cluster."""
        return unit <= self.num_marks

    def group_clusters(self, units: Units) -> list[Units]:
        """Split `units` before each one that is not a mark."""
        clusters: list[Units] = []
        for unit in units:
            if clusters and self.is_mark(unit):
                clusters[-1] += (unit,)
            else:
                clusters.append((unit,))
        return clusters

    def tokenize(self, units: Units) -> list[int]:
        """Return one token id for each cluster in the vocabulary, and one for each unit of any other cluster."""
        token_ids = []
        for cluster in self.group_clusters(units):
            if cluster in self._token_by_units:
                token_ids.append(self._token_by_units[cluster])
            else:
                token_ids.extend(self._token_by_units[(unit,)] for unit in cluster)
        return token_ids

    def score_ngrams(self, sequences: Sequence[Units]) -> list[float]:
        """Return the log-probability of each sequence under `self.ngrams`, which must not be None."""
        assert self.ngrams is not None
        max_length = max(map(len, sequences))
        padded = np.array([units + (BLANK,) * (max_length - len(units)) for units in sequences], np.intp)
        log_probs: list[float] = self.ngrams.score(self._ngram_codes.take(padded)).tolist()
        return log_probs

    def _decode_units(self, units: Units) -> str:
        return "".join(self._text_by_unit[unit] for unit in units)

    def _build_allowlist_mask(self, allowed: str | None) -> AllowlistMask:
        characters = set("".join(self._text_by_unit.values()) if allowed is None else allowed)
        allowed_units = {unit for unit, text in self._text_by_unit.items() if characters.issuperset(text)}
        if not allowed_units:
            raise InvalidArgumentError(f"allowed={allowed!r} has no character that is in the model's vocabulary")
        # The space is always allowed, because the decoder would otherwise have to emit another character for each.
        allowed_units.add(self.space)

        unit_mask = np.zeros(len(self._text_by_unit) + 1, np.float32)
        unit_mask[[BLANK, *allowed_units]] = 1
        token_mask = np.array(
            [0 if units and allowed_units.issuperset(units) else -np.inf for units in self.token_units], np.float32
        )
        token_mask[self.eos_token_id] = 0
        return AllowlistMask(unit_mask, token_mask)
