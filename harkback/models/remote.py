"""Requests to a model's server through a vendor's SDK, which is imported on first use."""

import importlib
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from harkback.errors import InvalidInputError, ModelError, how_to_add
from harkback.models.checked import QuotingError

_QUOTED_CHARACTERS = 300


@dataclass(frozen=True)
class Vendor:
    """An API and its SDK, which other servers than the vendor's own may also answer."""

    name: str  # Also the SDK's client class and, in lower case, its module and Harkback's extra.
    url: str
    account_headers: tuple[str, ...] = ()
    client_options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def key_variable(self) -> str:
        return f"{self.name.upper()}_API_KEY"


OPENAI = Vendor("OpenAI", "https://api.openai.com/v1", ("OpenAI-Organization", "OpenAI-Project"))
# Its tracing would copy the host program's trace headers into each request.
ANTHROPIC = Vendor("Anthropic", "https://api.anthropic.com", (), {"open_telemetry": False})


class TooSlowError(ModelError):
    """The server did not answer in time."""


class RefusedError(QuotingError):
    """The server found the request invalid, and might accept it with other parameters."""


class Server:
    """A server that speaks a vendor's API. Errors are clauses, which `checked.blaming` completes.

    `key` defaults to the variable named by `key_variable` or, only for the vendor's own host,
    the vendor's variable.
    """

    def __init__(
        self,
        vendor: Vendor,
        url: str,
        *,
        key_variable: str,
        timeout: float,
        max_retries: int,
        key: str | None = None,
    ) -> None:
        self.url, self.is_vendors = url, url == vendor.url
        self._vendor, self._key_variable = vendor, key_variable
        self._timeout, self._max_retries = timeout, max_retries
        if key is None:
            theirs = os.environ.get(vendor.key_variable, "") if self.is_vendors else ""
            key = os.environ.get(key_variable) or theirs
        self._key = _checked_key(key)
        self._client: Any = None
        self._lock = threading.Lock()

    @property
    def has_key(self) -> bool:
        return bool(self._key)

    def request(self, send: Callable[[Any], Any]) -> Any:
        """Call `send` with the SDK's client, and return the HTTP response of its raw result."""
        name = self._vendor.name
        try:
            sdk = importlib.import_module(extra := name.lower())
        except ImportError as error:
            raise ModelError(
                f"It needs {name}'s client, in the `{extra}` extra: {how_to_add(extra)}"
            ) from error
        with self._lock:
            self._client = self._client or self._new_client(sdk)
        # No cause is chained, since a server's error may quote the key.
        try:
            return send(self._client).http_response
        except sdk.APITimeoutError:
            raise self.too_slow() from None
        except sdk.APIConnectionError:
            raise ModelError(
                f"{self.url} cannot be reached. Check the URL, and start the server"
            ) from None
        except sdk.APIStatusError as error:
            raise self._status_error(error.status_code, error.body) from None

    def too_slow(self) -> TooSlowError:
        return TooSlowError(
            f"{self.url} did not answer within {self._timeout:g} seconds. Check the server"
        )

    def _new_client(self, sdk: Any) -> Any:
        vendor = self._vendor
        key = self._key or "none"  # Without a key, the client would look for one of its own.
        # The client reads these headers from the environment. Send them only to the vendor.
        ambient = os.environ.get(f"{vendor.name.upper()}_CUSTOM_HEADERS", "").split("\n")
        names = [line.partition(":")[0].strip() for line in ambient if ":" in line]
        headers: dict[str, Any] = {}
        for name in (*names, *vendor.account_headers, "Authorization"):
            if name.lower() == "authorization":  # In every spelling, since any of them may win.
                headers[name] = f"Bearer {key}"
            elif not self.is_vendors:
                headers[name] = sdk.omit
        return getattr(sdk, vendor.name)(
            base_url=self.url,
            api_key=key,
            default_headers=headers,
            timeout=self._timeout,
            max_retries=self._max_retries,
            **vendor.client_options,
        )

    def _status_error(self, status: int, body: object) -> ModelError:
        answered = f"{self.url} answered {status}"
        if status in (401, 403):  # The reason is left out: servers put parts of the key in it.
            return ModelError(f"{answered}. Put a key that it accepts in ${self._key_variable}")
        if isinstance(body, dict) and isinstance(body.get("error"), dict):
            body = body["error"]  # OpenAI's client unwraps this, and Anthropic's does not.
        reason = str(body.get("message", body) if isinstance(body, dict) else body)
        reason = reason.replace(self._key, "[key]") if self._key else reason
        remedy = "Check the model's name and the URL" if status < 429 else "Try again later"
        quoted = repr(reason[:_QUOTED_CHARACTERS])
        kind = RefusedError if status in (400, 422) else QuotingError
        return kind(f"{answered}: {quoted}. {remedy}", f"{answered}. {remedy}")


def _checked_key(key: object) -> str:
    if not isinstance(key, str) or not (key.isascii() and key.strip().isprintable()):
        raise InvalidInputError("The API key is not one line of ASCII text. Copy it again.")
    return key.strip()
