"""Reads prepared lines with any `InferenceBackend`: splits those that are too long, searches, and builds the results."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .chunking import Chunker, PreprocessedLine
from .decoding import DecodingOptions, decode_line
from .decoding_backend import EncodedLine, InferenceBackend
from .decoding_ctc import AlignedCluster, estimate_text_probability, merge_overlap_duplicates
from .decoding_vocabulary import BLANK, DecodingVocabulary
from .gap_confidence import ClusterExtent, score_gaps

__all__ = ["Cluster", "LineDecoder", "LineResult"]


@dataclass(frozen=True, slots=True)
class Cluster:
    """A Khmer cluster or another character. `x0` and `x1` are its left and right edges, in the image's pixels."""

    text: str
    x0: int
    x1: int
    confidence: float


@dataclass(frozen=True, slots=True)
class LineResult:
    """`clusters` join to `text`. `confidence`, from 0 to 1, estimates the chance that all of it is right, spaces
    aside. `text_probability` estimates the chance that the image shows text at all, whichever characters those are:
    it is high for a lone `0`, whose `confidence` is shared with `០` and `O`."""

    text: str
    confidence: float
    clusters: tuple[Cluster, ...]
    text_probability: float = field(default=1.0, compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {"text": self.text, "confidence": self.confidence, "clusters": [asdict(c) for c in self.clusters]}


# The parts of a split line share this many chunks, so that both have read the place where they are joined.
_SHARED_CHUNKS = 6
# Longer lines are split, even if the model takes them: the decoder's count of clusters drifts with length.
_LONGEST = 40


@dataclass(frozen=True)
class LineDecoder:
    backend: InferenceBackend
    vocabulary: DecodingVocabulary
    chunker: Chunker
    max_chunks: int

    def encode(self, lines: Sequence[PreprocessedLine]) -> Sequence[EncodedLine]:
        """The first part of `read`, for a caller that runs it apart. Of a line that is split, it takes the opening."""
        return self.backend.encode([line.chunks[: min(self.max_chunks, _LONGEST)] for line in lines])

    def recognize(
        self,
        lines: Sequence[PreprocessedLine],
        decoder: str | None = None,
        beam_width: int | None = None,
        allowed: str | None = None,
        return_positions: bool = True,
        encoded: Sequence[EncodedLine] | None = None,
    ) -> list[LineResult]:
        """Read lines from `chunker.prepare`. The options are those of `DecodingOptions`.

        Without `return_positions`, no time is spent on where the clusters lie, and their edges are all 0.
        """
        options = DecodingOptions(decoder, beam_width, allowed)
        most = min(self.max_chunks, _LONGEST)
        shared = min(_SHARED_CHUNKS, most // 2)
        results = []
        for line, opening in zip(lines, encoded or self.encode(lines), strict=True):
            per_chunk = len(opening.ctc_probabilities) // min(len(line.chunks), most)
            spans = self._search(opening, per_chunk, options)
            for start in range(most - shared, len(line.chunks) - shared, most - shared):
                (part,) = self.backend.encode([line.chunks[start : start + most]])
                shift = start * per_chunk
                found = self._search(part, per_chunk, options)
                moved = [
                    replace(span, first_frame=span.first_frame + shift, last_frame=span.last_frame + shift)
                    for span in found
                ]
                spans = _join(spans, moved, shift + shared * per_chunk // 3, shift + 2 * shared * per_chunk // 3)
            space_score = self._penalize_unread_ink(line, spans, per_chunk)
            edges = self._edges(line, spans, per_chunk) if return_positions and spans else [0] * (len(spans) + 1)
            clusters = self._clusters(spans, edges, keep_spaces=allowed is None or " " in allowed)
            certainties = [cluster.confidence for cluster in clusters if cluster.text != " "]
            confidence = math.prod(certainties) if clusters else float(opening.ctc_probabilities[:, BLANK].prod())
            text = "".join(cluster.text for cluster in clusters)
            text_probability = estimate_text_probability(opening.ctc_probabilities, self.vocabulary)
            results.append(LineResult(text, confidence * space_score, clusters, text_probability))
        return results

    def _penalize_unread_ink(self, line: PreprocessedLine, spans: list[AlignedCluster], per_chunk: int) -> float:
        """For each gap with ink in it, lower the probability of its space, or else of the adjacent cluster, in place.

        Returns the product of the factors applied to spaces, whose probabilities the line's confidence omits.
        """
        indices = [index for index, span in enumerate(spans) if span.units != (self.vocabulary.space,)]
        if not indices:
            return 1.0
        glyphs = [spans[index] for index in indices]
        extents = [
            ClusterExtent(first, last, self.vocabulary.decode_units(span.units))
            for span, (first, last) in zip(glyphs, self._to_pixels(glyphs, per_chunk).tolist(), strict=True)
        ]
        space_score = 1.0
        for gap_index, score in enumerate(score_gaps(line.pixels, extents)):
            if score == 1:
                continue
            index = indices[max(gap_index - 1, 0)]
            if 0 < gap_index < len(indices) and indices[gap_index] > index + 1:
                index += 1
                space_score *= score
            spans[index].probability *= score
        return space_score

    def _to_pixels(self, spans: list[AlignedCluster], per_chunk: int) -> NDArray[np.float64]:
        """Return the x coordinates of each span's first and last columns in the resized line, as `[spans, 2]`."""
        chunk, column = np.divmod([(span.first_frame, span.last_frame) for span in spans], per_chunk)
        xs: NDArray[np.float64] = chunk * self.chunker.stride + (column + 0.5) * self.chunker.width / per_chunk
        return xs

    def _search(self, line: EncodedLine, per_chunk: int, options: DecodingOptions) -> list[AlignedCluster]:
        merge_overlap_duplicates(
            line.ctc_probabilities, per_chunk, per_chunk * self.chunker.overlap // self.chunker.width
        )
        return decode_line(line, self.vocabulary, options)

    def _edges(self, line: PreprocessedLine, spans: list[AlignedCluster], per_chunk: int) -> list[int]:
        return line.compute_cluster_boundaries(*self._to_pixels(spans, per_chunk).T)

    def _clusters(self, spans: list[AlignedCluster], edges: list[int], keep_spaces: bool) -> tuple[Cluster, ...]:
        """Spaces stand only between other clusters, one at a time."""
        clusters: list[Cluster] = []
        for span, (x0, x1) in zip(spans, itertools.pairwise(edges), strict=True):
            text = self.vocabulary.decode_units(span.units)
            if text != " " or (keep_spaces and clusters and clusters[-1].text != " "):
                clusters.append(Cluster(text, x0, x1, span.probability))
        return tuple(clusters[:-1] if clusters and clusters[-1].text == " " else clusters)


def _join(left: list[AlignedCluster], right: list[AlignedCluster], low: int, high: int) -> list[AlignedCluster]:
    """Join two readings at the column from `low` to `high` that is farthest from the start of any cluster."""
    starts = [span.first_frame for span in left + right if low - 20 < span.first_frame < high + 20]
    cut = max(range(low, high + 1), key=lambda column: min((abs(column - start) for start in starts), default=0))
    return [span for span in left if span.first_frame < cut] + [span for span in right if span.first_frame >= cut]
