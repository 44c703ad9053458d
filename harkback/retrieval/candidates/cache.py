"""What recall keeps in memory about each scope, caught up by the space's change counter."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from harkback.core import state
from harkback.indexes.vector.index import VectorIndex
from harkback.retrieval.candidates.in_memory import SmallScope
from harkback.retrieval.candidates.indexed import LargeScope
from harkback.storage.database import Transaction
from harkback.storage.selection import Scope, Sql, all_of
from harkback.storage.tables.chunks import count_chunks
from harkback.storage.tables.spaces import Space

BUDGET_BYTES = 512 * 2**20
_ENTRY_OVERHEAD_BYTES = 8192


class CachedScope:
    def __init__(self, scope: Scope, index: VectorIndex) -> None:
        self.lock = threading.Lock()
        self.counted_bytes = 0
        self._scope = scope
        self._index = index
        self._content: SmallScope | LargeScope | None = None
        self._valid_for: tuple[object, ...] = ()
        self._change = 0

    @property
    def nbytes(self) -> int:
        return _ENTRY_OVERHEAD_BYTES + (self._content.nbytes if self._content else 0)

    def caught_up(self, tx: Transaction, space: Space) -> SmallScope | LargeScope:
        history = tx.lineage(), space.epoch, space.moves
        is_valid = 0 < self._change <= space.change and self._valid_for == history
        content = self._content if is_valid else None
        if content is not None and space.change == self._change:
            return content
        # Held aside while it changes, so that an interruption cannot leave it half updated.
        self._content = None
        # The upper bound only tells PostgreSQL's planner that these are few.
        since = Sql("r.change > ? AND r.change <= ?", (self._change, space.change))
        changed = all_of(self._scope.contains(space), since)
        if content is None or not content.catch_up(tx, space, changed, self._change):
            content = self._load(tx, space)
        self._content, self._change = content, space.change
        self._valid_for = history
        return content

    def _load(self, tx: Transaction, space: Space) -> SmallScope | LargeScope:
        scope, limit = self._scope, state.MAX_CACHED_CHUNKS
        where = all_of(scope.contains(space, leads=True), scope.current())
        if self._index.always or (
            space.chunks > limit and count_chunks(tx, where, limit + 1) > limit
        ):
            return LargeScope(tx, space, scope, self._index)
        return SmallScope(tx, space, scope, limit)


class ScopeCache:
    """Past the budget, the scopes that were used longest ago go. The one in use always stays."""

    def __init__(self, index: VectorIndex) -> None:
        self.nbytes = 0
        self._index = index
        self._entries: OrderedDict[Scope, CachedScope] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def holding(self, scope: Scope) -> Iterator[CachedScope]:
        """Begin the transaction inside this, so that the cache is never ahead of it."""
        with self._lock:
            if (entry := self._entries.get(scope)) is None:
                entry = self._entries[scope] = CachedScope(scope, self._index)
            self._entries.move_to_end(scope)
        with entry.lock:
            try:
                yield entry
            finally:
                self._count(scope, entry)

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.nbytes = 0

    def _count(self, scope: Scope, entry: CachedScope) -> None:
        size = entry.nbytes
        with self._lock:
            if self._entries.get(scope) is entry:
                self.nbytes += size - entry.counted_bytes
                entry.counted_bytes = size
            while self.nbytes > BUDGET_BYTES and len(self._entries) > 1:
                self.nbytes -= self._entries.popitem(last=False)[1].counted_bytes
