"""Delete the partial file that Gradio leaves when the client of its upload route disconnects."""

import time
from contextlib import suppress
from pathlib import Path

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

__all__ = ["PartialUploadMiddleware"]

# File systems round modification times down, by up to this much.
_TIMESTAMP_TOLERANCE_SECONDS = 2


class PartialUploadMiddleware:
    """Gradio writes an upload directly in `upload_directory`, and moves it to a subdirectory once it is complete."""

    def __init__(self, app: ASGIApp, upload_directory: Path) -> None:
        self._app = app
        self._upload_directory = upload_directory
        self._start_times: list[float] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope.get("path", "").endswith("/gradio_api/upload"):
            await self._app(scope, receive, send)
            return
        start_time = time.time()
        self._start_times.append(start_time)
        try:
            with suppress(ClientDisconnect):
                await self._app(scope, receive, send)
        finally:
            self._start_times.remove(start_time)
            self._delete_partial_files()

    def _delete_partial_files(self) -> None:
        """A file that was last written before every active upload began belongs to none of them."""
        cutoff_time = min(self._start_times, default=float("inf")) - _TIMESTAMP_TOLERANCE_SECONDS
        for path in self._upload_directory.glob("tmp*"):
            # On Windows the file cannot be deleted until Gradio's handle is collected; the next upload retries.
            with suppress(OSError):
                if path.stat().st_mtime < cutoff_time:
                    path.unlink()
