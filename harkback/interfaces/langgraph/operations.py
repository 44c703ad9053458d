"""LangGraph's operations on the store: find, search, list, put, and extend an expiry."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from langgraph.store.base import ListNamespacesOp, SearchOp

from harkback import Record, Store
from harkback.core import validation
from harkback.errors import NotFoundError
from harkback.interfaces.langgraph import items
from harkback.interfaces.langgraph.filters import ItemFilter, likely_mistakes
from harkback.interfaces.langgraph.names import Names, Namespace, matches
from harkback.memory import listing
from harkback.memory.batch import Batch, Lookup, NewRecord, atomically
from harkback.memory.hooks import may_write

_log = logging.getLogger("harkback")
# Each refresh writes a new version. With this margin, reads that follow soon need not write.
_TTL_MARGIN = 1.1


def find(store: Store, session: str | None, key: str, status: str = "active") -> Record | None:
    """Return the memory with this key, or else the record with this id, which a search may give."""
    if session is None:
        return None
    if found := store.memories.list(key=key, session=session, status=status, limit=1):
        return found[0]
    with suppress(NotFoundError):
        record = store.get(key, prefix=session)
        if record.session == session and items.key_of(record) == record.id:
            return record
    return None


def search(store: Store, prefix: str | None, op: SearchOp) -> list[Record]:
    """Return a page of the hits, best first, followed by the unranked memories, newest first."""
    limit, offset = validation.count(op.limit, "limit"), validation.count(op.offset, "offset")
    filter, end = ItemFilter(op.filter), offset + limit
    selection: dict[str, Any] = {"prefix": prefix, "where": filter.where}
    query = "" if op.query is None else validation.text(op.query, "query", blank=True).strip()
    ranked = _ranked(store, query, selection, filter, end) if query and limit else []
    if len(ranked) >= end:
        return ranked[offset:end]
    seen, size = {record.id for record in ranked}, end
    while True:  # The store may let through some that fail, so a page may take more rows.
        listed = store.memories.list(limit=min(size, validation.MAX_COUNT), **selection)
        rest = filter.passing([record for record in listed if record.id not in seen])
        if len(ranked) + len(rest) >= end or len(listed) < size:
            break
        size *= 10
    if limit and not (ranked or rest) and (advice := next(likely_mistakes(op.filter), None)):
        _log.warning("Nothing matched, and filter %s", advice)
    return [*ranked, *rest][offset:end]


def _ranked(
    store: Store, query: str, selection: dict[str, Any], filter: ItemFilter, wanted: int
) -> list[Record]:
    k = min(wanted, validation.MAX_K)
    while True:
        hits = store.recall(query[: validation.MAX_QUERY_LENGTH], k=k, **selection)
        indexed = [hit for hit in hits if items.own_fields(hit.metadata).get("indexed", True)]
        found = filter.passing(indexed)
        if len(found) >= wanted or len(hits) < k or k == validation.MAX_K:
            for note in hits.notes:  # LangGraph's results have no place for these.
                _log.warning("%s", note)
            return found
        k = min(k * 10, validation.MAX_K)


def namespaces(store: Store, names: Names, op: ListNamespacesOp) -> list[Namespace]:
    """Return a sorted page of the namespaces that hold a memory."""
    limit, offset = validation.count(op.limit, "limit"), validation.count(op.offset, "offset")
    depth = validation.optional_count(op.max_depth, "max_depth")
    existing = map(names.namespace, listing.sessions_with_memories(store, names.scope(())))
    conditions = op.match_conditions or ()
    found = {
        name[:depth] for name in existing if name and all(matches(name, c) for c in conditions)
    }
    return sorted(found)[offset : offset + limit]


def put(store: Store, memories: Sequence[NewRecord]) -> None:
    """Add or replace the memories in one transaction."""

    def write(batch: Batch) -> None:
        for new in memories:
            if (old := _memory_with_key(batch, new)) is None:
                batch.add([new])
            elif old.expires_at is not None and old.expires_at <= batch.now:
                batch.replace(old, new, new.metadata)
            else:
                batch.replace(old, new, items.with_creation_time(new.metadata, old))

    if memories:
        atomically(store, write)


def refresh(store: Store, records: Sequence[Record]) -> None:
    """Extend each record's expiry to at least its time to live from now."""

    def write(batch: Batch) -> None:
        for record in due:
            # Read again, since another caller may have put or deleted it meanwhile.
            old = batch.first(Lookup("memory", record.session, "id", record.id))
            ttl = items.own_fields(old.metadata).get("ttl") if old else None
            if old and ttl and old.expires_at and old.expires_at > batch.now:
                later = max(_from_now(ttl * _TTL_MARGIN), old.expires_at)
                batch.update(old, {"expires_at": later})

    if may_write(store) and (due := [record for record in records if _needs_refresh(record)]):
        atomically(store, write)


def _needs_refresh(record: Record) -> bool:
    ttl = items.own_fields(record.metadata).get("ttl")
    return bool(ttl and record.expires_at and record.expires_at < _from_now(ttl))


def _from_now(minutes: float) -> datetime:
    return datetime.now(UTC) + timedelta(minutes=minutes)


def _memory_with_key(batch: Batch, new: NewRecord) -> Record | None:
    """Find the memory that `new` replaces. An active one with no key uses its id as one."""
    if old := batch.first(Lookup("memory", new.session, "key", str(new.key))):
        return old
    old = batch.first(Lookup("memory", new.session, "id", str(new.key)))
    is_active = old and (old.expires_at is None or old.expires_at > batch.now)
    return old if old and old.key is None and is_active else None
