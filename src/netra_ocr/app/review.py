"""The review queue: the lines that the user has not checked, from the one with the least confident word."""

import heapq
import itertools
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from PIL import Image

from netra_ocr.app.line_crops import crop_lines
from netra_ocr.app.line_geometry import list_word_ranges
from netra_ocr.app.messages import Message, find_block_index
from netra_ocr.app.storage import StoredPage
from netra_ocr.app.workspace import Workspace
from netra_ocr.document import LOW_CONFIDENCE_THRESHOLD, TextLine
from netra_ocr.utils.html_report import encode_jpeg_uri

__all__ = ["count_review_lines", "list_low_confidence_words", "list_review_lines"]

_BATCH_SIZE = 20
_MAX_CROP_SIZE = (2000, 96)


class _Entry(NamedTuple):
    """An unchecked line. The field order is the sort order."""

    confidence: float
    page_index: int
    block_id: int
    line_index: int


def count_review_lines(pages: list[StoredPage]) -> Message:
    """Count the unchecked lines, and those of them that have a low-confidence word."""
    confidences = [confidence for stored in pages for confidence in stored.unchecked_confidences.values()]
    low_confidence_count = len([confidence for confidence in confidences if confidence < LOW_CONFIDENCE_THRESHOLD])
    return {"unchecked": len(confidences), "low_confidence": low_confidence_count}


def list_low_confidence_words(line: TextLine) -> list[Message]:
    """Describe each such word by its code point offsets, its box, and the fractions of the line that it covers."""
    return [
        {"start": item.start, "end": item.end, "bbox": item.word.bbox, "fractions": item.fractions}
        for item in list_word_ranges(line)
        if item.word.confidence < LOW_CONFIDENCE_THRESHOLD
    ]


def list_review_lines(workspace: Workspace, listed_targets: Iterable[Message]) -> list[Message]:
    """Describe the next lines of the queue, apart from `listed_targets`, which the browser shows already."""
    pages = workspace.pages
    listed_keys = {(target["target_page"], target["block"], target["line"]) for target in listed_targets}
    entries = heapq.nsmallest(
        _BATCH_SIZE,
        (
            _Entry(confidence, page_index, *key)
            for page_index, stored in enumerate(pages)
            for key, confidence in stored.unchecked_confidences.items()
            if (stored.id, *key) not in listed_keys
        ),
    )
    # Lines are grouped by page, so that each page's image is loaded once.
    items = {}
    get_page_index = attrgetter("page_index")
    for page_index, group in itertools.groupby(sorted(entries, key=get_page_index), key=get_page_index):
        stored = pages[page_index]
        lines = {entry: _find_line(stored, entry) for entry in group}
        for (entry, line), crop in zip(lines.items(), crop_lines(workspace, stored, lines.values()), strict=True):
            items[entry] = _serialize_entry(entry, stored.id, line, crop)
    return [items[entry] for entry in entries]


def _find_line(stored: StoredPage, entry: _Entry) -> TextLine:
    return stored.blocks[find_block_index(stored.blocks, entry.block_id)].lines[entry.line_index]


def _serialize_entry(entry: _Entry, page_id: str, line: TextLine, crop: Image.Image | None) -> Message:
    return {
        "target": {"target_page": page_id, "block": entry.block_id, "line": entry.line_index, "quad": list(line.quad)},
        "page": entry.page_index,
        "text": line.text,
        "confidence": entry.confidence,
        "marks": list_low_confidence_words(line),
        "crop": None if crop is None else encode_jpeg_uri(crop, _MAX_CROP_SIZE),
    }
