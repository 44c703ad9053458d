"""Append messages idempotently, by the caller's key or by their ids in a transcript."""

from collections.abc import Sequence

from harkback.core.results import Imported
from harkback.core.state import Core
from harkback.core.writer import Writer
from harkback.errors import ConflictError, shown
from harkback.storage import RecordRow, all_of, in_session
from harkback.storage.selection import with_keys
from harkback.storage.tables.imported import ImportedVersion, copies_of
from harkback.storage.tables.records import select_records
from harkback.storage.tables.tombstones import Tombstones


def append_messages(core: Core, rows: Sequence[RecordRow], *, defer: bool) -> list[RecordRow]:
    """Append the rows and return them. A row whose key exists is replaced by the stored one."""
    if not rows:
        return []
    drafts = [core.draft(row) for row in rows]
    with core.writing(defer=defer) as writer:
        by_key = _versions_by_key(writer, rows)
        stored = [_first_with_key(writer, row, by_key) for row in rows]
        writer.append([d for d, row in zip(drafts, stored, strict=True) if d.row is row])
    return stored


def _versions_by_key(
    writer: Writer, rows: Sequence[RecordRow]
) -> dict[str | None, list[RecordRow]]:
    found: dict[str | None, list[RecordRow]] = {}
    if keys := {row.key for row in rows if row.key is not None}:
        where = all_of(in_session(writer.space, rows[0].session, "message"), with_keys(keys))
        for version in select_records(writer.tx, where, "r.valid_from"):
            found.setdefault(version.key, []).append(version)
    return found


def _first_with_key(
    writer: Writer, row: RecordRow, by_key: dict[str | None, list[RecordRow]]
) -> RecordRow:
    if row.key is None:
        return row
    versions = by_key.setdefault(row.key, [row])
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
    drafts = [core.draft(row) for row in rows]
    counts = dict.fromkeys(("added", "present", "forgotten", "erased"), 0)
    with core.writing(defer=defer) as writer:
        ids, new = {str(row.source_id) for row in rows}, {}
        erased = Tombstones(writer.tx, writer.space).among("source", ids)
        copies = copies_of(writer.tx, writer.space, ids)
        for draft in drafts:
            id = str(draft.row.source_id)
            outcome = "erased" if id in erased else _outcome(draft.row, copies[id])
            outcome = "present" if id in new else outcome
            counts[outcome] += 1
            if outcome == "added":
                new[id] = draft
        writer.append(list(new.values()))
    return Imported(**counts, updated=0)


def _outcome(row: RecordRow, copies: list[ImportedVersion]) -> str:
    """Classify an imported row. Forgetting a message blocks it from every session."""
    if any(copy.session == row.session and copy.forgotten_at is None for copy in copies):
        return "present"
    return "forgotten" if any(copy.forgotten_at for copy in copies) else "added"
