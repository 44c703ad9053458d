"""An atomic read-modify-write, for the framework adapters.

Validate records with `NewRecord` first, so that the write lock is held briefly. Then read and write
in the function given to `atomically`. That function may run several times, and may not see its own
writes, so it must have no other effect.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import singledispatch
from itertools import groupby
from typing import Any, Literal, TypeVar

from harkback.core import details, validation
from harkback.core.kinds import typed_record
from harkback.core.results import Record
from harkback.core.rows import common_fields, memory_row, message_row
from harkback.core.writer import Writer
from harkback.errors import ConflictError, InvalidInputError, shown
from harkback.indexes.text.passages import NO_TEXT, NOT_INDEXED
from harkback.memory.store import Store, core_of
from harkback.storage import RecordRow, Scope, all_of, equals, in_session
from harkback.storage.selection import key_under
from harkback.storage.tables.records import select_records

_Result = TypeVar("_Result")

_MEMORY_FIELDS = (
    *("text", "type", "title", "key", "author"),
    *("at", "expires_at", "tags", "metadata", "pinned"),
)


def _message(session: str, fields: Mapping[str, Any]) -> RecordRow:
    """`fields` are those of `Session.add`, but may have no text, and may have `attachments`."""
    given = dict(fields)
    attachments = details.attachments(given.pop("attachments", ()), "attachments")
    if all(given.get(name) is None for name in ("text", "tool_calls", "tool_call_id")):
        given["text"] = NO_TEXT
    row = message_row(session, given)
    row.details |= {"attachments": attachments} if attachments else {}
    return row


def _memory(session: str, fields: Mapping[str, Any]) -> RecordRow:
    """`fields` are those of `Store.remember`. With no text, it is not indexed."""
    text = validation.known_fields(fields, "A memory", _MEMORY_FIELDS).get("text")
    return memory_row(session, {**fields, "text": NOT_INDEXED if text is None else text})


def _file(session: str, fields: Mapping[str, Any]) -> RecordRow:
    validation.known_fields(fields, "A file", ("path", "text"))
    path, text = validation.file_path(fields.get("path")), fields.get("text")
    own = {"key": path, "title": path, "details": {"dated": False}, **common_fields({})}
    return RecordRow(session=session, kind="file", text=validation.text(text, blank=True), **own)


NewKind = Literal["message", "memory", "file"]
_ROWS = {"message": _message, "memory": _memory, "file": _file}


class NewRecord:
    """A validated record that has not been written yet."""

    def __init__(self, kind: NewKind, session: str, fields: Mapping[str, Any]) -> None:
        self._row = row = _ROWS[kind](validation.session_name(session), fields)
        self.kind, self.fields = kind, fields
        self.session, self.key, self.metadata = row.session, row.key, row.metadata


@dataclass(frozen=True)
class Lookup:
    """Which of a session's records to find. Expired ones are found, and forgotten ones are not."""

    kind: NewKind
    session: str
    by: Literal["id", "key", "folder"]
    """With `folder`, the file at a path or those under it."""
    value: str


class Batch(ABC):
    """One write transaction. Only a record that it has found itself can be replaced or updated."""

    now: datetime
    """The store time of this batch's writes."""

    @abstractmethod
    def find(self, lookup: Lookup) -> list[Record]: ...

    def first(self, lookup: Lookup) -> Record | None:
        return next(iter(self.find(lookup)), None)

    @abstractmethod
    def add(self, records: Sequence[NewRecord]) -> None:
        """Append records. Raises ConflictError if another has the key of one."""

    @abstractmethod
    def replace(self, old: Record, new: NewRecord, metadata: dict[str, Any]) -> None:
        """Write `new`, with `metadata`, as the next version of `old`, whose key and type stay."""

    @abstractmethod
    def update(self, old: Record, changes: Mapping[str, Any]) -> Record:
        """Write and return the next version of `old`.

        A file's `text`, `at` and `path` can change, and a memory's `expires_at`.
        """


class _StoreBatch(Batch):
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._found: dict[str, RecordRow] = {}
        self.now = validation.from_stored_time(writer.space.clock)

    def find(self, lookup: Lookup) -> list[Record]:
        value = validation.label(lookup.value, lookup.by)
        which = key_under(value) if lookup.by == "folder" else equals(lookup.by, value)
        space = self._writer.space
        among = in_session(space, lookup.session, lookup.kind)
        if lookup.by == "id":  # Or the database would scan the session, and not look up the id.
            among = all_of(Scope(session=lookup.session).names(space), equals("kind", lookup.kind))
        rows = select_records(self._writer.tx, all_of(which, among, Scope().current()))
        return [self._track(row) for row in rows]

    def add(self, records: Sequence[NewRecord]) -> None:
        # A record with a key goes in by itself, so that a later one with that key is refused.
        for _, group in groupby(records, lambda new: new if new.key else (new.session, new.kind)):
            drafts = [self._writer.draft(replace(new._row)) for new in group]
            self._claim_key(drafts[0].row)
            self._writer.append(drafts)

    def replace(self, old: Record, new: NewRecord, metadata: dict[str, Any]) -> None:
        if (old.kind, old.session) != ("memory", new.session) or new.kind != "memory":
            raise InvalidInputError("Only a memory can be replaced, by one of the same session.")
        row = replace(new._row, key=old.key, type=old.type, metadata=metadata)
        self._track(self._writer.revise(self._found[old.id], self._writer.draft(row)))

    def update(self, old: Record, changes: Mapping[str, Any]) -> Record:
        allowed = {"file": ("text", "at", "path"), "memory": ("expires_at",)}.get(old.kind, ())
        validation.known_fields(changes, f"An update of a {old.kind}", allowed)
        row = replace(self._found[old.id])
        if "text" in changes:
            row.text = validation.text(changes["text"], "The edited file", blank=True)
        if "at" in changes:
            row.at = validation.microseconds(validation.moment(changes["at"], "at"))
        if "expires_at" in changes:
            row.expires_at = validation.stored_time(changes["expires_at"], "expires_at")
        if "path" in changes:
            row.key = row.title = validation.file_path(changes["path"], "The new path")
            self._claim_key(row)
        return self._track(self._writer.revise(self._found[old.id], self._writer.draft(row)))

    def _claim_key(self, row: RecordRow) -> None:
        if self._writer.claim_key(row):
            raise ConflictError(f"Another {row.kind} has the key {shown(row.key)}. Choose another.")

    def _track(self, row: RecordRow) -> Record:
        self._found[row.id] = row
        return typed_record(row)


@singledispatch
def atomically(store: Store, work: Callable[[Batch], _Result]) -> _Result:
    """Run `work` in one transaction, which rolls back if it raises."""
    return core_of(store).write(lambda writer: work(_StoreBatch(writer)))
