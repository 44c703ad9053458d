"""The first stage of recall: gather a pool, rank it, and load the best from SQL."""

import os
from dataclasses import replace

from harkback.core import validation
from harkback.core.embedding import Centres
from harkback.core.results import record_fields
from harkback.core.state import Core
from harkback.errors import InvalidInputError, ModelError
from harkback.indexes.text.searched_text import searched_text
from harkback.indexes.vector.feeder import VectorFeeder
from harkback.indexes.vector.index import VectorIndex
from harkback.models.lazy import Lazy
from harkback.models.loading import load_reranker
from harkback.models.protocols import Reranker
from harkback.models.spec import DEFAULT_RERANKER, ModelSpec
from harkback.retrieval.candidates.cache import ScopeCache
from harkback.retrieval.candidates.indexed import LargeScope
from harkback.retrieval.candidates.source import Candidates
from harkback.retrieval.ranking import rerank as reranking
from harkback.retrieval.ranking.ranker import Ranked
from harkback.retrieval.request import Request
from harkback.retrieval.results import Hit, Hits, LoadOptions, RankedRecord, SearchResult
from harkback.retrieval.snippets import snippet
from harkback.storage.database import Database, Transaction
from harkback.storage.selection import all_of
from harkback.storage.tables.ranking import neighbouring_versions
from harkback.storage.tables.records import RecordRow, load_versions
from harkback.storage.tables.spaces import Space, read_space
from harkback.storage.tables.vectors import read_embedder


class EmbedderChangedError(Exception):
    """Another process changed the embedder after the query was embedded."""


class Retriever:
    def __init__(
        self, database: Database, space: str, feeder: VectorFeeder, *, always_large: bool
    ) -> None:
        self._database = database
        self._space = space
        self._index = VectorIndex(database, always=always_large)
        self._cache = ScopeCache(self._index)
        self._feeder = feeder

    def search(self, request: Request, needs: LoadOptions) -> SearchResult:
        with self._cache.holding(request.scope) as entry, self._database.read() as tx:
            space = read_space(tx, self._space)
            if request.vector is not None and read_embedder(tx).generation != request.generation:
                raise EmbedderChangedError
            scope = entry.caught_up(tx, space)
            gathered = scope.gather(tx, space, request)
            answer = answer_from(tx, space, gathered, request, needs)
        if gathered.index_damage and self._epoch() != space.epoch:
            return self.search(request, needs)  # An erasure deleted the index, as it should.
        if isinstance(scope, LargeScope) and request.vector is not None:
            self._feeder.feed_in_background(damaged=gathered.index_damage is not None)
        return answer

    def close(self) -> None:
        self._index.close()
        self._cache.clear()

    def _epoch(self) -> int:
        with self._database.read() as tx:
            return read_space(tx, self._space).epoch


def answer_from(
    tx: Transaction, space: Space, gathered: Candidates, request: Request, needs: LoadOptions
) -> SearchResult:
    """Rank a pool, whatever gathered it, and load the best of it."""
    statistics = gathered.statistics
    weights = dict(zip(request.terms, statistics.idf.tolist(), strict=True))
    notes = _notes(gathered, request)
    answer = SearchResult([], notes, weights, statistics.documents, gathered.cues, request)
    if gathered.eligible.any():
        ranked = Ranked(gathered, request, needs.count)
        answer.found = _load(tx, space, gathered, ranked, request, needs.explain)
        if needs.neighbours:
            _add_neighbours(tx, space, answer.found, request, needs.neighbours)
        if (row := gathered.pool.row_of_version.get(needs.explain_version or 0)) is not None:
            answer.asked_for = ranked.explain(row)
    return answer


def _load(
    tx: Transaction,
    space: Space,
    gathered: Candidates,
    ranked: Ranked,
    request: Request,
    explain: bool,
) -> list[RankedRecord]:
    """SQL has the last word on what is visible."""
    start, stop = gathered.pool.chunks["start"].item, gathered.pool.chunks["stop"].item
    versions = [candidate.version for candidate, _ in ranked.best]
    loaded = load_versions(
        tx, versions, all_of(request.scope.names(space), request.conditions(space))
    )
    return [
        RankedRecord(
            loaded[candidate.version],
            score,
            (start(candidate.chunk), stop(candidate.chunk)),
            candidate,
            ranked.explain(candidate.row) if explain else None,
        )
        for candidate, score in ranked.best
        if candidate.version in loaded
    ]


