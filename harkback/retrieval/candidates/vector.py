"""Find the rows that may be nearest a query: by a scan of sign bits, or in a vector table.

Either way the order is rough, so more rows are found than are wanted, and then scored in full.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import cached_property, partial
from typing import Generic, TypeVar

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

_Result = TypeVar("_Result")

# The planes of this many rows about fit a core's cache.
_BLOCK = 2**17
# A second thread repays its start from this many rows.
_LEAST_SHARED = 2 * _BLOCK
_ASKED_OF_TABLE = 600
# A table cannot filter, so it serves only searches of at least this share of its rows.
_LEAST_SHARE_OF_TABLE = 0.05


class _Job(Generic[_Result]):
    """Work that a helping thread may begin. If it has not when it is due, the caller does it."""

    def __init__(self, work: Callable[[], _Result], helper: Executor | None) -> None:
        self._work = work
        self._future: Future[_Result] | None = None
        with suppress(RuntimeError):  # No thread starts once the main one has ended.
            self._future = helper.submit(work) if helper else None

    def result(self) -> _Result:
        if self._future is None or self._future.cancel():
            return self._work()
        return self._future.result()


class Scan:
    """One query's estimates for the rows `among`. With a `helper`, a long scan starts at once."""

    def __init__(
        self, snapshot: Snapshot, among: Mask, query: Vectors, helper: Executor | None = None
    ) -> None:
        self._snapshot, self._among, self._query = snapshot, among, query
        self._first, self._stop = span_of(among)
        self._filled = np.zeros(len(snapshot), np.int16)
        is_long = helper and np.count_nonzero(among) >= _LEAST_SHARED
        self._jobs = [_Job(each, helper) for each in self._blocks()] if is_long else None

    def nearest(self, among: Mask, count: int) -> tuple[Integers, bool]:
        """Return about `count` of these rows, and whether those are all. They are of the scan's."""
        first, stop = self._first, self._stop
        if np.count_nonzero(among := among[first:stop]) <= count:
            return np.flatnonzero(among) + first, True
        rows, is_all = highest(self._estimates[first:stop] * among, count)
        return rows + first, is_all

    @cached_property
    def _estimates(self) -> NDArray[np.int16]:
        # From the end, to meet the helping thread halfway.
        for job in reversed(self._jobs or [_Job(each, None) for each in self._blocks()]):
            job.result()
        return self._filled

    def _blocks(self) -> Iterator[Callable[[], None]]:
        for start, segment in self._snapshot:
            first, stop = span_of(self._among[start : start + len(segment)])
            if not len(segment.sketch.along):
                yield partial(self._score, start + first, start + stop)
                continue
            for at in range(first - first % WORD, stop, _BLOCK):
                out = self._filled[start + at : start + min(at + _BLOCK, stop)]
                yield partial(segment.sketch.estimate, self._query, at, out)

    def _score(self, first: int, stop: int) -> None:
        rows = first + np.flatnonzero(self._among[first:stop])
        self._filled[rows] = as_estimates(self._snapshot.products(rows, self._query)[0])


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
    """The table's results, and a scan of the segments that it lacks vectors of."""

    def __init__(
        self, snapshot: Snapshot, among: Mask, query: Vectors, helper: Executor, table: Table
    ) -> None:
        self._snapshot, self._among, self._query, self._table = snapshot, among, query, table
        self._job = _Job(partial(table.nearest, query, among), helper)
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
        keys = self._job.result()
        return None if keys is None else self._snapshot.rows_of_chunks(keys)
