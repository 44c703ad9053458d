"""Parsing helpers that several data sets share."""

from collections.abc import Container, Iterable, Mapping, Sequence

from harkback.errors import shown
from harkback.evaluation.benchmark import Session, Turn
from harkback.evaluation.reading import Value

ROLES = ("user", "assistant", "system", "tool")
EVERYTHING = slice(None)


def chat_turn(id: str, message: Value) -> Turn | None:
    """Parse a `{"role", "content"}` message. Return None if it is blank."""
    role, text = message["role"].label().lower(), message["content"].text()
    if role not in ROLES:
        raise message["role"].expected(f"one of {', '.join(ROLES)}")
    return Turn(id, text, role) if text.strip() else None


def new_id(value: Value, taken: Container[str]) -> str:
    if (id := value.label()) in taken:
        raise value.error(f"the id {id!r} is used twice. Give each its own.")
    return id


def oldest_first(sessions: Iterable[Session]) -> list[Session]:
    """Sort sessions by date, as a live store would receive them, and drop empty ones."""
    return sorted((session for session in sessions if session.turns), key=lambda s: s.at)


def counted(counts: Mapping[str, int]) -> list[str]:
    """Return a note for each count that is not zero."""
    return [f"{what}: {count:,}." for what, count in counts.items() if count]


def such_as(ids: Sequence[str]) -> str:
    return f", such as {shown(ids[0])}" if ids else ""
