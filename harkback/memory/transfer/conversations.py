"""Another tool's conversation, as the reader of its format describes it."""

import hashlib
from collections.abc import Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(slots=True, kw_only=True)
class Turn:
    """One record to be: a message, a delegation, or the memory that a note becomes."""

    id: str
    """Unique among all of its tool's conversations. A rewind drops whole ids."""
    part: str = ""
    """Tells apart the records that are made of one id."""
    kind: str = "message"
    role: str | None = None
    text: str = ""
    at: int | None = None
    author: str | None = None
    title: str | None = None
    tags: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    line: int | None = None


@dataclass(eq=False, kw_only=True)
class Conversation:
    source: str
    id: str
    file: str
    title: str | None = None
    model: str | None = None
    project: str | None = None
    prefix: str | None = None
    """Its project's, if it has one."""
    parent: "Conversation | None" = None
    """The conversation that delegated to it. Its session is then `name`, under that one's."""
    name: str | None = None
    began: int | None = None
    updated: int | None = None
    """The latest time that its file shows, by which an outdated copy is known."""
    dropped: Set[str] = frozenset()
    """The ids of turns that a rewind has left behind."""
    kept: Set[str] | None = None
    """If the file is a snapshot, the id of every live turn: any other has been left behind."""
    opening_id: str | None = None
    """Set if its format has no ids: the id that it had before its first reply."""

    @property
    def chat_id(self) -> str:
        return f"{self.source}:{self.id}"

    def source_id(self, turn: Turn) -> str:
        return f"{self.source}:{turn.id}#{turn.part}".removesuffix("#")

    def left_behind(self, source_id: str) -> bool:
        source, _, id = source_id.partition("#")[0].partition(":")
        is_missing = self.kept is not None and id not in self.kept
        return source == self.source and (is_missing or id in self.dropped)


class Part(NamedTuple):
    """The next live turns of a conversation. A long log comes in many parts."""

    conversation: Conversation
    turns: list[Turn]


def digest(*texts: str, length: int = 16) -> str:
    """For ids and names, which are kept for ever: this must never change."""
    data = "\0".join(texts).encode(errors="replace")
    return hashlib.blake2b(data, digest_size=16).hexdigest()[:length]
