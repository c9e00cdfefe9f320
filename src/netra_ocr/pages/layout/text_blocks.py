"""Assemble ordered segments into paragraphs, headings, list items and the other text blocks."""

from collections.abc import Iterator, Sequence

import numpy as np

from netra_ocr.pages.amounts import starts_with_signed_amount
from netra_ocr.pages.layout.elements import Segment, TextBlock, TextElement, compute_bounds
from netra_ocr.pages.layout.headings import is_division_label
from netra_ocr.pages.layout.labels import Alignment, SegmentType
from netra_ocr.pages.layout.line_joining import join_wrapped_rows

__all__ = ["build_text_blocks"]

# The vertical offset within one row, as a fraction of the taller segment's height.
_ROW_TOLERANCE = 0.6
# The same for segments that overlap horizontally.
_STACKED_TOLERANCE = 0.3
# In line heights. A block that moves up by more than this has continued in the next column.
_MIN_COLUMN_JUMP = 2.0


def build_text_blocks(
    segments: Sequence[Segment], line_height: float, page_words: frozenset[str]
) -> Iterator[TextBlock]:
    """Yield blocks that contain each of `segments` once, in order. `page_words` is from `collect_words`."""
    groups: list[list[Segment]] = []
    for segment in segments:
        if groups and (segment.continues_block or _is_table_row(groups[-1][-1], segment)):
            groups[-1].append(segment)
        else:
            groups.append([segment])
    for group in groups:
        block_type = _classify_block(group)
        start = 0
        for end in range(1, len(group) + 1):
            if (
                end == len(group)
                or group[end - 1].text.center_y - group[end].text.center_y > _MIN_COLUMN_JUMP * line_height
            ):
                block = _build_block(group[start:end], block_type, page_words)
                block.continues_previous = start > 0 and group[start].continues_line
                yield block
                start = end


def _is_same_row(first: TextElement, second: TextElement) -> bool:
    overlap = min(first.x1, second.x1) - max(first.x0, second.x0)
    tolerance = _STACKED_TOLERANCE if overlap > min(first.width, second.width) / 2 else _ROW_TOLERANCE
    return abs(first.center_y - second.center_y) < tolerance * max(first.height, second.height)


def _is_table_row(first: Segment, second: Segment) -> bool:
    """Return whether both are cells of one row. Cells that form no table stay on one line."""
    is_cell = SegmentType.TABLE in (first.types.argmax(), second.types.argmax())
    return is_cell and _is_same_row(first.text, second.text)


def _classify_block(segments: Sequence[Segment]) -> SegmentType:
    scores = np.sum([segment.types for segment in segments], axis=0)
    scores[SegmentType.PARAGRAPH] += scores[SegmentType.TABLE] + scores[SegmentType.NOISE]
    scores[[SegmentType.TABLE, SegmentType.NOISE]] = 0
    block_type = SegmentType(int(scores.argmax()))
    if block_type == SegmentType.LIST_ITEM and starts_with_signed_amount(segments[0].text.text):
        return SegmentType.PARAGRAPH
    if block_type == SegmentType.PARAGRAPH and len(segments) == 1 and is_division_label(segments[0].text.text):
        return SegmentType.HEADING
    return block_type


def _build_block(segments: Sequence[Segment], block_type: SegmentType, page_words: frozenset[str]) -> TextBlock:
    row_groups: list[list[Segment]] = []
    for segment in segments:
        # A fragment may be ordered after the start of the next row.
        candidates = [group for group in row_groups[-2:] if _is_same_row(group[-1].text, segment.text)]
        if candidates:
            min(candidates, key=lambda group: abs(group[-1].text.center_y - segment.text.center_y)).append(segment)
        else:
            row_groups.append([segment])
    rows = []
    lines: list[list[str]] = []
    for group in row_groups:
        texts = sorted((segment.text for segment in group), key=lambda text: text.x0)
        rows.append(TextElement.join(texts))
        if not lines or not group[0].continues_line:
            lines.append([])
        lines[-1].append(" ".join(text.text for text in texts))
    alignment = Alignment(int(np.sum([segment.alignments for segment in segments], axis=0).argmax()))
    text = "\n".join(join_wrapped_rows(line, page_words) for line in lines)
    return TextBlock(*compute_bounds(rows), block_type.name.lower(), rows, text, alignment)
