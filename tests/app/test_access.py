"""Identification of the local user."""

import os
import socket
import subprocess
import sys

import pytest
from starlette.requests import Request

from netra_ocr.app import access
from netra_ocr.app.access import is_local_user

pytestmark = pytest.mark.slow


@pytest.mark.skipif(sys.platform != "linux" or os.getuid() != 0, reason="needs root on Linux to run as another user")
@pytest.mark.parametrize(("uid", "expected"), [(0, True), (65534, False)])
def test_is_local_user_checks_owner_of_client_socket(uid, expected):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        command = ["/bin/bash", "-c", f"read < /dev/tcp/127.0.0.1/{listener.getsockname()[1]}"]
        with subprocess.Popen(command, user=uid):
            connection, client_address = listener.accept()
            with connection:
                scope = {"type": "http", "headers": [], "client": client_address, "server": listener.getsockname()}
                assert is_local_user(Request(scope), None) == expected


def test_is_local_user_needs_launch_token_when_socket_owner_is_unknown(monkeypatch):
    def create_request(token, *headers):
        headers = [(b"x-netra-launch-token", token), *headers]
        return Request({"type": "http", "headers": headers, "client": ("127.0.0.1", 1)})

    monkeypatch.setattr(access, "_HAS_SOCKET_OWNERS", False)
    token = access.create_launch_token()
    assert is_local_user(create_request(token.encode()), token)
    for other_token in (b"", b"\xff", access.create_launch_token().encode()):
        assert not is_local_user(create_request(other_token), token)
    assert not is_local_user(create_request(token.encode(), (b"x-forwarded-for", b"127.0.0.1")), token)
