"""`netra-ocr read` with standard streams, several outputs, passwords and export options."""

import io
import json
import os
import shutil
import sys
from dataclasses import fields
from pathlib import Path

import pikepdf
import pytest
from block_building import create_document, create_table, create_text_block
from stub_recognition import read_words, save_scan

from netra_ocr.cli import build_parser, main
from netra_ocr.document import Block, Document, Word
from netra_ocr.exporters import ExportOptions, export

pytestmark = pytest.mark.usefixtures("recognition")

PASSWORD = "s3cret-word"


@pytest.fixture
def pipe_file(monkeypatch):
    """Makes a file's content the standard input."""
    return lambda path: monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(path).read_bytes())))


@pytest.fixture
def encrypted_pdf():
    save_scan("plain.pdf", 10, 20)
    with pikepdf.open("plain.pdf") as pdf:
        pdf.save("locked.pdf", encryption=pikepdf.Encryption(user=PASSWORD, owner="owner"))
    return "locked.pdf"


def test_read_takes_scan_or_saved_document_from_standard_input(run_cli, pipe_file):
    save_scan("a.tif", 3, 4)
    pipe_file("a.tif")
    assert run_cli("read", "jan", "-", "-o", "-", "-o", "a.json", "-o", "out") == (0, "1\n\n3\n\n4\n", "")
    assert read_words("out/stdin.txt") == ["3", "4"]
    pipe_file("a.json")
    assert run_cli("read", "-", "--pages", "3") == (0, "4\n", "")


def test_read_takes_pipe_by_path(run_cli):
    read_descriptor, write_descriptor = os.pipe()
    with open(write_descriptor, "wb") as file:
        file.write(Path("feb/scan.png").read_bytes())
    with open(read_descriptor, "rb"):
        assert run_cli("read", f"/dev/fd/{read_descriptor}") == (0, "2\n", "")


def test_read_keeps_output_of_other_standard_input(run_cli, pipe_file):
    for path, expected_status in [("jan/scan.png", 0), ("jan/scan.png", 0), ("feb/scan.png", 1)]:
        pipe_file(path)
        assert run_cli("read", "-", "-o", "a.txt")[0] == expected_status
    assert read_words("a.txt") == ["1"]


def test_read_names_standard_input_when_it_is_empty_or_repeated(run_cli, pipe_file):
    pipe_file(os.devnull)
    assert run_cli("read", "-") == (1, "", "netra-ocr: standard input: the file is empty\n")
    assert "only once" in run_cli("read", "-", "-")[2]


def test_read_prints_format_without_output(run_cli):
    assert run_cli("read", "jan", "feb", "--format", "md") == (0, "1\n\n2\n", "")
    assert len(json.loads(run_cli("read", "jan", "feb", "--format", "json", "-o", "-")[1])["pages"]) == 2
    assert sorted(os.listdir()) == ["feb", "jan"]


def test_read_prints_binary_format_unless_stdout_is_terminal(capfdbinary, monkeypatch):
    assert main(["read", "jan", "--format", "pdf"]) == 0
    assert len(pikepdf.open(io.BytesIO(capfdbinary.readouterr().out)).pages) == 1
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(["read", "jan", "--format", "pdf"]) == 1
    assert b"is a terminal" in capfdbinary.readouterr().err


def test_read_recognizes_once_for_several_outputs(run_cli, recognition):
    assert run_cli("read", "jan", "-o", "a.txt", "-o", "a.md", "-o", "out", "--format", "md", "--format", "txt")[0] == 0
    assert [read_words(path) for path in ("a.txt", "a.md", "out/scan.md", "out/scan.txt")] == [["1"]] * 4
    assert len(recognition.origins) == 1


def test_read_completes_only_missing_outputs_of_several_directories(run_cli, recognition):
    save_scan("jan/second.png", 5)
    arguments = ["read", "jan", "-o", "one", "-o", "two"]
    assert run_cli(*arguments)[0] == 0
    Path("two/second.txt").unlink()
    assert run_cli(*arguments)[0] == 0
    assert read_words("two/second.txt") == ["5"]
    assert len(recognition.origins) == 3


def test_read_checks_every_output_before_recognition(run_cli, recognition):
    Path("b.txt").write_text("notes")
    assert run_cli("read", "jan", "-o", "a.txt", "-o", "b.txt")[0] == 1
    assert recognition.origins == []


