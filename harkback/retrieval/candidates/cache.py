"""Each scope's source of candidates, kept between recalls and updated by the change counter."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from harkback.core import state
from harkback.core.state import Core
from harkback.indexes.vector.index import VectorIndex
from harkback.retrieval.candidates.in_memory import InMemorySource
from harkback.retrieval.candidates.indexed import IndexedSource
from harkback.retrieval.candidates.source import OpenedSource
from harkback.retrieval.request import Request
from harkback.storage import Scope, Space, Sql, Transaction, all_of, read_space
from harkback.storage.tables.chunks import count_chunks

BUDGET_BYTES = 512 * 2**20
_ENTRY_OVERHEAD_BYTES = 8192


class CachedScope:
    def __init__(self, scope: Scope, index: VectorIndex) -> None:
        self.lock = threading.Lock()
        self.counted_bytes = 0
        self._scope = scope
        self._index = index
        self._source: InMemorySource | IndexedSource | None = None
        self._valid_for: tuple[object, ...] = ()
        self._change = 0

    @property
    def nbytes(self) -> int:
        return _ENTRY_OVERHEAD_BYTES + (self._source.nbytes if self._source else 0)

    def refresh(self, tx: Transaction, space: Space) -> InMemorySource | IndexedSource:
        """Apply the changes since the last recall, or reload if the entry was invalidated."""
        history = tx.lineage(), space.epoch, space.moves
        is_valid = 0 < self._change <= space.change and self._valid_for == history
        source = self._source if is_valid else None
        if source is not None and space.change == self._change:
            return source
        # Detached while it is updated, so that an interruption cannot leave it half done.
        self._source = None
        # The upper bound only tells PostgreSQL's planner that few rows match.
        since = Sql("r.change > ? AND r.change <= ?", (self._change, space.change))
        changed = all_of(self._scope.contains(space), since)
        if source is None or not source.catch_up(tx, space, changed, self._change):
            source = self._load(tx, space)
        self._source, self._change = source, space.change
        self._valid_for = history
        return source

    def _load(self, tx: Transaction, space: Space) -> InMemorySource | IndexedSource:
        scope, limit = self._scope, state.MAX_CACHED_CHUNKS
        where = all_of(scope.contains(space, leads=True), scope.current())
        if self._index.always or (
            space.chunks > limit and count_chunks(tx, where, limit + 1) > limit
        ):
            return IndexedSource(tx, space, scope, self._index)
        return InMemorySource(tx, space, scope, limit)


class ScopeCache:
    """An LRU cache within a memory budget. The scope in use is never evicted."""

    def __init__(self, core: Core, *, always_indexed: bool) -> None:
        self.nbytes = 0
        self._core = core
        self._index = VectorIndex(core.database, always=always_indexed)
        self._entries: OrderedDict[Scope, CachedScope] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def open(self, request: Request) -> Iterator[OpenedSource]:
        """Lock the scope's entry, begin a read transaction, and bring the entry up to date."""
        scope = request.scope
        with self._lock:
            if (entry := self._entries.get(scope)) is None:
                entry = self._entries[scope] = CachedScope(scope, self._index)
            self._entries.move_to_end(scope)
        with entry.lock:
            try:
                # The transaction begins under the lock, so the entry is never ahead of it.
                with self._core.database.read() as tx:
                    space = read_space(tx, self._core.space)
                    yield tx, space, entry.refresh(tx, space)
            finally:
                self._count(scope, entry)

    def close(self) -> None:
        self._index.close()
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
