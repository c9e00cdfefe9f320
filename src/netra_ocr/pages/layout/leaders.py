"""Remove the remains of dot leaders and dotted blanks from the recognized text."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from netra_ocr.pages.layout.elements import Segment, TextElement
from netra_ocr.pages.layout.labels import SegmentType

__all__ = ["remove_leaders"]

_TRAILING_DOTS = re.compile(r"[ .…·]*[.…·]$")
# A dot before a digit may be a decimal point.
_LEADING_DOTS = re.compile(r"^(?:[.…·][ .…·]*[ .…·]|…|[.·](?!\d))")
# More dots than an ellipsis and a period.
_LONG_RUN = re.compile(r" ?(?:[.·] ?){5,}| ?[.· ]*…[.· ]*…[.…· ]*")
# A single period after a Latin letter, a digit or a Khmer initial ends a sentence, a number or an abbreviation.
_ABBREVIATION_END = re.compile(r"(?:[^ក-\u17dd .…·]|(?:^|[ .])[ក-អ]\S?)\.$")
# In line heights.
_MIN_LEADER_GAP = 1.5
_MAX_ROW_OFFSET = 0.5
# A page with this many leaders is a form or a table of contents, on which other stray dots are leaders too.
_MIN_LEADER_COUNT = 3


def remove_leaders(segments: Sequence[Segment]) -> None:
    """Replace the `text` of each of `segments`, which are in reading order, by one without leader dots.

    An ellipsis in running text is kept, and so is a segment of only dots, which may be a cell's value.
    """
    before_gap = set()
    after_gap = set()
    for first, second in itertools.pairwise(segments):
        if _is_separated(first.text, second.text):
            before_gap.add(first)
            after_gap.add(second)
    leader_count = sum(1 for segment in before_gap if _ends_with_leader(segment.text.text))
    has_leaders = leader_count >= _MIN_LEADER_COUNT

    for segment, following in zip(segments, [*segments[1:], None], strict=False):
        if len(segment.text.lines) != 1:
            continue
        content = _LONG_RUN.sub(" ", segment.text.text)
        is_wrapped = following is not None and following.continues_line and following.text.x0 < segment.text.x0
        # In a table, an ellipsis can mark a truncated value.
        is_leader_gap = segment in before_gap and segment.types.argmax() != SegmentType.TABLE
        if has_leaders and not is_wrapped:
            is_stray_dot = segment in before_gap and not _ABBREVIATION_END.search(content)
            if is_stray_dot or _ends_with_leader(content):
                content = _TRAILING_DOTS.sub("", content)
        elif is_leader_gap and _ends_with_leader(content):
            content = _TRAILING_DOTS.sub("", content)
        if has_leaders and segment in after_gap:
            content = _LEADING_DOTS.sub("", content)
        content = content.strip()
        if content and content != segment.text.text:
            segment.text = replace(segment.text, lines=[replace(segment.text.lines[0], text=content)])


def _is_separated(first: TextElement, second: TextElement) -> bool:
    """Return whether `second` is in the row of `first`, after a gap that a leader could fill."""
    height = max(first.height, second.height)
    is_same_row = abs(first.center_y - second.center_y) < _MAX_ROW_OFFSET * height
    return is_same_row and second.x0 - first.x1 > _MIN_LEADER_GAP * height


def _ends_with_leader(text: str) -> bool:
    match = _TRAILING_DOTS.search(text)
    return match is not None and match[0] != "."
