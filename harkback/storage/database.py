"""The interfaces that both backends implement. Callers write SQL once, in SQLite's dialect."""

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
    """Encode keys as the parameter of `KEYS` or `TEXT_KEYS`."""
    return json.dumps(list(keys))


def placeholders(count: int) -> str:
    return ", ".join("?" * count)


class LockHeldError(Exception):
    """Another process has the lock, and the caller chose not to wait."""


class Transaction(ABC):
    """An open transaction. Rows are unordered unless the statement has an ORDER BY."""

    dialect: ClassVar[Literal["sqlite", "postgres"]]
    JOINED_INTEGERS: ClassVar[str]
    """An SQL template that aggregates a column of integers into one comma-separated string."""
    JOINED_BYTES: ClassVar[str]
    """An SQL template that concatenates a column of blobs."""

    @abstractmethod
    def run(self, sql: str, *parameters: Any) -> None: ...

    @abstractmethod
    def run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None: ...

    @abstractmethod
    def rows(self, sql: str, *parameters: Any) -> list[Row]: ...

    @abstractmethod
    def batches(self, size: int, sql: str, *parameters: Any) -> Generator[list[Row]]:
        """Yield the rows lazily, `size` at a time."""

    def column(self, sql: str, *parameters: Any) -> list[Any]:
        # Fetch all rows first: a cursor that Ctrl-C left open would block SQLite's later commits.
        return [row[0] for row in self.rows(sql, *parameters)]

    def value(self, sql: str, *parameters: Any) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def load(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        values = placeholders(len(columns))
        self.run_many(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({values})", rows)

    def lineage(self) -> object:
        """Return a value that changes after a failover or restore, which may undo commits."""
        return None

    @abstractmethod
    def exclude_others(self, purpose: str) -> None:
        """Take a lock named `purpose`, shared by all spaces, until this write ends."""

    @abstractmethod
    def stored_format(self) -> int:
        """Return how many migrations have been applied: 0 if there is no store."""

    @abstractmethod
    def migrate(self, script: str, to_format: int) -> None:
        """Run one migration's script, and record the new format."""


class _HeldLocks(threading.local):
    def __init__(self) -> None:
        self.holds: WeakKeyDictionary[Generator[None], object] = WeakKeyDictionary()


_this_thread = _HeldLocks()


class Database(ABC):
    """A store's database. Threads may share one instance, and processes may share one store."""

    location: Path | str
    """A folder, or a URL without its password."""
    read_only: bool
    erasure_caveat: ClassVar[str | None] = None
    """A note for the user on where erased bytes may remain."""

    @abstractmethod
    def read(self) -> AbstractContextManager[Transaction]:
        """Open a read transaction, whose snapshot has every write acknowledged so far."""

    @abstractmethod
    def write(
        self, *, space: str | None = None, derived: bool = False
    ) -> AbstractContextManager[Transaction]:
        """Open a write transaction, which is atomic, and durable once the block ends.

        It excludes other writers of `space`, or of the whole store if no space is given. A
        `derived` write may skip the fsync, so a power cut may undo it, though never in part.
        """

    def locked(self, name: str, *, wait: bool = True) -> AbstractContextManager[None]:
        """Hold a cross-process lock, for work that spans several transactions.

        Raises LockHeldError if the lock is taken and `wait` is false.
        """
        lock = os.getpid(), self.location, name
        # Ctrl-C can make a `with` skip its exit (see `interrupts.py`). Release a lock that this
        # thread left held in that way, or it would deadlock with itself.
        for earlier, its_lock in list(_this_thread.holds.items()):
            if wait and its_lock == lock:
                earlier.close()
        hold = self._hold_lock(name, wait)
        _this_thread.holds[hold] = lock
        return contextmanager(lambda: hold)()

    @abstractmethod
    def _hold_lock(self, name: str, wait: bool) -> Generator[None]:
        """Take the lock, yield once, and release it."""

    @abstractmethod
    def require_writable(self) -> None: ...

    @abstractmethod
    def compact(self) -> None:
        """Reclaim the space of deleted rows."""

    @abstractmethod
    def rewrite(self) -> None:
        """Rewrite the files without deleted rows. Step one of an erasure: it ignores readers."""

    @abstractmethod
    def purge_old_snapshots(self, wait_seconds: float) -> bool:
        """Wait for older snapshots to end, and purge the deleted rows that they could see.

        This is step two of an erasure. Returns False if a reader outlasts `wait_seconds`.
        """

    @abstractmethod
    def close(self) -> None: ...
