"""Read Goose's database, and the logs that it wrote before. It may renumber its messages."""

from collections.abc import Iterable, Iterator

from harkback.memory.transfer.conversations import Part, Turn
from harkback.storage.sqlite.foreign import ForeignDatabase
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.document import Document
from harkback.transcripts.formats import chats, tags, turns
from harkback.transcripts.formats.fields import digest_of, first_of, label, safe_id

SOURCE = "goose"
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
    path = document.source.path
    id = safe_id(about.get("id") or (path and path.name.partition(".")[0]))
    # Goose leaves the logs behind when it moves them to its database.
    if f"{SOURCE}:{id}" not in document.chats_read:
        messages = [(line, record) for line, record in records if not recognises_log(record)]
        # These versions had no rewind, and a summary took the place of the messages.
        yield from _chat(
            document, id or digest_of([one for _, one in messages[:1]]), about, messages, False
        )


def recognises_database(database: ForeignDatabase) -> bool:
    has_messages = {"session_id", "role", "content_json"}.issubset(database.columns("messages"))
    return has_messages and {"id", "working_dir"}.issubset(database.columns("sessions"))


def read_database(document: Document, database: ForeignDatabase) -> Iterator[Part]:
    for about in database.select("sessions", "ORDER BY rowid"):
        id, errors = safe_id(about["id"]) or digest_of(about["id"]), document.errors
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
        document.chats_read.add(f"{SOURCE}:{id}")
        is_whole = bool(messages) and document.errors == errors
        yield from _chat(document, id, about, ((None, one) for one in messages), is_whole)


def _chat(
    document: Document,
    id: str,
    about: Json,
    messages: Iterable[tuple[int | None, Json]],
    is_whole: bool,
) -> Iterator[Part]:
    chat = chats.conversation(document, SOURCE, id, about.get("working_dir"))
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
    if parent := safe_id(about.get("parent_session_id")):
        chats.delegated_by(parent, chat)
    elif about.get("session_type") == "sub_agent":
        made = chats.as_instructions(made)
    return chats.snapshot(chat, chats.with_content_ids(id, made), is_whole=is_whole)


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
