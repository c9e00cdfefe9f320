import json

import pytest
from editor_client import OTHER_DOCUMENT_ID
from sample_report import encode_text_pages

from netra_ocr.document import Document


def download_levels(client, *document_id):
    document = Document.from_dict(json.loads(client.download("json", *document_id)))
    return [block.level for block in document.blocks if block.type == "heading"]


def test_download_ranks_recognized_headings_and_keeps_imported_levels(create_client, pipeline, tmp_path, monkeypatch):
    recognize_page = pipeline.recognize_page

    def recognize_with_heading(page_source, parallel_lines):
        document = recognize_page(page_source, parallel_lines)
        heading = document.blocks[0]
        heading.type = "heading"
        heading.text = heading.lines[0].text = ["Chapter 1", "Article 1", "Article 2"][page_source.page_index]
        heading.level = [3, 6, 6][page_source.page_index]
        return document

    monkeypatch.setattr(pipeline, "recognize_page", recognize_with_heading)
    client = create_client()
    client.add_file("scan.tif")
    assert download_levels(client) == [1, 2, 2]

    client.send_request("line", page=1, block=1, line=0, text="corrected")
    saved = json.loads(client.download("json"))
    (tmp_path / "same.json").write_text(json.dumps(saved))
    assert client.add_file("same.json")["pages"] == 3

    saved["blocks"][0]["level"] = 4
    (tmp_path / "edited.json").write_text(json.dumps(saved))
    client.add_file("edited.json", OTHER_DOCUMENT_ID)
    assert download_levels(client, OTHER_DOCUMENT_ID) == [4, 2, 2]


@pytest.mark.parametrize(("action", "page"), [("remove_page", 1), ("move_page", 1), ("move_page", 0)])
def test_block_is_not_joined_to_a_page_that_it_does_not_continue(create_client, tmp_path, action, page):
    saved = json.loads(encode_text_pages([["first"], ["second"], ["third"]]))
    saved["blocks"][2]["continues_previous"] = True
    (tmp_path / "saved.json").write_text(json.dumps(saved))
    client = create_client()
    client.add_file("saved.json")
    client.send_request(action, page=page, index=1 - page)
    assert "third" in client.download("md").decode().splitlines()
    client.send_request("undo")
    assert "second third" in client.download("md").decode().splitlines()
