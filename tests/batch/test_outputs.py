"""The names of outputs and overlays."""

import os
from pathlib import PurePath, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stub_recognition import save_scan

from netra_ocr.batch.output_names import strip_common_directory

pytestmark = pytest.mark.usefixtures("recognition")


def test_read_writes_overlay_for_each_page_of_joined_document(run_cli):
    save_scan("jan/second.png", 5)
    assert run_cli("read", "jan", "-o", "jan/all.json")[0] == 0
    assert run_cli("read", "jan/all.json", "--overlay", "out")[0] == 0
    assert sorted(os.listdir("out")) == ["all.1.overlay.png", "all.2.overlay.png"]


def test_strip_common_directory_names_windows_drives():
    paths = [PureWindowsPath(path) for path in (r"C:\in\a.png", r"D:\in\a.png", r"\\server\share\a.png")]
    assert [path.as_posix() for path in strip_common_directory(paths)] == [
        "C/in/a.png",
        "D/in/a.png",
        "server_share/a.png",
    ]


@given(st.sets(st.tuples(st.sampled_from(["C:/", "D:/"]), st.text("ab", min_size=1, max_size=4)), min_size=1))
def test_strip_common_directory_gives_distinct_relative_paths(locations):
    names = strip_common_directory([PureWindowsPath(drive, *parts) for drive, parts in locations])
    assert len(set(names)) == len(locations)
    assert all(not name.anchor and name != PurePath() for name in names)
