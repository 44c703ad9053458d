"""A Session for the OpenAI Agents SDK (the `openai-agents` extra)."""

from harkback.interfaces.extras import from_extra

with from_extra("openai-agents"):
    from harkback.interfaces.openai_agents.session import HarkbackSession

__all__ = ["HarkbackSession"]
