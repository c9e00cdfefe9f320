"""Run the service on Uvicorn."""

import logging
import os
import signal
import socket
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import uvicorn
from platformdirs import user_data_path

from netra_ocr.errors import InvalidArgumentError
from netra_ocr.service.access import validate_access
from netra_ocr.service.application import open_application
from netra_ocr.service.engine import Engine
from netra_ocr.service.limits import Limits

__all__ = ["serve"]

logger = logging.getLogger(__name__)

# With the pages in progress, it fits in the 10 seconds that Docker allows between SIGTERM and SIGKILL.
_SHUTDOWN_TIMEOUT_SECONDS = 5
_PRIVATE_UMASK = 0o077


def serve(
    *,
    host: str,
    port: int,
    api_key: str | None,
    data_directory: Path | None,
    limits: Limits,
    model: str | None,
    detector: str | None,
) -> None:
    """Serve until SIGINT or SIGTERM.

    Args:
        host: The address to listen on.
        port: The port to listen on, or 0 for any free one.
        api_key: The key that clients must send, or None to admit local programs without one.
        data_directory: Holds `jobs/`. None selects the user's data directory.
        limits: The limits on requests and jobs.
        model: See `Engine`.
        detector: See `Engine`.

    Raises:
        InvalidArgumentError: If `host` needs an API key, or the address or `data_directory` is in use.
        ModelError: If a model cannot be loaded.
    """
    validate_access(host, api_key)
    data_directory = data_directory or user_data_path("netra-ocr", appauthor=False)
    os.umask(_PRIVATE_UMASK)
    # Uvicorn raises the signal again after its shutdown. As an exception, it lets the jobs stop cleanly too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as cleanup:
        engine = cleanup.enter_context(closing(Engine(model, detector)))
        listener = cleanup.enter_context(_create_listener(host, port))
        app = cleanup.enter_context(open_application(engine, data_directory, limits, api_key))
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="off",
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
        )
        url_host = f"[{host}]" if listener.family == socket.AF_INET6 else host
        logger.info("Netra OCR is at http://%s:%d  (Ctrl+C stops it)", url_host, listener.getsockname()[1])
        logger.info("Jobs are stored in %s", data_directory / "jobs")
        uvicorn.Server(config).run([listener])


def _create_listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InvalidArgumentError(f"Cannot listen on host={host!r}, port={port}: {error}") from error
    # Connections inherit it. asyncio sets it only on sockets that name their protocol, and without it a response on a
    # persistent connection waits 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
