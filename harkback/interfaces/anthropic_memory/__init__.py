"""A backend for Anthropic's memory tool, on a session's scratchpad (the `anthropic` extra)."""

from harkback.interfaces.extras import from_extra

with from_extra("anthropic"):
    from harkback.interfaces.anthropic_memory.tool import (
        AsyncHarkbackMemoryTool,
        HarkbackMemoryTool,
    )

__all__ = ["AsyncHarkbackMemoryTool", "HarkbackMemoryTool"]
