"""Joint CTC and attention decoding.

The CTC text is the draft, so nothing is skipped or looped, and what it is sure of stands. At each doubtful stretch, a
`HypothesisRescorer` chooses among the CTC head's likeliest readings.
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

__all__ = ["HypothesisRescorer", "Hypothesis", "count_common_prefix", "flatten_clusters", "decode_joint"]

# Weights beside the CTC head's log-probability. The bonus for each unit offsets what the n-grams charge for it.
_NGRAM_WEIGHT, _UNIT_BONUS, _DECODER_WEIGHT = 0.42, 2.5, 1.2
# The n-grams are counted from prose, so they have less say in a stretch of capitals, digits and separators.
_NGRAM_WEIGHT_IN_CODES = 0.2
# The decoder is asked about readings that are within this many nats of the best. It is asked more where there are no
# n-grams, about numbers, of which they know little, and about doubled letters, which the CTC head underrates.
_CLOSE, _CLOSE_ALONE = 1.8, 6.0
_MOST_CONTENDERS = 6
# How many clusters after a stretch the decoder scores with it.
_LOOKAHEAD = 2


def count_common_prefix(one: Sequence[Any], other: Sequence[Any]) -> int:
    """How many items the two begin with alike."""
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def flatten_clusters(clusters: Iterable[Units]) -> Units:
    return tuple(itertools.chain.from_iterable(clusters))


class HypothesisRescorer:
    """It is asked from left to right, so the decoder sees most tokens once."""

    def __init__(self, line: EncodedLine, lexicon: DecodingVocabulary) -> None:
        self._line, self._lexicon = line, lexicon
        self._fed: list[int] = []
        self._past: Any = None

    def rescore(self, rivals: list[Units], ctc: list[float], before: list[Units], after: list[Units]) -> list[float]:
        """A score for each of `rivals`, given its CTC log-probability and the clusters on either side."""
        scores, close = list(ctc), _CLOSE_ALONE
        if self._lexicon.ngrams is not None:
            left, right = flatten_clusters(before[-ORDER:])[1 - ORDER :], flatten_clusters(after[:ORDER])[: ORDER - 1]
            usualness = self._lexicon.score_ngrams([left + units + right for units in rivals])
            in_code = self._lexicon.identifier_units.issuperset(itertools.chain(*rivals, *after[:1]))
            weight = _NGRAM_WEIGHT_IN_CODES if in_code else _NGRAM_WEIGHT
            for index, units in enumerate(rivals):
                scores[index] += weight * (usualness[index] + _UNIT_BONUS * len(units))
            doubled = any(a == b > self._lexicon.num_marks for units in rivals for a, b in itertools.pairwise(units))
            close = _CLOSE_ALONE if doubled or self._lexicon.digits.intersection(itertools.chain(*rivals)) else _CLOSE
        ranked = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)[:_MOST_CONTENDERS]
        behind = {index: gap for index in ranked if (gap := scores[ranked[0]] - scores[index]) < close}
        if len(behind) > 1:
            following, end = (
                flatten_clusters(after[:_LOOKAHEAD]),
                [self._lexicon.eos_token_id] * (len(after) < _LOOKAHEAD),
            )
            rows = [self._lexicon.tokenize(rivals[index] + following) + end for index in behind]
            opinions = self._decode(self._lexicon.tokenize(flatten_clusters(before)), rows, list(behind.values()))
            for index, opinion in zip(behind, opinions, strict=True):
                scores[index] += opinion - min(opinions)
        return scores

    def _decode(self, before: list[int], rows: list[list[int]], behind: list[float]) -> list[float]:
        """The decoder's weighted log-probability of each row, or a bound on it for one that cannot catch the first."""
        first, fed = rows[0], [self._lexicon.bos_token_id, *before, *rows[0][:-1]]
        kept = min(count_common_prefix(fed, self._fed), len(before))
        past = self._past[..., :kept, :] if kept else None
        scores, self._past, _ = self._line.decode(np.array([fed[kept:]]), past)
        self._fed, scores = fed, scores[0, len(before) - kept :]
        # This pass scores each other row as far as its first token of its own, and the rest can only cost it more.
        known = [row[: min(count_common_prefix(row, first) + 1, len(first))] for row in rows]
        opinions = [_total(scores, row) for row in known]
        hopeful = [i for i in range(1, len(rows)) if opinions[i] - behind[i] > opinions[0]]
        if hopeful:
            width = max(len(rows[i]) for i in hopeful)
            ids = np.array(
                [[fed[len(before)], *rows[i], *[self._lexicon.eos_token_id] * width][:width] for i in hopeful]
            )
            again, _, _ = self._line.decode(ids, self._past[..., : len(before), :][[0] * len(hopeful)])
            for index, row_scores in zip(hopeful, again, strict=True):
                opinions[index] = _total(row_scores, rows[index])
        return opinions


