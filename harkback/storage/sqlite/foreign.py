"""Read another program's database in place, without locking it or writing anything."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import apsw

from harkback.storage.sqlite.overlay import NAME, Overlay

HEADER = b"SQLite format 3\0"
_LOG_HEADER_BYTES = 32
_ATTEMPTS = 20


class ForeignDatabase:
    """Each query sees a committed state, which is no older than the first query.

    With no lock, the owner may move its log into the file in the middle of a query. Such a query
    is run again, so keep each one short. Failures are `apsw.Error` or `OSError`.
    """

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()  # SQLite keeps the log beside a link's target.
        self._stack = ExitStack()
        self._connection: apsw.Connection | None = None
        self._opened_at: object = None
        self._codec = "utf-8"
        self._selections: dict[str, tuple[list[str], str]] = {}

    def close(self) -> None:
        self._connection = None
        self._stack.close()

    def columns(self, table: str) -> list[str]:
        """Return a table's columns, or none if there is no such table."""
        return [name for (name,) in self.query("SELECT name FROM pragma_table_info(?)", table)]

    def select(self, table: str, rest: str = "", *parameters: Any) -> list[dict[str, Any]]:
        """Return whole rows. Blobs are read as text, and invalid characters are replaced."""
        if table not in self._selections:
            names = self.columns(table)
            quoted = ('"' + name.replace('"', '""') + '"' for name in names)
            values = (f"iif(typeof({n}) = 'text', CAST({n} AS BLOB), {n})" for n in quoted)
            self._selections[table] = names, f"SELECT {', '.join(values)} FROM {table}"
        names, selection = self._selections[table]
        return [
            {
                name: value.decode(self._codec, "replace") if isinstance(value, bytes) else value
                for name, value in zip(names, row, strict=True)
            }
            for row in self.query(f"{selection} {rest}", *parameters)
        ]

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        for attempt in range(_ATTEMPTS):
            try:
                rows = (self._connection or self._connect()).execute(sql, parameters).fetchall()
            except (apsw.Error, UnicodeDecodeError) as error:
                if self._state() == self._opened_at:
                    if isinstance(error, apsw.Error):
                        raise
                    raise apsw.CorruptError("it holds invalid text") from error
            else:
                if self._state() == self._opened_at:
                    return rows
            self.close()
            time.sleep(0.01 * attempt)
        raise apsw.BusyError("it keeps changing")

    def _connect(self) -> apsw.Connection:
        self._opened_at = self._state()
        overlay = Overlay(self._open_part)
        self._stack.callback(overlay.unregister)
        connection = apsw.Connection(NAME, apsw.SQLITE_OPEN_READWRITE, overlay.name)
        self._stack.callback(connection.close)
        connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        # In exclusive mode, SQLite indexes the log in its own memory and not in `-shm`.
        connection.execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY").fetchall()
        connection.table_exists(None, NAME)  # Reads the header, and so the size of a page.
        if self._path.stat().st_size % connection.pragma("page_size"):
            raise apsw.CorruptError("it is cut off")  # The rest would read as nulls.
        self._connection, self._codec = connection, connection.pragma("encoding")
        return connection

    def _open_part(self, ending: str) -> IO[bytes] | None:
        try:
            return open(f"{self._path}{ending}", "rb", buffering=0)
        except FileNotFoundError:
            return None

    def _state(self) -> object:
        """Return what changes when pages are overwritten. A log that only grows does no harm."""
        status, header = self._path.stat(), b""
        if log := self._open_part("-wal"):
            with log:
                header = log.read(_LOG_HEADER_BYTES)
        return status.st_mtime_ns, status.st_size, header
