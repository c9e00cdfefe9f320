"""The on-disk format of documents, and its atomic updates."""

import errno
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from editor_client import DEFAULT_DOCUMENT_ID, OTHER_DOCUMENT_ID, EditorClient
from fake_pipeline import HEIGHT, WIDTH, FakePipeline, get_first_lines, snapshot_files, write_scan
from hypothesis import given, settings
from hypothesis import strategies as st

from netra_ocr.exporters import load_json

pytestmark = pytest.mark.slow


EDITS = st.one_of(
    st.tuples(st.just("line"), st.fixed_dictionaries({"line": st.just(0), "text": st.text(max_size=8)})),
    st.tuples(st.just("move"), st.fixed_dictionaries({"offset": st.sampled_from([-1, 1])})),
    st.tuples(st.sampled_from(["remove", "undo", "redo"]), st.just({})),
    st.tuples(st.just("type"), st.fixed_dictionaries({"type": st.sampled_from(["heading", "table"])})),
)


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 2), EDITS), max_size=6))
def test_restart_preserves_pages_ids_and_edits(edits):
    with tempfile.TemporaryDirectory() as name:
        write_scan(Path(name, "scan.tif"))
        client = EditorClient(Path(name), FakePipeline(), is_persistent=True)
        client.add_file("scan.tif")
        client.sessions.get(DEFAULT_DOCUMENT_ID).workspace.clear_history()
        for page, (action, details) in edits:
            if blocks := client.send_request(page=page)["blocks"]:
                assert "error" not in client.send_request(action, page=page, block=blocks[0]["id"], **details)
        expected = [client.send_request(page=page) | {"undo": None, "redo": None} for page in range(3)]
        client.sessions.stop()
        restarted = EditorClient(Path(name), FakePipeline(), is_persistent=True)
        assert [restarted.send_request(page=page) for page in range(3)] == expected
        restarted.sessions.stop()


def test_storage_opens_format_version_1(create_client, tmp_path):
    directory = tmp_path / "documents" / DEFAULT_DOCUMENT_ID
    (directory / "pages").mkdir(parents=True)
    (directory / "scans" / ("f" * 64)).mkdir(parents=True)
    shutil.copy(tmp_path / "scan.tif", directory / "scans" / ("f" * 64))
    manifest = {"version": 1, "owner": "", "title": "scan.tif", "page_ids": ["p"], "queue": [], "errors": []}
    (directory / "manifest.json").write_text(json.dumps(manifest | {"scans": {"f" * 64: "scan.tif"}}))
    page = {
        "version": 1,
        "pages": [{"index": 0, "width": WIDTH, "height": HEIGHT}],
        "blocks": [{"id": 7, "type": "paragraph", "page": 0, "bbox": [0, 0, 9, 9], "text": "stored"}],
        "editor": {"edited": True, "scan": {"sha256": "f" * 64, "page": 2, "frame": 2, "correct_aspect_ratio": True}},
    }
    (directory / "pages/p.json").write_text(json.dumps(page))
    view = create_client().send_request()
    assert view["blocks"][0]["id"] == 7
    assert view["blocks"][0]["text"] == "stored"
    assert view["page"]["has_scan"]


def test_edit_rewrites_one_page_file_that_is_a_document_json(client):
    before = snapshot_files(client.sessions.directory)
    client.send_request("line", OTHER_DOCUMENT_ID, page=2, block=0, line=0, text="one page")
    (changed,) = [
        path for path, content in snapshot_files(client.sessions.directory).items() if content != before[path]
    ]
    assert load_json(changed).blocks[0].text == "one page"


def test_edit_changes_nothing_when_disk_is_full(client, monkeypatch):
    def fail_fsync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = snapshot_files(client.sessions.directory)
    monkeypatch.setattr(os, "fsync", fail_fsync)
    reply = client.send_request("line", OTHER_DOCUMENT_ID, page=1, block=0, line=0, text="unsaved")
    assert reply["retry"]
    assert "No space" in reply["error"]
    assert get_first_lines(client, OTHER_DOCUMENT_ID)[1] == "corrected"
    assert snapshot_files(client.sessions.directory) == before
