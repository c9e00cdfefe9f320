"""The HTTP routes of both tabs. Unlike Gradio events, they need no session, which a reload or a restart would end."""

import json
import tempfile
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from urllib.parse import unquote

import anyio
from gradio_client.utils import strip_invalid_filename_characters
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from netra_ocr.app.access import is_cross_origin, is_local_user
from netra_ocr.app.editor_api import handle_request
from netra_ocr.app.limits import MAX_UPLOAD_BYTES, MAX_UPLOAD_MB
from netra_ocr.app.line_tab import LINE_EXAMPLES, recognize_line
from netra_ocr.app.messages import Message
from netra_ocr.app.model_registry import ModelRegistry
from netra_ocr.app.resources import EXAMPLE_DIRECTORY
from netra_ocr.app.sessions import SessionStore
from netra_ocr.errors import InvalidArgumentError

__all__ = ["create_editor_routes"]

_MAX_REQUEST_BYTES = 16 * 1024 * 1024
_CROSS_ORIGIN_ERROR = {"error": "Requests from other origins are not accepted"}


def create_editor_routes(
    sessions: SessionStore, models: ModelRegistry, temporary_directory: Path, launch_token: str | None
) -> list[Route]:
    """Return the routes under /editor. Uploads are received in `temporary_directory`."""

    async def handle_action(request: Request) -> Response:
        if is_cross_origin(request):
            return _create_response(_CROSS_ORIGIN_ERROR, HTTPStatus.FORBIDDEN)
        try:
            message = await _receive_json(request)
        except (ValueError, ClientDisconnect) as error:
            return _create_response({"error": f"Invalid request: {error}"}, HTTPStatus.BAD_REQUEST)

        def create_reply() -> Response:
            may_list_all = (
                message.get("action") == "list" and sessions.is_persistent and is_local_user(request, launch_token)
            )
            return _create_response(handle_request(sessions, message, may_list_all))

        return await run_in_threadpool(create_reply)

    async def receive_upload(request: Request, handle_file: Callable[[Path], Message | None]) -> Response:
        """The body is one file. Its temporary copy is deleted however the request ends."""
        if is_cross_origin(request):
            return _create_response(_CROSS_ORIGIN_ERROR, HTTPStatus.FORBIDDEN)
        try:
            with tempfile.TemporaryDirectory(dir=temporary_directory) as directory:
                path = Path(directory, strip_invalid_filename_characters(_get_upload_header(request, "name")))
                await _receive_file(request, path)
                return _create_response(await run_in_threadpool(handle_file, path) or {})
        except (ValueError, OSError, ClientDisconnect) as error:
            return _create_response({"error": str(error)})

    async def handle_upload(request: Request) -> Response:
        document_id, session_token, model = (_get_upload_header(request, key) for key in ("document", "token", "model"))
        return await receive_upload(request, lambda path: sessions.add_upload(document_id, session_token, path, model))

    async def handle_line(request: Request) -> Response:
        model, decoder = (_get_upload_header(request, key) for key in ("model", "decoder"))
        return await receive_upload(request, lambda path: recognize_line(models, path, model, decoder))

    return [
        Route("/editor/action", handle_action, methods=["POST"]),
        Route("/editor/upload", handle_upload, methods=["POST"]),
        Route("/editor/line", handle_line, methods=["POST"]),
        *map(_create_example_route, ("page", *LINE_EXAMPLES)),
    ]


def _create_example_route(name: str) -> Route:
    return Route(f"/editor/examples/{name}.png", lambda _: FileResponse(EXAMPLE_DIRECTORY / f"{name}.png"))


def _get_upload_header(request: Request, field: str) -> str:
    return unquote(request.headers.get(f"x-netra-{field}", ""))


def _create_response(reply: object, status_code: int = HTTPStatus.OK) -> Response:
    # ASCII escapes can represent the unpaired surrogates that a document JSON may contain.
    return Response(json.dumps(reply), status_code, media_type="application/json")


async def _receive_json(request: Request) -> dict[str, object]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_REQUEST_BYTES:
            raise InvalidArgumentError(f"the body exceeds {_MAX_REQUEST_BYTES:,} bytes")
    message = json.loads(body)
    if not isinstance(message, dict):
        raise InvalidArgumentError(f"the body must be a JSON object, got {type(message).__name__}")
    return message


async def _receive_file(request: Request, path: Path) -> None:
    byte_count = 0
    async with await anyio.open_file(path, "wb") as file:
        async for chunk in request.stream():
            byte_count += len(chunk)
            if byte_count > MAX_UPLOAD_BYTES:
                raise InvalidArgumentError(f"{path.name}: larger than the limit of {MAX_UPLOAD_MB} MB")
            await file.write(chunk)
