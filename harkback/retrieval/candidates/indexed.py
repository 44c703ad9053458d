"""The source for a large scope: the best matches in each index, and their neighbours."""

import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from harkback.core.filters import Filters
from harkback.indexes.keyword.bm25 import Statistics
from harkback.indexes.keyword.vocabulary import Vocabulary
from harkback.indexes.vector.index import VectorIndex
from harkback.indexes.vector.tables import VectorIndexError
from harkback.retrieval.candidates.accents import MAX_SEARCHED_CHUNKS
from harkback.retrieval.candidates.chunk_table import ChunkTable
from harkback.retrieval.candidates.filter_masks import FilterMasks
from harkback.retrieval.candidates.keyword import KeywordSearch, PostingCache
from harkback.retrieval.candidates.vector import RecentVectors, Sample, VectorSearch
from harkback.retrieval.pool import Candidates, Pool
from harkback.retrieval.query.accents import accent_conditions
from harkback.retrieval.query.cues import (
    MAX_SEARCHED_PERIODS,
    Cues,
    named_authors,
    reach,
    read_cues,
    span,
)
from harkback.retrieval.query.identifiers import MAX_EXACT_MATCHES, exact_term_groups
from harkback.retrieval.query.spelling import respelled
from harkback.retrieval.ranking.neighbours import CREDIT_REACH
from harkback.retrieval.request import Request
from harkback.storage import Scope, Space, Sql, Transaction
from harkback.storage.tables.chunks import load_chunks
from harkback.storage.tables.ranking import embedded_since, neighbouring_versions, passing_versions
from harkback.storage.tables.vectors import read_index_state

CANDIDATES = 50
_CANDIDATES_PER_CUE = 15
# Only the best of each list score high enough to lift their neighbours.
_CANDIDATES_WITH_NEIGHBOURS = 10
# If a cue matches few chunks, all are scanned. Otherwise the index's nearest are filtered by it.
_MAX_SCANNED_FOR_CUE = 1000
_NEAREST_FOR_CUES = 400
_MIN_COPIES = 10
# Memories get candidates of their own, as a cue does, so that messages cannot drown them.
_MEMORIES = Filters({"kind": ("memory",)})

Mask = NDArray[np.bool_]


class IndexedSource:
    def __init__(self, tx: Transaction, space: Space, scope: Scope, index: VectorIndex) -> None:
        self._index = index
        self._table = ChunkTable(scope)
        self._table.read(tx, space, in_scope := scope.contains(space, leads=True))
        self._postings = PostingCache(self._table)
        self._filters = FilterMasks(in_scope)
        self._recent = RecentVectors(0)
        self._sample = Sample()

    @property
    def nbytes(self) -> int:
        parts = (self._table, self._postings, self._filters, self._recent, self._sample.vectors)
        return sum(part.nbytes for part in parts)

    def catch_up(self, tx: Transaction, space: Space, changed: Sql, since: int) -> bool:
        table = self._table
        table.read(tx, space, changed)
        self._postings.catch_up(tx)
        embedded = table.rows_of(embedded_since(tx, space, since))
        table.pending.rows[embedded[embedded >= 0]] = False
        return True

    def respell(self, tx: Transaction, space: Space, request: Request) -> Request:
        visible, total_length = self._table.visible(request.scope.moment(space))

        def has(term: str) -> bool:
            search = self._keyword_search(tx, space, request, [term], visible, total_length)
            return bool(search.statistics.frequencies[0])

        def is_author(word: str) -> bool:
            has_records = functools.partial(self._has_records, tx, visible)
            return bool(named_authors(word, self._table.authors, has_records))

        starting_with = functools.partial(self._postings.starting_with, tx, space, request.scope)
        return respelled(request, Vocabulary(has, starting_with, is_author))

    def gather(self, tx: Transaction, space: Space, request: Request) -> Candidates:
        table = self._table
        visible, total_length = table.visible(request.scope.moment(space))
        eligible = self._passing(tx, request.filters, visible)
        cues = read_cues(request, table.authors, functools.partial(self._has_records, tx, visible))
        cued = [m for each in _as_filters(cues) if (m := self._passing(tx, each, eligible)).any()]
        if request.ranking.fitted:
            memories = self._passing(tx, _MEMORIES, eligible)
            cued += [memories] if memories.any() else []
        builder, damage = _PoolBuilder(tx, space, request), None
        with ThreadPoolExecutor(1, "harkback-search") as executor:
            if search := self._vector_search(tx, space, request, visible):
                wide = any(np.count_nonzero(mask) > _MAX_SCANNED_FOR_CUE for mask in cued)
                search.begin(executor, eligible, _limit(request), _NEAREST_FOR_CUES if wide else 0)
            keywords = self._keyword_search(
                tx, space, request, request.terms, visible, total_length
            )
            if request.mode != "vector":
                builder.add(_by_keyword(keywords, request, eligible, cued))
                builder.add(_by_accents(tx, keywords, request, eligible))
            if cues.is_author_or_date_only:
                builder.add([table.versions.rows[m][-CANDIDATES:].tolist() for m in cued])
            if search:
                try:
                    builder.add(_by_vector(search, request, eligible, cued))
                except VectorIndexError as error:
                    damage, search.ask_index = str(error), None
                    builder.add(_by_vector(search, request, eligible, cued))
        pool = builder.pool
        return Candidates(
            pool,
            np.ones(len(pool.records), bool),
            keywords.matches(table.rows_of(pool.chunks["key"])),
            keywords.statistics,
            pool.cosines(request.vector),
            self._sample.cosines(request.vector),
            pool.mean(self._sample.vectors, request),
            cues,
            lambda rows: [
                each.terms for each in load_chunks(tx, pool.chunks["key"][rows].tolist())
            ],
            int(np.count_nonzero(table.pending.rows & eligible)),
            used_vector_index=request.vector is not None,
            index_damage=damage,
        )

    def _passing(self, tx: Transaction, filters: Filters, among: Mask) -> Mask:
        versions, times = self._table.versions.rows, self._table.times.rows
        passing = self._filters.passing(tx, filters, versions, times)
        return among if passing is None else passing & among

    def _has_records(self, tx: Transaction, visible: Mask, author: str) -> bool:
        return bool(self._passing(tx, Filters({"author": (author,)}), visible).any())

    def _keyword_search(
        self,
        tx: Transaction,
        space: Space,
        request: Request,
        terms: list[str],
        visible: Mask,
        total_length: int,
    ) -> KeywordSearch:
        count = int(np.count_nonzero(visible))
        mean_length = total_length / max(count, 1)
        postings = self._postings.postings(tx, space, terms, mean_length)
        frequencies = [
            len(each.rows) if count == len(visible) else np.count_nonzero(visible.take(each.rows))
            for each in postings
        ]
        statistics = Statistics(count, mean_length, np.array(frequencies, int))
        return KeywordSearch(self._table, postings, statistics, _max_copies(request))

    def _vector_search(
        self, tx: Transaction, space: Space, request: Request, visible: Mask
    ) -> VectorSearch | None:
        if (query := request.vector) is None:
            return None
        self._sample.refresh(tx, self._table, visible)
        state = read_index_state(tx, space)
        # Detached while it is updated, so that an interruption cannot leave it half done.
        recent, self._recent = self._recent, RecentVectors(state.watermark)
        if recent.watermark != state.watermark:
            recent = RecentVectors(state.watermark)
        ask = None
        if self._index.is_worth_using(len(self._table)):
            recent.catch_up(tx, space, self._table)
            ask = functools.partial(self._index.nearest, space, state, query)
        self._recent = recent
        return VectorSearch(tx, self._table, query, ask, state.size, recent, _max_copies(request))


