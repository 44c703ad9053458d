"""Search and verify one space's vector table."""

import threading

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.vector.lance import LanceTables
from harkback.indexes.vector.tables import VectorIndexError, VectorTable, VectorTables
from harkback.storage import Database, Space, Transaction
from harkback.storage.sqlite.database import SqliteDatabase
from harkback.storage.tables.ranking import embedded_since
from harkback.storage.tables.vectors import IndexState, stream_vectors


def tables_of(database: Database) -> VectorTables:
    if isinstance(database, SqliteDatabase):
        return LanceTables(database.path.parent)
    from harkback.indexes.vector.pgvector import PgvectorTables
    from harkback.storage.postgres.database import PostgresDatabase

    assert isinstance(database, PostgresDatabase)
    return PgvectorTables(database)


def table_name(space: Space) -> str:
    return f"{space.key}-{space.epoch}"


class VectorIndex:
    def __init__(self, database: Database) -> None:
        self._tables = tables_of(database)
        self._opened: tuple[IndexState, VectorTable] | None = None
        self._lock = threading.Lock()

    def nearest(
        self,
        space: Space,
        state: IndexState,
        query: NDArray[np.float32],
        count: int,
    ) -> NDArray[np.int64]:
        """Return chunk keys, nearest first. Raises VectorIndexError if the table is damaged."""
        with self._lock:
            if self._opened is None or self._opened[0] != state:
                self._opened = state, open_table(self._tables, space, state)
            table = self._opened[1]
        return table.nearest(query, count)

    def close(self) -> None:
        self._opened = None


def open_table(tables: VectorTables, space: Space, state: IndexState) -> VectorTable:
    table = tables.open(table_name(space))
    if table.size() < state.size:
        raise _lost_rows_error(tables, space)
    return table


def verify_table(tx: Transaction, tables: VectorTables, space: Space, state: IndexState) -> None:
    """Raise VectorIndexError unless the table is readable and complete up to its watermark."""
    table = open_table(tables, space, state)
    table.verify()
    expected = np.setdiff1d(
        embedded_since(tx, space, 0), embedded_since(tx, space, state.watermark)
    )
    # Zero vectors are left out on purpose.
    missing = np.setdiff1d(expected, table.chunks())
    if any(vectors.any() for _, vectors in stream_vectors(tx, missing)):
        raise _lost_rows_error(tables, space)


def _lost_rows_error(tables: VectorTables, space: Space) -> VectorIndexError:
    location = tables.location(table_name(space))
    return VectorIndexError(
        f"The vector index in {location} has lost rows. `harkback optimize` rebuilds it."
    )
