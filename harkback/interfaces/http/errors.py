"""Convert every error to an HTTP response, in one JSON format."""

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from harkback.errors import (
    ConflictError,
    HarkbackError,
    InvalidInputError,
    NotFoundError,
    StoreBusyError,
    shown,
)
from harkback.interfaces.http.logs import without_message

STATUSES = {
    400: ("bad_request", "The request cannot be read."),
    401: ("unauthorized", "The token is missing, unknown or revoked."),
    403: ("forbidden", "It is outside the token's rights or prefix, or comes from a web page."),
    404: ("not_found", "It does not exist within the token's space and prefix."),
    405: ("method_not_allowed", "The route takes another method."),
    408: ("timeout", "The body did not arrive in time."),
    409: ("conflict", "The call conflicts with the store's contents. Nothing was changed."),
    413: ("too_large", "The body is over the server's limit."),
    415: ("not_json", "The body is not marked as JSON."),
    421: ("unknown_host", "The server does not answer to the name in the Host header."),
    422: ("invalid_input", "An argument was refused. Nothing was changed."),
    429: ("rate_limited", "The token is over its rate. Retry-After says how long to wait."),
    500: ("server_error", "The store or the server failed. The server's log says how."),
    503: ("unavailable", "The store is busy or out of reach. Retry-After says how long to wait."),
}
RETRY_SOON = {"Retry-After": "1"}
_CLIENT_ERRORS = {InvalidInputError: 422, NotFoundError: 404, ConflictError: 409}
_MAX_PROBLEMS_LISTED = 5
# Replacements for pydantic's messages that use Python's terms rather than JSON's.
_JSON_WORDING = {
    "extra_forbidden": "There is no such argument",
    **dict.fromkeys(("dict_type", "model_attributes_type"), "Input should be a JSON object"),
}

_log = logging.getLogger("harkback.http")


@dataclass
class Error:
    code: str
    message: str


@dataclass
class Failure:
    error: Error


class HttpError(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers


def error_response(error: Exception) -> Response:
    refusal = error if isinstance(error, HttpError) else as_http_error(error)
    code, _ = STATUSES.get(refusal.status, STATUSES[400])
    body = json.dumps({"error": {"code": code, "message": str(refusal)}})
    return Response(body, refusal.status, refusal.headers, "application/json")


def as_http_error(error: Exception) -> HttpError:
    for kind, status in _CLIENT_ERRORS.items():
        if isinstance(error, kind):
            return HttpError(status, str(error))
    if isinstance(error, RequestValidationError):
        return _invalid(error)
    if isinstance(error, HTTPException):
        return HttpError(error.status_code, f"{error.detail}.", error.headers)
    # Other errors may name the store's location, which only the operator should see.
    _log.error("%s", error if isinstance(error, HarkbackError) else without_message(error))
    if isinstance(error, StoreBusyError):
        message = (
            "The store is busy or out of reach. Try again. A write may have been made even so: "
            "give a message a key, and a retry adds nothing."
        )
        return HttpError(503, message, RETRY_SOON)
    return HttpError(500, "The server could not do that. Its log says why.")


def _invalid(error: RequestValidationError) -> HttpError:
    problems: dict[tuple[str, ...], str] = {}
    for problem in error.errors():
        if problem["type"] == "json_invalid":
            where = f"{problem['ctx']['error']}, at character {problem['loc'][-1]}"
            return HttpError(400, f"The body is not JSON: {where}.")
        # For a union, pydantic adds each member's name to the error's location.
        steps = tuple(str(s) for s in problem["loc"][1:] if s != "str" and "[" not in str(s))
        if steps:  # For a list with a bad item, do not also report that it is not a string.
            problems.pop(steps[:-1], None)
        problems.setdefault(steps, _JSON_WORDING.get(problem["type"], problem["msg"]))
    named = [
        f"{shown('.'.join(steps)) if steps else 'The body'}: {what}."
        for steps, what in problems.items()
    ][:_MAX_PROBLEMS_LISTED]
    return HttpError(422, " ".join([*named, "See /openapi.json."]))
