"""Recognize preprocessed lines with any `InferenceBackend`: split long lines, decode, and build the results."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .chunking import Chunker, PreprocessedLine
from .decoding import DecodingOptions, decode_line
from .decoding_backend import EncodedLine, InferenceBackend
from .decoding_ctc import AlignedCluster, estimate_text_probability, merge_overlap_duplicates
from .decoding_vocabulary import BLANK, DecodingVocabulary
from .gap_confidence import ClusterExtent, score_gaps
from .second_attempt import create_variants, is_better_reading, needs_second_attempt

__all__ = ["Cluster", "LineDecoder", "LineResult"]

# A longer line is decoded in sliding windows, even if the model accepts it: the cluster count that guides the decoder's
# attention drifts with length.
_MAX_WINDOW_CHUNKS = 40
# Adjacent windows overlap by this many chunks, so that both have context around the frame at which they are merged.
_WINDOW_OVERLAP_CHUNKS = 6
# Clusters that start farther than this outside the range of candidate merge frames do not affect the choice.
_MERGE_CONTEXT_FRAMES = 20


@dataclass(frozen=True, slots=True)
class Cluster:
    """A recognized Khmer cluster or other character.

    Attributes:
        text: The cluster's characters.
        x0: Its left edge, in pixels of the source image.
        x1: Its right edge.
        confidence: An uncalibrated estimate, from 0 to 1, of the probability that it is correct.
    """

    text: str
    x0: int
    x1: int
    confidence: float


@dataclass(frozen=True, slots=True)
class LineResult:
    """The recognized content of one line.

    Attributes:
        text: The text of the line.
        confidence: An uncalibrated estimate, from 0 to 1, of the probability that all of `text` except its spaces is
            correct.
        clusters: The clusters from left to right. Their texts concatenate to `text`.
        text_probability: An estimate of the probability that the image shows any text. It is high for a lone `0`, whose
            `confidence` is shared with `០` and `O`.
    """

    text: str
    confidence: float
    clusters: tuple[Cluster, ...]
    text_probability: float = field(default=1.0, compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return `text`, `confidence` and `clusters` as JSON-serializable values."""
        clusters = [asdict(cluster) for cluster in self.clusters]
        return {"text": self.text, "confidence": self.confidence, "clusters": clusters}

    def list_confidences(self) -> list[float]:
        """Return the confidence of each cluster that is not a space."""
        return [cluster.confidence for cluster in self.clusters if cluster.text != " "]


