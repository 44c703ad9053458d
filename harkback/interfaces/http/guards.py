"""Checks on a request that need no store: its origin, its size and its rate."""

import asyncio
import ipaddress
import math
import re
import time
from collections.abc import Callable, Iterable

from starlette.datastructures import Headers
from starlette.requests import Request

from harkback.errors import InvalidInputError, shown
from harkback.interfaces.http.errors import HttpError

BODY_IDLE_TIMEOUT_SECONDS = 30
_MIN_BODY_BYTES_PER_SECOND = 500
_AUTHORITY = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+))(?::[0-9]{1,5})?")


class Hosts:
    """Rejects requests from other sites' pages, by Origin or, after DNS rebinding, by Host."""

    def __init__(self, own_name: str, allowed: Iterable[str], *, loopback: bool) -> None:
        self._own_names = {"localhost", own_name.lower()}
        self._allowed = {_allowed_name(name) for name in allowed}
        self._loopback = loopback

    def check(self, headers: Headers) -> None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._is_ours(_name_in(host)):
            raise HttpError(
                421,
                f"This server does not answer to the host {shown(host)}. "
                "Use its address, or start it with --allow-host NAME.",
            )
        if origin is not None:
            authority = origin.lower().partition("://")[2]
            # A proxy may rewrite Host, while Origin keeps the name that the browser used.
            if authority != host and _name_in(authority) not in self._allowed:
                raise HttpError(403, "Pages from other origins may not call this server.")

    def _is_ours(self, name: str) -> bool:
        if name in self._own_names or name in self._allowed:
            return True
        try:
            address = ipaddress.ip_address(name)
        except ValueError:
            return False
        return address.is_loopback or not self._loopback  # An IP address cannot be rebound.


def _name_in(authority: str) -> str:
    found = _AUTHORITY.fullmatch(authority)
    return (found["v6"] or found["name"]).removesuffix(".") if found else ""


def _allowed_name(given: str) -> str:
    if name := _name_in(given.lower()):
        return name
    raise InvalidInputError(
        f"{shown(given)} is not a host's name. Give one such as memory.example.com."
    )


class RateLimit:
    """A token bucket for each caller, with room for one second of requests. Not thread-safe."""

    def __init__(self, per_second: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._rate = per_second
        self._clock = clock
        self._buckets: dict[str | None, tuple[float, float]] = {}

    def take(self, caller: str | None) -> None:
        if not self._rate:
            return
        now = self._clock()
        left, then = self._buckets.get(caller, (self._rate, now))
        left = min(left + (now - then) * self._rate, self._rate)
        if left < 1:
            raise HttpError(
                429,
                f"This token is over its limit of {self._rate:,} requests a second. Slow down, "
                "or start the server with a higher --rate-limit.",
                {"Retry-After": str(math.ceil((1 - left) / self._rate))},
            )
        self._buckets[caller] = left - 1, now


async def read_body(request: Request, limit: int) -> bytes:
    """Read the body, up to `limit`. Bytes are counted, as a chunked body declares no length."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise _too_large(limit)
    body, loop = bytearray(), asyncio.get_running_loop()
    due = loop.time() + BODY_IDLE_TIMEOUT_SECONDS
    try:
        async with asyncio.timeout_at(due) as deadline:
            async for part in request.stream():
                body += part
                if len(body) > limit:
                    raise _too_large(limit)
                # Each byte earns time, so that a trickle cannot go on for ever.
                due += len(part) / _MIN_BODY_BYTES_PER_SECOND
                due = min(due, loop.time() + BODY_IDLE_TIMEOUT_SECONDS)
                deadline.reschedule(due)
    except TimeoutError:
        message = "The body stopped, or came too slowly. Send the request again."
        raise HttpError(408, message, {"Connection": "close"}) from None
    return bytes(body)


def _too_large(limit: int) -> HttpError:
    return HttpError(
        413,
        f"The body is over {limit:,} bytes. Send less at a time, or start the server with a "
        "higher --max-body-mb.",
    )
