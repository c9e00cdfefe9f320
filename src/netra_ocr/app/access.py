"""Decide whether a request is from the user who runs the app, who alone may list all stored documents."""

import os
import secrets
import socket
import sys
from pathlib import Path

from starlette.requests import Request

__all__ = ["LOOPBACK", "create_launch_token", "is_cross_origin", "is_local_user"]

LOOPBACK = "127.0.0.1"
_HAS_SOCKET_OWNERS = sys.platform == "linux"
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_ROOT_UID = 0
# As /proc/net/tcp prints them.
_LOOPBACK_HEX = f"{int.from_bytes(socket.inet_aton(LOOPBACK), sys.byteorder):08X}"
_TCP_ESTABLISHED = "01"


def is_cross_origin(request: Request) -> bool:
    """Gradio's CORS policy admits pages from every other port of this machine, so the editor's routes check too."""
    return request.headers.get("sec-fetch-site", "same-origin") != "same-origin"


def create_launch_token() -> str | None:
    """Return a secret for the app's URL, or None on Linux, where the owner of a connection identifies the user.

    A URL would be weaker there, since every account can read the command line of the browser that opens it.
    """
    return None if _HAS_SOCKET_OWNERS else secrets.token_hex(16)


def is_local_user(request: Request, launch_token: str | None) -> bool:
    """Return whether `request` came directly over loopback, and has `launch_token` or is from this user's process."""
    if request.client is None or request.client.host != LOOPBACK:
        return False
    if any(header in request.headers for header in _PROXY_HEADERS):
        return False
    if launch_token is not None:
        return secrets.compare_digest(request.headers.get("x-netra-launch-token", "").encode(), launch_token.encode())
    # Root can read the files anyway, and owns the relay through which a Windows browser reaches WSL.
    return _find_client_uid(request.client.port, request.scope["server"][1]) in {os.getuid(), _ROOT_UID}


def _find_client_uid(client_port: int, server_port: int) -> int | None:
    """Return the owner of the established connection between those ports."""
    for table in Path("/proc/net").glob("tcp*"):
        for row in table.read_text().splitlines()[1:]:
            _, local_address, remote_address, state, _, _, _, uid, *_ = row.split()
            is_client = local_address.endswith(f"{_LOOPBACK_HEX}:{client_port:04X}")
            if is_client and remote_address.endswith(f":{server_port:04X}") and state == _TCP_ESTABLISHED:
                return int(uid)
    return None
