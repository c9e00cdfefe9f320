"""The running app, in headless Chromium and through its API."""

import json
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import docx
import pytest
from app_server import create_pdf, download_bytes, upload_file, wait_until
from playwright.sync_api import expect
from rendering import KHMER, ROOT, render_line

from netra_ocr.app.limits import MAX_UPLOAD_MB

pytestmark = pytest.mark.slow

XSS_PAYLOAD = "<script>alert(1)</script><img src=x onerror=alert(2)> ${alert(3)} {{x}}"


def test_editor_exports_correction_after_bad_uploads_and_reload(page, tmp_path):
    upload_file(page, "two.pdf", create_pdf(2))
    expect(page.locator(".toolbar")).to_contain_text("of 2")
    page.get_by_label("Next page").click()
    fields = page.locator(".text-pane textarea")
    expect(fields.nth(2)).to_have_value(KHMER[5])
    page.locator(".scan-pane polygon").nth(1).click()
    expect(fields.nth(1)).to_have_class(re.compile("selected"))
    fields.first.fill(f"កែហើយ {XSS_PAYLOAD}")
    expect(page.locator(".scan-pane polygon").first).to_have_class("selected")

    fields.nth(1).fill("a slip")
    page.keyboard.press("Enter")
    page.get_by_label("Undo").click()
    expect(fields.nth(1)).to_have_value(KHMER[4])
    for name, content, cause in [("cut.pdf", create_pdf(1)[:-900], "truncated"), ("a.docx", b"PK", "not an image")]:
        upload_file(page, name, content)
        expect(page.locator("#progress")).to_contain_text(re.compile(f"{name}: .*{cause}"))
    with (tmp_path / "oversized.pdf").open("wb") as file:
        file.truncate((MAX_UPLOAD_MB + 1) << 20)
    page.locator("#files input[type=file]").set_input_files(tmp_path / "oversized.pdf")
    expect(page.get_by_text("oversized.pdf: larger than the limit")).to_be_visible()

    page.reload()
    with page.expect_download() as download:
        page.get_by_label("Download", exact=True).click()
    text = "".join(paragraph.text for paragraph in docx.Document(download.value.path()).paragraphs)
    assert download.value.suggested_filename == "two-ocr.docx"
    assert KHMER[0] in text
    assert f"កែហើយ {XSS_PAYLOAD}" in text
    assert KHMER[3] not in text
    assert "a slip" not in text


