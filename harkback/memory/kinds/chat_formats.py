"""Convert messages to the formats of the OpenAI and Anthropic chat APIs."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from harkback.core import validation
from harkback.core.kinds import Message, arguments_text
from harkback.core.providers.messages import OPENER

_FORBIDDEN_IN_NAMES = re.compile(r"[^a-zA-Z0-9_-]")
_NAME_LENGTH = 64
_OPENAI_ID_LENGTH = 40


def summary_text(summary: str) -> str:
    return f"Summary of the earlier conversation:\n{summary}"


def result_text(text: str, status: str | None) -> str:
    """Return a tool's output. A blank failure shows its status, or the model assumes success."""
    return text if text.strip() or status == "success" else f"({status})"


def openai_messages(summary: str | None, messages: Sequence[Message]) -> list[dict[str, Any]]:
    chat: list[dict[str, Any]] = []
    if summary:
        chat.append({"role": "user", "content": summary_text(summary)})
    ids = _CallIds(_OPENAI_ID_LENGTH)
    for message in messages:
        item: dict[str, Any] = {"role": message.role, "content": message.text}
        if message.tool_call_id:
            item["content"] = result_text(message.text, message.status)
            item["tool_call_id"] = ids[message.tool_call_id]
        elif message.tool_calls:
            item["content"] = message.text if message.text.strip() else None
            item["tool_calls"] = [
                {
                    "id": ids.new(call["id"]),
                    "type": "function",
                    "function": {"name": _name(call), "arguments": arguments_text(call)},
                }
                for call in message.tool_calls
            ]
        chat.append(item)
    return chat


def anthropic_messages(summary: str | None, messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Convert to alternating roles, starting with the user's, and drop system messages."""
    chat: list[dict[str, Any]] = []
    if summary:
        chat.append({"role": "user", "content": [_text_block(summary_text(summary))]})
    ids = _CallIds(_NAME_LENGTH)
    for message in messages:
        if message.role == "system":
            continue
        role = "assistant" if message.role == "assistant" else "user"
        if not chat and role == "assistant":
            chat.append({"role": "user", "content": [_text_block(OPENER)]})
        if not chat or chat[-1]["role"] != role:
            chat.append({"role": role, "content": []})
        chat[-1]["content"] += _blocks(message, ids)
    if chat and chat[-1]["role"] == "assistant":  # The API rejects trailing white space.
        chat[-1]["content"][-1]["text"] = chat[-1]["content"][-1]["text"].rstrip()
    return chat


def _blocks(message: Message, ids: "_CallIds") -> Iterator[dict[str, Any]]:
    if message.tool_call_id:
        block: dict[str, Any] = {"type": "tool_result", "tool_use_id": ids[message.tool_call_id]}
        if (text := result_text(message.text, message.status)).strip():
            block["content"] = text
        if message.status != "success":
            block["is_error"] = True
        yield block
    elif message.text.strip():
        yield _text_block(message.text)
    for call in message.tool_calls:
        yield {
            "type": "tool_use",
            "id": ids.new(call["id"]),
            "name": _name(call),
            "input": _arguments_object(call["arguments"]),
        }


def _text_block(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _name(call: dict[str, Any]) -> str:
    return _FORBIDDEN_IN_NAMES.sub("_", call["name"])[:_NAME_LENGTH]


def _arguments_object(arguments: dict[str, Any] | str) -> dict[str, Any]:
    """Parse a call's arguments. Models may write something other than an object: wrap that."""
    if not isinstance(arguments, str):
        return arguments
    try:
        given = json.loads(arguments.strip() or "{}")
        parsed = validation.json_value(given, "arguments", validation.MAX_TEXT_LENGTH)
    except (ValueError, RecursionError):
        parsed = None
    return parsed if isinstance(parsed, dict) else {"arguments": arguments}


class _CallIds(dict[str, str]):
    """Maps each stored call id to one that the API accepts and that is unique in the request."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._taken: set[str] = set()

    def new(self, stored: str) -> str:
        id = plain = _FORBIDDEN_IN_NAMES.sub("_", stored)[: self._length]
        number = len(self._taken)
        while id in self._taken:
            suffix = f"_{(number := number + 1)}"
            id = plain[: self._length - len(suffix)] + suffix
        self._taken.add(id)
        self[stored] = id
        return id
