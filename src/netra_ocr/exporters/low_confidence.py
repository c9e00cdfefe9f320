"""Select the words that a reader should check, and locate them in their block's text."""

from collections.abc import Sequence

from netra_ocr.document import LOW_CONFIDENCE_THRESHOLD, TextLine, Word
from netra_ocr.exporters.line_alignment import align_lines

__all__ = ["find_low_confidence_ranges", "is_low_confidence"]


def is_low_confidence(word: Word) -> bool:
    """Return whether `word`, from `TextLine.get_words`, is below `LOW_CONFIDENCE_THRESHOLD`."""
    return word.confidence < LOW_CONFIDENCE_THRESHOLD


def find_low_confidence_ranges(text: str, lines: Sequence[TextLine]) -> list[tuple[int, int]]:
    """Return the start and end in `text` of each low-confidence word of `lines`, or none if `text` was edited."""
    ranges = []
    for aligned in align_lines(text, lines) or []:
        offsets = [offset for offset in range(aligned.start, aligned.end) if not text[offset].isspace()]
        position = 0
        for word in aligned.line.get_words():
            # The slice is one short, or empty, if the text omits the line's final hyphen.
            word_offsets = offsets[position : position + len(word.text)]
            position += len(word.text)
            if word_offsets and is_low_confidence(word):
                ranges.append((word_offsets[0], word_offsets[-1] + 1))
    return ranges
