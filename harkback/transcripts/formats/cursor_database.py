"""Read the chats ("composers") in the Cursor editor's `state.vscdb`, one at a time."""

from collections.abc import Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import apsw

from harkback.memory.transfer.conversations import Part, Turn
from harkback.storage.sqlite.foreign import ForeignDatabase
from harkback.textio.json_stream import parse_embedded
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.document import Document
from harkback.transcripts.formats import chats, cursor_copies, turns
from harkback.transcripts.formats.cursor import SOURCE
from harkback.transcripts.formats.fields import first_of, label, safe_id, string
from harkback.vscode.locations import workspaces

_TABLE = "cursorDiskKV"
_USER, _ASSISTANT = 1, 2


def recognises(database: ForeignDatabase) -> bool:
    return {"key", "value"}.issubset(database.columns(_TABLE))


def read(document: Document, database: ForeignDatabase) -> Iterator[Part]:
    listed = cache(partial(_folders_by_chat, document))
    keys = f"SELECT key FROM {_TABLE} WHERE key > 'composerData:' AND key < 'composerData;'"
    for (key,) in database.query(keys):
        document.begin_chat()
        given_id, about = key.partition(":")[2], _value(document, database, key)
        id = safe_id(given_id)
        made, folder, has_gaps = _conversation(document, database, given_id, about)
        if not made:
            continue  # A draft, or a chat whose messages Cursor keeps elsewhere.
        named = obj(obj(about.get("workspaceIdentifier")).get("uri")).get("fsPath")
        chat = chats.conversation(document, SOURCE, id, named or folder or listed().get(given_id))
        chat.title = label(about.get("name"))
        chat.model = label(obj(about.get("modelConfig")).get("modelName"))
        if parent := safe_id(obj(about.get("subagentInfo")).get("parentComposerId")):
            chats.delegated_by(parent, chat)
        chat.began = document.time(about.get("createdAt"), None)
        chat.updated = document.time(about.get("lastUpdatedAt"), None)
        if chat.updated:  # The database's own time says nothing about one chat.
            chats.date_the_end(document, chat, made)
        chat.kept = chats.live_ids(document, chats.with_content_ids(id, made), has_gaps=has_gaps)
        if transcript := document.earlier.copies.get(chat.chat_id):
            made = cursor_copies.continued(transcript, chat, made)
        yield from chats.parts(chat, made)


def _conversation(
    document: Document, database: ForeignDatabase, id: str, about: Json
) -> tuple[list[Turn], object, bool]:
    """Return a chat's turns, its folder, and whether any of its messages is missing."""
    made, folder, missing = [], None, 0
    for bubble in _bubbles(document, database, id, about):
        folder, missing = folder or bubble.get("workspaceProjectDir"), missing + (not bubble)
        made += _bubble_turns(document, bubble) if bubble else []
    if missing:
        document.skip(None, f"Messages of {safe_id(id)} that Cursor no longer has: {missing:,}.")
    return made, folder, bool(missing)


def _bubbles(document: Document, database: ForeignDatabase, id: str, about: Json) -> Iterator[Json]:
    """Yield the live messages. Those that an edit abandoned keep their rows, but are not listed."""
    if inline := objects(about.get("conversation")):
        yield from inline
    elif "fullConversationHeadersOnly" in about:
        for header in objects(about["fullConversationHeadersOnly"]):
            yield _value(document, database, f"bubbleId:{id}:{header.get('bubbleId')}")
    else:
        span = f"bubbleId:{id}:", f"bubbleId:{id};"
        keys = database.query(f"SELECT key FROM {_TABLE} WHERE key > ? AND key < ?", *span)
        found = (_value(document, database, key) for (key,) in keys)
        yield from sorted(found, key=lambda bubble: _time_of(document, bubble) or 0)


def _bubble_turns(document: Document, bubble: Json) -> list[Turn]:
    base = Turn(id="", at=_time_of(document, bubble))
    text = string(first_of(bubble, "text", "rawText")).strip()
    if bubble.get("type") == _USER:
        return turns.message(base, "user", "" if bubble.get("isSimulatedMsg") else text)
    if bubble.get("type") != _ASSISTANT:
        document.unknown(None, f"message type {bubble.get('type')}")
        return []
    made = turns.message(base, "assistant", "" if bubble.get("isThought") else text)
    if (tool := obj(bubble.get("toolFormerData"))).get("name"):
        names = ("params",) if tool.get("rawArgs") == "{}" else ("rawArgs", "params")
        call = turns.call(tool.get("toolCallId"), tool["name"], first_of(tool, *names))
        made += turns.message(base, "assistant", "", [call])
        if (output := first_of(tool, "result", "error")) is not None:
            status = "error" if tool.get("status") == "error" else "success"
            made.append(turns.result(base, call["id"], output, status))
    return made


def _time_of(document: Document, bubble: Json) -> int | None:
    return document.time(first_of(bubble, "createdAt", "timestamp"), None)


def _value(document: Document, database: ForeignDatabase, key: str) -> Json:
    rows = database.select(_TABLE, "WHERE key = ?", key)
    return obj(document.embedded(rows[0]["value"], key)) if rows else {}


def _folders_by_chat(document: Document) -> dict[str, str]:
    """Older chats name no folder. Each workspace's own database lists its chats instead."""
    path, found = document.source.path, dict[str, str]()
    if path and path.parent.name == "globalStorage":
        for workspace in workspaces(path.parent.parent.parent):
            if (folder := workspace.project) and workspace.database.is_file():
                found |= dict.fromkeys(_listed(document, workspace.database), folder)
    return found


def _listed(document: Document, path: Path) -> list[str]:
    try:
        with closing(ForeignDatabase(path)) as database:
            query = "WHERE key = 'composer.composerData'"
            rows = database.select("ItemTable", query) if database.columns("ItemTable") else []
    except (apsw.Error, OSError) as error:
        document.skip(None, f"Some chats may get no project: {path} cannot be read ({error}).")
        return []
    listed = obj(parse_embedded(string(rows[0].get("value")))) if rows else {}
    return [string(one.get("composerId")) for one in objects(listed.get("allComposers"))]
