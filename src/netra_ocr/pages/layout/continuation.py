"""Link the paragraphs and tables that continue on the next page, and the tables that continue in the next column."""

import itertools
import re
from collections import defaultdict
from dataclasses import dataclass

from netra_ocr.document import Block, Box, Document, Page
from netra_ocr.pages.layout.elements import LayoutBox, compute_bounds, is_number, starts_list_item

__all__ = ["link_continuations"]

# These may stand between the two parts of a paragraph or a table.
_FLOATING_TYPES = frozenset({"page_header", "page_footer", "footnote", "figure"})
_SENTENCE_END = re.compile(r"[។៕៖.!?:;…][\"”’»)\] ]*$")
# A block with at most this many characters at the end of a page is a page number or noise.
_MAX_NOISE_LENGTH = 4
# In line heights.
_MIN_PROSE_WIDTH = 8.0
_MAX_INDENT = 0.6
_MIN_COLUMN_JUMP = 2.0
# A row that wraps has at least this fraction of the width of the widest row in both parts.
_MIN_WRAPPED_WIDTH_RATIO = 0.8
# The maximum distance between corresponding columns, as a fraction of the table's width.
_COLUMN_TOLERANCE = 0.03
_MIN_HEADER_AGREEMENT = 0.5


@dataclass(frozen=True)
class _Part:
    """A block with its page."""

    block: Block
    page: Page

    def normalize_box(self, bbox: Box) -> LayoutBox:
        """Return `bbox` on the orientation-corrected page, in units of that page's width."""
        x0, y0, x1, y1 = bbox
        width, height = self.page.width, self.page.height
        for _ in range(self.page.rotation // 90):
            x0, y0, x1, y1 = y0, width - x1, y1, width - x0
            width, height = height, width
        return LayoutBox(x0 / width, y0 / width, x1 / width, y1 / width)

    def compute_rows(self) -> list[LayoutBox]:
        """Return the box of each visual row of a text block."""
        rows: list[LayoutBox] = []
        for line in self.block.lines:
            box = self.normalize_box(line.bbox)
            if rows and rows[-1].y0 < box.center_y < rows[-1].y1 and box.center_x > rows[-1].x1:
                box = LayoutBox(*compute_bounds([rows.pop(), box]))
            rows.append(box)
        return rows

    def compute_columns(self) -> dict[int, LayoutBox]:
        """Return the bounds of the text in each non-empty column of a table."""
        boxes_by_column = defaultdict(list)
        for line in self.block.lines:
            if line.cell is not None:
                boxes_by_column[line.cell[1]].append(self.normalize_box(line.bbox))
        return {column: LayoutBox(*compute_bounds(boxes)) for column, boxes in boxes_by_column.items()}


def link_continuations(document: Document) -> None:
    """Set `continues_previous` on the blocks of `document`, in place.

    The rest of a list item has no marker, so it arrives as a paragraph. It takes the item's type and level.
    """
    pages = [
        [_Part(block, page) for block in blocks if block.type not in _FLOATING_TYPES and block.lines]
        for page, blocks in document.group_by_page()
    ]
    for parts in pages:
        for first, second in itertools.pairwise(parts):
            if _continues_table(first, second) and _starts_next_column(first, second):
                second.block.continues_previous = True

    for previous_parts, parts in itertools.pairwise(pages):
        first_part = _find_last_part(previous_parts)
        if first_part is None or not parts or not _are_consecutive(first_part.page, parts[0].page):
            continue
        block = parts[0].block
        if _continues_table(first_part, parts[0]):
            block.continues_previous = True
        elif _continues_text(first_part, parts[0]):
            block.continues_previous = True
            block.type = first_part.block.type
            block.level = first_part.block.level


def _find_last_part(parts: list[_Part]) -> _Part | None:
    """Return the last block that is not noise, if it is also the last of its type."""
    skipped_types = set()
    for part in reversed(parts):
        if len(part.block.text) > _MAX_NOISE_LENGTH:
            return None if part.block.type in skipped_types else part
        skipped_types.add(part.block.type)
    return None


def _are_consecutive(first: Page, second: Page) -> bool:
    """Return whether no page of the source was skipped. The first page of a file follows any page of another."""
    is_same_source = (first.source, first.source_sha256) == (second.source, second.source_sha256)
    return second.source_page == (first.source_page + 1 if is_same_source else 0)


def _starts_next_column(first: _Part, second: _Part) -> bool:
    """Return whether `second` is to the right of `first` and starts higher. Tables side by side are separate."""
    first_box = first.normalize_box(first.block.bbox)
    second_box = second.normalize_box(second.block.bbox)
    line_height = second.normalize_box(second.block.lines[0].bbox).height
    return second_box.x0 > first_box.x1 and first_box.y0 - second_box.y0 > _MIN_COLUMN_JUMP * line_height


def _continues_text(first: _Part, second: _Part) -> bool:
    """Return whether `first` ends mid-sentence in a full row, and `second` starts without an indent or a marker."""
    if first.block.type not in {"paragraph", "list_item"} or second.block.type not in {"paragraph", "list_item"}:
        return False
    if any(block.centred or block.right_aligned for block in (first.block, second.block)):
        return False
    if _SENTENCE_END.search(first.block.text) or starts_list_item(second.block.text):
        return False

    first_rows = first.compute_rows()
    second_rows = second.compute_rows()
    # A hard break after every row marks verse, a form or a table of contents.
    if len(first_rows) > 1 and first.block.text.count("\n") + 1 >= len(first_rows):
        return False
    last_row = first_rows[-1]
    max_width = max(row.width for row in first_rows + second_rows)
    if last_row.width < max(_MIN_WRAPPED_WIDTH_RATIO * max_width, _MIN_PROSE_WIDTH * last_row.height):
        return False
    if len(second_rows) == 1:
        # One row has no measurable indent, so it must end the sentence.
        return _SENTENCE_END.search(second.block.text) is not None
    return second_rows[0].x0 - second_rows[1].x0 < _MAX_INDENT * second_rows[0].height


def _continues_table(first: _Part, second: _Part) -> bool:
    """Return whether both are tables with the same columns, and `second` has no header of its own."""
    if not first.block.rows or not second.block.rows or len(first.block.rows[0]) != len(second.block.rows[0]):
        return False
    if _has_different_header(first.block, second.block):
        return False

    first_box = first.normalize_box(first.block.bbox)
    second_box = second.normalize_box(second.block.bbox)
    first_columns = first.compute_columns()
    second_columns = second.compute_columns()
    # Left and right pages have different margins.
    offset = second_box.x0 - first_box.x0
    for index in first_columns.keys() & second_columns.keys():
        left = max(first_columns[index].x0, second_columns[index].x0 - offset)
        right = min(first_columns[index].x1, second_columns[index].x1 - offset)
        if left - right > _COLUMN_TOLERANCE * first_box.width:
            return False
    return True


def _has_different_header(first: Block, second: Block) -> bool:
    # The model can take the first data row of a page for a header, and `first` may itself be a continuation.
    if not first.header_row_count or not second.header_row_count or any(map(is_number, second.rows[0])):
        return False
    cell_pairs = list(zip(first.rows[0], second.rows[0], strict=True))
    equal_count = sum(1 for first_cell, second_cell in cell_pairs if first_cell.split() == second_cell.split())
    return equal_count < _MIN_HEADER_AGREEMENT * len(cell_pairs)
