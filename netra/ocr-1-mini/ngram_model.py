"""A hashed, quantized n-gram language model over CTC units, for rescoring hypotheses in joint decoding."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

__all__ = ["ORDER", "PADDING_CODE", "UNKNOWN_LOG_PROB", "Codes", "NgramModel", "encode_unit", "hash_ngrams"]

# Unit codes from `encode_unit`, or n-gram hashes.
Codes = NDArray[np.uint64]

# Checkpoints store the hash table, so none of these constants may change without a migration.
ORDER = 8
PADDING_CODE = 0
# The log-probability of a unit that has no entry in the table.
UNKNOWN_LOG_PROB = -7.0
_CODE_POINT_BITS = 21
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# The low bits of a multiplicative hash are poorly mixed.
_DISCARDED_HASH_BITS = np.uint64(17)
_FINGERPRINT_BITS = 23
_FINGERPRINT_MASK = (1 << _FINGERPRINT_BITS) - 1
_PROBE_INDICES = np.arange(4)[:, None]
# A weight is stored as a signed byte, in steps of this many nats.
_QUANTIZATION_STEP = 0.1
_WEIGHT_BITS = 8
_WEIGHT_MASK = (1 << _WEIGHT_BITS) - 1
_MAX_QUANTIZED_WEIGHT = 127

# A new table has more than this many slots per 100 entries.
_MIN_SLOTS_PER_100_ENTRIES = 140


def encode_unit(unit: str) -> int:
    """Return a unit's code, which is independent of the vocabulary.

    The digits of a script share the code of its zero, so no number is more probable than another of the same length.
    """
    code_point = ord(unit[-1])
    if unit.isdecimal():
        code_point -= int(unit)
    # The length distinguishes a subscript, which is a coeng and a letter, from that letter.
    return code_point + ((len(unit) - 1) << _CODE_POINT_BITS)


def hash_ngrams(codes: Codes) -> Iterator[Codes]:
    """For each n from 1 to `ORDER`, yield the hashes of the n-grams along the last axis, ordered by start index."""
    hashes = codes * _HASH_MULTIPLIER
    yield hashes
    for offset in range(1, ORDER):
        hashes = (hashes[..., :-1] + codes[..., offset:]) * _HASH_MULTIPLIER
        yield hashes


@lru_cache(maxsize=64)
def _build_hash_matrix(length: int) -> Codes:
    """The hash is linear, so one product with this matrix hashes all n-grams of a sequence of `length` codes."""
    return np.concatenate(list(hash_ngrams(np.eye(length, dtype=np.uint64))), axis=1)


def _compute_slots(hashes: Codes, table_size: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the fingerprint of each hash, and its candidate slots by double hashing, `[probes, hashes]`."""
    bits = (hashes >> _DISCARDED_HASH_BITS).view(np.int64)
    fingerprints = bits & _FINGERPRINT_MASK
    first_slots = bits >> _FINGERPRINT_BITS
    odd_strides = fingerprints | 1
    return fingerprints, (first_slots + _PROBE_INDICES * odd_strides) & (table_size - 1)


@dataclass(frozen=True)
class NgramModel:
    """A back-off model with one weight per n-gram, so that the log-probability of a sequence is a plain sum.

    The weight of an n-gram is what it adds to the log-probability of its last unit, minus the cost of backing off from
    it at the next unit.

    Attributes:
        table: An open-addressing hash table whose size is a power of two. A slot has a signed, quantized weight in its
            low byte and a fingerprint above it. An empty slot is 0.
    """

    table: NDArray[np.int32]

    @classmethod
    def from_weights(cls, hashes: Codes, weights: NDArray[np.float64]) -> "NgramModel":
        """Build the table. The few n-grams that find no free slot are dropped, so pass the most frequent first."""
        quantized = np.rint(weights / _QUANTIZATION_STEP)
        quantized_weights = np.clip(quantized, -_MAX_QUANTIZED_WEIGHT, _MAX_QUANTIZED_WEIGHT).astype(np.int64)
        pending = np.flatnonzero(quantized_weights)
        min_slot_count = len(pending) * _MIN_SLOTS_PER_100_ENTRIES // 100
        table = np.zeros(1 << min_slot_count.bit_length(), np.int32)
        fingerprints, candidate_slots = _compute_slots(hashes, len(table))
        entries = (fingerprints << _WEIGHT_BITS) | (quantized_weights & _WEIGHT_MASK)
        for slots in candidate_slots:
            # Of the pending n-grams that probe the same slot, the first takes it if it is free.
            probed_slots, first_indices = np.unique(slots[pending], return_index=True)
            inserted_indices = first_indices[table[probed_slots] == 0]
            inserted = pending[inserted_indices]
            table[slots[inserted]] = entries[inserted]
            pending = np.delete(pending, inserted_indices)
        return cls(table)

    def score(self, sequences: Codes) -> NDArray[np.float64]:
        """Return the log-probability of each row of `sequences`, which are padded with `PADDING_CODE`."""
        sequence_count, length = sequences.shape
        hashes = (sequences @ _build_hash_matrix(length)).ravel()
        fingerprints, candidate_slots = _compute_slots(hashes, len(self.table))
        entries = self.table.take(candidate_slots)
        is_match = (entries >> _WEIGHT_BITS) == fingerprints
        weights = np.where(is_match, entries.astype(np.int8), 0)
        weight_sums = weights.reshape(len(candidate_slots), sequence_count, -1).sum(axis=(0, 2))
        unit_counts = (sequences != PADDING_CODE).sum(axis=1)
        log_probs: NDArray[np.float64] = _QUANTIZATION_STEP * weight_sums + UNKNOWN_LOG_PROB * unit_counts
        return log_probs
