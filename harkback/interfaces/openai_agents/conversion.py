"""Convert between Responses API items and messages, without loss.

The message's text is the item's readable content, and its metadata holds the item itself. A string
that is stored as the text or as an attachment is replaced by None in the metadata. Everything is in
one record, so erasing the message erases the whole item.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from harkback import Message
from harkback.core import validation
from harkback.errors import InvalidInputError, shown
from harkback.memory.batch import NewRecord

FIELD = "openai_agents"

Item = dict[str, Any]
_Path = list[str | int]

_ROLES = {"user": "user", "assistant": "assistant", "system": "system", "developer": "system"}
# The fields worth searching: not ids, signatures, encrypted reasoning or base64 data.
_READABLE = {"content", "text", "refusal", "transcript", "output", "arguments", "input", "query"}
_READABLE |= {"queries", "code", "logs", "command", "commands", "stdout", "stderr", "diff", "error"}
_MAX_ITEM_LENGTH = 200_000_000
_MAX_STRINGS_LENGTH = validation.MAX_JSON_LENGTH // 2  # Leaves half of the metadata for keys.


def to_message(session: str, given: object) -> NewRecord:
    if not isinstance(given, Mapping):
        raise InvalidInputError(f"An item is {shown(given)}. Pass a dictionary.")
    item = validation.json_value(given, "An item", _MAX_ITEM_LENGTH)
    message = _role_and_tool_fields(item)
    kept: dict[str, Any] = {"item": item}
    pieces = [] if "tool_calls" in message else [*_readable(item)]
    text = "\n".join(piece for _, piece in pieces)[: validation.MAX_TEXT_LENGTH]
    if len(pieces) == 1 and text == pieces[0][1]:
        kept["text"] = pieces[0][0]
        _put(item, pieces[0][0], None)
    attachments = _detach(kept)
    fields = {**message, "text": text or None, "metadata": {FIELD: kept}}
    return NewRecord("message", session, {**fields, "attachments": attachments})


def to_item(message: Message) -> Item:
    """Return a message's item. A message that this adapter did not write becomes a plain turn."""
    if not (kept := _stored_item(message)):
        return {"role": message.role, "content": message.text}
    item: Item = kept["item"]
    if "text" in kept:
        _put(item, kept["text"], message.text)
    attachments = message.details.get("attachments", ())
    # A copy that was made with `add` has the metadata alone.
    for path, text in zip(kept.get("attached", ()), attachments, strict=False):
        _put(item, path, text)
    return item


def is_item(message: Message) -> bool:
    """Return whether a message can be given to the SDK as an item.

    Tool calls and results from other writers cannot: they lack fields that the API may require.
    """
    return bool(_stored_item(message) or (message.role != "tool" and message.text.strip()))


def _stored_item(message: Message) -> dict[str, Any]:
    kept = message.metadata.get(FIELD)
    return kept if isinstance(kept, dict) and isinstance(kept.get("item"), dict) else {}


def _role_and_tool_fields(item: Item) -> dict[str, Any]:
    kind, role = item.get("type", "message"), item.get("role")
    if kind == "message" and isinstance(role, str) and role in _ROLES:
        return {"role": _ROLES[role]}
    id = _label(item.get("call_id")) or _label(item.get("id")) or "item"
    if kind == "function_call" and (name := _label(item.get("name"))):
        arguments = item.get("arguments") if isinstance(item.get("arguments"), str) else None
        return {
            "role": "assistant",
            "tool_calls": [{"id": id, "name": name, "arguments": arguments}],
        }
    # Reasoning and hosted tools' items are stored as tool results with no call, so that
    # `Session.window` leaves them out.
    return {"role": "tool", "tool_call_id": id}


def _label(value: object) -> str | None:
    try:
        return validation.label(value, "label")
    except InvalidInputError:
        return None  # The item itself still has it.


def _readable(item: Item) -> Iterator[tuple[_Path, str]]:
    for path, text in _strings(item, []):
        if [step for step in path if isinstance(step, str)][-1] in _READABLE and text.strip():
            yield path, text


def _strings(value: object, path: _Path) -> Iterator[tuple[_Path, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(member, [*path, step])


def _put(item: Any, path: _Path, value: str | None) -> None:
    for step in path[:-1]:
        item = item[step]
    item[path[-1]] = value


def _detach(kept: dict[str, Any]) -> list[str]:
    """Remove and return the longest strings, such as images, until the item fits in metadata."""
    attachments: list[str] = []
    length = validation.escaped_length
    strings = sorted(_strings(kept["item"], []), key=lambda each: length(each[1]))
    size = sum(length(text) for _, text in strings)
    while size > _MAX_STRINGS_LENGTH:
        path, text = strings.pop()
        kept.setdefault("attached", []).append(path)
        _put(kept["item"], path, None)
        attachments.append(text)
        size -= length(text)
    return attachments
