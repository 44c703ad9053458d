"""A few numbers for each chunk of a scope that is too large to hold in memory."""

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Integers
from harkback.retrieval.pool import Growing
from harkback.storage import Scope, Space, Sql, Transaction, all_of
from harkback.storage.tables import ranking
from harkback.storage.tables.ranking import ChunkOutline

NOT_HERE = -1


class ChunkTable:
    """A row for each chunk of every version, current or not, ordered by version."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.authors: set[str] = set()
        self.keys, self.versions, self.times = (Growing(np.int64) for _ in range(3))
        self.lengths = Growing(np.int32)
        self._checksums = Growing(np.uint32)
        self.pending = Growing(np.bool_)
        self._current = Growing(np.bool_)
        self._current_length = 0
        self._expiries: dict[int, int] = {}
        self._expiring_rows = self._expiring_at = np.empty(0, np.int64)
        # Keys are dense, so a lookup array (row + 1, or 0 for none) is quicker than a search.
        self._first_key = 0
        self._row_after = Growing(np.int32)

    def __len__(self) -> int:
        return len(self.keys.rows)

    @property
    def nbytes(self) -> int:
        arrays = sum(each.nbytes for each in vars(self).values() if isinstance(each, Growing))
        return arrays + 100 * len(self.authors) + 150 * len(self._expiries)

    def read(self, tx: Transaction, space: Space, where: Sql) -> None:
        """Add the versions that pass `where`, and update which of them are current."""
        outline = ranking.outline_chunks(tx, where, self._scope.current())
        known = int(outline.version.searchsorted(self.versions.rows[-1:], "right").sum())
        if known < len(outline.key):
            self._append(tx, space, ChunkOutline(*(column[known:] for column in outline)))
        rows, is_current = self.rows_of(outline.key), outline.is_current.astype(bool)
        was_current = self._current.rows[rows]
        self._current_length += int(outline.length[is_current].sum())
        self._current_length -= int(outline.length[was_current].sum())
        self._current.rows[rows] = is_current
        self.authors.update(ranking.authors(tx, all_of(where, self._scope.current())))
        if expiries := ranking.expiries(tx, where):
            self._note_expiries(expiries)

    def rows_of(self, keys: Integers) -> Integers:
        """Map chunk keys to rows, with NOT_HERE for the chunks of other scopes."""
        table, places = self._row_after.rows, keys - self._first_key
        if not len(table):
            return np.full(len(keys), NOT_HERE)
        inside = (places >= 0) & (places < len(table))
        rows: Integers = table.take(places, mode="clip") * inside - 1
        return rows

    def first_versions(self, rows: Integers, limit: int, max_copies: int) -> list[int]:
        """Return the first `limit` versions in these rows, with at most `max_copies` of a text."""
        found: dict[int, None] = {}
        copies: dict[int, int] = {}
        versions, checksums = self.versions.rows[rows].tolist(), self._checksums.rows[rows].tolist()
        for version, checksum in zip(versions, checksums, strict=True):
            if version not in found and (seen := copies.get(checksum, 0)) < max_copies:
                found[version], copies[checksum] = None, seen + 1
                if len(found) == limit:
                    break
        return list(found)

    def visible(self, moment: int) -> tuple[NDArray[np.bool_], int]:
        """Return a mask of the rows that a recall may see, and their total length."""
        visible, expired = self._current.rows, self._expiring_rows[self._expiring_at <= moment]
        if not len(expired := expired[visible[expired]]):
            return visible, self._current_length
        visible = visible.copy()
        visible[expired] = False
        return visible, self._current_length - int(self.lengths.rows[expired].sum())

    def _append(self, tx: Transaction, space: Space, fresh: ChunkOutline) -> None:
        start, first, last = len(self), int(fresh.key.min()), int(fresh.key.max())
        if not start:
            self._first_key = first
        self.keys.append(fresh.key)
        self.versions.append(fresh.version)
        self.times.append(fresh.at)
        self.lengths.append(fresh.length)
        self._checksums.append(fresh.checksum)
        self._current.extend_to(len(self))
        self._row_after.extend_to(last - self._first_key + 1)
        self._row_after.rows[fresh.key - self._first_key] = np.arange(start, len(self)) + 1
        self.pending.append(np.isin(fresh.key, ranking.pending_chunks(tx, space, first, last)))

    def _note_expiries(self, expiries: dict[int, int]) -> None:
        spans = [
            (row, at)
            for version, at in expiries.items()
            if version not in self._expiries
            for row in range(*self.versions.rows.searchsorted([version, version + 1]))
        ]
        self._expiries |= expiries
        rows, times = np.array(spans, np.int64).reshape(-1, 2).T
        self._expiring_rows = np.append(self._expiring_rows, rows)
        self._expiring_at = np.append(self._expiring_at, times)
