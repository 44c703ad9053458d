"""Turn a provider's message into the arguments of `Session.add`, for one message or several."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from harkback.core import details, validation
from harkback.core.providers import responses
from harkback.core.providers.content import (
    Part,
    as_mapping,
    output_text,
    parts_of,
    require_known,
    text_of,
)
from harkback.errors import InvalidInputError, shown

Arguments = dict[str, Any]

# Anthropic requires the first message to be the user's, so in a window this precedes a reply.
OPENER = "(Earlier messages are left out.)"

ROLES = {role: role for role in validation.ROLES} | {"developer": "system", "function": "tool"}
_READ_FIELDS = ("content", "name", "type", "refusal", "audio", "function_call")
_IGNORED_FIELDS = (
    # About the response rather than the conversation.
    *("id", "model", "usage", "annotations", "parsed", "phase", "container", "diagnostics"),
    *("stop_reason", "stop_sequence", "stop_details", "context_management", "incomplete_content"),
    *("input_transformations", "clear_at", "output_config", "provider_specific_fields"),
    # Thinking, as servers that imitate OpenAI's API name it.
    *("reasoning", "reasoning_content", "reasoning_details", "thinking_blocks"),
)
PROVIDER_FIELDS = (*_READ_FIELDS, *_IGNORED_FIELDS, *responses.ITEM_FIELDS)
_ANTHROPIC_STATUSES = {"running": "running", "completed": "success", "failed": "error"}
_BLOCK_FIELDS = ("type", "cache_control", "caller", "toolset_name")
_USE_FIELDS = ("id", "name", "input", "server_name", *_BLOCK_FIELDS)
_RESULT_FIELDS = ("tool_use_id", "content", "is_error", "status", *_BLOCK_FIELDS)
_OF_A_RESULT = ("tool_call_id", "status", "duration_ms")


def add_arguments(message: object, known: Collection[str]) -> list[Arguments]:
    """Return the arguments of each message to store. `known` names the ones that `add` takes."""
    given = as_mapping(message)
    if not isinstance(given, Mapping):
        raise InvalidInputError(f"A message is {shown(message)}. Pass a dictionary.")
    if given.get("text") is not None and given.get("content") is not None:
        raise InvalidInputError("text and content say the same thing. Give only one.")
    if given.get("text") is not None or all(name in known for name in given):
        # A generated client may send every field that it does not use, as null.
        ours = {n: v for n, v in given.items() if v is not None or n not in PROVIDER_FIELDS}
        return [_with_plain_calls(dict(validation.known_fields(ours, "A message", known)))]
    is_item = given.get("type") not in (None, "message")
    theirs = responses.fields_of(given["type"]) if is_item else (*_READ_FIELDS, *_IGNORED_FIELDS)
    if not is_item and "role" not in given and given.keys() & {"choices", "output"}:
        raise InvalidInputError(
            "This is a whole response. Pass its `choices[0].message`, or the items of its `output`."
        )
    usual = [*known, *theirs] if is_item else [*known, "content", "name"]
    require_known(given, "A message", usual, also=theirs)
    own = {n: given[n] for n in known if given.get(n) is not None and n != "role"}
    if not is_item and given.get("role") == "assistant":
        own.pop("tool_calls", None)  # They join the calls in its content.
    if own.get("status") in tuple(responses.STATUSES):
        del own["status"]
    made = responses.item_messages(given) if is_item else _messages(given)
    return [_with_plain_calls(each) for each in _sharing(own, made)]


def _messages(given: Mapping[str, Any]) -> list[Arguments]:
    said_as = validation.choice(given.get("role", "user"), "role", ROLES)
    role = ROLES[said_as]
    if role == "tool":
        # The calls of OpenAI's older `function` role have no id but their name.
        id = given.get("name") if said_as == "function" else given.get("tool_call_id")
        return [{"role": role, "text": output_text(given.get("content")), "tool_call_id": id}]
    parts = parts_of(given.get("content")) + parts_of(given.get("refusal"), "refusal")
    if audio := as_mapping(given.get("audio")):
        transcript = audio.get("transcript") if isinstance(audio, Mapping) else None
        parts += parts_of(transcript or [{"type": "input_audio"}], "audio")
    calls = [] if given.get("tool_calls") is None else given["tool_calls"]
    calls = validation.items(calls, "tool_calls")
    if call := as_mapping(given.get("function_call")):
        named = validation.known_fields(call, "function_call", ("name", "arguments"))
        calls.append({**named, "id": named.get("name")})
    made = [*_split(role, parts, calls)]
    # A model may well reply with nothing, or with thinking alone.
    if not made and role != "assistant":
        raise InvalidInputError("content is blank. Give it some text, or leave the message out.")
    author = {} if given.get("name") is None else {"author": given["name"]}
    return [each | author for each in made if each["text"] != OPENER]


def _split(role: str, parts: list[Part], last_calls: list[Any]) -> Iterator[Arguments]:
    """Yield the messages in Anthropic's blocks, which interleave text, calls and results."""
    said: list[Part] = []
    calls: list[Any] = []
    for part in parts:
        if part["type"].endswith("tool_use"):
            require_known(part, f"A {part['type']} block", _USE_FIELDS)
            calls.append(part)
        elif part["type"].endswith("tool_result"):
            if role == "assistant":  # A user's text goes after the results, which follow the calls.
                yield from _said(role, said, calls)
                said, calls = [], []
            yield _result(part)
        else:
            said.append(part)
    yield from _said(role, said, calls + last_calls)


def _said(role: str, parts: list[Part], calls: list[Any]) -> Iterator[Arguments]:
    text = text_of(parts)
    if calls:
        yield {"role": role, "text": text, "tool_calls": calls}
    elif text.strip():
        yield {"role": role, "text": text}


def _result(block: Part) -> Arguments:
    require_known(block, f"A {block['type']} block", _RESULT_FIELDS)
    inner = as_mapping(block.get("content"))  # Anthropic's own tools report a failure here.
    has_failed = isinstance(inner, Mapping) and "error_code" in inner
    status = validation.choice(block.get("status") or "completed", "status", _ANTHROPIC_STATUSES)
    return {
        "role": "tool",
        "text": output_text(block.get("content")),
        "tool_call_id": validation.label(block.get("tool_use_id"), "tool_use_id"),
        "status": "error" if has_failed or block.get("is_error") else _ANTHROPIC_STATUSES[status],
    }


def _sharing(own: Arguments, made: list[Arguments]) -> Iterator[Arguments]:
    """Give Harkback's own fields to each of the messages that one was split into."""
    has_result = any(each["role"] == "tool" for each in made)
    for number, each in enumerate(made):
        is_beside_result = has_result and each["role"] != "tool"
        shared = {n: v for n, v in own.items() if not (is_beside_result and n in _OF_A_RESULT)}
        for name in shared.keys() & {"key", "source_id"} if number else ():
            shared[name] = f"{validation.label(shared[name], name)}#{number + 1}"
        if "tokens" in shared:
            shared["tokens"] = (validation.count(own["tokens"], "tokens") + number) // len(made)
        yield each | shared


def _with_plain_calls(arguments: Arguments) -> Arguments:
    if arguments.get("tool_calls") is not None:
        arguments["tool_calls"] = details.tool_calls(arguments["tool_calls"], "tool_calls")
    return arguments
