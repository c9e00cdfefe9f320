"""The routes under `/v1`. Their docstrings are the OpenAPI descriptions."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial
from http import HTTPStatus
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Depends, File, Form, HTTPException, Path, Query, Request, Response, UploadFile

from netra_ocr.errors import InvalidArgumentError
from netra_ocr.service.downloads import MEDIA_TYPES, WARNING_COUNT_HEADER
from netra_ocr.service.handlers import Handlers
from netra_ocr.service.schemas import ErrorBody, ExportQuery, JobQuery, JobState, OcrQuery

__all__ = ["create_router"]

_FORM_FIELDS = ("file", "password")
# The status that nginx logs for a client that disconnected.
_CLIENT_CLOSED_REQUEST = 499
_ERROR_DESCRIPTIONS = {
    HTTPStatus.NOT_FOUND: "There is no such job. It may be deleted or expired.",
    HTTPStatus.CONFLICT: "The job is unfinished, or it failed.",
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: "The upload or its page count exceeds a limit.",
    HTTPStatus.UNPROCESSABLE_ENTITY: "A parameter or the file is invalid.",
    HTTPStatus.TOO_MANY_REQUESTS: "A queue is full. Retry after the seconds in `Retry-After`.",
}
_Responses = dict[int | str, dict[str, Any]]
_DOCUMENT_RESPONSE: _Responses = {
    200: {
        "description": "The document, in the requested format.",
        "content": {media_type: {} for media_type in MEDIA_TYPES.values()},
        "headers": {
            WARNING_COUNT_HEADER: {
                "description": "The number of warnings about missing content. The JSON format has their text.",
                "schema": {"type": "integer"},
            }
        },
    }
}

_FileField = Annotated[UploadFile, File(description="An image, a multi-page image file or a PDF.")]
_PasswordField = Annotated[str | None, Form(description="The password of an encrypted PDF.")]
_JobId = Annotated[str, Path(description="The `id` that the submission returned.")]


def create_router(handlers: Handlers) -> APIRouter:
    router = APIRouter(prefix="/v1", responses=_describe_errors(422))
    jobs = handlers.jobs
    # Admitted requests wait for the engine on threads of their own, so that they never delay a status request.
    limiter = anyio.CapacityLimiter(handlers.limits.max_requests)
    validate_form = Depends(_validate_form_fields)

    @router.post(
        "/ocr",
        summary="Recognize a file",
        dependencies=[validate_form],
        response_class=Response,
        responses=_DOCUMENT_RESPONSE | _describe_errors(413, 429),
    )
    async def recognize_file(
        request: Request, query: Annotated[OcrQuery, Query()], file: _FileField, password: _PasswordField = None
    ) -> Response:
        """Returns the document when it is ready, and keeps nothing. Recognition stops if the client disconnects."""
        return await _run_until_disconnect(request, partial(handlers.recognize_file, file, password, query), limiter)

    @router.post(
        "/jobs",
        summary="Submit a job",
        status_code=HTTPStatus.ACCEPTED,
        response_description="The job is queued. `Location` is its URL.",
        dependencies=[validate_form],
        responses=_describe_errors(413, 429),
    )
    async def submit_job(
        response: Response, query: Annotated[JobQuery, Query()], file: _FileField, password: _PasswordField = None
    ) -> JobState:
        """Stores the file, and recognizes it in the background. The job survives a restart of the server."""
        state = await anyio.to_thread.run_sync(handlers.submit_job, file, password, query, limiter=limiter)
        response.headers["Location"] = f"/v1/jobs/{state.id}"
        return state

    @router.get(
        "/jobs/{job_id}", summary="Get a job's status", response_description="The job.", responses=_describe_errors(404)
    )
    def get_job(job_id: _JobId, response: Response) -> JobState:
        """Poll it until `status` is `succeeded` or `failed`."""
        response.headers["Cache-Control"] = "no-store"
        return jobs.get_state(job_id)

    @router.get(
        "/jobs/{job_id}/result",
        summary="Download a job's result",
        response_class=Response,
        responses=_DOCUMENT_RESPONSE | _describe_errors(404, 409, 429),
    )
    async def get_job_result(request: Request, job_id: _JobId, query: Annotated[ExportQuery, Query()]) -> Response:
        """Exports the document, any number of times. An omitted parameter has its value from the submission."""
        overrides = query.model_dump(include=set(request.query_params))
        return await _run_until_disconnect(request, partial(handlers.export_job, job_id, overrides), limiter)

    @router.delete(
        "/jobs/{job_id}",
        summary="Cancel or delete a job",
        status_code=HTTPStatus.NO_CONTENT,
        response_description="The job is deleted.",
        responses=_describe_errors(404),
    )
    def delete_job(job_id: _JobId) -> None:
        """Cancels the job if it is unfinished, and deletes its upload and its result."""
        jobs.delete_job(jobs.get_job(job_id))

    return router


def _describe_errors(*status_codes: int) -> _Responses:
    return {code: {"description": _ERROR_DESCRIPTIONS[HTTPStatus(code)], "model": ErrorBody} for code in status_codes}


async def _validate_form_fields(request: Request) -> None:
    """FastAPI would ignore an option that is sent in the form, and every file but the last."""
    form = await request.form()
    for name in form:
        if name not in _FORM_FIELDS:
            raise InvalidArgumentError(
                f"{name!r} is not a form field. The form has `file` and `password`, and options go in the query string"
            )
        if (value_count := len(form.getlist(name))) > 1:
            raise InvalidArgumentError(f"The form may have one {name!r}, got {value_count}. Send a request for each")


async def _run_until_disconnect(
    request: Request, function: Callable[[threading.Event], Response], limiter: anyio.CapacityLimiter
) -> Response:
    """Call `function` on a thread, with an event that is set if the client disconnects or the server stops."""
    cancellation = threading.Event()

    def call_function() -> Response:
        try:
            return function(cancellation)
        except CancelledError:
            raise HTTPException(_CLIENT_CLOSED_REQUEST, "The client disconnected") from None

    # AnyIO defers a task's cancellation until its thread returns, so this task must not be the one that waits for it.
    work = asyncio.create_task(anyio.to_thread.run_sync(call_function, limiter=limiter))
    disconnection = asyncio.create_task(_wait_for_disconnect(request))
    try:
        await asyncio.wait([work, disconnection], return_when=asyncio.FIRST_COMPLETED)
        cancellation.set()
        return await work
    except asyncio.CancelledError:
        # Uvicorn cancels the requests that outlast its shutdown timeout.
        cancellation.set()
        work.cancel()
        raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, "The server is stopping") from None
    finally:
        disconnection.cancel()


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
