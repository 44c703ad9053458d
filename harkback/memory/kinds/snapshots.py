"""Snapshots and compaction. A snapshot stores only message ids, so it never keeps erased text."""

import builtins
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from harkback.core import validation
from harkback.core.kinds import Message, Snapshot, as_kind, checked_details
from harkback.core.rows import MESSAGE_FIELDS, message_rows, message_texts
from harkback.core.validation import Moment
from harkback.core.writer import Writer
from harkback.memory.kinds.messages import append_messages
from harkback.memory.kinds.session_records import SessionRecords
from harkback.memory.kinds.tools import exchanges
from harkback.storage import RecordRow, Scope, Space, Sql, Transaction, all_of, equals
from harkback.storage.selection import with_ids
from harkback.storage.tables.records import select_records, select_values


class _MessageRef(NamedTuple):
    position: int
    id: str
    tokens: int


class Snapshots:
    """A session's snapshots: `session.snapshots`."""

    def __init__(self, messages: SessionRecords) -> None:
        self._messages = messages
        self._snapshots = replace(messages, kind="snapshot")

    def save(self, messages: Iterable[object] | None = None, *, defer: bool = False) -> Snapshot:
        """Save a snapshot of the session's current messages, or of the given `messages`.

        `messages` are as for `add_many`. Any that the session lacks are appended to it, so that
        each is stored once and can be recalled and erased.
        """
        own = None if messages is None else self._find_or_append(messages, defer)
        with self._snapshots.core.writing() as writer:
            return self._save(writer, self._references(writer) if own is None else own)

    def compact(self, summary: str, *, keep: int = 0, defer: bool = False) -> Snapshot:
        """Replace all but the last `keep` messages of the window with `summary`, in a snapshot.

        More are kept rather than split a tool call from its result. Compacted messages remain in
        `messages` and in recall. Forgetting the snapshot returns them to the window.
        """
        summary, keep = validation.text(summary, "summary"), validation.count(keep, "keep")

        def save(writer: Writer) -> Snapshot:
            # Only since the last compaction, or the snapshots' total size would be quadratic.
            _, compacted_to = last_compaction(self._messages, writer.tx, writer.space)
            held = self._references(writer, Sql("r.position > ?", (compacted_to,)))
            first_kept = _first_kept(self._messages, writer.tx, writer.space, keep)
            compacted = sum(message.position < first_kept for message in held)
            return self._save(writer, held, summary, compacted)

        return self._snapshots.core.write(save, defer=defer)

    def get(self, id: str) -> Snapshot:
        """Return the snapshot with this id."""
        return as_kind(Snapshot, self._snapshots.get(id))

    def read(self, id: str) -> builtins.list[Message]:
        """Return a snapshot's messages as they were then, but none that is deleted or expired."""
        with self._snapshots.core.reading() as (tx, space):
            snapshot = self._snapshots.require(tx, space, id)
            ids = snapshot.details["message_ids"]
            # If that version has been erased as an old version, use the next one.
            then_or_later = Sql(
                "r.forgotten_at IS NULL AND (r.valid_to IS NULL OR r.valid_to > ?)",
                (snapshot.valid_from,),
            )
            where = all_of(with_ids(space, ids), then_or_later, Scope().unexpired(space))
            found = {row.id: row for row in select_records(tx, where, "r.valid_from DESC")}
        rows = [found[id] for id in ids if id in found]
        return [as_kind(Message, row) for row in rows if row.session == snapshot.session]

    def list(self, *, as_of: Moment | None = None) -> builtins.list[Snapshot]:
        """Return the session's snapshots, oldest first."""
        return [as_kind(Snapshot, row) for row in self._snapshots.at(as_of).list()]

    def _save(
        self, writer: Writer, messages: Sequence[_MessageRef], summary: str = "", compacted: int = 0
    ) -> Snapshot:
        tokens = min(sum(message.tokens for message in messages), validation.MAX_COUNT)
        details = {
            "message_ids": [message.id for message in messages],
            "compacted": compacted,
            "message_tokens": tokens,
        }
        row = self._snapshots.new_row(summary, {}, details=checked_details("snapshot", details))
        writer.append([writer.draft(row)])
        return as_kind(Snapshot, row)

    def _references(self, writer: Writer, *only: Sql) -> Sequence[_MessageRef]:
        where = all_of(self._messages.visible(writer.space), *only)
        rows = select_values(writer.tx, "r.position, r.id, r.tokens", where)
        return sorted(map(_MessageRef._make, rows))

    def _find_or_append(self, messages: object, defer: bool) -> Sequence[_MessageRef]:
        """Match messages to stored ones, preferring the latest duplicates, and append the rest."""
        given = message_rows(self._messages.session, messages, MESSAGE_FIELDS)
        times = Counter(map(_content_key, given))
        held = {said: deque[RecordRow](maxlen=count) for said, count in times.items()}
        for row in self._messages.list():
            if (same := held.get(_content_key(row))) is not None:
                same.append(row)
        found = [same.popleft() if (same := held[_content_key(row)]) else None for row in given]
        lacking = [row for row, stored in zip(given, found, strict=True) if stored is None]
        added = iter(append_messages(self._messages.core, lacking, defer=defer))
        rows = [stored or next(added) for stored in found]
        return [_MessageRef(row.position, row.id, row.tokens or 0) for row in rows]


def _content_key(row: RecordRow) -> tuple[str | None, ...]:
    calls = [call["id"] for call in row.details.get("tool_calls", ())]
    return (row.role, row.details.get("tool_call_id"), *calls, *message_texts(row))


def last_compaction(
    messages: SessionRecords, tx: Transaction, space: Space
) -> tuple[str | None, int]:
    """Return the latest summary and the last compacted message's position, or -1 if none."""
    snapshots, summary = replace(messages, kind="snapshot"), None
    with closing(snapshots.newest_first(tx, space, Sql("r.length > 0"))) as compactions:
        for snapshot in compactions:  # Skip any with no compacted message left.
            summary = summary or snapshot.text
            for id in reversed(snapshot.details["message_ids"][: snapshot.details["compacted"]]):
                where = all_of(equals("space", space.key), equals("id", id))
                if found := select_values(tx, "r.position", where):
                    return summary, found[0][0]
    return summary, -1


def _first_kept(messages: SessionRecords, tx: Transaction, space: Space, keep: int) -> int:
    position, kept = validation.MAX_COUNT, 0
    with closing(messages.newest_first(tx, space)) as rows:
        for exchange in exchanges(rows):
            # Keep the newest message while it awaits a tool, or the result would have no call.
            if kept >= keep and (kept or exchange.answered == exchange.calls):
                break
            position, kept = exchange.message.position, kept + 1 + len(exchange.results)
    return position
