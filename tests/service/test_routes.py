import io
import json
import logging
import re
from dataclasses import fields
from urllib.parse import unquote

import pikepdf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rendering import ENGLISH, KHMER, ROOT, PageBuilder, encode_image, render_line

from netra_ocr import __version__, exporters
from netra_ocr.cli import build_parser
from netra_ocr.service.downloads import MEDIA_TYPES
from netra_ocr.service.schemas import ExportQuery, OcrQuery
from netra_ocr.service.uploads import sanitize_filename

PASSWORD = "ពាក្យ secret"
# They concern the server's files, models and cores, or only a terminal.
COMMAND_LINE_ONLY_OPTIONS = {
    "ray",
    "jobs",
    "command",
    "run",
    "verbose",
    "inputs",
    "output",
    "overwrite",
    "overlay",
    "json",
    "model",
}


def render_page():
    page = PageBuilder((600, 200))
    page.lines([KHMER[5], ENGLISH[1][:30]], 30, 70)
    return page.image


@pytest.fixture(scope="module")
def encrypted_pdf():
    file = io.BytesIO()
    with pikepdf.open(io.BytesIO(encode_image(render_page(), "PDF"))) as pdf:
        pdf.save(file, encryption=pikepdf.Encryption(user=PASSWORD, owner="owner"))
    return file.getvalue()


def test_health_reports_version(client):
    assert client.get("/health").json() == {"status": "ok", "version": __version__}


def test_query_has_options_of_read_command():
    options = set(vars(build_parser().parse_args(["read", "scan.png"]))) - COMMAND_LINE_ONLY_OPTIONS
    assert options == {*OcrQuery.model_fields, "password"}
    assert {field.name for field in fields(exporters.ExportOptions)} <= set(ExportQuery.model_fields)
    assert {f".{name}" for name in MEDIA_TYPES} == set(exporters.FORMATS)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"decoder": "beam", "beam_width": 2, "allowed": "aeiou ", "detector": "classical", "pages": "2"}]
)
def test_ocr_returns_same_json_as_read_command(client, run_cli, tmp_path, list_stored_files, options):
    path = tmp_path / "លិខិត 1.tif"
    render_page().save(path, save_all=True, append_images=[render_page()])
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert run_cli("read", path, "-o", tmp_path / "expected.json", *flags)[0] == 0

    response = client.post_file("/v1/ocr", path.read_bytes(), filename=path.name, **options)

    assert response.json()["blocks"]
    assert response.content == (tmp_path / "expected.json").read_bytes()
    assert unquote(response.headers["Content-Disposition"]) == "attachment; filename*=utf-8''លិខិត 1.json"
    assert list_stored_files() == []


@pytest.mark.slow
def test_job_result_is_available_in_every_format(client):
    job_url = client.submit_job((ROOT / "examples/page.png").read_bytes(), filename="page.png")
    assert client.wait_for_job(job_url)["status"] == "succeeded"
    signatures = {"pdf": b"%PDF", "docx": b"PK", "xlsx": b"PK"}
    for format_name, media_type in MEDIA_TYPES.items():
        response = client.get(f"{job_url}/result", params={"format": format_name})
        assert response.status_code == 200, response.text
        assert response.headers["Content-Type"].startswith(media_type)
        if format_name in signatures:
            assert response.content.startswith(signatures[format_name])
        else:
            assert "48,000" in response.text


def test_ocr_passes_export_options(client, stub):
    default_html = client.post_file("/v1/ocr", format=".HTML").text
    highlighted_html = client.post_file("/v1/ocr", format="html", highlight_low_confidence=True).text
    assert "<mark" not in default_html
    assert "<mark" in highlighted_html


def test_ocr_recognizes_line_as_read_command_does(client, run_cli, tmp_path):
    path = tmp_path / "line.png"
    render_line(KHMER[0]).save(path)
    expected = json.loads(run_cli("read", "--line", "--json", path)[1]) | {"file": "line.png"}
    assert client.post_file("/v1/ocr", path.read_bytes(), filename="line.png", line=True).json() == expected
    assert client.post_file("/v1/ocr", path.read_bytes(), line=True, format="txt").text == expected["text"] + "\n"


