"""The server's log, which never includes text from a client or from a store."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from harkback.models.checked import QuotingError


def without_message(error: BaseException) -> str:
    """Describe an error by its type and stack only, because its message could quote anything."""
    frames = traceback.extract_tb(error.__traceback__)
    places = "".join(f"\n  {frame.filename}:{frame.lineno} in {frame.name}" for frame in frames)
    return f"Unexpected {type(error).__qualname__}, raised through:{places}"


def _without_quotes(record: logging.LogRecord) -> str:
    shown = tuple(a.unquoted if isinstance(a, QuotingError) else a for a in record.args or ())
    return str(record.msg) % shown if shown else str(record.msg)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        package = record.name.partition(".")[0]
        if package == "harkback":
            message = _without_quotes(record)
        elif package == "uvicorn":  # Its templates are safe. Client text is in `args`.
            message = f"{record.name}: {str(record.msg).strip()}"
        else:  # Other libraries quote the requests that they refuse.
            message = f"{record.name} logged this from {record.filename}:{record.lineno}"
        if record.exc_info and record.exc_info[1]:
            message += f" {without_message(record.exc_info[1])}"
        return f"{when} {record.levelname.lower()} {message}"


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    root, ours = logging.getLogger(), logging.getLogger("harkback")
    before = root.handlers, ours.handlers
    root.handlers, ours.handlers = [handler], []
    logging.getLogger("harkback.http").setLevel(logging.INFO)
    try:
        yield
    finally:
        root.handlers, ours.handlers = before
