"""Listing, expiry, limits and locking of documents."""

import json
import shutil
import time

import pytest
from editor_client import DEFAULT_DOCUMENT_ID, OTHER_DOCUMENT_ID
from fake_pipeline import HEIGHT, WIDTH, get_first_lines, snapshot_files, write_scan

from netra_ocr.app import sessions
from netra_ocr.app.limits import MAX_PAGES, MAX_SESSIONS, SESSION_TTL_SECONDS
from netra_ocr.document import Document, Page

pytestmark = pytest.mark.slow


def test_session_store_isolates_and_expires_documents(notice_client):
    assert notice_client.send_request(document_id=OTHER_DOCUMENT_ID) == {"pages": 0}
    assert "error" in notice_client.send_request("download", OTHER_DOCUMENT_ID, format="txt")
    shutil.copy(__file__, notice_client.directory / "bad.pdf")
    with pytest.raises(ValueError, match=r"^bad\.pdf: not an image"):
        notice_client.add_file("bad.pdf")
    notice_client.sessions.evict_expired(time.time() + SESSION_TTL_SECONDS - 60)
    assert [path.name for path in notice_client.sessions.directory.glob("*/scans/*/*")] == ["scan.png"]
    notice_client.sessions.evict_expired(time.time() + SESSION_TTL_SECONDS + 60)
    assert notice_client.send_request() == {"pages": 0}
    assert not any(notice_client.sessions.directory.iterdir())


def test_failed_uploads_use_no_document_slot(create_client, pipeline, tmp_path, monkeypatch):
    client = create_client(is_persistent=False)
    (tmp_path / "bad.pdf").write_bytes(b"junk")
    for index in range(MAX_SESSIONS):
        with pytest.raises(ValueError, match="^bad.pdf"):
            client.add_file("bad.pdf", f"{index:032x}")
    write_scan(tmp_path / "unreadable.tif", 1)
    pipeline.failing_page = 0
    assert client.add_file("unreadable.tif", OTHER_DOCUMENT_ID)["errors"]
    assert not any(client.sessions.directory.iterdir())

    monkeypatch.setattr(sessions, "MAX_SESSIONS", 1)
    assert client.add_file("scan.tif")["pages"] == 2
    with pytest.raises(ValueError, match="limit of 1 documents"):
        client.add_file("scan.tif", OTHER_DOCUMENT_ID)


def test_upload_is_rejected_when_page_limit_is_exceeded(client, tmp_path):
    document = Document([Page(index, WIDTH, HEIGHT) for index in range(MAX_PAGES - 2)])
    (tmp_path / "long.json").write_text(json.dumps(document.to_dict()))
    with pytest.raises(ValueError, match="^long.json: the document would have 1,001 pages"):
        client.add_file("long.json", OTHER_DOCUMENT_ID)


@pytest.mark.parametrize("is_persistent", [False, True])
def test_list_and_expiry_depend_on_persistence(create_client, is_persistent):
    def list_ids(session_token, is_local_user):
        return [summary["id"] for summary in client.sessions.list_documents(session_token, is_local_user)]

    client = create_client(is_persistent)
    client.add_file("scan.tif")
    expected = [DEFAULT_DOCUMENT_ID] if is_persistent else []
    assert list_ids(DEFAULT_DOCUMENT_ID, False) == [DEFAULT_DOCUMENT_ID]
    assert list_ids(OTHER_DOCUMENT_ID, False) == []
    assert list_ids(OTHER_DOCUMENT_ID, True) == expected
    client.sessions.evict_expired(time.time() + 2 * SESSION_TTL_SECONDS)
    assert list_ids(DEFAULT_DOCUMENT_ID, True) == expected
    assert client.send_request()["pages"] == (3 if is_persistent else 0)


def test_document_is_locked_when_another_process_has_it_open(client, create_client):
    second_client = create_client()
    for action in ("view", "delete"):
        assert "open in another" in second_client.send_request(action, OTHER_DOCUMENT_ID)["error"]
    client.sessions.stop()
    assert get_first_lines(second_client, OTHER_DOCUMENT_ID)[1] == "corrected"


@pytest.mark.parametrize(("content", "message"), [("{", "cannot be read"), ('{"version": 2}', "version is 2")])
def test_unreadable_document_is_listed_and_kept(client, create_client, content, message):
    client.sessions.stop()
    (client.sessions.directory / OTHER_DOCUMENT_ID / "manifest.json").write_text(content)
    before = snapshot_files(client.sessions.directory / OTHER_DOCUMENT_ID)
    restarted = create_client()
    assert message in restarted.sessions.list_documents(OTHER_DOCUMENT_ID, True)[0]["error"]
    with pytest.raises(ValueError, match=message):
        restarted.add_file("scan.tif", OTHER_DOCUMENT_ID)
    assert snapshot_files(client.sessions.directory / OTHER_DOCUMENT_ID) == before
