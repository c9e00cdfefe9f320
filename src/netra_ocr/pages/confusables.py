"""Resolve glyphs that several characters share, such as 0, ០ and O, from the other entries of their column."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from netra_ocr.pages.candidates import MIN_TEXT_PROBABILITY, ZEROS, Candidate
from netra_ocr.pages.detection.types import Points

__all__ = ["resolve_confusables"]

_ONES = "1lI|"
_AMBIGUOUS = re.compile(rf"\W*(?:[{ZEROS}][{ZEROS}.,]*\W*|[{_ONES}]\.?)")
# For each type of entry, the replacements of ambiguous glyphs in a column of that type.
_REPLACEMENTS = {
    "ascii": dict.fromkeys(ZEROS, "0") | dict.fromkeys(_ONES, "1"),
    "khmer": dict.fromkeys(ZEROS, "០"),
    "letters": dict.fromkeys("0០", "O"),
}
_DIGIT_PATTERNS = {"ascii": re.compile("[1-9]"), "khmer": re.compile("[១-៩]")}
_LETTER_CODE = re.compile(r"(?:[A-Z]{1,2}|[IVX]+|[a-z])[-+.)]?")
# A cluster above this confidence is kept as it was recognized, whatever its column holds.
_MAX_AMBIGUOUS_CONFIDENCE = 0.95
_VOTER_COUNT = 7


def resolve_confusables(
    candidates: Sequence[Candidate], deskew_matrix: Points, is_allowed: Callable[[str], bool]
) -> list[Candidate]:
    """Return `candidates`, with each low-confidence lone zero or one in the script of its column, row or page.

    Args:
        candidates: All lines of a page.
        deskew_matrix: The matrix that makes the page's rows horizontal.
        is_allowed: Whether a text may be output.
    """
    resolved = list(candidates)
    indices = [
        index
        for index, item in enumerate(candidates)
        if item.result.text_probability > MIN_TEXT_PROBABILITY and _AMBIGUOUS.fullmatch(item.result.text)
    ]
    if not indices:
        return resolved
    entry_types = np.array([_classify_entry(candidate.result.text) for candidate in candidates])
    is_entry = np.array([not _is_mostly_letters(candidate.result.text) for candidate in candidates])
    is_entry |= entry_types == "letters"
    endpoints = np.array([candidate.geometry.centerline[[0, -1]] @ deskew_matrix for candidate in candidates])
    starts = endpoints[:, 0]
    ends = endpoints[:, 1]
    has_digits = (entry_types == "ascii") | (entry_types == "khmer")
    for index in indices:
        tolerance = candidates[index].geometry.height / 2
        in_column = (starts[:, 0] < ends[index, 0] + tolerance) & (ends[:, 0] > starts[index, 0] - tolerance)
        in_row = np.abs(starts[:, 1] - starts[index, 1]) < tolerance
        voter_groups = [in_column & is_entry & (entry_types != ""), in_row & is_entry & has_digits]
        # The page's digits decide only between digits: a lone letter O outside a table stays a letter.
        if any(map(str.isdecimal, candidates[index].result.text)):
            voter_groups.append(has_digits)
        voters = next((np.flatnonzero(group) for group in voter_groups if group.any()), None)
        if voters is None:
            continue
        # A majority vote of the k nearest neighbors.
        distances = np.hypot(*(starts[voters] - starts[index]).T)
        nearest = voters[distances.argsort()[:_VOTER_COUNT]]
        ((entry_type, _),) = Counter(entry_types[nearest].tolist()).most_common(1)
        candidate = _replace_characters(candidates[index], _REPLACEMENTS[entry_type])
        if is_allowed(candidate.result.text):
            resolved[index] = candidate
    return resolved


def _is_mostly_letters(text: str) -> bool:
    return sum(map(str.isalpha, text)) > len(text) / 2


def _classify_entry(text: str) -> str:
    """Return the key of `_REPLACEMENTS` that `text` is evidence for, or `""`."""
    if text != "1" and _AMBIGUOUS.fullmatch(text):
        return ""
    if _LETTER_CODE.fullmatch(text):
        return "letters"
    return next((entry_type for entry_type, pattern in _DIGIT_PATTERNS.items() if pattern.search(text)), "")


def _replace_characters(candidate: Candidate, replacements: dict[str, str]) -> Candidate:
    """A resolved cluster takes the probability that its confusable characters shared."""
    result = candidate.result
    clusters = []
    confidence = result.confidence
    for cluster in result.clusters:
        if cluster.text in replacements and 0 < cluster.confidence < _MAX_AMBIGUOUS_CONFIDENCE:
            pooled_confidence = max(cluster.confidence, min(result.text_probability, _MAX_AMBIGUOUS_CONFIDENCE))
            confidence *= pooled_confidence / cluster.confidence
            clusters.append(replace(cluster, text=replacements[cluster.text], confidence=pooled_confidence))
        else:
            clusters.append(cluster)
    text = "".join(cluster.text for cluster in clusters)
    return replace(candidate, result=replace(result, text=text, confidence=confidence, clusters=tuple(clusters)))
