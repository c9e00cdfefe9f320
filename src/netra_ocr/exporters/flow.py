"""Join the paragraphs, list items and tables that continue across columns and pages, for formats without pages."""

from dataclasses import replace
from difflib import SequenceMatcher

from netra_ocr.document import Block, Document, Page, format_table_text
from netra_ocr.errors import DocumentError
from netra_ocr.exporters.common import count_separable_rows

__all__ = ["RUNNING_HEADER_TYPES", "is_table", "join_continued_blocks", "list_tables"]

RUNNING_HEADER_TYPES = frozenset({"page_header", "page_footer"})
_MARGIN_TYPES = RUNNING_HEADER_TYPES | {"footnote"}
# A repeated header differs from the first one only by recognition errors.
_MIN_HEADER_CELL_SIMILARITY = 0.75


def join_continued_blocks(document: Document) -> list[Block]:
    """Return the blocks in reading order, with each continuation joined to the block that it continues.

    A joined block has the id, page and box of its first part, and the blocks between its parts follow it. Page
    headers, footers and footnotes that interrupt a list follow the list. `document` is not modified.
    """
    return _move_margin_blocks_out_of_lists([_join_parts(parts) for parts in _group_parts(document)])


def list_tables(document: Document) -> list[Block]:
    """Return the tables, each joined with its continuations.

    Raises:
        DocumentError: If `document` has no table.
    """
    tables = [_join_parts(parts) for parts in _group_parts(document) if is_table(parts[0])]
    if not tables:
        source = next((page.source for page in document.pages if page.source), "the document")
        raise DocumentError(f"No table was detected in {source}, and .xlsx and .csv files hold only tables")
    return tables


def is_table(block: Block) -> bool:
    """Return whether `block` is a table with at least one cell."""
    return block.type == "table" and any(block.rows)


def _group_parts(document: Document) -> list[list[Block]]:
    groups: list[list[Block]] = []
    # The last group of each block type, and the position of the page on which it ends.
    last_by_type: dict[str, tuple[list[Block], int]] = {}
    for position, (page, blocks) in enumerate(document.group_by_page()):
        if position and _has_skipped_pages(document.pages[position - 1], page):
            last_by_type.clear()
        for block in blocks:
            parts, end_position = last_by_type.get(block.type, ([], position))
            if not (parts and position - end_position <= 1 and _can_join(parts[-1], block)):
                parts = []
                groups.append(parts)
            parts.append(block)
            last_by_type[block.type] = (parts, position)
    return groups


def _has_skipped_pages(previous: Page, page: Page) -> bool:
    """A page selection from a saved document keeps the links to the pages that it omits."""
    return page.source_sha256 == previous.source_sha256 and page.source_page > previous.source_page + 1


def _can_join(previous: Block, block: Block) -> bool:
    if not block.continues_previous or block.type == "figure":
        return False
    return _count_columns(previous) == _count_columns(block)


def _count_columns(block: Block) -> int:
    return len(block.rows[0]) if block.rows else 0


def _join_parts(parts: list[Block]) -> Block:
    if len(parts) == 1:
        return parts[0]
    return _join_tables(parts) if parts[0].rows else _join_text(parts)


def _join_text(parts: list[Block]) -> Block:
    # Imported here because it imports ONNX Runtime, which most exports do not need.
    from netra_ocr.pages.layout.line_joining import collect_words, join_wrapped_rows

    texts = [part.text.strip() for part in parts]
    lines = [line for part in parts for line in part.lines]
    return replace(parts[0], text=join_wrapped_rows(texts, collect_words(texts)), lines=lines)


def _join_tables(parts: list[Block]) -> Block:
    table = replace(parts[0], rows=list(parts[0].rows), spans=list(parts[0].spans), lines=list(parts[0].lines))
    for part in parts[1:]:
        repeated_row_count = _count_repeated_header_rows(parts[0], part)
        row_offset = len(table.rows) - repeated_row_count
        table.header_row_count = max(table.header_row_count, repeated_row_count)
        table.rows += part.rows[repeated_row_count:]
        for row, column, row_count, column_count in part.spans:
            if row >= repeated_row_count:
                table.spans.append((row + row_offset, column, row_count, column_count))
        for line in part.lines:
            if line.cell and line.cell[0] >= repeated_row_count:
                table.lines.append(replace(line, cell=(line.cell[0] + row_offset, line.cell[1])))
    table.text = format_table_text(table.rows)
    return table


def _count_repeated_header_rows(first: Block, part: Block) -> int:
    """Return how many leading rows of `part` repeat the header of `first`. One of them may not have it marked."""
    is_marked_in_both = bool(first.header_row_count and part.header_row_count)
    header_rows = first.rows[: max(first.header_row_count, part.header_row_count)]
    row_count = 0
    for header_row, row in zip(header_rows, part.rows, strict=False):
        if row != header_row and not (is_marked_in_both and all(map(_are_similar_cells, header_row, row))):
            break
        row_count += 1
    return count_separable_rows(part, row_count)


def _are_similar_cells(first: str, second: str) -> bool:
    """Cells with different digits, such as two years, are never similar."""
    first, second = ("".join(text.split()) for text in (first, second))
    if list(filter(str.isdecimal, first)) != list(filter(str.isdecimal, second)):
        return False
    return SequenceMatcher(None, first, second).ratio() >= _MIN_HEADER_CELL_SIMILARITY


def _move_margin_blocks_out_of_lists(blocks: list[Block]) -> list[Block]:
    ordered: list[Block] = []
    deferred: list[Block] = []
    for block in blocks:
        if block.type in _MARGIN_TYPES and ordered and ordered[-1].type == "list_item":
            deferred.append(block)
            continue
        if block.type != "list_item":
            ordered += deferred
            deferred.clear()
        ordered.append(block)
    return ordered + deferred
