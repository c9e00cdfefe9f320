import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image
from rendering import encode_image

from netra_ocr.service import admission

FORM_START = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.tif"\r\n\r\n'
FORM_END = b"\r\n--b--\r\n"
FORM_HEADERS = {"content-type": "multipart/form-data; boundary=b", "host": "127.0.0.1"}


def post_messages(app, receive):
    """Call `app` with a chunked request whose messages come from `receive`, and return its status."""
    sent_messages = []

    async def send(message):
        sent_messages.append(message)

    headers = [(name.encode(), value.encode()) for name, value in FORM_HEADERS.items()]
    scope = {"type": "http", "method": "POST", "path": "/v1/ocr", "query_string": b"", "headers": headers}
    asyncio.run(app(scope, receive, send))
    return sent_messages[0]["status"]


@pytest.mark.parametrize("path", ["/v1/ocr", "/v1/jobs"])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_upload_is_rejected_when_too_large(create_client, list_stored_files, path, is_chunked):
    body = FORM_START + bytes(1 << 20) + FORM_END
    content = iter([body]) if is_chunked else body
    response = create_client(max_upload_mb=1).post(path, content=content, headers=FORM_HEADERS)
    assert ("content-length" in response.request.headers) != is_chunked
    assert response.status_code == 413
    assert "limit of 1 MB" in response.json()["detail"]
    assert list_stored_files() == []


def test_request_is_rejected_when_queue_is_full(create_client, stub, wait_until):
    client = create_client(max_requests=1)
    stub.first_blocked_page = 0
    with ThreadPoolExecutor() as executor:
        first_request = executor.submit(client.post_file, "/v1/ocr")
        wait_until(lambda: stub.started_pages)
        response = client.post_file("/v1/ocr")
        other_statuses = [client.get(path).status_code for path in ("/health", "/v1/jobs/unknown")]
        stub.unblock()
    assert response.status_code == 429
    assert int(response.headers["Retry-After"]) > 0
    assert "max_requests=1" in response.json()["detail"]
    assert other_statuses == [200, 404]
    assert first_request.result().status_code == 200
    assert client.post_file("/v1/ocr").status_code == 200


def test_stalled_upload_times_out_and_leaves_queue(create_client, stub, monkeypatch):
    client = create_client(max_requests=1)
    messages = [{"type": "http.request", "body": FORM_START, "more_body": True}]

    async def receive():
        return messages.pop() if messages else await asyncio.Future()

    with monkeypatch.context() as patch:
        patch.setattr(admission, "_BODY_IDLE_TIMEOUT_SECONDS", 0.01)
        assert post_messages(client.app, receive) == 408
    assert client.post_file("/v1/ocr").status_code == 200


@pytest.mark.parametrize(("cause", "expected_status"), [("disconnection", 499), ("shutdown", 503)])
def test_recognition_stops_when_request_is_cancelled(
    client, engine, stub, wait_until, list_stored_files, monkeypatch, cause, expected_status
):
    page = Image.new("L", (120, 90), 255)
    content = encode_image(page, "TIFF", save_all=True, append_images=[page] * 3 * engine.worker_count)
    messages = [{"type": "http.request", "body": FORM_START + content + FORM_END}]
    request_tasks = []
    stub.block_until_cancelled(engine, monkeypatch, first_page=0)

    async def receive():
        if messages:
            request_tasks.append(asyncio.current_task())
            return messages.pop()
        await asyncio.to_thread(wait_until, lambda: stub.started_pages)
        if cause == "shutdown":
            request_tasks[0].cancel()
            await asyncio.Future()
        return {"type": "http.disconnect"}

    assert post_messages(client.app, receive) == expected_status
    assert len(stub.started_pages) <= engine.worker_count
    assert list_stored_files() == []
