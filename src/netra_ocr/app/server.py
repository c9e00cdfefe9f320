"""Start the app's server, configured so that no user can fetch another user's uploads."""

import os
import signal
import sys
import tempfile
import webbrowser
from collections.abc import Sequence
from contextlib import ExitStack
from http import HTTPStatus
from pathlib import Path

import gradio
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from netra_ocr.app.access import LOOPBACK, create_launch_token
from netra_ocr.app.interface import build_interface
from netra_ocr.app.limits import MAX_UPLOAD_MB
from netra_ocr.app.model_registry import ModelRegistry
from netra_ocr.app.resources import read_static_file
from netra_ocr.app.routes import create_editor_routes
from netra_ocr.app.sessions import SessionStore
from netra_ocr.app.upload_cleanup import PartialUploadMiddleware
from netra_ocr.assets import get_font_face_css
from netra_ocr.errors import InvalidArgumentError

__all__ = ["serve"]

# Closing the terminal sends SIGHUP, or SIGBREAK on Windows.
_STOP_SIGNALS = [member for member in signal.Signals if member.name in {"SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"}]
_STYLE_SHEETS = ("app.css", "editor.css", "playground.css")
_FILE_ROUTES = ("/gradio_api/file", "/gradio_api/proxy", "/gradio_api/deep_link")


class _BlockFileRoutesMiddleware:
    """Gradio serves any upload to whoever has its URL. The app sends images and downloads inside replies instead."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if any(route in scope.get("path", "") for route in _FILE_ROUTES):
            response = PlainTextResponse("Files are not served", HTTPStatus.FORBIDDEN)
            await response(scope, receive, send)
        else:
            await self._app(scope, receive, send)


def _create_middleware(host: str, upload_directory: Path) -> list[Middleware]:
    middleware = [Middleware(_BlockFileRoutesMiddleware)]
    if host == LOOPBACK:
        # Prevents DNS rebinding, in which a web page points its own host name at this machine.
        middleware.append(Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"]))
    middleware.append(Middleware(PartialUploadMiddleware, upload_directory=upload_directory))
    return middleware


def _create_theme() -> gradio.themes.Base:
    theme = gradio.themes.Base(
        primary_hue="teal",
        secondary_hue="teal",
        neutral_hue="stone",
        radius_size="lg",
        font=["Netra Khmer", "ui-sans-serif", "system-ui", "sans-serif"],
        font_mono=["monospace"],
    )
    theme.set(body_text_color_subdued="*neutral_500", body_text_color_subdued_dark="*neutral_400")
    return theme


def _install_signal_handlers() -> None:
    for signal_number in _STOP_SIGNALS:
        # `nohup` sets SIGHUP to be ignored.
        if signal.getsignal(signal_number) != signal.SIG_IGN:
            signal.signal(signal_number, _exit_on_signal)


def _exit_on_signal(*_: object) -> None:
    # A closing terminal can send SIGHUP twice, and the second must not interrupt the cleanup.
    for signal_number in _STOP_SIGNALS:
        signal.signal(signal_number, signal.SIG_IGN)
    sys.exit(0)


def serve(
    port: int | None = None,
    models: Sequence[str] = (),
    open_browser: bool = False,
    host: str = LOOPBACK,
    data_directory: Path | None = None,
) -> None:
    """Serve until interrupted, and then delete all temporary files.

    Args:
        port: By default, the first free port from 7860.
        models: Models to offer besides the bundled ones. The first is the default.
        open_browser: Whether to open the app's URL.
        host: The address to listen on.
        data_directory: Where the local user's documents persist. If None, documents are temporary and expire.

    Raises:
        InvalidArgumentError: If `data_directory` is given and `host` is not loopback.
    """
    if data_directory is not None and host != LOOPBACK:
        raise InvalidArgumentError(
            f"data_directory holds private documents, so host must be {LOOPBACK!r}, got {host!r}"
        )
    _install_signal_handlers()
    with ExitStack() as cleanup:
        temporary_directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="netra-ocr-")))
        upload_directory = temporary_directory / "uploads"
        os.environ["GRADIO_TEMP_DIR"] = str(upload_directory)
        registry = ModelRegistry(models)
        document_directory = (data_directory or temporary_directory) / "documents"
        sessions = SessionStore(document_directory, registry.load_pipeline, is_persistent=data_directory is not None)
        cleanup.callback(sessions.stop)
        interface = build_interface(registry, sessions)
        launch_token = create_launch_token() if sessions.is_persistent else None
        _, url, _ = interface.launch(
            server_name=host,
            server_port=port,
            share=False,
            ssr_mode=False,
            mcp_server=False,
            run_history=False,
            enable_monitoring=False,
            footer_links=[],
            max_file_size=f"{MAX_UPLOAD_MB}mb",
            app_kwargs={
                "middleware": _create_middleware(host, upload_directory),
                "routes": create_editor_routes(sessions, registry, temporary_directory, launch_token),
            },
            theme=_create_theme(),
            head=f"<style>{get_font_face_css()}{''.join(map(read_static_file, _STYLE_SHEETS))}</style>",
            quiet=True,
            prevent_thread_lock=True,
        )
        if launch_token is not None:
            # A fragment is never sent in a request, so it stays out of logs and Referer headers.
            url += f"#token={launch_token}"
        print(f"Netra OCR is at {url}  (Ctrl+C stops it)", file=sys.stderr, flush=True)
        if sessions.is_persistent:
            print(f"Documents are stored in {sessions.directory}", file=sys.stderr, flush=True)
        if open_browser:
            webbrowser.open(url)
        interface.block_thread()
