"""Estimation of the n-gram language model that a checkpoint stores for joint decoding."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from netra_ocr.modeling_netra import NetraForTextRecognition
from netra_ocr.processing.ngram_model import UNKNOWN_LOG_PROB, Codes, NgramModel, encode_unit, hash_ngrams
from netra_ocr.synthesis.corpus import Corpus
from netra_ocr.synthesis.rng import RandomGenerator
from netra_ocr.synthesis.text_sampling import sample_text
from netra_ocr.tokenization.clusters import REPLACEMENT_CHARACTER, split_units

__all__ = ["add_ngrams", "count_ngrams"]

_FloatArray = NDArray[np.float64]
_IndexArray = NDArray[np.intp]

_DISCOUNT = 0.9
# A pseudo-count that is added to every context and distributed like the lower-order model.
_PRIOR_COUNT = 1.0
# An n-gram is pruned unless it raises the log-likelihood of the training text by this many nats.
_PRUNING_THRESHOLD = 6.0
_MIN_BACKOFF_WEIGHT = 1e-3
_EPSILON = 1e-9
# Text types that a corpus lacks. One is generated for every `_LINES_PER_FIELD` corpus lines.
_FIELD_TYPES = ("digits", "date", "money", "id", "passport", "field")
_LINES_PER_FIELD = 12
_SEPARATOR = "\0"
_SEPARATOR_CODE = 0
_DIGITS_PER_SCRIPT = 10
# A corpus hardly contains these characters, so counting them would make the model veto them. As in a class-based
# model, each shares the n-grams of a frequent character, the key, that occurs in the same contexts.
_VARIANTS_BY_BASE = {
    "a": "àâáäãå",
    "c": "ç",
    "e": "éèêëœ",
    "i": "îïí",
    "m": "µ",
    "n": "ñ",
    "o": "ôóöø",
    "s": "ß",
    "u": "ùûüú",
    "A": "ÀÄ",
    "C": "Ç",
    "E": "ÉÈ",
    "O": "Ö",
    "U": "Ü",
    "0": "¼½¾⁰¹²³⁴⁵⁶⁷⁸⁹",
    "%": "¢",
    "$": "฿",
    "<": "≤",
    ">": "≥",
    ",": "™",
    "-": "✓☐☑→" + REPLACEMENT_CHARACTER,
}
_VARIANT_TO_BASE = {ord(variant): base for base, variants in _VARIANTS_BY_BASE.items() for variant in variants}
# Variants share the n-grams up to this order, which bounds the size of the table.
_MAX_SHARED_ORDER = 3
# The log-probability of a variant, given its class. Without it, a speck above a letter could become an accent.
_VARIANT_LOG_PROB = -1.5


class _WeightTerms(NamedTuple):
    """Additive terms of n-gram weights, as parallel arrays. The terms of the same n-gram are summed."""

    # `[count, n]`.
    ngrams: Codes
    # What each occurrence of the n-gram adds to the log-probability of a text.
    weights: _FloatArray
    # The n-gram's frequency, which is its priority in the hash table.
    counts: NDArray[Any]
    # The order of the lowest-order model that has these terms.
    order: int

    def compute_hashes(self) -> Codes:
        return list(hash_ngrams(self.ngrams))[self.ngrams.shape[1] - 1][:, 0]


def add_ngrams(model: NetraForTextRecognition, corpus: Corpus) -> None:
    """Estimate a language model from the distinct lines of `corpus` and generated fields, and store it in `model`."""
    lines = list(dict.fromkeys([*corpus.iter_lines(khmer=True), *corpus.iter_lines(khmer=False)]))
    rng = RandomGenerator("n-grams")
    fields = [sample_text(rng, corpus, rng.choice(_FIELD_TYPES)) for _ in range(len(lines) // _LINES_PER_FIELD)]
    model.set_ngrams(torch.from_numpy(count_ngrams(lines + fields).table))


def count_ngrams(texts: Iterable[str]) -> NgramModel:
    """Estimate a pruned backoff model of CTC units, with absolute discounting."""
    units = [unit for text in texts for unit in (*split_units(text.translate(_VARIANT_TO_BASE)), _SEPARATOR)]
    code_by_unit = {unit: encode_unit(unit) for unit in set(units)}
    codes = np.fromiter(map(code_by_unit.__getitem__, units), np.uint64, len(units))

    # The ten digits of a script share one code, so each gets a tenth of that code's probability.
    digit_terms = _get_class_terms(filter(str.isdecimal, code_by_unit), -np.log(_DIGITS_PER_SCRIPT))
    terms = [digit_terms, *_estimate_weights(codes)]
    terms += [copy for term in terms if term.order <= _MAX_SHARED_ORDER for copy in _copy_to_variants(term)]
    terms.append(_get_class_terms([chr(variant) for variant in _VARIANT_TO_BASE], _VARIANT_LOG_PROB))
    hashes, ngram_indices = np.unique(np.concatenate([term.compute_hashes() for term in terms]), return_inverse=True)
    weights = np.bincount(ngram_indices, np.concatenate([term.weights for term in terms])).astype(np.float64)
    counts = np.bincount(ngram_indices, np.concatenate([term.counts for term in terms]))
    by_frequency = np.argsort(-counts, kind="stable")
    return NgramModel.from_weights(hashes[by_frequency], weights[by_frequency])


def _get_class_terms(units: Iterable[str], log_prob: float) -> _WeightTerms:
    """Return unigram terms that add `log_prob`, the log-probability of a unit given its class, to each of `units`."""
    codes = np.array(sorted(set(map(encode_unit, units))), np.uint64)
    return _WeightTerms(codes[:, None], np.full(len(codes), log_prob), counts=np.zeros(len(codes)), order=1)


def _copy_to_variants(terms: _WeightTerms) -> Iterator[_WeightTerms]:
    """Yield copies of `terms` in which one base character of each n-gram is replaced with one of its variants."""
    for variant, base in _VARIANT_TO_BASE.items():
        rows, columns = np.nonzero(terms.ngrams == encode_unit(base))
        ngrams = terms.ngrams[rows]
        ngrams[np.arange(len(rows)), columns] = encode_unit(chr(variant))
        # In the hash table, every counted n-gram has priority over a copy.
        yield _WeightTerms(ngrams, terms.weights[rows], np.zeros(len(rows)), terms.order)


def _estimate_weights(codes: Codes) -> Iterator[_WeightTerms]:
    """Grow the model one order at a time, and yield the terms of each order's n-grams and contexts.

    A retained n-gram's term replaces the backed-off probability of its last unit with its own. A context's term is
    its log backoff weight. The sum over all n-grams of a text is then the text's log-probability.
    """
    is_unit = codes != _SEPARATOR_CODE
    # These three describe the n-gram of the current order that ends at each position of `codes`: whether it lies
    # within one text, its last unit's probability under the orders so far, and its context's index in `context_ngrams`.
    is_within_text = is_unit
    position_probabilities = np.full(len(codes), np.exp(UNKNOWN_LOG_PROB))
    position_contexts = np.zeros(len(codes), np.intp)
    # The distinct n-grams of the previous order. Unigrams all have the empty context, with index 0.
    context_ngrams = np.zeros((1, 0), np.uint64)

    for context_length, hashes_by_start in enumerate(hash_ngrams(codes)):
        order = context_length + 1
        is_unigram = order == 1
        end_positions = np.flatnonzero(is_within_text)
        _, first_occurrences, ngram_indices, counts = np.unique(
            hashes_by_start[end_positions - context_length], return_index=True, return_inverse=True, return_counts=True
        )
        # One element for each distinct n-gram.
        first_end_positions = end_positions[first_occurrences]
        ngrams = codes[first_end_positions[:, None] + np.arange(-context_length, 1)]
        contexts = position_contexts[first_end_positions]
        lower_order_probabilities = position_probabilities[first_end_positions]

        context_counts = np.bincount(contexts, counts) + _PRIOR_COUNT
        probabilities = _interpolate_probabilities(counts, contexts, context_counts, lower_order_probabilities)
        if is_unigram:
            # A unit that occurs is never less probable than an unknown one.
            probabilities = np.maximum(probabilities, lower_order_probabilities)
        probability_ratios = probabilities / lower_order_probabilities
        is_retained = counts * np.log(probability_ratios) > _PRUNING_THRESHOLD

        if is_unigram:
            backoff_weights = np.ones(1)
        else:
            backoff_weights = _compute_backoff_weights(contexts, is_retained, probabilities, lower_order_probabilities)
        weights = np.log(probability_ratios / backoff_weights[contexts])
        yield _WeightTerms(ngrams[is_retained], weights[is_retained], counts[is_retained], order)
        if not is_unigram:
            discounted = np.flatnonzero(backoff_weights < 1)
            yield _WeightTerms(
                context_ngrams[discounted], np.log(backoff_weights[discounted]), context_counts[discounted], order
            )

        # Each n-gram becomes the context of the (n + 1)-gram that ends one position later.
        backed_off_probabilities = lower_order_probabilities * backoff_weights[contexts]
        pruned_model_probabilities = np.where(is_retained, probabilities, backed_off_probabilities)
        position_probabilities[end_positions] = pruned_model_probabilities[ngram_indices]
        position_contexts[end_positions + 1] = ngram_indices
        context_ngrams = ngrams
        is_within_text = np.append(False, is_within_text[:-1]) & is_unit


def _interpolate_probabilities(
    counts: _IndexArray, contexts: _IndexArray, context_counts: NDArray[Any], lower_order_probabilities: _FloatArray
) -> _FloatArray:
    """Return P(last unit | context) for each n-gram, by interpolated absolute discounting."""
    continuation_counts = np.bincount(contexts)
    reserved_counts = _DISCOUNT * continuation_counts[contexts] + _PRIOR_COUNT
    smoothed_counts = counts - _DISCOUNT + reserved_counts * lower_order_probabilities
    probabilities: _FloatArray = smoothed_counts / context_counts[contexts]
    return probabilities


def _compute_backoff_weights(
    contexts: _IndexArray,
    is_retained: NDArray[np.bool_],
    probabilities: _FloatArray,
    lower_order_probabilities: _FloatArray,
) -> _FloatArray:
    """Return each context's backoff weight, which gives the other units the mass that its retained n-grams leave."""
    backoff_mass = 1 - np.bincount(contexts, np.where(is_retained, probabilities, 0.0))
    lower_order_mass = 1 - np.bincount(contexts, np.where(is_retained, lower_order_probabilities, 0.0))
    backoff_weights: _FloatArray = np.clip(
        backoff_mass / np.maximum(lower_order_mass, _EPSILON), _MIN_BACKOFF_WEIGHT, 1
    )
    return backoff_weights
