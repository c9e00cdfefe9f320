"""CTC decoding: the best path of a line with its confidences, and prefix beam search over a few frames."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .decoding_backend import FloatArray
from .decoding_vocabulary import BLANK, DecodingVocabulary, Units

__all__ = [
    "AlignedCluster",
    "decode_best_path",
    "estimate_text_probability",
    "merge_overlap_duplicates",
    "run_prefix_beam_search",
]

_Indices = NDArray[np.intp]
# The probability of a class, relative to the best class of its frame, and that class.
_FrameCandidate = tuple[float, int]

# Prefix beam search prunes a prefix below this fraction of the best one's probability, or outside the beam.
_PRUNING_THRESHOLD = 2e-3
_BEAM_WIDTH = 24
# This many classes fill the beam from any one prefix, even if two of them are the blank and a repeat.
_MAX_EXTENSION_COUNT = _BEAM_WIDTH + 2
_EPSILON = np.float32(1e-30)
# Two narrow, identical letters leave little room for the blank between them, so even an improbable blank inside a run
# of one unit is evidence of a repeat. Its probability is multiplied by the weight, up to the maximum.
_REPEAT_BLANK_WEIGHT = 100
_MAX_REPEAT_PROBABILITY = 0.5
# A glyph shares its probability among at most this many confusable classes, as in 0, ០, O and o.
_MAX_CONFUSABLE_CLASSES = 4
# The previous frame, the frame itself and the next frame.
_NEIGHBOR_OFFSETS = np.arange(-1, 2)[:, None]


@dataclass(slots=True)
class AlignedCluster:
    """A decoded cluster and its alignment to the CTC frames.

    Attributes:
        units: Its CTC classes.
        first_frame: The first frame that emits one of `units`.
        last_frame: The last such frame.
        probability: The estimated probability that the cluster is correct.
        spacing_confidence: The estimated probability that no space or repeated letter was inserted or deleted here.
    """

    units: Units
    first_frame: int
    last_frame: int
    probability: float
    spacing_confidence: float = 1.0


class _Path(NamedTuple):
    """For each frame, the best class of the previous frame, of the frame itself, and of the next frame."""

    previous: _Indices
    current: _Indices
    following: _Indices


def merge_overlap_duplicates(probabilities: FloatArray, frames_per_chunk: int, overlap_frame_count: int) -> None:
    """Make a unit that two overlapping chunks both emit collapse like any CTC repeat. Modifies `probabilities`.

    Where chunks overlap, `overlap_frame_count` frames duplicate others, and the CTC head leaves them blank. The same
    unit on both sides of them is one glyph that was emitted twice, so those frames are assigned that unit.
    """
    chunk_starts = np.arange(frames_per_chunk, len(probabilities), frames_per_chunk)
    # The duplicate frames, and one more on each side.
    offsets = np.arange(overlap_frame_count + 2) - overlap_frame_count // 2 - 1
    overlap_frames = chunk_starts[:, None] + offsets
    overlap_classes = probabilities[overlap_frames].argmax(axis=2).tolist()
    for frames, (left_class, *inner_classes, right_class) in zip(overlap_frames, overlap_classes, strict=True):
        if left_class == right_class != BLANK and all(inner_class == BLANK for inner_class in inner_classes):
            probabilities[frames[1:-1]] = 0
            probabilities[frames[1:-1], left_class] = 1


def decode_best_path(
    probabilities: FloatArray, vocabulary: DecodingVocabulary, unit_mask: FloatArray
) -> list[AlignedCluster]:
    """Run greedy CTC decoding: take the best class of each frame, collapse repeats and remove blanks.

    Args:
        probabilities: The output of the CTC head, `[frames, classes]`.
        vocabulary: Identifies the space and the marks.
        unit_mask: 1 for each class that may be emitted, and otherwise 0.

    Returns:
        The clusters from left to right, with their confidences.
    """
    path = _find_best_path(probabilities, unit_mask)
    is_emission = path.current != BLANK
    first_frames = np.flatnonzero(is_emission & (path.current != path.previous))
    last_frames = np.flatnonzero(is_emission & (path.current != path.following))
    if len(first_frames) == 0:
        return []
    units = path.current[first_frames]
    is_space = units == vocabulary.space
    # A unit is scored on the frames from its first up to the next unit's. The first unit also takes leading blanks.
    segment_starts = np.append(0, first_frames[1:])

    agreement = _compute_path_agreement(probabilities, path)
    missed_space = _compute_missed_space_probabilities(probabilities, path, vocabulary)
    missed_repeat = _compute_missed_repeat_probabilities(probabilities, path, vocabulary)
    presence = _compute_presence_probabilities(probabilities, units, first_frames)

    # Uncertainty about spaces counts toward the spacing confidence only.
    segment_agreement = np.multiply.reduceat(agreement + missed_space, segment_starts)
    unit_probabilities = np.minimum(segment_agreement * np.where(is_space, 1, presence), 1)
    segment_spacing = np.multiply.reduceat(1 - np.maximum(missed_space, missed_repeat), segment_starts)
    spacing_confidences = segment_spacing * np.where(is_space, presence, 1)

    clusters: list[AlignedCluster] = []
    for unit, first_frame, last_frame, probability, spacing_confidence in zip(
        units.tolist(),
        first_frames.tolist(),
        last_frames.tolist(),
        unit_probabilities.tolist(),
        spacing_confidences.tolist(),
        strict=True,
    ):
        if clusters and vocabulary.is_mark(unit):
            cluster = clusters[-1]
            cluster.units += (unit,)
            cluster.last_frame = last_frame
            cluster.probability *= probability
            cluster.spacing_confidence *= spacing_confidence
        else:
            clusters.append(AlignedCluster((unit,), first_frame, last_frame, probability, spacing_confidence))
    return clusters


def _find_best_path(probabilities: FloatArray, unit_mask: FloatArray) -> _Path:
    masked = probabilities if unit_mask.all() else probabilities * unit_mask
    padded = np.full(len(probabilities) + 2, BLANK, np.intp)
    padded[1:-1] = masked.argmax(axis=1)
    return _Path(previous=padded[:-2], current=padded[1:-1], following=padded[2:])


def _compute_path_agreement(probabilities: FloatArray, path: _Path) -> FloatArray:
    """Return each frame's total probability of the blank, its best class and its neighbors' best classes.

    Probability that is split among those is only uncertainty about where a unit ends. Probability of any other class
    is uncertainty about the text. Each distinct class is counted once.
    """
    previous, current, following = path
    frames = np.arange(len(current))
    is_previous_distinct = (previous != BLANK) & (previous != current)
    is_following_distinct = (following != BLANK) & (following != current) & (following != previous)
    agreement = probabilities[:, BLANK] + np.where(current != BLANK, probabilities[frames, current], 0)
    agreement += np.where(is_previous_distinct, probabilities[frames, previous], 0)
    agreement += np.where(is_following_distinct, probabilities[frames, following], 0)
    return agreement


def _compute_missed_space_probabilities(
    probabilities: FloatArray, path: _Path, vocabulary: DecodingVocabulary
) -> FloatArray:
    """Return each frame's probability of a space, or 0 where the path has a space in or next to that frame."""
    space = vocabulary.space
    is_near_space = (path.previous == space) | (path.current == space) | (path.following == space)
    return np.where(is_near_space, 0, probabilities[:, space])


