"""The service's exceptions, and the JSON response that every error has."""

from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

__all__ = ["QueueFullError", "create_error_response"]

_RETRY_AFTER_SECONDS = 5


class QueueFullError(HTTPException):
    """The server is at a limit, and the same request can succeed later."""

    def __init__(self, detail: str) -> None:
        super().__init__(HTTPStatus.TOO_MANY_REQUESTS, detail, {"Retry-After": str(_RETRY_AFTER_SECONDS)})


def create_error_response(error: HTTPException) -> JSONResponse:
    """Return the response for `error`. Middleware needs it, since it runs outside FastAPI's exception handlers."""
    return JSONResponse({"detail": error.detail}, error.status_code, error.headers)
