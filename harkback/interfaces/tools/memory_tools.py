"""The tools, bound to a part of one store, in the shapes that models' APIs take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from harkback import Store
from harkback.core import validation
from harkback.errors import HarkbackError, InvalidInputError, NotFoundError
from harkback.interfaces.tools import definitions, rendering
from harkback.interfaces.tools.arguments import checked_arguments
from harkback.interfaces.tools.binding import Binding
from harkback.interfaces.tools.definitions import Tool

DEFAULT_MAX_TOKENS = 2000


@dataclass(frozen=True)
class ToolResult:
    """What to show the model. An error's text tells it what to change."""

    text: str
    is_error: bool = False


class MemoryTools:
    """Memory tools for a model. No argument that it passes reaches outside `prefix`."""

    def __init__(
        self,
        store: Store,
        *,
        prefix: str | Sequence[str] | None,
        session: str | None = None,
        read_only: bool = False,
        max_tokens: int = DEFAULT_MAX_TOKENS,
    ) -> None:
        """`prefix` is one name, several, or None for the whole space.

        Memories and the scratchpad go to `session`, by default the first prefix. With `read_only`
        there is no tool that changes anything. No result is longer than `max_tokens`.
        """
        self._binding = Binding.checked(store, prefix, session, max_tokens)
        self._read_only = validation.flag(read_only, "read_only")
        self._tools = {
            tool.name: self._placed(tool)
            for tool in definitions.TOOLS
            if tool.effect == "reads" or not read_only
        }

    @property
    def instructions(self) -> str:
        """A few sentences for the system prompt, on when to use the tools."""
        return definitions.instructions(self._binding, read_only=self._read_only)

    def to_openai(self, api: Literal["chat", "responses"] = "chat") -> list[Any]:
        """The `tools` argument of Chat Completions, or of the Responses API."""
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.schema()}
            for tool in self._tools.values()
        ]
        if validation.choice(api, "api", ("chat", "responses")) == "chat":
            return [{"type": "function", "function": function} for function in functions]
        # Strict is the default there, and would make every optional argument required.
        return [{"type": "function", **function, "strict": False} for function in functions]

    def to_anthropic(self) -> list[Any]:
        """The `tools` argument of the Messages API."""
        return [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema()}
            for tool in self._tools.values()
        ]

    def call(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> ToolResult:
        """Run a tool on a dictionary or a JSON text. A failure is returned, not raised."""
        try:
            text, failed = self._run(name, arguments), False
        except HarkbackError as error:
            text, failed = str(error), True
        return ToolResult(rendering.within(text, self._binding.max_tokens), failed)

    def dispatch(self, call: Any) -> Any:
        """Run a call as either SDK returns it, or its dictionary, and give the reply to send back.

        That is a tool message for Chat Completions, a `function_call_output` item for the
        Responses API, and a `tool_result` block for Anthropic.
        """
        match call.model_dump() if hasattr(call, "model_dump") else call:
            case {"id": id, "function": {"name": name, "arguments": arguments}}:
                text = _marked(self.call(name, arguments))
                return {"role": "tool", "tool_call_id": id, "content": text}
            case {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}:
                text = _marked(self.call(name, arguments))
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
        """Whether a tool is one of these, for an agent that has others too."""
        return isinstance(name, str) and name in self._tools

    def _run(self, name: str, arguments: object) -> str:
        if name not in self:
            state = " This memory is read-only." if self._read_only else ""
            raise InvalidInputError(
                f"There is no tool {validation.shown(name)}.{state} Use: {', '.join(self._tools)}."
            )
        tool = self._tools[name]
        try:
            return tool.run(self._binding, **checked_arguments(tool, arguments))
        except NotFoundError as error:
            raise NotFoundError(tool.not_found or str(error)) from error

    def _placed(self, tool: Tool) -> Tool:
        """Not every client shows the model a server's instructions."""
        if "session" not in tool.optional:
            return tool
        schema = tool.optional["session"]
        description = f"{schema['description']} {definitions.placement(self._binding)}"
        return replace(
            tool, optional={**tool.optional, "session": {**schema, "description": description}}
        )


def offered(tools: MemoryTools) -> list[Tool]:
    """For the MCP server, which tells its client more of a tool than the public shapes hold."""
    return list(tools._tools.values())


def _marked(result: ToolResult) -> str:
    """OpenAI's replies have no field that marks a failure."""
    return f"Error: {result.text}" if result.is_error else result.text
