"""Vector tables in PostgreSQL: half-precision copies of the vectors, with an IVFFlat index.

HNSW would take hours to build for a million vectors on a small server, and IVFFlat takes minutes.
"""

import math
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np
from numpy.typing import NDArray
from psycopg.errors import LockNotAvailable

from harkback.errors import StoreError
from harkback.indexes.vector.tables import TableInUseError, VectorIndexError
from harkback.storage import Sql
from harkback.storage.postgres.database import PostgresDatabase
from harkback.storage.postgres.errors import is_corruption
from harkback.storage.postgres.transaction import PostgresTransaction
from harkback.storage.tables.ranking import integer_columns

_PREFIX = "vector_index_"
_MAX_LISTS = 2000
_MAX_INDEXED_DIMENSIONS = 4000  # pgvector's limit. Wider vectors are scanned.
_SAMPLES_PER_LIST = 50  # The size of pgvector's own training sample.
# Probe the square root of the number of lists, as pgvector advises, but at least 24: fewer miss
# too much of a small table.
_SET_PROBES = f"""
SELECT set_config('ivfflat.iterative_scan', 'relaxed_order', true), set_config(
    'ivfflat.probes',
    least({_MAX_LISTS}, ? * greatest(24, round(sqrt(sqrt(abs(reltuples))))))::integer::text,
    true
) FROM pg_class WHERE oid = to_regclass(?)
"""
# Dropping a table must outwait the second that the server takes to cancel autovacuum. Dropping an
# index must give up soon, since searches queue behind it.
_TABLE_DROP_WAIT, _INDEX_DROP_WAIT = "2s", "200ms"
_OWNER = "SELECT relowner::regrole::text FROM pg_class WHERE oid = 'vectors'::regclass"
_COPY_HEADER, _COPY_TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"


class PgvectorTables:
    are_usable = True

    def __init__(self, database: PostgresDatabase) -> None:
        self._database = database

    def location(self, name: str) -> str:
        return f"the table {_table(name)}"

    def names(self) -> list[str]:
        with self._database.side_transaction() as tx:
            tables = tx.column(
                "SELECT tablename::text FROM pg_tables "
                "WHERE schemaname = current_schema() AND tablename ~ ?",
                f"^{_PREFIX}[0-9]+_[0-9]+$",
            )
        return [table.removeprefix(_PREFIX).replace("_", "-") for table in tables]

    def open(self, name: str) -> "PgvectorTable":
        return PgvectorTable(self._database, _table(name))

    def create(self, name: str, dimensions: int) -> "PgvectorTable":
        """Create a table and give it to the store's owner, in case a superuser is running this."""
        with self._database.side_transaction() as tx:
            tx.run(
                f"CREATE TABLE {_table(name)} "
                f"(chunk bigint NOT NULL, vector halfvec({dimensions:d}) NOT NULL);"
                f"ALTER TABLE {_table(name)} ALTER vector SET STATISTICS 0, "
                f"OWNER TO {tx.value(_OWNER)}"
            )
        return self.open(name)

    def drop(self, name: str) -> None:
        with self._database.side_transaction() as tx:
            _drop(tx, "TABLE", _table(name), _TABLE_DROP_WAIT)


