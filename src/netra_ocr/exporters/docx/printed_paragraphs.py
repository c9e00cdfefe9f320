"""Group a block's printed rows into paragraphs that Word can set with one size, alignment and line spacing."""

import itertools
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from netra_ocr.document import Block, TextLine
from netra_ocr.exporters.common import strip_bullet
from netra_ocr.exporters.docx.geometry import Rect, get_union
from netra_ocr.exporters.docx.model import Alignment
from netra_ocr.exporters.docx.printed_rows import Row, RowReader, Segment, slice_runs
from netra_ocr.exporters.docx.text_metrics import is_khmer
from netra_ocr.utils.weighted_median import compute_weighted_median

__all__ = ["PrintedParagraph", "align_bullets", "read_block", "read_text"]

_STYLE_BY_BLOCK_TYPE = {
    "footnote": "footnote text",
    "caption": "caption",
    "page_header": "header",
    "page_footer": "footer",
    "list_item": "List Paragraph",
}
_DEFAULT_FONT_SIZE = 11.0
# The rest are in ems. A gap is a tab above this width; in wrapped text, justification also leaves wide gaps.
_MIN_TAB_GAP = 1.5
_MIN_WRAPPED_TAB_GAP = 4.0
_EDGE_TOLERANCE = 0.8
_MAX_PITCH = 3.2
_PITCH_TOLERANCE = 0.45
_MAX_SIZE_RATIO = 1.22
# The ink of a line is narrower than its advance by the side bearings.
_SIDE_BEARINGS = 0.12
_MIN_FITTED_WIDTH = 1.1
# Text up to this wide is too short for its size and typeface to be measured well, and takes those of its neighbors.
_MAX_SHORT_WIDTH = 3.5
_MAX_SHORT_LENGTH = 8
_MIN_MUOL_FRACTION = 0.4
# The typical height of a line's box, and the least line spacing at which no mark is clipped.
_KHMER_BOX_HEIGHT = 1.5
_LATIN_BOX_HEIGHT = 0.95
_MIN_KHMER_LINE_HEIGHT = 1.4
_MIN_LATIN_LINE_HEIGHT = 1.05
# The size at which text is as wide as it was printed, less a reserve, is used within these multiples of the size
# that its height gives.
_WIDTH_RESERVE = 0.985
_MIN_FITTED_RATIO = 0.65
_MAX_FITTED_RATIO = 1.17
_MAX_UNMEASURED_FITTED_RATIO = 1.35


@dataclass(eq=False)
class PrintedParagraph:
    """A paragraph as it was printed.

    Args:
        rows: Its rows, without the bullet.
        style: The name of its Word style.
        alignment: The alignment that layout analysis gave its block or column.
        is_located: Whether the rows' rectangles are known. Otherwise each row is a hard line with the block's.
        has_tabs: Whether it is one row with wide gaps.
        font_size: In points.
        bullet: The bullet of a list item, or `""`.
        bullet_x: Where that starts.
        bullet_width: The distance from there to the text.
        list_level: A list item's nesting depth from 1, or 0.
    """

    rows: list[Row]
    style: str
    alignment: Alignment
    is_located: bool
    has_tabs: bool = False
    font_size: float = 0.0
    bullet: str = ""
    bullet_x: float = 0.0
    bullet_width: float = 0.0
    list_level: int = 0

    @cached_property
    def rect(self) -> Rect:
        bounds = get_union(row.rect for row in self.rows)
        return bounds._replace(x0=min(bounds.x0, self.bullet_x)) if self.bullet else bounds

    @cached_property
    def segments(self) -> list[Segment]:
        return [segment for row in self.rows for segment in row.segments]

    @cached_property
    def hard_lines(self) -> list[list[Row]]:
        return _split_hard_lines(self.rows)

    @cached_property
    def em_width(self) -> float:
        return sum(segment.em_width for segment in self.segments)

    @cached_property
    def is_khmer(self) -> bool:
        return any(is_khmer(segment.text) for segment in self.segments)

    @property
    def min_line_height(self) -> float:
        """In ems."""
        return _MIN_KHMER_LINE_HEIGHT if self.is_khmer else _MIN_LATIN_LINE_HEIGHT

    @property
    def max_font_size(self) -> float:
        """The size above which its rows would need more than their printed spacing."""
        return max(self.pitch / self.min_line_height, _MIN_FITTED_RATIO * self.font_size) if self.pitch else math.inf

    @property
    def pitch(self) -> float:
        """The mean distance between its rows, or 0 if that is unknown."""
        if not self.is_located or len(self.rows) == 1:
            return 0.0
        return (self.rows[-1].rect.center_y - self.rows[0].rect.center_y) / (len(self.rows) - 1)

    def split_at_tabs(self) -> list[list[Segment]]:
        """Return the segments of the first row, divided at its wide gaps."""
        return _split_at_gaps(self.rows[0], _MIN_TAB_GAP * self.font_size)


