"""Read and write the four chat-related values in a `state.vscdb`, and no other row."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import apsw

from harkback.errors import StoreError
from harkback.storage.sqlite.connection import FULL_SYNC
from harkback.storage.sqlite.foreign import ForeignDatabase

INDEX = "chat.ChatSessionStore.index"
MODEL_CACHE = "agentSessions.model.cache"
STATE_CACHE = "agentSessions.state.cache"
MEMENTO = "memento/interactive-session-view-copilot"
NAMES = {
    INDEX: "index",
    MODEL_CACHE: "sidebar's cache",
    STATE_CACHE: "cache of read and archived marks",
    MEMENTO: "last-open chat",
}
_TABLE = "CREATE TABLE IF NOT EXISTS ItemTable (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)"
_WAIT_MILLISECONDS = 5000


def read_values(path: Path) -> dict[str, str]:
    """Return the chat values that are set, without changing any file, even SQLite's journals."""
    if not path.exists():
        return {}
    with _translate_errors(path, "read"), closing(ForeignDatabase(path)) as database:
        if not database.columns("ItemTable"):
            return {}
        query = "SELECT key, CAST(value AS BLOB) FROM ItemTable WHERE key IN (?, ?, ?, ?)"
        rows = database.query(query, *NAMES)
        return {key: value.decode("utf-8", "replace") for key, value in rows if value}


def write_values(path: Path, values: Mapping[str, str | None]) -> None:
    """Write the values in one transaction. None deletes a value."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _translate_errors(path, "written"), closing(apsw.Connection(str(path))) as connection:
        connection.set_busy_timeout(_WAIT_MILLISECONDS)
        connection.execute(FULL_SYNC)
        with connection:
            connection.execute(_TABLE)
            for key, value in values.items():
                connection.execute("DELETE FROM ItemTable WHERE key = ?", (key,))
                if value is not None:
                    connection.execute("INSERT INTO ItemTable VALUES (?, ?)", (key, value))


def parsed(value: str | None) -> Any:
    """Parse a value as JSON. Return None if it is unset or invalid."""
    try:
        return json.loads(value or "null", parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None


def with_journals(path: Path) -> list[Path]:
    """Return the database file and any journals, which together hold its content."""
    paths = (path.with_name(path.name + ending) for ending in ("", "-wal", "-journal"))
    return [path for path in paths if path.exists()]


@contextmanager
def _translate_errors(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except (apsw.Error, OSError) as error:
        raise StoreError(f"{path} cannot be {verb}: {error}.") from error
