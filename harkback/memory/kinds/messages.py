"""Append messages idempotently, by the caller's key or by their ids in a transcript."""

from collections.abc import Sequence

from harkback.core.results import Imported
from harkback.core.state import Core
from harkback.core.writer import Writer, analyse
from harkback.errors import ConflictError, shown
from harkback.storage import RecordRow, all_of, equals, in_session
from harkback.storage.tables.records import select_records, select_values
from harkback.storage.tables.sessions import find_session
from harkback.storage.tables.tombstones import Tombstones


def append_messages(core: Core, rows: Sequence[RecordRow], *, defer: bool) -> list[RecordRow]:
    """Append the rows and return them. A row whose key exists is replaced by the stored one."""
    if not rows:
        return []
    drafts = [analyse(row) for row in rows]
    with core.writing(defer=defer) as writer:
        in_this_call: dict[str, RecordRow] = {}
        for draft in drafts:
            if draft.row.key is not None:
                writer.redact(draft)
        stored = [_first_with_key(writer, row, in_this_call) for row in rows]
        writer.append([d for d, row in zip(drafts, stored, strict=True) if d.row is row])
    return stored


def _first_with_key(
    writer: Writer, row: RecordRow, in_this_call: dict[str, RecordRow]
) -> RecordRow:
    if row.key is None:
        return row
    where = all_of(in_session(writer.space, row.session, "message"), equals("key", row.key))
    versions = select_records(writer.tx, where, "r.valid_from")
    versions = versions or [in_this_call.setdefault(row.key, row)]
    # Match any version, since a tool's result may have been filled in since the first attempt.
    contents = [(version.role, version.text, version.details) for version in versions]
    if (row.role, row.text, row.details) not in contents:
        raise ConflictError(
            f"The key {shown(row.key)} already names another message in this session. "
            "Use a new key for a new message."
        )
    # A retry must not reveal what a forgotten or expired message later became.
    last = versions[-1]
    if last.has_expired(writer.space.clock) or last.forgotten_at is not None:
        return versions[contents.index((row.role, row.text, row.details))]
    return last


def import_messages(core: Core, rows: Sequence[RecordRow], *, defer: bool) -> Imported:
    drafts = [analyse(row) for row in rows]
    counts = dict.fromkeys(("added", "present", "forgotten", "erased"), 0)
    with core.writing(defer=defer) as writer:
        tombstones, new = Tombstones(writer.tx, writer.space), {}
        for draft in drafts:
            source_id = draft.row.source_id
            outcome = "present" if source_id in new else _outcome(writer, tombstones, draft.row)
            counts[outcome] += 1
            if outcome == "added":
                new[source_id] = draft
        writer.append(list(new.values()))
    return Imported(**counts, updated=0)


def _outcome(writer: Writer, tombstones: Tombstones, row: RecordRow) -> str:
    """Classify an imported row. Forgetting or erasing a message blocks it from every session."""
    if tombstones.has("source", row.source_id):
        return "erased"
    where = all_of(equals("space", writer.space.key), equals("source_id", row.source_id))
    copies = select_values(writer.tx, "r.session, r.forgotten_at", where)
    if not copies:
        return "added"
    session = find_session(writer.tx, writer.space, row.session)
    if session and (session.key, None) in copies:
        return "present"
    return "forgotten" if any(forgotten_at for _, forgotten_at in copies) else "added"
