"""Read Goose's database, and the logs that it wrote before. It may renumber its messages."""

import re
from collections.abc import Iterable, Iterator

from harkback.memory.transfer.conversations import Part, Turn, digest
from harkback.storage.sqlite.foreign import ForeignDatabase
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.document import Document
from harkback.transcripts.earlier import Copy
from harkback.transcripts.formats import chats, tags, turns
from harkback.transcripts.formats.fields import digest_of, first_of, label, safe_id, string

SOURCE = "goose"
_DATED = re.compile(r"\d{8}_\d+")
# A date and a count, which a new chat gets again once the old is deleted. Six digits are a time.
_REUSED = re.compile(r"\d{8}_\d{1,5}")
_NOT_SAID = (
    *("thinking", "redactedThinking", "reasoning", "image", "systemNotification"),
    *("toolConfirmationRequest", "actionRequired", "contextLengthExceeded"),
    *("summarizationRequested", "conversationCompacted"),
)


def recognises_log(record: Json) -> bool:
    return {"working_dir", "description", "message_count"} <= record.keys()


def read_log(document: Document) -> Iterator[Part]:
    records = [(line, obj(value)) for line, value, _ in document.entries()]
    about = next((record for _, record in records if recognises_log(record)), {})
    messages = [(line, record) for line, record in records if not recognises_log(record)]
    path = document.source.path
    name = path.name.partition(".")[0] if path else ""
    is_own_name = path and (path.parent.name == "sessions" or _DATED.fullmatch(name))
    id = safe_id(about.get("id") or (is_own_name and name))
    about["id"] = id or document.guessed(digest_of([one for _, one in messages[:1]]))
    # Goose leaves the logs behind when it moves them to its database.
    document.is_passed_over = f"{SOURCE}:{_identity(document, about)}" in document.earlier.copies
    if not document.is_passed_over:
        # These versions had no rewind, and a summary took the place of the messages.
        yield from _chat(document, about, {}, messages, has_gaps=True)


def recognises_database(database: ForeignDatabase) -> bool:
    has_messages = {"session_id", "role", "content_json"}.issubset(database.columns("messages"))
    return has_messages and {"id", "working_dir"}.issubset(database.columns("sessions"))


def read_database(document: Document, database: ForeignDatabase) -> Iterator[Part]:
    listed = {about["id"]: about for about in database.select("sessions", "ORDER BY rowid")}
    for about in listed.values():
        document.begin_chat()
        id = _identity(document, about)
        messages = [
            {
                "role": row["role"],
                "created": row.get("created_timestamp"),
                "content": document.embedded(row["content_json"], f"a message of {id}"),
                "metadata": document.embedded(row.get("metadata_json"), f"a message of {id}"),
            }
            for row in database.select(
                "messages", "WHERE session_id = ? ORDER BY rowid", about["id"]
            )
        ]
        about["model_config"] = document.embedded(about.get("model_config_json"), id)
        # The chat's log may not say when it began.
        for known_as in (id, _identity(document, about | {"created_at": None})):
            document.earlier.copies[f"{SOURCE}:{known_as}"] = Copy()
        parent_id = about.get("parent_session_id")
        parent = listed.get(parent_id, {"id": parent_id}) if parent_id else {}
        numbered = ((None, one) for one in messages)
        yield from _chat(document, about, parent, numbered, has_gaps=not messages)


def _identity(document: Document, about: Json) -> str:
    """Return an id that no other chat has had, here or on another machine."""
    id = safe_id(about["id"]) or digest_of(about["id"])
    if not _REUSED.fullmatch(id):
        return id
    began = document.time(about.get("created_at"), None)
    return f"{id}-{digest(str(began) if began else string(about.get('working_dir')), length=8)}"


def _chat(
    document: Document,
    about: Json,
    parent: Json,
    messages: Iterable[tuple[int | None, Json]],
    *,
    has_gaps: bool,
) -> Iterator[Part]:
    id = _identity(document, about)
    chat = chats.conversation(document, SOURCE, id, about.get("working_dir"))
    chat.name = safe_id(about["id"]) or None
    chat.title = label(first_of(about, "name", "description"))
    chat.model = label(obj(about.get("model_config")).get("model_name"))
    chat.began = document.time(about.get("created_at"), None)
    chat.updated = document.time(about.get("updated_at"), None)
    made: list[Turn] = []
    for line, message in messages:
        if message.get("role") not in ("user", "assistant"):
            document.unknown(line, message.get("role"))
        elif obj(message.get("metadata")).get("userVisible") is not False:
            base = Turn(id="", at=document.time(message.get("created"), line), line=line)
            made += _turns(document, base, message)
    if parent:
        delegator = chats.delegated_by(_identity(document, parent), chat, chat.name)
        delegator.name = safe_id(parent["id"]) or None
    elif about.get("session_type") == "sub_agent":
        made = chats.as_instructions(made)
    return chats.snapshot(document, chat, chats.with_content_ids(id, made), has_gaps=has_gaps)


def _turns(document: Document, base: Turn, message: Json) -> list[Turn]:
    calls, results, blocks = [], [], objects(message.get("content"))
    for block in blocks:
        if (kind := block.get("type")) in ("toolRequest", "frontendToolRequest"):
            value = obj(obj(block.get("toolCall")).get("value"))
            calls.append(turns.call(block.get("id"), value.get("name"), value.get("arguments")))
        elif kind == "toolResponse":
            results.append(_result(base, block))
        elif kind not in ("text", *_NOT_SAID):
            document.unknown(base.line, kind)
    text = tags.without(turns.text_of(message.get("content")), "info-msg", "turn-context")
    is_reply = message["role"] == "assistant"
    return results + turns.message(base, message["role"], text, calls if is_reply else None)


def _result(base: Turn, block: Json) -> Turn:
    outcome = obj(block.get("toolResult"))
    value = first_of(outcome, "value", "error")
    failed = outcome.get("status") == "error" or obj(value).get("isError")
    # A tool may return the same output twice, for the model and for the screen.
    texts = dict.fromkeys(turns.text_blocks(obj(value).get("content", value)))
    return turns.result(base, block.get("id"), list(texts), "error" if failed else "success")
