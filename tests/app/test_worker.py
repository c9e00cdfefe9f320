"""The recognition queue."""

import errno
import threading
import time
from unittest.mock import Mock

import pytest
from app_server import wait_until
from fake_pipeline import get_first_lines, write_scan

from netra_ocr.app import storage, workspace
from netra_ocr.app.limits import SESSION_TTL_SECONDS

pytestmark = pytest.mark.slow


def test_queued_file_is_recognized_when_its_upload_has_expired(create_client, pipeline, tmp_path):
    client = create_client(is_persistent=False)
    write_scan(tmp_path / "queued.tif", 1, gray_level=200)
    pipeline.is_enabled.clear()
    for name in ("scan.tif", "queued.tif"):
        client.upload(name)
        (tmp_path / name).unlink()
    client.sessions.evict_expired(time.time() + 2 * SESSION_TTL_SECONDS)
    pipeline.is_enabled.set()
    client.wait_for_recognition()
    assert get_first_lines(client) == ["scan.tif 0", "scan.tif 1", "scan.tif 2", "queued.tif 0"]


def test_queue_resumes_when_disk_was_full(create_client, pipeline, monkeypatch):
    def write_first_page_only(self, stored):
        if stored.page.source_page:
            raise OSError(errno.ENOSPC, "No space left on device")
        write_page(self, stored)

    client = create_client()
    write_page = storage.DocumentStorage.write_page
    with monkeypatch.context() as patch:
        patch.setattr(storage.DocumentStorage, "write_page", write_first_page_only)
        view = client.add_file("scan.tif")
    assert view["pages"] == 1
    assert view["queued"] == 1
    assert "No space" in view["errors"][0]
    client.sessions.stop()
    pipeline.recognized_pages.clear()
    assert create_client().wait_for_recognition()["pages"] == 3
    assert sorted(pipeline.recognized_pages) == [1, 2]


def test_page_error_is_stored_and_other_pages_are_recognized(create_client, pipeline):
    pipeline.failing_page = 1
    client = create_client()
    client.add_file("scan.tif")
    client.sessions.stop()
    view = create_client().send_request()
    assert view["pages"] == 2
    assert view["errors"] == ["scan.tif, page 2 was not recognized: scan.tif: a truncated image"]


def test_cancel_deletes_files_that_were_not_recognized(create_client, pipeline):
    client = create_client(is_persistent=False)
    pipeline.is_enabled.clear()
    client.upload("scan.tif")
    client.send_request("cancel")
    pipeline.is_enabled.set()
    view = client.wait_for_recognition()
    assert view["pages"] == 0
    assert view["errors"] == []
    assert not any(client.sessions.directory.iterdir())


def test_close_pauses_recognition_until_document_is_opened(create_client, pipeline):
    client = create_client()
    pipeline.is_enabled.clear()
    client.upload("scan.tif")
    client.send_request("close")
    pipeline.is_enabled.set()
    view = client.wait_for_recognition()
    assert (view["pages"], view["queued"]) == (0, 1)
    client.send_request("open")
    assert client.wait_for_recognition()["pages"] == 3


def test_removed_page_is_not_recognized_again_when_queue_resumes(create_client, pipeline, monkeypatch):
    def stop_at_last_page(origin, parallel_lines):
        if origin.page_index == 2:
            assert is_released.wait(30)
        return recognize_page(origin, parallel_lines)

    is_released = threading.Event()
    recognize_page = pipeline.recognize_page
    monkeypatch.setattr(pipeline, "recognize_page", stop_at_last_page)
    client = create_client()
    client.upload("scan.tif")
    wait_until(lambda: client.send_request()["pages"] == 2)
    client.send_request("remove_page", page=0)
    client.send_request("close")
    is_released.set()
    client.sessions.stop()
    restarted = create_client()
    restarted.wait_for_recognition()
    assert get_first_lines(restarted) == ["scan.tif 1", "scan.tif 2"]


def test_resume_checks_each_stored_page_a_constant_number_of_times(create_client, pipeline, tmp_path, monkeypatch):
    page_count = 60
    write_scan(tmp_path / "scan.tif", page_count)
    pipeline.failing_page = page_count - 1
    client = create_client()
    client.add_file("scan.tif")
    pipeline.failing_page = None
    get_source_key = Mock(wraps=workspace.get_source_key)
    monkeypatch.setattr(workspace, "get_source_key", get_source_key)
    assert client.add_file("scan.tif")["pages"] == page_count
    assert get_source_key.call_count < 8 * page_count
