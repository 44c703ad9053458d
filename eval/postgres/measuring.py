"""The rows: latency on synthetic vectors, and quality on real ones."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from statistics import mean
from typing import Any, NamedTuple

import numpy as np

from eval.postgres.stores import OURS, Stores
from eval.speed.bench import Bench, Corpus
from eval.speed.filters import within_dates
from eval.speed.shapes import BenchmarkError, K, Query
from eval.speed.texts import HALF_SCOPE, SMALL_SCOPE, SMALL_SCOPE_SIZE
from eval.speed.timing import Contestant, milliseconds, race
from eval.speed.vectors import Precomputed
from harkback import Hits, Store
from harkback.evaluation.metrics import recall
from harkback.evaluation.uncertainty import difference_interval

_FILTERED_QUERIES = 65
_WARM_UP = 5


class Row(NamedTuple):
    title: str
    embedded: float
    postgres: float
    remark: str = ""


class _Asker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.answers: dict[Query, list[str]] = {}

    def __call__(self, query: Query) -> None:
        since, until = query.between or (None, None)
        options: dict[str, Any] = {"prefix": query.prefix, "since": since, "until": until}
        hits = _whole(self._store.recall(query.text, k=K, now=query.now, **options))
        self.answers[query] = [hit.id for hit in hits]


def latency(stores: Stores, corpus: Corpus) -> Iterator[Row]:
    size, model = int(corpus.name), corpus.query_vectors
    with (
        stores.serving(corpus) as server,
        closing(Store(stores.embedded(corpus), embedder=model, create=False)) as embedded,
        closing(Store(server.url(OURS), embedder=model, create=False)) as postgres,
    ):
        pair, title = (embedded, postgres), f"{size:,} records"
        # Apart, since a scope keeps the postings of every term that it has been asked for.
        opening, *rest = corpus.queries
        split = min(_FILTERED_QUERIES, len(rest) // 2)
        first = (milliseconds(Contestant(_Asker(store)), opening) for store in pair)
        yield Row(f"{title}, first recall, ms", next(first), next(first))
        ours, theirs, remark = _race(pair, rest[split:])
        for name, percentile in (("median", 50), ("p95", 95)):
            figures = (float(np.percentile(times, percentile)) for times in (ours, theirs))
            yield Row(f"{title}, {name} ms", next(figures), next(figures), remark)
            remark = ""
        narrowed = {
            f"under a prefix that holds {share}": [replace(q, prefix=prefix) for q in rest[:split]]
            for share, prefix in (("half", HALF_SCOPE), (f"{SMALL_SCOPE_SIZE:,}", SMALL_SCOPE))
        } | {"within dates that hold 1%": within_dates(rest[:split], size)}
        for name, queries in narrowed.items():
            ours, theirs, remark = _race(pair, queries, warm_up=_WARM_UP, round_size=_WARM_UP)
            medians = float(np.median(ours)), float(np.median(theirs))
            yield Row(f"{title}, {name}, median ms", *medians, remark)


def quality(stores: Stores, bench: Bench) -> Iterator[Row]:
    """The embedded store ranks this many records exactly. PostgreSQL is made to use pgvector."""
    scopes = bench.texts.locomo.scopes
    model = Precomputed(bench.model, queries={q.query for s in scopes for q in s.questions})
    with (
        stores.serving(bench.locomo) as server,
        closing(Store(stores.embedded(bench.locomo), embedder=model, create=False)) as embedded,
        closing(Store(server.url(OURS), embedder=model, index="lancedb", create=False)) as postgres,
    ):
        postgres.optimize()  # The copy was built by default, without a vector index.
        # Record ids are the same in both, and a turn's own id only within its conversation.
        turns = {
            message.id: f"{number}/{turn.id}"
            for number, scope in enumerate(scopes)
            for place, session in enumerate(scope.sessions)
            for turn, message in zip(
                session.turns, embedded.session(f"{number}/{place}").messages(), strict=True
            )
        }

        def score(store: Store, query: str, now: datetime, prefix: str | None, gold: Any) -> float:
            hits = _whole(store.recall(query, k=K, now=now, prefix=prefix))
            return 100 * recall([turns[hit.id] for hit in hits], gold, K)

        for title, scoped in (("each conversation by its prefix", True), ("all at once", False)):
            scores = np.array(
                [
                    [
                        score(store, q.query, q.arguments["now"], str(n) if scoped else None, gold)
                        for store in (embedded, postgres)
                    ]
                    for n, scope in enumerate(scopes)
                    for q in scope.questions
                    if (gold := {f"{n}/{id}": 1 for id in q.gold.get("record", ())})
                ]
            )
            (low,), (high,), _ = difference_interval(scores[:, 1:] - scores[:, :1])
            remark = f"{len(scores):,} questions; 95% interval of the gap {low:+.2f} to {high:+.2f}"
            ours, theirs = scores.mean(axis=0).tolist()
            yield Row(f"LoCoMo turn recall@{K}, {title}, %", ours, theirs, remark)


def _race(
    pair: tuple[Store, Store], queries: Sequence[Query], **options: int
) -> tuple[list[float], list[float], str]:
    """Each store's times for the queries that both were timed on, and how far they agree."""
    embedded, postgres = map(_Asker, pair)
    contestants = {"embedded": Contestant(embedded), "postgres": Contestant(postgres)}
    ours, theirs = race(contestants, queries, **options).values()
    count = min(len(ours), len(theirs))
    shared = mean(
        len({*embedded.answers[query]} & {*postgres.answers[query]}) / K
        for query in queries[:count]
    )
    return ours[:count], theirs[:count], f"{count} queries; {shared:.0%} of hits are the same"


def _whole(hits: Hits) -> Hits:
    if hits.notes or not hits:
        raise BenchmarkError(f"An answer was empty or partial. {' '.join(hits.notes)}")
    return hits
