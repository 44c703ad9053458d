"""Run one question through one system, and record its rankings, block, size and latency."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from harkback import Context, Store
from harkback.core.tokens import estimate_tokens
from harkback.errors import HarkbackError
from harkback.evaluation.benchmark import Level, Question
from harkback.evaluation.systems import System

MAX_K = 1000
_SHOWN = 3


class RankedRecord(NamedTuple):
    """A search result, identified by the data set's own ids."""

    id: str
    session: str
    text: str


Search = Callable[[Question, int], list[RankedRecord]]
Blocks = Callable[[Store, System, Question], Context]
"""A way to get a block of context for a question."""


@dataclass(frozen=True, slots=True)
class Block:
    text: str
    records: Sequence[RankedRecord]
    milliseconds: float


@dataclass(frozen=True, slots=True)
class Answer:
    rankings: Mapping[Level, Sequence[str]]
    first_hits: Sequence[RankedRecord]
    tokens: int
    milliseconds: float
    block: Block | None = None


def store_search(
    store: Store, system: System, stored: Mapping[str, RankedRecord] | None = None
) -> Search:
    """Wrap `Store.recall` as a search. `stored` maps the store's ids back to the data set's."""

    def search(question: Question, k: int) -> list[RankedRecord]:
        hits = store.recall(question.query, k=k, **_arguments(system, question))
        if hits.notes:
            raise HarkbackError(f"a partial answer cannot be scored. {' '.join(hits.notes)}")
        if stored is None:
            return [RankedRecord(hit.id, hit.session, hit.text) for hit in hits]
        return [stored[hit.id] for hit in hits]

    return search


def within_budget(max_tokens: int) -> Blocks:
    return lambda store, system, question: store.context(
        question.query, max_tokens=max_tokens, **_arguments(system, question)
    )


def store_blocks(
    blocks: Blocks, store: Store, system: System, stored: Mapping[str, RankedRecord] | None = None
) -> Callable[[Question], Block]:
    """Time `blocks` on a store. `stored` is as for `store_search`."""

    def build(question: Question) -> Block:
        started = time.perf_counter()
        block = blocks(store, system, question)
        milliseconds = 1000 * (time.perf_counter() - started)
        if stored is None:
            records = [RankedRecord(r.id, r.session, r.text) for r in map(store.get, block.ids)]
        else:
            records = [stored[id] for id in block.ids]
        return Block(str(block), records, milliseconds)

    return build


def _arguments(system: System, question: Question) -> dict[str, Any]:
    arguments = {"mode": system.mode, "rerank": system.rerank, "ranking": system.ranking}
    return {**arguments, **question.arguments}


def ask(search: Search, question: Question, k: int) -> Answer:
    """Time one search for k records, and rank k sessions if the question has gold ones."""
    started = time.perf_counter()
    found = search(question, min(MAX_K, k + (question.own_record is not None)))
    milliseconds = 1000 * (time.perf_counter() - started)
    found = [record for record in found if record.id != question.own_record][:k]
    sessions = _sessions(search, question, found, k) if question.gold.get("session") else []
    return Answer(
        {"record": [record.id for record in found], "session": sessions},
        found[:_SHOWN],
        sum(estimate_tokens(record.text) for record in found),
        milliseconds,
    )


def _sessions(search: Search, question: Question, found: list[RankedRecord], k: int) -> list[str]:
    """Rank sessions by their best record, searching deeper until there are k sessions."""
    sessions = dict.fromkeys(record.session for record in found)
    depth = k
    while len(sessions) < k and len(found) == depth < MAX_K:
        depth = min(MAX_K, depth * 4)
        found = search(question, depth)
        sessions |= dict.fromkeys(record.session for record in found)
    return list(sessions)[:k]
