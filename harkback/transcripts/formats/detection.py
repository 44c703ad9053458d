"""Tell a file's format by its content, and read it with that format's reader."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from harkback.memory.transfer import lines
from harkback.memory.transfer.conversations import Part
from harkback.textio import decode
from harkback.textio.json_stream import Entry
from harkback.transcripts.formats import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    copilot,
    message_lists,
    notes,
)
from harkback.transcripts.formats.fields import Json, obj
from harkback.transcripts.reading.document import Document

Reader = Callable[[Document], Iterable[Part]]

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_VALUES_LOOKED_AT = 200
_JSON_START = re.compile(r"""\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[\[{\]]|$))""")
_JSON_LINE = re.compile(r'^\{"', re.MULTILINE)
_EXPORT_HINT = re.compile(r'"(?:format|session)"\s*:')
_WRAPPERS = ("conversations", "chats", "sessions", "data", "items")
# In a log the values of a file make up its conversations. In the others, each value is one.
_LOGS: tuple[tuple[Callable[[Json], bool], Reader], ...] = (
    (codex.recognises, codex.read),
    (claude_code.recognises, claude_code.read),
    (copilot.recognises_log, copilot.read_log),
)
_WHOLE = (chatgpt, claude_ai, copilot)


def content_kind(document: Document) -> str:
    """`json`, `note`, `empty`, `binary`, or `text` of any other sort."""
    source = document.source
    head = decode(source.head()).lstrip("\ufeff")
    if not head.strip() and not any(block.strip() for block in document.text()):
        return "empty"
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
    """Whether it is Harkback's own, or a piece of one, which its importer will explain."""
    if not _EXPORT_HINT.search(decode(document.source.head())):
        return False
    first = next((obj(entry.value) for entry in document.first_entries(1)), {})
    return first.get("format") == lines.FORMAT or {"kind", "session", "history"} <= first.keys()


def reader_of(document: Document) -> Reader | None:
    for entry in document.first_entries(_VALUES_LOOKED_AT):
        for recognises, reader in _LOGS:
            if recognises(obj(entry.value)):
                return reader
        for _, value, _ in _unwrapped([entry]):
            if _is_conversation(obj(value)) or message_lists.is_message(obj(value)):
                return _read_conversations
    return None


def _is_conversation(record: Json) -> bool:
    return any(format.recognises(record) for format in (*_WHOLE, message_lists))


def _unwrapped(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Out of `{"conversations": [...]}`, and with a list in a list taken for messages."""
    for line, value, array in entries:
        record = obj(value)
        inner = next((record[n] for n in _WRAPPERS if isinstance(record.get(n), list)), None)
        is_wrapper = inner is not None and not _is_conversation(record)
        for one in inner if inner is not None and is_wrapper else [value]:
            yield Entry(line, {"messages": one} if isinstance(one, list) else one, array)


def _read_conversations(document: Document) -> Iterator[Part]:
    def list_of(entry: Entry) -> tuple[int, str] | None:
        """Loose messages in a row are one conversation."""
        record = obj(entry.value)
        if _is_conversation(record):
            return None
        if message_lists.is_message(record):
            current[:] = [(entry.array, message_lists.chat_of(record))]
        return current[0]

    current: list[tuple[int, str]] = [(0, "")]
    for key, entries in itertools.groupby(_unwrapped(document.entries()), list_of):
        if key is not None:
            messages = ((line, obj(value)) for line, value, _ in entries)
            yield from message_lists.of_messages(document, messages, {"id": key[1]}, 1)
            continue
        for line, record, _ in entries:
            if format := next((one for one in _WHOLE if one.recognises(record)), None):
                yield format.convert(document, line, record)
            else:
                yield from message_lists.of_record(document, line, record)
