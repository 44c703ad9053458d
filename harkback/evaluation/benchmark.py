"""The one shape that every data set is read into: what to store, and what to ask of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from harkback.errors import InvalidInputError

Level = Literal["record", "session"]
LEVELS: tuple[Level, ...] = ("record", "session")
# A level and the name of a measure, such as ("session", "any").
Headlines = Sequence[tuple[Level, str]]


@dataclass(frozen=True, slots=True)
class Turn:
    """A record to store. The id is the data set's own, and never reaches the store."""

    id: str
    text: str
    role: str = "user"
    author: str | None = None


@dataclass(frozen=True, slots=True)
class Session:
    id: str
    at: datetime
    turns: Sequence[Turn]


@dataclass(frozen=True)
class Question:
    id: str
    query: str
    category: str
    # Gold ids with their grades, all above 0. A level without any is not scored.
    gold: Mapping[Level, Mapping[str, int]]
    # Passed to `Store.recall`: `now` and, against a user's store, filters.
    arguments: Mapping[str, Any] = field(default_factory=dict)
    # A record that is the question itself, and so is dropped from the answer.
    own_record: str | None = None


@dataclass(frozen=True)
class Scope:
    """Sessions, oldest first, that get a store to themselves, and the questions about them."""

    sessions: Sequence[Session]
    questions: Sequence[Question]

    @property
    def turns(self) -> list[Turn]:
        return [turn for session in self.sessions for turn in session.turns]


@dataclass(frozen=True)
class Benchmark:
    name: str
    scopes: Sequence[Scope]
    # The measures that results are compared by, the main one first.
    headlines: Headlines
    # What the reader left out or found odd.
    notes: Sequence[str] = ()
    # The text of gold records that are in a user's store and so in no scope.
    gold_texts: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.questions:
            raise InvalidInputError(
                f"{self.name} has no question to score. {' '.join(self.notes)} ".rstrip()
                + " Check the file, and --skip and --limit."
            )

    @property
    def questions(self) -> list[Question]:
        return [question for scope in self.scopes for question in scope.questions]


def binary(ids: Iterable[str]) -> dict[str, int]:
    """Gold items that are all equally relevant."""
    return dict.fromkeys(ids, 1)


def oldest_first(sessions: Iterable[Session]) -> list[Session]:
    """Sessions in the order that a live store would have met them, without the empty ones."""
    return sorted((session for session in sessions if session.turns), key=lambda s: s.at)


def counted(counts: Mapping[str, int]) -> list[str]:
    """A note for each count that is not zero."""
    return [f"{what}: {count:,}." for what, count in counts.items() if count]
