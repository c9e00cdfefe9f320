"""Merging a saved JSON with its scan."""

import json

import pypdfium2
import pytest
from editor_client import OTHER_DOCUMENT_ID, EditorClient
from fake_pipeline import get_first_lines, write_scan
from rendering import render_letter, render_notice

from netra_ocr.document import Document
from netra_ocr.exporters import load_json

pytestmark = pytest.mark.slow


def write_json_without_hash(notice_client):
    data = json.loads(notice_client.download("json"))
    del data["pages"][0]["source_sha256"], data["pages"][0]["warnings"]
    (notice_client.directory / "saved.json").write_text(json.dumps(data))


@pytest.mark.parametrize("names", [("saved.json", "scan.png"), ("scan.png", "saved.json")])
def test_json_without_hash_keeps_its_scan_when_app_restarts(notice_client, ocr, names):
    notice_client.send_request("line", block=notice_client.find_block("heading")["id"], line=0, text="corrected")
    write_json_without_hash(notice_client)
    for name in names:
        notice_client.add_file(name, OTHER_DOCUMENT_ID)
    notice_client.sessions.stop()
    restarted = EditorClient(notice_client.directory, ocr)
    assert restarted.send_request("view", OTHER_DOCUMENT_ID)["pages"] == 1
    assert (
        "corrected"
        in pypdfium2.PdfDocument(restarted.download("pdf", OTHER_DOCUMENT_ID))[0].get_textpage().get_text_range()
    )
    restarted.sessions.stop()


def test_json_without_hash_is_not_attached_to_another_scan_of_that_name(notice_client):
    write_json_without_hash(notice_client)
    notice_client.add_file("saved.json", OTHER_DOCUMENT_ID)
    render_letter().image.resize(render_notice().image.size).save(notice_client.directory / "scan.png")
    view = notice_client.add_file("scan.png", OTHER_DOCUMENT_ID)
    assert view["pages"] == 2
    assert view["page"]["has_scan"] is False


@pytest.mark.parametrize("names", [("renamed.dat", "no extension"), ("no extension", "renamed.dat")])
def test_json_and_scan_merge_in_either_order_under_any_name(client, tmp_path, names):
    (tmp_path / "saved.json").rename(tmp_path / "renamed.dat")
    (tmp_path / "scan.tif").rename(tmp_path / "no extension")
    for name in names:
        client.add_file(name)
    assert get_first_lines(client) == ["scan.tif 0", "corrected", "scan.tif 2"]
    assert all(client.send_request(page=page)["page"]["has_scan"] for page in range(3))


@pytest.mark.parametrize("names", [("saved.json", "scan.tif"), ("scan.tif", "saved.json")])
def test_json_of_one_page_and_scan_merge_in_source_order(client, tmp_path, names):
    page, blocks = load_json(tmp_path / "saved.json").group_by_page()[1]
    (tmp_path / "saved.json").write_text(json.dumps(Document([page], blocks).to_dict()))
    for name in names:
        client.add_file(name)
    assert get_first_lines(client) == ["scan.tif 0", "corrected", "scan.tif 2"]


def test_json_adds_no_duplicates_when_its_scan_is_being_recognized(client, pipeline):
    pipeline.is_enabled.clear()
    client.upload("scan.tif")
    client.upload("saved.json")
    pipeline.is_enabled.set()
    client.wait_for_recognition()
    assert get_first_lines(client) == ["scan.tif 0", "corrected", "scan.tif 2"]


def test_scan_is_not_attached_when_only_its_name_and_size_match(client, tmp_path):
    write_scan(tmp_path / "scan.tif", gray_level=200)
    client.add_file("saved.json")
    assert client.add_file("scan.tif")["pages"] == 6
    assert [client.send_request(page=page)["page"]["has_scan"] for page in range(6)] == [
        False,
        False,
        False,
        True,
        True,
        True,
    ]


def test_upload_changes_nothing_when_repeated_or_conflicting(client):
    assert client.add_file("saved.json", OTHER_DOCUMENT_ID)["pages"] == 3
    with pytest.raises(ValueError, match="^scan.tif: its pages are already"):
        client.add_file("scan.tif", OTHER_DOCUMENT_ID)
    client.send_request("line", OTHER_DOCUMENT_ID, page=1, block=0, line=0, text="newer")
    with pytest.raises(ValueError, match="^saved.json: page 2 .* different corrections"):
        client.add_file("saved.json", OTHER_DOCUMENT_ID)
    assert get_first_lines(client, OTHER_DOCUMENT_ID) == ["scan.tif 0", "newer", "scan.tif 2"]


@pytest.mark.parametrize("names", [("saved.json", "scan.tif"), ("scan.tif", "saved.json")])
def test_json_keeps_its_page_order_in_either_upload_order(client, tmp_path, names):
    client.send_request("move_page", OTHER_DOCUMENT_ID, page=2, index=0)
    (tmp_path / "saved.json").write_bytes(client.download("json", OTHER_DOCUMENT_ID))
    for name in names:
        client.add_file(name)
    assert get_first_lines(client) == ["scan.tif 2", "scan.tif 0", "corrected"]
    client.send_request("undo")
    expected = (
        ["scan.tif 0", "scan.tif 1", "scan.tif 2"]
        if names[0] == "scan.tif"
        else ["scan.tif 2", "scan.tif 0", "corrected"]
    )
    assert get_first_lines(client) == expected