def test_read_writes_failed_input_to_no_output(run_cli, recognition):
    def fail_at_second_page(origin):
        if origin.page_index == 1:
            raise ValueError("simulated error")

    save_scan("a.tif", 3, 4)
    recognition.before_page = fail_at_second_page
    assert run_cli("read", "a.tif", "jan", "-o", "a.txt", "-o", "a.md")[0] == 1
    assert read_words("a.txt") == read_words("a.md") == ["1"]


def test_read_writes_other_outputs_when_there_is_no_table(run_cli):
    status, _, stderr = run_cli("read", "jan", "-o", "a.xlsx", "-o", "a.txt")
    assert status == 1
    assert "No table was detected in scan.png" in stderr
    assert sorted(os.listdir()) == ["a.txt", "feb", "jan"]


def test_read_skips_input_without_table_in_output_directory(run_cli):
    export(create_document(create_table([["a"]])), "table.json")
    status, _, stderr = run_cli("read", "jan", "table.json", "-o", "out", "--format", "csv")
    assert status == 0
    assert "scan.png: no table was detected" in stderr
    assert [path.name for path in Path("out").glob("*.csv")] == ["table.csv"]


def test_read_restores_figures_and_does_not_scan_them(run_cli):
    export(create_document(Block(0, "figure", 0, (0, 0, 9, 9), image=Path("feb/scan.png").read_bytes())), "a.json")
    for _ in range(2):
        shutil.rmtree("jan/a_figures", ignore_errors=True)
        assert run_cli("read", "a.json", "-o", "jan", "--format", "md")[0] == 0
        assert len(os.listdir("jan/a_figures")) == 1
    assert run_cli("read", "jan")[1] == "1\n"
    assert run_cli("read", "jan/a_figures")[1] == "2\n"


def test_read_has_flag_for_each_export_option():
    assert {field.name for field in fields(ExportOptions)} <= set(vars(build_parser().parse_args(["read", "a.png"])))


def test_read_writes_again_when_export_option_changes(run_cli):
    export(create_document(create_text_block("Code", block_type="page_header")), "a.json")
    for flags, expected_words in [([], []), (["--running-headers"], ["Code"])]:
        stderr = run_cli("read", "a.json", "-o", "out", "--format", "md", *flags)[2]
        assert ("omitted from Markdown: 1" in stderr) == (not flags)
        assert read_words("out/a.md") == expected_words


def test_read_counts_low_confidence_words(run_cli):
    block = create_text_block("No. 42")
    block.lines[0].words = [Word("No.", block.bbox, 0.99), Word("42", block.bbox, 0.4)]
    export(Document.concatenate([create_document(create_text_block("a")), create_document(block)]), "a.json")
    assert "in 1 of 3 words, most in a.json page 2 (1). --highlight" in run_cli("read", "a.json")[2]
    assert run_cli("read", "a.json", "--pages", "1")[2] == ""
    assert ">42</mark>" in run_cli("read", "a.json", "--format", "html", "--highlight-low-confidence")[1]


def test_read_stores_password_nowhere(run_cli, encrypted_pdf):
    outputs = ["-o", "a.json", "-o", "out", "--format", "pdf"]
    assert run_cli("-v", "read", encrypted_pdf, "jan", "--password", PASSWORD, *outputs) == (0, "", "")
    assert run_cli("read", "a.json", "--pages", "1-2", "--password", PASSWORD, "-o", "b.pdf")[0] == 0
    for path in ("out/locked.pdf", "b.pdf"):
        with pytest.raises(pikepdf.PasswordError):
            pikepdf.open(path)
    paths = [*Path().rglob("*"), *Path(os.environ["XDG_STATE_HOME"]).rglob("*")]
    assert not any(PASSWORD.encode() in path.read_bytes() for path in paths if path.is_file())


def test_read_caches_no_page_of_encrypted_pdf(run_cli, recognition, encrypted_pdf, monkeypatch):
    def interrupt_at_second_page(origin):
        if origin.page_index == 1:
            raise KeyboardInterrupt

    monkeypatch.setenv("NETRA_OCR_PDF_PASSWORD", PASSWORD)
    recognition.before_page = interrupt_at_second_page
    assert run_cli("read", encrypted_pdf, "-o", "a.pdf")[0] == 130
    assert len(recognition.origins) == 1
    assert not list(Path().glob(".*"))
