"""Write memories: add one, skip a duplicate, replace a key's, or file an older fact as history."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from harkback.core import validation
from harkback.core.facts import flagged, is_pinned
from harkback.core.kinds import Outcome
from harkback.core.rows import each_checked, memory_row
from harkback.core.state import Core
from harkback.core.writer import Draft, Writer
from harkback.errors import InvalidInputError
from harkback.storage import RecordRow, Scope, Sql, all_of, equals, in_session
from harkback.storage.selection import with_checksums, with_keys
from harkback.storage.tables.records import checksum, first_record, select_values

_FIELDS = (
    *("text", "session", "type", "title", "key", "author", "at", "expires_at", "tags", "metadata"),
    *("pinned", "if_newer"),
)


class NewMemory(NamedTuple):
    row: RecordRow
    is_dated: bool
    pinned: bool | None
    """None leaves a pin as it is."""
    if_newer: bool


def new_memory(given: Mapping[str, Any]) -> NewMemory:
    """Validate the arguments of `Store.remember`."""
    row, pinned = memory_row(given["session"], given), given.get("pinned")
    if_newer = validation.flag(given.get("if_newer", False), "if_newer")
    if if_newer and row.key is None:
        raise InvalidInputError("if_newer compares memories under one key. Give a key too.")
    return NewMemory(row, given.get("at") is not None, pinned, if_newer)


def new_memories(memories: Iterable[Mapping[str, Any]], session: object) -> list[NewMemory]:
    defaults = {"session": validation.session_name(session), "type": "note"}
    return each_checked(
        memories,
        "memories",
        lambda given: new_memory(
            {**defaults, **validation.known_fields(given, "A memory", _FIELDS)}
        ),
    )


def write_memories(
    core: Core, memories: list[NewMemory], *, defer: bool
) -> list[tuple[RecordRow, Outcome]]:
    if not memories:
        return []
    drafted = [(new, core.draft(new.row)) for new in memories]
    runs = [list(run) for _, run in groupby(drafted, lambda each: each[0].row.session)]

    def write(writer: Writer) -> list[tuple[RecordRow, Outcome]]:
        # Writing fills in a row, and this may run again, so it works on copies.
        copies = ([(new, replace(d, row=replace(d.row))) for new, d in run] for run in runs)
        return [written for run in copies for written in _write_run(writer, run)]

    return core.write(write, defer=defer)


def _write_run(
    writer: Writer, run: list[tuple[NewMemory, Draft]]
) -> Iterator[tuple[RecordRow, Outcome]]:
    """Write memories of one session. Those with a new key or a new text go in together."""
    taken = _keys_and_checksums(writer, [draft.row for _, draft in run])
    fresh: list[Draft] = []
    for new, draft in run:
        key, its_checksum = draft.row.key, checksum(draft.row.text)
        if (key or its_checksum) in taken:
            writer.append(fresh)
            fresh = []
            yield _write(writer, new, draft)
        else:
            fresh.append(draft)
            yield draft.row, "added"
        taken.update((key, its_checksum))
    writer.append(fresh)


def _keys_and_checksums(writer: Writer, rows: list[RecordRow]) -> set[object]:
    """Return those of the rows' keys, and else of their texts' checksums, that the session has."""
    among, taken = in_session(writer.space, rows[0].session, "memory"), set[object]()
    if keys := {row.key for row in rows if row.key}:
        taken.update(*select_values(writer.tx, "r.key", all_of(among, with_keys(keys))))
    if checksums := {checksum(row.text) for row in rows if not row.key}:
        # The kind is spelt out for the sake of a partial index.
        same = all_of(among, Sql("r.kind = 'memory'"), with_checksums(checksums))
        taken.update(*select_values(writer.tx, "r.checksum", same))
    return taken


def _write(writer: Writer, new: NewMemory, draft: Draft) -> tuple[RecordRow, Outcome]:
    row = draft.row
    if old := writer.claim_key(row):
        if new.if_newer:
            # A write that is sent again must not undo what came after it.
            is_current = (row.at, row.text) == (old.at, old.text)
            if row.at <= old.at and not is_current and _has_had(writer, old, row):
                return old, "unchanged"
            if row.at < old.at:
                return file_as_history(writer, old, draft), "history"
        elif not new.is_dated and row.text == old.text:
            row.at = old.at
        keeps_pin = new.pinned is None and is_pinned(old)
        written = writer.revise(
            old, writer.draft(flagged(row, pinned=True)) if keeps_pin else draft
        )
        return written, "unchanged" if written is old else "superseded"
    # A keyed memory is never deduplicated, because its key must end up naming a record.
    if row.key is None and (same := _find_duplicate(writer, row)):
        # Extend the duplicate's expiry, or it would expire sooner than the caller asked.
        merged = replace(same, expires_at=max(same, row, key=_expiry).expires_at)
        merged = merged if new.pinned is None else flagged(merged, pinned=new.pinned)
        if merged == same:
            return same, "unchanged"
        return writer.revise(same, writer.draft(merged)), "superseded"
    writer.append([draft])
    return row, "added"


def _has_had(writer: Writer, memory: RecordRow, version: RecordRow) -> bool:
    known = {"space": writer.space.key, "id": memory.id, "at": version.at, "text": version.text}
    same = all_of(*map(equals, known, known.values()), Sql("r.forgotten_at IS NULL"))
    return first_record(writer.tx, same) is not None


def file_as_history(writer: Writer, current: RecordRow, older: Draft) -> RecordRow:
    """Write `older` as a past version of a memory, and return the version that then holds.

    Store time cannot go back. So it is current for a microsecond that no other write shares, and
    a copy of `current` follows it.
    """
    writer.space.clock += 1
    older.row.id, older.row.position = current.id, current.position
    return writer.reinstate(writer.supersede(current, older), current)


def _expiry(memory: RecordRow) -> float:
    return math.inf if memory.expires_at is None else memory.expires_at


def _find_duplicate(writer: Writer, row: RecordRow) -> RecordRow | None:
    """Find an active duplicate. The same text under another author or title is a different fact."""
    same = Sql(
        "r.kind = 'memory' AND r.checksum = ? AND r.text = ? AND r.author IS NOT DISTINCT FROM ? "
        # A derived memory goes when its source does, and the caller's own must not.
        "AND NOT EXISTS (SELECT 1 FROM sources c WHERE c.version = r.version)",
        (checksum(row.text), row.text, row.author),
    )
    if row.title is not None:
        same = all_of(same, Sql("r.title IS NULL OR r.title = ?", (row.title,)))
    active = all_of(Scope().current(), Scope().unexpired(writer.space))
    return first_record(
        writer.tx, all_of(in_session(writer.space, row.session, "memory"), same, active)
    )
