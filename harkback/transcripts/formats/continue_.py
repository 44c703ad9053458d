"""Read Continue's sessions, which have no ids for their messages and no times."""

from collections.abc import Iterator
from pathlib import Path

from harkback.memory.transfer.conversations import Part, Turn, digest
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.document import Document
from harkback.transcripts.formats import chats, tags, turns
from harkback.transcripts.formats.fields import digest_of, label, safe_id, string

SOURCE = "continue"
INDEX = "sessions.json"
_UNTITLED = ("New Session", "Untitled Session")


def recognises(record: Json) -> bool:
    return isinstance(record.get("history"), list) and {"sessionId", "workspaceDirectory"} <= set(
        record
    )


def read(document: Document, line: int, record: Json) -> Iterator[Part]:
    history, path = objects(record["history"]), document.source.path
    id = scope = safe_id(record["sessionId"]) or document.guessed(digest_of(history[:1]))
    chat = chats.conversation(document, SOURCE, id, record["workspaceDirectory"])
    chat.title = None if record.get("title") in _UNTITLED else label(record.get("title"))
    chat.model = label(record.get("chatModelTitle"))
    dates = document.once(_dates, path.with_name(INDEX)) if path else {}
    chat.began = document.time(dates.get(id), None)
    made: list[Turn] = []
    answered = {label(obj(item.get("message")).get("toolCallId")) for item in history}
    for item in history:
        summary = string(item.get("conversationSummary"))
        if not (summary and summary == obj(item.get("message")).get("content")):
            made += _turns(document, Turn(id="", line=line), item, answered)
        elif not made:  # The command line puts its summary in the place of all before it.
            scope = f"{id}/{digest(summary, length=8)}"
    chats.with_content_ids(scope, made)
    chats.date_the_end(document, chat, made)
    return chats.snapshot(document, chat, made, has_gaps=scope != id or not made)


def _dates(document: Document, index: Path) -> dict[str, object]:
    listed = objects(document.beside(index))
    return {string(one.get("sessionId")): one.get("dateCreated") for one in listed}


def _turns(document: Document, base: Turn, item: Json, answered: set[str | None]) -> list[Turn]:
    """`answered` holds the calls whose results are messages too, as the editor writes them."""
    message = obj(item.get("message"))
    role, text = message.get("role"), turns.text_of(message.get("content"))
    chats.count_unknown(document, base.line, message.get("content"))
    if role == "user":
        return turns.message(base, "user", tags.without(text, "system-reminder"))
    if role == "tool":
        return [turns.result(base, message.get("toolCallId"), text)]
    if role != "assistant":
        if role not in ("system", "thinking"):
            document.unknown(base.line, role)
        return []
    states = objects(item.get("toolCallStates")) or objects([item.get("toolCallState")])
    given = message.get("toolCalls") or [state.get("toolCall") for state in states]
    made = turns.message(base, "assistant", text, turns.openai_calls({"tool_calls": given}))
    for state in states:
        if state.get("output") and label(state.get("toolCallId")) not in answered - {None}:
            output = [one.get("content") for one in objects(state["output"])]
            status = "success" if state.get("status") == "done" else "error"
            made.append(turns.result(base, state.get("toolCallId"), output, status))
    return made
