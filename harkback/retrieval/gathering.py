"""Gather a pool and its raw scores: the whole of a cached scope, or candidates from a large one."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from harkback.indexes import bm25, keyword_index
from harkback.indexes.bm25 import Floats, Matches, Statistics
from harkback.indexes.lance_table import VectorIndexError
from harkback.indexes.vector_index import VectorIndex
from harkback.indexes.vector_scan import scan
from harkback.retrieval.cues import Cues, named_authors, reach
from harkback.retrieval.dates import find_periods
from harkback.retrieval.pool import Pool
from harkback.retrieval.request import Request
from harkback.retrieval.scope_cache import Summary
from harkback.storage.database import Transaction
from harkback.storage.ranking_rows import neighbouring_versions
from harkback.storage.records import select_versions
from harkback.storage.selection import Filters, all_of
from harkback.storage.spaces import Space
from harkback.storage.vectors import count_pending

CANDIDATES = 100
_CANDIDATES_PER_CUE = 40
# Only the best candidates have enough credit to give for their neighbours to matter.
_CANDIDATES_WITH_NEIGHBOURS = 30
_MAX_CUED_PERIODS = 3


@dataclass(frozen=True)
class Gathered:
    pool: Pool
    eligible: NDArray[np.bool_]
    """For each record: it is visible, and it passes the filters."""
    matches: Matches
    """In the chunks of eligible records only."""
    statistics: Statistics
    cosines: Floats | None
    """For each chunk. None if the query, or everything in the pool, has no vector."""
    background: Floats
    """The cosines of the whole scope, or of a fixed sample of it."""
    cues: Cues
    pending: int
    index_damage: str | None = None


def gather_scope(tx: Transaction, space: Space, pool: Pool, request: Request) -> Gathered:
    records, chunks = pool.records, pool.chunks
    eligible = visible = records["current"] & (records["expires_at"] > request.scope.moment(space))
    if conditions := request.filters.conditions().values():
        passing = select_versions(tx, all_of(request.scope.visible(space, leads=True), *conditions))
        eligible = visible & np.isin(records["version"], passing)
    visible_chunks = visible[chunks["record"]]
    matches = pool.postings.matches(request.terms).among(visible_chunks)
    lengths = chunks["terms"][visible_chunks]
    statistics = Statistics(
        len(lengths),
        float(lengths.sum()) / max(len(lengths), 1),
        np.bincount(matches.terms, minlength=len(request.terms)),
    )
    if conditions:
        matches = matches.among(eligible[chunks["record"]])
    cosines = _cosines(pool.vectors, request)
    background = np.empty(0) if cosines is None else cosines[visible_chunks & chunks["embedded"]]
    pending = np.count_nonzero(eligible[chunks["record"][list(pool.pending.values())]])
    cues = _cues(request, [author for author in pool.authors if author])
    return Gathered(pool, eligible, matches, statistics, cosines, background, cues, int(pending))


def gather_candidates(
    tx: Transaction, space: Space, summary: Summary, index: VectorIndex, request: Request
) -> Gathered:
    statistics = keyword_index.space_statistics(tx, space, request.terms)
    cues = _cues(request, sorted(summary.authors))
    lists, damage = [], None
    for filters, limit in _searches(request, cues):
        conditions = filters.conditions().values()
        if request.mode != "vector":
            where = all_of(request.scope.visible(space), *conditions)
            lists.append(
                keyword_index.best_matches(tx, space, request.terms, statistics, where, limit)
            )
        if request.vector is not None:
            try:
                lists.append(
                    index.nearest(tx, space, request.vector, request.scope, filters, limit)
                )
            except VectorIndexError as error:
                damage = str(error)
                where = all_of(request.scope.visible(space, leads=True), *conditions)
                lists.append(scan(tx, request.vector, where, limit))
    wanted = all_of(request.scope.visible(space), *request.filters.conditions().values())
    versions = [version for found in lists for version in found]
    if request.ranking.neighbours:
        best = {version for found in lists for version in found[:_CANDIDATES_WITH_NEIGHBOURS]}
        versions += neighbouring_versions(tx, best, wanted)
    pool = Pool(request.terms)
    pool.add(tx, versions, with_vectors=request.vector is not None)
    cosines = _cosines(pool.vectors, request)
    background = _cosines(summary.sample, request) if len(summary.sample) else None
    if background is None:
        background = np.empty(0) if cosines is None else cosines[pool.chunks["embedded"]]
    return Gathered(
        pool,
        np.ones(len(pool.records), bool),
        pool.postings.matches(request.terms),
        statistics,
        cosines,
        background,
        cues,
        count_pending(tx, space, wanted),
        damage,
    )


def _cosines(vectors: NDArray[np.float32] | None, request: Request) -> bm25.Floats | None:
    return None if vectors is None or request.vector is None else vectors @ request.vector


def _cues(request: Request, authors: list[str]) -> Cues:
    return Cues(
        named_authors(request.query, authors) if request.ranking.authors else (),
        find_periods(request.query, request.now) if request.ranking.dates else (),
    )


def _searches(request: Request, cues: Cues) -> list[tuple[Filters, int]]:
    """The caller's own filters, then the same narrowed by each cue."""
    filters = request.filters
    narrowed = []
    if authors := tuple(a for a in cues.authors if not filters.author or a in filters.author):
        narrowed.append(replace(filters, author=authors))
    for period in cues.periods[:_MAX_CUED_PERIODS]:
        since, until = reach(period)
        since = since if filters.since is None else max(since, filters.since)
        until = until if filters.until is None else min(until, filters.until)
        narrowed.append(replace(filters, since=since, until=until))
    return [(filters, max(CANDIDATES, 2 * request.k))] + [
        (f, _CANDIDATES_PER_CUE) for f in narrowed
    ]