def read_block(reader: RowReader, block: Block) -> list[PrintedParagraph]:
    """Return the paragraphs of a block that is not a table."""
    style = f"heading {block.level}" if block.type == "heading" else _STYLE_BY_BLOCK_TYPE.get(block.type, "Normal")
    alignment: Alignment = "right" if block.right_aligned else "center" if block.centred else "left"
    is_bold = block.type == "heading" and not any(line.font_size for line in block.lines)
    rect = reader.transform.map_box(block.bbox)
    paragraphs = read_text(reader, block.text, _propagate_muol(block), rect, style, alignment, is_bold)
    if block.type == "list_item" and paragraphs:
        for paragraph in paragraphs:
            paragraph.list_level = block.level
        if item_text := strip_bullet(block):
            paragraphs[0] = _extract_bullet(paragraphs[0], len(block.text) - len(item_text))
    return paragraphs


def read_text(
    reader: RowReader, text: str, lines: Sequence[TextLine], rect: Rect, style: str, alignment: Alignment, bold: bool
) -> list[PrintedParagraph]:
    """Return the paragraphs of the `text` of a block or a cell, which is at `rect` if `lines` do not locate it."""
    if not text.strip():
        return []
    rows = reader.read_rows(text, lines, bold)
    if rows is None:
        rows = reader.create_unlocated_rows(text, lines, bold, rect)
        font_size = rows[0].segments[0].font_size or _DEFAULT_FONT_SIZE
        return [PrintedParagraph(rows, style, alignment, is_located=False, font_size=font_size)]

    paragraphs: list[PrintedParagraph] = []
    groups: list[list[PrintedParagraph]] = []
    for hard_line in _split_hard_lines(rows):
        font_size = _estimate_font_size(hard_line)
        min_gap = font_size * (_MIN_TAB_GAP if len(hard_line) == 1 else _MIN_WRAPPED_TAB_GAP)
        for has_tabs, group in itertools.groupby(hard_line, lambda row: len(_split_at_gaps(row, min_gap)) > 1):  # noqa: B023
            for part_rows in [[row] for row in group] if has_tabs else [list(group)]:
                part = PrintedParagraph(part_rows, style, alignment, True, has_tabs, font_size)
                if groups and _continues_paragraph(groups[-1], part):
                    groups[-1].append(part)
                else:
                    groups.append([part])
    for parts in groups:
        paragraph = replace(parts[0], rows=[row for part in parts for row in part.rows])
        if len(parts) > 1:
            paragraph.font_size = _estimate_font_size(paragraph.rows)
        paragraphs.append(paragraph)
    return paragraphs


def _propagate_muol(block: Block) -> list[TextLine]:
    """Return the lines. If many are in Muol, so are the bold and the very short ones, and all of a wrapped heading."""
    lines = block.get_sorted_lines()
    is_one_heading = block.type == "heading" and "\n" not in block.text
    muol_length = sum(len(line.text) for line in lines if line.muol)
    if muol_length <= _MIN_MUOL_FRACTION * sum(len(line.text) for line in lines):
        return lines
    propagated_lines = []
    for line in lines:
        is_bold = bool(line.words) and all(word.bold for word in line.words)
        if not line.muol and is_khmer(line.text) and (is_one_heading or is_bold or len(line.text) <= _MAX_SHORT_LENGTH):
            line = replace(line, muol=True, words=[replace(word, bold=False) for word in line.words])
        propagated_lines.append(line)
    return propagated_lines


def _split_hard_lines(rows: Sequence[Row]) -> list[list[Row]]:
    hard_lines: list[list[Row]] = [[]]
    for row in rows:
        if hard_lines[-1] and hard_lines[-1][-1].has_hard_break:
            hard_lines.append([])
        hard_lines[-1].append(row)
    return hard_lines


