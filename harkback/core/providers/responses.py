"""The items of OpenAI's Responses API that are not messages: tool calls and their outputs."""

from collections.abc import Mapping
from typing import Any

from harkback.core import validation
from harkback.core.providers.content import output_text, readable

STATUSES = {
    "completed": "success",
    **dict.fromkeys(("incomplete", "failed"), "error"),
    **dict.fromkeys(("in_progress", "searching", "interpreting", "calling"), "running"),
}
_OF_A_CALL = ("call_id", "name", "namespace", "caller", "created_by", "async", "async_")
# The tools that OpenAI runs itself: the field with the arguments, and the one with the output.
_HOSTED = {
    "web_search_call": ("action", "results"),
    "file_search_call": ("queries", "results"),
    "code_interpreter_call": ("code", "outputs"),
    "mcp_call": ("arguments", "output"),
}
_FIELDS = {
    "function_call": (*_OF_A_CALL, "arguments", "parsed_arguments"),
    "function_call_output": (*_OF_A_CALL, "output"),
    "custom_tool_call": (*_OF_A_CALL, "input"),
    "custom_tool_call_output": (*_OF_A_CALL, "output"),
    "web_search_call": _HOSTED["web_search_call"],
    "file_search_call": _HOSTED["file_search_call"],
    "code_interpreter_call": (*_HOSTED["code_interpreter_call"], "container_id"),
    "mcp_call": (*_HOSTED["mcp_call"], "name", "server_label", "approval_request_id", "error"),
    "mcp_list_tools": ("server_label", "tools", "error"),
    "reasoning": ("summary", "content", "encrypted_content"),
}
ITEM_FIELDS = tuple(dict.fromkeys(name for names in _FIELDS.values() for name in names))


def fields_of(type: object) -> tuple[str, ...]:
    return ("type", "id", *_FIELDS[validation.choice(type, "type", ("message", *_FIELDS))])


def item_messages(item: Mapping[str, Any]) -> list[dict[str, Any]]:
    kind = item["type"]
    if kind in _HOSTED:
        field, output = _HOSTED[kind]
        arguments = readable(item.get(field))
        if not isinstance(arguments, Mapping | None) and field != "arguments":
            arguments = {field: arguments}
        name = item.get("name") or kind.removesuffix("_call")
        call = _call(item.get("id"), name, arguments, item.get("server_label"))
        return [call, _result(item, "id", item.get("error") or item.get(output))]
    if kind.endswith("_call"):
        id = validation.label(item.get("call_id"), "call_id")
        arguments = item.get("arguments", item.get("input"))
        return [_call(id, item.get("name"), arguments, item.get("namespace"))]
    if kind.endswith("_output"):
        return [_result(item, "call_id", item.get("output"))]
    return []


def _call(id: object, name: object, arguments: object, server: object) -> dict[str, Any]:
    call = {"id": id, "name": name, "arguments": arguments, "server": server}
    return {"role": "assistant", "tool_calls": [call]}


def _result(item: Mapping[str, Any], id_field: str, output: object) -> dict[str, Any]:
    status = "failed" if item.get("error") else str(item.get("status"))
    return {
        "role": "tool",
        "text": output_text(output),
        "tool_call_id": validation.label(item.get(id_field), id_field),
        "status": STATUSES.get(status, "success"),
    }
