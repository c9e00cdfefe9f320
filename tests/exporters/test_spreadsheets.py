"""Tables as Excel workbooks and as CSV."""

import csv
import io
import re
import shutil
import subprocess

import openpyxl
import pytest
from block_building import create_document, create_table, create_text_block
from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.document import Document
from netra_ocr.errors import DocumentError
from netra_ocr.exporters import export, write

FORMULAS = ["=1+1", "+85512345", "-1+1", "@SUM(A1)", "- rice"]
CONVERTIBLE_TEXTS = ["007", "០០៧", "1/2", "2021-03-04", "1E5", "1.", "12.500", "9:30 am", "Mar 5", "TRUE", "1" * 16]
PLAIN_TEXTS = ["ខ្មែរ", "-", "a;=1+1", 'a "b", c', "a\nb", "Room 5", "#N/A"]
AMOUNTS = {"-75.50": -75.5, "+$2,400": 2400, "0": 0, "1,200.50": 1200.5, "0.500": 0.5}
CELLS = [*FORMULAS, *CONVERTIBLE_TEXTS, *PLAIN_TEXTS, *AMOUNTS]

HEADER = ["Name", "Amount", ""]
TWO_TABLES = Document.concatenate(
    [
        create_document(create_table([HEADER, ["a", "1", "2"]], spans=[(0, 1, 1, 2)], header_row_count=1)),
        create_document(
            create_table(
                [HEADER, ["b", "3", "4"], ["", "5", "6"]],
                spans=[(0, 1, 1, 2), (1, 0, 2, 1)],
                header_row_count=1,
                continues_previous=True,
            ),
            create_text_block("prose"),
            create_table([["x"]]),
        ),
    ]
)
JOINED_ROWS = [HEADER, ["a", "1", "2"], ["b", "3", "4"], ["", "5", "6"]]


def export_stream(document, extension):
    file = io.BytesIO()
    write(document, extension, file)
    file.seek(0)
    return file


def create_column(texts):
    return create_document(create_table([[text] for text in texts]))


def read_csv(document):
    return list(csv.reader(io.TextIOWrapper(export_stream(document, ".csv"), "utf-8-sig", newline="")))


def test_xlsx_has_worksheet_for_each_joined_table():
    workbook = openpyxl.load_workbook(export_stream(TWO_TABLES, ".xlsx"))
    assert workbook.sheetnames == ["Table 1 (page 1)", "Table 2 (page 2)"]
    worksheet = workbook.active
    assert [[value or "" for value in row] for row in worksheet.values] == JOINED_ROWS
    assert set(map(str, worksheet.merged_cells)) == {"B1:C1", "A3:A4"}
    assert worksheet.freeze_panes == "A2"
    assert [cell.font.bold for cell in worksheet["A"][:2]] == [True, False]


def test_xlsx_stores_every_cell_as_string():
    cells = openpyxl.load_workbook(export_stream(create_column(CELLS), ".xlsx")).active["A"]
    assert [cell.value for cell in cells] == CELLS
    assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}


def test_xlsx_replaces_characters_that_xml_forbids():
    assert openpyxl.load_workbook(export_stream(create_column(["a\0b"]), ".xlsx")).active["A1"].value == "a\ufffdb"


def test_xlsx_rejects_cell_when_excel_would_truncate_it():
    with pytest.raises(DocumentError, match="32,768 characters"):
        export_stream(create_column(["a" * 32_768]), ".xlsx")


def test_csv_separates_tables_with_empty_line():
    assert read_csv(TWO_TABLES) == [*JOINED_ROWS, [], ["x"]]
    assert export_stream(TWO_TABLES, ".csv").read().count("\ufeff".encode()) == 1


def test_csv_prefixes_only_cells_that_spreadsheets_would_change():
    expected = [f"'{text}" for text in FORMULAS] + [f"\t{text}" for text in CONVERTIBLE_TEXTS]
    assert [text for (text,) in read_csv(create_column(CELLS))] == [*expected, *PLAIN_TEXTS, *AMOUNTS]


@given(st.text('01=+-@.,;" \nក', min_size=1))
def test_csv_adds_at_most_a_prefix_and_never_starts_a_formula(text):
    ((cell,),) = read_csv(create_column([text]))
    assert cell in {text, f"'{text}", f"\t{text}"}
    if cell.strip().startswith(("=", "+", "-", "@")):
        assert re.fullmatch(r"-+|[-+][01.,]+", cell.strip())


@pytest.mark.parametrize("extension", [".xlsx", ".csv"])
def test_export_writes_no_file_when_document_has_no_table(tmp_path, extension):
    with pytest.raises(DocumentError, match="No table was detected"):
        export(create_document(create_text_block("prose")), tmp_path / f"a{extension}")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.skipif(shutil.which("libreoffice") is None, reason="needs LibreOffice")
def test_libreoffice_keeps_text_and_computes_only_with_csv_amounts(tmp_path):
    export(create_column(CELLS), tmp_path / "a.csv")
    export(create_column([*CELLS, "_x0041_"]), tmp_path / "b.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["libreoffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "out"]
    # Commas, double quotes, UTF-8 and US English, with the detection of dates and times enabled as in Excel.
    for arguments in (["--infilter=CSV:44,34,76,1,,1033,false,true", "a.csv"], ["b.xlsx"]):
        subprocess.run([*command, *arguments], cwd=tmp_path, check=True, capture_output=True)
    from_csv, from_xlsx = (openpyxl.load_workbook(tmp_path / "out" / name).active["A"] for name in ("a.xlsx", "b.xlsx"))
    assert [cell.value.lstrip("'\t") for cell in from_csv[: -len(AMOUNTS)]] == CELLS[: -len(AMOUNTS)]
    assert [cell.value for cell in from_csv[-len(AMOUNTS) :]] == list(AMOUNTS.values())
    assert [cell.value for cell in from_xlsx] == [*CELLS, "_x0041_"]
    assert "f" not in {cell.data_type for cell in from_csv + from_xlsx}
