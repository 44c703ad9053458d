"""Convert every error to an HTTP response."""

import json
import logging

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from harkback.errors import HarkbackError, ModelError, StoreBusyError, shown
from harkback.interfaces.http.errors import CLIENT_ERRORS, RETRY_SOON, STATUSES, HttpError
from harkback.interfaces.http.logs import without_message

_MAX_PROBLEMS_LISTED = 5
# Replacements for pydantic's messages that use Python's terms rather than JSON's.
_JSON_WORDING = {
    "extra_forbidden": "There is no such argument",
    **dict.fromkeys(("dict_type", "model_attributes_type"), "Input should be a JSON object"),
}

_log = logging.getLogger("harkback.http")


def error_response(error: Exception) -> Response:
    refusal = error if isinstance(error, HttpError) else as_http_error(error)
    code, _ = STATUSES.get(refusal.status, STATUSES[400])
    body = json.dumps({"error": {"code": code, "message": str(refusal), "cause": refusal.cause}})
    return Response(body, refusal.status, refusal.headers, "application/json")


def as_http_error(error: Exception) -> HttpError:
    for kind, status in CLIENT_ERRORS.items():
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
    if isinstance(error, ModelError):
        return HttpError(500, "A model failed on the server. Its log says why.", cause="model")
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
