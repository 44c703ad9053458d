"""The statuses and the JSON format of errors, which the server and `RemoteStore` share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from harkback.errors import ConflictError, InvalidInputError, NotFoundError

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
CLIENT_ERRORS = {InvalidInputError: 422, NotFoundError: 404, ConflictError: 409}

Cause = Literal["route", "model"]


@dataclass
class Error:
    code: str
    message: str
    cause: Cause | None
    """`route` for a 404 about the URL and not a record. `model` for a 500 from a model."""


@dataclass
class Failure:
    error: Error


class HttpError(Exception):
    def __init__(
        self,
        status: int,
        message: str,
        headers: Mapping[str, str] | None = None,
        cause: Cause | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers
        self.cause = cause
