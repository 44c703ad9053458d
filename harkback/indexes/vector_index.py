"""The reading side of one space's LanceDB table."""

import sys
import threading
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.lance_table import LanceTable, VectorIndexError
from harkback.storage.database import Transaction
from harkback.storage.index_state import IndexState
from harkback.storage.outlines import embedded_since
from harkback.storage.spaces import Space
from harkback.storage.vectors import stream_vectors

# Scanning this many vectors in SQL takes about as long as importing LanceDB.
_SCAN_INSTEAD_OF_IMPORT = 500_000


def index_folder(store_folder: Path, space: Space) -> Path:
    return store_folder / "vectors" / f"{space.key}-{space.epoch}"


class VectorIndex:
    def __init__(self, store_folder: Path, *, always: bool) -> None:
        """With `always`, it serves scopes of any size."""
        self.always = always
        self._store_folder = store_folder
        self._opened: tuple[IndexState, LanceTable] | None = None
        self._scanned = 0
        self._lock = threading.Lock()

    def is_worth_using(self, chunks: int) -> bool:
        """False while scans have cost less than the import, which a short command thus avoids."""
        self._scanned += chunks
        return self.always or "lancedb" in sys.modules or self._scanned > _SCAN_INSTEAD_OF_IMPORT

    def nearest(
        self,
        space: Space,
        state: IndexState,
        query: NDArray[np.float32],
        count: int,
        thorough: bool,
    ) -> NDArray[np.int64]:
        """Chunks, nearest first. Raises VectorIndexError if the table is damaged."""
        if not state.size:
            return np.empty(0, np.int64)
        with self._lock:
            if self._opened is None or self._opened[0] != state:
                self._opened = state, open_table(self._store_folder, space, state)
            table = self._opened[1]
        return table.nearest(query, count, thorough=thorough)

    def close(self) -> None:
        self._opened = None


def open_table(store_folder: Path, space: Space, state: IndexState) -> LanceTable:
    folder = index_folder(store_folder, space)
    table = LanceTable(folder)
    if table.size() < state.size:
        raise _lost_rows(folder)
    return table


def verify_table(tx: Transaction, store_folder: Path, space: Space, state: IndexState) -> None:
    """Raises VectorIndexError unless it is readable and has every vector up to its watermark."""
    table = open_table(store_folder, space, state)
    table.verify()
    due = np.setdiff1d(embedded_since(tx, space, 0), embedded_since(tx, space, state.watermark))
    # Zero vectors are left out on purpose.
    if any(vectors.any() for _, vectors in stream_vectors(tx, np.setdiff1d(due, table.chunks()))):
        raise _lost_rows(index_folder(store_folder, space))


def _lost_rows(folder: Path) -> VectorIndexError:
    return VectorIndexError(
        f"The vector index in {folder} has lost rows. `harkback optimize` rebuilds it."
    )
