"""Where and how mem0's memories are kept, whether they were imported or added through the adapter.

A memory's session is `mem0/USER/AGENT/RUN`, with `-` for an id that it lacks. No such session lies
under another, so `learn` on one reads no other's messages. Its metadata is what mem0 calls its
payload: the caller's own metadata, beside its ids, role and times.
"""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime
from itertools import takewhile
from typing import Any

from harkback.memory.transfer.conversations import digest

SCOPE_IDS = ("user_id", "agent_id", "run_id")
IDENTITY = (*SCOPE_IDS, "actor_id")
"""The fields that a caller's metadata can neither set nor change."""
PROMOTED = (*IDENTITY, "role", "attributed_to", "expiration_date")
"""The fields of a payload that an item shows beside its metadata, if they are set."""
TIMES = ("created_at", "updated_at")

Ids = Mapping[str, str]

_ROOT = "mem0"
_ABSENT = "-"
# The root too, or the sessions of `prefix="mem0"` would lie under a user of that name.
_RESERVED = (_ABSENT, _ROOT, ".", "..")
_ESCAPED = re.compile(r"[%/\s\x00-\x1f\x7f-\x9f]")
_LONGEST_SEGMENT = 200
# Programs keep mem0's ids in UUID columns, so Harkback's shorter ones are padded to that form.
_PADDING = "-4000-8000-00000000"
_OWN_ID = re.compile(r"([0-9a-f]{8})([0-9a-f]{4})([0-9a-f]{4})")
_PADDED_ID = re.compile(rf"([0-9a-f]{{8}})-([0-9a-f]{{4}}){_PADDING}([0-9a-f]{{4}})")


def root(prefix: str | None) -> str:
    return f"{prefix}/{_ROOT}" if prefix else _ROOT


def session(root: str, ids: Ids) -> str:
    """Return the session of the memories that have exactly these ids."""
    return "/".join(
        [root, *(_segment(ids[name]) if name in ids else _ABSENT for name in SCOPE_IDS)]
    )


def narrowest(root: str, ids: Ids) -> tuple[str, dict[str, str]]:
    """Return the longest prefix that covers all memories with these ids, and the ids left over."""
    leading = list(takewhile(ids.__contains__, SCOPE_IDS))
    prefix = "/".join([root, *(_segment(ids[name]) for name in leading)])
    return prefix, {name: id for name, id in ids.items() if name not in leading}


def _segment(id: str) -> str:
    """Give each id a segment of its own. Stored names depend on this, so never change it."""
    if id in _RESERVED:
        return _percent_encoded(id[0]) + id[1:]
    name = _ESCAPED.sub(lambda match: _percent_encoded(match[0]), id)
    return name if len(name) <= _LONGEST_SEGMENT else f"{name[:100]}%%{digest(id, length=32)}"


def _percent_encoded(text: str) -> str:
    return "".join(f"%{byte:02X}" for byte in text.encode())


def shown_id(record_id: str) -> str:
    """Return a record's id as a UUID. An imported memory has the id that it had in mem0."""
    own = _OWN_ID.fullmatch(record_id)
    return f"{own[1]}-{own[2]}{_PADDING}{own[3]}" if own else record_id


def record_id(memory_id: object) -> str:
    padded = _PADDED_ID.fullmatch(str(memory_id))
    return "".join(padded.groups()) if padded else str(memory_id)


def without_identity(metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in metadata.items() if name not in IDENTITY}


def timestamp(time: datetime) -> str:
    """Write a time as mem0 does. In one zone, such texts sort as their times do."""
    return time.astimezone(UTC).isoformat()


def last_day(value: object) -> date | None:
    """Read an `expiration_date`, which is a memory's last UTC day, or raise ValueError."""
    if isinstance(value, datetime):
        return value.date()
    return value if isinstance(value, date | None) else date.fromisoformat(str(value))


def memory_type(payload: Mapping[str, Any]) -> str:
    """A message that was kept as it is has a role. What a model has extracted has none."""
    return "note" if payload.get("role") or payload.get("memory_type") else "fact"
