"""Write LangGraph's items, and extend their expiry when they are read."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from harkback import Record, Store
from harkback.interfaces.langgraph import items
from harkback.memory.batch import Batch, NewRecord, batch

# Each refresh writes a new version. With this margin, reads that follow soon need not write.
_TTL_MARGIN = 1.1


def put(store: Store, memories: Sequence[NewRecord]) -> None:
    """Add or replace the memories in one transaction."""
    if not memories:
        return
    with batch(store) as changes:
        for new in memories:
            old = changes.claim_key(new) or _keyless_memory(changes, new)
            if old is None:
                changes.add([new])
            elif old.expires_at is not None and old.expires_at <= changes.now:
                changes.replace(old, new, new.metadata)
            else:
                changes.replace(old, new, items.with_creation_time(new.metadata, old))


def refresh(store: Store, records: Sequence[Record]) -> None:
    """Extend each record's expiry to at least its time to live from now."""
    due = [record.id for record in records if _needs_refresh(record)]
    if not due:
        return
    with batch(store) as changes:
        for id in due:
            # Read again, since another caller may have put or deleted it meanwhile.
            old = changes.memory(id)
            if old and old.expires_at and (ttl := items.own_fields(old.metadata).get("ttl")):
                changes.update(old, expires_at=max(_from_now(ttl * _TTL_MARGIN), old.expires_at))


def _needs_refresh(record: Record) -> bool:
    ttl = items.own_fields(record.metadata).get("ttl")
    return bool(ttl and record.expires_at and record.expires_at < _from_now(ttl))


def _from_now(minutes: float) -> datetime:
    return datetime.now(UTC) + timedelta(minutes=minutes)


def _keyless_memory(changes: Batch, new: NewRecord) -> Record | None:
    """Find the memory whose id is the key of `new`. A memory with no key uses its id as one."""
    old = changes.memory(new.key)
    return old if old and old.key is None and old.session == new.session else None
