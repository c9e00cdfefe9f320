"""Export the tables as an Excel workbook, with a worksheet for each. Every cell is a string."""

import math
import re
import unicodedata
from collections.abc import Iterator
from typing import Any, BinaryIO

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Border, Font, NamedStyle, Side
from openpyxl.styles.numbers import FORMAT_TEXT
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange, MultiCellRange

from netra_ocr.document import Block, Document
from netra_ocr.errors import DocumentError
from netra_ocr.exporters.common import KHMER_PATTERN, count_separable_rows, replace_invalid_xml_characters
from netra_ocr.exporters.flow import list_tables
from netra_ocr.exporters.options import DEFAULT_EXPORT_OPTIONS, ExportOptions

# Excel's limit. openpyxl truncates longer text without an error.
_MAX_CELL_LENGTH = 32_767
# Excel decodes `_x0041_` as `A`, unless its first underscore is itself encoded (ECMA-376 part 1, 22.9.2.19).
_ESCAPE_SEQUENCE_PATTERN = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
_ENCODED_UNDERSCORE = "_x005F_"
_NUMBER_PATTERN = re.compile(r"[-+(]?[$៛]?\s?\d[\d,. ]*[%$៛)]?")
_SUBSCRIPT_CONSONANT_PATTERN = re.compile("\u17d2.")

_FONT_SIZE_POINTS = 11
# Subscript consonants and vowel signs need about twice the font size.
_LINE_HEIGHT_POINTS = 24
_MAX_ROW_HEIGHT_POINTS = 409
# Widths are in Excel's unit, the width of a digit.
_KHMER_GLYPH_WIDTH = 1.5
_LATIN_GLYPH_WIDTH = 1.2
_CELL_PADDING = 2
_MIN_COLUMN_WIDTH = 6
_MAX_COLUMN_WIDTH = 60

_HEADER_STYLE = "Table header"
_TEXT_STYLE = "Table text"
_NUMBER_STYLE = "Table number"
_ALIGNMENT_BY_STYLE = {_HEADER_STYLE: "center", _TEXT_STYLE: "left", _NUMBER_STYLE: "right"}


def write(document: Document, file: BinaryIO, options: ExportOptions = DEFAULT_EXPORT_OPTIONS) -> None:
    """Write the tables of `document` to `file`, with their merged cells and header rows.

    Raises:
        DocumentError: If `document` has no table, or a cell is longer than Excel's limit.
    """
    tables = list_tables(document)
    for table in tables:
        _check_cell_lengths(table)
    workbook = Workbook(write_only=True)
    workbook.properties.creator = "Netra OCR"
    for name in _ALIGNMENT_BY_STYLE:
        workbook.add_named_style(_create_style(name, options.khmer_font))
    for number, table in enumerate(tables, 1):
        _write_table(workbook.create_sheet(f"Table {number} (page {table.page + 1})"), table)
    workbook.save(file)


def _check_cell_lengths(table: Block) -> None:
    length = max(len(_encode_text(text)) for row in table.rows for text in row)
    if length > _MAX_CELL_LENGTH:
        raise DocumentError(
            f"The table on page {table.page + 1} has a cell of {length:,} characters, "
            f"which exceeds Excel's limit of {_MAX_CELL_LENGTH:,}. Use .csv"
        )


def _encode_text(text: str) -> str:
    return _ESCAPE_SEQUENCE_PATTERN.sub(_ENCODED_UNDERSCORE, replace_invalid_xml_characters(text))


def _create_style(name: str, font_name: str) -> NamedStyle:
    side = Side(style="thin", color="FF888888")
    return NamedStyle(
        name,
        font=Font(name=font_name, size=_FONT_SIZE_POINTS, bold=name == _HEADER_STYLE),
        border=Border(left=side, right=side, top=side, bottom=side),
        alignment=Alignment(horizontal=_ALIGNMENT_BY_STYLE[name], vertical="center", wrap_text=True),
        # The text format keeps a cell a string when it is edited.
        number_format=FORMAT_TEXT,
    )


def _write_table(worksheet: Any, table: Block) -> None:
    """A write-only worksheet takes its dimensions before its rows."""
    column_widths = _compute_column_widths(table)
    for index, width in enumerate(column_widths, 1):
        worksheet.column_dimensions[get_column_letter(index)].width = width
    for index, height in enumerate(_compute_row_heights(table, column_widths), 1):
        worksheet.row_dimensions[index].height = height
    frozen_row_count = count_separable_rows(table, table.header_row_count)
    if 0 < frozen_row_count < len(table.rows):
        worksheet.freeze_panes = f"A{frozen_row_count + 1}"
    worksheet.sheet_properties.pageSetUpPr.fitToPage = True
    worksheet.page_setup.fitToHeight = 0
    # Built at once, because `MultiCellRange.add` compares a range with all the others.
    worksheet.merged_cells = MultiCellRange(
        {
            CellRange(min_row=row + 1, min_col=column + 1, max_row=row + row_count, max_col=column + column_count)
            for row, column, row_count, column_count in table.spans
            if row_count * column_count > 1
        }
    )
    for row_index, row in enumerate(table.rows):
        worksheet.append([_create_cell(worksheet, text, row_index < table.header_row_count) for text in row])
    # An open worksheet holds a file descriptor.
    worksheet.close()


def _create_cell(worksheet: Any, text: str, is_header: bool) -> Any:
    cell = WriteOnlyCell(worksheet, _encode_text(text) or None)
    if text:
        # openpyxl infers a formula from `=1+1`, and an error value from `#N/A`.
        cell.data_type = "s"
    if is_header:
        cell.style = _HEADER_STYLE
    else:
        cell.style = _NUMBER_STYLE if _NUMBER_PATTERN.fullmatch(text) else _TEXT_STYLE
    return cell


def _estimate_line_widths(text: str) -> Iterator[float]:
    """Yield the width of each line of `text`. Subscript consonants and nonspacing marks take none."""
    for line in _SUBSCRIPT_CONSONANT_PATTERN.sub("", text).split("\n"):
        glyphs = "".join(character for character in line if unicodedata.category(character) != "Mn")
        khmer_count = len(KHMER_PATTERN.findall(glyphs))
        yield _KHMER_GLYPH_WIDTH * khmer_count + _LATIN_GLYPH_WIDTH * (len(glyphs) - khmer_count)


def _compute_column_widths(table: Block) -> list[int]:
    widths = [_MIN_COLUMN_WIDTH] * len(table.rows[0])
    for cells in table.iter_cells():
        for text, (_, column, _, column_count) in cells:
            if column_count == 1:
                width = math.ceil(max(_estimate_line_widths(text))) + _CELL_PADDING
                widths[column] = min(max(widths[column], width), _MAX_COLUMN_WIDTH)
    return widths


def _compute_row_heights(table: Block, column_widths: list[int]) -> list[float]:
    """Excel does not fit a row's height to merged cells, so every height is set."""
    heights: list[float] = [_LINE_HEIGHT_POINTS] * len(table.rows)
    for cells in table.iter_cells():
        for text, (row, column, row_count, column_count) in cells:
            available_width = sum(column_widths[column : column + column_count]) - _CELL_PADDING
            line_count = sum(max(math.ceil(width / available_width), 1) for width in _estimate_line_widths(text))
            height = min(_LINE_HEIGHT_POINTS * line_count / row_count, _MAX_ROW_HEIGHT_POINTS)
            for index in range(row, row + row_count):
                heights[index] = max(heights[index], height)
    return heights
