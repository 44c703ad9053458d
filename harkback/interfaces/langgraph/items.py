"""Convert between LangGraph's items and memories.

An item's value becomes the memory's metadata, and its indexed fields become the text.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from langgraph.store.base import PutOp, get_text_at_path

from harkback import Record
from harkback.core import validation
from harkback.errors import InvalidInputError
from harkback.interfaces.langgraph.names import given_key, stored_key
from harkback.memory.batch import NewRecord

# The metadata key for the adapter's own fields, stored beside those of the value.
FIELD = "langgraph"

# The first of these fields is stored only as the memory's text, so that an edit made through
# another front end shows in the item. The other indexed fields are appended to the text, and
# recorded as "rest" so that they can be removed on reading.
_TEXT_FIELDS = ("text", "content", "data", "memory")
_MAX_REST = 10_000
_AGENTS_SDK_FIELD = "openai_agents"  # Ids, images and the like, which would end up in prompts.
_MAX_TTL_MINUTES = 365_000 * 24 * 60
_WORDS = re.compile(r"[^\W\d]+(?:[ -][^\W\d]+)*")


def to_memory(session: str, op: PutOp, default_fields: Sequence[str] | None) -> NewRecord:
    value, key = validation.json_object(op.value, "value"), stored_key(op.key)
    fields = default_fields if op.index is None else op.index or ()
    fields = None if fields is None else validation.labels(fields, "index")
    text = _text(value, fields)
    own: dict[str, Any] = {"ttl": checked_ttl(op.ttl, "ttl"), "indexed": bool(text.strip())}
    if FIELD in value:
        own["shadowed"] = value[FIELD]
    if name := next((n for n in _TEXT_FIELDS if isinstance(value.get(n), str) and value[n]), None):
        rest = _text(value | {name: None}, fields)
        if own["indexed"] and value[name].strip() and rest != text and len(rest) <= _MAX_REST:
            own["text_field"], own["rest"] = name, rest and f"\n{rest}"
            text, value[name] = value[name] + own["rest"], None
    # A key such as `favourite_food` says what the value is. An id says nothing.
    title = key if own["indexed"] and _WORDS.fullmatch(key) else None
    now = datetime.now(UTC)
    expires_at = None if op.ttl is None else now + timedelta(minutes=own["ttl"])
    given = {"text": text if own["indexed"] else None, "title": title, "key": key, "type": "note"}
    times = {"at": now, "expires_at": expires_at}
    return NewRecord("memory", session, {**given, **times, "metadata": {**value, FIELD: own}})


def with_creation_time(metadata: dict[str, Any], old: Record) -> dict[str, Any]:
    """Return an item's new metadata with the creation time of the version that it replaces."""
    created_at = own_fields(old.metadata).get("created_at") or old.at.isoformat()
    return {**metadata, FIELD: {**metadata[FIELD], "created_at": created_at}}


def item_fields(record: Record) -> dict[str, Any]:
    """Return the arguments of an Item, except its namespace.

    A record that this adapter did not write has its text in the value's `text` field.
    """
    own = own_fields(record.metadata)
    return {
        "key": key_of(record),
        "value": value_of(record),
        "created_at": datetime.fromisoformat(own["created_at"])
        if "created_at" in own
        else record.at,
        "updated_at": record.at,
    }


def key_of(record: Record) -> str:
    return given_key(record.key) if record.kind == "memory" and record.key else record.id


def value_of(record: Record) -> dict[str, Any]:
    if not (own := own_fields(record.metadata)):
        role = {"role": record.role} if record.role else {}
        metadata = {name: m for name, m in record.metadata.items() if name != _AGENTS_SDK_FIELD}
        return {**metadata, "text": record.text, **role}
    value = {name: member for name, member in record.metadata.items() if name != FIELD}
    if "shadowed" in own:
        value[FIELD] = own["shadowed"]
    if "text_field" in own:
        value[own["text_field"]] = record.text.removesuffix(own["rest"])
    return value


def own_fields(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Return the adapter's own fields, or {} for a record that it did not write."""
    own = metadata.get(FIELD)
    return own if isinstance(own, dict) and "indexed" in own else {}


def kept_outside_metadata(field: str) -> list[dict[str, Any]]:
    """Return `where` filters for the records whose value may differ from metadata in a field."""
    if field == FIELD:
        return [{FIELD: {"$exists": True}}]
    moved = [{f"{FIELD}.text_field": field}] if field in _TEXT_FIELDS else []
    is_changed = field in ("text", "role", _AGENTS_SDK_FIELD)
    return [*moved, *[{f"{FIELD}.indexed": {"$exists": False}}] * is_changed]


def checked_ttl(minutes: object, field: str) -> float | None:
    if minutes is None:
        return None
    if isinstance(minutes, bool) or not isinstance(minutes, int | float):
        minutes = -1
    if not 0 < minutes <= _MAX_TTL_MINUTES:
        raise InvalidInputError(f"{field} must be a number of minutes above 0, or None.")
    return float(minutes)


def _text(value: dict[str, Any], fields: Sequence[str] | None) -> str:
    if fields is None or "$" in fields:
        return "\n".join(_lines(value))
    found = [text for path in fields for text in get_text_at_path(value, path)]
    return "\n".join(line for text in dict.fromkeys(found) for line in _lines(_parsed(text, value)))


def _parsed(text: str, value: dict[str, Any]) -> object:
    """Parse a list or dictionary that LangGraph gave as JSON, whose escapes would break words."""
    if text.startswith(("[", "{")) and text not in value.values():
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def _lines(value: object, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for field, member in value.items():
            yield from _lines(member, name if field in _TEXT_FIELDS else f"{name} {field}".strip())
    elif isinstance(value, list):
        for member in value:
            yield from _lines(member, name)
    elif value is not None:
        yield f"{name}: {value}" if name else str(value)
