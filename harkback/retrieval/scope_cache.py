"""What recall keeps in memory about each scope, caught up by the space's change counter."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from harkback.retrieval.pool import Pool
from harkback.storage.chunks import select_chunks
from harkback.storage.database import Transaction
from harkback.storage.records import select_versions
from harkback.storage.selection import Scope, Sql, all_of
from harkback.storage.spaces import Space
from harkback.storage.vectors import arrived_since, load_vectors

MAX_CACHED_CHUNKS = 50_000
BUDGET_BYTES = 512 * 2**20
_SAMPLE_SIZE = 512
_ENTRY_OVERHEAD_BYTES = 4096


@dataclass
class Summary:
    """What ranking needs to know of a scope that is too large to hold."""

    authors: frozenset[str]
    sample: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 0), np.float32))
    change_when_sampled: int = 0
    chunks_when_sampled: int = 0

    @property
    def nbytes(self) -> int:
        return self.sample.nbytes + 100 * len(self.authors)


class CachedScope:
    """Take `lock` before beginning the transaction, so that the cache is never ahead of it."""

    def __init__(self, scope: Scope, max_chunks: int | None) -> None:
        self.lock = threading.Lock()
        self.nbytes = _ENTRY_OVERHEAD_BYTES
        self._scope = scope
        self._max_chunks = max_chunks
        self._content: Pool | Summary | None = None
        self._epoch = self._change = 0

    def caught_up(self, tx: Transaction, space: Space) -> Pool | Summary:
        content = self._content if space.epoch == self._epoch else None
        if content is not None and space.change == self._change:
            return content
        # Held aside while it changes, so that an interruption cannot leave it half updated.
        self._content = None
        if isinstance(content, Pool):
            content = self._update_pool(tx, space, content)
        elif content is not None:
            content.authors |= self._authors(tx, self._changed(space))
        if content is None:
            content = self._load(tx, space)
        if isinstance(content, Summary):
            self._resample(tx, space, content)
        self._content, self._epoch, self._change = content, space.epoch, space.change
        self.nbytes = _ENTRY_OVERHEAD_BYTES + content.nbytes
        return content

    def _load(self, tx: Transaction, space: Space) -> Pool | Summary:
        where = self._everything(space)
        limit = self._max_chunks
        if limit is None or (
            space.chunks > limit and len(select_chunks(tx, where, limit + 1)) > limit
        ):
            return Summary(self._authors(tx, where))
        pool = Pool()
        pool.add(tx, select_versions(tx, where))
        return pool

    def _update_pool(self, tx: Transaction, space: Space, pool: Pool) -> Pool | None:
        """None if it is better loaded afresh: it has outgrown the cache, or is mostly dead."""
        changed = self._changed(space)
        current = select_versions(tx, all_of(changed, self._scope.current()))
        if len(pool.chunks) + len(current) > (self._max_chunks or 0) * 1.2:
            return None
        pool.retire(select_versions(tx, changed))
        pool.add(tx, current)
        if pool.pending:
            pool.receive_vectors(tx, arrived_since(tx, space, self._change))
        retired = np.count_nonzero(~pool.records["current"])
        return None if retired > max(1000, len(pool.records) // 2) else pool

    def _resample(self, tx: Transaction, space: Space, summary: Summary) -> None:
        """Draw evenly from the scope's vectors, again whenever a tenth of the space is new."""
        grown = space.chunks > summary.chunks_when_sampled * 1.1
        if not grown and (
            len(summary.sample) >= _SAMPLE_SIZE // 2
            or not arrived_since(tx, space, summary.change_when_sampled)
        ):
            return
        chunks = sorted(select_chunks(tx, self._everything(space), space.chunks))
        step = max(1, len(chunks) // _SAMPLE_SIZE) | 1  # Odd, since speakers alternate.
        _, summary.sample = load_vectors(tx, chunks[::step])
        summary.change_when_sampled, summary.chunks_when_sampled = space.change, space.chunks

    def _everything(self, space: Space) -> Sql:
        return all_of(self._scope.contains(space, leads=True), self._scope.current())

    def _changed(self, space: Space) -> Sql:
        return all_of(self._scope.contains(space), Sql("r.change > ?", (self._change,)))

    @staticmethod
    def _authors(tx: Transaction, where: Sql) -> frozenset[str]:
        select = (
            f"SELECT DISTINCT r.author FROM records r WHERE r.author IS NOT NULL AND {where.text}"
        )
        return frozenset(tx.column(select, *where.parameters))


class ScopeCache:
    """One space's scopes. The least recently used go once the budget is passed."""

    def __init__(self, *, hold_pools: bool) -> None:
        self._max_chunks = MAX_CACHED_CHUNKS if hold_pools else None
        self._entries: OrderedDict[Scope, CachedScope] = OrderedDict()
        self._lock = threading.Lock()

    def entry(self, scope: Scope) -> CachedScope:
        with self._lock:
            if scope not in self._entries:
                self._entries[scope] = CachedScope(scope, self._max_chunks)
            self._entries.move_to_end(scope)
            return self._entries[scope]

    def trim(self) -> None:
        with self._lock:
            excess = sum(entry.nbytes for entry in self._entries.values()) - BUDGET_BYTES
            while excess > 0 and len(self._entries) > 1:
                excess -= self._entries.popitem(last=False)[1].nbytes

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