def _as_filters(cues: Cues) -> list[Filters]:
    """Turn cues into filters: each cue alone, and the author within each period."""
    authors = tuple(cues.authors)
    filters = [Filters({"author": authors})] if authors else []
    for period in cues.periods[:MAX_SEARCHED_PERIODS]:
        (start, stop), (since, until) = span(period), reach(period)
        filters += [
            Filters({"author": authors, "since": start, "until": stop}),
            Filters({"since": since, "until": until}),
        ]
    return filters


def _max_copies(request: Request) -> int:
    return max(request.k, _MIN_COPIES) if request.ranking.repeats else _limit(request)


def _limit(request: Request) -> int:
    return max(CANDIDATES, 2 * request.k)


def _by_keyword(
    search: KeywordSearch, request: Request, eligible: Mask, cued: list[Mask]
) -> list[list[int]]:
    scores = search.scores()
    return [
        search.best(scores, eligible, _limit(request)),
        *(search.best(scores, mask, _CANDIDATES_PER_CUE) for mask in cued),
        *(
            search.holders(terms, eligible, MAX_EXACT_MATCHES + 1)
            for terms in exact_term_groups(request)
        ),
    ]


def _by_accents(
    tx: Transaction, search: KeywordSearch, request: Request, eligible: Mask
) -> list[list[int]]:
    lists = []
    for place, condition in accent_conditions(request).items():
        holders = np.array(search.holders([place], eligible, MAX_SEARCHED_CHUNKS), np.int64)
        # A common word shows in the newest few, and the keyword leg then finds the rest.
        found = passing_versions(tx, condition, holders[-CANDIDATES:])
        if len(found) < 2 and len(holders) > CANDIDATES:
            found = passing_versions(tx, condition, holders)
        lists.append(sorted(found.tolist(), reverse=True)[:CANDIDATES])
    return lists


def _by_vector(
    search: VectorSearch, request: Request, eligible: Mask, cued: list[Mask]
) -> list[list[int]]:
    lists = []
    for mask in cued:
        if np.count_nonzero(mask) <= _MAX_SCANNED_FOR_CUE:
            lists.append(search.scan(mask, _CANDIDATES_PER_CUE))
        else:
            lists += search.among_nearest(_NEAREST_FOR_CUES, mask, _CANDIDATES_PER_CUE)
    return lists + search.best(eligible, _limit(request))


class _PoolBuilder:
    def __init__(self, tx: Transaction, space: Space, request: Request) -> None:
        self._tx = tx
        self._wanted = request.conditions(space) if request.ranking.neighbours else None
        self.pool = Pool(with_terms=False, with_vectors=request.vector is not None)

    def add(self, lists: list[list[int]]) -> None:
        if not (versions := {version for found in lists for version in found}):
            return
        if self._wanted:
            best = {version for found in lists for version in found[:_CANDIDATES_WITH_NEIGHBOURS]}
            versions.update(neighbouring_versions(self._tx, best, CREDIT_REACH, self._wanted))
        self.pool.add(self._tx, versions - self.pool.row_of_version.keys())
