"""Each scope's source of candidates, kept between recalls and updated by the change counter."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from weakref import ref

from harkback.core.state import Core
from harkback.errors import StoreError
from harkback.indexes import indexer
from harkback.indexes.columns.reader import ColumnReader, Columns, TooFarBehindError
from harkback.indexes.columns.snapshot import Snapshot
from harkback.indexes.vector.index import VectorIndex
from harkback.retrieval.candidates.in_memory import InMemorySource
from harkback.retrieval.candidates.indexed import IndexedSource
from harkback.retrieval.candidates.source import CandidateSource
from harkback.retrieval.candidates.vector import Table
from harkback.retrieval.candidates.view import Parts, View
from harkback.storage import Scope, Space, Sql, Transaction, all_of
from harkback.storage.tables.chunks import size_of
from harkback.storage.tables.deletion import erased_since
from harkback.storage.tables.vectors import read_index_state

BUDGET_BYTES = 512 * 2**20
_ENTRY_OVERHEAD_BYTES = 8192
_ATTEMPTS = 3


class OpenedSource(NamedTuple):
    tx: Transaction
    space: Space
    source: CandidateSource
    notes: list[str]
    """Why recall is slow, if it is. More may come until the block ends."""


class CachedScope:
    def __init__(self, scope: Scope) -> None:
        self.lock = threading.Lock()
        self.counted_bytes = 0
        self._scope = scope
        self._held: InMemorySource | Parts | None = None
        self._view: tuple[ref[Snapshot], View] | None = None
        self._valid_for: object = None
        self._change = 0

    @property
    def nbytes(self) -> int:
        held = (
            self._held if isinstance(self._held, InMemorySource) else self._view and self._view[1]
        )
        return _ENTRY_OVERHEAD_BYTES + (held.nbytes if held else 0)

    def refresh(
        self, tx: Transaction, space: Space, history: object, *, always_indexed: bool
    ) -> InMemorySource | Parts:
        """Apply the changes since the last recall, or reload if the entry was invalidated."""
        is_valid = 0 < self._change <= space.change and self._valid_for == (history, space.moves)
        # Detached while it is updated, so that an interruption cannot leave it half done.
        held, self._held = self._held if is_valid else None, None
        if isinstance(held, InMemorySource) and space.change > self._change:
            # The upper bound only tells PostgreSQL's planner that few rows match.
            since = Sql("r.change > ? AND r.change <= ?", (self._change, space.change))
            changed = all_of(self._scope.contains(space), since)
            held = held if held.catch_up(tx, space, changed, self._change) else None
        if isinstance(held, Parts) and space.change > self._change and held.fields.nbytes:
            held.fields.erase(erased_since(tx, space, self._change))
        if isinstance(held, Parts) and space.size <= indexer.MAX_CACHED_CHUNKS:
            held = held if always_indexed else None
        if held is None:
            self._view, held = None, self._load(tx, space, always_indexed)
        self._held, self._change, self._valid_for = held, space.change, (history, space.moves)
        return held

    def view(self, tx: Transaction, space: Space, snapshot: Snapshot, parts: Parts) -> View:
        if self._view and self._view[0]() is snapshot:
            view = self._view[1]
            if view.since <= self._scope.moment(space) < view.until:
                return view
        self._view = ref(snapshot), View(tx, space, snapshot, parts)
        return self._view[1]

    def _load(self, tx: Transaction, space: Space, always_indexed: bool) -> InMemorySource | Parts:
        scope, limit = self._scope, indexer.MAX_CACHED_CHUNKS
        where = all_of(scope.contains(space, leads=True), scope.current())
        if always_indexed or (space.size > limit and size_of(tx, where, limit + 1) > limit):
            return Parts(scope)
        return InMemorySource(tx, space, scope, limit)


class ScopeCache:
    """An LRU cache within a memory budget. The scope in use is never evicted."""

    def __init__(self, core: Core, *, maintains: bool = True) -> None:
        """Unless it `maintains`, it starts no background work, which closing would wait for."""
        self.nbytes = 0
        self._maintains = maintains
        self._core = core
        self._columns = ColumnReader(core.database)
        self._table = VectorIndex(core.database)
        self._entries: OrderedDict[Scope, CachedScope] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def open(self, scope: Scope) -> Iterator[OpenedSource]:
        """Lock the scope's entry, begin a read transaction, and bring the entry up to date."""
        with self._lock:
            if (entry := self._entries.get(scope)) is None:
                entry = self._entries[scope] = CachedScope(scope)
            self._entries.move_to_end(scope)
        with entry.lock:
            try:
                yield from self._open(entry)
            finally:
                self._count(scope, entry)

    def close(self) -> None:
        self._table.close()
        self._columns.close()
        with self._lock:
            self._entries.clear()
            self.nbytes = 0

    def _open(self, entry: CachedScope) -> Iterator[OpenedSource]:
        notes: list[str] = []
        for attempt in range(1, _ATTEMPTS + 1):
            # The transaction begins under the entry's lock, so the entry is never ahead of it.
            with self._core.reading() as (tx, space):
                history = tx.lineage(), space.epoch
                held = entry.refresh(tx, space, history, always_indexed=self._core.indexer.always)
                if isinstance(held, InMemorySource):
                    yield OpenedSource(tx, space, held, notes)
                    return
                try:
                    columns = self._columns.read(tx, space, history, force=attempt == _ATTEMPTS)
                except TooFarBehindError as error:
                    is_damaged = error.is_damaged
                else:
                    uses_table = self._core.indexer.uses_table(space)
                    table = Table(tx, space, self._table) if uses_table else None
                    view = entry.view(tx, space, columns.snapshot, held)
                    source = IndexedSource(columns.snapshot, view, table)
                    yield OpenedSource(tx, space, source, notes)
                    break
            # A second look is often enough, since another process may just have merged segments.
            if attempt > 1:
                notes += self._save_columns(mend=is_damaged)
        notes += self._maintain(columns, table)

    def _save_columns(self, *, mend: bool) -> list[str]:
        try:
            self._core.indexer.save_columns(mend=mend)
        except StoreError as error:
            return [f"Recall was slow, since the index could not be brought up to date. {error}"]
        return []

    def _maintain(self, columns: Columns, table: Table | None) -> list[str]:
        damage = table.damage if table else None
        if table and damage:
            with self._core.reading() as (tx, space):
                if read_index_state(tx, space) != table.state:  # An erasure has just dropped it.
                    damage = None
        if self._maintains:
            self._core.indexer.update_in_background(
                is_due=columns.unsaved >= indexer.BACKLOG,
                mend_columns=columns.is_damaged,
                mend_table=damage is not None,
            )
        return [f"{damage} Until then, recall is complete but slower."] if damage else []

    def _count(self, scope: Scope, entry: CachedScope) -> None:
        size = entry.nbytes
        with self._lock:
            if self._entries.get(scope) is entry:
                self.nbytes += size - entry.counted_bytes
                entry.counted_bytes = size
            while self.nbytes > BUDGET_BYTES and len(self._entries) > 1:
                self.nbytes -= self._entries.popitem(last=False)[1].counted_bytes
