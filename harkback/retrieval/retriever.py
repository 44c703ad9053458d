"""The first stage of recall: gather a pool, rank it, and load the best from SQL."""

from collections.abc import Sequence
from dataclasses import dataclass

from harkback.indexes.vector_feeder import VectorFeeder
from harkback.indexes.vector_index import VectorIndex
from harkback.retrieval.cues import Cues
from harkback.retrieval.explanation import Explanation
from harkback.retrieval.gathered import Gathered
from harkback.retrieval.large_scope import LargeScope
from harkback.retrieval.ranked import Ranked
from harkback.retrieval.repeats import Candidate
from harkback.retrieval.request import Request
from harkback.retrieval.scope_cache import ScopeCache
from harkback.storage.database import Database, Transaction
from harkback.storage.ranking_rows import neighbouring_versions
from harkback.storage.records import RecordRow, load_versions
from harkback.storage.selection import all_of
from harkback.storage.spaces import Space, read_space
from harkback.storage.vectors import read_embedder


class EmbedderChangedError(Exception):
    """Another process changed the embedder after the query was embedded."""


@dataclass(frozen=True)
class Needs:
    """What the caller wants beyond the records, as each costs time."""

    count: int
    neighbours: int = 0
    """How many messages to load on each side of a hit."""
    explain: bool = False
    explain_version: int | None = None


@dataclass(slots=True)
class Found:
    """A ranked record. It holds nothing that a later write could change."""

    record: RecordRow
    score: float
    chunk: tuple[int, int]
    candidate: Candidate
    explanation: Explanation | None
    before: Sequence[RecordRow] = ()
    """This and `after` are unbroken runs, nearest first."""
    after: Sequence[RecordRow] = ()


@dataclass
class Answer:
    found: list[Found]
    notes: list[str]
    term_weights: dict[str, float]
    """The IDF of each of the query's terms."""
    scope_chunks: int
    cues: Cues
    request: Request
    """As it was run: with its vector, or changed to keywords for want of one."""
    asked_for: Explanation | None = None


class Retriever:
    def __init__(
        self, database: Database, space: str, feeder: VectorFeeder, *, always_large: bool
    ) -> None:
        self._database = database
        self._space = space
        self._index = VectorIndex(database, always=always_large)
        self._cache = ScopeCache(self._index)
        self._feeder = feeder

    def search(self, request: Request, needs: Needs) -> Answer:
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
    tx: Transaction, space: Space, gathered: Gathered, request: Request, needs: Needs
) -> Answer:
    """Rank a pool, whatever gathered it, and load the best of it."""
    statistics = gathered.statistics
    weights = dict(zip(request.terms, statistics.idf.tolist(), strict=True))
    notes = _notes(gathered, request)
    answer = Answer([], notes, weights, statistics.documents, gathered.cues, request)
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
    gathered: Gathered,
    ranked: Ranked,
    request: Request,
    explain: bool,
) -> list[Found]:
    """SQL has the last word on what is visible."""
    start, stop = gathered.pool.chunks["start"].item, gathered.pool.chunks["stop"].item
    versions = [candidate.version for candidate, _ in ranked.best]
    loaded = load_versions(
        tx, versions, all_of(request.scope.names(space), request.conditions(space))
    )
    return [
        Found(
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
    tx: Transaction, space: Space, found: list[Found], request: Request, reach: int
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
