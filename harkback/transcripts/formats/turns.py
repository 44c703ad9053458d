"""Build turns from the message structures of the chat APIs, which most tools' files reuse."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from harkback.core import validation
from harkback.memory.transfer.conversations import Turn
from harkback.storage.tables.records import to_json
from harkback.textio.json_stream import parse_embedded
from harkback.textio.json_values import Json, obj, objects
from harkback.transcripts.formats.fields import first_of, label, string

_TEXT_BLOCKS = ("", "text", "Text", "input_text", "output_text", "refusal", "knowledge")
_BARE_COMMAND = re.compile(r"/[\w:-]+\s*\Z")


def text_blocks(content: object) -> list[str]:
    """Return the texts of a string or a list of blocks, without pictures and thinking."""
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
    if isinstance(arguments, str) and isinstance(inner := parse_embedded(arguments), dict):
        arguments = inner
    elif not isinstance(arguments, str | dict):
        arguments = {} if arguments is None else to_json(arguments)
    return {"id": label(id) or "call", "name": label(name) or "tool", "arguments": arguments}


def message(base: Turn, role: str, text: str, calls: list[Json] | None = None) -> list[Turn]:
    """Return a list of one message, or an empty list if it has neither text nor calls."""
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


def sub_agent(base: Turn, name: str | None, task: str, last: Turn | None) -> Turn:
    """Return the delegation for a sub-agent's own transcript, whose final turn is `last`."""
    is_done = last and last.role == "assistant" and not last.details
    return delegation(base, string(name), task, "completed" if is_done else "running")


def block_turns(base: Turn, role: str, content: object) -> Iterator[Turn]:
    """Yield the turns in Anthropic's content blocks, which interleave text, calls and results."""
    texts: list[str] = []
    calls: list[Json] = []
    waiting: deque[str] = deque()
    for number, given in enumerate(content if isinstance(content, list) else [content]):
        block = obj(given)
        kind = string(block.get("type"))
        if kind.endswith("tool_use") and role == "assistant":
            id = block.get("id") or f"call-{number}"
            calls.append(call(id, block.get("name"), block.get("input")))
            waiting.append(calls[-1]["id"])
        elif kind.endswith("tool_result"):
            if role == "assistant":
                yield from message(base, role, "\n\n".join(texts), calls)
                texts, calls = [], []
            id = block.get("tool_use_id") or (waiting.popleft() if waiting else None)
            status = "error" if block.get("is_error") else "success"
            yield result(base, id, block.get("content"), status)
        else:
            texts += text_blocks([given])
    yield from message(base, role, "\n\n".join(texts), calls)


def openai_calls(record: Json) -> list[Json]:
    given = objects(record.get("tool_calls")) or objects([record.get("function_call")])
    return [
        call(one.get("id") or named.get("name"), named.get("name"), arguments)
        for one in given
        for named in [obj(first_of(one, "function", "custom")) or one]
        for arguments in [first_of(named, "arguments", "input", "args")]
    ]


def without_commands(made: list[Turn], command: re.Pattern[str] = _BARE_COMMAND) -> list[Turn]:
    """Leave out slash commands. "/health" may be none, which the model's answer shows."""
    return [
        turn
        for turn, after in zip_longest(made, made[1:])
        if not (turn.role == "user" and command.match(turn.text))
        or (after and after.role == "assistant")
    ]


def numbered(turns: list[Turn]) -> list[Turn]:
    """Number the turns that were made from one record, by setting each one's `part`."""
    for number, turn in enumerate(turns):
        turn.part = str(number or "")
    return turns


def _with_distinct_ids(calls: list[Json]) -> list[Json]:
    seen: set[str] = set()
    for number, one in enumerate(calls):
        one["id"] = f"{one['id']}.{number}" if one["id"] in seen else one["id"]
        seen.add(one["id"])
    return calls


def can_merge(turn: Turn, more: Turn) -> bool:
    """Return whether one message could hold the tool calls of both turns."""
    ids = [one["id"] for each in (turn, more) for one in each.details.get("tool_calls", ())]
    return len(set(ids)) == len(ids) <= validation.MAX_LIST_LENGTH


def merge(turn: Turn, more: Turn) -> None:
    # Python extends a string in place if nothing else refers to it, and copies it otherwise.
    text, turn.text = turn.text, ""
    text += f"\n\n{more.text}" if text and more.text else more.text
    turn.text = text
    if calls := more.details.get("tool_calls"):
        turn.details = {"tool_calls": [*turn.details.get("tool_calls", ()), *calls]}
