"""Transactions on SQLite, for any number of threads and processes."""

import math
import os
import threading
import time
import weakref
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import apsw

from harkback.errors import StoreBusyError, StoreError
from harkback.storage.database import (
    CLOSED,
    WRITE_WAIT_SECONDS,
    Database,
    LockHeldError,
    Row,
    Transaction,
)
from harkback.storage.interrupts import interruptible
from harkback.storage.sqlite.connection import (
    Connection,
    Identity,
    is_read_only,
    stat_file,
    with_retries,
)

_IDLE_CONNECTIONS = 8
# During a long statement, Python can handle Ctrl-C after this many of SQLite's instructions.
_STEPS_BETWEEN_SIGNALS = 1_000_000
_FORKED = (
    "This process was forked while another thread was using the store. "
    "Start it with the 'spawn' method instead."
)


class SqliteTransaction(Transaction):
    dialect = "sqlite"
    JOINED_INTEGERS = "group_concat({}, ',')"
    JOINED_BYTES = "CAST(group_concat({}, '') AS BLOB)"

    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection

    def run(self, sql: str, *parameters: Any) -> None:
        self._connection.execute(sql, parameters).fetchall()

    def run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            self._connection.executemany(sql, rows)

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        return self._connection.execute(sql, parameters).fetchall()

    def batches(self, size: int, sql: str, *parameters: Any) -> Generator[list[Row]]:
        cursor = self._connection.execute(sql, parameters)
        try:
            while batch := [row for _, row in zip(range(size), cursor, strict=False)]:
                yield batch
        finally:
            cursor.close(force=True)

    def exclude_others(self, purpose: str) -> None:
        """Do nothing, since SQLite has only one writer at a time."""

    def stored_format(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def migrate(self, script: str, to_format: int) -> None:
        self.run(script)
        self.run(f"PRAGMA user_version = {to_format}")


class SqliteDatabase(Database):
    """A pool of connections. Each transaction borrows one, so no two threads share one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.location = path.parent
        self.read_only = is_read_only(path)
        self._name = str(path)
        self._identity, _ = stat_file(self._name)
        if self._identity in _INHERITED_IN_USE:
            raise StoreError(_FORKED)
        self._verified_size = math.inf
        self._idle: list[Connection] = []
        self._borrowed = 0
        self._error: str | None = None  # Once set, every call fails with this message.
        self._pool_lock = threading.Lock()
        # Threads queue here, which is fairer and quicker than polling SQLite's lock.
        self._write_lock = threading.RLock()
        self._writing: Connection | None = None
        _OPEN.add(self)

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self._connection() as connection:
            connection.begin_reading()
            try:
                yield SqliteTransaction(connection)
            finally:
                connection.require_unchanged()

    @interruptible
    def write(self, *, space: str | None = None, derived: bool = False) -> Iterator[Transaction]:
        with self._writer("NORMAL" if derived else "FULL") as connection:
            # IMMEDIATE, since a transaction that has read cannot wait for the write lock.
            _execute_when_free(connection, "BEGIN IMMEDIATE")
            yield SqliteTransaction(connection)
            connection.execute("COMMIT")
            self._require_in_place(connection)

    def _hold_lock(self, name: str, wait: bool) -> Generator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(self.path.with_name(f"{name}.lock"), blocking=wait)
        try:
            with lock:
                yield
        except Timeout:
            raise LockHeldError from None
        finally:
            lock.release(force=True)  # Ctrl-C may have interrupted the first release.

    def require_writable(self) -> None:
        if self.read_only:
            raise StoreError(
                f"The store in {self.path.parent} is read-only here, so nothing was changed. "
                "Get permission to write its folder and files, or use a copy: `harkback backup`."
            )

    def compact(self) -> None:
        """Release free pages, and truncate the log unless a reader still needs it."""
        with self._writer() as connection:
            _execute_when_free(connection, "PRAGMA incremental_vacuum")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def rewrite(self) -> None:
        """Rebuild every page, as `secure_delete` misses the copy that a moved row leaves."""
        with self._writer() as connection:
            connection.execute("PRAGMA temp_store = FILE")  # The copy may not fit in memory.
            try:
                _execute_when_free(connection, "VACUUM")
            finally:
                connection.execute("PRAGMA temp_store = MEMORY")

    def purge_old_snapshots(self, wait_seconds: float) -> bool:
        """Truncate the log, letting other writers in between attempts."""
        deadline = time.monotonic() + wait_seconds
        while True:
            with self._writer() as connection:
                connection.set_busy_timeout(int(min(wait_seconds, 0.25) * 1000))
                try:
                    busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").get
                finally:
                    connection.set_busy_timeout(WRITE_WAIT_SECONDS * 1000)
            if not busy or time.monotonic() >= deadline:
                return not busy
            time.sleep(0.02)

    def copy_to(self, path: Path) -> None:
        """Write a consistent snapshot to a new file, without blocking writers."""
        with self._connection() as connection:
            connection.execute("VACUUM INTO ?", (str(path),))
            connection.require_unchanged()

    def close(self) -> None:
        with self._pool_lock:
            self._error = CLOSED
            self._close_idle()

    @contextmanager
    def _writer(self, synchronous: str = "FULL") -> Iterator[Connection]:
        self.require_writable()
        with self._write_lock, self._connection() as connection:
            # Ctrl-C can make a `with` skip its exit (see `interrupts.py`). We hold the lock, so a
            # write that is still open was left by this thread, and can be rolled back.
            if self._writing is not None:
                self._writing.close(force=True)
            try:
                self._writing = connection
                connection.execute(f"PRAGMA synchronous = {synchronous}", can_cache=False)
                yield connection
            finally:
                if self._writing is connection:
                    self._writing = None

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        with self._pool_lock:
            if self._error:
                raise StoreError(self._error)
            self._borrowed += 1
            connection = self._idle.pop() if self._idle else None
        try:
            with translated_errors(self.path):
                size = self._require_in_place(connection)
                if connection and connection.is_outdated():
                    connection.close()
                    connection = None
                connection = connection or with_retries(self._connect)
                # Compacting shrinks the file too, so a smaller size alone does not prove damage.
                if size < self._verified_size and connection.is_truncated():
                    raise apsw.CorruptError("it has been cut short")
                self._verified_size = size
                try:
                    yield connection
                finally:
                    if not connection.is_closed and connection.in_transaction:
                        connection.execute("ROLLBACK")
        finally:
            self._check_in(connection)

    def _connect(self) -> Connection:
        return connect(self.path, read_only=self.read_only)

    def _require_in_place(self, connection: Connection | None) -> int:
        """Return the file's size, or raise if it or its log was deleted, moved or replaced.

        SQLite would not notice, and would go on writing to the unlinked file.
        """
        try:
            identity, size = stat_file(self._name)
            moved = identity != self._identity
            if not moved and not (connection and connection.has_lost_log()):
                return size
        except OSError as error:
            raise StoreError(
                f"Cannot use {self.path}: {error.strerror}. Check its folder's permissions."
            ) from error
        self._error = (
            f"{self.path}{'' if moved else '-wal'} was deleted, moved or replaced while the store "
            "was open, so this call failed. Close this Store, and open a new one."
        )
        raise StoreError(self._error)

    def _check_in(self, connection: Connection | None) -> None:
        with self._pool_lock:
            self._borrowed -= 1
            if connection is None or connection.is_closed:
                return
            if self._error or connection.in_transaction or len(self._idle) >= _IDLE_CONNECTIONS:
                connection.close(force=True)
            else:
                self._idle.append(connection)

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _before_fork(self) -> None:
        # A child would inherit SQLite's record of its file locks, but not the locks themselves.
        with self._pool_lock:
            self._close_idle()

    def _in_forked_child(self) -> None:
        self._pool_lock, self._write_lock = threading.Lock(), threading.RLock()
        if self._borrowed or self._idle:
            self._error = _FORKED
            _INHERITED_IN_USE.add(self._identity)


def connect(path: Path, *, read_only: bool = False) -> Connection:
    connection = Connection(path, read_only=read_only)
    try:
        connection.set_busy_timeout(WRITE_WAIT_SECONDS * 1000)
        # Otherwise SQLite plans a statement afresh for each set of parameters.
        connection.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)
        connection.set_progress_handler(lambda: False, _STEPS_BETWEEN_SIGNALS)
        connection.execute(
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -32000; "
            "PRAGMA journal_size_limit = 16000000; PRAGMA temp_store = MEMORY"
        ).fetchall()
        connection.pin_log()
    except BaseException:
        connection.close(force=True)
        raise
    return connection


def _execute_when_free(connection: apsw.Connection, sql: str) -> None:
    """Retry the statement until the write lock is free, in short waits that Ctrl-C can end."""
    deadline = time.monotonic() + WRITE_WAIT_SECONDS
    connection.set_busy_timeout(50)
    try:
        while True:
            try:
                connection.execute(sql).fetchall()
                return
            except apsw.BusyError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.001)
    finally:
        connection.set_busy_timeout(WRITE_WAIT_SECONDS * 1000)


@contextmanager
def translated_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except apsw.BusyError as error:
        raise StoreBusyError(
            f"Another process has held {path} for {WRITE_WAIT_SECONDS} seconds. "
            "Nothing was changed; try again."
        ) from error
    except (apsw.CorruptError, apsw.NotADBError) as error:
        raise StoreError(f"{path} is damaged ({error}). Restore it from a backup.") from error
    except apsw.Error as error:
        # Even to read, SQLite needs room for the index of its log.
        no_room = getattr(error, "extendedresult", None) == apsw.SQLITE_IOERR_SHMSIZE
        if no_room or isinstance(error, apsw.FullError):
            raise StoreError(
                f"The disk that holds {path} is full. Nothing was changed; free some space."
            ) from error
        raise StoreError(
            f"Cannot use {path}: {error}. Check its folder's permissions and free space."
        ) from error


_OPEN: weakref.WeakSet[SqliteDatabase] = weakref.WeakSet()
# Files that were in use when this process was forked. SQLite tracks locks per file and process,
# so even a new connection to one of these would wrongly assume that it holds the lock.
_INHERITED_IN_USE: set[Identity | None] = set()


def _before_fork() -> None:
    for database in list(_OPEN):
        database._before_fork()


def _in_forked_child() -> None:
    for database in list(_OPEN):
        database._in_forked_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_forked_child)
