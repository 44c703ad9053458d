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
from harkback.storage.sqlite.files import Connection, Identity, is_read_only, look_at, once_settled

_IDLE_CONNECTIONS = 8
# A long statement lets Python hear Ctrl-C after this many of SQLite's instructions.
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

    def column(self, sql: str, *parameters: Any) -> list[Any]:
        # Not from the cursor, which Ctrl-C could leave open, and so stop every later commit.
        return [row[0] for row in self.rows(sql, *parameters)]

    def batches(self, size: int, sql: str, *parameters: Any) -> Generator[list[Row]]:
        cursor = self._connection.execute(sql, parameters)
        try:
            while batch := [row for _, row in zip(range(size), cursor, strict=False)]:
                yield batch
        finally:
            cursor.close(force=True)

    def exclude_others(self, purpose: str) -> None:
        """SQLite has one writer at a time."""

    def stored_format(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def migrate(self, script: str, to_format: int) -> None:
        self.run(script)
        self.run(f"PRAGMA user_version = {to_format}")


class SqliteDatabase(Database):
    """A pool of connections. Each transaction borrows one, so threads never share it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.location = path.parent
        self.read_only = is_read_only(path)
        self._name = str(path)
        self._identity, _ = look_at(self._name)
        if self._identity in _INHERITED_IN_USE:
            raise StoreError(_FORKED)
        self._known_whole_at = math.inf
        self._idle: list[Connection] = []
        self._borrowed = 0
        self._refusal: str | None = None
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
                connection.require_undisturbed()

    @interruptible
    def write(self, *, space: str | None = None, derived: bool = False) -> Iterator[Transaction]:
        with self._writer("NORMAL" if derived else "FULL") as connection:
            # IMMEDIATE, since a transaction that has read cannot wait for the write lock.
            _when_free(connection, "BEGIN IMMEDIATE")
            yield SqliteTransaction(connection)
            connection.execute("COMMIT")
            self._require_in_place(connection)

    def _holding(self, name: str, wait: bool) -> Generator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(self.path.with_name(f"{name}.lock"), blocking=wait)
        try:
            with lock:
                yield
        except Timeout:
            raise LockHeldError from None
        finally:
            lock.release(force=True)  # Ctrl-C may have cut the first release short.

    def require_writable(self) -> None:
        if self.read_only:
            raise StoreError(
                f"The store in {self.path.parent} is read-only here, so nothing was changed. "
                "Get permission to write its folder and files, or use a copy: `harkback backup`."
            )

    def compact(self) -> None:
        """Give free pages back, and empty the log unless a reader still needs it."""
        with self._writer() as connection:
            _when_free(connection, "PRAGMA incremental_vacuum")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def rewrite(self) -> None:
        """Build every page afresh. Zeroing a deleted row can miss a copy left when it moved."""
        with self._writer() as connection:
            connection.execute("PRAGMA temp_store = FILE")  # The copy may not fit in memory.
            try:
                _when_free(connection, "VACUUM")
            finally:
                connection.execute("PRAGMA temp_store = MEMORY")

    def drop_old_views(self, wait_seconds: float) -> bool:
        """Empty the log. Writers go between tries."""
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
        """Write one consistent view to a new file, without holding up writers."""
        with self._connection() as connection:
            connection.execute("VACUUM INTO ?", (str(path),))
            connection.require_undisturbed()

    def close(self) -> None:
        with self._pool_lock:
            self._refusal = CLOSED
            self._close_idle()

    @contextmanager
    def _writer(self, synchronous: str = "FULL") -> Iterator[Connection]:
        self.require_writable()
        with self._write_lock, self._connection() as connection:
            # Ctrl-C at the very edge of a `with` skips its exit until the traceback is dropped,
            # and a prompt keeps the last one. Only this thread can have left a write like that.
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
            if self._refusal:
                raise StoreError(self._refusal)
            self._borrowed += 1
            connection = self._idle.pop() if self._idle else None
        try:
            with explained(self.path):
                size = self._require_in_place(connection)
                if connection and connection.is_outdated():
                    connection.close()
                    connection = None
                connection = connection or once_settled(self._connect)
                # Compacting shrinks the file too, so a smaller one is only a reason to look.
                if size < self._known_whole_at and connection.is_cut_short():
                    raise apsw.CorruptError("it has been cut short")
                self._known_whole_at = size
                try:
                    yield connection
                finally:
                    if not connection.is_closed and connection.in_transaction:
                        connection.execute("ROLLBACK")
        finally:
            self._give_back(connection)

    def _connect(self) -> Connection:
        return connect(self.path, read_only=self.read_only)

    def _require_in_place(self, connection: Connection | None) -> int:
        """SQLite goes on using a file that has lost its name. Returns the file's size."""
        try:
            identity, size = look_at(self._name)
            moved = identity != self._identity
            if not moved and not (connection and connection.has_lost_log()):
                return size
        except OSError as error:
            raise StoreError(
                f"Cannot use {self.path}: {error.strerror}. Check its folder's permissions."
            ) from error
        self._refusal = (
            f"{self.path}{'' if moved else '-wal'} was deleted, moved or replaced while the store "
            "was open, so this call failed. Close this Store, and open a new one."
        )
        raise StoreError(self._refusal)

    def _give_back(self, connection: Connection | None) -> None:
        with self._pool_lock:
            self._borrowed -= 1
            if connection is None or connection.is_closed:
                return
            if self._refusal or connection.in_transaction or len(self._idle) >= _IDLE_CONNECTIONS:
                connection.close(force=True)
            else:
                self._idle.append(connection)

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _before_fork(self) -> None:
        # A child inherits SQLite's belief that it holds file locks, but not the locks.
        with self._pool_lock:
            self._close_idle()

    def _in_forked_child(self) -> None:
        self._pool_lock, self._write_lock = threading.Lock(), threading.RLock()
        if self._borrowed or self._idle:
            self._refusal = _FORKED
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
        connection.hold_log()
    except BaseException:
        connection.close(force=True)
        raise
    return connection


def _when_free(connection: apsw.Connection, sql: str) -> None:
    """Wait for the write lock in short steps, so that Ctrl-C is heard."""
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
def explained(path: Path) -> Iterator[None]:
    """Translate the driver's errors."""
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
# SQLite tracks locks by file, so even a new connection to one of these would take none.
_INHERITED_IN_USE: set[Identity | None] = set()


def _before_fork() -> None:
    for database in list(_OPEN):
        database._before_fork()


def _in_forked_child() -> None:
    for database in list(_OPEN):
        database._in_forked_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_forked_child)
