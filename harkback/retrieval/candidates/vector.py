"""Nearest neighbours in a large scope: from the index up to its watermark, and by a scan after."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.indexes.vector.cosine import cosines
from harkback.retrieval.candidates.chunk_table import ChunkTable
from harkback.retrieval.pool import Growing
from harkback.storage import Space, Transaction
from harkback.storage.tables.ranking import embedded_since
from harkback.storage.tables.vectors import load_vectors, stream_vectors

MAX_HELD_PAST_WATERMARK = 30_000
_SAMPLE_SIZE = 512
# Chunks to ask for, for each record wanted, and by what factor to ask again if they are too few.
_CHUNKS_PER_RECORD = 1.5
_WIDENING = 8


class RecentVectors:
    """A scope's vectors that were written after the index's watermark."""

    def __init__(self, watermark: int) -> None:
        self.watermark = self._change = watermark
        self.rows = Growing(np.intp)
        self._vectors: Growing | None = None

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + (self._vectors.nbytes if self._vectors else 0)

    def catch_up(self, tx: Transaction, space: Space, table: ChunkTable) -> None:
        if self._change == space.change:
            return
        rows = table.rows_of(embedded_since(tx, space, self._change))
        rows = rows[rows >= 0]
        if len(self.rows.rows) + len(rows) > MAX_HELD_PAST_WATERMARK:
            self._vectors = None
        elif len(rows):
            keys, vectors = load_vectors(tx, table.keys.rows[rows].tolist())
            rows = table.rows_of(np.array(keys))
            self._vectors = self._vectors or Growing((np.float32, vectors.shape[1:]))
            self._vectors.append(vectors)
        self.rows.append(rows)
        self._change = space.change

    def cosines(self, query: NDArray[np.float32]) -> Floats | None:
        """Return their cosines, or None if they are too many to hold in memory."""
        return None if self._vectors is None else cosines(self._vectors.rows, query)


class Sample:
    """Vectors drawn evenly from a scope, which cosines are standardised against."""

    def __init__(self) -> None:
        self.vectors = np.empty((0, 0), np.float32)
        self._drawn_from = 0

    def refresh(self, tx: Transaction, table: ChunkTable, visible: NDArray[np.bool_]) -> None:
        """Resample whenever the scope has grown or shrunk by a tenth."""
        count = int(np.count_nonzero(visible)) - int(np.count_nonzero(table.pending.rows))
        if abs(count - self._drawn_from) > abs(self._drawn_from) // 10:
            keys = table.keys.rows[visible & ~table.pending.rows]
            step = max(1, len(keys) // _SAMPLE_SIZE) | 1  # Odd, since speakers alternate.
            self.vectors, self._drawn_from = load_vectors(tx, keys[::step].tolist())[1], count

    def cosines(self, query: NDArray[np.float32] | None) -> Floats:
        return (
            np.empty(0) if query is None or not len(self.vectors) else cosines(self.vectors, query)
        )


@dataclass
class VectorSearch:
    """One query's searches, which share the index's results."""

    tx: Transaction
    table: ChunkTable
    query: NDArray[np.float32]
    ask_index: Callable[[int, bool], Integers] | None
    """Given a count and whether to be thorough, returns the nearest chunks' keys. None to scan."""
    index_size: int
    recent: RecentVectors
    max_copies: int
    _asked: int = 0
    _answer: Callable[[], Integers] = lambda: np.empty(0, np.int64)
    _scanned: Floats | None = None

    def begin(
        self, executor: Executor, among: NDArray[np.bool_], limit: int, at_least: int
    ) -> None:
        """Start the first index search on another thread, so that the caller can work meanwhile."""
        asked = max(self._to_ask(among, limit), at_least)
        if self.ask_index and asked and self.index_size:
            with suppress(RuntimeError):  # No thread starts once the main one has ended.
                self._answer = executor.submit(self.ask_index, asked, False).result
                self._asked = asked

    def best(self, among: NDArray[np.bool_], limit: int) -> list[list[int]]:
        """Return lists of versions, nearest first, that together hold the nearest `limit`."""
        asked = self._to_ask(among, limit) if self.ask_index else 0
        while asked:
            found = self.among_nearest(asked, among, limit)
            if len(found[0]) >= limit or len(self._answer()) >= self.index_size:
                return found
            asked = asked * _WIDENING if asked * _WIDENING < np.count_nonzero(among) else 0
        return [self.scan(among, limit)]

    def _to_ask(self, among: NDArray[np.bool_], limit: int) -> int:
        """Return how many results to request, or 0 if a scan costs less.

        The index cannot filter, so a narrow filter needs more results.
        """
        count = int(np.count_nonzero(among))
        asked = round(limit * _CHUNKS_PER_RECORD * max(self.index_size / max(count, 1), 1))
        return asked if asked < count or 4 * count > self.index_size else 0

    def among_nearest(self, asked: int, among: NDArray[np.bool_], limit: int) -> list[list[int]]:
        """Like `best`, but look no further than the index's nearest `asked`."""
        if self.ask_index is None:
            return [self.scan(among, limit)]
        if asked > self._asked:
            keys = self.ask_index(asked, self._asked > 0)
            self._asked, self._answer = asked, lambda: keys
        rows = self.table.rows_of(self._answer())
        rows = rows[rows >= 0]
        return [self._versions(rows[among[rows]], limit), self._among_recent(among, limit)]

    def _among_recent(self, among: NDArray[np.bool_], limit: int) -> list[int]:
        rows = self.recent.rows.rows
        if not (wanted := among[rows]).any():
            return []
        if (held := self.recent.cosines(self.query)) is not None:
            return self._nearest(rows[wanted], held[wanted], limit)
        unindexed = np.zeros(len(among), bool)
        unindexed[rows[wanted]] = True
        return self.scan(unindexed, limit)

    def scan(self, among: NDArray[np.bool_], limit: int) -> list[int]:
        """Search exactly, by reading vectors from SQL. No chunk is read twice."""
        if self._scanned is None:
            self._scanned = np.full(len(among), np.nan, np.float32)
        scanned, table = self._scanned, self.table
        unread = among & np.isnan(scanned) & ~table.pending.rows
        for keys, vectors in stream_vectors(self.tx, table.keys.rows[unread]):
            scanned[table.rows_of(keys)] = cosines(vectors, self.query)
        rows = np.flatnonzero(among & ~np.isnan(scanned))
        return self._nearest(rows, scanned[rows], limit)

    def _nearest(self, rows: Integers, scores: Floats, limit: int) -> list[int]:
        depth = limit * _WIDENING
        if len(rows) > depth:
            top = np.argpartition(-scores, depth)[:depth]
            if len(found := self._versions(rows[top[np.argsort(-scores[top])]], limit)) == limit:
                return found
        return self._versions(rows[np.argsort(-scores, kind="stable")], limit)

    def _versions(self, rows: Integers, limit: int) -> list[int]:
        return self.table.first_versions(rows, limit, self.max_copies)
