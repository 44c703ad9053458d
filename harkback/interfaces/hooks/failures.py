"""The log of hooks' failures. It is outside the store, which may be the thing that failed."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from harkback.core.location import data_folder
from harkback.core.redaction import Redactor
from harkback.storage import files
from harkback.textio.json_values import Json

DAYS_SHOWN = 7
_MAX_BYTES = 200_000
_MESSAGE_LENGTH = 600


@dataclass(frozen=True)
class Failure:
    event: str
    message: str
    count: int
    last_at: str
    agent: str | None

    def __str__(self) -> str:
        when = f"{self.count:,} times, last at" if self.count > 1 else "at"
        event = f"{self.event} of {self.agent}" if self.agent else self.event
        return f"hook failed: {event}, {when} {self.last_at}: {self.message}"


def log_file() -> Path:
    return data_folder() / "hook-failures.jsonl"


def record(
    store: str | None, event: str, message: str, agent: str | None = None, prefix: str | None = None
) -> None:
    """Log a failure. What the hook did not know yet, such as its store, is None."""
    at = datetime.now(UTC).isoformat(timespec="seconds")
    message = Redactor().text(message)[:_MESSAGE_LENGTH]
    where = {"store": store, "agent": agent, "prefix": prefix}
    line = json.dumps({"at": at, **where, "event": event, "message": message})
    path = log_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        if path.stat().st_size > _MAX_BYTES:
            files.replace(path, _older(path))
    # One appending write, so that hooks need no lock among them.
    with open(path, "ab", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f"{line}\n".encode())


def recent(store: str, prefix: str | None = None) -> list[Failure]:
    """Return each distinct failure of the last days, the latest first, in one project or all."""
    since = (datetime.now(UTC) - timedelta(days=DAYS_SHOWN)).isoformat(timespec="seconds")
    times: dict[tuple[str, str, str | None], list[str]] = {}
    for entry in _entries():
        is_here = prefix is None or entry.get("prefix") in (prefix, None)
        if is_here and entry["store"] in (store, None) and entry["at"] >= since:
            what = entry["event"], entry["message"], entry.get("agent")
            times.setdefault(what, []).append(entry["at"])
    failures = [
        Failure(event, message, len(each), max(each), agent)
        for (event, message, agent), each in times.items()
    ]
    return sorted(failures, key=lambda failure: failure.last_at, reverse=True)


def _entries() -> Iterator[Json]:
    if not log_file().is_file():
        return
    for path in filter(Path.is_file, (_older(log_file()), log_file())):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):  # A full disk may have cut a line off.
                match entry := json.loads(line):
                    case {"at": str(), "store": _, "event": str(), "message": str()}:
                        yield entry


def _older(path: Path) -> Path:
    return path.with_suffix(".old")
