"""Convert one message of Gemini CLI."""

import re

from harkback.memory.transfer.conversations import Turn
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.formats import tags, turns
from harkback.transcripts.formats.fields import first_of, string

_REFERENCES = re.compile(r"--- Content from referenced (?:files|context) ---")
_NOT_TYPED = re.compile(
    r"\[System: |System: (?:Potential loop|Please continue)|Please continue\.\Z"
    r"|I ran the following shell command:\n"
)
_NOT_SAID = (
    "Got it. Thanks for the additional context!",
    "Got it. Thanks for the context!",
    "[The previous response was interrupted before it completed.]",
)


def recognises(record: Json) -> bool:
    if record.get("type") in ("user", "gemini"):
        return {"id", "timestamp", "content"} <= record.keys() and "role" not in record
    return {"sessionId", "projectHash"} <= record.keys() or (
        {"sessionId", "startTime", "lastUpdated"} <= record.keys()
    )


def record_turns(base: Turn, message: Json) -> list[Turn]:
    if message.get("type") == "user":
        return turns.message(base, "user", _typed_text(message))
    if message.get("type") not in ("gemini", "model"):
        return []
    text, tools = text_of(message), objects(message.get("toolCalls"))
    calls = [turns.call(tool.get("id"), tool.get("name"), tool.get("args")) for tool in tools]
    made = turns.message(base, "assistant", "" if text in _NOT_SAID else text, calls)
    # The next user message repeats each result, so only these are read.
    for call, tool in zip(calls, tools, strict=True):
        if tool.get("result") is not None:
            status = "error" if tool.get("status") in ("error", "cancelled") else "success"
            made.append(turns.result(base, call["id"], _output(tool), status))
    return turns.numbered(made)


def text_of(message: Json, field: str = "content") -> str:
    content = message.get(field)
    parts = content if isinstance(content, list) else [content]
    texts = (obj(one).get("text", one) for one in parts if not obj(one).get("thought"))
    return "".join(map(string, texts)).strip()


def is_summary(message: Json) -> bool:
    text = text_of(message)
    return "</state_snapshot>" in text or text == _NOT_SAID[0]


def _typed_text(message: Json) -> str:
    text = text_of(message, "displayContent") or text_of(message)
    text = _REFERENCES.split(tags.without(text, "hook_context", "session_context"), 1)[0].strip()
    is_summary = text.rstrip("`\n").endswith("</state_snapshot>")
    return "" if is_summary or _NOT_TYPED.match(text) else text


def _output(tool: Json) -> object:
    answers = [obj(part.get("functionResponse")) for part in objects(tool["result"])]
    # After a resume, each call of a batch has the results of them all.
    answers.sort(key=lambda answer: (not answer, answer.get("id") != tool.get("id")))
    if not (answers and answers[0]):
        return tool["result"]
    response = obj(answers[0].get("response"))
    return (
        first_of(response, "output", "error") if response.keys() & {"output", "error"} else response
    )
