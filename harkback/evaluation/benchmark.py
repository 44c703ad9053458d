"""The common form of every data set: the sessions to store and the questions to ask."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from harkback.core.filters import Selection
from harkback.errors import InvalidInputError

Level = Literal["record", "session"]
LEVELS: tuple[Level, ...] = ("record", "session")
# A level and the name of a measure, such as ("session", "any").
Headlines = Sequence[tuple[Level, str]]
# The role of a turn that is saved with `remember`, and so is not a message.
MEMORY = "memory"


@dataclass(frozen=True, slots=True)
class Turn:
    """A record to store. The id is the data set's own, and never reaches the store."""

    id: str
    text: str
    role: str = "user"
    author: str | None = None
    # None is the time of its session.
    at: datetime | None = None
    title: str | None = None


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
    # Passed to `Store.recall`: `now`, `recent` and, against a user's store, filters.
    arguments: Mapping[str, Any] = field(default_factory=dict)
    # A record that is the question itself, and so is dropped from the results.
    own_record: str | None = None
    # The words that answer it, each with the id of the gold record that holds them.
    quotes: Mapping[str, str] = field(default_factory=dict)
    # What was later replaced or withdrawn, as quotes and as records. BEAM counts those as gold too.
    outdated: Mapping[str, str] = field(default_factory=dict)
    outdated_ids: Sequence[str] = ()
    # Nothing in the scope bears on it, so the right block is empty.
    expects_nothing: bool = False

    @property
    def filters(self) -> dict[str, Any]:
        """The arguments that decide which records it may see."""
        return {name: v for name, v in self.arguments.items() if name in Selection.__annotations__}


@dataclass(frozen=True)
class Scope:
    """The sessions of one store, oldest first, and the questions about them."""

    sessions: Sequence[Session]
    questions: Sequence[Question]
    name: str = ""
    # Only the everyday format says these.
    kind: str | None = None
    language: str = "en"
    # Quotes of what an agent should know unasked.
    profile: Sequence[str] = ()

    @property
    def turns(self) -> list[Turn]:
        return [turn for session in self.sessions for turn in session.turns]


@dataclass(frozen=True)
class Benchmark:
    name: str
    scopes: Sequence[Scope]
    # The measures that results are compared by, the main one first.
    headlines: Headlines
    # Notes on what the data set's reader skipped or found odd.
    notes: Sequence[str] = ()
    # The texts of gold records that are in a user's own store rather than in a scope.
    gold_texts: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.questions:
            raise InvalidInputError(
                f"{self.name} has no question to score. {' '.join(self.notes)} ".rstrip()
                + " Check the file, and --skip and --limit."
            )

    def only(self, ids: Container[str], *notes: str) -> "Benchmark":
        """Keep the questions with these ids."""
        scopes = [
            replace(scope, questions=[q for q in scope.questions if q.id in ids])
            for scope in self.scopes
        ]
        return replace(self, scopes=scopes, notes=[*self.notes, *notes])

    def answerable(self) -> "Benchmark":
        """Leave out the questions whose right answer is nothing, which a ranking cannot give."""
        ids = {question.id for question in self.questions if not question.expects_nothing}
        if not (count := len(self.questions) - len(ids)):
            return self
        return self.only(
            ids, f"Questions with no answer, used only by --context and min_confidence: {count:,}."
        )

    def of_sessions(self, why: str) -> "Benchmark":
        """Drop the gold records, and the questions that have nothing else."""
        scopes = [
            replace(
                scope,
                questions=[
                    replace(question, gold={"session": question.gold.get("session", {})})
                    for question in scope.questions
                    if question.gold.get("session") or question.expects_nothing
                ],
            )
            for scope in self.scopes
        ]
        headlines = [each for each in self.headlines if each[0] == "session"]
        notes = [*self.notes, why]
        return replace(
            self, scopes=scopes, headlines=headlines or [("session", "recall")], notes=notes
        )

    @property
    def questions(self) -> list[Question]:
        return [question for scope in self.scopes for question in scope.questions]

    @property
    def scored(self) -> dict[Level, int]:
        """The number of questions with gold items, for each level that has any."""
        counts = {level: sum(bool(q.gold.get(level)) for q in self.questions) for level in LEVELS}
        return {level: count for level, count in counts.items() if count}
