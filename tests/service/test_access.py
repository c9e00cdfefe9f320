import socket

import pytest

from netra_ocr.errors import InvalidArgumentError
from netra_ocr.service.access import validate_access

API_KEY = "0123456789abcdef"


@pytest.fixture
def run_serve(run_cli, monkeypatch, data_directory):
    """Runs `netra-ocr serve` for a start that must fail before it opens a socket."""
    monkeypatch.delenv("NETRA_OCR_API_KEY", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("a socket was opened"))
    return lambda *arguments: run_cli("serve", "--data-dir", data_directory, *arguments)


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "::1", "localhost"])
def test_validate_access_needs_no_key_on_loopback(host):
    assert validate_access(host, None) is None


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.example", "127.0.0.1.example"])
def test_validate_access_needs_key_on_other_hosts(host):
    validate_access(host, API_KEY)
    with pytest.raises(InvalidArgumentError, match="an API key is required"):
        validate_access(host, None)


def test_serve_refuses_other_host_when_it_has_no_key(run_serve, data_directory):
    status, _, stderr = run_serve("--host", "0.0.0.0")
    assert status == 1
    assert "NETRA_OCR_API_KEY" in stderr
    assert not data_directory.exists()


@pytest.mark.parametrize("api_key", ["", "\n", "hunter2", "a key that has spaces"])
def test_serve_refuses_weak_key_without_printing_it(run_serve, monkeypatch, tmp_path, api_key):
    (tmp_path / "key").write_text(api_key)
    from_file = run_serve("--api-key-file", tmp_path / "key")
    monkeypatch.setenv("NETRA_OCR_API_KEY", api_key)
    assert run_serve() == from_file
    status, _, stderr = from_file
    assert status == 1
    assert "at least 16 printable ASCII characters" in stderr
    assert not api_key.strip() or api_key not in stderr


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({}, 200),
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Origin": "http://127.0.0.1:8000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "rebound.example:8000", "Origin": "http://rebound.example:8000"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_service_rejects_web_pages_when_it_has_no_key(client, stub, headers, expected_status):
    response = client.post_file("/v1/ocr", headers=headers)
    assert response.status_code == expected_status
    assert "access-control-allow-origin" not in response.headers
    assert len(stub.started_pages) == (expected_status == 200)


def test_service_requires_key_on_every_api_route(create_client, stub):
    client = create_client(api_key=API_KEY)
    schema = client.get("/openapi.json").json()
    routes = [(method, path) for path, item in schema["paths"].items() for method in item if path != "/health"]
    assert len(routes) == 5
    for method, path in routes:
        assert "security" in schema["paths"][path][method]
        for value in (b"", b"Bearer", f"Bearer {API_KEY}0".encode(), f"Basic {API_KEY}".encode(), "Bearer é".encode()):
            response = client.request(method, path, headers={"Authorization": value})
            assert response.status_code == 401
            assert response.headers["WWW-Authenticate"] == "Bearer"
    assert client.get("/health").status_code == 200
    headers = {"Authorization": f"Bearer {API_KEY}", "Host": "ocr.example"}
    assert client.post_file("/v1/ocr", headers=headers).status_code == 200
