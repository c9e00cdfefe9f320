"""Joint CTC/attention decoding, as n-best rescoring of the low-confidence segments of the CTC best path.

High-confidence clusters are not rescored, so the attention decoder can neither skip text nor loop. For each
low-confidence segment, CTC prefix beam search lists the n-best hypotheses, and `HypothesisRescorer` rescores them with
the n-gram language model and the attention decoder. docs/joint-decoding.md has the formula.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .decoding_backend import EncodedLine, FloatArray
from .decoding_ctc import AlignedCluster, run_prefix_beam_search
from .decoding_vocabulary import BLANK, DecodingVocabulary, Units
from .ngram_model import ORDER

__all__ = ["Hypothesis", "HypothesisRescorer", "count_common_prefix", "decode_joint", "flatten_clusters"]

# Clusters, each with its probability.
Hypothesis = list[tuple[Units, float]]

# A cluster is rescored if its probability or its spacing confidence is below these thresholds.
_CONFIDENCE_THRESHOLD = 0.94
_SPACING_THRESHOLD = 0.6
# The thresholds for a digit and its neighbors are higher, because a user cannot spot an error in a number.
_DIGIT_CONFIDENCE_THRESHOLD = 0.99
_DIGIT_SPACING_THRESHOLD = 0.95
# In clusters. A longer segment would have too many hypotheses to list.
_MAX_SEGMENT_LENGTH = 3
_MAX_HYPOTHESES = 12

# Weights relative to the CTC log-probability.
_DECODER_WEIGHT = 1.2
_NGRAM_WEIGHT = 0.42
# The n-grams are counted from prose, so they weigh less in a segment of capitals, digits and separators.
_IDENTIFIER_NGRAM_WEIGHT = 0.2
# Added for each unit, to offset the language model's preference for short hypotheses.
_INSERTION_BONUS = 2.5
# In clean print, CTC seldom confuses letters, so a substitution that the language models prefer is likely to correct a
# misprint. CTC gets this extra weight among hypotheses of one length. It falls to 0 over the range of a line's noise.
_CLEAN_SUBSTITUTION_WEIGHT = 4.0
_NOISE_RANGE = (0.01, 0.035)

# The attention decoder rescores the hypotheses that are within this many nats of the best.
_RESCORE_MARGIN = 1.8
# The margin without a language model, for numbers, on which it has little information, and for doubled letters, whose
# probability the CTC head underestimates.
_WIDE_RESCORE_MARGIN = 6.0
_MAX_RESCORED = 6
# The number of clusters after a segment that the attention decoder scores with it.
_LOOKAHEAD_CLUSTERS = 2
# A hypothesis that is less probable than this, relative to the best, does not lower any confidence.
_MIN_RELATIVE_PROBABILITY = 1e-3


def count_common_prefix(first: Sequence[Any], second: Sequence[Any]) -> int:
    """Return the length of the longest common prefix of two sequences."""
    for index, (first_item, second_item) in enumerate(zip(first, second, strict=False)):
        if first_item != second_item:
            return index
    return min(len(first), len(second))


def flatten_clusters(clusters: Iterable[Units]) -> Units:
    """Concatenate the units of `clusters`."""
    return tuple(itertools.chain.from_iterable(clusters))


class HypothesisRescorer:
    """Rescores the n-best hypotheses of the segments of one line.

    It keeps the decoder's key/value cache between calls, so if segments are rescored from left to right, the decoder
    processes most tokens once.
    """

    def __init__(self, line: EncodedLine, vocabulary: DecodingVocabulary) -> None:
        self._line = line
        self._vocabulary = vocabulary
        self._cached_ids: list[int] = []
        self._cache: Any = None

    def rescore(
        self, hypotheses: list[Units], ctc_scores: list[float], left_context: list[Units], right_context: list[Units]
    ) -> list[float]:
        """Combine the CTC, n-gram and attention decoder scores of a segment's hypotheses.

        Args:
            hypotheses: The alternatives for the segment.
            ctc_scores: The CTC log-probability of each.
            left_context: All clusters of the line before the segment.
            right_context: All clusters of the line after the segment.

        Returns:
            A score in nats for each hypothesis. Only the differences between them are meaningful.
        """
        scores = list(ctc_scores)
        if self._vocabulary.ngrams is not None:
            for index, ngram_score in enumerate(self._score_with_ngrams(hypotheses, left_context, right_context)):
                scores[index] += ngram_score

        margin = self._get_rescore_margin(hypotheses)
        ranking = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)[:_MAX_RESCORED]
        best_score = scores[ranking[0]]
        close_indices = [index for index in ranking if best_score - scores[index] < margin]
        if len(close_indices) <= 1:
            return scores

        prefix_ids = self._vocabulary.tokenize(flatten_clusters(left_context))
        candidates = [self._tokenize_with_lookahead(hypotheses[index], right_context) for index in close_indices]
        score_gaps = [best_score - scores[index] for index in close_indices]
        decoder_scores = self._score_with_decoder(prefix_ids, candidates, score_gaps)
        # Offset to be non-negative, so that no rescored hypothesis falls behind one that was not rescored.
        min_decoder_score = min(decoder_scores)
        for index, decoder_score in zip(close_indices, decoder_scores, strict=True):
            scores[index] += decoder_score - min_decoder_score
        return scores

    def _score_with_ngrams(
        self, hypotheses: list[Units], left_context: list[Units], right_context: list[Units]
    ) -> list[float]:
        """Return the weighted n-gram log-probability of each hypothesis in its context, with the insertion bonus."""
        context_length = ORDER - 1
        left_units = flatten_clusters(left_context[-ORDER:])[-context_length:]
        right_units = flatten_clusters(right_context[:ORDER])[:context_length]
        log_probs = self._vocabulary.score_ngrams([left_units + units + right_units for units in hypotheses])
        is_identifier = self._vocabulary.identifier_units.issuperset(itertools.chain(*hypotheses, *right_context[:1]))
        weight = _IDENTIFIER_NGRAM_WEIGHT if is_identifier else _NGRAM_WEIGHT
        return [
            weight * (log_prob + _INSERTION_BONUS * len(units))
            for log_prob, units in zip(log_probs, hypotheses, strict=True)
        ]

    def _get_rescore_margin(self, hypotheses: list[Units]) -> float:
        vocabulary = self._vocabulary
        if vocabulary.ngrams is None or not vocabulary.digits.isdisjoint(itertools.chain(*hypotheses)):
            return _WIDE_RESCORE_MARGIN
        for units in hypotheses:
            for unit, next_unit in itertools.pairwise(units):
                if unit == next_unit and not vocabulary.is_mark(unit):
                    return _WIDE_RESCORE_MARGIN
        return _RESCORE_MARGIN

    def _tokenize_with_lookahead(self, units: Units, right_context: list[Units]) -> list[int]:
        token_ids = self._vocabulary.tokenize(units + flatten_clusters(right_context[:_LOOKAHEAD_CLUSTERS]))
        if len(right_context) < _LOOKAHEAD_CLUSTERS:
            token_ids.append(self._vocabulary.eos_token_id)
        return token_ids

    def _score_with_decoder(
        self, prefix_ids: list[int], candidates: list[list[int]], score_gaps: list[float]
    ) -> list[float]:
        """Score continuations of `prefix_ids` with the attention decoder, in at most two forward passes.

        Args:
            prefix_ids: The tokens before the segment, without the start token.
            candidates: The tokens of each continuation, with the leading hypothesis first.
            score_gaps: How far each candidate trails the leader before this rescoring.

        Returns:
            The weighted log-probability of each candidate, or an upper bound on it if even that bound cannot overtake
            the leader.
        """
        leader = candidates[0]
        log_probs = self._run_leader_pass(prefix_ids, leader)
        # That pass also scores each other candidate up to its first differing token. The rest only lowers its score.
        scores = []
        for candidate in candidates:
            scored_length = min(count_common_prefix(candidate, leader) + 1, len(leader))
            scores.append(_sum_log_probs(log_probs, candidate[:scored_length]))

        unpruned = [index for index in range(1, len(candidates)) if scores[index] - score_gaps[index] > scores[0]]
        if unpruned:
            batch_log_probs = self._run_batched_pass(len(prefix_ids), [candidates[index] for index in unpruned])
            for index, candidate_log_probs in zip(unpruned, batch_log_probs, strict=True):
                scores[index] = _sum_log_probs(candidate_log_probs, candidates[index])
        return scores

    def _run_leader_pass(self, prefix_ids: list[int], leader: list[int]) -> FloatArray:
        """Return the log-probabilities at each position of `leader`, `[length, vocabulary]`, and update the cache."""
        input_ids = [self._vocabulary.bos_token_id, *prefix_ids, *leader[:-1]]
        # The last token before `leader` is never taken from the cache, because its output predicts `leader[0]`.
        cached_length = min(count_common_prefix(input_ids, self._cached_ids), len(prefix_ids))
        cache = self._cache[..., :cached_length, :] if cached_length > 0 else None
        log_probs, self._cache, _ = self._line.decode(np.array([input_ids[cached_length:]]), cache)
        self._cached_ids = input_ids
        return log_probs[0, len(prefix_ids) - cached_length :]

    def _run_batched_pass(self, prefix_length: int, candidates: list[list[int]]) -> FloatArray:
        """Return the log-probabilities at each position of `candidates`, `[batch, max length, vocabulary]`.

        The prefix is that of the last `_run_leader_pass`. The cache is not updated.
        """
        max_length = max(map(len, candidates))
        last_prefix_id = self._cached_ids[prefix_length]
        padding = [self._vocabulary.eos_token_id] * max_length
        input_ids = np.array([[last_prefix_id, *candidate, *padding][:max_length] for candidate in candidates])
        # Indexing repeats the only row, in NumPy and PyTorch alike.
        row_indices = [0] * len(candidates)
        log_probs, _, _ = self._line.decode(input_ids, self._cache[..., :prefix_length, :][row_indices])
        return log_probs


def _sum_log_probs(log_probs: FloatArray, token_ids: list[int]) -> float:
    """Return the attention decoder's weighted log-probability of `token_ids`."""
    return _DECODER_WEIGHT * sum(float(log_probs[position, token_id]) for position, token_id in enumerate(token_ids))


