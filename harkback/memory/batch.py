"""An atomic read-modify-write, for the framework adapters.

Validate and index records with `new_message`, `new_memory` or `new_file` first, so that the write
lock is held briefly. Then read and write inside `with batch(store)`, which is one transaction.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from harkback.core import validation
from harkback.core.kinds import typed_record
from harkback.core.results import Record
from harkback.core.rows import common_fields, memory_row, message_row
from harkback.core.writer import Writer, analyse
from harkback.indexes.text.passages import NO_TEXT, NOT_INDEXED
from harkback.memory.store import Store, core_of
from harkback.storage import RecordRow, Scope, Sql, all_of, equals, in_session
from harkback.storage.interrupts import interruptible
from harkback.storage.selection import key_under
from harkback.storage.tables.records import select_records


class NewRecord:
    """A validated record that has not been written yet."""

    def __init__(self, row: RecordRow) -> None:
        self._draft = analyse(row)
        self.session, self.key, self.metadata = row.session, row.key, row.metadata


def new_message(
    session: str, fields: Mapping[str, Any], attachments: Sequence[str] = ()
) -> NewRecord:
    """Prepare a message from the arguments of `Session.add`, whose text may be None here."""
    if all(fields.get(name) is None for name in ("text", "tool_calls", "tool_call_id")):
        fields = {**fields, "text": NO_TEXT}
    row = message_row(session, fields)
    if attachments:
        row.details["attachments"] = list(attachments)
    return NewRecord(row)


def new_memory(session: str, fields: Mapping[str, Any]) -> NewRecord:
    """Prepare a memory from the arguments of `Store.remember`. With no text, it is not indexed."""
    text = NOT_INDEXED if fields.get("text") is None else fields["text"]
    return NewRecord(memory_row(session, {**fields, "text": text}))


def new_file(session: str, path: str, text: str) -> NewRecord:
    """Prepare a scratchpad file from a path and a text that the caller has validated."""
    fields = {"key": path, "title": path, "details": {"dated": False}, **common_fields({})}
    return NewRecord(RecordRow(session=session, kind="file", text=text, **fields))


class Batch:
    """One write transaction. Only a record that it has read itself can be replaced or updated."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._read: dict[str, RecordRow] = {}

    @property
    def now(self) -> datetime:
        """The store time of this batch's writes."""
        return validation.from_stored_time(self._writer.space.clock)

    def memory(self, id: str | None) -> Record | None:
        """Return the memory with this id, unless it is forgotten or has expired."""
        visible = Scope().visible(self._writer.space)
        return next(iter(self._select(equals("id", id), equals("kind", "memory"), visible)), None)

    def file(self, session: str, path: str) -> Record | None:
        return next(iter(self._files(session, equals("key", path))), None)

    def files_under(self, session: str, path: str) -> list[Record]:
        return self._files(session, key_under(path))

    def claim_key(self, new: NewRecord) -> Record | None:
        """Return the record that has the key of `new`. If it is forgotten, free the key instead."""
        holder = self._writer.claim_key(new._draft.row)
        return None if holder is None else self._track(holder)

    def add(self, records: Sequence[NewRecord]) -> None:
        """Append records of one session and kind. Call `claim_key` first for any with a key."""
        self._writer.append([new._draft for new in records])

    def replace(self, old: Record, new: NewRecord, metadata: dict[str, Any]) -> None:
        """Write `new`, with `metadata`, as the next version of `old`, whose key and type stay."""
        row = new._draft.row
        row.key, row.type, row.metadata = old.key, old.type, metadata
        self._writer.revise(self._read[old.id], new._draft)

    def update(self, old: Record, **changes: Any) -> Record:
        """Write and return the next version of `old`, with the given fields changed."""
        for name in changes.keys() & {"at", "expires_at"}:
            changes[name] = validation.stored_time(changes[name], name)
        row = replace(self._read[old.id], **changes)
        if row.key != old.key:
            self._writer.claim_key(row)
        return self._track(self._writer.revise(self._read[old.id], analyse(row)))

    def _files(self, session: str, where: Sql) -> list[Record]:
        files = in_session(self._writer.space, session, "file")
        return self._select(files, Scope().current(), where)

    def _select(self, *conditions: Sql) -> list[Record]:
        return [self._track(row) for row in select_records(self._writer.tx, all_of(*conditions))]

    def _track(self, row: RecordRow) -> Record:
        self._read[row.id] = row
        return typed_record(row)


@interruptible
def batch(store: Store) -> Iterator[Batch]:
    """Open a batch. It commits at the end of the block, or rolls back if the block raises."""
    with core_of(store).writing() as writer:
        yield Batch(writer)
