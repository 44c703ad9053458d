"""An MCP server for the tools, on any transport."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

import anyio.to_thread
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from harkback.errors import shown
from harkback.interfaces.tools.definitions import TOOLS, Tool
from harkback.interfaces.tools.memory_tools import MemoryTools, offered

Context = ServerRequestContext[Any, Any]
ForCall = Callable[
    [Context, types.CallToolRequestParams], Awaitable[MemoryTools | types.InputRequiredResult]
]
CODEX_SANDBOX = "codex/sandbox-state-meta"
"""To a server with this capability, Codex names the working directory in each call."""


class _Server(Server[Any]):
    def get_capabilities(self, *arguments: Any, **options: Any) -> types.ServerCapabilities:
        capabilities = super().get_capabilities(*arguments, **options)
        return capabilities.model_copy(update={"experimental": {CODEX_SANDBOX: {}}})


def build_server(
    tools_for: Callable[[Context], MemoryTools], instructions: str, for_call: ForCall | None = None
) -> Server[Any]:
    """Build the server. `tools_for` returns a request's tools.

    `for_call` takes its place in a call, whose tools may depend on where the client is working.
    """

    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        tools = tools_for(context)
        return types.ListToolsResult(tools=[_described(tool) for tool in offered(tools)])

    async def call_tool(
        context: Context, request: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        # A tool that is only withheld is refused in a result, where the model can read why.
        if all(request.name != tool.name for tool in TOOLS):
            names = ", ".join(tool.name for tool in offered(tools_for(context)))
            message = f"There is no tool {shown(request.name)}. Use: {names}."
            raise MCPError(types.INVALID_PARAMS, message)
        tools = await for_call(context, request) if for_call else tools_for(context)
        if isinstance(tools, types.InputRequiredResult):
            return tools
        result = await anyio.to_thread.run_sync(tools.call, request.name, request.arguments)
        content = types.TextContent(type="text", text=result.text)
        return types.CallToolResult(content=[content], is_error=result.is_error)

    return (_Server if for_call else Server)(
        "harkback",
        version=version("harkback"),
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _described(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema(),
        annotations=types.ToolAnnotations(
            read_only_hint=tool.effect == "reads",
            destructive_hint=tool.effect == "changes",
            idempotent_hint=tool.is_idempotent,
            open_world_hint=False,
        ),
    )
