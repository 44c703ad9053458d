"""Turn redaction on for one call, as a server does for a client that asks for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ASKED = ContextVar("redacting", default=False)


@contextmanager
def redacting(on: bool) -> Iterator[None]:
    token = _ASKED.set(on)
    try:
        yield
    finally:
        _ASKED.reset(token)


def is_redacting() -> bool:
    return _ASKED.get()