class PgvectorTable:
    def __init__(self, database: PostgresDatabase, table: str) -> None:
        self._database = database
        self._table = table
        self._index = f"{table}_lists"

    def size(self) -> int:
        with self._transaction() as tx:
            return int(tx.value(f"SELECT count(*) FROM {self._table}"))

    def chunks(self) -> NDArray[np.int64]:
        with self._transaction() as tx:
            return integer_columns(tx, ["chunk"], Sql(self._table))[0]

    def add(self, chunks: Sequence[int], vectors: NDArray[np.float32]) -> None:
        kept = vectors.any(axis=1)
        rows = _copy_rows(np.array(chunks)[kept], vectors[kept])
        with self._transaction() as tx:
            tx.load_binary(self._table, _COPY_HEADER + rows + _COPY_TRAILER)

    def train(self, size: int) -> None:
        """Build a new index. Searches use the old one meanwhile, and `compact` drops it."""
        lists, index = min(math.isqrt(size), _MAX_LISTS), self._index
        with self._transaction() as tx:
            dimensions = tx.value(f"SELECT vector_dims(vector) FROM {self._table} LIMIT 1")
            if dimensions > _MAX_INDEXED_DIMENSIONS:
                return
            # pgvector refuses to cluster unless the sample, and its distances, fit in memory.
            needed = lists * _SAMPLES_PER_LIST * (4 * lists + 2 * dimensions)
            tx.run(
                f"SET LOCAL maintenance_work_mem = '{128 + round(1.2 * needed / 2**20)}MB';"
                f"CREATE INDEX {index}_new ON {self._table} "
                f"USING ivfflat (vector halfvec_ip_ops) WITH (lists = {lists});"
                f"ALTER INDEX IF EXISTS {index} RENAME TO {index}_{secrets.token_hex(4)};"
                f"ALTER INDEX {index}_new RENAME TO {index}"
            )

    def compact(self) -> None:
        """Drop the old indexes. One that is still in use is harmless, and is left for next time."""
        with suppress(TableInUseError), self._transaction() as tx:
            for index in tx.column(
                "SELECT indexname::text FROM pg_indexes "
                "WHERE schemaname = current_schema() AND indexname ~ ?",
                f"^{self._index}_[0-9a-f]+$",
            ):
                _drop(tx, "INDEX", index, _INDEX_DROP_WAIT)

    def verify(self) -> None:
        with self._transaction() as tx:
            tx.run(f"SELECT sum(l2_norm(vector)) FROM {self._table}")
            if dimensions := tx.value(f"SELECT vector_dims(vector) FROM {self._table} LIMIT 1"):
                self._search(tx, np.ones(dimensions, np.float32), 1, effort=_MAX_LISTS)

    def nearest(self, query: NDArray[np.float32], limit: int) -> NDArray[np.int64]:
        with self._transaction() as tx:
            return self._search(tx, query, limit, effort=1)

    def _search(
        self, tx: PostgresTransaction, query: NDArray[np.float32], limit: int, effort: int
    ) -> NDArray[np.int64]:
        """Return the nearest chunks. An iterative scan is only roughly ordered, so sort again."""
        tx.run(_SET_PROBES, effort, self._table)
        found = tx.value(
            "SELECT string_agg(int8send(chunk), '' ORDER BY distance, chunk) FROM ("
            "SELECT chunk, vector <#> (SELECT CAST(? AS halfvec)) AS distance "
            f"FROM {self._table} ORDER BY distance LIMIT ?) AS nearest",
            *(str(query.tolist()), limit),
        )
        return np.frombuffer(found or b"", ">i8").astype(np.int64)

    @contextmanager
    def _transaction(self) -> Iterator[PostgresTransaction]:
        try:
            with self._database.side_transaction() as tx:
                yield tx
        except StoreError as error:
            if not is_corruption(error.__cause__):
                raise
            raise VectorIndexError(
                f"The vector index in the table {self._table} is missing or damaged. "
                "`harkback optimize` rebuilds it."
            ) from error


def _table(name: str) -> str:
    return _PREFIX + name.replace("-", "_")


def _drop(tx: PostgresTransaction, kind: str, name: str, wait: str) -> None:
    try:
        tx.run(f"SET LOCAL lock_timeout = '{wait}'; DROP {kind} IF EXISTS {name}")
    except LockNotAvailable as error:
        raise TableInUseError(
            f"A reader, such as pg_dump, is using {name}. Try again once it has ended."
        ) from error


def _copy_rows(chunks: NDArray[np.int64], vectors: NDArray[np.float32]) -> bytes:
    """Encode rows in COPY's binary format: a field count, then each field's length and bytes."""
    dimensions = vectors.shape[1]
    layout = [
        *(("fields", ">i2"), ("chunk_bytes", ">i4"), ("chunk", ">i8"), ("vector_bytes", ">i4")),
        *(("dimensions", ">i2"), ("unused", ">i2"), ("vector", ">f2", (dimensions,))),
    ]
    rows = np.zeros(len(chunks), layout)
    rows["fields"], rows["chunk_bytes"], rows["chunk"] = 2, 8, chunks
    rows["vector_bytes"], rows["dimensions"] = 4 + 2 * dimensions, dimensions
    rows["vector"] = vectors
    return rows.tobytes()
