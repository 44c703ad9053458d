"""A process's connections to one database, which all of its Stores share.

`psycopg_pool` is not used because it connects in background threads. While the server is down, a
caller waits out a timeout instead of getting the cause at once, and after a restart it backs off
for seconds between dead connections.
"""

import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from harkback.errors import InvalidInputError, StoreBusyError
from harkback.storage import database
from harkback.storage.postgres.errors import connection_error, is_pool_exhausted
from harkback.storage.postgres.transaction import SCHEMA, Connection, adapt
from harkback.storage.postgres.urls import UNREADABLE, without_secrets

MAX_THREADS = 8
# Fewer than MAX_THREADS, so that writers who wait for a lock leave room for readers.
MAX_WRITERS = 6
_MAX_IDLE = 12
# These detect a dead server within a minute. The URL can override them.
_DEFAULTS = {
    "application_name": "harkback",
    "connect_timeout": "10",
    "keepalives_idle": "20",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}
# A dead client must not keep its space locked.
_KEEPALIVES = (
    "SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"
)
_PLANNING = {
    # Our queries are written as nested loops over indexes. Otherwise the planner assumes that a
    # space newer than its statistics is empty, and scans all of it for every row.
    "plan_cache_mode": "force_generic_plan",
    "random_page_cost": "1.1",
    "work_mem": "32MB",
    "enable_seqscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "enable_material": "off",
    # Starting the JIT compiler or parallel workers takes longer than a recall.
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
}
_SEARCH_PATH = f"""'{SCHEMA}, ' || coalesce(
    (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'), 'public'
)"""
# A write must not be acknowledged, or seen, and then undone by a crash.
_DURABLE = "coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on')"


class Pool:
    def __init__(self, url: str) -> None:
        self.location = without_secrets(url)
        self._url = url
        try:
            self._options = _DEFAULTS | conninfo_to_dict(url) | {"client_encoding": "UTF8"}
        except (psycopg.Error, UnicodeError):
            self._options = {}
        if not self._options:  # Outside `except`, or the chained error would quote the URL.
            raise InvalidInputError(UNREADABLE)
        self._users = 0
        self._reset()

    @staticmethod
    def acquire(url: str) -> "Pool":
        """Return the URL's shared pool. Pair each call with a `release`."""
        with _pools_lock:
            pool = _POOLS[url] = _POOLS.get(url) or Pool(url)
            pool._users += 1
            return pool

    def release(self) -> None:
        with _pools_lock:
            self._users -= 1
            if not self._users:
                del _POOLS[self._url]
                with self._changed:
                    while self._idle:
                        self._idle.pop().close()

    @contextmanager
    def slot(self, *, writes: bool = False) -> Iterator[None]:
        """Wait for one of MAX_THREADS slots, as a server has few connections. Re-entrant."""
        thread, working, writers = threading.get_ident(), self._working, self._writers

        def has_room() -> bool:
            return len(working) < MAX_THREADS and not (writes and len(writers) >= MAX_WRITERS)

        with self._changed:
            if not self._changed.wait_for(
                lambda: thread in working or has_room(), database.WRITE_WAIT_SECONDS
            ):
                raise StoreBusyError(
                    f"Every connection to {self.location} is busy. Nothing was changed; try again."
                )
            working[thread] += 1
            if writes:
                writers.add(thread)
        try:
            yield
        finally:
            with self._changed:
                working[thread] -= 1
                if not working[thread]:
                    del working[thread]
                    writers.discard(thread)
                    self._changed.notify_all()

    @contextmanager
    def connection(self, begin: str, first: str = "") -> Iterator[Connection]:
        """Lend a connection that has run `begin` and `first`, and roll back what is uncommitted.

        Without `begin`, it may lack our settings, such as the search path.
        """
        connection = self._check_out(begin, first)
        try:
            yield connection
        finally:
            self._check_in(connection)

    def _check_out(self, begin: str, first: str) -> Connection:
        while True:
            with self._changed:
                idle = self._idle.pop() if self._idle else None
            connection = idle or self._connect()
            try:
                settings = _settings(is_local=True) if begin and connection.is_pooled else ""
                connection.execute(f"{begin}; {settings}; {first}".encode(), prepare=False)
                return connection
            except BaseException as error:
                # An idle connection dies when the server restarts, so try the next one.
                was_dead = idle and connection.broken and isinstance(error, psycopg.Error)
                self._check_in(connection)
                if not was_dead or is_pool_exhausted(error):
                    raise

    def _connect(self) -> Connection:
        try:
            connection = Connection.connect(autocommit=True, **self._options)  # type: ignore[arg-type]
        except psycopg.Error as error:
            # The driver's frames hold the password, and some tools print a traceback's variables.
            raise connection_error(error, self.location) from None
        try:
            adapt(connection.adapters)
            # A pooler greets its clients with made-up process ids, for cancelling queries.
            server = connection.execute("SELECT pg_backend_pid()").fetchone()
            if server == (connection.info.backend_pid,):
                connection.execute(f"{_settings(is_local=False)}; {_KEEPALIVES}".encode())
            else:
                connection.prepare_threshold = None
        except BaseException:
            connection.close()
            raise
        return connection

    def _check_in(self, connection: Connection) -> None:
        try:
            status = connection.info.transaction_status
            if status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
                connection.rollback()
        except psycopg.Error:  # Closing it ends the transaction just as well.
            connection.close()
        finally:
            with self._changed:
                is_clean = connection.info.transaction_status == TransactionStatus.IDLE
                if is_clean and self._users and len(self._idle) < _MAX_IDLE:
                    self._idle.append(connection)
                else:
                    connection.close()

    def _reset(self) -> None:
        self._idle: list[Connection] = []
        self._working: Counter[int] = Counter()
        self._writers: set[int] = set()
        self._changed = threading.Condition()


def _settings(*, is_local: bool) -> str:
    """Return a statement that applies our settings, to the session or to the transaction."""
    constants = _PLANNING | {"lock_timeout": f"{database.WRITE_WAIT_SECONDS}s"}
    values = {name: f"'{value}'" for name, value in constants.items()}
    values |= {"search_path": _SEARCH_PATH, "synchronous_commit": _DURABLE}
    calls = (f"set_config('{name}', {value}, {is_local})" for name, value in values.items())
    return f"SELECT {', '.join(calls)}"


_POOLS: dict[str, Pool] = {}
_pools_lock = threading.Lock()
# A child must neither use its parent's connections nor close them.
_INHERITED: list[Connection] = []


def _in_forked_child() -> None:
    global _pools_lock
    _pools_lock = threading.Lock()
    for pool in _POOLS.values():
        _INHERITED.extend(pool._idle)
        pool._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_forked_child)
