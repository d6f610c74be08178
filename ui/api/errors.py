"""Every failure leaves as `{"error": {"type", "message"}}`."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from rag.errors import FootnoteError
from rag.events import Error, to_failure
from rag.types import Failure
from storage.errors import StorageError

# Any other type is a provider's failure.
STATUS = {
    "invalid_input": 400,
    "missing_key": 400,
    "missing_address": 400,
    "link_refused": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "request_too_large": 413,
    "link_failed": 422,
    "rate_limited": 429,
    "internal": 500,
    "unavailable": 503,
    "busy": 503,
}
CLIENT_LEFT = 499  # nginx's, for the metrics
RETRY_SECONDS = 5
HEADERS = {"busy": {"Retry-After": str(RETRY_SECONDS)}, "unauthorized": {"WWW-Authenticate": "Bearer"}}


def error_response(error: Error, status: int | None = None) -> JSONResponse:
    body = error.model_dump(mode="json", exclude=None if error.partial else {"partial"})
    return JSONResponse(body, status or STATUS.get(error.error.type, 502), HEADERS.get(error.error.type))


def failure_response(error: Exception) -> JSONResponse:
    return error_response(Error(error=to_failure(error)))


def refusal(type: str, message: str, status: int | None = None) -> JSONResponse:
    return error_response(Error(error=Failure(type=type, message=message)), status)


def handle_errors(app: FastAPI) -> None:
    for kind in (FootnoteError, StorageError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _respond)
    app.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=CLIENT_LEFT))


async def _respond(_request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        return refusal("invalid_input", "; ".join(faults), 422)
    if isinstance(error, HTTPException):
        return refusal(
            "not_found" if error.status_code == 404 else "invalid_input", error.detail, error.status_code
        )
    return failure_response(error)
