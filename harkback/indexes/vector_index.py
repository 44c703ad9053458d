"""Nearest neighbours in a large scope: LanceDB up to its watermark, and SQL past it."""

import threading
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.lance_table import LanceTable, VectorIndexError
from harkback.indexes.vector_scan import scan, scan_recent
from harkback.storage.chunks import owners, select_chunks
from harkback.storage.database import Transaction
from harkback.storage.index_state import IndexState, read_index_state
from harkback.storage.selection import Filters, Scope, all_of
from harkback.storage.spaces import Space

_MAX_SESSIONS_IN_FILTER = 1000
# How many chunks to ask LanceDB for, as multiples of the number of records wanted.
_WIDENING = (2, 16, 128)
# Up to this many chunks, an exact scan costs less than asking again for more.
_CHEAP_SCAN = 5000


def index_folder(store_folder: Path, space: Space) -> Path:
    return store_folder / "vectors" / f"{space.key}-{space.epoch}"


class VectorIndex:
    """The reading side of one space's index."""

    def __init__(self, store_folder: Path) -> None:
        self._store_folder = store_folder
        self._opened: tuple[IndexState, LanceTable] | None = None
        self._lock = threading.Lock()

    def nearest(
        self,
        tx: Transaction,
        space: Space,
        query: NDArray[np.float32],
        scope: Scope,
        filters: Filters,
        limit: int,
    ) -> list[int]:
        """Versions that pass the filters, among which are the nearest `limit` that do.

        Raises VectorIndexError if the table is damaged; `scan` then gives the answer.
        """
        state = read_index_state(tx, space)
        wanted = all_of(scope.visible(space), *filters.conditions().values())
        from_sessions = all_of(scope.visible(space, leads=True), *filters.conditions().values())
        sessions = _sessions_in_scope(tx, space, scope)
        if sessions == []:
            return []
        # LanceDB knows only sessions, so ask it for more until enough pass the other filters.
        for multiple in _WIDENING if state.size else ():
            asked = limit * multiple
            chunks = self._table(space, state).nearest(query, asked, sessions, state.trained_size)
            passing = owners(tx, chunks, wanted)
            found = list(dict.fromkeys(passing[chunk] for chunk in chunks if chunk in passing))
            saw_everything = len(chunks) < asked and not state.trained_size
            if len(found) >= limit or saw_everything:
                return found[:limit] + scan_recent(tx, space, state.watermark, query, wanted, limit)
            if len(select_chunks(tx, from_sessions, _CHEAP_SCAN)) < _CHEAP_SCAN:
                break
        return scan(tx, query, from_sessions, limit)

    def close(self) -> None:
        self._opened = None

    def _table(self, space: Space, state: IndexState) -> LanceTable:
        with self._lock:
            if self._opened is None or self._opened[0] != state:
                self._opened = state, open_table(self._store_folder, space, state)
            return self._opened[1]


def open_table(store_folder: Path, space: Space, state: IndexState) -> LanceTable:
    folder = index_folder(store_folder, space)
    table = LanceTable(folder)
    if table.size() < state.size:
        raise VectorIndexError(
            f"The vector index in {folder} has lost rows. `harkback optimize` rebuilds it."
        )
    return table


def _sessions_in_scope(tx: Transaction, space: Space, scope: Scope) -> list[int] | None:
    """None where the scope is everything, or too many sessions to list in a filter."""
    if (select := scope.sessions(space)) is None:
        return None
    keys = tx.column(f"{select.text} LIMIT ?", *select.parameters, _MAX_SESSIONS_IN_FILTER + 1)
    return keys if len(keys) <= _MAX_SESSIONS_IN_FILTER else None
