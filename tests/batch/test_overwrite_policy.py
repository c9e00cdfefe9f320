"""Which files `netra-ocr read` replaces."""

import json
import os
from pathlib import Path

import pytest
from stub_recognition import read_words, save_scan

from netra_ocr.utils.hashing import hash_file

pytestmark = pytest.mark.usefixtures("recognition")


def test_read_keeps_original_when_glob_makes_it_the_output(run_cli, recognition):
    save_scan("a.pdf", 10)
    save_scan("b.pdf", 20)
    original = Path("a.pdf").read_bytes()
    exit_code, _, stderr = run_cli("read", "-o", "a.pdf", "b.pdf")
    assert exit_code == 1
    assert "--overwrite" in stderr
    assert recognition.origins == []
    assert Path("a.pdf").read_bytes() == original


@pytest.mark.parametrize(("output", "path"), [("res", "res/scan.txt"), ("all.txt", "all.txt")])
def test_read_replaces_only_unmodified_output_of_same_inputs(run_cli, output, path):
    assert run_cli("read", "jan", "-o", output)[0] == 0
    exit_code, _, stderr = run_cli("read", "feb", "-o", output)
    assert exit_code == 1
    assert "other inputs" in stderr
    assert read_words(path) == ["1"]
    save_scan("jan/scan.png", 3)
    assert run_cli("read", Path("jan").resolve(), "-o", output)[0] == 0
    assert read_words(path) == ["3"]
    Path("jan").rename("moved")
    assert run_cli("read", "moved", "-o", output)[0] == 0
    Path(path).write_text("corrected")
    assert run_cli("read", "moved", "-o", output)[0] == 1
    assert read_words(path) == ["corrected"]
    assert run_cli("read", "feb", "-o", output, "--overwrite")[0] == 0
    assert read_words(path) == ["2"]


def test_read_replaces_joined_output_only_when_directory_has_grown(run_cli):
    assert run_cli("read", "jan", "-o", "all.txt")[0] == 0
    assert run_cli("read", "jan", "feb/scan.png", "-o", "all.txt")[0] == 1
    save_scan("jan/second.png", 5)
    assert run_cli("read", "jan", "-o", "all.txt")[0] == 0
    Path("jan/scan.png").unlink()
    assert run_cli("read", "jan", "-o", "all.txt")[0] == 1
    assert read_words("all.txt") == ["1", "5"]
    assert sorted(os.listdir()) == ["all.txt", "feb", "jan"]


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_read_keeps_whole_output_when_input_fails(run_cli, flags):
    assert run_cli("read", "jan/scan.png", "feb/scan.png", "-o", "all.txt")[0] == 0
    exit_code, _, stderr = run_cli("read", "jan/scan.png", "feb/scna.png", "-o", "all.txt", *flags)
    assert exit_code == 1
    assert "scna.png: no such file" in stderr
    assert read_words("all.txt") == ["1", "2"]
    Path("feb/scan.png").write_text("corrupted")
    exit_code, _, stderr = run_cli("read", "jan/scan.png", "feb/scan.png", "-o", "all.txt", *flags)
    assert exit_code == 1
    assert "left unchanged" in stderr
    assert read_words("all.txt") == ["1", "2"]


def test_read_completes_partial_output(run_cli):
    for _ in range(2):
        assert run_cli("read", "jan/scan.png", "typo.png", "-o", "all.txt")[0] == 1
        assert read_words("all.txt") == ["1"]
    assert run_cli("read", "jan/scan.png", "feb/scan.png", "-o", "all.txt")[0] == 0
    assert read_words("all.txt") == ["1", "2"]


@pytest.mark.parametrize("output", ["jan", "jan/scan.txt"])
def test_read_keeps_file_when_created_during_run(run_cli, recognition, output):
    recognition.before_page = lambda origin: Path("jan/scan.txt").write_text("notes")
    assert run_cli("read", "jan", "-o", output)[0] == 1
    assert read_words("jan/scan.txt") == ["notes"]
    assert not list(Path("jan").glob("*.tmp"))


def test_read_keeps_scan_of_saved_document_when_overwriting(run_cli):
    save_scan("a.pdf", 10)
    original = Path("a.pdf").read_bytes()
    assert run_cli("read", "a.pdf", "-o", "a.json")[0] == 0
    for output in (["a.pdf"], [".", "--format", "pdf"]):
        exit_code, _, stderr = run_cli("read", "a.json", "--overwrite", "-o", *output)
        assert exit_code == 1
        assert "an input too" in stderr
        assert Path("a.pdf").read_bytes() == original


def test_read_protects_overlays(run_cli):
    overlay = Path("scan.1.overlay.png")
    assert [run_cli("read", "jan", "--overlay")[0] for _ in range(2)] == [0, 0]
    original = overlay.read_bytes()
    assert run_cli("read", "feb", "--overlay")[0] == 1
    assert overlay.read_bytes() == original
    assert run_cli("read", "feb", "--overlay", "--overwrite")[0] == 0
    assert overlay.read_bytes() != original


def test_read_needs_overwrite_when_manifest_has_no_inputs(run_cli):
    Path("jan/scan.txt").write_text("old")
    Path("jan/.netra-ocr-outputs").write_text("\n" + json.dumps(["scan.txt", hash_file("jan/scan.txt"), "0"]) + '\n["')
    exit_code, _, stderr = run_cli("read", "jan", "-o", "jan")
    assert exit_code == 1
    assert "earlier release" in stderr
    assert read_words("jan/scan.txt") == ["old"]
