"""Access control: an API key or, without one, only loopback clients that are not web pages of other origins."""

import ipaddress
import re
import secrets
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from netra_ocr.errors import InvalidArgumentError
from netra_ocr.service.errors import create_error_response

__all__ = ["PUBLIC_PATHS", "AccessMiddleware", "validate_access"]

# They hold nothing of any client, and probes and browsers send no key.
PUBLIC_PATHS = frozenset({"/", "/docs", "/health", "/openapi.json"})

_MIN_API_KEY_LENGTH = 16
_API_KEY_PATTERN = re.compile(rf"[!-~]{{{_MIN_API_KEY_LENGTH},}}")
# "none" is a URL that the user typed.
_ALLOWED_FETCH_SITES = frozenset({"same-origin", "none"})


def validate_access(host: str, api_key: str | None) -> None:
    """Check that a server may listen on `host` with `api_key`.

    Raises:
        InvalidArgumentError: If `api_key` is malformed, or is None although `host` is not loopback.
    """
    if api_key is None and not _is_loopback(host):
        raise InvalidArgumentError(
            f"host={host!r} is not a loopback address, so an API key is required. "
            "Set NETRA_OCR_API_KEY, or pass --api-key-file"
        )
    if api_key is not None and not _API_KEY_PATTERN.fullmatch(api_key):
        raise InvalidArgumentError(
            f"The API key must be at least {_MIN_API_KEY_LENGTH} printable ASCII characters without spaces, "
            f"got one of length {len(api_key)}"
        )


def _is_loopback(host: str) -> bool:
    """Names other than `localhost` are not resolved, since their addresses can change."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class AccessMiddleware:
    """Rejects a request before its body is read."""

    def __init__(self, app: ASGIApp, api_key: str | None) -> None:
        self._app = app
        self._api_key = api_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            self._check_request(scope)
        except HTTPException as error:
            await create_error_response(error)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _check_request(self, scope: Scope) -> None:
        if scope["type"] == "lifespan":
            return
        headers = Headers(scope=scope)
        is_public = scope["path"] in PUBLIC_PATHS
        if self._api_key is None:
            _check_host(headers)
            if not is_public:
                _check_origin(headers)
        elif not is_public:
            _check_api_key(headers, self._api_key)


def _check_host(headers: Headers) -> None:
    """Prevent DNS rebinding, in which a web page points its own host name at this machine."""
    host = headers.get("host", "")
    try:
        hostname = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        hostname = ""
    if not _is_loopback(hostname):
        raise HTTPException(
            HTTPStatus.FORBIDDEN, f"This server has no API key, so the Host header must be loopback, got {host!r}"
        )


def _check_origin(headers: Headers) -> None:
    """A browser sends a multipart POST to any origin without a CORS preflight, so omitting CORS is not enough."""
    own_origin = f"http://{headers['host']}"
    is_same_origin = headers.get("origin", own_origin) == own_origin
    if not is_same_origin or headers.get("sec-fetch-site", "none") not in _ALLOWED_FETCH_SITES:
        raise HTTPException(HTTPStatus.FORBIDDEN, "This server has no API key, so it rejects cross-origin requests")


def _check_api_key(headers: Headers, api_key: str) -> None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secrets.compare_digest(token.strip().encode(), api_key.encode()):
        raise HTTPException(
            HTTPStatus.UNAUTHORIZED,
            "The API key is missing or incorrect. Send it in the header Authorization: Bearer KEY",
            {"WWW-Authenticate": "Bearer"},
        )
