"""The three modes of `scripts/score.py`."""

import json
import re
import runpy
import sys

import pytest
from rendering import ROOT, TABLE, render_notice

pytestmark = pytest.mark.slow


@pytest.fixture
def run_script(monkeypatch, capsys):
    def run_script(*arguments):
        monkeypatch.setattr(sys, "argv", ["score.py", *map(str, arguments)])
        runpy.run_path(str(ROOT / "scripts" / "score.py"), run_name="__main__")
        return capsys.readouterr().out

    return run_script


def test_score_lines_prints_one_row_per_decoder(run_script, line_directory):
    stdout = run_script("lines", line_directory, "--decoders", "joint", "ctc")
    _title, _header, *rows = stdout.strip().splitlines()
    assert [row.split()[0] for row in rows] == ["joint", "ctc"]


def test_score_pages_prints_cer_and_table_accuracy(run_script, tmp_path):
    render_notice().image.save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text("a")
    (tmp_path / "a.tables.json").write_text(json.dumps([TABLE]))
    stdout = run_script("pages", tmp_path, "--detector", "learned")
    assert re.search(r"a\.png +CER +\d", stdout)
    assert re.search(r"a\.png +1 +4 x 3 +yes", stdout)


def test_score_torch_compares_blockwise_with_greedy(run_script, line_directory):
    *rows, summary = run_script("torch", line_directory).splitlines()
    assert [row.partition("CER")[0].strip() for row in rows] == ["greedy", "blockwise", "beam 3", "pipeline"]
    assert summary.startswith("blockwise equals greedy on 3 of 3")