@dataclass(frozen=True)
class LineDecoder:
    """A text recognition model together with its preprocessing and decoding.

    Attributes:
        backend: Runs the model.
        vocabulary: The model's tokens, CTC units and n-gram language model.
        chunker: Preprocesses images for the model.
        max_chunks: The length of the longest input that the model accepts.
    """

    backend: InferenceBackend
    vocabulary: DecodingVocabulary
    chunker: Chunker
    max_chunks: int

    @property
    def _window_chunks(self) -> int:
        return min(self.max_chunks, _MAX_WINDOW_CHUNKS)

    def encode(self, lines: Sequence[PreprocessedLine]) -> Sequence[EncodedLine]:
        """Encode the first window of each line."""
        return self.backend.encode([line.chunks[: self._window_chunks] for line in lines])

    def recognize(
        self,
        lines: Sequence[PreprocessedLine],
        decoder: str | None = None,
        beam_width: int | None = None,
        allowed: str | None = None,
        return_positions: bool = True,
        second_attempt: bool = True,
    ) -> list[LineResult]:
        """Recognize lines.

        Args:
            lines: Outputs of `chunker.preprocess`.
            decoder: See `DecodingOptions`.
            beam_width: See `DecodingOptions`.
            allowed: See `DecodingOptions`.
            return_positions: If False, clusters are not located, which saves time, and their `x0` and `x1` are 0.
            second_attempt: Whether the joint decoder recognizes a low-confidence line again, with other preprocessing.

        Returns:
            One result for each line.

        Raises:
            InvalidArgumentError: If `decoder`, `beam_width` or `allowed` is invalid.
        """
        options = DecodingOptions(decoder, beam_width, allowed)
        results = []
        for line, first_window in zip(lines, self.encode(lines), strict=True):
            result = self._recognize_line(line, first_window, options, return_positions)
            if second_attempt and options.strategy == "joint" and needs_second_attempt(line, result.list_confidences()):
                result = self._make_second_attempt(line, result, options, return_positions)
            results.append(result)
        return results

    def _make_second_attempt(
        self, line: PreprocessedLine, result: LineResult, options: DecodingOptions, return_positions: bool
    ) -> LineResult:
        """Return the best of `result` and the results for the variants of `line`."""
        variants = create_variants(line, self.chunker)
        for variant, first_window in zip(variants, self.encode(variants), strict=True):
            variant_result = self._recognize_line(variant, first_window, options, return_positions)
            confidences = variant_result.list_confidences()
            if is_better_reading(confidences, variant_result.text_probability, result.list_confidences()):
                result = variant_result
        return result

    def _recognize_line(
        self, line: PreprocessedLine, first_window: EncodedLine, options: DecodingOptions, return_positions: bool
    ) -> LineResult:
        frames_per_chunk = len(first_window.ctc_probabilities) // min(len(line.chunks), self._window_chunks)
        aligned = self._decode_windows(line, first_window, frames_per_chunk, options)
        space_score = self._penalize_unrecognized_foreground(line, aligned, frames_per_chunk)
        if return_positions and aligned:
            first_xs, last_xs = self._convert_frames_to_pixels(aligned, frames_per_chunk).T
            boundaries = line.compute_cluster_boundaries(first_xs, last_xs)
        else:
            boundaries = [0] * (len(aligned) + 1)
        keep_spaces = options.allowed is None or " " in options.allowed
        clusters = self._build_clusters(aligned, boundaries, keep_spaces)

        if clusters:
            confidence = math.prod([cluster.confidence for cluster in clusters if cluster.text != " "])
        else:
            confidence = float(first_window.ctc_probabilities[:, BLANK].prod())
        text = "".join(cluster.text for cluster in clusters)
        text_probability = estimate_text_probability(first_window.ctc_probabilities, self.vocabulary)
        return LineResult(text, confidence * space_score, clusters, text_probability)

    def _decode_windows(
        self, line: PreprocessedLine, first_window: EncodedLine, frames_per_chunk: int, options: DecodingOptions
    ) -> list[AlignedCluster]:
        """Decode each window of `line`, and merge the results."""
        window_chunks = self._window_chunks
        overlap_chunks = min(_WINDOW_OVERLAP_CHUNKS, window_chunks // 2)
        overlap_frames = overlap_chunks * frames_per_chunk
        stride = window_chunks - overlap_chunks
        aligned = self._decode_window(first_window, frames_per_chunk, options)
        for start_chunk in range(stride, len(line.chunks) - overlap_chunks, stride):
            (window,) = self.backend.encode([line.chunks[start_chunk : start_chunk + window_chunks]])
            window_clusters = self._decode_window(window, frames_per_chunk, options)
            start_frame = start_chunk * frames_per_chunk
            for cluster in window_clusters:
                cluster.first_frame += start_frame
                cluster.last_frame += start_frame
            # Merge in the middle third of the overlap.
            min_frame = start_frame + overlap_frames // 3
            max_frame = start_frame + 2 * overlap_frames // 3
            aligned = _merge_windows(aligned, window_clusters, min_frame, max_frame)
        return aligned

    def _decode_window(
        self, window: EncodedLine, frames_per_chunk: int, options: DecodingOptions
    ) -> list[AlignedCluster]:
        overlap_frame_count = frames_per_chunk * self.chunker.overlap // self.chunker.width
        merge_overlap_duplicates(window.ctc_probabilities, frames_per_chunk, overlap_frame_count)
        return decode_line(window, self.vocabulary, options)

    def _penalize_unrecognized_foreground(
        self, line: PreprocessedLine, aligned: list[AlignedCluster], frames_per_chunk: int
    ) -> float:
        """For each gap that is not blank, lower the probability of its space, or else of the adjacent cluster.

        Modifies `aligned`.

        Returns:
            The product of the factors applied to spaces, whose probabilities the line's confidence omits.
        """
        glyph_indices = [index for index, cluster in enumerate(aligned) if cluster.units != (self.vocabulary.space,)]
        if not glyph_indices:
            return 1.0
        glyphs = [aligned[index] for index in glyph_indices]
        x_ranges = self._convert_frames_to_pixels(glyphs, frames_per_chunk).tolist()
        extents = [
            ClusterExtent(first_x, last_x, self.vocabulary.decode_units(glyph.units))
            for glyph, (first_x, last_x) in zip(glyphs, x_ranges, strict=True)
        ]
        space_score = 1.0
        for gap_index, score in enumerate(score_gaps(line.pixels, extents)):
            if score == 1:
                continue
            index = glyph_indices[max(gap_index - 1, 0)]
            has_space = 0 < gap_index < len(glyph_indices) and glyph_indices[gap_index] > index + 1
            if has_space:
                index += 1
                space_score *= score
            aligned[index].probability *= score
        return space_score

    def _convert_frames_to_pixels(self, aligned: list[AlignedCluster], frames_per_chunk: int) -> NDArray[np.float64]:
        """Return the x coordinates of each cluster's first and last frames in the resized line, `[clusters, 2]`."""
        frames = [(cluster.first_frame, cluster.last_frame) for cluster in aligned]
        chunk_indices, frames_in_chunk = np.divmod(frames, frames_per_chunk)
        xs_in_chunk = (frames_in_chunk + 0.5) * self.chunker.width / frames_per_chunk
        xs: NDArray[np.float64] = chunk_indices * self.chunker.stride + xs_in_chunk
        return xs

    def _build_clusters(
        self, aligned: list[AlignedCluster], boundaries: list[int], keep_spaces: bool
    ) -> tuple[Cluster, ...]:
        """Convert units to text. Leading, trailing and repeated spaces are dropped."""
        clusters: list[Cluster] = []
        for cluster, (x0, x1) in zip(aligned, itertools.pairwise(boundaries), strict=True):
            text = self.vocabulary.decode_units(cluster.units)
            if text != " " or (keep_spaces and clusters and clusters[-1].text != " "):
                clusters.append(Cluster(text, x0, x1, cluster.probability))
        if clusters and clusters[-1].text == " ":
            clusters.pop()
        return tuple(clusters)


def _merge_windows(
    left: list[AlignedCluster], right: list[AlignedCluster], min_frame: int, max_frame: int
) -> list[AlignedCluster]:
    """Merge two overlapping windows at the frame in `[min_frame, max_frame]` farthest from any cluster's start."""
    start_frames = [
        cluster.first_frame
        for cluster in left + right
        if min_frame - _MERGE_CONTEXT_FRAMES < cluster.first_frame < max_frame + _MERGE_CONTEXT_FRAMES
    ]

    def measure_clearance(frame: int) -> int:
        return min((abs(frame - start_frame) for start_frame in start_frames), default=0)

    merge_frame = max(range(min_frame, max_frame + 1), key=measure_clearance)
    left_part = [cluster for cluster in left if cluster.first_frame < merge_frame]
    right_part = [cluster for cluster in right if cluster.first_frame >= merge_frame]
    return left_part + right_part