def test_ocr_rejects_line_when_image_has_several(client):
    response = client.post_file("/v1/ocr", encode_image(render_page()), line=True)
    assert response.status_code == 422
    assert "scan.tif: the image has several lines" in response.json()["detail"]


@pytest.mark.parametrize("path", ["/v1/ocr", "/v1/jobs"])
@pytest.mark.parametrize(
    ("options", "expected_cause"),
    [
        ({"content": b""}, "scan.tif: the file is empty"),
        ({"content": b"plain text"}, "scan.tif: not an image"),
        ({"content": b"%PDF-1.7\n1 0 obj"}, "scan.tif: a truncated PDF"),
        ({"format": "exe"}, "format: must be one of"),
        ({"pages": "x"}, "not a range of pages"),
        ({"pages": "2"}, "scan.tif: it has 1 page"),
        ({"decoder": "best"}, "Unknown decoder 'best'"),
        ({"beam_width": 1000}, "beam_width must be from 1"),
        ({"beam_width": "wide"}, "beam_width: Input should be a valid integer"),
        ({"allowed": "漢"}, "has no character that is in the model's vocabulary"),
        ({"khmer_font": "\x01"}, "khmer_font must be the name of a font"),
        ({"model": "owner/name"}, "model: not a parameter"),
        ({"detector": "models/detector"}, "detector: Input should be 'learned' or 'classical'"),
        ({"password": "hunter2"}, "password: send it as a form field"),
        ({"data": {"format": "docx"}}, "options go in the query string"),
    ],
)
def test_bad_input_is_rejected_with_its_cause(client, stub, list_stored_files, path, options, expected_cause):
    response = client.post_file(path, **options)
    assert response.status_code == 422
    assert expected_cause in response.json()["detail"]
    assert "hunter2" not in response.text
    assert stub.started_pages == []
    assert list_stored_files() == []


@pytest.mark.parametrize(
    ("request_options", "expected_status", "expected_cause"),
    [
        ({"content": b"raw image bytes"}, 422, "expected a multipart/form-data body"),
        ({"data": {"file": "scan.png", "password": "hunter2"}}, 422, "expected a multipart/form-data body"),
        ({"files": [("file", b"1"), ("file", b"2")]}, 422, "may have one 'file', got 2"),
        ({"files": {"image": b"1"}}, 422, "'image' is not a form field"),
        ({"content": b"x", "headers": {"Content-Type": "multipart/form-data"}}, 400, "boundary"),
        ({"files": {"file": b"1"}, "params": {"line": True, "pages": "1"}}, 422, "pages applies only to pages"),
        ({"files": {"file": b"1"}, "params": {"line": True, "format": "pdf"}}, 422, "must be json or txt"),
    ],
)
def test_malformed_request_is_rejected_with_its_cause(client, request_options, expected_status, expected_cause):
    response = client.post("/v1/ocr", **request_options)
    assert response.status_code == expected_status
    assert expected_cause in response.json()["detail"]
    assert "hunter2" not in response.text


