"""Transactions on PostgreSQL, for any number of threads, processes and machines.

A writer holds its space's advisory lock until it has committed. A space's changes therefore commit
in the order of their numbers, and a reader never skips one that commits late.
"""

import os
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager

import psycopg

from harkback.errors import StoreError
from harkback.storage.database import CLOSED, Database, LockHeldError, Transaction
from harkback.storage.interrupts import interruptible
from harkback.storage.postgres.errors import statement_error
from harkback.storage.postgres.pool import Pool
from harkback.storage.postgres.transaction import SCHEMA, Connection, PostgresTransaction, lock_key

# READ COMMITTED, so that after waiting for the lock a writer sees what its holder committed.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
_WHOLE_STORE = lock_key("store")
_VACUUMED = ", ".join(
    f"{SCHEMA}.{table}"
    for table in (
        *("spaces", "sessions", "session_details", "records"),
        *("chunks", "vectors", "pending_vectors", "segment_parts"),
    )
)
_MAY_VACUUM = (
    "SELECT pg_has_role(relowner, 'USAGE') OR pg_has_role(datdba, 'USAGE') "
    "FROM pg_class c, pg_database "
    f"WHERE c.oid = '{SCHEMA}.records'::regclass AND datname = current_database()"
)
_OLDER_SNAPSHOTS = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    "AND pid <> pg_backend_pid() AND usesysid IS NOT NULL "
    "AND greatest(age(backend_xmin), age(backend_xid)) > age(CAST(CAST(? AS xid8) AS xid))"
)
_RELEASE_SNAPSHOT = "SELECT 1"  # A parameterised statement holds its snapshot until the next.


class PostgresDatabase(Database):
    location: str
    _writing: PostgresTransaction | None
    erasure_caveat = (
        "PostgreSQL can keep erased bytes in its own files, log and backups for a while, where "
        "only its administrator can reach them. docs/explanation/durability.md says how to "
        "clear those."
    )

    def __init__(self, url: str) -> None:
        self._pool = Pool.acquire(url)
        self.location = self._pool.location
        self._is_closed = False
        self._closing = threading.Lock()
        self._reset_write_state()
        try:
            self.read_only = self._is_read_only()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        with self._pool.slot(), self._transaction(begin) as tx:
            yield tx

    @interruptible
    def write(self, *, space: str | None = None, derived: bool = False) -> Iterator[Transaction]:
        """Open a write. `derived` ones are durable too, as a reader's cache outlives a crash."""
        self.require_writable()
        if space is None:
            locks = f"pg_advisory_xact_lock({_WHOLE_STORE})"
        else:
            own = lock_key(f"space {space}")
            locks = f"pg_advisory_xact_lock_shared({_WHOLE_STORE}), pg_advisory_xact_lock({own})"
        if self._process != os.getpid():
            self._reset_write_state()
        # Threads queue here, where they hold no connection.
        with self._write_lock, self._pool.slot(writes=True):
            # Ctrl-C can make a `with` skip its exit (see `interrupts.py`). We hold the lock, so a
            # write that is still open was left by this thread, and can be rolled back.
            if self._writing is not None:
                self._writing.abandon()
            with self._transaction(_BEGIN, f"SELECT {locks}", writes=True) as tx:
                try:
                    self._writing = tx
                    yield tx
                finally:
                    if self._writing is tx:
                        self._writing = None

    def side_transaction(self) -> AbstractContextManager[PostgresTransaction]:
        """Open a transaction without waiting for a pool slot, which the caller may hold."""
        return self._transaction(_BEGIN)

    def _hold_lock(self, name: str, wait: bool) -> Generator[None]:
        self.require_writable()
        with self._transaction(_BEGIN, "SET LOCAL idle_in_transaction_session_timeout = 0") as tx:
            # Poll, since a blocked statement holds a snapshot, which would delay an erasure.
            while not tx.value("SELECT pg_try_advisory_xact_lock(?)", lock_key(name)):
                tx.run(_RELEASE_SNAPSHOT)
                if not wait:
                    raise LockHeldError
                time.sleep(0.05)
            tx.run(_RELEASE_SNAPSHOT)
            yield

    def require_writable(self) -> None:
        self.read_only = self.read_only and self._is_read_only()  # A standby can be promoted.
        if self.read_only:
            raise StoreError(
                f"{self.location} is read-only, so nothing was changed. "
                "Connect to the primary server, as a role that may write."
            )

    def compact(self) -> None:
        self._vacuum("ANALYZE")

    def rewrite(self) -> None:
        """Do nothing: VACUUM FULL blocks every reader, so it is left to the administrator."""

    def purge_old_snapshots(self, wait_seconds: float) -> bool:
        deadline = time.monotonic() + wait_seconds
        with self._connection("") as connection:
            outside = PostgresTransaction(connection)
            now = outside.value("SELECT CAST(pg_snapshot_xmax(pg_current_snapshot()) AS text)")
            while outside.value(_OLDER_SNAPSHOTS, now):
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.02)
        self._vacuum("ANALYZE, INDEX_CLEANUP ON")
        return True

    def close(self) -> None:
        if self._closing.acquire(blocking=False):
            self._is_closed = True
            self._pool.release()

    def _is_read_only(self) -> bool:
        with self.side_transaction() as tx:
            return bool(tx.value("SELECT current_setting('transaction_read_only') = 'on'"))

    def _vacuum(self, options: str) -> None:
        with self._connection("") as connection:
            # Check first: without the privilege, VACUUM skips each table with only a warning.
            if not PostgresTransaction(connection).value(_MAY_VACUUM):
                raise StoreError(
                    f"This role may not vacuum {self.location}. "
                    "Connect as the role that owns the store."
                )
            # Truncating a table's empty end would lock its readers out.
            connection.execute(f"VACUUM ({options}, TRUNCATE false) {_VACUUMED}".encode())

    def _reset_write_state(self) -> None:
        self._process = os.getpid()
        self._write_lock = threading.RLock()
        self._writing = None

    @contextmanager
    def _transaction(
        self, begin: str, first: str = "", *, writes: bool = False
    ) -> Iterator[PostgresTransaction]:
        with self._connection(begin, first) as connection:
            tx = PostgresTransaction(connection)
            try:
                yield tx
            finally:
                tx.end()
            try:
                # Reads commit too, since the driver discards its prepared statements on rollback.
                outcome = connection.execute("COMMIT", prepare=False).statusmessage
            except psycopg.Error as error:
                raise statement_error(error, self.location, committing=writes) from error
            if outcome != "COMMIT":
                raise StoreError(f"A statement failed in {self.location}. Nothing was changed.")

    @contextmanager
    def _connection(self, begin: str, first: str = "") -> Iterator[Connection]:
        if self._is_closed:
            raise StoreError(CLOSED)
        try:
            with self._pool.connection(begin, first) as connection:
                yield connection
        except psycopg.Error as error:
            raise statement_error(error, self.location, committing=False) from error
