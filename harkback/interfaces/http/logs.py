"""The server's log, which never includes text from a client or from a store."""

import logging
import math
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TextIO

from harkback.models.checked import QuotingError

_REPEAT_SECONDS = 60
_REMEMBERED_MESSAGES = 1000


def without_message(error: BaseException) -> str:
    """Describe an error by its type and stack only, because its message could quote anything."""
    frames = traceback.extract_tb(error.__traceback__)
    places = "".join(f"\n  {frame.filename}:{frame.lineno} in {frame.name}" for frame in frames)
    return f"Unexpected {type(error).__qualname__}, raised through:{places}"


def _without_quotes(record: logging.LogRecord) -> str:
    shown = tuple(a.unquoted if isinstance(a, QuotingError) else a for a in record.args or ())
    return str(record.msg) % shown if shown else str(record.msg)


def _message(record: logging.LogRecord) -> str:
    package = record.name.partition(".")[0]
    if package == "harkback":
        message = _without_quotes(record)
    elif package == "uvicorn":  # Its templates are safe. Client text is in `args`.
        message = f"{record.name}: {str(record.msg).strip()}"
    else:  # Other libraries quote the requests that they refuse.
        message = f"{record.name} logged this from {record.filename}:{record.lineno}"
    if record.exc_info and record.exc_info[1]:
        message += f" {without_message(record.exc_info[1])}"
    return message


class _Handler(logging.StreamHandler[TextIO]):
    """Writes each warning or error at most once a minute, so that clients cannot fill the disk."""

    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__()
        self._clock = clock
        self._written: dict[str, float] = {}
        self._skipped: Counter[str] = Counter()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            message, now = _message(record), self._clock()
            if now < self._written.get(message, -math.inf) + _REPEAT_SECONDS:
                self._skipped[message] += 1
                return
            if len(self._written) >= _REMEMBERED_MESSAGES:
                self._written.clear()
                self._skipped.clear()
            self._written[message] = now
        super().emit(record)

    def format(self, record: logging.LogRecord) -> str:
        when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = _message(record)
        if skipped := self._skipped.pop(message, 0):
            message += f" ({skipped:,} more since it was last logged)"
        return f"{when} {record.levelname.lower()} {message}"


@contextmanager
def logging_to_stderr(clock: Callable[[], float] = time.monotonic) -> Iterator[None]:
    handler = _Handler(clock)
    root, ours = logging.getLogger(), logging.getLogger("harkback")
    before = root.handlers, ours.handlers
    root.handlers, ours.handlers = [handler], []
    logging.getLogger("harkback.http").setLevel(logging.INFO)
    try:
        yield
    finally:
        root.handlers, ours.handlers = before
