"""Find the rows that may be nearest a query: by a scan of sign bits, or in a vector table.

Either way the order is rough, so more rows are found than are wanted, and then scored in full.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.columns.snapshot import Mask, Snapshot, span_of
from harkback.indexes.keyword.bm25 import Integers
from harkback.indexes.vector.index import VectorIndex
from harkback.indexes.vector.quantised import WORD, Vectors, as_estimates
from harkback.indexes.vector.tables import VectorIndexError
from harkback.retrieval.candidates.picking import highest
from harkback.storage import Space, Transaction
from harkback.storage.tables.vectors import read_index_state

# Scanning this many rows takes as long as scoring one.
_SCANNED_PER_SCORED = 50
_ASKED_OF_TABLE = 600
# A table cannot filter, so it serves only searches of at least this share of its rows.
_LEAST_SHARE_OF_TABLE = 0.05


class Scan:
    """One query's estimates for the rows `among`, made when they are first needed."""

    def __init__(self, snapshot: Snapshot, among: Mask, query: Vectors) -> None:
        self._snapshot, self._among, self._query = snapshot, among, query

    def nearest(self, among: Mask, count: int) -> tuple[Integers, bool]:
        """Return about `count` of a subset of the scan's rows, and whether those are all of it."""
        if np.count_nonzero(among) <= count:
            return np.flatnonzero(among), True
        return highest(self._estimates, among, count)

    @cached_property
    def _estimates(self) -> NDArray[np.int16]:
        estimates = np.zeros(len(self._snapshot), np.int16)
        for start, segment in self._snapshot:
            among = self._among[start : start + len(segment)]
            if np.count_nonzero(among) * _SCANNED_PER_SCORED > len(segment.sketch.along) > 0:
                first, stop = span_of(among)
                first -= first % WORD
                segment.sketch.estimate(self._query, first, estimates[start + first : start + stop])
            else:
                rows = start + np.flatnonzero(among)
                estimates[rows] = as_estimates(self._snapshot.products(rows, self._query)[0])
        return estimates


class Table:
    """A space's vector table, as one transaction sees it."""

    def __init__(self, tx: Transaction, space: Space, index: VectorIndex) -> None:
        self.state = read_index_state(tx, space)
        self.damage: str | None = None
        self._nearest = partial(index.nearest, space, self.state)

    def serves(self, among: Mask) -> bool:
        return 0 < _LEAST_SHARE_OF_TABLE * self.state.size <= int(np.count_nonzero(among))

    def nearest(self, query: Vectors, among: Mask) -> Integers | None:
        """Return chunk keys, or None if the table is damaged."""
        share = min(np.count_nonzero(among) / self.state.size, 1)
        try:
            return self._nearest(query, round(_ASKED_OF_TABLE / share))
        except VectorIndexError as error:
            self.damage = str(error)
            return None


class TableSearch:
    """The table's results, and a scan of the segments that it lacks vectors of.

    The table is searched on the helping thread, while the caller searches by keyword.
    """

    def __init__(
        self, snapshot: Snapshot, among: Mask, query: Vectors, helper: Executor, table: Table
    ) -> None:
        self._snapshot, self._among, self._query, self._table = snapshot, among, query, table
        self._keys: Callable[[], Integers | None] = partial(table.nearest, query, among)
        with suppress(RuntimeError):  # No thread starts once the main one has ended.
            self._keys = helper.submit(self._keys).result
        self._lacking = among & snapshot.joined(
            lambda each: np.full(len(each), each.last_embedded_at > table.state.watermark)
        )
        self._scan = Scan(snapshot, self._lacking, query)

    def nearest(self, among: Mask, count: int) -> tuple[Integers, bool]:
        rows, is_deep = self._rows, count > 2 * _ASKED_OF_TABLE
        if rows is None or is_deep or not self._table.serves(among):
            return Scan(self._snapshot, among, self._query).nearest(among, count)
        if np.count_nonzero(among) <= count:
            return np.flatnonzero(among), True
        scanned, _ = self._scan.nearest(among & self._lacking, count)
        # Only the main search is worth a scan of everything, if these prove too few.
        return np.union1d(rows[among[rows]], scanned), among is not self._among

    @cached_property
    def _rows(self) -> Integers | None:
        keys = self._keys()
        return None if keys is None else self._snapshot.rows_of_chunks(keys)
