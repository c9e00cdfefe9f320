"""Text metrics. The same normalization is applied to the labels and to every engine's predictions."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from netra_ocr.tokenization.normalization import normalize

__all__ = [
    "compute_cer",
    "compute_exact_match",
    "compute_low_confidence_error_fraction",
    "count_character_edits",
    "count_word_edits",
    "normalize_for_scoring",
    "split_words",
]

_TO_ASCII_PUNCTUATION = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "–": "-", "—": "-"})
_DECILE_COUNT = 10


def split_words(text: str) -> list[str]:
    """Normalize `text`, convert quotes and dashes to ASCII, and split it at whitespace. In Khmer this gives phrases."""
    return normalize(text).translate(_TO_ASCII_PUNCTUATION).split()


def normalize_for_scoring(text: str) -> str:
    """Normalize `text` as `split_words` does and remove whitespace, since spaces in printed Khmer are ambiguous."""
    return "".join(split_words(text))


def count_word_edits(prediction: str, label: str) -> int:
    """Return the Levenshtein distance in words."""
    return Levenshtein.distance(split_words(prediction), split_words(label))


def count_character_edits(prediction: str, label: str) -> int:
    """Return the Levenshtein distance in code points, without whitespace."""
    return Levenshtein.distance(normalize_for_scoring(prediction), normalize_for_scoring(label))


def compute_cer(predictions: Sequence[str], labels: Sequence[str]) -> float:
    """Return the character error rate in percent: the total edits over the total code points of `labels`."""
    edit_count = sum(_count_edits_per_sample(predictions, labels))
    character_count = sum(len(normalize_for_scoring(label)) for label in labels)
    return 100 * edit_count / max(character_count, 1)


def compute_exact_match(predictions: Sequence[str], labels: Sequence[str]) -> float:
    """Return the percentage of samples with no character edits."""
    exact_count = _count_edits_per_sample(predictions, labels).count(0)
    return 100 * exact_count / max(len(labels), 1)


def compute_low_confidence_error_fraction(
    predictions: Sequence[str], confidences: Sequence[float], labels: Sequence[str]
) -> float | None:
    """Return the fraction of all character edits that are in the least confident tenth of the samples.

    It measures how well confidence ranks errors: an uninformative confidence gives about 0.1. The result is None if
    it is undefined, because there are no edits or fewer than ten samples.
    """
    # Ties are broken by the text, so that the result does not depend on the order of the samples.
    by_confidence = sorted(zip(confidences, predictions, labels, strict=True))
    edit_counts = [count_character_edits(prediction, label) for _, prediction, label in by_confidence]
    decile_size = len(edit_counts) // _DECILE_COUNT
    total_edit_count = sum(edit_counts)
    if decile_size == 0 or total_edit_count == 0:
        return None
    return sum(edit_counts[:decile_size]) / total_edit_count


def _count_edits_per_sample(predictions: Sequence[str], labels: Sequence[str]) -> list[int]:
    return [count_character_edits(prediction, label) for prediction, label in zip(predictions, labels, strict=True)]
