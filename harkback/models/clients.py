"""The two ways to send a request to a model's server. Each imports its library on first use."""

import importlib
import threading
import time
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from harkback.errors import ModelError, how_to_add
from harkback.models.lazy import Lazy
from harkback.models.remote import Server

if TYPE_CHECKING:
    from httpx2 import Client, Response


class PlainClient:
    """For embeddings, since importing an SDK takes longer than the prompt hook has."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._client = Lazy(self._new_client)
        self.has_sent = False

    def post(self, route: str, body: object, timeout: float) -> "Response":
        import httpx2

        client, url = self._client.get(), self._server.url + route
        deadline, content = time.monotonic() + timeout, bytearray()
        self.has_sent = True
        with client.stream("POST", url, json=body, timeout=timeout) as response:
            # The timeout is for each read, and some gateways send blanks for as long as they wait.
            for part in response.iter_raw():
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout("The answer did not end.")
                content += part
        return httpx2.Response(
            response.status_code, headers=response.headers, content=bytes(content)
        )

    def _new_client(self) -> "Client":
        import httpx2

        server = self._server
        headers = httpx2.Headers(server.vendor.ambient_headers() if server.is_vendors else {})
        headers.update({"Authorization": _bearer(server), "Accept": "application/json"})
        client = httpx2.Client(headers=headers, follow_redirects=True)
        weakref.finalize(self, client.close)
        return client


class SdkClient:
    """For chat, whose APIs the vendors' own libraries keep up with."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._client: Any = None
        self._lock = threading.Lock()

    def call(self, send: Callable[[Any], Any], timeout: float) -> "Response":
        """Call `send` with the SDK's client, and return the HTTP response of its raw result."""
        name = self._server.vendor.name
        try:
            sdk = importlib.import_module(extra := name.lower())
        except ImportError as error:
            raise ModelError(
                f"It needs {name}'s client, in the `{extra}` extra: {how_to_add(extra)}"
            ) from error
        with self._lock:
            self._client = self._client or self._new_client(sdk, timeout)
        try:
            response: Response = send(self._client).http_response
        except sdk.APIStatusError as error:
            response = error.response
        except sdk.APIConnectionError as error:
            raise error.__cause__ or error from None
        return response

    def _new_client(self, sdk: Any, timeout: float) -> Any:
        server, vendor = self._server, self._server.vendor
        # The client reads these headers from the environment. Send them only to the vendor.
        headers: dict[str, Any] = {}
        for name in (*vendor.ambient_headers(), "Authorization"):
            if name.lower() == "authorization":  # In every spelling, since any of them may win.
                headers[name] = _bearer(server)
            elif not server.is_vendors:
                headers[name] = sdk.omit
        return getattr(sdk, vendor.name)(
            base_url=server.url,
            api_key=server.key or "none",  # Without a key, it would look for one of its own.
            default_headers=headers,
            timeout=timeout,
            max_retries=0,
            **vendor.client_options,
        )


def _bearer(server: Server) -> str:
    return f"Bearer {server.key or 'none'}"