def _compute_missed_repeat_probabilities(
    probabilities: FloatArray, path: _Path, vocabulary: DecodingVocabulary
) -> FloatArray:
    """Estimate, for each frame inside a run of one base unit, the probability that the run is two units."""
    previous, current, following = path
    is_inside_run = (previous == current) & (current == following)
    is_base_unit = (current > vocabulary.num_marks) & (current != vocabulary.space)
    repeat_probabilities = np.minimum(_REPEAT_BLANK_WEIGHT * probabilities[:, BLANK], _MAX_REPEAT_PROBABILITY)
    return np.where(is_inside_run & is_base_unit, repeat_probabilities, 0)


def _compute_presence_probabilities(probabilities: FloatArray, units: _Indices, first_frames: _Indices) -> FloatArray:
    """Sum each unit's probability over its first frame and the two adjacent ones, up to 1.

    This is low for a unit that no frame emits with confidence, even if the only alternative is the blank.
    """
    frame_count = len(probabilities)
    frames = first_frames + _NEIGHBOR_OFFSETS
    is_in_range = (frames >= 0) & (frames < frame_count)
    nearby_probabilities = np.where(is_in_range, probabilities[frames % frame_count, units], 0)
    return np.minimum(nearby_probabilities.sum(axis=0), 1)


