"""Run SQL that is written in SQLite's dialect on PostgreSQL, translating statements and values."""

import functools
import hashlib
import itertools
import re
from collections.abc import Generator, Sequence
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader
from psycopg.pq import Format, TransactionStatus
from psycopg.types.numeric import Int8BinaryDumper

from harkback.storage.database import KEYS, TEXT_KEYS, Row, Transaction

SCHEMA = "harkback"

_INTEGERS = "CAST(translate(?, '[]', '{}') AS bigint[])"
_TEXTS = "ARRAY(SELECT json_array_elements_text(CAST(? AS json)))"
_TRANSLATIONS = {
    f"IN (SELECT k.value FROM {KEYS})": f"= ANY ({_INTEGERS})",
    f"IN (SELECT k.value FROM {TEXT_KEYS})": f"= ANY ({_TEXTS})",
    KEYS: f"unnest({_INTEGERS}) AS k (value)",
    TEXT_KEYS: f"unnest({_TEXTS}) AS k (value)",
}
_TYPES = {
    "INTEGER": "bigint",
    "REAL": "double precision",
    "BLOB": "bytea",
    "TEXT": 'text COLLATE "C"',  # Byte order, as in SQLite, whatever the database's own.
    "STRICT, WITHOUT ROWID": "",
    "STRICT": "",
}
_TYPE = re.compile(rf"\b({'|'.join(_TYPES)})\b")
_LITERAL_OR_PLACEHOLDER = re.compile(r"'[^']*'|--.*|\?")
# A cursor fetches few rows at first and more each time, since most callers stop early.
_FIRST_FETCH, _MAX_FETCH = 16, 256
# From either of these, COPY is worth its extra round trips.
_COPIED_ROWS, _COPIED_CHARACTERS = 50, 100_000
# With the default method, compressing a long record takes most of its time under the write lock.
_COMPRESS_QUICKLY = (
    "SELECT set_config(name, 'lz4', TRUE) FROM pg_settings "
    "WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)"
)
_MAX_PLAN_AGE = 5000  # In statements.


class Connection(psycopg.Connection[Row]):
    _statements = _planned_at = 0

    @property
    def is_pooled(self) -> bool:
        """Behind a pooler nothing may outlast a transaction, so no statement is prepared."""
        return self.prepare_threshold is None

    def note_statements(self, count: int) -> None:
        """Count statements, and discard cached plans at intervals, as the tables may grow."""
        self._statements += 0 if self.is_pooled else count
        if self._statements - self._planned_at > min(self._planned_at + 200, _MAX_PLAN_AGE):
            self._planned_at = self._statements
            self.execute("DISCARD PLANS", prepare=False)


class PostgresTransaction(Transaction):
    dialect = "postgres"
    JOINED_INTEGERS = "string_agg(CAST({} AS text), ',')"
    JOINED_BYTES = "string_agg({}, '')"

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._cursor = psycopg.RawCursor(connection)
        self._cursor_numbers = itertools.count()

    def run(self, sql: str, *parameters: Any) -> None:
        """Run one statement, or several if there are no parameters."""
        if parameters:
            self._cursor.execute(_translate(sql), _adapted(parameters))
        else:
            self._cursor.execute(sql.encode(), prepare=False)

    def run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        self._connection.note_statements(len(rows))
        if len(rows) > 1:
            self._cursor.executemany(_translate(sql), map(_adapted, rows))
        elif rows:
            self.run(sql, *rows[0])

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        self._connection.note_statements(1)
        return self._cursor.execute(_translate(sql), _adapted(parameters), binary=True).fetchall()

    def batches(self, size: int, sql: str, *parameters: Any) -> Generator[list[Row]]:
        name, count = f"batches_{next(self._cursor_numbers)}", _FIRST_FETCH
        self.run(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}", *parameters)
        try:
            while True:
                wanted = max(size, count - count % size)
                fetch = f"FETCH {wanted} FROM {name}".encode()
                rows = self._cursor.execute(fetch, binary=True, prepare=False).fetchall()
                for start in range(0, len(rows), size):
                    yield rows[start : start + size]
                if len(rows) < wanted:
                    return
                count = min(4 * count, _MAX_FETCH)
        finally:
            is_usable = self._connection.info.transaction_status == TransactionStatus.INTRANS
            if is_usable and not self._cursor.closed:
                self.run(f"CLOSE {name}")

    def load(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        texts = (value for row in rows for value in row if isinstance(value, str))
        if len(rows) < _COPIED_ROWS and sum(map(len, texts)) < _COPIED_CHARACTERS:
            super().load(table, columns, rows)
            return
        self._connection.note_statements(len(rows))
        self.run(_COMPRESS_QUICKLY)
        with self._cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN".encode()) as copy:
            for row in rows:
                copy.write_row(_adapted(row))

    def load_binary(self, table: str, data: bytes) -> None:
        with self._cursor.copy(f"COPY {table} FROM STDIN (FORMAT binary)".encode()) as copy:
            copy.write(data)

    def lineage(self) -> object:
        """Return the server's start time, and a table's file number, which a restore changes."""
        return self.rows(
            "SELECT date_part('epoch', pg_postmaster_start_time()), "
            "pg_relation_filenode(to_regclass('spaces'))"
        )

    def exclude_others(self, purpose: str) -> None:
        self.run(f"SELECT pg_advisory_xact_lock({lock_key(purpose)})")

    def stored_format(self) -> int:
        # Not to_regclass, whose cache can miss a table created while we waited for the lock.
        exists = self.value(
            "SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = 'store_format'", SCHEMA
        )
        # Qualified, so that a role without access is told so, and not that the table is missing.
        return int(self.value(f"SELECT format FROM {SCHEMA}.store_format")) if exists else 0

    def migrate(self, script: str, to_format: int) -> None:
        self.run(_TYPE.sub(lambda found: _TYPES[found[0]], script))
        self.run("UPDATE store_format SET format = ?", to_format)

    def abandon(self) -> None:
        self._connection.close()

    def end(self) -> None:
        """Close the cursor, so that a leftover generator cannot use a connection given back."""
        self._cursor.close()


def lock_key(name: str) -> int:
    """Hash a name to an advisory lock's number, which other programs are unlikely to use."""
    digest = hashlib.blake2b(f"harkback {name}".encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def adapt(adapters: AdaptersMap) -> None:
    adapters.register_dumper(int, Int8BinaryDumper)  # One type for all ints, and so one plan.
    adapters.register_loader("text", _TextLoader)


@functools.lru_cache(1024)
def _translate(sql: str) -> bytes:
    for ours, theirs in _TRANSLATIONS.items():
        sql = sql.replace(ours, theirs)
    numbers = itertools.count(1)
    return _LITERAL_OR_PLACEHOLDER.sub(
        lambda found: f"${next(numbers)}" if found[0] == "?" else found[0], sql
    ).encode()


def _adapted(values: Sequence[Any]) -> list[Any]:
    """Convert parameters. PostgreSQL's text cannot hold NUL, so escape it, keeping sort order."""
    return [
        value.replace("\1", "\1\2").replace("\0", "\1\1")
        if isinstance(value, str)
        else int(value)
        if isinstance(value, bool)
        else value
        for value in values
    ]


class _TextLoader(Loader):
    format = Format.BINARY

    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return text.replace("\1\1", "\0").replace("\1\2", "\1") if "\1" in text else text
