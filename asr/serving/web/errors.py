"""Faults in the shape that OpenAI's clients read."""

from http import HTTPStatus
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from asr.serving.limits import RefusedError


def status_of(error: Exception) -> HTTPStatus:
    if isinstance(error, HTTPException):
        return HTTPStatus(error.status_code)
    return error.status if isinstance(error, RefusedError) else HTTPStatus.BAD_REQUEST


def error_body(error: Exception) -> dict[str, Any]:
    status = status_of(error)
    kinds = {HTTPStatus.TOO_MANY_REQUESTS: "rate_limit_error", HTTPStatus.INTERNAL_SERVER_ERROR: "server_error"}
    return {
        "error": {
            "message": error.detail if isinstance(error, HTTPException) else str(error),
            "type": kinds.get(status, "invalid_request_error"),
            "param": None,
            "code": "invalid_api_key" if status == HTTPStatus.UNAUTHORIZED else None,
        }
    }


def error_response(error: Exception) -> JSONResponse:
    status = status_of(error)
    headers = {
        HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "1"},
        HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    }
    return JSONResponse(error_body(error), status, headers.get(status))
