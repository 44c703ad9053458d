"""Validators for the fields that only one kind of record has. `kinds.py` says which go where."""

from collections.abc import Callable, Mapping
from typing import Any

from harkback.core import validation
from harkback.errors import InvalidInputError, shown

Check = Callable[[Any, str], Any]

MAX_ATTACHED_LENGTH = 200_000_000

_CALL_FIELDS = ("id", "name", "arguments", "server", "requires_confirmation")


def optional(check: Check, default: Callable[[], Any] = lambda: None) -> Check:
    """Wrap a validator so that None gives the default."""
    return lambda value, field: default() if value is None else check(value, field)


def any_text(value: object, field: str) -> str:
    return validation.text(value, field, blank=True)


def one_of(allowed: tuple[str, ...]) -> Check:
    return lambda value, field: validation.choice(value, field, allowed)


def ids(value: object, field: str) -> list[str]:
    return [validation.label(item, field) for item in validation.items(value, field)]


def attachments(value: object, field: str) -> list[Any]:
    """Validate strings or other JSON values, which may be longer than a record's text."""
    return [
        validation.text(item, field, MAX_ATTACHED_LENGTH, blank=True)
        if isinstance(item, str)
        else validation.json_value(item, field, MAX_ATTACHED_LENGTH)
        for item in validation.items(value, field)
    ]


def flags(value: object, field: str) -> dict[str, bool]:
    given = validation.json_object(value, field)
    return {name: validation.flag(on, f"{field}[{shown(name)}]") for name, on in given.items()}


def segment(value: object, field: str) -> str:
    name = validation.session_name(value, field)
    if "/" in name:
        raise InvalidInputError(f"{field} {shown(name)} has a slash. Give one segment.")
    return name


def only_if_true(value: object, field: str) -> bool | None:
    return None if value is None else validation.flag(value, field) or None


def order(value: object, field: str) -> list[int]:
    given = validation.items(value, field, 3)
    return [validation.whole_number(each, field, -(2**62), 2**62) for each in given]


def sources(value: object, field: str) -> list[dict[str, str]]:
    given = validation.items(value, field, validation.MAX_LIST_LENGTH)
    return [
        {
            "id": validation.label(each.get("id"), "A source's id"),
            "quote": validation.text(each.get("quote"), "A source's quote"),
        }
        for each in (validation.known_fields(one, "A source", ("id", "quote")) for one in given)
    ]


def tool_calls(value: object, field: str) -> list[dict[str, Any]]:
    calls = [
        _tool_call(call) for call in validation.items(value, field, validation.MAX_LIST_LENGTH)
    ]
    if len({call["id"] for call in calls}) < len(calls):
        raise InvalidInputError(f"Two of these {field} have the same id. Give each its own.")
    return calls


def _from_provider_format(call: Any) -> object:
    """Convert an OpenAI or Anthropic tool call, dropping fields that vary by API version."""
    if hasattr(call, "model_dump") and not isinstance(call, type):  # An SDK's own object.
        call = call.model_dump()
    if not isinstance(call, Mapping):
        return call
    if isinstance(function := call.get("function"), Mapping):  # OpenAI's Chat Completions.
        theirs = {"name": function.get("name"), "arguments": function.get("arguments")}
    elif isinstance(custom := call.get("custom"), Mapping):
        theirs = {"name": custom.get("name"), "arguments": custom.get("input")}
    elif call.get("type") == "function_call":  # OpenAI's Responses.
        theirs = {"id": call.get("call_id")}
    elif str(call.get("type")).endswith("tool_use"):  # Anthropic's.
        server = call.get("server_name", call.get("server"))
        theirs = {"arguments": call.get("input"), "server": server}
    else:
        return call
    return {name: call.get(name) for name in _CALL_FIELDS} | theirs


def _tool_call(given: object) -> dict[str, Any]:
    fields = validation.known_fields(_from_provider_format(given), "A tool call", _CALL_FIELDS)
    arguments = {} if fields.get("arguments") is None else fields["arguments"]
    if not isinstance(arguments, str | Mapping):
        raise InvalidInputError(f"arguments is {shown(arguments)}. Pass a dictionary or JSON text.")
    call = {
        "id": validation.label(fields.get("id"), "A tool call's id"),
        "name": validation.label(fields.get("name"), "A tool call's name"),
        "arguments": validation.json_value(arguments, "arguments", validation.MAX_TEXT_LENGTH),
    }
    for name, check in (("server", validation.label), ("requires_confirmation", validation.flag)):
        if fields.get(name) is not None:
            call[name] = check(fields[name], name)
    return call
