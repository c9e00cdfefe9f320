"""Run a decoding strategy on an encoded line, and give each cluster its frames and its probability."""

import math
from dataclasses import dataclass
from difflib import SequenceMatcher

from .decoding_attention import ScoredToken, decode_beam, decode_blockwise, decode_greedy
from .decoding_backend import EncodedLine
from .decoding_ctc import AlignedCluster, decode_best_path
from .decoding_joint import Hypothesis, decode_joint
from .decoding_vocabulary import DecodingVocabulary
from .exceptions import InvalidArgumentError

__all__ = ["DECODERS", "DECODER_NAMES", "DecodingOptions", "decode_line"]

DECODER_NAMES = ("joint", "ctc", "greedy", "beam", "blockwise")
# "ar" (autoregressive) is a synonym of "greedy".
DECODERS = (*DECODER_NAMES, "ar")
_DEFAULT_BEAM_WIDTH = 3
_MAX_BEAM_WIDTH = 64


@dataclass(frozen=True)
class DecodingOptions:
    """The decoding strategy and its parameters.

    Args:
        decoder: One of `DECODERS`. The default is `"joint"`, or `"beam"` if `beam_width` is given.
        beam_width: For `"beam"` only; 3 by default.
        allowed: An allowlist of the characters that may be recognized.

    Raises:
        InvalidArgumentError: If `decoder` is unknown, or `beam_width` is out of range or conflicts with it.
        TypeError: If `allowed` is not a string.
    """

    decoder: str | None = None
    beam_width: int | None = None
    allowed: str | None = None

    def __post_init__(self) -> None:
        if self.decoder is not None and self.decoder not in DECODERS:
            raise InvalidArgumentError(f"Unknown decoder {self.decoder!r}; expected one of {', '.join(DECODERS)}")
        if self.beam_width is not None and not 1 <= self.beam_width <= _MAX_BEAM_WIDTH:
            raise InvalidArgumentError(f"beam_width must be from 1 to {_MAX_BEAM_WIDTH}, got {self.beam_width}")
        if self.beam_width not in {None, 1} and self.decoder not in {None, "beam"}:
            raise InvalidArgumentError(
                f"beam_width={self.beam_width} needs the beam decoder, got decoder={self.decoder!r}"
            )
        if self.allowed is not None and not isinstance(self.allowed, str):
            raise TypeError(f"allowed must be a string of characters, got {type(self.allowed).__name__}")

    @property
    def strategy(self) -> str:
        """`decoder`, or its default."""
        return self.decoder or ("beam" if self.beam_width else "joint")


def decode_line(line: EncodedLine, vocabulary: DecodingVocabulary, options: DecodingOptions) -> list[AlignedCluster]:
    """Decode `line` with the strategy that `options` selects. Every strategy is aligned to the CTC best path."""
    allowlist = vocabulary.get_allowlist_mask(options.allowed)
    best_path = decode_best_path(line.ctc_probabilities, vocabulary, allowlist.units)
    decoder = options.strategy
    if decoder == "ctc":
        return best_path
    if decoder == "joint":
        hypothesis = decode_joint(line, vocabulary, allowlist.units, best_path)
    elif decoder == "beam":
        beam_width = options.beam_width or _DEFAULT_BEAM_WIDTH
        hypothesis = _group_tokens(decode_beam(line, vocabulary, allowlist, beam_width), vocabulary)
    elif decoder == "blockwise":
        ctc_draft = vocabulary.tokenize(tuple(unit for cluster in best_path for unit in cluster.units))
        hypothesis = _group_tokens(decode_blockwise(line, vocabulary, allowlist, ctc_draft), vocabulary)
    else:
        hypothesis = _group_tokens(decode_greedy(line, vocabulary, allowlist), vocabulary)
    return _align_to_frames(hypothesis, best_path, len(line.ctc_probabilities))


def _group_tokens(tokens: list[ScoredToken], vocabulary: DecodingVocabulary) -> Hypothesis:
    """Group tokens into clusters. The probability of a cluster is the product of its tokens' probabilities."""
    clusters: Hypothesis = []
    for token_id, probability in tokens:
        units = vocabulary.token_units[token_id]
        if clusters and vocabulary.is_mark(units[0]):
            base_units, base_probability = clusters[-1]
            clusters[-1] = (base_units + units, base_probability * probability)
        else:
            clusters.append((units, probability))
    return clusters


def _align_to_frames(hypothesis: Hypothesis, best_path: list[AlignedCluster], frame_count: int) -> list[AlignedCluster]:
    """Give the clusters of `hypothesis` the frames of their counterparts in `best_path`.

    The probability of a cluster becomes the geometric mean of its probability in `hypothesis` and under CTC.
    """
    aligned: list[AlignedCluster] = []
    for operation, start, end, new_start, new_end in _compute_edit_operations(best_path, hypothesis):
        ctc_clusters = best_path[start:end]
        new_clusters = hypothesis[new_start:new_end]
        if len(ctc_clusters) == len(new_clusters):
            for cluster, (units, probability) in zip(ctc_clusters, new_clusters, strict=True):
                ctc_probability = cluster.probability if operation == "equal" else 1 - cluster.probability
                mean_probability = math.sqrt(ctc_probability * probability)
                aligned.append(AlignedCluster(units, cluster.first_frame, cluster.last_frame, mean_probability))
            continue

        # The mass that CTC did not assign to its best path is an upper bound on what it assigned to this edit.
        # An insertion replaces no cluster, so it takes the bound from its two neighbors.
        affected_clusters = ctc_clusters or best_path[max(start - 1, 0) : start + 1]
        residual_probability = 1 - math.prod(cluster.probability for cluster in affected_clusters)
        if new_clusters:
            first_frame, last_frame = _get_frame_range(best_path, start, end, frame_count)
            frame_span = max(last_frame - first_frame, 0)
            for index, (units, probability) in enumerate(new_clusters):
                frame = min(first_frame + round(frame_span * (index + 0.5) / len(new_clusters)), frame_count - 1)
                aligned.append(AlignedCluster(units, frame, frame, math.sqrt(residual_probability * probability)))
        elif aligned:
            # A deletion has no cluster of its own, so it lowers the probability of the previous one.
            aligned[-1].probability *= math.sqrt(residual_probability)
    return aligned


def _compute_edit_operations(
    best_path: list[AlignedCluster], hypothesis: Hypothesis
) -> list[tuple[str, int, int, int, int]]:
    """Return the `difflib` opcodes that turn the clusters of `best_path` into those of `hypothesis`."""
    source = [cluster.units for cluster in best_path]
    target = [units for units, _ in hypothesis]
    if source == target:
        return [("equal", 0, len(source), 0, len(target))]
    return list(SequenceMatcher(None, source, target, autojunk=False).get_opcodes())


def _get_frame_range(best_path: list[AlignedCluster], start: int, end: int, frame_count: int) -> tuple[int, int]:
    """Return the first and last frames of `best_path[start:end]` or, if that is empty, of the gap at `start`."""
    if start < end:
        return best_path[start].first_frame, best_path[end - 1].last_frame
    first_frame = best_path[start - 1].last_frame + 1 if start > 0 else 0
    last_frame = best_path[start].first_frame - 1 if start < len(best_path) else frame_count - 1
    return first_frame, last_frame
