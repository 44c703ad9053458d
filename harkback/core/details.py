"""The fields that only one kind of record has. Writers and the importer check them here alike."""

from collections.abc import Callable, Mapping
from typing import Any

from harkback.core import validation
from harkback.errors import InvalidInputError

UNFINISHED_STATUSES = ("pending", "awaiting_confirmation", "running")
TOOL_STATUSES = (*UNFINISHED_STATUSES, "success", "error", "timeout", "cancelled", "denied")
DELEGATION_STATUSES = ("running", "completed", "failed")

Check = Callable[[Any, str], Any]

_CALL_FIELDS = ("id", "name", "arguments", "server", "requires_confirmation")


def checked_details(kind: str, given: object) -> dict[str, Any]:
    """Every field of the kind, with defaults. Messages are many, and keep only those set."""
    rules = _FIELDS[kind]
    known = validation.known_fields(
        {} if given is None else given, f"A record of kind {kind}", rules
    )
    details = {name: check(known.get(name), name) for name, check in rules.items()}
    if kind == "message":
        return {name: value for name, value in details.items() if value not in (None, [])}
    return details


def _optional(check: Check, default: Callable[[], Any] = lambda: None) -> Check:
    return lambda value, field: default() if value is None else check(value, field)


def _any_text(value: object, field: str) -> str:
    return validation.text(value, field, blank=True)


def _ids(value: object, field: str) -> list[str]:
    return [validation.label(item, field) for item in validation.items(value, field)]


def _texts(value: object, field: str) -> list[str]:
    return [_any_text(item, field) for item in validation.items(value, field)]


def _flags(value: object, field: str) -> dict[str, bool]:
    given = validation.json_object(value, field)
    return {
        name: validation.flag(on, f"{field}[{validation.shown(name)}]")
        for name, on in given.items()
    }


def _segment(value: object, field: str) -> str:
    name = validation.session_name(value, field)
    if "/" in name:
        raise InvalidInputError(f"{field} {validation.shown(name)} has a slash. Give one segment.")
    return name


def _tool_calls(value: object, field: str) -> list[dict[str, Any]]:
    calls = [
        _tool_call(call) for call in validation.items(value, field, validation.MAX_LIST_LENGTH)
    ]
    if len({call["id"] for call in calls}) < len(calls):
        raise InvalidInputError(f"Two of these {field} have the same id. Give each its own.")
    return calls


def _in_our_form(call: Any) -> object:
    """From a provider's form, whose other fields vary with its version and are left behind."""
    if hasattr(call, "model_dump") and not isinstance(call, type):  # An SDK's own object.
        call = call.model_dump()
    if not isinstance(call, Mapping):
        return call
    if isinstance(function := call.get("function"), Mapping):  # OpenAI's Chat Completions.
        theirs = {"name": function.get("name"), "arguments": function.get("arguments")}
    elif call.get("type") == "function_call":  # OpenAI's Responses.
        theirs = {"id": call.get("call_id")}
    elif call.get("type") == "tool_use":  # Anthropic's.
        theirs = {"arguments": call.get("input")}
    else:
        return call
    return {name: call.get(name) for name in _CALL_FIELDS} | theirs


def _tool_call(given: object) -> dict[str, Any]:
    fields = validation.known_fields(_in_our_form(given), "A tool call", _CALL_FIELDS)
    arguments = {} if fields.get("arguments") is None else fields["arguments"]
    if not isinstance(arguments, str | Mapping):
        raise InvalidInputError(
            f"arguments is {validation.shown(arguments)}. Pass a dictionary or JSON text."
        )
    call = {
        "id": validation.label(fields.get("id"), "A tool call's id"),
        "name": validation.label(fields.get("name"), "A tool call's name"),
        "arguments": validation.json_value(arguments, "arguments", validation.MAX_TEXT_LENGTH),
    }
    for name, check in (("server", validation.label), ("requires_confirmation", validation.flag)):
        if fields.get(name) is not None:
            call[name] = check(fields[name], name)
    return call


_FIELDS: dict[str, dict[str, Check]] = {
    "message": {
        "tool_calls": _optional(_tool_calls),
        "tool_call_id": validation.optional_label,
        "status": _optional(lambda value, field: validation.choice(value, field, TOOL_STATUSES)),
        "duration_ms": validation.optional_count,
        # What an adapter must give back and metadata has no room for. It is never indexed.
        "attachments": _optional(_texts),
    },
    "memory": {},
    "file": {"dated": _optional(validation.flag, bool)},
    "qa": {
        "question": validation.text,
        "answer": _any_text,
        "context": _optional(_any_text),
        "feedback": _optional(_any_text),
        "score": _optional(lambda value, field: validation.whole_number(value, field, 1, 5)),
        "node_ids": _optional(_ids, list),
        "edge_ids": _optional(_ids, list),
        "flags": _flags,
    },
    "trace": {
        "function": validation.label,
        "status": validation.label,
        "memory_query": _optional(_any_text, str),
        "memory_context": _optional(_any_text, str),
        "parameters": _optional(validation.json_value, dict),
        "result": validation.json_value,
        "error": _optional(_any_text, str),
        "feedback": _optional(_any_text, str),
    },
    "delegation": {
        "task": validation.text,
        "name": _segment,
        "from_tier": validation.optional_label,
        "to_tier": validation.optional_label,
        "max_turns": lambda value, field: validation.optional_count(value, field) or None,
        "status": lambda value, field: validation.choice(value, field, DELEGATION_STATUSES),
        "summary": _optional(_any_text),
    },
    "snapshot": {
        "message_ids": _ids,
        "compacted": validation.count,
        "message_tokens": validation.count,
    },
    "graph_context": {},
}
