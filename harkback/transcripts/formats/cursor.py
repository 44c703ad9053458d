"""Read Cursor's agent transcripts. Only the path tells a chat's id, parent and folder."""

import re
from collections.abc import Iterator
from pathlib import Path

from harkback.memory.transfer.conversations import Part, Turn, digest
from harkback.textio.json_values import Json, obj
from harkback.transcripts.document import Document
from harkback.transcripts.formats import chats, cursor_copies, folders, turns
from harkback.transcripts.formats.cursor_records import record_turns
from harkback.transcripts.formats.fields import digest_of, is_uuid, safe_id, string

SOURCE = "cursor"
TRANSCRIPTS = "agent-transcripts"
# Such as "Sunday, Jul 26, 2026, 1:06 PM (UTC+5:30)".
_TIME = re.compile(r"<timestamp>([^<(]{1,60})\(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>")


def read(document: Document) -> Iterator[Part]:
    made: list[Turn] = []
    opening = ""
    for line, value, _ in document.entries():
        record = obj(value)
        if record.get("role") in ("user", "assistant"):
            opening = opening or digest_of(record)
            base = Turn(id="", at=document.time(_time_of(record), line), line=line)
            chats.count_unknown(document, line, obj(record.get("message")).get("content"))
            made += record_turns(base, record)
        elif record.get("type") != "turn_ended":
            document.unknown(line, record.get("type") or record.get("role"))
    path = document.source.path
    name = safe_id(path and path.name.partition(".")[0])
    home = (
        next((up.parent for up in path.parents if up.name == TRANSCRIPTS), None) if path else None
    )
    # A file that was renamed may be a copy, or share its name with another chat's.
    id = scope = name
    if not (name and (home or is_uuid(name))):
        id, scope = document.guessed(digest(name, opening)), opening
    chat = chats.conversation(
        document, SOURCE, id, document.project or _folder(document, home, made)
    )
    if path and path.parent.name == "subagents" and (parent := safe_id(path.parents[1].name)):
        chats.delegated_by(parent, chat)
    chats.with_content_ids(scope, made)
    chats.date_the_end(document, chat, made)
    document.earlier.copies[chat.chat_id] = cursor_copies.outline(made)
    return chats.snapshot(document, chat, made)


def _time_of(record: Json) -> str | None:
    text = turns.text_of(obj(record.get("message")).get("content"))
    if record["role"] != "user" or not (found := _TIME.search(text.partition("<user_query>")[0])):
        return None
    local, sign, hours, minutes = found.groups()
    return f"{local} {sign or '+'}{int(hours or 0):02}:{minutes or '00'}"


def _folder(document: Document, home: Path | None, made: list[Turn]) -> str | None:
    """Return the one folder that `home` can be named after. "a-b" may be a/b, a-b or a.b."""
    if home is None:
        return None
    if trusted := string(obj(document.beside(home / ".workspace-trusted")).get("workspacePath")):
        return trusted
    wanted = folders.slug(home.name)
    found = folders.among_arguments(made, lambda folder: folders.slug(folder) == wanted)
    # Tools disagree on the case and the separators of a Windows path.
    by_prefix = {document.prefix_of(one): one for one in sorted(found or folders.on_disk(wanted))}
    if len(by_prefix) == 1:
        return next(iter(by_prefix.values()))
    document.skip(None, f"No one folder fits the name {home.name}, so the chat has no project.")
    return None
