"""Editor clients, with the real pipeline or with a stub."""

import pytest
from editor_client import OTHER_DOCUMENT_ID, EditorClient
from fake_pipeline import FakePipeline, write_scan
from rendering import render_notice


@pytest.fixture
def notice_client(tmp_path, ocr):
    """Has one recognized page, with a table whose cell at row 3, column 2 is empty."""
    builder = render_notice()
    builder.draw.rectangle((770, 880, 1080, 922), "white")
    builder.image.save(tmp_path / "scan.png")
    notice_client = EditorClient(tmp_path, ocr)
    assert notice_client.add_file("scan.png")["pages"] == 1
    yield notice_client
    notice_client.sessions.stop()


@pytest.fixture
def pipeline():
    return FakePipeline()


@pytest.fixture
def create_client(tmp_path, pipeline):
    """Each call starts the equivalent of a new app process on the same directory."""
    write_scan(tmp_path / "scan.tif")
    clients = []

    def create(is_persistent=True):
        clients.append(EditorClient(tmp_path, pipeline, is_persistent))
        return clients[-1]

    yield create
    pipeline.is_enabled.set()
    for client in clients:
        client.sessions.stop()


@pytest.fixture
def client(create_client, tmp_path):
    """Has document OTHER_DOCUMENT_ID, whose second page is corrected, and its JSON in saved.json."""
    client = create_client()
    client.add_file("scan.tif", OTHER_DOCUMENT_ID)
    client.send_request("line", OTHER_DOCUMENT_ID, page=1, block=0, line=0, text="corrected")
    (tmp_path / "saved.json").write_bytes(client.download("json", OTHER_DOCUMENT_ID))
    return client
