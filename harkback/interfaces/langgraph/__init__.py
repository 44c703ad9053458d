"""A BaseStore for LangGraph (the `langgraph` extra)."""

from harkback.interfaces.extras import from_extra

with from_extra("langgraph"):
    from harkback.interfaces.langgraph.store import HarkbackStore

__all__ = ["HarkbackStore"]
