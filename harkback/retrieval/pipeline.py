"""One recall, from a validated request to its hits. The stages, in order:

1. Embed the query (`query/embedder.py`). If the model fails, go on with keywords alone.
2. Respell the query, parse its cues and gather candidates from the scope (`candidates/`, `query/`).
3. Score them by keyword and by vector, fuse the two legs and deduplicate (`ranking/`).
4. Load the best from SQL.
5. If asked, rerank them with a cross-encoder (`ranking/rerank.py`).

Stages 2 to 4 share one read transaction. The models run outside it, except under a deadline.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from harkback.core.results import record_fields
from harkback.core.state import Core
from harkback.errors import ModelError
from harkback.indexes.text.passages import searched_text
from harkback.models.lazy import Lazy
from harkback.models.protocols import Reranker
from harkback.retrieval.candidates.accents import with_accents
from harkback.retrieval.candidates.source import OpenSource
from harkback.retrieval.pool import Candidates
from harkback.retrieval.query.embedder import QueryEmbedder
from harkback.retrieval.ranking import rerank
from harkback.retrieval.ranking.ranker import Ranker
from harkback.retrieval.request import LoadOptions, Request
from harkback.retrieval.results import Hit, Hits, RankedRecord, SearchResult
from harkback.retrieval.snippets import snippet
from harkback.storage import RecordRow, Space, Transaction, all_of
from harkback.storage.tables.ranking import neighbouring_versions
from harkback.storage.tables.records import load_versions
from harkback.storage.tables.vectors import read_embedder


class _StaleError(Exception):
    """Another process changed the embedder or erased records during the search."""


class Pipeline:
    """Runs recalls. A Store's takes candidates from its cache, and a hook's straight from SQL."""

    def __init__(
        self, core: Core, open_source: OpenSource, embedder: QueryEmbedder, reranker: Lazy[Reranker]
    ) -> None:
        self.core = core
        self.embedder = embedder
        self._open_source = open_source
        self._reranker = reranker

    def recall(self, request: Request, *, explain: bool) -> Hits:
        result = self.search(request, LoadOptions(request.k, explain=explain))
        return Hits((to_hit(ranked, result.request) for ranked in result.ranked), result.notes)

    def search(self, request: Request, load: LoadOptions) -> SearchResult:
        """Run every stage. A missing or failing model adds a note, and never raises."""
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
        notes = []
        embedding = None if request.mode == "keyword" else self.embedder.submit(request.query)
        with self._open_source(request) as (tx, space, source):
            request = source.respell(tx, space, request)
            if embedding:
                try:
                    vector, generation = self.embedder.wait(embedding)
                except ModelError as error:
                    request = replace(request, mode="keyword")
                    notes.append(f"Recall used keywords only. {error}")
                else:
                    if generation != read_embedder(tx).generation:
                        raise _StaleError
                    request = replace(request, vector=vector, generation=generation)

            candidates = with_accents(tx, source.gather(tx, space, request), request)
            notes += _notes(candidates, request)
            result = SearchResult(request, candidates.cues, candidates.statistics, notes)

            if candidates.eligible.any():
                ranker = Ranker(candidates, request, load.count, partial(load_versions, tx))
                result.ranked = _load(tx, space, ranker, request, load)
                if (row := candidates.pool.row_of_version.get(load.explain_version)) is not None:
                    result.explained = ranker.explain(row)
        if candidates.used_vector_index:
            self._maintain_vector_index(space, damaged=candidates.index_damage is not None)
        return result

    def _maintain_vector_index(self, space: Space, *, damaged: bool) -> None:
        if damaged:
            with self.core.reading() as (_, latest):
                if latest.epoch != space.epoch:  # Not damage: an erasure deleted the index.
                    raise _StaleError
        self.core.feeder.feed_in_background(damaged=damaged)


def _notes(candidates: Candidates, request: Request) -> Iterator[str]:
    """Yield the reasons why the result may be incomplete or slow."""
    yield from candidates.notes
    if candidates.pending and request.mode != "keyword":
        yield (
            f"Vectors are pending for {candidates.pending:,} of the chunks in scope, so only "
            "keywords can find those. `harkback optimize` embeds them."
        )
    if candidates.index_damage:
        yield f"{candidates.index_damage} Until then, recall is complete but slower."


def _load(
    tx: Transaction, space: Space, ranker: Ranker, request: Request, load: LoadOptions
) -> list[RankedRecord]:
    """Load the best candidates. SQL checks their visibility again, so a cache cannot leak one."""
    visible = all_of(request.scope.names(space), request.conditions(space))
    rows = load_versions(tx, [candidate.version for candidate, _ in ranker.best], visible)
    ranked = [
        RankedRecord(
            rows[candidate.version],
            score,
            ranker.span(candidate),
            candidate,
            ranker.explain(candidate.row) if load.explain else None,
        )
        for candidate, score in ranker.best
        if candidate.version in rows
    ]
    if load.neighbours:
        _add_neighbours(tx, space, ranked, request, load.neighbours)
    return ranked


def _add_neighbours(
    tx: Transaction, space: Space, ranked: list[RankedRecord], request: Request, reach: int
) -> None:
    """Give each message up to `reach` consecutive visible messages on either side."""
    hits = [hit.record.version for hit in ranked]
    versions = set(neighbouring_versions(tx, hits, (reach, reach), request.conditions(space)))
    at_place = {(r.session, r.position): r for r in load_versions(tx, versions).values()}

    def run(record: RecordRow, step: int) -> list[RecordRow]:
        rows: list[RecordRow] = []
        while len(rows) < reach and (
            row := at_place.get((record.session, record.position + step * (len(rows) + 1)))
        ):
            rows.append(row)
        return rows

    for hit in ranked:
        if hit.record.kind == "message":
            hit.before, hit.after = run(hit.record, -1), run(hit.record, 1)


def to_hit(ranked: RankedRecord, request: Request) -> Hit:
    return Hit(
        **record_fields(ranked.record),
        score=ranked.score,
        snippet=snippet(searched_text(ranked.record), ranked.chunk, request.terms),
        explanation=ranked.explanation,
    )
