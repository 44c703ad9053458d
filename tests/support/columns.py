"""Helpers that look at a store's saved segments, and make a few records fill several."""

from harkback.indexes import indexer
from harkback.indexes.columns import building, snapshot
from harkback.indexes.columns.segment import LAYOUT, Segment
from harkback.indexes.columns.shelves import shelf_of
from harkback.memory.store import core_of
from harkback.storage.tables.segments import list_segments


def shrink(monkeypatch, max_rows):
    """Serve every scope from columns, in segments of at most about `max_rows`."""
    monkeypatch.setattr(indexer, "MAX_CACHED_CHUNKS", 0)
    monkeypatch.setattr(building, "MAX_ROWS", max_rows)
    monkeypatch.setattr(building, "_BATCH", max_rows // 4)
    monkeypatch.setattr(building, "LEAST_SKETCHED", max_rows // 2)
    monkeypatch.setattr(snapshot, "_ALWAYS_MERGED", 2)


def listed(store):
    with core_of(store).reading() as (tx, space):
        return list_segments(tx, space, LAYOUT)


def saved_segments(store):
    shelf = shelf_of(core_of(store).database)
    with core_of(store).reading() as (tx, space):
        return [Segment.over(shelf.load(tx, row)) for row in list_segments(tx, space, LAYOUT)]


def settle(store):
    """Wait for the work that a recall left to the background."""
    if thread := core_of(store).indexer._thread:
        thread.join()
