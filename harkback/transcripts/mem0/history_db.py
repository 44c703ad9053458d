"""Read mem0's `history.db`, which logs each memory's texts, but neither owners nor metadata."""

from collections import defaultdict
from collections.abc import Iterable

import apsw

from harkback.errors import InvalidInputError, shown
from harkback.storage.sqlite.foreign import ForeignDatabase
from harkback.storage.tables.spaces import wall_clock
from harkback.textio.json_values import Json
from harkback.transcripts.document import Document
from harkback.transcripts.mem0 import versions
from harkback.transcripts.mem0.collected import Collected

_COLUMNS = {"memory_id", "old_memory", "new_memory", "event"}
_EVENTS = ("ADD", "UPDATE", "DELETE")

_Event = tuple[int | None, Json]


def is_event(record: Json) -> bool:
    return record.keys() >= _COLUMNS


def recognises(database: ForeignDatabase) -> bool:
    return _COLUMNS.issubset(database.columns("history"))


def read(document: Document, database: ForeignDatabase, collected: Collected) -> None:
    if database.query("PRAGMA quick_check") != [("ok",)]:
        raise apsw.CorruptError("it fails SQLite's check")
    rows = database.select("history", "ORDER BY rowid")
    if database.columns("messages"):
        ((count,),) = database.query("SELECT count(*) FROM messages")
        if count:
            document.skip(None, f"The last {count:,} messages that mem0 saw are not imported.")
    read_events(document, ((None, row) for row in rows), collected)
    if not rows:
        document.skip(None, "It holds no memories.")


def read_events(document: Document, events: Iterable[_Event], collected: Collected) -> None:
    """Collect a log's events, which come in the order in which they happened."""
    by_memory = defaultdict[str, list[_Event]](list)
    for line, event in events:
        if event["event"] in _EVENTS and event["memory_id"] is not None:
            by_memory[str(event["memory_id"])].append((line, event))
        else:
            document.unknown(line, event["event"])
    for id, own in by_memory.items():
        try:
            _read_memory(document, id, own, collected)
        except InvalidInputError as error:
            document.error(own[0][0], f"The history of {shown(id)} is left out: {error}")
    document.report_skipped()


def _read_memory(document: Document, id: str, events: list[_Event], collected: Collected) -> None:
    line, first = events[0]
    created = document.time(first.get("created_at"), line, versions.WITHOUT_A_TIME)
    if first["event"] != "ADD" and first["old_memory"]:  # The log began after the memory did.
        added = {"event": "ADD", "new_memory": first["old_memory"], "updated_at": None}
        events = [(line, first | added), *events]
    rows, deleted_at, last = {}, None, 0
    for line, event in events:
        updated = document.time(event.get("updated_at"), line, versions.WITHOUT_A_TIME)
        last = max(last + 1, versions.store_time(updated or created))
        if event["event"] == "DELETE":
            deleted_at = last if updated else wall_clock()  # Older releases logged no time.
            continue
        payload = {name: event[name] for name in ("actor_id", "role") if event.get(name)}
        rows[last] = versions.version(
            collected.root, event["new_memory"], payload, created, updated
        )
    if not rows:
        raise InvalidInputError("It has no text.")
    known = collected.known(id, document.name, line)
    known.logged |= rows
    known.deleted_at = deleted_at or known.deleted_at