def _total(scores: Any, tokens: list[int]) -> float:
    return _DECODER_WEIGHT * sum(float(scores[place, token]) for place, token in enumerate(tokens))


# Clusters, each with its probability.
Hypothesis = list[tuple[Units, float]]

# A cluster and its spacing stand at these probabilities. No reader can spot a slip in a number, so those need more.
_SURE, _SURE_BY_DIGITS = (0.94, 0.6), (0.99, 0.95)
# In clusters. The readings of a longer stretch would be too many to list.
_LONGEST_STRETCH = 3
_MOST_RIVALS = 12


def decode_joint(
    line: EncodedLine, lexicon: DecodingVocabulary, allowed: FloatArray, draft: list[AlignedCluster]
) -> Hypothesis:
    judge, probabilities = HypothesisRescorer(line, lexicon), line.ctc_probabilities
    # Stretches are settled from left to right, so the draft's clusters from `end` on are still the last in these.
    clusters, chances = [span.units for span in draft], [span.probability for span in draft]
    done, column = 0, 0
    for start, end in _doubtful_stretches(draft, lexicon):
        first, before = (
            (draft[start - 1].last_frame + 1, draft[start - 1].units[-1]) if start > done else (column, BLANK)
        )
        column, after = (
            (draft[end].first_frame, draft[end].units[0]) if end < len(draft) else (len(probabilities), BLANK)
        )
        found, done = run_prefix_beam_search(probabilities[first:column] * allowed, before, after), end
        likeliest = sorted(found, key=found.__getitem__, reverse=True)[:_MOST_RIVALS]
        low, high = (place + len(clusters) - len(draft) for place in (start, end))
        if likeliest == [flatten_clusters(clusters[low:high])]:
            continue
        # A reading may begin with a mark, so the cluster before is decided again with the stretch.
        opening = max(low - 1, 0)
        rivals = [flatten_clusters(clusters[opening:low]) + units for units in likeliest]
        scores = judge.rescore(
            rivals, [math.log(found[units]) for units in likeliest], clusters[:opening], clusters[high:]
        )
        best, shares = _settle([lexicon.group_clusters(units) for units in rivals], scores)
        if low:
            shares[0] *= chances[opening]
        clusters[opening:high], chances[opening:high] = best, shares
    return list(zip(clusters, chances, strict=True))


def _doubtful_stretches(draft: list[AlignedCluster], lexicon: DecodingVocabulary) -> Iterator[tuple[int, int]]:
    digits = [False, *(span.units[0] in lexicon.digits for span in draft), False]
    bars = (_SURE_BY_DIGITS if any(digits[index : index + 3]) else _SURE for index in range(len(draft)))
    # The two kinds of doubt make stretches of their own, so that the readings of one do not crowd out the other's.
    standing = (
        (span.probability >= bar[0], span.spacing_confidence >= bar[1]) for span, bar in zip(draft, bars, strict=True)
    )
    start = 0
    for sure, spans in itertools.groupby(standing):
        length = len(list(spans))
        parts = 0 if all(sure) else -(-length // _LONGEST_STRETCH)
        yield from ((start + length * part // parts, start + length * (part + 1) // parts) for part in range(parts))
        start += length


def _settle(rivals: list[list[Units]], scores: list[float]) -> tuple[list[Units], list[float]]:
    """The best of `rivals`, and its clusters' probabilities. Each other takes its share from those that it lacks."""
    top = max(scores)
    best, weights = rivals[scores.index(top)], [math.exp(score - top) for score in scores]
    chances, total = [1.0] * len(best), sum(weights)
    for rival, weight in zip(rivals, weights, strict=True):
        if best and rival is not best and weight > 1e-3:
            start = count_common_prefix(best, rival)
            end = len(best) - count_common_prefix(best[start:][::-1], rival[start:][::-1])
            for index in range(start, end) or [max(start - 1, 0)]:
                chances[index] -= weight / total
    return best, chances
