"""An access log without secrets. Uvicorn's has the whole URL, and so a job's id or a misplaced password."""

import logging
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from netra_ocr.service.access import PUBLIC_PATHS

__all__ = ["AccessLogMiddleware"]

logger = logging.getLogger(__name__)


class AccessLogMiddleware:
    """Logs the method, the route's template, the status and the latency of each request to the API."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in PUBLIC_PATHS:
            await self._app(scope, receive, send)
            return
        start_time = time.perf_counter()

        async def log_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                route_path = getattr(scope.get("route"), "path", "-")
                milliseconds = 1000 * (time.perf_counter() - start_time)
                logger.info("%s %s %d %.0f ms", scope["method"], route_path, message["status"], milliseconds)
            await send(message)

        await self._app(scope, receive, log_and_send)
