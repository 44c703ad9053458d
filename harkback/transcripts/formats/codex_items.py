"""Convert the items of OpenAI's Responses API, as Codex and other programs save them."""

import re

from harkback.memory.transfer.conversations import Turn
from harkback.textio.json_stream import parse_embedded
from harkback.textio.json_values import Json, obj
from harkback.transcripts.formats import turns
from harkback.transcripts.formats.fields import first_of, string
from harkback.transcripts.private import masked

_EVENTS = {"user_message": "user", "agent_message": "assistant"}
_ITEMS = {"UserMessage": "user", "AgentMessage": "assistant"}
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<(?:environment_context|user_instructions|turn_aborted"
    r"|user_shell_command|user_action|subagent_notification|skill|hook_prompt|goal_context"
    r"|recommended_plugins|codex_internal_context|INSTRUCTIONS|image)[ >]|</image>"
    r"|Warning: apply_patch was requested|Another language model started to solve this problem)"
)
_REQUEST = re.compile(r"^#+ My request(?: for Codex)?:[ \t]*\r?\n?", re.MULTILINE)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)", re.MULTILINE)


def message_of(record_type: object, payload: Json) -> tuple[str, str, str] | None:
    """Return a record's role, channel and text, or None if it is not a message with text."""
    item = obj(payload.get("item"))
    kind = string(payload.get("type"))
    if record_type == "response_item" and kind == "message":
        role, channel, content = string(payload.get("role")), "item", payload.get("content")
    elif record_type == "event_msg" and kind in _EVENTS:
        role, channel, content = _EVENTS[kind], "event", payload.get("message")
    elif kind == "item_completed" and string(item.get("type")) in _ITEMS:
        role, channel, content = _ITEMS[item["type"]], "completed", item.get("content")
    else:
        return None
    text = typed_text(content) if role == "user" else turns.text_of(content)
    return (role, channel, text) if text and role in ("user", "assistant") else None


def is_summary(record: Json) -> bool:
    """Return whether a record is the summary of a compaction, which looks like a reply."""
    return obj(record.get("metadata")).get("compaction_output") is True


def typed_text(content: object) -> str:
    """Return what the user typed, without the instructions and context that Codex injects."""
    text = "\n\n".join(text for text in turns.text_blocks(content) if not _INJECTED.match(text))
    if text.lstrip().startswith("#") and (request := _REQUEST.search(masked(text))):
        return text[request.end() :].strip()
    return text


def tool_turns(base: Turn, item: Json) -> list[Turn]:
    """Return the turn for a tool call or its output, or nothing for any other item."""
    kind, id = string(item.get("type")), first_of(item, "call_id", "id")
    if kind.endswith("_call"):
        name = _qualified_name(item) or kind.removesuffix("_call")
        arguments = first_of(item, "arguments", "input", "action")
        return turns.message(base, "assistant", "", [turns.call(id, name, arguments)])
    if not kind.endswith("_output"):
        return []
    output = item.get("output")
    wrapped = obj(
        parse_embedded(string(output)) if string(output).startswith('{"output"') else output
    )
    code = obj(wrapped.get("metadata")).get("exit_code")
    output = next((wrapped[name] for name in ("output", "content") if name in wrapped), output)
    if exited := _EXIT_CODE.search(string(output)[:300]):
        code = exited[1] != "0"
    failed = code or wrapped.get("success") is False
    return [turns.result(base, id, output, "error" if failed else "success")]


def _qualified_name(call: Json) -> str:
    """Return the tool's name, joined to its `namespace`, such as `mcp__docs` or `mcp__docs__`."""
    name, namespace = string(call.get("name")), string(call.get("namespace")).removesuffix("__")
    is_separate = name and namespace and not name.startswith(f"{namespace}__")
    return f"{namespace}__{name}" if is_separate else name
