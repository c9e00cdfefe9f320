"""Admission control: the number of concurrent requests, and the size and timeout of their bodies."""

import asyncio
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from netra_ocr.service.errors import QueueFullError, create_error_response
from netra_ocr.service.limits import BYTES_PER_MB, Limits

__all__ = ["AdmissionMiddleware"]

# Without it, a client that lost its connection in mid-upload would count against `max_requests` forever.
_BODY_IDLE_TIMEOUT_SECONDS = 60.0


class AdmissionMiddleware:
    """Limits uploads and result downloads. Status requests, deletions and `/health` are always admitted."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app = app
        self._limits = limits
        self._request_count = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not (scope["method"] == "POST" or scope["path"].endswith("/result")):
            await self._app(scope, receive, send)
            return
        if self._request_count >= self._limits.max_requests:
            error = QueueFullError(f"The request queue is full (max_requests={self._limits.max_requests})")
            await create_error_response(error)(scope, receive, send)
            return
        declared_size = int(Headers(scope=scope).get("content-length", 0))
        self._request_count += 1
        try:
            await self._app(scope, _BodyReceiver(receive, declared_size, self._limits.max_upload_mb), send)
        finally:
            self._request_count -= 1


class _BodyReceiver:
    """An ASGI `receive` that raises `HTTPException` if the body is too large or stalls.

    Starlette's own body limit answers in plain text, and does not state the limit.
    """

    def __init__(self, receive: Receive, declared_size: int, max_upload_mb: int) -> None:
        self._receive = receive
        self._declared_size = declared_size
        self._max_upload_mb = max_upload_mb
        self._received_size = 0
        self._is_complete = False

    async def __call__(self) -> Message:
        if self._is_complete:
            return await self._receive()
        self._check_size(self._declared_size)
        try:
            async with asyncio.timeout(_BODY_IDLE_TIMEOUT_SECONDS):
                message = await self._receive()
        except TimeoutError:
            detail = f"The upload sent no data for {_BODY_IDLE_TIMEOUT_SECONDS:g} seconds"
            raise HTTPException(HTTPStatus.REQUEST_TIMEOUT, detail, {"Connection": "close"}) from None
        self._received_size += len(message.get("body", b""))
        self._is_complete = not message.get("more_body", False)
        self._check_size(self._received_size)
        return message

    def _check_size(self, size: int) -> None:
        if size > self._max_upload_mb * BYTES_PER_MB:
            detail = f"The upload exceeds the limit of {self._max_upload_mb} MB (max_upload_mb)"
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)
