"""From a caller's arguments to a checked row that is ready to write."""

from collections.abc import Mapping
from typing import Any

from harkback.errors import InvalidInputError
from harkback.memory import checks
from harkback.storage.records import RecordRow
from harkback.storage.spaces import wall_clock

_MESSAGE_FIELDS = ("text", "role", "author", "at", "tags", "metadata")


def message_row(session: str, message: object) -> RecordRow:
    if not isinstance(message, Mapping):
        raise InvalidInputError(f"A message is {checks.shown(message)}. Pass {{'text': ...}}.")
    if unknown := [name for name in message if name not in _MESSAGE_FIELDS]:
        raise InvalidInputError(
            f"A message has no field {checks.shown(unknown[0])}. "
            f"Use {', '.join(_MESSAGE_FIELDS)}, and put the rest in metadata."
        )
    role = checks.choice(message.get("role", "user"), "role", checks.ROLES)
    return RecordRow(session=session, kind="message", role=role, **_common(message))


def memory_row(session: object, type: object, memory: Mapping[str, object]) -> RecordRow:
    return RecordRow(
        session=checks.session_name(session),
        kind="memory",
        type=checks.label(type, "type").lower(),
        **_common(memory),
    )


def _common(given: Mapping[str, object]) -> dict[str, Any]:
    at = checks.stored_time(given.get("at"), "at")
    return {
        "text": checks.text(given.get("text")),
        "author": checks.optional_label(given.get("author"), "author"),
        "at": wall_clock() if at is None else at,
        "tags": checks.labels(given.get("tags"), "tags"),
        "metadata": checks.json_object(given.get("metadata")),
    }
