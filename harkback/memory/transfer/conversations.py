"""The types in which a transcript's reader describes a conversation."""

import hashlib
from collections.abc import Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from harkback.storage import RecordRow


@dataclass(slots=True, kw_only=True)
class Turn:
    """A record to import: a message, a delegation, or the memory made from a note."""

    id: str
    """An id that is unique across the tool's conversations. A rewind drops all parts of an id."""
    part: str = ""
    """Distinguishes the turns that share an id."""
    kind: str = "message"
    role: str | None = None
    text: str = ""
    at: int | None = None
    """Microseconds since 1970, as are the times of a `Conversation`."""
    author: str | None = None
    title: str | None = None
    tags: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    line: int | None = None
    tied_to: tuple[str, ...] = ()
    """The keys of turns whose deletion covers this one too. It is then not added or changed."""
    was_skipped: bool = False
    """Whether earlier releases left out such a turn, so that it may have missed a deletion."""
    checked: tuple[RecordRow, int] | None = field(default=None, init=False, compare=False)
    """Its row and how many secrets that had, if `ConversationSync.prepare` has made it."""

    @property
    def key(self) -> str:
        return f"{self.id}#{self.part}".removesuffix("#")


@dataclass(eq=False, kw_only=True)
class Conversation:
    source: str
    id: str
    file: str
    title: str | None = None
    model: str | None = None
    project: str | None = None
    prefix: str | None = None
    """The prefix of the conversation's project, if it has one."""
    parent: "Conversation | None" = None
    """The conversation that delegated to this one, whose session then holds this one as `name`."""
    name: str | None = None
    """Without a parent, it ends the session's name in place of `id`, unless that name is taken."""
    began: int | None = None
    updated: int | None = None
    """The latest time in the file, which reveals an outdated copy."""
    dropped: Set[str] = frozenset()
    """The ids of turns that a rewind has abandoned."""
    kept: Set[str] | None = None
    """The ids of all live turns, if the file is a snapshot. Any other stored turn is abandoned."""
    opening_id: str | None = None
    """For a format without ids, the id that the conversation had before its first reply."""
    owner: str | None = None
    """The prefix of the token that sent it. Its session and all its ids go under that prefix."""

    @property
    def _origin(self) -> str:
        return f"{self.owner}/{self.source}:" if self.owner else f"{self.source}:"

    @property
    def chat_id(self) -> str:
        return self._origin + self.id

    def source_id(self, turn: Turn) -> str:
        return self._origin + turn.key

    def tied_ids(self, turn: Turn) -> list[str]:
        return [self._origin + key for key in turn.tied_to]

    def is_abandoned(self, source_id: str) -> bool:
        id = source_id.removeprefix(self._origin).partition("#")[0]
        is_missing = self.kept is not None and id not in self.kept
        return source_id.startswith(self._origin) and (is_missing or id in self.dropped)


class Part(NamedTuple):
    """The next live turns of a conversation. A long log comes in many parts."""

    conversation: Conversation
    turns: list[Turn]


def digest(*texts: str, length: int = 16) -> str:
    """Hash texts into an id. Stored ids and names depend on the result, so never change it."""
    data = "\0".join(texts).encode(errors="replace")
    return hashlib.blake2b(data, digest_size=16).hexdigest()[:length]
