"""The first stage of recall: gather a pool, rank it, and load the best from SQL."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from harkback.indexes.bm25 import idf
from harkback.indexes.vector_feeder import VectorFeeder
from harkback.indexes.vector_index import VectorIndex
from harkback.retrieval.explanation import Explanation
from harkback.retrieval.gathering import Gathered, gather_candidates, gather_scope
from harkback.retrieval.pool import NO_ROW, Pool
from harkback.retrieval.ranked import Ranked
from harkback.retrieval.repeats import Candidate
from harkback.retrieval.request import Request
from harkback.retrieval.scope_cache import ScopeCache
from harkback.storage.database import Database, Transaction
from harkback.storage.records import RecordRow, load_versions
from harkback.storage.spaces import Space, read_space
from harkback.storage.vectors import read_embedder


class EmbedderChangedError(Exception):
    """Another process changed the embedder after the query was embedded."""


@dataclass(frozen=True)
class Needs:
    """What the caller wants beyond the records, as each costs time."""

    count: int
    neighbours: bool = False
    explain: bool = False
    explain_version: int | None = None


@dataclass(slots=True)
class Found:
    """A ranked record. It holds nothing that a later write could change."""

    record: RecordRow
    score: float
    chunk: tuple[int, int]
    candidate: Candidate
    before: RecordRow | None
    after: RecordRow | None
    explanation: Explanation | None


@dataclass
class Answer:
    found: list[Found]
    notes: list[str]
    term_weights: dict[str, float]
    """The IDF of each of the query's terms."""
    scope_chunks: int
    request: Request
    """As it was run: with its vector, or changed to keywords for want of one."""
    asked_for: Explanation | None = None


class Retriever:
    def __init__(self, database: Database, space: str, *, always_large: bool) -> None:
        self._database = database
        self._space = space
        self._cache = ScopeCache(hold_pools=not always_large)
        self._index = VectorIndex(database.path.parent)
        self.feeder = VectorFeeder(database, space)

    def search(self, request: Request, needs: Needs) -> Answer:
        with self._gathered(request) as (tx, space, gathered):
            weights = dict(zip(request.terms, idf(gathered.statistics).tolist(), strict=True))
            answer = Answer(
                [],
                _notes(gathered, request),
                weights,
                gathered.statistics.documents,
                request,
            )
            if gathered.eligible.any():
                ranked = Ranked(gathered, request, needs.count)
                answer.found = _load(tx, space, gathered, ranked, request, needs)
                if (
                    row := gathered.pool.row_of_version.get(needs.explain_version or 0)
                ) is not None:
                    answer.asked_for = ranked.explain(row)
            return answer

    def close(self) -> None:
        self.feeder.close()
        self._index.close()
        self._cache.clear()

    @contextmanager
    def _gathered(self, request: Request) -> Iterator[tuple[Transaction, Space, Gathered]]:
        entry = self._cache.entry(request.scope)
        with ExitStack() as holding_entry:
            holding_entry.enter_context(entry.lock)
            with self._database.read() as tx:
                space = read_space(tx, self._space)
                if (
                    request.vector is not None
                    and read_embedder(tx).generation != request.generation
                ):
                    raise EmbedderChangedError
                size_before = entry.nbytes
                content = entry.caught_up(tx, space)
                if entry.nbytes != size_before:
                    self._cache.trim()
                if isinstance(content, Pool):
                    yield tx, space, gather_scope(tx, space, content, request)
                    return
                holding_entry.close()  # Candidates are this call's own, so others need not wait.
                gathered = gather_candidates(tx, space, content, self._index, request)
                yield tx, space, gathered
        if request.vector is not None:
            self.feeder.feed_in_background(damaged=gathered.index_damage is not None)


def _load(
    tx: Transaction,
    space: Space,
    gathered: Gathered,
    ranked: Ranked,
    request: Request,
    needs: Needs,
) -> list[Found]:
    """SQL has the last word on what is visible."""
    records, chunks = gathered.pool.records, gathered.pool.chunks
    version_of = records["version"].item

    def beside(row: int, side: str) -> int | None:
        other = records[side].item(row) if needs.neighbours else NO_ROW
        return version_of(other) if other != NO_ROW and gathered.eligible[other] else None

    versions = [
        (
            version_of(candidate.row),
            beside(candidate.row, "previous"),
            beside(candidate.row, "next"),
        )
        for candidate, _ in ranked.best
    ]
    wanted = {version for trio in versions for version in trio if version}
    loaded = load_versions(tx, wanted, request.scope.visible(space))
    return [
        Found(
            loaded[own],
            score,
            (chunks["start"].item(candidate.chunk), chunks["stop"].item(candidate.chunk)),
            candidate,
            loaded.get(before or 0),
            loaded.get(after or 0),
            ranked.explain(candidate.row) if needs.explain else None,
        )
        for (candidate, score), (own, before, after) in zip(ranked.best, versions, strict=True)
        if own in loaded
    ]


def _notes(gathered: Gathered, request: Request) -> list[str]:
    notes = []
    if gathered.pending and request.mode != "keyword":
        notes.append(
            f"Vectors are pending for {gathered.pending:,} of the chunks in scope, so only "
            "keywords can find those. `harkback optimize` embeds them."
        )
    if gathered.index_damage:
        notes.append(f"{gathered.index_damage} Until then, recall is complete but slower.")
    return notes
