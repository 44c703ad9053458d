"""Put items, and put off their expiry."""

from collections.abc import Sequence
from dataclasses import replace

from harkback.core import validation
from harkback.core.results import Record
from harkback.core.state import Core
from harkback.core.writer import Writer, analyse
from harkback.interfaces.langgraph import items
from harkback.storage.selection import Scope, all_of, equals
from harkback.storage.tables.records import RecordRow, first_record
from harkback.storage.tables.spaces import wall_clock

# A refresh is a new version. Granting this much more lets the reads soon after it write nothing.
_SLACK = 1.1


def put(core: Core, rows: Sequence[RecordRow]) -> None:
    """All of them or none."""
    drafts = [analyse(row) for row in rows]
    if not drafts:
        return
    with core.writing() as writer:
        for draft in drafts:
            new = draft.row
            old = writer.claim_key(new) or _keyless(writer, new)
            if old is None:
                writer.append([draft])
                continue
            if old.expires_at is None or old.expires_at > writer.space.clock:
                items.keep_creation_time(old, new)
            new.key, new.type = old.key, old.type
            writer.revise(old, draft)


def refresh(core: Core, read: Sequence[Record]) -> None:
    """Let each live for at least its time to live from now."""
    due = [record.id for record in read if _is_due(record)]
    if not due:
        return
    with core.writing() as writer:
        for id in due:
            # Read again, since another caller may have put or deleted it meanwhile.
            old = _alive(writer, id)
            if old and old.expires_at and (ttl := items.own_fields(old.metadata).get("ttl")):
                later = wall_clock() + items.microseconds(ttl * _SLACK)
                writer.revise(old, analyse(replace(old, expires_at=max(later, old.expires_at))))


def _is_due(record: Record) -> bool:
    ttl = items.own_fields(record.metadata).get("ttl")
    ends = validation.stored_time(record.expires_at, "expires_at")
    return bool(ttl and ends and ends < wall_clock() + items.microseconds(ttl))


def _keyless(writer: Writer, new: RecordRow) -> RecordRow | None:
    """A memory that was written without a key goes by its id."""
    old = _alive(writer, new.key)
    return old if old and old.key is None and old.session == new.session else None


def _alive(writer: Writer, id: str | None) -> RecordRow | None:
    where = all_of(equals("id", id), equals("kind", "memory"), Scope().visible(writer.space))
    return first_record(writer.tx, where)
