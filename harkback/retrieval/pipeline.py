"""One recall, from a validated request to its hits. The stages, in order:

1. Embed the query (`query/embedder.py`). If the model fails, go on with keywords alone.
2. Respell the query, parse its cues and gather candidates from the scope (`candidates/`, `query/`).
3. Score and fuse the two legs, order the best by a fitted model, and deduplicate (`ranking/`).
4. Load the best from SQL.
5. If asked, rerank them with a cross-encoder (`ranking/rerank.py`).

Stages 2 to 4 share one read transaction. The models run outside it, except under a deadline.
A follow-up goes through them twice, the second time joined to the messages before it.
"""

import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from harkback.core.state import Core
from harkback.errors import ModelError
from harkback.models.lazy import Lazy
from harkback.models.protocols import Reranker
from harkback.retrieval.candidates.accents import with_accents
from harkback.retrieval.candidates.cache import ScopeCache
from harkback.retrieval.loading import load_hits
from harkback.retrieval.pool import Candidates
from harkback.retrieval.query.embedder import QueryEmbedder
from harkback.retrieval.query.follow_ups import joined, needs_recent
from harkback.retrieval.ranking import rerank
from harkback.retrieval.ranking.fusion import FIRST_PLACE, reciprocal_ranks
from harkback.retrieval.ranking.ranker import Ranker
from harkback.retrieval.ranking.reasons import FOLLOWS_UP
from harkback.retrieval.request import LoadOptions, Request
from harkback.retrieval.results import Hits, RankedRecord, SearchResult
from harkback.storage import Space, Transaction
from harkback.storage.tables.records import load_versions
from harkback.storage.tables.vectors import read_embedder


class _StaleError(Exception):
    """Another process changed the embedder during the search."""


class Pipeline:
    """Runs recalls. A hook's differs from a Store's only in how long it waits for the embedder."""

    def __init__(
        self, core: Core, cache: ScopeCache, embedder: QueryEmbedder, reranker: Lazy[Reranker]
    ) -> None:
        self.core = core
        self.embedder = embedder
        self._cache = cache
        self._reranker = reranker

    def recall(self, request: Request, *, explain: bool) -> Hits:
        result = self.search(request, LoadOptions(request.k, explain=explain))
        hits = Hits(map(RankedRecord.to_hit, result.ranked), result.notes)
        hits._corrected = [correction.corrected for correction in result.request.corrections]
        return hits

    def search(self, request: Request, load: LoadOptions) -> SearchResult:
        """Run every stage. A missing or failing model adds a note, and never raises."""
        result = self._search(request, load)
        best = max((hit.candidate.confidence for hit in result.ranked), default=0.0)
        if needs_recent(request, best):
            follow_up = self._search(joined(request), load)
            result.ranked = _merged(result.ranked, follow_up.ranked)[: load.count]
            result.notes += [note for note in follow_up.notes if note not in result.notes]
        if not result.ranked:
            result.notes += result.request.filters.mistakes()
        return result

    def _search(self, request: Request, load: LoadOptions) -> SearchResult:
        count = load.count
        if request.rerank:  # The reranker reads more hits, each after the message before it.
            load = replace(load, count=max(count, rerank.DEPTH), neighbours=load.neighbours or 1)
        while True:
            try:
                result = self._retrieve(request, load)
                break
            except _StaleError:
                self.core.embedding.invalidate()
        if request.rerank and result.ranked:
            try:
                result.ranked = rerank.rerank(result.ranked, result.request, self._reranker.get())
            except ModelError as error:
                result.notes.append(f"The hits are not reranked. {error}")
            del result.ranked[count:]
        return result

    def _retrieve(self, request: Request, load: LoadOptions) -> SearchResult:
        """Run stages 1 to 4."""
        with self.gather(request) as (tx, space, candidates, result):
            if candidates.eligible.any():
                request = result.request
                ranker = Ranker(candidates, request, load.count, partial(load_versions, tx))
                result.ranked = load_hits(tx, space, ranker, request, load)
                version = load.explain_version
                if version and (row := candidates.pool.row_of(version)) is not None:
                    result.explained = ranker.explain(row)
        return result

    @contextmanager
    def gather(
        self, request: Request
    ) -> Iterator[tuple[Transaction, Space, Candidates, SearchResult]]:
        """Run stages 1 and 2, and keep the transaction open. The result has no hits yet."""
        notes = []
        embedding = None if request.mode == "keyword" else self.embedder.submit(request)
        with self._cache.open(request.scope) as opened:
            tx, space, source, _ = opened
            request = source.respell(tx, space, request.resolved(tx, space))
            if embedding:
                try:
                    request = replace(request, **self.embedder.wait(embedding)._asdict())
                except ModelError as error:
                    request = replace(request, mode="keyword")
                    notes.append(f"Recall used keywords only. {error}")
                else:
                    if request.generation != read_embedder(tx).generation:
                        raise _StaleError
            candidates = with_accents(tx, source.gather(tx, space, request), request)
            if request.is_follow_up:
                # If they are stored, the joined messages match best, and the agent has them.
                candidates = candidates.without(request.recent)
            if candidates.pending and request.mode != "keyword":
                notes.append(
                    f"Vectors are pending for {candidates.pending:,} of the chunks in scope, so "
                    "only keywords can find those. `harkback optimize` embeds them."
                )
            yield tx, space, candidates, SearchResult(request, notes)
        notes += opened.notes


def _merged(alone: list[RankedRecord], follow_up: list[RankedRecord]) -> list[RankedRecord]:
    """Merge the two searches of a follow-up by confidence, keeping the order within each."""
    hits: dict[str, RankedRecord] = {}
    for hit in heapq.merge(follow_up, alone, key=lambda hit: -hit.candidate.confidence):
        hits.setdefault(hit.record.id, hit)
    best = max((hit.score for hit in hits.values()), default=0.0)
    scores = (best * reciprocal_ranks(len(hits)) / FIRST_PLACE).tolist()
    return [
        hit.rescored(score, "recent", FOLLOWS_UP if hit.request.is_follow_up else "")
        for hit, score in zip(hits.values(), scores, strict=True)
    ]