def test_editor_keeps_recognized_pages_when_canceled_on_narrow_viewport(page):
    page.set_viewport_size({"width": 380, "height": 760})
    upload_file(page, "long.pdf", create_pdf(200))
    expect(page.locator(".text-pane textarea").first).to_have_value(KHMER[0])
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#progress")).to_contain_text("Stopped")
    page.get_by_label("Review", exact=True).click()
    expect(page.locator("article.review img").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 380

    page_count = int(re.search(r"of (\d+)", page.locator(".toolbar").inner_text())[1])
    assert page_count < 200
    upload_file(page, "two.pdf", create_pdf(2))
    expect(page.locator(".toolbar")).to_contain_text(f"of {page_count + 2}")


def test_api_returns_matching_results_to_concurrent_clients(app_url, tmp_path):
    from gradio_client import Client, handle_file

    def read_line(client_index):
        directory = tmp_path / str(client_index)
        directory.mkdir()
        render_line(f"number {client_index}").save(directory / "line.png")
        client = Client(app_url, verbose=False, analytics_enabled=False)
        return client.predict(handle_file(directory / "line.png"), api_name="/read_line")

    client_indices = range(2, 10)
    with ThreadPoolExecutor(len(client_indices)) as pool:
        assert list(pool.map(read_line, client_indices)) == [f"number {index}" for index in client_indices]


def test_api_runs_documented_examples_and_serves_no_upload(app_url, server):
    documentation = (ROOT / "docs/app.md").read_text("utf-8").replace("http://127.0.0.1:7860", app_url)
    expected = (ROOT / "examples/khmer.txt").read_text("utf-8").strip()
    shell_output, python_output = [
        subprocess.run([program, "-c", code], cwd=ROOT, capture_output=True, encoding="utf-8", check=True).stdout
        for program, language in (("bash", "sh"), (sys.executable, "python"))
        for code in re.findall(rf"```{language}\n([^`]*read_line[^`]*)```", documentation)
    ]
    assert expected in shell_output
    assert expected in python_output
    assert "សេចក្តីជូនដំណឹង" in python_output

    upload = next(server.temporary_directory.rglob("khmer.png"))
    for request in (f"{app_url}/gradio_api/file={upload}", Request(app_url, headers={"Host": "other.test"})):
        with pytest.raises(HTTPError, match="40[03]"):
            urlopen(request)


def open_pdf(page, name, page_count=1):
    """Upload a PDF, wait for its first page, and return the text fields."""
    upload_file(page, name, create_pdf(page_count))
    fields = page.locator(".text-pane textarea")
    expect(fields).to_have_count(3)
    return fields


def fail_saves(page, delivered_text):
    """Make each request that saves a line fail. With `delivered_text` it reaches the server, and the reply is lost."""

    def handle_route(route):
        if route.request.post_data_json["action"] != "line":
            route.continue_()
            return
        if route.request.post_data_json["text"] == delivered_text:
            route.fetch()
        route.abort()

    page.context.route("**/editor/action", handle_route)


def list_titles(app_url, headers):
    body = json.dumps({"action": "list", "token": "c" * 32}).encode()
    with urlopen(Request(f"{app_url}/editor/action", body, headers)) as response:
        return [document["title"] for document in json.load(response)["documents"]]


def test_editor_keeps_document_and_typed_text_when_tab_closes(page, browser, server):
    open_pdf(page, "closed.pdf").first.fill("typed before closing")
    page.close()
    other_page = browser.new_page()
    other_page.goto(server.url)
    other_page.get_by_label("Open closed.pdf").click()
    expect(other_page.locator(".text-pane textarea").first).to_have_value("typed before closing")

    other_page.get_by_label("Close the document").click()
    other_page.once("dialog", lambda dialog: dialog.dismiss())
    other_page.get_by_label("Delete closed.pdf").click()
    assert "closed.pdf" in list_titles(server.url, {})
    other_page.once("dialog", lambda dialog: dialog.accept())
    other_page.get_by_label("Delete closed.pdf").click()
    expect(other_page.get_by_label("Open closed.pdf")).to_have_count(0)
    assert not list(server.data_directory.rglob("closed.pdf"))
    other_page.close()


def test_editor_keeps_typed_text_and_queued_pages_when_reloaded(page):
    fields = open_pdf(page, "reloaded.pdf", 12)
    fields.first.fill("typed before reloading")
    page.reload()
    expect(fields.first).to_have_value("typed before reloading")
    expect(page.locator(".toolbar")).to_contain_text("of 12")
    assert b"typed before reloading" in download_bytes(page, "txt")


def test_editor_shows_failed_save_until_retry_succeeds(page):
    fields = open_pdf(page, "offline.pdf")
    fail_saves(page, delivered_text="first attempt")
    fields.first.fill("first attempt")
    expect(page.locator(".drafts")).to_contain_text("first attempt")
    fields.first.fill("second attempt")
    page.get_by_label("Text", exact=True).first.click()
    page.get_by_label("Download", exact=True).click()
    expect(page.get_by_text("Cannot download with 1 unsaved correction")).to_be_visible()
    expect(page.locator(".save-state")).to_have_text("Not saved")

    page.reload()
    expect(fields.first).to_have_value("second attempt")
    expect(fields.first).to_have_class(re.compile("unsaved"))
    page.context.unroute_all(behavior="wait")
    expect(page.locator(".save-state")).to_have_text("Saved")
    assert b"second attempt" in download_bytes(page, "txt")
    assert page.evaluate("Object.keys(localStorage).filter((key) => key.startsWith('netraDraft'))") == []


def test_editor_reports_conflict_when_another_tab_changed_the_line(page, app_url):
    fields = open_pdf(page, "shared.pdf")
    other_page = page.context.new_page()
    other_page.goto(app_url)
    other_page.get_by_label("Open shared.pdf").click()
    other_page.locator(".text-pane textarea").first.fill("from the other tab")
    expect(other_page.locator(".save-state")).to_have_text("Saved")

    fields.first.fill("from this tab")
    expect(page.locator(".drafts")).to_contain_text(re.compile("from this tab.*from the other tab"))
    assert b"from the other tab" in download_bytes(other_page, "txt")
    page.get_by_label("Overwrite").click()
    expect(page.locator(".save-state")).to_have_text("Saved")
    assert b"from this tab" in download_bytes(page, "txt")


def test_editor_attaches_renamed_json_after_its_scan_and_shows_warnings(page):
    open_pdf(page, "original.pdf").first.fill("saved correction")
    saved = json.loads(download_bytes(page, "json"))
    saved["pages"][0]["warnings"] = [XSS_PAYLOAD]
    page.get_by_label("Close the document").click()
    expect(page.get_by_label("Open original.pdf")).to_be_visible()

    fields = open_pdf(page, "ស្កេន (1).pdf")
    upload_file(page, "renamed.txt", json.dumps(saved).encode())
    expect(fields.first).to_have_value("saved correction")
    expect(page.locator(".toolbar")).to_contain_text("of 1")
    expect(page.locator(".scan-pane .warning")).to_have_text(XSS_PAYLOAD)
    expect(page.locator(".scan-pane image")).to_have_attribute("href", re.compile("^data:image/jpeg"))


def test_editor_saves_to_the_same_line_when_server_restarts(page, server):
    fields = open_pdf(page, "restarted.pdf", 12)
    page.get_by_label("Type", exact=True).first.select_option("caption")
    expect(page.locator(".text-pane article.caption")).to_have_count(1)
    expected = [field.input_value() for field in fields.all()]
    server.stop(signal.SIGHUP)
    expected[2] = "typed while stopped"
    fields.nth(2).fill(expected[2])
    expect(page.locator(".save-state")).to_have_text("Not saved")

    server.start()
    upload_file(page, "added.pdf", create_pdf(1, first_page=1))
    expect(page.locator(".save-state")).to_have_text("Saved")
    expect(page.locator(".toolbar")).to_contain_text("of 13")
    blocks = json.loads(download_bytes(page, "json"))["blocks"]
    lines = [(block["page"], line["text"]) for block in blocks for line in block["lines"]]
    assert lines[:3] == [(0, text) for text in expected]
    assert [text for _, text in lines].count(expected[2]) == 1
    assert blocks[0]["type"] == "caption"


@pytest.mark.parametrize("route", ["/editor/upload", "/gradio_api/upload"])
def test_server_deletes_partial_file_when_upload_is_canceled(server, route):
    def list_files():
        return {root / name for root, _, names in server.temporary_directory.walk() for name in names}

    existing_files = list_files()
    head = (
        f"POST {route} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 9000000\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\n\r\n"
        '--b\r\nContent-Disposition: form-data; name="files"; filename="a.pdf"\r\n\r\n'
    )
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as connection:
        connection.sendall(head.encode() + b"x" * 200_000)
        wait_until(lambda: list_files() - existing_files)
    wait_until(lambda: list_files() <= existing_files)


def test_server_lists_documents_only_to_the_local_user(page, server):
    open_pdf(page, "private.pdf")
    assert "private.pdf" in list_titles(server.url, {})
    assert list_titles(server.url, {"X-Forwarded-For": "127.0.0.1"}) == []
    with pytest.raises(HTTPError, match="403"):
        list_titles(server.url, {"Sec-Fetch-Site": "same-site"})
    assert (server.data_directory / "documents").stat().st_mode & 0o777 == 0o700


def test_editor_sends_launch_token_and_removes_it_from_url(page, app_url):
    page.locator("#files").wait_for()
    with page.expect_request(lambda request: request.headers.get("x-netra-launch-token") == "secret"):
        page.goto(f"{app_url}/#token=secret")
    assert "secret" not in page.url
