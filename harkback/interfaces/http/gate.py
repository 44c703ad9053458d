"""The middleware that guards, authenticates, logs and measures every request."""

import logging
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from harkback.interfaces.http.access import Access, Authenticator
from harkback.interfaces.http.error_responses import error_response
from harkback.interfaces.http.errors import HttpError
from harkback.interfaces.http.executor import Workers
from harkback.interfaces.http.guards import Hosts, RateLimit, read_body
from harkback.interfaces.http.metrics import Metrics
from harkback.interfaces.http.settings import Settings
from harkback.memory.access_tokens import Rights

_ACCESS = "harkback.access"
_CLIENT_LEFT = 499
_PROXY_HEADERS = (
    *("forwarded", "via", "x-real-ip"),
    *("x-forwarded-for", "x-forwarded-host", "x-forwarded-proto"),
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_log = logging.getLogger("harkback.http")


class RoutePolicy(NamedTuple):
    """The method and the right that a protected route requires."""

    method: str
    right: Rights


def access_of(scope: Scope) -> Access:
    """Return the request's access. A public route gets a KeyError, so it cannot reach a store."""
    access: Access = scope[_ACCESS]
    return access


@dataclass(frozen=True)
class Gate:
    app: ASGIApp
    policies: Mapping[str, RoutePolicy]
    public_paths: Collection[str]
    settings: Settings
    hosts: Hosts
    authenticator: Authenticator
    rate_limit: RateLimit
    workers: Workers
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started, status = time.perf_counter(), _CLIENT_LEFT

        async def respond(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        self.metrics.in_flight.inc()
        try:
            await self.app(scope, await self._admit(Request(scope, receive)), respond)
        except ClientDisconnect:
            pass  # There is nobody to respond to. The log shows status 499.
        except Exception as error:
            response = error_response(error)
            if status == _CLIENT_LEFT:  # If the response has begun, the server aborts it.
                await response(scope, receive, respond)
        finally:
            self.metrics.in_flight.dec()
            self._record(scope, status, time.perf_counter() - started)

    async def _admit(self, request: Request) -> Receive:
        """Check the request, and return a `receive` for its body, read after authentication."""
        headers, path = request.headers, request.scope["path"]
        self.hosts.check(headers)
        if (policy := self.policies.get(path)) is None:
            if path.startswith("/v1/"):
                raise HttpError(
                    404, "There is no such route. /openapi.json lists them.", cause="route"
                )
            return request.receive
        if request.method != policy.method:
            raise HttpError(405, f"Use {policy.method} for {path}.", {"Allow": policy.method})
        identify = partial(
            self.authenticator.access,
            headers.get("authorization"),
            forwarded=any(name in headers for name in _PROXY_HEADERS),
        )
        access = await self.workers.look_up(identify)
        request.scope[_ACCESS] = access
        self.rate_limit.take(access.token_id)
        access.require(policy.right)
        # If the query string were ignored, `?dry_run=true` would really forget.
        if request.scope["query_string"] and path.startswith("/v1/"):
            raise HttpError(400, "Arguments go in the JSON body. Take them out of the URL.")
        body = await read_body(request, self.settings.max_body_bytes)
        media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        if not body:
            body, MutableHeaders(scope=request.scope)["content-type"] = b"{}", "application/json"
        elif media_type != "application/json":
            raise HttpError(415, "Send JSON, with the header `Content-Type: application/json`.")
        return _replaying(body, request.receive)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # An unknown path is text from the client, so it stays out of the log and the metrics.
        path = scope["path"]
        route = path if path in self.policies or path in self.public_paths else "other"
        self.metrics.count(route, status, seconds)
        if self.settings.access_log:
            token_id = access_of(scope).token_id if _ACCESS in scope else None
            _log.info("%s %d %.1f ms token=%s", route, status, seconds * 1000, token_id or "-")


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
