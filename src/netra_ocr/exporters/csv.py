"""Export the tables as CSV (RFC 4180), with an empty line between tables.

CSV has no cell types, so a spreadsheet program infers them. A prefix keeps it from evaluating or converting a cell.
"""

import codecs
import csv
import re
from typing import BinaryIO

from netra_ocr.document import Document
from netra_ocr.exporters.flow import list_tables
from netra_ocr.exporters.options import DEFAULT_EXPORT_OPTIONS, ExportOptions

_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_FORMULA_PREFIX = "'"
# Spreadsheet programs do not show it, and `str.strip` removes it.
_TEXT_PREFIX = "\t"
# The precision of a spreadsheet's numbers.
_MAX_DIGIT_COUNT = 15
# A plus sign before plain digits may start a phone number.
_AMOUNT_PATTERN = re.compile(r"(-|\+(?=.*[$.,]))?\$?(0|[1-9][0-9]*|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.[0-9]+)?%?")
# In `12.500`, the period may separate thousands, and a conversion would drop the zeros.
_AMBIGUOUS_AMOUNT_PATTERN = re.compile(r"[-+]?\$?[1-9][0-9]{0,2}\.[0-9]{2}0")
# Text that may be converted to a number, a date, a time or a Boolean: `007`, `1/2`, `1E5`, `MAR 5`, `9:30 am`.
_CONVERTIBLE_PATTERN = re.compile(
    r"true|false|(?=\D*\d)(?:[\d\s.,:/()%$€£+-]|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*+|[ap]m?|[et])++",
    re.IGNORECASE,
)


def write(document: Document, file: BinaryIO, options: ExportOptions = DEFAULT_EXPORT_OPTIONS) -> None:
    """Write the tables of `document` to `file`. A merged cell's text is in its first cell.

    Raises:
        DocumentError: If `document` has no table.
    """
    tables = list_tables(document)
    # Excel decodes a file without a byte order mark in the system's legacy encoding. Quoting every cell protects
    # semicolons and tabs, which LibreOffice also offers as separators.
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file), quoting=csv.QUOTE_ALL)
    for index, table in enumerate(tables):
        if index:
            writer.writerow([])
        writer.writerows(map(_escape_cell, row) for row in table.rows)


def _escape_cell(text: str) -> str:
    """Return `text` with a prefix, unless a spreadsheet program keeps it as text or as an amount of the same value."""
    content = text.strip()
    if not content.strip("-") or _is_exact_amount(content):
        return text
    if content.startswith(_FORMULA_STARTS):
        return _FORMULA_PREFIX + text
    return _TEXT_PREFIX + text if _CONVERTIBLE_PATTERN.fullmatch(content) else text


def _is_exact_amount(text: str) -> bool:
    if not _AMOUNT_PATTERN.fullmatch(text) or _AMBIGUOUS_AMOUNT_PATTERN.fullmatch(text):
        return False
    return sum(map(str.isdigit, text)) <= _MAX_DIGIT_COUNT
