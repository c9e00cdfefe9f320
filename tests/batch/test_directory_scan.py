"""Which files `netra-ocr read` finds in a directory."""

import os
from pathlib import Path

import pytest
from stub_recognition import read_words, save_scan

from netra_ocr.batch.inputs import find_inputs

pytestmark = pytest.mark.usefixtures("recognition")


def test_read_skips_own_output_when_inside_input_directory(run_cli, recognition):
    assert [run_cli("read", "jan", "-o", "jan/all.pdf", "--overlay")[0] for _ in range(2)] == [0, 0]
    assert {origin.source.name for origin in recognition.origins} == {"scan.png"}


def test_read_finds_every_image_format_in_directory(run_cli):
    for gray_level, suffix in enumerate(["JFIF", "jp2", "pgm", "ppm"], start=10):
        save_scan(f"scans/a.{suffix}", gray_level)
    assert run_cli("read", "scans")[1].split() == ["10", "11", "12", "13"]


def test_find_inputs_follows_directory_links_once():
    save_scan("jan/real/b.png", 3)
    save_scan("unrelated/c.png", 4)
    for name, target in {
        "alias": "real",
        "linked": "../feb",
        "parent": "..",
        "real/loop": "..",
        "self": "self",
    }.items():
        Path("jan", name).symlink_to(target)
    assert [item.name.as_posix() for item in find_inputs(["jan"])] == ["linked/scan.png", "real/b.png", "scan.png"]


def test_read_reports_unreadable_subdirectory(run_cli, monkeypatch):
    save_scan("jan/private/b.png", 3)
    list_directory = os.listdir

    # File modes do not stop root.
    def deny_private_directory(path):
        if Path(path).name == "private":
            raise PermissionError(13, "Permission denied")
        return list_directory(path)

    monkeypatch.setattr(os, "listdir", deny_private_directory)
    exit_code, _, stderr = run_cli("read", "jan", "-o", "res")
    assert exit_code == 1
    assert "private" in stderr
    assert "Permission denied" in stderr
    assert read_words("res/scan.txt") == ["1"]
