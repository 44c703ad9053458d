"""The records that each question may see, for retrievers that have no `Store` to ask."""

import json
from collections.abc import Iterator, Mapping, Sequence

from harkback import Record, Store
from harkback.core.kinds import KINDS
from harkback.evaluation.benchmark import Benchmark, Question, Scope, Session, Turn
from harkback.evaluation.search import RankedRecord
from harkback.indexes.text.passages import PLACEHOLDERS, passage


class Corpus(Mapping[str, str]):
    """A scope's texts by id, oldest session first. It is hashable, to be a key of a cache."""

    def __init__(self, scope: Scope) -> None:
        self._texts = {turn.id: passage(turn.text, turn.author, turn.title) for turn in scope.turns}
        self._hash = hash(frozenset(self._texts.items()))

    def __getitem__(self, id: str) -> str:
        return self._texts[id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)

    def __hash__(self) -> int:
        return self._hash


def ranked_records(scope: Scope) -> list[RankedRecord]:
    return [RankedRecord(t.id, s.id, t.text) for s in scope.sessions for t in s.turns]


def scopes_of(benchmark: Benchmark, store: Store | None) -> list[Scope]:
    """Return the scopes that have questions, with their records. `store` is a user's own."""
    if store is None:
        return [scope for scope in benchmark.scopes if scope.questions]
    return visible_scopes(store, benchmark.questions)


def visible_scopes(store: Store, questions: Sequence[Question]) -> list[Scope]:
    """Group the questions by their filters, each group with the records that pass those."""
    groups: dict[str, list[Question]] = {}
    for question in questions:
        key = json.dumps(question.filters, sort_keys=True, default=str)
        groups.setdefault(key, []).append(question)
    turns: dict[str, Turn] = {}  # Scopes can overlap, and then share their turns.
    scopes = []
    for group in groups.values():
        sessions: dict[str, list[Record]] = {}
        for record in reversed(store.records(limit=None, **group[0].filters)):
            if _is_searched(record):
                sessions.setdefault(record.session, []).append(record)
        filled = [
            Session(name, records[0].at, [turns.setdefault(r.id, _turn(r)) for r in records])
            for name, records in sessions.items()
        ]
        scopes.append(Scope(filled, group))
    return scopes


def _is_searched(record: Record) -> bool:
    is_indexed = record.kind not in KINDS or KINDS[record.kind].indexing != "none"
    is_placeholder = record.text in PLACEHOLDERS and not record.title
    return is_indexed and bool(record.text.strip()) and not is_placeholder


def _turn(record: Record) -> Turn:
    role = record.role or record.kind
    return Turn(record.id, record.text, role, record.author, record.at, record.title)