@pytest.mark.filterwarnings("ignore::UserWarning:PIL.*")
@pytest.mark.parametrize("image_format", ["TIFF", "GIF"])
def test_truncated_file_never_causes_internal_error(client, stub, image_format):
    pages = [Image.new("L", (4, 4), gray_level) for gray_level in (0, 255)]
    content = encode_image(pages[0], image_format, save_all=True, append_images=pages[1:])
    sizes = range(0, len(content), len(content) // 24)
    assert {client.post_file("/v1/ocr", content[:size]).status_code for size in sizes} <= {200, 422}


def test_ocr_rejects_spreadsheet_when_document_has_no_table(client, stub):
    response = client.post_file("/v1/ocr", format="xlsx")
    assert response.status_code == 422
    assert "No table was detected in scan.tif" in response.json()["detail"]


def test_page_limits_count_selected_pages(create_client, stub):
    client = create_client(max_request_pages=2, max_job_pages=3)
    response = client.post_file("/v1/ocr", page_count=3)
    assert response.status_code == 413
    assert re.search("3 pages exceeds the limit of 2 .*/v1/jobs", response.json()["detail"])
    assert client.post_file("/v1/jobs", page_count=4).status_code == 413
    assert stub.started_pages == []
    assert client.post_file("/v1/ocr", page_count=4, pages="3-", format="txt").text == "page 3\n\npage 4\n"


def test_internal_error_reveals_nothing_and_deletes_upload(client, stub, list_stored_files):
    stub.errors_by_page[0] = ZeroDivisionError
    response = client.post_file("/v1/ocr")
    assert response.status_code == 500
    assert response.json() == {"detail": "An internal error, which the server has logged"}
    assert list_stored_files() == []


def test_warnings_are_reported_in_every_format(client, stub):
    stub.warnings = ["illegible text"]
    assert client.post_file("/v1/ocr", page_count=2, format="txt").headers["Netra-Warning-Count"] == "2"
    job_url = client.submit_job(page_count=2, pages="2", format="txt")
    assert client.wait_for_job(job_url)["warnings"] == ["page 2: illegible text"]
    assert client.get(f"{job_url}/result").headers["Netra-Warning-Count"] == "1"


def test_ocr_opens_encrypted_pdf_only_with_its_password(client, stub, encrypted_pdf):
    for data in (None, {"password": "incorrect"}):
        response = client.post_file("/v1/ocr", encrypted_pdf, data=data)
        assert response.status_code == 422
        assert "scan.tif: an encrypted PDF" in response.json()["detail"]
    assert client.post_file("/v1/ocr", encrypted_pdf, data={"password": PASSWORD}, format="txt").text == "page 1\n"


def test_job_resumes_without_storing_its_password(open_client, stub, encrypted_pdf, list_stored_files, monkeypatch):
    with monkeypatch.context() as patch, open_client() as client:
        patch.setattr("netra_ocr.service.job_queue.JobQueue._run_job", lambda *_: None)
        job_url = client.submit_job(encrypted_pdf, data={"password": PASSWORD}, format="pdf")
    stored_data = b"".join(bytes(path) + path.read_bytes() for path in list_stored_files() if path.is_file())
    for secret in ("secret", b"secret".hex(), job_url.rpartition("/")[2]):
        assert secret.encode() not in stored_data

    with open_client() as client:
        assert client.wait_for_job(job_url)["status"] == "succeeded"
    with open_client() as client:
        result = io.BytesIO(client.get(f"{job_url}/result").content)
    with pikepdf.open(result, password=PASSWORD) as pdf:
        assert pdf.is_encrypted


def test_log_has_no_password_or_job_id(client, stub, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("netra_ocr.service"), "handlers", [caplog.handler])
    monkeypatch.setattr(logging.getLogger("netra_ocr.service"), "propagate", False)
    caplog.set_level(logging.DEBUG, "netra_ocr.service")
    client.post_file("/v1/ocr", password="hunter2")
    job_url = client.submit_job(data={"password": "hunter2"})
    client.get(job_url)
    client.get(f"{job_url}/unknown")
    requests = [message.rsplit(" ", 2)[0] for message in caplog.messages]
    assert requests == ["POST /v1/ocr 422", "POST /v1/jobs 202", "GET /v1/jobs/{job_id} 200", "GET - 404"]


@given(st.text())
def test_sanitize_filename_returns_bare_name(filename):
    name = sanitize_filename(f"../{filename}")
    assert 0 < len(name) <= 255
    assert not re.search(r"[/\\\x00-\x1f]", name)


def test_docs_page_describes_every_parameter_and_loads_nothing(client):
    response = client.get("/docs")
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert not re.search(r"<script|<link|src=|url\(|@import", response.text)
    targets = set(re.findall(r'href="([^"]+)"', response.text))
    assert targets - {f"#{name}" for name in re.findall(r'id="([^"]+)"', response.text)} == {"openapi.json"}
    for name in [*OcrQuery.model_fields, "file", "password", "completed_page_count"]:
        assert f"<code>{name}</code>" in response.text
    assert client.get("/redoc").status_code == 404
