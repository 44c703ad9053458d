"""Read the tasks of Cline's editor extension, and of its fork Roo Code."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harkback.memory.transfer.conversations import Part, Turn, digest
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.document import Document
from harkback.transcripts.formats import chats, tags, turns
from harkback.transcripts.formats.cline_task_messages import Converter
from harkback.transcripts.formats.fields import first_of, label, safe_id

FILE = "api_conversation_history.json"
_FOLDER = re.compile(r"^# Current (?:Working|Workspace) Directory \((.+)\) Files", re.MULTILINE)
_OPENING = re.compile(r"<task>\n.*</task>|<environment_details>.*</environment_details>", re.DOTALL)
_STARTED = re.compile(r"1\d{12}")


def recognises(record: Json) -> bool:
    """A task is a list of Anthropic's messages, told apart by how its first one is wrapped."""
    blocks = turns.text_blocks(objects(record.get("content")))
    return record.get("role") == "user" and any(map(_OPENING.fullmatch, blocks))


def read(document: Document) -> Iterator[Part]:
    converter, seen = Converter(), Counter[int | None]()
    made: list[Turn] = []
    opening, is_whole = "", True
    for line, value, _ in document.entries():
        message = obj(value)
        opening = opening or turns.text_of(message.get("content"))
        if message.get("isSummary") or message.get("isTruncationMarker"):
            # Older versions of Roo deleted what they had condensed.
            is_whole &= "condenseId" in message or not message.get("isSummary")
        elif message.get("role") in ("user", "assistant"):
            chats.count_unknown(document, line, message.get("content"))
            seen[at := document.time(message.get("ts"), line)] += 1
            base = Turn(id=f"{at}.{seen[at]}", at=at, line=line)
            made += turns.numbered(converter.turns_of(base, message))
        elif message.get("type") != "reasoning":
            document.unknown(line, message.get("role") or message.get("type"))
    path = document.source.path
    home = path.parent if path and path.name.startswith(FILE) else None
    id = (home and safe_id(home.name)) or digest(opening)
    source, item = _listed(document, home, opening)
    named = _FOLDER.search(opening)
    folder = first_of(item, "workspace", "cwdOnTaskInitialization") or (named and named[1])
    chat = chats.conversation(document, source, id, folder)
    chat.title, chat.model = label(item.get("task")), label(item.get("modelId"))
    chat.began = document.time(id, None) if _STARTED.fullmatch(id) else None
    chat.updated = document.time(item.get("ts"), None)
    if parent := safe_id(item.get("parentTaskId")):
        chats.delegated_by(parent, chat)
    for turn in made:
        turn.id = f"{id}/{turn.id}"
    if None in seen:
        chats.with_content_ids(id, made)
    chats.date_the_end(document, chat, made)
    return chats.snapshot(chat, made, is_whole=is_whole and not document.invalid_lines)


def _listed(document: Document, home: Path | None, opening: str) -> tuple[str, Json]:
    """Return whose task this is, and its entry in that agent's history."""
    if home and (item := obj(document.beside(home / "history_item.json"))):
        return "roo", item
    has_mode = "<slug>" in (tags.inside(opening, "environment_details") or "")
    if has_mode or (home and "roo-c" in home.parent.parent.name.lower()):
        return "roo", {}
    items = objects(home and document.beside(home.parent.parent / "state" / "taskHistory.json"))
    return "cline", next((item for item in items if home and item.get("id") == home.name), {})
