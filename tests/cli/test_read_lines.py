"""`netra-ocr read --line`."""

import json

from rendering import ROOT

from netra_ocr.recognition import read_line
from netra_ocr.recognition.calibration import split_words

EXAMPLES = ROOT / "examples"


def test_read_line_command_continues_when_file_is_missing(run_cli):
    first_path = EXAMPLES / "khmer.png"
    second_path = EXAMPLES / "english.png"
    status, stdout, stderr = run_cli("read", "--line", first_path, "missing.png", second_path)
    assert status == 1
    assert stderr == "netra-ocr: missing.png: no such file\n"
    assert stdout == "".join(path.with_suffix(".txt").read_text("utf-8") for path in (first_path, second_path))


def test_read_line_command_prints_json(run_cli):
    path = EXAMPLES / "word.png"
    status, stdout, _ = run_cli("read", "--line", "--json", path)
    assert status == 0
    result = read_line(path)
    (word,) = split_words(result)
    words = [{"text": result.text, "x0": word.x0, "x1": word.x1, "confidence": word.confidence}]
    assert json.loads(stdout) == {"file": str(path)} | result.to_dict() | {"words": words}


def test_read_line_command_reads_standard_input(run_cli, monkeypatch):
    path = EXAMPLES / "english.png"
    with path.open() as file:
        monkeypatch.setattr("sys.stdin", file)
        assert run_cli("read", "--line", "-") == (0, f"{read_line(path).text}\n", "")