def decode_joint(
    line: EncodedLine, vocabulary: DecodingVocabulary, unit_mask: FloatArray, best_path: list[AlignedCluster]
) -> Hypothesis:
    """Replace each low-confidence segment of `best_path` with its best hypothesis after rescoring.

    Args:
        line: The encoded line.
        vocabulary: The tokens, the CTC units and the optional n-gram language model.
        unit_mask: 1 for each CTC class that may be emitted, and otherwise 0.
        best_path: The result of `decode_best_path` for `line`.

    Returns:
        The clusters of the line, each with its probability.
    """
    rescorer = HypothesisRescorer(line, vocabulary)
    substitution_weight = _compute_substitution_weight(best_path)
    clusters = [cluster.units for cluster in best_path]
    probabilities = [cluster.probability for cluster in best_path]
    previous_end = 0
    end_frame = 0
    for start, end in _find_low_confidence_segments(best_path, vocabulary):
        # 1. Find the frames between the segment's neighbors. Adjacent segments must not share frames.
        if start > previous_end:
            start_frame = best_path[start - 1].last_frame + 1
            previous_class = best_path[start - 1].units[-1]
        else:
            start_frame = end_frame
            previous_class = BLANK
        if end < len(best_path):
            end_frame = best_path[end].first_frame
            next_class = best_path[end].units[0]
        else:
            end_frame = len(line.ctc_probabilities)
            next_class = BLANK
        previous_end = end

        # 2. List the n-best hypotheses for those frames.
        frames = line.ctc_probabilities[start_frame:end_frame] * unit_mask
        ctc_probabilities = run_prefix_beam_search(frames, previous_class, next_class)
        n_best = sorted(ctc_probabilities, key=ctc_probabilities.__getitem__, reverse=True)[:_MAX_HYPOTHESES]
        # Segments are replaced from left to right, so all later clusters have shifted by the same offset.
        offset = len(clusters) - len(best_path)
        output_start = start + offset
        output_end = end + offset
        if n_best == [flatten_clusters(clusters[output_start:output_end])]:
            continue

        # 3. Rescore them. A hypothesis may begin with a mark, so each includes the cluster before the segment.
        rescored_start = max(output_start - 1, 0)
        leading_units = flatten_clusters(clusters[rescored_start:output_start])
        hypotheses = [leading_units + units for units in n_best]
        ctc_scores = [math.log(ctc_probabilities[units]) for units in n_best]
        scores = rescorer.rescore(hypotheses, ctc_scores, clusters[:rescored_start], clusters[output_end:])
        for index, cost in enumerate(_compute_substitution_costs(hypotheses, ctc_scores, vocabulary.space)):
            scores[index] -= substitution_weight * cost

        # 4. Replace the segment with the best one.
        clustered_hypotheses = [vocabulary.group_clusters(units) for units in hypotheses]
        best_clusters, posteriors = _select_best_hypothesis(clustered_hypotheses, scores)
        if output_start > 0:
            posteriors[0] *= probabilities[rescored_start]
        clusters[rescored_start:output_end] = best_clusters
        probabilities[rescored_start:output_end] = posteriors
    return list(zip(clusters, probabilities, strict=True))