def _add_neighbours(
    tx: Transaction, space: Space, found: list[RankedRecord], request: Request, reach: int
) -> None:
    hits = [hit.record.version for hit in found]
    versions = set(neighbouring_versions(tx, hits, (reach, reach), request.conditions(space)))
    at_place = {(r.session, r.position): r for r in load_versions(tx, versions, all_of()).values()}

    def run(record: RecordRow, step: int) -> list[RecordRow]:
        rows: list[RecordRow] = []
        while len(rows) < reach and (
            row := at_place.get((record.session, record.position + step * (len(rows) + 1)))
        ):
            rows.append(row)
        return rows

    for hit in found:
        if hit.record.kind == "message":
            hit.before, hit.after = run(hit.record, -1), run(hit.record, 1)


def _notes(gathered: Candidates, request: Request) -> list[str]:
    notes = []
    if gathered.pending and request.mode != "keyword":
        notes.append(
            f"Vectors are pending for {gathered.pending:,} of the chunks in scope, so only "
            "keywords can find those. `harkback optimize` embeds them."
        )
    if gathered.index_damage:
        notes.append(f"{gathered.index_damage} Until then, recall is complete but slower.")
    return notes


def reranker_choice(given: Reranker | str | os.PathLike[str] | None) -> Lazy[Reranker]:
    if given is None or isinstance(given, str | os.PathLike):
        spec = ModelSpec.parse(DEFAULT_RERANKER if given is None else given)
        return Lazy(lambda: load_reranker(spec))
    if not hasattr(given, "score"):
        raise InvalidInputError(
            f"reranker is {validation.shown(given)}. "
            "Pass a model's name, or an object with score(query, passages)."
        )
    return Lazy(lambda: given)


class Recaller:
    def __init__(self, core: Core, reranker: Lazy[Reranker], *, always_large: bool) -> None:
        self.embedding = core.embedding
        self._reranker = reranker
        self.retriever = Retriever(
            core.database, core.space, core.feeder, always_large=always_large
        )

    def recall(self, request: Request, *, rerank: bool, explain: bool) -> Hits:
        answer = self.answer(request, LoadOptions(request.k, explain=explain), rerank=rerank)
        return Hits((to_hit(found, request) for found in answer.found), answer.notes)

    def answer(self, request: Request, needs: LoadOptions, *, rerank: bool) -> SearchResult:
        if not rerank:
            return self._first_stage(request, needs)
        deeper = replace(
            needs, count=max(needs.count, reranking.DEPTH), neighbours=needs.neighbours or 1
        )
        answer = self._first_stage(request, deeper)
        try:
            if answer.found:
                answer.found = reranking.rerank(answer.found, request, self._reranker.get())
        except ModelError as error:
            answer.notes.append(f"The hits are not reranked. {error}")
        del answer.found[needs.count :]
        return answer

    def centres(self, generation: int) -> Centres:
        return self.embedding.centres(generation)

    def _first_stage(self, request: Request, needs: LoadOptions) -> SearchResult:
        while request.mode != "keyword":
            try:
                vector, generation = self.embedding.embed_query(request.query)
            except ModelError as error:
                answer = self.retriever.search(replace(request, mode="keyword"), needs)
                answer.notes.insert(0, f"Recall used keywords only. {error}")
                return answer
            try:
                return self.retriever.search(
                    replace(request, vector=vector, generation=generation), needs
                )
            except EmbedderChangedError:
                self.embedding.look_again()
        return self.retriever.search(request, needs)


def to_hit(found: RankedRecord, request: Request) -> Hit:
    return Hit(
        **record_fields(found.record),
        score=found.score,
        snippet=snippet(searched_text(found.record), found.chunk, request.terms),
        explanation=found.explanation,
    )
