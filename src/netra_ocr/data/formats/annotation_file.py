"""Annotation files, which list images and their labels: CSV, TSV and JSON Lines. Labels are never parsed as numbers."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from netra_ocr.data.samples import LabeledSample, SampleOrIssue, ValidationIssue, infer_split, read_text
from netra_ocr.errors import DatasetError
from netra_ocr.processing.image_io import IMAGE_SUFFIXES

__all__ = [
    "ANNOTATION_SUFFIXES",
    "IMAGE_COLUMNS",
    "SPLIT_COLUMNS",
    "TEXT_COLUMNS",
    "find_column",
    "load_annotation_file",
]

ANNOTATION_SUFFIXES = (".csv", ".tsv", ".jsonl")
# Accepted column names, in order of preference.
IMAGE_COLUMNS = ("image", "filename", "imagepath", "filepath", "imagefile", "imagename", "file", "path", "img")
TEXT_COLUMNS = ("text", "transcription", "groundtruth", "gt", "sentence", "label")
SPLIT_COLUMNS = ("split",)

_DELIMITERS = "\t,;|"
# The header is searched for down to this row, since spreadsheets often have a title above it.
_MAX_HEADER_ROW = 20
_IMAGE_SUFFIX = re.compile(rf"({'|'.join(map(re.escape, IMAGE_SUFFIXES))})\b", re.IGNORECASE)
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')
# What a spreadsheet saves for a long run of digits.
_SCIENTIFIC_NOTATION = re.compile(r"-?\d([.,]\d+)?E\+\d\d")
# What Excel, LibreOffice and Google Sheets save for a label that they evaluated as a formula, such as "- item".
_SPREADSHEET_ERROR = re.compile(r"#(NAME\?|N/A|(VALUE|REF|DIV/0|NUM|NULL|SPILL|CALC|ERROR)!)|Err:5\d\d")
# The formula `="007"`, which makes a spreadsheet keep a value as text.
_EXCEL_TEXT_FORMULA = re.compile(r'="([^"]*)"')


@dataclass(frozen=True)
class _Row:
    """A parsed row. `line_number` is 1-based, and `split_name` is empty if the row has none."""

    line_number: int
    image_name: str
    label: str
    split_name: str


@dataclass(frozen=True)
class _InvalidRow:
    line_number: int
    message: str


@dataclass(frozen=True)
class _Dialect:
    """The structure of a CSV or TSV file. `skipped_line_count` lines precede the data, including any header."""

    delimiter: str
    skipped_line_count: int
    column_names: list[str]


def find_column(column_names: Iterable[str], candidates: Iterable[str]) -> str | None:
    """Return the column that matches the earliest of `candidates`, ignoring case, spaces and punctuation."""
    column_by_key: dict[str, str] = {}
    for name in column_names:
        column_by_key.setdefault(re.sub(r"[\W_]", "", name.lower()), name)
    for candidate in candidates:
        if candidate in column_by_key:
            return column_by_key[candidate]
    return None


def load_annotation_file(path: Path, split: str | None) -> Iterator[SampleOrIssue]:
    """Load an annotation file. `split` applies to the rows that name none.

    Image paths are relative to the file's directory, or to `images/` in that directory.
    """
    parse_rows = _parse_jsonl if path.suffix.lower() == ".jsonl" else _parse_delimited
    try:
        rows = list(parse_rows(read_text(path)))
    except (ValueError, csv.Error) as error:
        yield ValidationIssue(str(path), str(error))
        return
    for row in rows:
        yield _create_sample(path, row, split)


def _create_sample(path: Path, row: _Row | _InvalidRow, default_split: str | None) -> SampleOrIssue:
    location = f"{path}, line {row.line_number}"
    if isinstance(row, _InvalidRow):
        return ValidationIssue(location, row.message)

    split_name = row.split_name.strip()
    split = infer_split([split_name])
    if split_name and split is None:
        return ValidationIssue(location, f"split must be train, validation or test, got {split_name!r}")

    image_name = row.image_name.strip().replace("\\", "/")
    for image_path in (path.parent / image_name, path.parent / "images" / image_name):
        if os.path.isfile(image_path):
            return LabeledSample(f"{location} ({image_name})", image_path, row.label, split or default_split)
    return ValidationIssue(location, f"there is no image {image_name!r}")


def _parse_jsonl(text: str) -> Iterator[_Row | _InvalidRow]:
    for line_number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        try:
            # Numbers stay strings, so that an unquoted label such as 1.50 is not altered.
            record = json.loads(line, parse_int=str, parse_float=str)
        except ValueError as error:
            yield _InvalidRow(line_number, f"expected one JSON object per line ({error})")
            continue
        if not isinstance(record, dict):
            record = {}
        image_name = record.get(find_column(record, IMAGE_COLUMNS))
        label = record.get(find_column(record, TEXT_COLUMNS))
        split_name = record.get(find_column(record, SPLIT_COLUMNS))
        if isinstance(image_name, str) and isinstance(label, str):
            yield _Row(line_number, image_name, label, str(split_name or ""))
        else:
            yield _InvalidRow(line_number, 'expected the strings "image" and "text"')


def _parse_delimited(text: str) -> Iterator[_Row | _InvalidRow]:
    dialect = _detect_dialect(text)
    delimiter = dialect.delimiter
    header = list(dialect.column_names)
    while not header[-1].strip():
        header.pop()
    image_column = find_column(header, IMAGE_COLUMNS)
    text_column = find_column(header, TEXT_COLUMNS)
    split_column = find_column(header, SPLIT_COLUMNS)
    if text_column is not None and header.count(text_column) > 1:
        raise DatasetError(f"two columns are named {text_column!r}")

    for line_number, cells in _split_rows(text, dialect):
        is_repeated_header = [cell.strip('"') for cell in cells[: len(header)]] == header
        if is_repeated_header:
            continue
        if "".join(cells[len(header) :]).strip():
            yield _InvalidRow(
                line_number, f"more than {len(header)} columns; quote a label that contains {delimiter!r}"
            )
            continue
        cell_by_column: dict[str | None, str] = dict(zip(header, cells, strict=False))
        image_cell = cell_by_column.get(image_column, "")
        text_cell = cell_by_column.get(text_column, "")
        split_cell = cell_by_column.get(split_column, "")
        try:
            label = _parse_label(text_cell, delimiter, is_row_quoted=image_cell.startswith('"'))
        except DatasetError as error:
            yield _InvalidRow(line_number, str(error))
        else:
            yield _Row(line_number, image_cell.strip('"'), label, split_cell.strip('"'))


def _detect_dialect(text: str) -> _Dialect:
    """Find the first line that is a header or a data row with one of the supported delimiters."""
    for line_index, line in enumerate(text.split("\n", _MAX_HEADER_ROW)[:_MAX_HEADER_ROW]):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if len(cells) > 1 and _is_image_name(cells[0]):
                return _Dialect(delimiter, line_index, ["image", "text"])
            if len(cells) == 2 and _is_image_name(cells[1]):
                return _Dialect(delimiter, line_index, ["text", "image"])
            if find_column(cells, IMAGE_COLUMNS) and find_column(cells, TEXT_COLUMNS):
                return _Dialect(delimiter, line_index + 1, cells)
        # A line that names an image is data, and must not be skipped as a title.
        if _IMAGE_SUFFIX.search(line):
            break
    raise DatasetError("expected columns named image and text, or rows of an image's file name and then its label")


def _is_image_name(cell: str) -> bool:
    return cell.strip().strip('"').lower().endswith(IMAGE_SUFFIXES)


def _split_rows(text: str, dialect: _Dialect) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each data row that is not blank.

    Hand-typed TSV files have unescaped quotation marks, so in TSV they are left for `_parse_label` to interpret.
    """
    skipped_line_count = dialect.skipped_line_count
    data = "".join(text.split("\n", skipped_line_count)[skipped_line_count:])
    quoting: Any = csv.QUOTE_NONE if dialect.delimiter == "\t" else csv.QUOTE_MINIMAL
    reader = csv.reader(
        io.StringIO(data), delimiter=dialect.delimiter, quoting=quoting, skipinitialspace=True, strict=True
    )
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield skipped_line_count + reader.line_num, cells
    except csv.Error as error:
        line_number = skipped_line_count + reader.line_num
        raise DatasetError(f"line {line_number}: a quotation mark is out of place; double it ({error})") from error


