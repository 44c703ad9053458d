"""Send an operation to a server, retry what is safe to repeat, and raise the library's errors."""

import ipaddress
import json
import os
import random
import ssl
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cache
from typing import Any

import httpx2

from harkback.core import validation
from harkback.core.location import checked_server
from harkback.errors import (
    AccessDeniedError,
    HarkbackError,
    InvalidInputError,
    ModelError,
    RequestTooLargeError,
    StoreBusyError,
    StoreError,
    shown,
)
from harkback.interfaces.http.errors import CLIENT_ERRORS
from harkback.interfaces.http.protocol import REDACT_HEADER
from harkback.interfaces.remote.route_table import operation_at

Json = dict[str, Any]

_ERRORS: dict[int, type[HarkbackError]] = {
    **{status: error for error, status in CLIENT_ERRORS.items()},
    400: InvalidInputError,
    413: RequestTooLargeError,
    **dict.fromkeys((401, 403, 421), AccessDeniedError),
    **dict.fromkeys((408, 429, 502, 503, 504), StoreBusyError),
}
# The server turns these away before it reads the arguments.
_NOT_RUN = (408, 429)
_NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_TIMEOUT_SECONDS = 86_400
_MOST_RETRIES = 10


class _TransientError(StoreBusyError):
    def __init__(self, message: str, *, may_have_run: bool, pause: float = 0) -> None:
        super().__init__(message)
        self.may_have_run, self.pause = may_have_run, pause


