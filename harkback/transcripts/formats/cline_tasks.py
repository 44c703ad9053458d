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
from harkback.transcripts.formats.fields import first_of, is_uuid, label, safe_id, string

FILE = "api_conversation_history.json"
_FOLDER = re.compile(r"^# Current (?:Working|Workspace) Directory \((.+)\) Files", re.MULTILINE)
_PROMPT = re.compile(r"<(task|user_message)>\n")
_DETAILS = re.compile(r"<environment_details>.*</environment_details>", re.DOTALL)
_STARTED = re.compile(r"1\d{12}")


def recognises(document: Document, record: Json) -> bool:
    """A task is a list of Anthropic's messages. Any one sign of it may be in other lists too."""
    blocks, path = turns.text_blocks(objects(record.get("content"))), document.source.path
    signs = (
        any(map(_PROMPT.match, blocks)),
        any(map(_DETAILS.fullmatch, blocks)),
        bool(path and path.name.startswith(FILE)),
    )
    return record.get("role") == "user" and sum(signs) >= 2


def read(document: Document) -> Iterator[Part]:
    converter, seen = Converter(), Counter[int | None]()
    made: list[Turn] = []
    opening, has_gaps = "", False
    for line, value, _ in document.entries():
        message = obj(value)
        opening = opening or turns.text_of(message.get("content"))
        if message.get("isSummary") or message.get("isTruncationMarker"):
            # Older versions of Roo deleted what they had condensed.
            has_gaps |= bool(message.get("isSummary")) and "condenseId" not in message
        elif message.get("role") in ("user", "assistant"):
            chats.count_unknown(document, line, message.get("content"))
            seen[at := document.time(message.get("ts"), line)] += 1
            base = Turn(id=f"{at}.{seen[at]}", at=at, line=line)
            made += turns.numbered(converter.turns_of(base, message))
        elif message.get("type") != "reasoning":
            document.unknown(line, message.get("role") or message.get("type"))
    home = _home(document.source.path)
    id = (home and safe_id(home.name)) or document.guessed(digest(opening))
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
    chats.with_content_ids(id, made, only_untimed=True)
    chats.date_the_end(document, chat, made)
    return chats.snapshot(document, chat, made, has_gaps=has_gaps)


def _home(path: Path | None) -> Path | None:
    """Return the task's own folder, which is named after its id."""
    if not (path and path.name.startswith(FILE)):
        return None
    name = path.parent.name
    is_own = path.parent.parent.name == "tasks" or _STARTED.fullmatch(name) or is_uuid(name)
    return path.parent if is_own else None


def _listed(document: Document, home: Path | None, opening: str) -> tuple[str, Json]:
    """Return whose task this is, and its entry in that agent's history."""
    if home and (item := obj(document.beside(home / "history_item.json"))):
        return "roo", item
    has_mode = "<slug>" in (tags.inside(opening, "environment_details") or "")
    if has_mode or (home and "roo-c" in home.parent.parent.name.lower()):
        return "roo", {}
    if not home:
        return "cline", {}
    tasks = document.once(_tasks, home.parent.parent / "state" / "taskHistory.json")
    return "cline", tasks.get(home.name, {})


def _tasks(document: Document, history: Path) -> dict[str, Json]:
    return {string(item.get("id")): item for item in objects(document.beside(history))}
