"""Turn a caller's arguments into a validated row that is ready to write."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import chain
from typing import Any, TypeVar

from harkback.core import validation
from harkback.core.kinds import arguments_text, checked_details
from harkback.core.providers.messages import add_arguments
from harkback.core.tokens import estimate_tokens
from harkback.errors import InvalidInputError, shown
from harkback.storage import RecordRow
from harkback.storage.tables.spaces import wall_clock

_Item = TypeVar("_Item")

TOOL_FIELDS = ("tool_calls", "tool_call_id", "status", "duration_ms")
MESSAGE_FIELDS = (
    "text",
    "role",
    "author",
    "at",
    "expires_at",
    "tags",
    "metadata",
    "key",
    "tokens",
    *TOOL_FIELDS,
)
IMPORTED_FIELDS = ("source_id", *(name for name in MESSAGE_FIELDS if name != "key"))


def message_row(session: str, message: object, known: Iterable[str] = MESSAGE_FIELDS) -> RecordRow:
    given = validation.known_fields(message, "A message", tuple(known))
    role = validation.choice(given.get("role", "user"), "role", validation.ROLES)
    details = message_details(role, {name: given.get(name) for name in TOOL_FIELDS})
    # Chat APIs give None as the text of a message that only calls tools.
    text = "" if details and given.get("text") is None else given.get("text")
    row = RecordRow(
        session=session,
        kind="message",
        text=validation.text(text, blank=bool(details)),
        role=role,
        tokens=validation.optional_count(given.get("tokens"), "tokens"),
        key=validation.optional_label(given.get("key"), "key"),
        source_id=validation.optional_label(given.get("source_id"), "source_id"),
        expires_at=validation.expiry(given.get("expires_at")),
        details=details,
        **common_fields(given),
    )
    if row.tokens is None:
        row.tokens = estimated_tokens(row)
    return row


def message_rows(
    session: str, messages: object, known: Collection[str], argument: str = "messages"
) -> list[RecordRow]:
    """Validate a list of messages, in Harkback's form or a provider's, and return their rows."""
    return [row for _, row in _checked_messages(session, messages, known, argument)]


def plain_messages(
    messages: object, known: Collection[str] = MESSAGE_FIELDS, argument: str = "messages"
) -> list[dict[str, Any]]:
    """Validate such a list, and return the arguments of `Session.add` for each message to store."""
    return [arguments for arguments, _ in _checked_messages("", messages, known, argument)]


def _checked_messages(
    session: str, messages: object, known: Collection[str], argument: str
) -> Iterable[tuple[dict[str, Any], RecordRow]]:
    def check(message: object) -> list[tuple[dict[str, Any], RecordRow]]:
        return [(each, message_row(session, each, known)) for each in add_arguments(message, known)]

    checked = each_checked(messages, argument, check)
    for number, made in enumerate(checked if "source_id" in known else ()):
        if any(row.source_id is None for _, row in made):
            raise InvalidInputError(
                f"{argument}[{number}] has no source_id. Give the id that it has in its transcript."
            )
    return chain.from_iterable(checked)


def each_checked(items: object, argument: str, check: Callable[[object], _Item]) -> list[_Item]:
    """Validate a list of records' arguments. An error says which one it is about."""
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise InvalidInputError(
            f"{argument} is {shown(items)}. Pass a list such as [{{'text': ...}}]."
        )
    checked = []
    for number, item in enumerate(items):
        try:
            checked.append(check(item))
        except InvalidInputError as error:
            raise InvalidInputError(f"{argument}[{number}]: {error}") from None
    return checked


def message_details(role: str | None, given: object) -> dict[str, Any]:
    details = checked_details("message", given)
    if "tool_calls" in details and role != "assistant":
        raise InvalidInputError("Only an assistant calls tools. Pass role='assistant'.")
    if "tool_call_id" in details:
        if role != "tool":
            raise InvalidInputError("A tool_call_id marks a tool's result. Pass role='tool'.")
        details.setdefault("status", "success")
    elif "status" in details or "duration_ms" in details:
        raise InvalidInputError(
            "status and duration_ms are a tool result's. Give its tool_call_id."
        )
    return details


def estimated_tokens(row: RecordRow) -> int:
    return sum(map(estimate_tokens, message_texts(row)))


def message_texts(row: RecordRow) -> list[str]:
    """Return all that a model reads of a message: its text and its tool calls."""
    texts = [row.text]
    for call in row.details.get("tool_calls", ()):
        texts += [call["name"], arguments_text(call)]
    return texts


def memory_row(session: object, given: Mapping[str, object]) -> RecordRow:
    return RecordRow(
        session=validation.session_name(session),
        kind="memory",
        text=validation.text(given.get("text")),
        type=validation.label(given.get("type"), "type").lower(),
        title=validation.optional_label(given.get("title"), "title"),
        key=validation.optional_label(given.get("key"), "key"),
        expires_at=validation.expiry(given.get("expires_at")),
        details=checked_details("memory", {"pinned": given.get("pinned")}),
        **common_fields(given),
    )


def common_fields(given: Mapping[str, object]) -> dict[str, Any]:
    at = validation.stored_time(given.get("at"), "at")
    return {
        "author": validation.optional_label(given.get("author"), "author"),
        "at": wall_clock() if at is None else at,
        "tags": validation.labels(given.get("tags"), "tags"),
        "metadata": validation.json_object(given.get("metadata")),
    }
