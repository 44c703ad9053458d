"""Requests to a model's server: its key, which failures are tried again, and what they mean."""

import math
import os
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from harkback.errors import InvalidInputError, ModelError
from harkback.models.checked import ServerError, UnavailableError

if TYPE_CHECKING:
    from httpx2 import Headers, Response

_QUOTED_CHARACTERS = 300
_FIRST_WAIT_SECONDS = 0.5
_AT_ONCE_SECONDS = 1.0
# As OpenAI, vLLM, Ollama, llama.cpp and Text Embeddings Inference word it.
_ABOUT_LENGTH = re.compile(
    r"context (length|size)|too (long|large)|(less than|maximum \w+ length is) \d+ (tok|char)"
)
# A rate limit that no wait would lift, since this one request is over it.
_OVER_THE_WHOLE_LIMIT = re.compile(r"(request|input|batch)( is)? too (long|large)|must be reduced")


@dataclass(frozen=True)
class Vendor:
    """An API, which other servers than the vendor's own may also answer."""

    name: str  # Also the SDK's client class and, in lower case, its module and Harkback's extra.
    url: str
    account_variables: Mapping[str, str] = field(default_factory=dict)
    """The environment variable for each header that names an account."""
    client_options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def key_variable(self) -> str:
        return f"{self.name.upper()}_API_KEY"

    def ambient_headers(self) -> dict[str, str]:
        """Return the headers that the vendor's SDK takes from the environment."""
        lines = os.environ.get(f"{self.name.upper()}_CUSTOM_HEADERS", "").split("\n")
        pairs = [(name, os.environ.get(each)) for name, each in self.account_variables.items()]
        pairs += [line.partition(":")[::2] for line in lines if ":" in line]
        return {name.strip(): value.strip() for name, value in pairs if value is not None}


OPENAI = Vendor(
    "OpenAI",
    "https://api.openai.com/v1",
    {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"},
)
# Its tracing would copy the host program's trace headers into each request.
ANTHROPIC = Vendor("Anthropic", "https://api.anthropic.com", {}, {"open_telemetry": False})


class Limits(NamedTuple):
    timeout: float
    """For each attempt. One that times out is the last."""
    max_retries: int
    retry_seconds: float
    """No attempt starts later than this after the first."""


class TooSlowError(UnavailableError):
    """The server did not answer in time."""


class BusyError(UnavailableError):
    """The server asks to be tried later."""


class BrokeError(ServerError):
    """The server failed, perhaps only this once, or only on this input."""


class RefusedError(ServerError):
    """The server found the request invalid, and might accept it shorter, or with other options."""


class Server:
    """A server that speaks a vendor's API. Errors are clauses, which `checked.blaming` completes.

    `key` defaults to the variable named by `key_variable` or, only for the vendor's own host,
    the vendor's variable.
    """

    def __init__(self, vendor: Vendor, url: str, key_variable: str, key: str | None = None) -> None:
        self.vendor, self.url, self.is_vendors = vendor, url, url == vendor.url
        self._key_variable = key_variable
        if key is None:
            theirs = os.environ.get(vendor.key_variable, "") if self.is_vendors else ""
            key = os.environ.get(key_variable) or theirs
        self.key = _checked_key(key)

    def request(
        self,
        send: Callable[[float], "Response"],
        limits: Limits,
        before_waiting: Callable[[BusyError, float], object] | None = None,
    ) -> "Response":
        """Return a successful response. `send` takes a timeout, and fails as httpx2 does."""
        retries, last_start = 0, time.monotonic() + limits.retry_seconds
        while True:
            try:
                return self._attempt(send, limits.timeout)
            except (BusyError, BrokeError) as error:
                wait = error.retry_after or _FIRST_WAIT_SECONDS * 2**retries
                if retries >= limits.max_retries or time.monotonic() + wait > last_start:
                    raise
                if before_waiting and isinstance(error, BusyError):
                    before_waiting(error, wait)
            time.sleep(wait)
            retries += 1

    def _attempt(self, send: Callable[[float], "Response"], timeout: float) -> "Response":
        import httpx2

        began = time.monotonic()
        # No cause is chained, since it may quote the key.
        try:
            response = send(timeout)
        except httpx2.TimeoutException:
            late = f"{self.url} did not answer within {timeout:g} seconds. Check the server"
            raise TooSlowError(late) from None
        except (httpx2.ConnectError, httpx2.ProxyError):
            absent = f"{self.url} cannot be reached. Check the URL, and start the server"
            # If finding out cost nothing, the next call may as well look again.
            is_quick = time.monotonic() - began < _AT_ONCE_SECONDS
            raise (ServerError if is_quick else UnavailableError)(absent) from None
        except httpx2.RequestError:
            raise BrokeError(f"{self.url} broke off its answer. Check the server") from None
        if not response.is_success:
            raise self._status_error(response)
        return response

    def _status_error(self, response: "Response") -> ModelError:
        status = response.status_code
        answered = f"{self.url} answered {status}"
        if status in (401, 403):  # The reason is left out: servers put parts of the key in it.
            return ModelError(f"{answered}. Put a key that it accepts in ${self._key_variable}")
        reason = _reason(response).replace(self.key, "[key]") if self.key else _reason(response)
        retry_after = _retry_after(response.headers)
        kind, remedy = _diagnosis(status, response.text.lower(), retry_after)
        quoted = f"{answered}: {reason[:_QUOTED_CHARACTERS]!r}. {remedy}"
        return kind(quoted, f"{answered}. {remedy}", retry_after)


def _diagnosis(status: int, body: str, retry_after: float) -> tuple[type[ServerError], str]:
    if status == 402 or (status == 429 and "insufficient_quota" in body):
        return UnavailableError, "The account has no credit left. Add some"
    if status == 429 and _OVER_THE_WHOLE_LIMIT.search(body):
        return RefusedError, "The input is too long for the account's rate limit. Raise that"
    if status == 501:
        return ServerError, "It does not offer this service. Check the options it was started with"
    if status in (408, 429) or (status > 501 and retry_after):
        return BusyError, "Try again later"
    # For llama.cpp, a long input is its own failure.
    if status == 413 or (status in (400, 422, 500) and _ABOUT_LENGTH.search(body)):
        return RefusedError, "The input is too long for it. Give the model a larger context"
    if status == 409 or status >= 500:  # A proxy says 502 to 504 if an input crashes the server.
        return BrokeError, "Try again later"
    kind = RefusedError if status in (400, 422) else ServerError
    return kind, "Check the model's name and the URL"


def _reason(response: "Response") -> str:
    try:
        body = response.json()
    except ValueError:
        return response.text
    for field_name in ("error", "message"):
        body = body.get(field_name, body) if isinstance(body, dict) else body
    return str(body)


def _retry_after(headers: "Headers") -> float:
    """Return the seconds that the server asks for, or 0."""
    from email.utils import parsedate_to_datetime

    readings: list[Callable[[], float]] = [
        lambda: float(headers["Retry-After-Ms"]) / 1000,
        lambda: float(headers["Retry-After"]),
        lambda: parsedate_to_datetime(headers["Retry-After"]).timestamp() - time.time(),
    ]
    for reading in readings:
        with suppress(KeyError, ValueError, OverflowError):
            if 0 < (seconds := reading()) < math.inf:
                return seconds
    return 0


def _checked_key(key: object) -> str:
    if not isinstance(key, str) or not (key.isascii() and key.strip().isprintable()):
        raise InvalidInputError("The API key is not one line of ASCII text. Copy it again.")
    return key.strip()
