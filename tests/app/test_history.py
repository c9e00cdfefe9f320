"""Undo and redo, of edits, pages and uploads."""

import tempfile
from pathlib import Path

import pytest
from editor_client import DEFAULT_DOCUMENT_ID, EditorClient
from fake_pipeline import FakePipeline, get_first_lines, write_scan
from hypothesis import given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.slow

EDITS = st.sampled_from(
    [
        ("line", {"line": 0, "text": "typed"}),
        ("merge", {"offset": 1}),
        ("split", {"line": 0, "offset": 4, "row": 1}),
        ("type", {"type": "table"}),
        ("remove", {}),
        ("move_page", {"index": 0}),
        ("move_page", {"index": 9}),
        ("remove_page", {}),
        ("upload", {}),
    ]
)


def list_scans(client):
    return sorted(path.name for path in client.sessions.directory.glob("*/scans/*/*"))


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 3), EDITS), min_size=3, max_size=8))
def test_undo_and_redo_visit_every_earlier_state(edits):
    with tempfile.TemporaryDirectory() as name:
        client = EditorClient(Path(name), FakePipeline())
        states = [[]]
        for step, (page, (action, details)) in enumerate([(0, ("upload", {})), *edits]):
            view = client.send_request(page=page)
            if action == "upload":
                write_scan(Path(name, f"{step}.tif"), 2, gray_level=step)
                client.add_file(f"{step}.tif")
            elif view["pages"] and view["blocks"]:
                client.send_request(action, page=page, block=view["blocks"][0]["id"], **details)
            workspace = client.sessions.get(DEFAULT_DOCUMENT_ID).workspace
            if workspace.pages != states[-1]:
                states.append(workspace.pages)
        for action, expected_states in [("undo", states[-2::-1]), ("redo", states[1:])]:
            for expected in expected_states:
                client.send_request(action)
                assert workspace.pages == expected
            assert client.send_request()[action] is None
        assert all(stored.page.origin.source.is_file() for stored in workspace.pages)
        client.sessions.stop()


def test_undo_stops_recognition_and_redo_resumes_it(create_client, pipeline):
    client = create_client()
    pipeline.is_enabled.clear()
    client.upload("scan.tif")
    client.send_request("undo")
    pipeline.is_enabled.set()
    assert client.wait_for_recognition()["pages"] == 0
    client.send_request("redo")
    assert client.wait_for_recognition()["pages"] == 3
    assert client.send_request("undo")["pages"] == 0


def test_undo_of_edit_keeps_pages_that_were_recognized_after_it(create_client, pipeline, tmp_path):
    client = create_client()
    client.add_file("scan.tif")
    write_scan(tmp_path / "more.tif", 1, gray_level=200)
    pipeline.is_enabled.clear()
    client.upload("more.tif")
    client.send_request("remove_page", page=1)
    pipeline.is_enabled.set()
    client.wait_for_recognition()
    client.send_request("undo")
    assert get_first_lines(client) == ["scan.tif 0", "scan.tif 1", "scan.tif 2", "more.tif 0"]


def test_undo_of_json_restores_the_pages_that_it_replaced(client):
    client.add_file("scan.tif")
    client.add_file("saved.json")
    client.send_request("undo")
    assert get_first_lines(client) == ["scan.tif 0", "scan.tif 1", "scan.tif 2"]


def test_scan_of_removed_pages_is_deleted_when_document_is_closed(create_client, tmp_path):
    client = create_client()
    write_scan(tmp_path / "more.tif", 1, gray_level=200)
    client.add_file("scan.tif")
    client.add_file("more.tif")
    client.send_request("remove_page", page=3)
    assert list_scans(client) == ["more.tif", "scan.tif"]
    client.send_request("close")
    assert list_scans(client) == ["scan.tif"]
