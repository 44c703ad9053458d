"""Read lists of messages in the formats of OpenAI, Anthropic and ShareGPT."""

from collections.abc import Iterable, Iterator
from itertools import chain, count, islice

from harkback.memory.transfer.conversations import Conversation, Part, Turn, digest
from harkback.textio.json_stream import parse_embedded
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.document import Document
from harkback.transcripts.formats import turns
from harkback.transcripts.formats.codex_items import tool_turns
from harkback.transcripts.formats.fields import first_of, label, safe_id, string

_LISTS = ("messages", "conversations", "conversation", "items", "input")
_TIMES = ("timestamp", "created_at", "create_time", "createdAt", "created", "time", "date", "at")
_IDS = ("conversation_id", "session_id", "thread_id", "chat_id")
_ROLES = {
    **dict.fromkeys(("user", "human", "prompter"), "user"),
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "ai", "bot"), "assistant"),
    **dict.fromkeys(("bing", "bard", "claude", "function_call", "tool_call"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function", "observation", "ipython", "function_response"), "tool"),
}
_BODIES = ("content", "value", "text", "parts", "tool_calls", "function_call")
_OPENING_TURNS = 8
_TURNS_PER_PART = 10


def is_message(record: Json) -> bool:
    is_item = "call_id" in record and string(record.get("type")).endswith(("_call", "_output"))
    return is_item or (bool(_speaker(record)) and not record.keys().isdisjoint(_BODIES))


def recognises(record: Json) -> bool:
    return _list_in(record) is not None


def chat_id(message: Json) -> str:
    """Return the id of the conversation that a bare message belongs to, if it names one."""
    return safe_id(first_of(message, *_IDS))


def read(document: Document, line: int, record: Json) -> Iterator[Part]:
    messages = _list_in(record) or []
    system = [{"role": "system", "content": record["system"]}] if record.get("system") else []
    return read_messages(document, ((line, one) for one in system + messages), record, line)


def read_messages(
    document: Document, messages: Iterable[tuple[int, Json]], about: Json, line: int
) -> Iterator[Part]:
    made = _turns(document, messages)
    opening = list(islice(made, _OPENING_TURNS))
    if not opening:
        return
    roles = [turn.role for turn in opening]
    asked = roles.index("user") + 1 if "user" in roles else 1
    # The id covers the first reply too, which makes it unlikely to collide and hard to guess.
    texts = [safe_id(first_of(about, "id", *_IDS)), *(turn.text for turn in opening[: asked + 1])]
    conversation = Conversation(
        source="messages",
        id=digest(*texts),
        opening_id=digest(*texts[: asked + 1]),
        file=document.name,
        title=label(about.get("title")),
        model=label(about.get("model")),
        began=document.time(first_of(about, *_TIMES), line) or opening[0].at,
    )
    rest = chain(opening, made)
    while batch := list(islice(rest, _TURNS_PER_PART)):
        yield Part(conversation, batch)


def _turns(document: Document, messages: Iterable[tuple[int, Json]]) -> Iterator[Turn]:
    numbers, last_call = count(), None
    for line, message in messages:
        base = Turn(id="", at=document.time(first_of(message, *_TIMES), line), line=line)
        for turn in _convert(document, base, message, last_call):
            turn.part = str(next(numbers))
            if calls := turn.details.get("tool_calls"):
                last_call = calls[-1]["id"]
            yield turn


def _convert(document: Document, base: Turn, message: Json, last_call: str | None) -> list[Turn]:
    speaker, content = _speaker(message), first_of(message, "content", "value", "text", "parts")
    if type(content) in (int, float):  # As a spreadsheet or a data frame writes "42".
        content = str(content)
    if not speaker:
        if not (made := tool_turns(base, message)) and message.get("type") != "reasoning":
            document.unknown(base.line, message.get("type"))
        return made
    if (role := _ROLES.get(speaker)) is None:
        if turns.text_of(content):
            known = "user, assistant, system or tool"
            document.error(base.line, f"The role {speaker[:40]!r} is not {known}.")
        return []
    if role == "tool":
        return [turns.result(base, message.get("tool_call_id") or last_call, content)]
    if speaker.endswith("_call"):
        given = obj(parse_embedded(content) if isinstance(content, str) else content)
        calls = turns.openai_calls({"function_call": given or {"arguments": content}})
        return turns.message(base, role, "", calls)
    base.author = label(message.get("name"))
    if role == "assistant" and (calls := turns.openai_calls(message)):
        return turns.message(base, role, turns.text_of(content), calls)
    if not (made := list(turns.block_turns(base, role, content or message.get("refusal")))):
        document.blank(base.line)
    return made


def _speaker(message: Json) -> str:
    return string(first_of(message, "role", "from", "sender")).strip().lower()


def _list_in(record: Json) -> list[Json] | None:
    lists = (objects(record.get(name)) for name in _LISTS)
    return next((one for one in lists if any(_speaker(m) and is_message(m) for m in one[:9])), None)
