"""MemoryTools: the tools for one part of a store, in the formats of OpenAI and Anthropic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from harkback import Store
from harkback.core import validation
from harkback.errors import HarkbackError, InvalidInputError, NotFoundError, shown
from harkback.interfaces.tools import definitions, rendering
from harkback.interfaces.tools.arguments import checked_arguments
from harkback.interfaces.tools.binding import Binding
from harkback.interfaces.tools.definitions import Tool

DEFAULT_MAX_TOKENS = 2000


@dataclass(frozen=True)
class ToolResult:
    """A tool's output, to show to the model. If `is_error`, the text says what to correct."""

    text: str
    is_error: bool = False


class MemoryTools:
    """Tools with which a model searches and edits memory, confined to the sessions in `prefix`."""

    def __init__(
        self,
        store: Store,
        *,
        prefix: str | Sequence[str] | None,
        session: str | None = None,
        read_only: bool = False,
        max_tokens: int = DEFAULT_MAX_TOKENS,
    ) -> None:
        """Bind the tools to `prefix`: one name, several, or None for the whole space.

        New memories and the scratchpad go to `session`, which defaults to the first prefix. With
        `read_only`, the tools that write are left out. No result is longer than `max_tokens`.
        """
        self._binding = Binding.checked(store, prefix, session, max_tokens)
        self._read_only = validation.flag(read_only, "read_only")
        self._tools = {
            tool.name: self._with_session_advice(tool)
            for tool in definitions.TOOLS
            if tool.effect == "reads" or not read_only
        }

    @property
    def instructions(self) -> str:
        """A few sentences for the system prompt, on when to use the tools."""
        return definitions.instructions(self._binding, read_only=self._read_only)

    def to_openai(self, api: Literal["chat", "responses"] = "chat") -> list[Any]:
        """Return the `tools` argument for OpenAI's Chat Completions API or Responses API."""
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.schema()}
            for tool in self._tools.values()
        ]
        if validation.choice(api, "api", ("chat", "responses")) == "chat":
            return [{"type": "function", "function": function} for function in functions]
        # Strict is the default there, and would make every optional argument required.
        return [{"type": "function", **function, "strict": False} for function in functions]

    def to_anthropic(self) -> list[Any]:
        """Return the `tools` argument for Anthropic's Messages API."""
        return [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema()}
            for tool in self._tools.values()
        ]

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> ToolResult:
        """Run a tool, with arguments as a dictionary or JSON. Errors are returned, not raised."""
        try:
            text, failed = self._run(name, arguments), False
        except HarkbackError as error:
            text, failed = str(error), True
        return ToolResult(rendering.within(text, self._binding.max_tokens), failed)

    def dispatch(self, call: Any) -> Any:
        """Run a tool call from OpenAI's or Anthropic's SDK, and return the reply to send back.

        `call` is the SDK's object or its dictionary. The reply is a tool message for Chat
        Completions, a `function_call_output` item for the Responses API, and a `tool_result` block
        for Anthropic.
        """
        match call.model_dump() if hasattr(call, "model_dump") else call:
            case {"id": id, "function": {"name": name, "arguments": arguments}}:
                text = _openai_text(self.call(name, arguments))
                return {"role": "tool", "tool_call_id": id, "content": text}
            case {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}:
                text = _openai_text(self.call(name, arguments))
                return {"type": "function_call_output", "call_id": id, "output": text}
            case {"type": "tool_use", "id": id, "name": name, "input": arguments}:
                result = self.call(name, arguments)
                reply = {"content": result.text, "is_error": result.is_error}
                return {"type": "tool_result", "tool_use_id": id, **reply}
        raise InvalidInputError(
            "That is not a tool call. Pass one of a message's tool_calls, a function_call item "
            "or a tool_use block."
        )

    def __contains__(self, name: object) -> bool:
        """Return whether `name` is one of these tools, for an agent that has others too."""
        return isinstance(name, str) and name in self._tools

    def _run(self, name: str, arguments: object) -> str:
        if name not in self:
            state = " This memory is read-only." if self._read_only else ""
            raise InvalidInputError(
                f"There is no tool {shown(name)}.{state} Use: {', '.join(self._tools)}."
            )
        tool = self._tools[name]
        try:
            return tool.run(self._binding, **checked_arguments(tool, arguments))
        except NotFoundError as error:
            raise NotFoundError(tool.not_found or str(error)) from error

    def _with_session_advice(self, tool: Tool) -> Tool:
        """Describe the allowed sessions in the schema, as some clients hide the instructions."""
        if "session" not in tool.optional:
            return tool
        schema = tool.optional["session"]
        description = f"{schema['description']} {definitions.session_advice(self._binding)}"
        return replace(
            tool, optional={**tool.optional, "session": {**schema, "description": description}}
        )


def offered(tools: MemoryTools) -> list[Tool]:
    """Return the tools' definitions, for the MCP server, which also reports their effects."""
    return list(tools._tools.values())  # noqa: SLF001


def _openai_text(result: ToolResult) -> str:
    """Return the text, marked if it is an error. OpenAI's replies have no field for that."""
    return f"Error: {result.text}" if result.is_error else result.text