def _parse_label(cell: str, delimiter: str, is_row_quoted: bool) -> str:
    """Return the label in `cell`, or raise `DatasetError` if it is ambiguous or a spreadsheet has corrupted it."""
    label = _unquote_tsv_cell(cell, is_row_quoted) if delimiter == "\t" else cell
    if _SCIENTIFIC_NOTATION.fullmatch(label.strip()):
        raise DatasetError(f"a spreadsheet has turned the label into the number {label}; format the column as text")
    if _SPREADSHEET_ERROR.fullmatch(label.strip()):
        raise DatasetError(
            f"a spreadsheet has replaced the label with the formula error {label}; format the column as text and "
            f'retype the label, or write ="{label}" if the image really shows it'
        )
    text_formula = _EXCEL_TEXT_FORMULA.fullmatch(label)
    return text_formula[1] if text_formula else label


def _unquote_tsv_cell(cell: str, is_row_quoted: bool) -> str:
    """Remove enclosing quotation marks if a CSV writer added them, and keep them if they are part of the label."""
    match = _QUOTED_CELL.fullmatch(cell)
    if match is None:
        return cell
    content = match[1]
    if is_row_quoted or '""' in content or not content:
        return content.replace('""', '"')
    # Spreadsheets quote a cell that contains a comma or a semicolon even in TSV.
    if re.search("[,;]", cell):
        raise DatasetError(f"the quotation marks in {cell} may be the label's or a spreadsheet's; save it as CSV")
    return cell
