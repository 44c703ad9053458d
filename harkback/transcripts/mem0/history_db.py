"""Read mem0's `history.db`, which logs each memory's texts, but neither owners nor metadata."""

import shutil
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from harkback.errors import InvalidInputError, shown
from harkback.storage.tables.spaces import wall_clock
from harkback.textio.json_values import Json
from harkback.transcripts.document import Document
from harkback.transcripts.mem0 import versions
from harkback.transcripts.mem0.collected import Collected
from harkback.transcripts.sources import Source

_SQLITE = b"SQLite format 3\0"
_COLUMNS = {"memory_id", "old_memory", "new_memory", "event"}
_EVENTS = ("ADD", "UPDATE", "DELETE")
_LOGS = ("-wal", "-journal")

_Event = tuple[int | None, Json]


def is_event(record: Json) -> bool:
    return record.keys() >= _COLUMNS


def recognises(source: Source) -> bool:
    if not source.head().startswith(_SQLITE):
        return False
    try:
        with _opened(source) as database:
            return _COLUMNS.issubset(row["name"] for row in _rows(database, "table_info(history)"))
    except InvalidInputError:
        if source.is_named or source.name.endswith("history.db"):
            raise
        return False  # Some other program's, in a folder of chats.


def read(document: Document, collected: Collected) -> None:
    with _opened(document.source) as database:
        # A file that is cut off can otherwise read as rows of nulls.
        if _rows(database, "quick_check")[0][0] != "ok":
            raise sqlite3.DatabaseError("it fails SQLite's check")
        rows = database.execute("SELECT * FROM history ORDER BY rowid").fetchall()
        if _rows(database, "table_info(messages)"):
            (count,) = database.execute("SELECT count(*) FROM messages").fetchone()
            if count:
                document.skip(None, f"The last {count:,} messages that mem0 saw are not imported.")
    read_events(document, ((None, dict(row)) for row in rows), collected)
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


def _rows(database: sqlite3.Connection, pragma: str) -> list[sqlite3.Row]:
    return database.execute(f"PRAGMA {pragma}").fetchall()


@contextmanager
def _opened(source: Source) -> Iterator[sqlite3.Connection]:
    """Open the database without locking it, or writing anything beside it."""
    with ExitStack() as stack:
        path = None if source.is_packed else source.path
        logs = [end for end in _LOGS if path and Path(f"{path.resolve()}{end}").exists()]
        if path and not logs:
            uri = f"{path.as_uri()}?immutable=1"
        else:  # SQLite must write to apply a log, so it gets a copy.
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "history.db")
            with copy.open("wb") as stream:
                stream.writelines(source.blocks())
            for end in logs:
                shutil.copyfile(f"{Path(source.name).resolve()}{end}", f"{copy}{end}")
            uri = copy.as_uri()
        try:
            database = stack.enter_context(closing(sqlite3.connect(uri, uri=True)))
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode(errors="replace")
            yield database
        except sqlite3.Error as error:
            raise InvalidInputError(
                f"The database is damaged, or is being written ({error}). Stop mem0 and try again."
            ) from error
