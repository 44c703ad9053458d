"""Detect a file's format from its content, and choose the reader for it."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from harkback.memory.transfer import lines
from harkback.memory.transfer.conversations import Part
from harkback.storage.sqlite.foreign import ForeignDatabase
from harkback.textio import decode
from harkback.textio.json_stream import Entry
from harkback.textio.json_values import Json, obj
from harkback.transcripts.document import Document
from harkback.transcripts.formats import (
    aider,
    antigravity,
    chatgpt,
    claude_ai,
    claude_code,
    cline,
    cline_tasks,
    codex,
    continue_,
    copilot,
    copilot_events,
    cursor,
    cursor_database,
    cursor_records,
    gemini,
    goose,
    message_lists,
    notes,
    opencode,
    opencode_stores,
    vscode,
)

Reader = Callable[[Document], Iterable[Part]]
ChatReader = Callable[[Document, int, Json], Iterable[Part]]
DatabaseReader = Callable[[Document, ForeignDatabase], Iterable[Part]]

# To support another tool, add a row below. Logs are tried first, and the first match wins.
# A log spreads a conversation over many JSON values, so its reader gets the whole file.
_LOGS: dict[Callable[[Json], bool], Reader] = {
    codex.recognises: codex.read,
    claude_code.recognises: claude_code.read,
    vscode.recognises_log: vscode.read_log,
    copilot_events.recognises: copilot.read,
    cursor_records.recognises: cursor.read,
    antigravity.recognises: antigravity.read,
    goose.recognises_log: goose.read_log,
}
# One value of these may look like any program's list of messages, so the file has to confirm it.
_LOOKALIKES: dict[Callable[[Document, Json], bool], Reader] = {
    gemini.recognises: gemini.read,
    cline.recognises: cline.read,
    cline_tasks.recognises: cline_tasks.read,
}
# A chat is one JSON value, so its reader gets that value and its line.
_CHATS: dict[Callable[[Json], bool], ChatReader] = {
    chatgpt.recognises: chatgpt.read,
    claude_ai.recognises: claude_ai.read,
    vscode.recognises: vscode.read,
    continue_.recognises: continue_.read,
    opencode.recognises: opencode.read,
    opencode_stores.recognises_file: opencode_stores.read_file,
    message_lists.recognises: message_lists.read,
}
# A database holds many chats, and is told by its tables.
_DATABASES: dict[Callable[[ForeignDatabase], bool], DatabaseReader] = {
    cursor_database.recognises: cursor_database.read,
    opencode_stores.recognises_database: opencode_stores.read_database,
    goose.recognises_database: goose.read_database,
}

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_VALUES_SAMPLED = 200
_JSON_START = re.compile(r"""\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[\[{\]]|$))""")
_JSON_LINE = re.compile(r'^\{"', re.MULTILINE)
_EXPORT_HINT = re.compile(r'"(?:format|session)"\s*:')
_WRAPPERS = ("conversations", "chats", "sessions", "data", "items")


def content_kind(document: Document) -> str:
    """Classify a file as `json`, `note`, `aider`, `empty`, `binary`, or else `text`."""
    source = document.source
    head = decode(source.head()).lstrip("\ufeff")
    if not head.strip() and not any(block.strip() for block in document.text()):
        return "empty"
    if aider.recognises(head):
        return "aider"
    is_markdown = source.suffix in notes.SUFFIXES
    if not head.strip() or _JSON_START.match(head):
        return "note" if is_markdown and not reader_of(document) else "json"
    if source.suffix in JSON_SUFFIXES:
        return "json"
    if "\0" in head:
        return "binary"
    could_be_note = source.suffix == ".txt" or notes.looks_like_markdown(head)
    if is_markdown or (source.is_named and could_be_note):
        return "note"
    return "json" if _JSON_LINE.search(head) else "text"


def is_export(document: Document) -> bool:
    """Return whether a file is a Harkback export, or a fragment for `restore` to reject."""
    if not _EXPORT_HINT.search(decode(document.source.head())):
        return False
    first = next((obj(entry.value) for entry in document.first_entries(1)), {})
    return first.get("format") == lines.FORMAT or {"kind", "session", "history"} <= first.keys()


def reader_of(document: Document) -> Reader | None:
    for entry in itertools.chain(
        [Entry(1, document.heading(), 0)], document.first_entries(_VALUES_SAMPLED)
    ):
        for recognises, read in _LOGS.items():
            if recognises(obj(entry.value)):
                return read
        for confirms, read in _LOOKALIKES.items():
            if confirms(document, obj(entry.value)):
                return read
        for _, value, _ in _unwrapped([entry]):
            if _chat_reader(obj(value)) or message_lists.is_message(obj(value)):
                return _read_conversations
    return None


def database_reader_of(database: ForeignDatabase) -> DatabaseReader | None:
    return next((read for recognises, read in _DATABASES.items() if recognises(database)), None)


def _chat_reader(record: Json) -> ChatReader | None:
    return next((read for recognises, read in _CHATS.items() if recognises(record)), None)


def _unwrapped(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Unwrap values such as `{"conversations": [...]}`. A nested list is a list of messages."""
    for line, value, array in entries:
        record = obj(value)
        inner = next((record[n] for n in _WRAPPERS if isinstance(record.get(n), list)), None)
        for one in [value] if inner is None or _chat_reader(record) else inner:
            yield Entry(line, {"messages": one} if isinstance(one, list) else one, array)


def _read_conversations(document: Document) -> Iterator[Part]:
    current = 0, ""

    def group_of(entry: Entry) -> tuple[int, str] | None:
        """Return the key that groups consecutive bare messages, or None for a whole chat."""
        nonlocal current
        record = obj(entry.value)
        if _chat_reader(record):
            return None
        if message_lists.is_message(record):
            current = entry.array, message_lists.chat_id(record)
        return current

    for key, entries in itertools.groupby(_unwrapped(document.entries()), group_of):
        if key is not None:
            messages = ((line, obj(value)) for line, value, _ in entries)
            yield from message_lists.read_messages(document, messages, {"id": key[1]}, 1)
            continue
        for line, record, _ in entries:
            if read := _chat_reader(record):
                yield from read(document, line, record)
