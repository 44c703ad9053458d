"""Turns from the shapes that the chat APIs share, and that every tool's files borrow."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from harkback.core import validation
from harkback.memory.transfer.conversations import Turn
from harkback.storage.tables.records import to_json
from harkback.textio.json_stream import parsed
from harkback.transcripts.formats.fields import Json, first_of, label, obj, objects, string

_TEXT_BLOCKS = ("", "text", "Text", "input_text", "output_text", "refusal", "knowledge")


def text_blocks(content: object) -> list[str]:
    """Of a string or a list of blocks. Pictures and a model's thinking are not text."""
    texts = []
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict) and string(block.get("type")) in _TEXT_BLOCKS:
            block = first_of(block, "text", "refusal")
            block = block.get("value") if isinstance(block, dict) else block
        if isinstance(block, str) and block.strip():
            texts.append(block)
    return texts


def text_of(content: object) -> str:
    return "\n\n".join(text_blocks(content))


def call(id: object, name: object, arguments: Any) -> Json:
    if isinstance(arguments, str) and isinstance(inner := parsed(arguments), dict):
        arguments = inner
    elif not isinstance(arguments, str | dict):
        arguments = {} if arguments is None else to_json(arguments)
    return {"id": label(id) or "call", "name": label(name) or "tool", "arguments": arguments}


def said(base: Turn, role: str, text: str, calls: list[Json] | None = None) -> list[Turn]:
    """One message, or none if there is nothing in it."""
    if not (calls or text.strip()):
        return []
    details = {"tool_calls": _with_distinct_ids(calls)} if calls else {}
    return [replace(base, role=role, text=text, details=details)]


def result(base: Turn, call_id: object, output: object, status: str = "success") -> Turn:
    text = text_of(output) if isinstance(output, str | list | None) else to_json(output)
    details = {"tool_call_id": label(call_id) or "call", "status": status}
    return replace(base, role="tool", text=text, details=details)


def delegation(base: Turn, name: str, task: str, status: str, **more: str | None) -> Turn:
    details = {"task": task.strip() or "(not recorded)", "name": name, "status": status, **more}
    return replace(base, kind="delegation", details=details)


def block_turns(base: Turn, role: str, content: object) -> Iterator[Turn]:
    """Of Anthropic's blocks, where calls and results may stand between the texts of a message."""
    texts: list[str] = []
    calls: list[Json] = []
    waiting: list[str] = []
    for number, given in enumerate(content if isinstance(content, list) else [content]):
        block = obj(given)
        kind = string(block.get("type"))
        if kind.endswith("tool_use") and role == "assistant":
            id = block.get("id") or f"call-{number}"
            calls.append(call(id, block.get("name"), block.get("input")))
            waiting.append(calls[-1]["id"])
        elif kind.endswith("tool_result"):
            if role == "assistant":
                yield from said(base, role, "\n\n".join(texts), calls)
                texts, calls = [], []
            id = block.get("tool_use_id") or (waiting.pop(0) if waiting else None)
            status = "error" if block.get("is_error") else "success"
            yield result(base, id, block.get("content"), status)
        else:
            texts += text_blocks([given])
    yield from said(base, role, "\n\n".join(texts), calls)


def openai_calls(message: Json) -> list[Json]:
    given = objects(message.get("tool_calls")) or objects([message.get("function_call")])
    return [
        call(one.get("id") or named.get("name"), named.get("name"), arguments)
        for one in given
        for named in [obj(first_of(one, "function", "custom")) or one]
        for arguments in [first_of(named, "arguments", "input", "args")]
    ]


def numbered(turns: list[Turn]) -> list[Turn]:
    """Those made of one record, each with its place among them as its `part`."""
    for number, turn in enumerate(turns):
        turn.part = str(number or "")
    return turns


def _with_distinct_ids(calls: list[Json]) -> list[Json]:
    seen: set[str] = set()
    for number, one in enumerate(calls):
        one["id"] = f"{one['id']}.{number}" if one["id"] in seen else one["id"]
        seen.add(one["id"])
    return calls


def has_room_for(turn: Turn, more: Turn) -> bool:
    """Whether one message could hold the calls of both."""
    ids = [one["id"] for each in (turn, more) for one in each.details.get("tool_calls", ())]
    return len(set(ids)) == len(ids) <= validation.MAX_LIST_LENGTH


def merge(turn: Turn, more: Turn) -> None:
    turn.text = "\n\n".join(filter(None, (turn.text, more.text)))
    if calls := more.details.get("tool_calls"):
        turn.details = {"tool_calls": [*turn.details.get("tool_calls", ()), *calls]}
