"""Read OpenCode's database, one message at a time, and the JSON files that it used before."""

from collections.abc import Iterator
from pathlib import Path

from harkback.memory.transfer.conversations import Part
from harkback.storage.sqlite.foreign import ForeignDatabase
from harkback.textio.json_values import Json, obj
from harkback.transcripts.document import Document
from harkback.transcripts.earlier import Copy
from harkback.transcripts.formats import message_lists, opencode
from harkback.transcripts.formats.fields import safe_id

_COLUMNS = {
    "session": {"id"},
    "message": {"id", "session_id", "time_created", "data"},
    "part": {"id", "message_id", "data"},
}


def recognises_database(database: ForeignDatabase) -> bool:
    return all(names.issubset(database.columns(table)) for table, names in _COLUMNS.items())


def read_database(document: Document, database: ForeignDatabase) -> Iterator[Part]:
    def data(row: Json) -> Json:
        return obj(document.embedded(row["data"], row["id"])) | {"id": row["id"]}

    def messages(session_id: object) -> Iterator[Json]:
        order = "ORDER BY time_created, id"
        for message in database.select("message", f"WHERE session_id = ? {order}", session_id):
            parts = database.select("part", "WHERE message_id = ? ORDER BY id", message["id"])
            info = data(message)
            info["time"] = {"created": message["time_created"]} | obj(info.get("time"))
            yield {"info": info, "parts": list(map(data, parts))}

    # In the order of their making, a chat comes before its forks and sub-agents.
    for (key,) in database.query("SELECT rowid FROM session ORDER BY rowid"):
        for row in database.select("session", "WHERE rowid = ?", key):
            document.begin_chat()
            document.earlier.copies[f"{opencode.SOURCE}:{safe_id(row['id'])}"] = Copy()
            about = row | {
                "parentID": row.get("parent_id"),
                "time": {"created": row.get("time_created"), "updated": row.get("time_updated")},
                "revert": document.embedded(row.get("revert"), row["id"]),
            }
            yield from opencode.read_chat(document, None, about, messages(row["id"]))
    if "session_id" in database.columns("session_message"):
        unread = (
            "SELECT DISTINCT session_id FROM session_message EXCEPT SELECT session_id FROM message"
        )
        if count := len(database.query(unread)):
            document.skip(None, f"Chats that are only in the table session_message: {count:,}.")


def recognises_file(record: Json) -> bool:
    has_messages = "messages" in record or message_lists.is_message(record)
    return {"id", "projectID", "time"} <= record.keys() and not has_messages


def read_file(document: Document, line: int, about: Json) -> Iterator[Part]:
    """Read `storage/session/PROJECT/ID.json`, with the chat's files in `message` and `part`."""
    path, id = document.source.path, safe_id(about["id"])
    document.is_passed_over = f"{opencode.SOURCE}:{id}" in document.earlier.copies
    if document.is_passed_over:
        return  # OpenCode leaves the files behind when it moves them to its database.
    storage = path.parent.parent.parent if path else None
    if not (storage and id and (storage / "message").is_dir()):
        document.error(line, "Its messages are not beside it. Import OpenCode's storage folder.")
        return

    def values(folder: Path) -> list[Json]:
        return [obj(document.beside(file)) for file in sorted(folder.glob("*.json"))]

    def messages() -> Iterator[Json]:
        for info in sorted(values(storage / "message" / id), key=created):
            yield {
                "info": info,
                "parts": values(storage / "part" / (safe_id(info.get("id")) or id)),
            }

    def created(info: Json) -> int:
        return document.time(obj(info.get("time")).get("created"), line) or 0

    yield from opencode.read_chat(document, line, about, messages())
