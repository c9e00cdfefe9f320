"""Assemble the ASGI application: its routes, middleware, error responses and documentation."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware

from netra_ocr import __version__
from netra_ocr.errors import InvalidArgumentError
from netra_ocr.service.access import AccessMiddleware
from netra_ocr.service.access_log import AccessLogMiddleware
from netra_ocr.service.admission import AdmissionMiddleware
from netra_ocr.service.docs_page import render_docs_page
from netra_ocr.service.engine import Engine
from netra_ocr.service.errors import create_error_response
from netra_ocr.service.handlers import Handlers
from netra_ocr.service.job_queue import JobQueue
from netra_ocr.service.job_store import JobStore
from netra_ocr.service.limits import Limits
from netra_ocr.service.routes import create_router
from netra_ocr.service.schemas import Health

__all__ = ["open_application"]

_DOCS_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
# More than a valid form has, so that the usual mistakes reach the check that explains them.
_MAX_FORM_PARTS = 16


@contextmanager
def open_application(engine: Engine, data_directory: Path, limits: Limits, api_key: str | None) -> Iterator[FastAPI]:
    """Lock `data_directory`, resume its jobs, and yield the application. Jobs stop when the `with` block ends.

    Raises:
        InvalidArgumentError: If another server is using `data_directory`.
    """
    with ExitStack() as cleanup:
        store = cleanup.enter_context(closing(JobStore(data_directory)))
        jobs = cleanup.enter_context(closing(JobQueue(engine, store, limits)))
        yield _create_application(Handlers(engine, store, jobs, limits), api_key)


def _create_application(handlers: Handlers, api_key: str | None) -> FastAPI:
    app = FastAPI(
        title="Netra OCR",
        version=__version__,
        description=_describe_service(handlers.limits, api_key is not None),
        # FastAPI's own pages load scripts from a CDN, and its telemetry can export request bodies.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        form_limits={"max_files": _MAX_FORM_PARTS, "max_fields": _MAX_FORM_PARTS},
        generate_unique_id_function=lambda route: route.name,
        middleware=[
            Middleware(AccessLogMiddleware),
            Middleware(AccessMiddleware, api_key),
            Middleware(AdmissionMiddleware, handlers.limits),
        ],
        exception_handlers={
            InvalidArgumentError: _handle_invalid_argument,
            RequestValidationError: _handle_validation_error,
            Exception: _handle_internal_error,
        },
    )
    # This only documents the key. A dependency runs after the upload is read, so `AccessMiddleware` checks it.
    security = [] if api_key is None else [Security(HTTPBearer(auto_error=False))]
    app.include_router(create_router(handlers), dependencies=security)

    @app.get("/health", summary="Check the server", response_description="The server is ready.")
    async def get_health() -> Health:
        """Needs no API key, and answers even if the queues are full."""
        return Health(status="ok", version=__version__)

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    async def get_docs(request: Request) -> HTMLResponse:
        page = render_docs_page(app.openapi(), str(request.base_url))
        return HTMLResponse(page, headers={"Content-Security-Policy": _DOCS_SECURITY_POLICY})

    return app


def _describe_service(limits: Limits, has_api_key: bool) -> str:
    paragraphs = [
        "Recognizes printed Khmer and English in images and PDFs.",
        f"An upload may have {limits.max_upload_mb:,} MB, and {limits.max_request_pages:,} pages in a request or "
        f"{limits.max_job_pages:,} in a job. The queues hold {limits.max_requests:,} requests and {limits.max_jobs:,} "
        f"jobs. A job is deleted {limits.job_ttl:,} seconds after it finishes.",
    ]
    if has_api_key:
        paragraphs.append("Requests under `/v1` need the header `Authorization: Bearer KEY`, or they get status 401.")
    return "\n\n".join(paragraphs)


async def _handle_invalid_argument(_: Request, error: InvalidArgumentError) -> JSONResponse:
    return create_error_response(HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)))


async def _handle_validation_error(_: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own response repeats the input, which can be a password."""
    detail = "; ".join(_describe_validation_error(item) for item in error.errors())
    return create_error_response(HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, detail))


def _describe_validation_error(item: Mapping[str, Any]) -> str:
    location = tuple(item["loc"])
    if location == ("body", "file"):
        return "file: expected a multipart/form-data body with a file in the field `file`, as in curl -F file=@scan.pdf"
    if location == ("query", "password"):
        return "password: send it as a form field, because URLs are logged"
    message = "not a parameter of this route" if item["type"] == "extra_forbidden" else item["msg"]
    return ": ".join([*map(str, location[1:]), message.removeprefix("Value error, ")])


async def _handle_internal_error(*_: object) -> JSONResponse:
    """Uvicorn then logs the traceback and closes the connection."""
    detail = "An internal error, which the server has logged"
    return create_error_response(HTTPException(HTTPStatus.INTERNAL_SERVER_ERROR, detail, {"Connection": "close"}))