def _compute_substitution_weight(best_path: list[AlignedCluster]) -> float:
    """Return CTC's extra weight. The noise is the clusters' mean error probability, except the highest one."""
    error_probabilities = sorted(1 - cluster.probability for cluster in best_path)[:-1]
    noise = sum(error_probabilities) / max(len(error_probabilities), 1)
    return float(np.interp(noise, _NOISE_RANGE, (_CLEAN_SUBSTITUTION_WEIGHT, 0)))


def _compute_substitution_costs(hypotheses: list[Units], ctc_scores: list[float], space: int) -> list[float]:
    """Return how far each hypothesis trails the best one of its length under CTC. Spaces are ignored.

    `ctc_scores` is in descending order.
    """
    spellings = [tuple(unit for unit in units if unit != space) for units in hypotheses]
    score_by_length: dict[int, float] = {}
    score_by_spelling: dict[Units, float] = {}
    for spelling, score in zip(spellings, ctc_scores, strict=True):
        score_by_length.setdefault(len(spelling), score)
        score_by_spelling.setdefault(spelling, score)
    return [score_by_length[len(spelling)] - score_by_spelling[spelling] for spelling in spellings]


def _find_low_confidence_segments(
    best_path: list[AlignedCluster], vocabulary: DecodingVocabulary
) -> Iterator[tuple[int, int]]:
    """Yield the start and the exclusive end of each range of clusters to rescore, from left to right."""
    digit_indices = [index for index, cluster in enumerate(best_path) if cluster.units[0] in vocabulary.digits]
    near_digit_indices = {index + offset for index in digit_indices for offset in (-1, 0, 1)}
    checks = []
    for index, cluster in enumerate(best_path):
        if index in near_digit_indices:
            is_text_confident = cluster.probability >= _DIGIT_CONFIDENCE_THRESHOLD
            is_spacing_confident = cluster.spacing_confidence >= _DIGIT_SPACING_THRESHOLD
        else:
            is_text_confident = cluster.probability >= _CONFIDENCE_THRESHOLD
            is_spacing_confident = cluster.spacing_confidence >= _SPACING_THRESHOLD
        checks.append((is_text_confident, is_spacing_confident))

    # Uncertain text and uncertain spacing form separate segments, so that the hypotheses of one do not crowd those of
    # the other out of the n-best list.
    run_start = 0
    for (is_text_confident, is_spacing_confident), run in itertools.groupby(checks):
        run_length = len(list(run))
        if not (is_text_confident and is_spacing_confident):
            segment_count = math.ceil(run_length / _MAX_SEGMENT_LENGTH)
            boundaries = [run_start + run_length * index // segment_count for index in range(segment_count + 1)]
            yield from itertools.pairwise(boundaries)
        run_start += run_length


def _select_best_hypothesis(hypotheses: list[list[Units]], scores: list[float]) -> tuple[list[Units], list[float]]:
    """Return the clusters of the best hypothesis, and the posterior probability of each.

    The softmax probability of every other hypothesis is subtracted from the clusters in which it differs.
    """
    best_score = max(scores)
    best = hypotheses[scores.index(best_score)]
    if not best:
        return [], []
    relative_probabilities = [math.exp(score - best_score) for score in scores]
    total = sum(relative_probabilities)
    posteriors = [1.0] * len(best)
    for hypothesis, relative_probability in zip(hypotheses, relative_probabilities, strict=True):
        if hypothesis is not best and relative_probability > _MIN_RELATIVE_PROBABILITY:
            for index in _find_differing_clusters(best, hypothesis):
                posteriors[index] -= relative_probability / total
    return best, posteriors


def _find_differing_clusters(best: list[Units], other: list[Units]) -> Sequence[int]:
    """Return the indices of `best` outside its common prefix and suffix with `other`.

    If `other` only inserts clusters, return the index of the cluster before the insertion, or else 0.
    """
    start = count_common_prefix(best, other)
    end = len(best) - count_common_prefix(best[start:][::-1], other[start:][::-1])
    if start < end:
        return range(start, end)
    return [max(start - 1, 0)]
