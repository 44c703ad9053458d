"""A Responses item as a message that reads well, and from which the same item comes back.

The message's metadata holds the item. A string that is kept in another of its fields, as its
text or as an attachment, is None there. All is in one record, and goes when that is erased.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from harkback import Message
from harkback.core import validation
from harkback.errors import InvalidInputError
from harkback.memory.batch import NewRecord, new_message

FIELD = "openai_agents"

Item = dict[str, Any]
_Place = list[str | int]

_ROLES = {"user": "user", "assistant": "assistant", "system": "system", "developer": "system"}
# Not ids, signatures, encrypted reasoning or the base64 of images, audio and files.
_READABLE = {"content", "text", "refusal", "transcript", "output", "arguments", "input", "query"}
_READABLE |= {"queries", "code", "logs", "command", "commands", "stdout", "stderr", "diff", "error"}
_LARGEST_ITEM = 200_000_000
_ROOM_FOR_STRINGS = validation.MAX_JSON_LENGTH // 2  # The other half of the metadata is for keys.


def to_message(session: str, given: object) -> NewRecord:
    if not isinstance(given, Mapping):
        raise InvalidInputError(f"An item is {validation.shown(given)}. Pass a dictionary.")
    item = validation.json_value(given, "An item", _LARGEST_ITEM)
    message = _as_turn(item)
    kept: dict[str, Any] = {"item": item}
    pieces = [] if "tool_calls" in message else [*_readable(item)]
    text = "\n".join(piece for _, piece in pieces)[: validation.MAX_TEXT_LENGTH]
    if len(pieces) == 1 and text == pieces[0][1]:
        kept["text"] = pieces[0][0]
        _put(item, pieces[0][0], None)
    attachments = _detach(kept)
    fields = {**message, "text": text or None, "metadata": {FIELD: kept}}
    return new_message(session, fields, attachments)


def to_item(message: Message) -> Item:
    """A message that was written in another way becomes a plain turn."""
    if not (kept := _kept(message)):
        return {"role": message.role, "content": message.text}
    item: Item = kept["item"]
    if "text" in kept:
        _put(item, kept["text"], message.text)
    attachments = message.details.get("attachments", ())
    # A copy that was made with `add` has the metadata alone.
    for place, text in zip(kept.get("attached", ()), attachments, strict=False):
        _put(item, place, text)
    return item


def is_item(message: Message) -> bool:
    """Others' tool calls and results are left out: they lack fields that the API may want."""
    return bool(_kept(message) or (message.role != "tool" and message.text.strip()))


def _kept(message: Message) -> dict[str, Any]:
    kept = message.metadata.get(FIELD)
    return kept if isinstance(kept, dict) and isinstance(kept.get("item"), dict) else {}


def _as_turn(item: Item) -> dict[str, Any]:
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
    # Reasoning and hosted tools' work pass as results without a call, which no window includes.
    return {"role": "tool", "tool_call_id": id}


def _label(value: object) -> str | None:
    try:
        return validation.label(value, "label")
    except InvalidInputError:
        return None  # The item itself still has it.


def _readable(item: Item) -> Iterator[tuple[_Place, str]]:
    for place, text in _strings(item, []):
        if [step for step in place if isinstance(step, str)][-1] in _READABLE and text.strip():
            yield place, text


def _strings(value: object, place: _Place) -> Iterator[tuple[_Place, str]]:
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, dict | list):
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(member, [*place, step])


def _put(item: Any, place: _Place, value: str | None) -> None:
    for step in place[:-1]:
        item = item[step]
    item[place[-1]] = value


def _detach(kept: dict[str, Any]) -> list[str]:
    """Take out the longest strings until the rest fits in metadata. A photograph seldom does."""
    attachments: list[str] = []
    strings = sorted(_strings(kept["item"], []), key=lambda each: len(each[1]))
    size = sum(len(text) for _, text in strings)
    while size > _ROOM_FOR_STRINGS:
        place, text = strings.pop()
        kept.setdefault("attached", []).append(place)
        _put(kept["item"], place, None)
        attachments.append(text)
        size -= len(text)
    return attachments
