"""What the rest of Harkback asks of a database. SQL is written once, in SQLite's spelling."""

import json
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, ClassVar, Literal
from weakref import WeakKeyDictionary

Row = tuple[Any, ...]

# A list of integers as a table `k` with one column, `value`. Start a FROM with it and CROSS JOIN
# the rest: the planner then looks each key up, and never scans the space instead.
KEYS = "json_each(?) AS k"
# The same for strings, since PostgreSQL must know the type.
TEXT_KEYS = "json_each(?) /* of text */ AS k"

WRITE_WAIT_SECONDS = 60
CLOSED = "This store is closed. Open a new Store."


def key_list(keys: Iterable[int | str]) -> str:
    """The parameter for `KEYS` or `TEXT_KEYS`."""
    return json.dumps(list(keys))


def placeholders(count: int) -> str:
    return ", ".join("?" * count)


class LockHeldError(Exception):
    """Another process has the lock, and the caller chose not to wait."""


class Transaction(ABC):
    """Rows come in no order unless the statement gives one."""

    dialect: ClassVar[Literal["sqlite", "postgres"]]
    JOINED_INTEGERS: ClassVar[str]
    """A template that aggregates a column into one text, with commas."""
    JOINED_BYTES: ClassVar[str]

    @abstractmethod
    def run(self, sql: str, *parameters: Any) -> None: ...

    @abstractmethod
    def run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None: ...

    @abstractmethod
    def rows(self, sql: str, *parameters: Any) -> list[Row]: ...

    @abstractmethod
    def batches(self, size: int, sql: str, *parameters: Any) -> Generator[list[Row]]: ...

    def column(self, sql: str, *parameters: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def value(self, sql: str, *parameters: Any) -> Any:
        """The first column of the first row, or None if there is no row."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def load(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        """Insert many rows, the quickest way."""
        values = placeholders(len(columns))
        self.run_many(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({values})", rows)

    def lineage(self) -> object:
        """Changes if the database may have gone back in time, as after a failover or a restore."""
        return None

    @abstractmethod
    def exclude_others(self, purpose: str) -> None:
        """Until this write ends, writers of other spaces wait if they ask for the same."""

    @abstractmethod
    def stored_format(self) -> int: ...

    @abstractmethod
    def migrate(self, script: str, to_format: int) -> None: ...


class _ThreadsLocks(threading.local):
    def __init__(self) -> None:
        self.holds: WeakKeyDictionary[Generator[None], object] = WeakKeyDictionary()


_this_thread = _ThreadsLocks()


class Database(ABC):
    """Any number of threads may share one, and any number of processes its store."""

    location: Path | str
    """A folder, or a URL without its password."""
    read_only: bool
    erasure_caveat: ClassVar[str | None] = None

    @abstractmethod
    def read(self) -> AbstractContextManager[Transaction]:
        """One consistent view, holding every write acknowledged before it began."""

    @abstractmethod
    def write(
        self, *, space: str | None = None, derived: bool = False
    ) -> AbstractContextManager[Transaction]:
        """All or nothing, and on disk once the block ends.

        It is the only writer of the `space` named, or else of the whole store. What is `derived`
        need not wait for the disk, so a power cut may undo it, whole.
        """

    def locked(self, name: str, *, wait: bool = True) -> AbstractContextManager[None]:
        """A lock among all processes, for work that spans transactions. Raises LockHeldError."""
        lock = os.getpid(), self.location, name
        # Ctrl-C at the very edge of a `with` skips its exit until the traceback is dropped, and
        # a prompt keeps the last one. This thread would then wait for itself.
        for earlier, its_lock in list(_this_thread.holds.items()):
            if wait and its_lock == lock:
                earlier.close()
        hold = self._holding(name, wait)
        _this_thread.holds[hold] = lock
        return contextmanager(lambda: hold)()

    @abstractmethod
    def _holding(self, name: str, wait: bool) -> Generator[None]:
        """Take the lock, yield once, and free it."""

    @abstractmethod
    def require_writable(self) -> None: ...

    @abstractmethod
    def compact(self) -> None: ...

    @abstractmethod
    def rewrite(self) -> None:
        """The first step in clearing deleted rows away, which waits for no reader."""

    @abstractmethod
    def drop_old_views(self, wait_seconds: float) -> bool:
        """The second. False if a reader can still see deleted rows after that long."""

    @abstractmethod
    def close(self) -> None: ...
