"""Read Gemini CLI's chats: a log of changes or, from older versions, one object."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harkback.memory.transfer.conversations import Part, Turn, digest
from harkback.textio import decode
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.document import Document
from harkback.transcripts.formats import chats, folders, gemini_records, message_lists, turns
from harkback.transcripts.formats.copies import passes_over
from harkback.transcripts.formats.fields import is_uuid, label, latest, safe_id, turn_id
from harkback.transcripts.formats.gemini_history import History

SOURCE = "gemini"


def recognises(document: Document, record: Json) -> bool:
    """Other programs' lists have such fields too, but name a message's role or sender."""
    if not gemini_records.recognises(record):
        return False
    values = (obj(entry.value) for entry in document.first_entries(2))
    return not any(message_lists.is_message(one) or message_lists.recognises(one) for one in values)


def read(document: Document) -> Iterator[Part]:
    if passes_over(document):
        return
    history = History()
    history.about = dict(heading := document.heading())
    is_one_object = bool(heading)
    for line, value, _ in document.entries():
        record = obj(value)
        known = history.about.get("sessionId")
        if (
            history.live
            and known
            and record.get("sessionId", known) != known
            and "id" not in record
        ):
            yield from _chat(document, history, is_one_object)  # Files that were joined.
            history = History()
        if not history.apply(line, record):
            document.unknown(line, record.get("type") or next(iter(record), None))
    yield from _chat(document, history, is_one_object)


def _chat(document: Document, history: History, is_one_object: bool) -> Iterator[Part]:
    about, path = history.about, document.source.path
    id = safe_id(about.get("sessionId")) or digest(history.first_id)
    if not (safe_id(about.get("sessionId")) or is_uuid(history.first_id)):
        document.guessed(id)
    made: list[Turn] = []
    model = None
    for message_id, (line, message) in history.live.items():
        at = document.time(message.get("timestamp"), line)
        base = Turn(id=turn_id(id, message_id), at=at, line=line)
        made += gemini_records.record_turns(base, message)
        if not isinstance(message.get("content"), str | list | dict):
            document.blank(line)
        model = label(message.get("model")) or model
    made = turns.without_commands(made)
    for turn in made:
        turn.was_skipped = turn.role == "user" and turn.text.startswith("/")
    chat = chats.conversation(document, SOURCE, id, _folder(document, about, made))
    chat.title, chat.model = label(about.get("summary")), model
    chat.began = document.time(about.get("startTime"), None)
    chat.updated = document.time(about.get("lastUpdated"), None)
    # A rewind writes no time, so the file is as recent as the messages that it abandoned.
    times = (document.time(one.get("timestamp"), None) for one in history.dropped.values())
    chat.updated = latest([chat.updated, *times])
    chat.dropped = {turn_id(id, one) for one in history.dropped}
    if is_one_object:
        chat.kept = chats.live_ids(document, made, has_gaps=_shares_its_id(document, id))
    if about.get("kind") == "subagent":
        if path and path.parent.parent.name == "chats":
            chats.delegated_by(safe_id(path.parent.name), chat)
        else:
            made = chats.as_instructions(made)
    return chats.parts(chat, made, _status(history))


def _status(history: History) -> str | None:
    """A sub-agent ends by calling a tool, and not with a reply."""
    calls = (call for _, one in history.live.values() for call in objects(one.get("toolCalls")))
    is_done = any(c.get("name") == "complete_task" and c.get("status") == "success" for c in calls)
    return "completed" if is_done else None


def _shares_its_id(document: Document, id: str) -> bool:
    """Older versions began another file under the same id, after `/clear` or a compression."""
    if not (path := document.source.path):
        return False
    is_counted = path.match("session-*.json") and path.stem.endswith(f"-{id[:8]}")
    return document.once(_files_by_id, path.parent)[id[:8]] > is_counted


def _files_by_id(_: Document, folder: Path) -> Counter[str]:
    return Counter(path.stem.rpartition("-")[2] for path in folder.glob("session-*-*.json"))


def _folder(document: Document, about: Json, made: list[Turn]) -> str | None:
    def fits(folder: str) -> bool:
        return hashlib.sha256(folder.encode(errors="replace")).hexdigest() == about.get(
            "projectHash"
        )

    parents = document.source.path.parents if document.source.path else ()
    if home := next((up.parent for up in parents[:2] if up.name == "chats"), None):
        if (marker := home / ".project_root").is_file():
            return decode(marker.read_bytes()).strip()
        index = document.once(Document.beside, home.parent.parent / "projects.json")
        listed = obj(obj(index).get("projects"))
        if named := [
            folder for folder, name in listed.items() if name == home.name or fits(folder)
        ]:
            return named[0]
    return min(folders.among_arguments(made, fits), default=None)
