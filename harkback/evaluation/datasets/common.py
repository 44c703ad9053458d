"""Parsing helpers that several data sets share."""

from collections.abc import Container

from harkback.evaluation.benchmark import Turn
from harkback.evaluation.reading import Value

_ROLES = ("user", "assistant", "system", "tool")
EVERYTHING = slice(None)


def chat_turn(id: str, message: Value) -> Turn | None:
    """Parse a `{"role", "content"}` message. Return None if it is blank."""
    role, text = message["role"].label().lower(), message["content"].text()
    if role not in _ROLES:
        raise message["role"].expected(f"one of {', '.join(_ROLES)}")
    return Turn(id, text, role) if text.strip() else None


def new_id(value: Value, taken: Container[str]) -> str:
    if (id := value.label()) in taken:
        raise value.error(f"the id {id!r} is used twice. Give each its own.")
    return id