def estimate_text_probability(probabilities: FloatArray, vocabulary: DecodingVocabulary) -> float:
    """Return the mean, over the units of the best path, of the probability of their few most probable classes.

    A glyph concentrates its probability on a few confusable classes. Noise spreads it over many, or onto the blank.
    """
    path = probabilities.argmax(axis=1)
    frames = np.flatnonzero((path != BLANK) & (path != vocabulary.space))
    if len(frames) == 0:
        return 0.0
    class_count = min(_MAX_CONFUSABLE_CLASSES, probabilities.shape[1] - 1)
    ranked = np.partition(probabilities[frames, BLANK + 1 :], -class_count, axis=1)
    top_mass = ranked[:, -class_count:].sum(axis=1)
    unit_starts = np.flatnonzero((frames == 0) | (path[frames] != path[frames - 1]))
    return min(float(np.maximum.reduceat(top_mass, unit_starts).mean()), 1.0)


def run_prefix_beam_search(probabilities: FloatArray, previous_class: int, next_class: int) -> dict[Units, float]:
    """Run CTC prefix beam search, which sums over the alignments of each hypothesis, on a segment of a line.

    Args:
        probabilities: The frames of the segment, `[frames, classes]`.
        previous_class: The class of the frame before the segment, into which a repeat would collapse.
        next_class: The class of the frame after the segment, likewise.

    Returns:
        The probability of each surviving hypothesis, divided by the probability of the best path.
    """
    frame_candidates = _list_frame_candidates(probabilities)
    # A key is a prefix and the class of its last frame.
    beam: dict[tuple[Units, int], float] = {((), previous_class): 1.0}
    for frame, candidates in enumerate(frame_candidates):
        # Repeating the only candidate of the previous frame changes no prefix.
        if frame > 0 and len(candidates) == 1 and candidates == frame_candidates[frame - 1]:
            continue
        # A frame has no candidate if the allowlist masks all of its probability.
        ranked_candidates = candidates or [(1.0, BLANK)]
        ranked_prefixes = sorted(beam.items(), key=itemgetter(1), reverse=True)[:_BEAM_WIDTH]
        if len(ranked_candidates) > _MAX_EXTENSION_COUNT:
            prefix_units = chain.from_iterable(prefix for (prefix, _), _ in ranked_prefixes)
            ranked_candidates = _prune_candidates(ranked_candidates, {BLANK, previous_class, next_class, *prefix_units})
        _, best_probability = ranked_prefixes[0]
        min_probability = _PRUNING_THRESHOLD * best_probability
        beam = defaultdict(float)
        for (prefix, last_class), prefix_probability in ranked_prefixes:
            for class_probability, unit in ranked_candidates:
                probability = prefix_probability * class_probability
                if probability < min_probability:
                    break
                next_prefix = prefix if unit in (BLANK, last_class) else (*prefix, unit)
                beam[next_prefix, unit] += probability

    hypotheses: dict[Units, float] = defaultdict(float)
    for (prefix, last_class), probability in beam.items():
        collapses_into_next = last_class == next_class != BLANK
        units = prefix[:-1] if collapses_into_next else prefix
        hypotheses[units] += probability
    return hypotheses


def _prune_candidates(ranked_candidates: list[_FrameCandidate], merging_classes: set[int]) -> list[_FrameCandidate]:
    """Remove the classes whose extensions cannot enter the beam. A frame of noise has hundreds of them.

    A class in `merging_classes` is kept at any rank, because it may add its probability to another hypothesis.
    """
    merging = [candidate for candidate in ranked_candidates[_MAX_EXTENSION_COUNT:] if candidate[1] in merging_classes]
    return ranked_candidates[:_MAX_EXTENSION_COUNT] + merging


def _list_frame_candidates(probabilities: FloatArray) -> list[list[_FrameCandidate]]:
    """Return each frame's classes that reach `_PRUNING_THRESHOLD`, the most probable first."""
    frame_count, class_count = probabilities.shape
    relative = probabilities / np.maximum(probabilities.max(axis=1, keepdims=True), _EPSILON)
    flat_indices = np.flatnonzero(relative >= _PRUNING_THRESHOLD)
    frames, units = np.divmod(flat_indices, class_count)
    candidates = list(zip(relative.take(flat_indices).tolist(), units.tolist(), strict=True))
    boundaries = frames.searchsorted(np.arange(frame_count + 1)).tolist()
    return [sorted(candidates[start:end], reverse=True) for start, end in pairwise(boundaries)]
