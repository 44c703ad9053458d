"""Score a language model at `Store.learn`, by comparing what is kept with labelled messages.

A kept fact matches a label if its source is the labelled message and it has the key words.
"""

import itertools
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from harkback import Record, Store
from harkback.evaluation.datasets.learning import Case, Label, Turn
from harkback.evaluation.progress import Progress
from harkback.models.chat import ChatModel

_PREFIX = "case"
_NO_BUDGET = 10**9


@dataclass
class Share:
    count: int = 0
    of: int = 0

    def add(self, count: int, of: int = 1) -> None:
        self.count += count
        self.of += of


@dataclass(frozen=True)
class Miss:
    case: str
    problem: str
    message: str | None
    detail: str


@dataclass
class Scores:
    cases: int
    held: Share = field(default_factory=Share)
    """Of the labelled facts that hold at the end, those that a current memory states."""
    junk: Share = field(default_factory=Share)
    """Of the facts kept, now or as history, those that match no label."""
    changes: Share = field(default_factory=Share)
    """Of the labelled changes, those where the new value was kept and the old one is history."""
    wrongly_replaced: Share = field(default_factory=Share)
    """Of the labelled facts that hold and were kept, those that are now only history."""
    dates: Share = field(default_factory=Share)
    """Of the facts kept whose labels have a date, those with that date."""
    refused: Share = field(default_factory=Share)
    """Of the model's proposals, those that Harkback's checks refused."""
    unanswered: Share = field(default_factory=Share)
    """Of the user's messages, those for which the model gave no usable reply."""
    tokens: int = 0
    misses: list[Miss] = field(default_factory=list)


class _Kept(NamedTuple):
    fact: Record
    source: Turn
    is_current: bool


class _NoModel:
    """Gives every text the same vector, since nothing is recalled."""

    name, dimensions = "none", 1

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [[1.0]] * len(texts)

    def embed_query(self, text: str) -> list[float]:
        return [1.0]


def score_model(llm: ChatModel | str, cases: Sequence[Case]) -> Scores:
    scores = Scores(len(cases))
    with Progress("Learning", len(cases), " cases") as progress:
        for case in cases:
            with (
                tempfile.TemporaryDirectory(prefix="harkback-eval-") as folder,
                Store(folder, embedder=_NoModel()) as store,
            ):
                kept = list(_kept(store, _learn(store, llm, case, scores)))
            _Comparison(case, kept, scores).count()
            progress.advance()
    return scores


def _learn(store: Store, llm: ChatModel | str, case: Case, scores: Scores) -> dict[str, Turn]:
    """Learn after each session, as an application would. Return the turns by their records' ids."""
    stored: dict[str, Turn] = {}
    for number, turns in enumerate(case.sessions):
        messages = [{"text": t.text, "role": t.role, "author": t.author, "at": t.at} for t in turns]
        added = store.session(f"{_PREFIX}/{number}").add_many(messages, defer=True)
        stored |= {message.id: turn for message, turn in zip(added, turns, strict=True)}
        learned = store.learn(prefix=_PREFIX, llm=llm, max_tokens=_NO_BUDGET)
        scores.tokens += learned.tokens
        scores.refused.add(len(learned.refused), len(learned.refused) + len(learned.facts))
        for refusal in learned.refused:
            scores.misses.append(
                Miss(case.name, "refused", None, f"{refusal.text} ({refusal.reason})")
            )
    # Each call tries again what the one before could not read, so only the last one counts.
    scores.unanswered.add(learned.remaining, sum(turn.role == "user" for turn in stored.values()))
    for id in learned.failed:
        scores.misses.append(Miss(case.name, "no usable reply", stored[id].text, ""))
    return stored


def _kept(store: Store, turns: dict[str, Turn]) -> Iterator[_Kept]:
    for memory in reversed(store.records(kind="memory", limit=None)):
        versions = [version.record for version in store.history(memory.id)]
        # A fact is written again after an older one is filed behind it, and counts once.
        for (source, _), fact in {
            (v.details["sources"][0]["id"], v.text): v for v in versions
        }.items():
            yield _Kept(fact, turns[source], fact == memory)


class _Comparison:
    """Adds one case's counts and misses to the scores."""

    def __init__(self, case: Case, kept: list[_Kept], scores: Scores) -> None:
        self._name, self._kept, self._scores = case.name, kept, scores
        self._turns = {label: t for turns in case.sessions for t in turns for label in t.labels}

    def count(self) -> None:
        for each in self._kept:
            is_junk = not any(label.fits(each.fact.text) for label in each.source.labels)
            self._scores.junk.add(is_junk)
            if is_junk:
                self._miss("junk", each.source, each.fact.text)
        topics: dict[object, list[Label]] = {}
        for label in self._turns:
            topics.setdefault(label.topic or label, []).append(label)
            self._count_date(label)
        for labels in topics.values():
            for old, new in itertools.pairwise(labels):
                self._count_change(old, new, is_last=new is labels[-1])
            if not labels[-1].optional:
                self._count_current(labels[-1])

    def _matches(self, label: Label) -> list[_Kept]:
        turn = self._turns[label]
        return [each for each in self._kept if each.source is turn and label.fits(each.fact.text)]

    def _holds(self, label: Label) -> bool:
        return any(each.is_current for each in self._matches(label))

    def _count_current(self, label: Label) -> None:
        self._scores.held.add(holds := self._holds(label))
        if matches := self._matches(label):
            self._scores.wrongly_replaced.add(not holds)
            if not holds:
                self._miss("wrongly replaced", self._turns[label], matches[0].fact.text)
        else:
            self._miss("missing", self._turns[label], ", ".join(label.words))

    def _count_change(self, old: Label, new: Label, *, is_last: bool) -> None:
        if not (self._holds(new) if is_last else self._matches(new)):
            problem = "The new value is not held."
        elif not self._matches(old):
            problem = "The old value was never kept."
        else:
            problem = "The old value is still current." if self._holds(old) else ""
        self._scores.changes.add(not problem)
        if problem:
            self._miss("change", self._turns[new], problem)

    def _count_date(self, label: Label) -> None:
        if label.since and (matches := self._matches(label)):
            (first, last), turn = label.since, self._turns[label]
            days = [each.fact.at.astimezone(turn.at.tzinfo).date() for each in matches]
            self._scores.dates.add(is_right := any(first <= day <= last for day in days))
            if not is_right:
                self._miss("date", turn, f"{days[0]}, not {first}" + f" to {last}" * (first < last))

    def _miss(self, problem: str, turn: Turn, detail: str) -> None:
        self._scores.misses.append(Miss(self._name, problem, turn.text, detail))
