"""`netra-ocr serve` in a subprocess, on loopback."""

import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from isolated_python import run_python
from rendering import KHMER, PageBuilder, encode_image

pytestmark = pytest.mark.slow

API_KEY = "0123456789abcdef"
# As in an installation of only `[serve]`.
SERVE_CODE = """
import sys
sys.modules.update(dict.fromkeys(["gradio", "torch", "transformers", "netra_ocr.app"]))
from netra_ocr.cli import main
sys.exit(main(["serve", "--port", "0", *sys.argv[1:]]))
"""


@contextmanager
def start_server(*arguments):
    """Yield the process and a client for it."""
    environment = {name: value for name, value in os.environ.items() if name != "NETRA_OCR_API_KEY"}
    command = [sys.executable, "-c", SERVE_CODE, *map(str, arguments)]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            first_line = process.stderr.readline()
            url = re.search(r"http://127\.0\.0\.1:\d+", first_line)
            assert url, first_line + process.stderr.read()
            # The access log would otherwise fill the pipe.
            with (
                ThreadPoolExecutor(1) as executor,
                httpx.Client(base_url=url[0], timeout=120, trust_env=False) as client,
            ):
                executor.submit(process.stderr.read)
                try:
                    yield process, client
                finally:
                    process.kill()
        finally:
            process.kill()


def render_page(number):
    page = PageBuilder((500, 200))
    page.lines([KHMER[5], f"Invoice {number}"], 30, 70)
    return page.image


def test_restart_finishes_job_with_same_output_after_sigkill(data_directory, tmp_path, run_cli, wait_until):
    page_count = 8 * len(os.sched_getaffinity(0))
    scan_path = tmp_path / "scan.tif"
    first_page, *other_pages = map(render_page, range(page_count))
    first_page.save(scan_path, save_all=True, append_images=other_pages)
    assert run_cli("read", scan_path, "-o", tmp_path / "expected.json")[0] == 0

    with start_server("--data-dir", data_directory) as (process, client):
        job_url = client.post("/v1/jobs", files={"file": ("scan.tif", scan_path.read_bytes())}).headers["Location"]
        wait_until(lambda: client.get(job_url).json()["completed_page_count"] > 0)
        process.kill()
    assert 0 < len(list(data_directory.glob("jobs/*/pages/*"))) < page_count

    with start_server("--data-dir", data_directory) as (_, client):
        wait_until(lambda: client.get(job_url).json()["status"] == "succeeded")
        assert client.get(f"{job_url}/result").content == (tmp_path / "expected.json").read_bytes()
    assert all(path.stat().st_mode & 0o077 == 0 for path in data_directory.rglob("*"))


def test_concurrent_clients_get_their_own_results(data_directory, tmp_path, ocr):
    contents = [encode_image(render_page(1000 + index)) for index in range(8)]
    expected_texts = [ocr.process_document(content).text + "\n" for content in contents]
    assert len(set(expected_texts)) == len(contents)
    # As Notepad saves it.
    (tmp_path / "key").write_bytes(f"\ufeff{API_KEY}\r\n".encode())

    with start_server("--data-dir", data_directory, "--api-key-file", tmp_path / "key") as (process, client):

        def recognize(content):
            return client.post("/v1/ocr?format=txt", files={"file": ("same-name.png", content)})

        assert recognize(bytes(1 << 24)).status_code == 401
        client.headers["Authorization"] = f"Bearer {API_KEY}"
        with ThreadPoolExecutor(len(contents)) as executor:
            assert [response.text for response in executor.map(recognize, contents)] == expected_texts
        process.terminate()
        assert process.wait(60) == 0


def test_serve_explains_error_when_port_is_in_use(data_directory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
        command = [sys.executable, "-c", SERVE_CODE, "--port", port, "--data-dir", data_directory]
        process = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert process.returncode == 1
    assert process.stderr.startswith(f"netra-ocr: Cannot listen on host='127.0.0.1', port={port}")


@pytest.mark.parametrize("missing_package", ["uvicorn", "platformdirs"])
def test_serve_names_its_extra_when_it_is_missing(tmp_path, missing_package):
    code = "import netra_ocr.cli; sys.stderr = sys.stdout; netra_ocr.cli.main(['serve'])"
    assert 'pip install ".[serve,cpu]", or ".[serve,gpu]"' in run_python(code, tmp_path, [missing_package])
