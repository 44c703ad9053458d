"""Convert between Responses API items and messages, without loss.

The message's text is the item's readable content, and its metadata holds the item itself. A string
that is stored as the text or as an attachment is replaced by None in the metadata. Everything is in
one record, so erasing the message erases the whole item.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from harkback import Message
from harkback.core import validation
from harkback.errors import InvalidInputError, shown
from harkback.interfaces.openai_agents import escapes
from harkback.memory.batch import NewRecord

FIELD = "openai_agents"

Item = dict[str, Any]
_Path = list[str | int]

_ROLES = {"user": "user", "assistant": "assistant", "system": "system", "developer": "system"}
# The fields worth searching: not ids, signatures, encrypted reasoning or base64 data.
_READABLE = {"content", "text", "refusal", "transcript", "output", "arguments", "input", "query"}
_READABLE |= {"queries", "code", "logs", "command", "commands", "stdout", "stderr", "diff", "error"}
_MAX_ITEM_LENGTH = 200_000_000
_MAX_KEPT_LENGTH = validation.MAX_JSON_LENGTH // 2
_LONG_STRING = 100_000
# A text that only repeats the item for searching, and so adds to the size of a server's request.
_MAX_COPY_LENGTH = 4_000_000
_WHOLE_ITEM: _Path = []


def to_message(session: str, given: object) -> NewRecord:
    item, is_escaped = escapes.parse(_as_json(given))
    message = _role_and_tool_fields(item)
    kept: dict[str, Any] = {"item": item} | ({"escaped": True} if is_escaped else {})
    pieces = [] if "tool_calls" in message else [*_readable(item)]
    if len(pieces) == 1 and len(pieces[0][1]) <= validation.MAX_TEXT_LENGTH:
        kept["text"], text = pieces[0]
        _put(item, kept["text"], None)
    else:
        text = "\n".join(piece for _, piece in pieces)[:_MAX_COPY_LENGTH]
    attachments = _detach(kept)
    fields = {**message, "text": text if text.strip() else None, "metadata": {FIELD: kept}}
    return NewRecord("message", session, {**fields, "attachments": attachments})


def to_item(message: Message) -> Item:
    """Return a message's item. A message that this adapter did not write becomes a plain turn."""
    if not (kept := _stored_item(message)):
        return {"role": message.role, "content": message.text}
    attachments = message.details.get("attachments", ())
    # A copy that was made with `add` has the metadata alone.
    for path, value in zip(kept.get("attached", ()), attachments, strict=False):
        _put(kept, ["item", *path], value)
    item: Item = kept["item"]
    if "text" in kept:
        _put(item, kept["text"], message.text)
    return escapes.unescaped(item) if kept.get("escaped") else item


def is_item(message: Message) -> bool:
    """Return whether a message can be given to the SDK as an item.

    Tool calls and results from other writers cannot: they lack fields that the API may require.
    """
    return bool(_stored_item(message) or (message.role != "tool" and message.text.strip()))


def _stored_item(message: Message) -> dict[str, Any]:
    kept = message.metadata.get(FIELD)
    if not (isinstance(kept, dict) and isinstance(kept.get("item"), dict)):
        return {}
    is_lost = _WHOLE_ITEM in kept.get("attached", ()) and "attachments" not in message.details
    return {} if is_lost else kept


def _as_json(given: object) -> str:
    """Write an item as JSON, as the SDK's own sessions do."""
    if not isinstance(given, Mapping):
        raise InvalidInputError(f"An item is {shown(given)}. Pass a dictionary.")
    try:
        text = json.dumps(given, ensure_ascii=False, default=_as_dictionary)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInputError(f"An item cannot be written as JSON: {error}") from None
    if len(text) > _MAX_ITEM_LENGTH:
        raise InvalidInputError(
            f"An item has {len(text):,} characters as JSON, and the limit is "
            f"{_MAX_ITEM_LENGTH:,}. Refer to a large file by its id or URL."
        )
    return text


def _as_dictionary(value: object) -> Item:
    if not isinstance(value, Mapping):
        raise TypeError(f"it holds {shown(value)}. Convert that to text.")
    return dict(value)


def _role_and_tool_fields(item: Item) -> dict[str, Any]:
    kind, role = item.get("type", "message"), item.get("role")
    if kind == "message" and isinstance(role, str) and role in _ROLES:
        return {"role": _ROLES[role]}
    id = _label(item.get("call_id")) or _label(item.get("id")) or "item"
    if kind == "function_call" and (name := _label(item.get("name"))):
        given = item.get("arguments")
        arguments = _searchable(given) if isinstance(given, str) else None
        return {
            "role": "assistant",
            "tool_calls": [{"id": id, "name": name, "arguments": arguments}],
        }
    # Reasoning and hosted tools' items are stored as tool results with no call, so that
    # `Session.window` leaves them out.
    return {"role": "tool", "tool_call_id": id}


def _searchable(arguments: str) -> str:
    """Cut arguments that a tool call cannot hold. The item itself has them whole."""
    fits = validation.escaped_length(arguments) + len('""') <= validation.MAX_TEXT_LENGTH
    return arguments if fits else arguments[: validation.MAX_JSON_LENGTH]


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
    elif isinstance(value, dict | list) and len(path) <= validation.MAX_JSON_DEPTH:
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(member, [*path, step])


def _put(item: Any, path: _Path, value: object) -> None:
    for step in path[:-1]:
        item = item[step]
    item[path[-1]] = value


def _detach(kept: dict[str, Any]) -> list[Any]:
    """Remove and return what metadata has no room for: long strings, and then all the rest."""
    if _fits(kept):
        return []
    item = kept["item"]
    long = [(path, text) for path, text in _strings(item, []) if len(text) > _LONG_STRING]
    for path, _ in long:
        _put(item, path, None)
    kept["attached"], attachments = [path for path, _ in long], [text for _, text in long]
    if _fits(kept):
        return attachments
    kept["item"], kept["attached"] = {}, [_WHOLE_ITEM, *kept["attached"]]
    return [item, *attachments]


def _fits(kept: dict[str, Any]) -> bool:
    try:
        validation.json_value({FIELD: kept}, "An item", _MAX_KEPT_LENGTH)
    except InvalidInputError:
        return False  # If it is invalid and not only large, it is refused as an attachment.
    return True