class Connection:
    """A pool of connections to one server, with one token. Threads may share it."""

    def __init__(
        self, url: object, token: object, timeout: object, retries: object, redact: object
    ) -> None:
        self.url, self.timeout = checked_server(url), _checked_timeout(timeout)
        self._retries = validation.whole_number(retries, "retries", 0, _MOST_RETRIES)
        self._redact = validation.flag(redact, "redact")
        self._headers = {"Content-Type": "application/json"}
        if token is not None:
            self._headers["Authorization"] = f"Bearer {_checked_token(token)}"
        if self._redact:
            self._headers[REDACT_HEADER] = "true"
        self._clients: dict[int, httpx2.Client] = {}
        self._lock = threading.Lock()
        self._is_closed = False

    def call(self, path: str, body: Mapping[str, Any]) -> Json:
        """Return the operation's result."""
        response = self._retrying(path, body, stream=False)
        try:
            result: Json = response.json()
        except ValueError:
            raise self._not_harkback(response) from None
        if self._redact and REDACT_HEADER not in response.headers:
            raise StoreError(f"The server at {self.url} cannot redact. Upgrade it.")
        return result

    def lines(self, path: str, body: Mapping[str, Any]) -> Generator[bytes]:
        """Yield the complete lines of a result that may be too long to hold in memory."""
        with closing(self._retrying(path, body, stream=True)) as response, self._translating():
            # Not `iter_lines`, which limits a line's length.
            unfinished = bytearray()
            for chunk in response.iter_bytes():
                *endings, rest = chunk.split(b"\n")
                for ending in endings:
                    yield bytes(unfinished + ending)
                    unfinished.clear()
                unfinished += rest

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if client := self._clients.pop(os.getpid(), None):
                client.close()

    def _retrying(self, path: str, body: Mapping[str, Any], *, stream: bool) -> httpx2.Response:
        content, attempt = _serialised(body), 0
        while True:
            try:
                return self._send(path, content, stream)
            except _TransientError as failure:
                is_safe = not failure.may_have_run or operation_at(path).is_repeatable(body)
                if not is_safe or attempt == self._retries or failure.pause > self.timeout:
                    doubt = "" if is_safe else " The write may or may not have been made."
                    error = StoreBusyError(f"{failure}{doubt}")
                    error.may_have_written = not is_safe
                    raise error from failure.__cause__
                time.sleep(failure.pause + random.uniform(0, _FIRST_PAUSE_SECONDS * 2**attempt))
            attempt += 1

    def _send(self, path: str, content: bytes, stream: bool) -> httpx2.Response:
        client = self._client()
        with self._translating():
            request = client.build_request("POST", self.url + path, content=content)
            response = client.send(request, stream=stream)
            if response.status_code == 200:
                return response
            response.read()
        raise self._error(response)

    def _client(self) -> httpx2.Client:
        """Return this process's client. After a fork, a shared socket would mix up the answers."""
        with self._lock:
            if self._is_closed:
                raise StoreError("This store is closed. Open a new RemoteStore.")
            if (process := os.getpid()) not in self._clients:
                self._clients[process] = httpx2.Client(
                    headers=self._headers,
                    timeout=self.timeout,
                    verify=_tls_context(httpx2.URL(self.url).scheme),
                    # Or a proxy named in the environment would be sent a local server's token.
                    trust_env=not is_on_this_machine(self.url),
                )
            return self._clients[process]

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except _NOT_SENT as error:
            message = f"{self.url} cannot be reached ({error}). Check the URL and the server."
            raise _TransientError(message, may_have_run=False) from error
        except httpx2.TimeoutException as error:
            # It is not retried, since more of the same would only add to the server's load.
            message = f"{self.url} did not answer within {self.timeout:g} seconds."
            raise _TransientError(message, may_have_run=True, pause=float("inf")) from error
        except httpx2.RequestError as error:
            message = f"The connection to {self.url} was lost ({error})."
            raise _TransientError(message, may_have_run=True) from error

    def _error(self, response: httpx2.Response) -> HarkbackError:
        kind = _ERRORS.get(response.status_code, StoreError)
        try:
            error = response.json()["error"]
            message, cause = str(error["message"]), error.get("cause")
            may_have_run = response.status_code not in _NOT_RUN
        except (ValueError, LookupError, TypeError):  # A proxy's page, or another service's.
            if response.status_code == 413:
                return kind(f"The request is too large for the proxy at {self.url}.")
            if kind is not StoreBusyError:
                return self._not_harkback(response)
            # Whatever its status, a proxy may have passed the request on first.
            may_have_run = True
            message, cause = f"{self.url} answered {response.status_code}.", None
        if kind is StoreBusyError:
            wait = response.headers.get("Retry-After", "")
            pause = int(wait) if wait.isdecimal() else 0
            return _TransientError(message, may_have_run=may_have_run, pause=pause)
        if response.status_code in (404, 405) and response.url.path.endswith("/whoami"):
            return StoreError(f"There is no Harkback server at {self.url}. Check the URL's path.")
        if cause == "route":
            return StoreError(f"The server at {self.url} is too old for this call. Upgrade it.")
        return ModelError(message) if cause == "model" else kind(message)

    def _not_harkback(self, response: httpx2.Response) -> StoreError:
        return StoreError(
            f"{self.url} answered {response.status_code} {response.reason_phrase}, and not as "
            "Harkback does. Check the URL, and any proxy in front of the server."
        )


def is_on_this_machine(url: str) -> bool:
    host = httpx2.URL(url).host
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _serialised(body: Mapping[str, Any]) -> bytes:
    try:
        text = json.dumps(body, ensure_ascii=False)
    except ValueError:
        raise InvalidInputError("An integer has too many digits. Give it as text.") from None
    # A lone surrogate becomes its JSON escape, so that the server refuses it as a Store would.
    return text.encode(errors="backslashreplace")


@cache
def _tls_context(scheme: str) -> ssl.SSLContext:
    """Reading the system's certificates takes longer than most calls, so do it at most once."""
    is_needed = scheme == "https"
    return httpx2.create_ssl_context() if is_needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _checked_token(token: object) -> str:
    secret = token.strip() if isinstance(token, str) else ""
    if not (secret and secret.isascii() and secret.isprintable()):  # The error must not quote it.
        raise InvalidInputError("The token is not one line of ASCII text. Copy it again.")
    return secret


def _checked_timeout(seconds: object) -> float:
    if not (isinstance(seconds, int | float) and 0 < seconds <= _LONGEST_TIMEOUT_SECONDS):
        raise InvalidInputError(f"timeout is {shown(seconds)}. Give seconds, above 0.")
    return float(seconds)
