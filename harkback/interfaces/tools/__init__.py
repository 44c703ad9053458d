"""The tools that a model calls, defined once for MCP and for function calling."""

from harkback.interfaces.tools.memory_tools import MemoryTools, ToolResult

__all__ = ["MemoryTools", "ToolResult"]