def _split_at_gaps(row: Row, min_gap: float) -> list[list[Segment]]:
    groups = [[row.segments[0]]]
    for previous, segment in itertools.pairwise(row.segments):
        if segment.rect.x0 - previous.rect.x1 > min_gap:
            groups.append([])
        groups[-1].append(segment)
    return groups


def _continues_paragraph(parts: Sequence[PrintedParagraph], part: PrintedParagraph) -> bool:
    """Whether a line break can join `part` to `parts` and leave all of their rows where they were printed."""
    previous = parts[-1]
    if previous.has_tabs or part.has_tabs:
        return False
    sizes = [paragraph.font_size for paragraph in (previous, part) if paragraph.em_width > _MAX_SHORT_WIDTH]
    sizes = sizes or [previous.font_size, part.font_size]
    size = max(sizes)
    above = previous.rows[-1].rect
    below = part.rows[0].rect
    pitch = below.center_y - above.center_y
    earlier_pitch = previous.pitch or (above.center_y - parts[-2].rows[-1].rect.center_y if len(parts) > 1 else pitch)
    if size > _MAX_SIZE_RATIO * min(sizes) or pitch > _MAX_PITCH * size:
        return False
    if abs(pitch - earlier_pitch) > _PITCH_TOLERANCE * size:
        return False
    if part.alignment == "center":
        return abs(above.center_x - below.center_x) < _EDGE_TOLERANCE * size
    # Word would stretch the last row of justified text up to a line break.
    if len(previous.rows) > 1 or len(part.rows) > 1:
        return False
    offset = above.x1 - below.x1 if part.alignment == "right" else above.x0 - below.x0
    return abs(offset) < _EDGE_TOLERANCE * size


def _estimate_font_size(rows: Sequence[Row]) -> float:
    """Return the size at which the rows have about their printed height and no more than their printed width."""
    segments = [segment for row in rows for segment in row.segments]
    if measured := [segment for segment in segments if segment.font_size]:
        sizes = [segment.font_size for segment in measured]
        size = compute_weighted_median(sizes, [segment.em_width for segment in measured])
        max_ratio = _MAX_FITTED_RATIO
    else:
        size = statistics.median(
            segment.rect.height / (_KHMER_BOX_HEIGHT if is_khmer(segment.text) else _LATIN_BOX_HEIGHT)
            for segment in segments
        )
        max_ratio = _MAX_UNMEASURED_FITTED_RATIO
    fitted = [segment for segment in segments if segment.em_width >= _MIN_FITTED_WIDTH]
    if not fitted:
        return size
    fitted_sizes = [segment.rect.width / (segment.em_width - _SIDE_BEARINGS) for segment in fitted]
    fitted_size = _WIDTH_RESERVE * compute_weighted_median(fitted_sizes, [segment.em_width for segment in fitted])
    return min(max(fitted_size, _MIN_FITTED_RATIO * size), max_ratio * size)


def _extract_bullet(paragraph: PrintedParagraph, prefix_length: int) -> PrintedParagraph:
    """Return `paragraph` with its first `prefix_length` characters, a bullet and white space, as a Word bullet."""
    first, *others = paragraph.rows[0].segments
    if runs := slice_runs(first.runs, prefix_length):
        text_x = first.second_word_x if prefix_length > 1 else None
        text_x = max(text_x or 0, first.rect.x0 + _EDGE_TOLERANCE * paragraph.font_size)
        others.insert(0, replace(first, runs=runs, rect=first.rect._replace(x0=text_x)))
    if not others:
        return paragraph
    rows = [Row(others), *paragraph.rows[1:]]
    x = first.rect.x0
    width = max(others[0].rect.x0 - x, _EDGE_TOLERANCE * paragraph.font_size)
    return replace(paragraph, rows=rows, style="List Bullet", bullet=first.text[0], bullet_x=x, bullet_width=width)


def align_bullets(paragraphs: Iterable[PrintedParagraph]) -> None:
    """Give the consecutive items of a list that are at one level the same indents."""
    bulleted = (paragraph for paragraph in paragraphs if paragraph.bullet)
    for _, group in itertools.groupby(bulleted, key=lambda item: (item.bullet, item.list_level)):
        items = list(group)
        x = statistics.median(item.bullet_x for item in items)
        width = statistics.median(item.bullet_width for item in items)
        for item in items:
            if abs(item.bullet_x - x) < _EDGE_TOLERANCE * item.font_size:
                item.bullet_x = x
                item.bullet_width = width
