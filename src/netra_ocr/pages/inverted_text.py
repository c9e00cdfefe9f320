"""Recognize lines that are upside down on their page. The detector finds them, but not their direction."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netra_ocr.pages.candidates import Candidate, RecognizeLines

__all__ = ["recover_inverted_lines"]

# A line of this length with less than this mean confidence may be upside down.
_MIN_CHARACTER_COUNT = 6
_MIN_ASPECT_RATIO = 3
_MAX_UPRIGHT_CONFIDENCE = 0.9
# That is tested first on its start, cut to this aspect ratio.
_PROBE_ASPECT_RATIO = 4
# The mean confidence that it must reach, and gain.
_MIN_CONFIDENCE = 0.85
_MIN_CONFIDENCE_GAIN = 0.08
# The search ends after this many lines that were not upside down.
_MAX_FAILURE_COUNT = 2


def recover_inverted_lines(candidates: Sequence[Candidate], recognize: RecognizeLines) -> list[Candidate]:
    """Return the low-confidence `candidates` that are legible after a half turn, recognized in that direction."""
    suspects = [
        line
        for line in candidates
        if line.mean_confidence < _MAX_UPRIGHT_CONFIDENCE
        and line.alphanumeric_count >= _MIN_CHARACTER_COUNT
        and line.geometry.length > _MIN_ASPECT_RATIO * line.geometry.height
    ]
    recovered = []
    failure_count = 0
    for line in sorted(suspects, key=lambda line: line.mean_confidence):
        if inverted := _invert_line(line, recognize):
            recovered.append(inverted)
        else:
            failure_count += 1
            if failure_count == _MAX_FAILURE_COUNT:
                break
    return recovered


def _invert_line(line: Candidate, recognize: RecognizeLines) -> Candidate | None:
    """Return `line` recognized upside down, or None if that is no better."""
    geometry = line.geometry.reverse()
    start = geometry.centerline[0]
    probe_end = start + min(_PROBE_ASPECT_RATIO * geometry.height, geometry.length) * geometry.tangent
    min_confidence = max(line.mean_confidence + _MIN_CONFIDENCE_GAIN, _MIN_CONFIDENCE)
    (probe,) = recognize([replace(geometry, centerline=np.array([start, probe_end]))])
    if probe.mean_confidence < min_confidence:
        return None
    (inverted,) = recognize([geometry])
    if inverted.mean_confidence < min_confidence or inverted.alphanumeric_count < _MIN_CHARACTER_COUNT:
        return None
    return replace(inverted, is_verified=True)
