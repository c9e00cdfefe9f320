"""The counts that a run reports at its end: low-confidence words, and page headers and footers."""

from collections import Counter

from netra_ocr.document import LOW_CONFIDENCE_THRESHOLD, Document
from netra_ocr.exporters.flow import RUNNING_HEADER_TYPES
from netra_ocr.exporters.low_confidence import is_low_confidence

__all__ = ["RunSummary"]

_MAX_LISTED_PAGES = 3


class RunSummary:
    """Accumulates the counts of pages.

    Attributes:
        running_header_count: The number of page headers and footers.
    """

    def __init__(self) -> None:
        self.running_header_count = 0
        self._word_count = 0
        self._page_count = 0
        self._low_confidence_counts: Counter[str] = Counter()

    def add_page(self, name: str, page: Document) -> None:
        """Count the words and blocks of a one-page document, which the summary calls `name`."""
        lines = (line for block in page.blocks for line in block.lines)
        flags = [is_low_confidence(word) for line in lines for word in line.get_words()]
        self._word_count += len(flags)
        self._page_count += 1
        self.running_header_count += sum(block.type in RUNNING_HEADER_TYPES for block in page.blocks)
        if any(flags):
            self._low_confidence_counts[name] += sum(flags)

    def describe_low_confidence(self) -> str:
        """Return the number of low-confidence words and the pages with the most, or `""` if there is none."""
        count = self._low_confidence_counts.total()
        if not count:
            return ""
        message = f"Low confidence (below {LOW_CONFIDENCE_THRESHOLD}) in {count:,} of {self._word_count:,} words"
        if self._page_count == 1:
            return message
        pages = self._low_confidence_counts.most_common(_MAX_LISTED_PAGES)
        return f"{message}, most in " + ", ".join(f"{name} ({word_count:,})" for name, word_count in pages)
