"""Validate the arguments of mem0's calls."""

import logging
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple
from uuid import UUID

from harkback.core import validation
from harkback.core.providers.content import as_mapping, output_text, parts_of, text_of
from harkback.core.providers.messages import ROLES
from harkback.errors import InvalidInputError, NotFoundError, shown
from harkback.transcripts.mem0 import layout
from harkback.transcripts.times import unix_time

ScopeId = str | int | UUID | None
Messages = str | Mapping[str, Any] | list[Any]

PROCEDURAL = "procedural_memory"

_log = logging.getLogger("harkback")


class ValidationError(InvalidInputError):
    """Bad input to `add`. It has the attributes of mem0's error of this name."""

    def __init__(self, message: str, error_code: str, suggestion: str) -> None:
        super().__init__(message, error_code, suggestion)
        self.message, self.error_code, self.suggestion = message, error_code, suggestion
        self.details: dict[str, Any] = {}

    def __str__(self) -> str:
        return f"{self.message} {self.suggestion}"


class UnknownMemoryError(NotFoundError, ValueError):
    """mem0 raises ValueError for an unknown id, and Harkback NotFoundError."""


class Said(NamedTuple):
    """A message to keep."""

    role: str
    text: str
    name: str | None


def scope_ids(user_id: object, agent_id: object, run_id: object) -> dict[str, str]:
    """Return the ids that are set."""
    given = zip(layout.SCOPE_IDS, (user_id, agent_id, run_id), strict=True)
    return {name: scope_id(id, name) for name, id in given if id is not None}


def scope_id(value: object, name: str) -> str:
    """Trim an id, as mem0 2 does. It may have space inside, as in mem0 1."""
    if isinstance(value, bool) or not isinstance(value, str | int | UUID):
        raise InvalidInputError(f"{name} is {shown(value)}. Pass one id, as a string.")
    return validation.text(value if isinstance(value, str) else str(value), name).strip()


def said(messages: object) -> list[Said]:
    """Return the messages that mem0 would keep: those with text, unless they are the system's."""
    if isinstance(messages, str):
        messages = {"role": "user", "content": messages}
    listed = [as_mapping(one) for one in (messages if isinstance(messages, list) else [messages])]
    if not all(isinstance(one, Mapping) for one in listed):
        raise ValidationError(
            "messages must be a string, a dictionary or a list of dictionaries.",
            "VALIDATION_003",
            "Give each dictionary a role and content.",
        )
    kept = []
    for number, message in enumerate(listed):
        if message.get("role") is None:
            _log.warning("messages[%d] has no role, so it is not kept.", number)
            continue
        role = validation.label(message["role"], f"messages[{number}]: role")
        if ROLES.get(role) == "system":
            continue
        if (text := _text(message, role, f"messages[{number}]: content")).strip():
            kept.append(Said(role, text, message.get("name") or None))
        else:
            _log.warning("messages[%d] has no text under content, so it is not kept.", number)
    return kept


def _text(message: Mapping[str, Any], role: str, field: str) -> str:
    """Read only the content: mem0 takes any role and other field, and ignores calls of tools."""
    content = message.get("text") if message.get("content") is None else message["content"]
    if ROLES.get(role) == "tool":
        return output_text(content)
    parts = parts_of([content] if isinstance(content, Mapping) else content, field)
    texts = (text_of([p]) for p in parts if not p["type"].endswith(("tool_use", "tool_result")))
    return " ".join(filter(None, texts))  # As mem0 joins them.


def own_metadata(metadata: object, ids: Mapping[str, Any]) -> dict[str, Any]:
    """Return the caller's metadata without any id. One that differs from `ids` gets a warning."""
    given = validation.json_object(metadata)
    for name in layout.IDENTITY:
        if name in given and given[name] != ids.get(name):
            _log.warning("metadata[%r] is ignored: metadata cannot set a memory's ids.", name)
    if "expiration_date" in given:
        given["expiration_date"] = expiration_date(given["expiration_date"])
    return layout.without_identity(given)


def expiration_date(value: object) -> str | None:
    try:
        day = layout.last_day(value)
    except ValueError:
        raise InvalidInputError(
            f"expiration_date is {shown(value)}. Give a date as YYYY-MM-DD."
        ) from None
    return None if day is None else day.isoformat()


def moment(value: object, field: str) -> datetime:
    """Read a datetime, ISO 8601 text or Unix time. None is now."""
    if value is None:
        return datetime.now(UTC)
    if isinstance(value, int | float):
        try:
            return validation.from_stored_time(unix_time(value))
        except (ValueError, OverflowError):
            pass  # The next line says what is wrong.
    return validation.moment(value, field)


def result_count(top_k: object, limit: object, *, is_first_version: bool) -> int:
    """Return `top_k`, or mem0 1's `limit`, or the default of the version that the call is in."""
    if top_k is not None and limit is not None:
        raise InvalidInputError("top_k and limit say the same thing. Give only one.")
    if limit is not None:
        return validation.count(limit, "limit")
    if top_k is not None:
        return validation.count(top_k, "top_k")
    return 100 if is_first_version else 20


def threshold(value: object) -> float:
    if value is None:
        return 0.0
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InvalidInputError(f"threshold is {shown(value)}. Use a number from 0 to 1.")
    return float(value)
