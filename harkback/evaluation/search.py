"""Run one question through one system, and record its rankings, block, size and latency."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from harkback import Context, Store
from harkback.core.tokens import estimate_tokens
from harkback.errors import HarkbackError
from harkback.evaluation.benchmark import Level, Question
from harkback.evaluation.systems import System

MAX_K = 1000
_RESERVES = 100  # As many hits as the fitted stage gives a confidence of their own.


class RankedRecord(NamedTuple):
    """A search result, identified by the data set's own ids."""

    id: str
    session: str
    text: str
    confidence: float = 0.0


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
    hits: Sequence[RankedRecord]
    tokens: int
    milliseconds: float
    # The records after the first k that it took to rank k sessions.
    deeper: Sequence[str] = ()
    block: Block | None = None
    # The hits, and then those that could take their places under a `min_confidence`.
    reserves: Sequence[RankedRecord] | None = None


def store_search(
    store: Store, system: System, stored: Mapping[str, RankedRecord] | None = None
) -> Search:
    """Wrap `Store.recall` as a search. `stored` maps the store's ids back to the data set's."""

    def search(question: Question, k: int) -> list[RankedRecord]:
        hits = store.recall(question.query, k=k, **_arguments(system, question))
        if hits.notes:
            raise HarkbackError(f"a partial answer cannot be scored. {' '.join(hits.notes)}")
        if stored is None:
            return [RankedRecord(hit.id, hit.session, hit.text, hit.confidence) for hit in hits]
        return [stored[hit.id]._replace(confidence=hit.confidence) for hit in hits]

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
    found = _distinct(found, question)
    hits, sessions, deeper = found[:k], [], []
    if question.gold.get("session"):
        found = _until_k_sessions(search, question, found, k)
        sessions, deeper = list(dict.fromkeys(record.session for record in found)), found[k:]
    return Answer(
        {"record": [record.id for record in hits], "session": sessions},
        hits,
        sum(estimate_tokens(record.text) for record in hits),
        milliseconds,
        [record.id for record in deeper],
    )


def with_reserves(answer: Answer, search: Search, question: Question) -> Answer:
    reserves = _distinct([*answer.hits, *search(question, _RESERVES)], question)
    return replace(answer, reserves=[record._replace(text="") for record in reserves])


def _distinct(records: Sequence[RankedRecord], question: Question) -> list[RankedRecord]:
    """Keep each record's first place, and drop the question's own record."""
    first: dict[str, RankedRecord] = {}
    for record in records:
        if record.id != question.own_record:
            first.setdefault(record.id, record)
    return list(first.values())


def _until_k_sessions(
    search: Search, question: Question, found: list[RankedRecord], k: int
) -> list[RankedRecord]:
    """Search deeper until the records are of k sessions, and stop at the kth session's first."""
    depth = k
    while len({record.session for record in found}) < k and len(found) >= depth < MAX_K:
        depth = min(MAX_K, depth * 4)
        found = _distinct([*found, *search(question, depth)], question)
    firsts: dict[str, int] = {}
    for position, record in enumerate(found):
        firsts.setdefault(record.session, position)
    return found[: max(list(firsts.values())[:k], default=-1) + 1]
