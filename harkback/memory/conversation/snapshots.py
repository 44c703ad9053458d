"""Snapshots and compaction. A snapshot holds ids and no copies, so erasure reaches into it."""

from contextlib import closing
from dataclasses import replace

from harkback.memory import checks
from harkback.memory.checks import Moment
from harkback.memory.conversation.shelf import Shelf
from harkback.memory.conversation.tools import exchanges
from harkback.memory.details import checked_details
from harkback.memory.drafts import common_fields
from harkback.memory.kinds import Message, Snapshot, as_kind
from harkback.memory.writing import Writer, analyse
from harkback.storage.database import Transaction
from harkback.storage.records import RecordRow, select_records, select_values
from harkback.storage.selection import Sql, all_of, equals, with_ids
from harkback.storage.spaces import Space


class Snapshots:
    """A session's snapshots: `session.snapshots`."""

    def __init__(self, messages: Shelf) -> None:
        self._messages = messages
        self._shelf = replace(messages, kind="snapshot")

    def save(self) -> Snapshot:
        """Note which messages the session holds now, and in which versions."""
        with self._shelf.core.writing() as writer:
            return self._save(writer, "", None)

    def compact(self, summary: str, *, keep: int = 0, defer: bool = False) -> Snapshot:
        """Save a snapshot, and put `summary` in the window in place of all but the last `keep`.

        More are kept if that would split a tool exchange. The compacted messages stay in
        `messages` and in recall, and forgetting the snapshot brings them back to the window.
        """
        summary, keep = checks.text(summary, "summary"), checks.count(keep, "keep")
        with self._shelf.core.writing(defer=defer) as writer:
            return self._save(writer, summary, keep)

    def get(self, id: str) -> Snapshot:
        return as_kind(Snapshot, self._shelf.get(id))

    def read(self, id: str) -> list[Message]:
        """Its messages as they were then, but for any that were forgotten or erased since."""
        with self._shelf.core.reading() as (tx, space):
            snapshot = self._shelf.require(tx, space, id)
            ids = snapshot.details["message_ids"]
            # If that version was erased for its age, the next one stands in for it.
            then_or_later = Sql(
                "r.forgotten_at IS NULL AND (r.valid_to IS NULL OR r.valid_to > ?)",
                (snapshot.valid_from,),
            )
            where = all_of(with_ids(space, ids), then_or_later)
            found = {row.id: row for row in select_records(tx, where, "r.valid_from DESC")}
        rows = [found[id] for id in ids if id in found]
        return [as_kind(Message, row) for row in rows if row.session == snapshot.session]

    def list(self, *, as_of: Moment | None = None) -> list[Snapshot]:
        """Oldest first."""
        return [as_kind(Snapshot, row) for row in self._shelf.at(as_of).list()]

    def _save(self, writer: Writer, summary: str, keep: int | None) -> Snapshot:
        tx, space = writer.tx, writer.space
        messages = sorted(
            select_values(tx, "r.position, r.id, r.tokens", self._messages.visible(space))
        )
        compacted = 0
        if keep is not None:
            first_kept = _first_kept(self._messages, tx, space, keep)
            compacted = sum(position < first_kept for position, _, _ in messages)
        details = {
            "message_ids": [id for _, id, _ in messages],
            "compacted": compacted,
            "message_tokens": min(sum(tokens for _, _, tokens in messages), checks.MAX_COUNT),
        }
        row = RecordRow(
            session=self._shelf.session,
            kind="snapshot",
            text=summary,
            details=checked_details("snapshot", details),
            **common_fields({}),
        )
        writer.append([analyse(row)])
        return as_kind(Snapshot, row)


def last_compaction(messages: Shelf, tx: Transaction, space: Space) -> tuple[str | None, int]:
    """Its summary, and the position of the last message that it took out of the window."""
    snapshots = replace(messages, kind="snapshot")
    with closing(snapshots.newest_first(tx, space, Sql("r.length > 0"))) as compactions:
        snapshot = next(compactions, None)
    if snapshot is None:
        return None, -1
    for id in reversed(snapshot.details["message_ids"][: snapshot.details["compacted"]]):
        where = all_of(equals("space", space.key), equals("id", id))
        if found := select_values(tx, "r.position", where):
            return snapshot.text, found[0][0]
    return snapshot.text, -1


def _first_kept(messages: Shelf, tx: Transaction, space: Space, keep: int) -> int:
    position, kept = checks.MAX_COUNT, 0
    with closing(messages.newest_first(tx, space)) as rows:
        for exchange in exchanges(rows):
            # The newest message stays while it waits for a tool, or the result would have no call.
            if kept >= keep and (kept or exchange.answered == exchange.calls):
                break
            position, kept = exchange.message.position, kept + 1 + len(exchange.results)
    return position
