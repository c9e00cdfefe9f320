"""What `netra-ocr read` reuses from an earlier run."""

import os
import shutil
from pathlib import Path

import pytest
from stub_recognition import WARNING_GRAY_LEVEL, read_words, save_scan

from netra_ocr import checkpoint_path

pytestmark = pytest.mark.usefixtures("recognition")


def interrupt_at_page(page_index):
    def interrupt(origin):
        if origin.page_index == page_index:
            raise KeyboardInterrupt

    return interrupt


def test_read_writes_output_when_state_directory_is_unusable(run_cli, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("jan/scan.png").resolve()))
    exit_code, _, stderr = run_cli("read", "jan", "-o", "all.txt")
    assert exit_code == 0
    assert "--overwrite" in stderr
    assert read_words("all.txt") == ["1"]


def test_read_gives_no_mixed_or_stale_pages_when_input_changes_during_run(run_cli, recognition):
    def replace_scan_at_second_page(origin):
        if origin.page_index == 1:
            save_scan("a.tif", 4, 5, 6)

    save_scan("a.tif", 1, 2, 3)
    recognition.before_page = replace_scan_at_second_page
    exit_code, _, stderr = run_cli("read", "a.tif", "-o", "res")
    assert exit_code == 1
    assert "changed" in stderr
    assert not Path("res/a.txt").exists()
    assert run_cli("read", "a.tif", "-o", "res")[0] == 0
    assert read_words("res/a.txt") == ["4", "5", "6"]


def test_read_does_not_resume_when_input_keeps_size_and_timestamp(run_cli, recognition):
    save_scan("a.tif", 1, 2)
    stat_result = os.stat("a.tif")
    recognition.before_page = interrupt_at_page(1)
    assert run_cli("read", "a.tif", "-o", "res")[0] == 130
    recognition.before_page = lambda origin: None
    for gray_level in (3, 4):
        save_scan("a.tif", gray_level, 2)
        os.utime("a.tif", ns=(stat_result.st_atime_ns, stat_result.st_mtime_ns))
        assert run_cli("read", "a.tif", "-o", "res")[0] == 0
        assert read_words("res/a.txt") == [str(gray_level), "2"]


def test_read_runs_again_when_detector_or_text_layer_changes(run_cli, recognition):
    shutil.copytree(checkpoint_path("page-1"), "detector")
    arguments = ["read", "jan", "-o", "res", "--detector", "detector"]
    run_cli(*arguments)
    run_cli(*arguments, "--text-layer", "auto")
    assert len(recognition.origins) == 1
    Path("detector/onnx/page.onnx").write_bytes(b"exported again")
    run_cli(*arguments)
    assert len(recognition.origins) == 2
    run_cli(*arguments, "--text-layer", "ignore")
    assert len(recognition.origins) == 3


def test_read_logs_warning_once_when_page_is_resumed_or_saved(run_cli, recognition):
    save_scan("a.tif", WARNING_GRAY_LEVEL, 2)
    recognition.before_page = interrupt_at_page(1)
    assert run_cli("read", "a.tif", "-o", "a.json")[2].count("stub warning") == 1
    recognition.before_page = lambda origin: None
    assert run_cli("read", "a.tif", "-o", "a.json")[2] == "a.tif, page 1: stub warning\n"
    assert [origin.page_index for origin in recognition.origins] == [0, 1]
    assert run_cli("read", "a.json")[2] == "a.json, page 1: stub warning\n"
