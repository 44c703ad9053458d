"""The source for a small scope, which is held in memory whole and searched exactly."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Statistics
from harkback.indexes.keyword.vocabulary import Vocabulary
from harkback.indexes.vector.cosine import cosines
from harkback.retrieval.candidates.filter_masks import FilterMasks
from harkback.retrieval.candidates.loaded_pool import LoadedPool
from harkback.retrieval.candidates.picking import passing
from harkback.retrieval.pool import SAMPLED_CHUNKS, Candidates, Mean, mean_sample, mean_vector
from harkback.retrieval.query.cues import named_authors, read_cues
from harkback.retrieval.query.spelling import respelled
from harkback.retrieval.request import Request
from harkback.storage import Scope, Space, Sql, Transaction, all_of
from harkback.storage.tables.chunks import size_of
from harkback.storage.tables.deletion import erased_since
from harkback.storage.tables.ranking import embedded_since
from harkback.storage.tables.records import select_versions

# Hysteresis: a scope may grow this far past the limit before it changes to the indexed source.
_SLACK = 1.2


class InMemorySource:
    def __init__(self, tx: Transaction, space: Space, scope: Scope, max_chunks: int) -> None:
        self._scope = scope
        self._max_chunks = round(max_chunks * _SLACK)
        self._filters = FilterMasks(in_scope := scope.contains(space, leads=True))
        self._pool = LoadedPool()
        self._mean: tuple[int, Mean] | None = None
        self._pool.add(tx, select_versions(tx, all_of(in_scope, scope.current())))

    @property
    def nbytes(self) -> int:
        return self._pool.nbytes + self._filters.nbytes

    def catch_up(self, tx: Transaction, space: Space, changed: Sql, since: int) -> bool:
        """Apply changes. Return False if it should be reloaded: too large, or mostly superseded."""
        pool, self._mean = self._pool, None
        current, room = all_of(changed, self._scope.current()), self._max_chunks - len(pool.chunks)
        if size_of(tx, current, max(room, 0) + 1) > room:
            return False
        pool.erase((erased := erased_since(tx, space, since)).tolist())
        self._filters.fields.erase(erased)
        pool.retire(select_versions(tx, changed))
        pool.add(tx, select_versions(tx, current))
        if pool.pending:
            pool.receive_vectors(tx, embedded_since(tx, space, since).tolist())
        retired = np.count_nonzero(~pool.records["current"])
        return bool(retired <= max(1000, len(pool.records) // 2))

    def respell(self, tx: Transaction, space: Space, request: Request) -> Request:
        pool = self._pool

        def has(term: str) -> bool:
            rows = pool.chunks["record"][pool.postings.documents(term)]
            return bool(len(rows) and self._visible(space)[rows].any())

        def is_author(word: str) -> bool:
            has_records = partial(self._has_records, self._visible(space))
            return bool(named_authors(word, filter(None, pool.authors), has_records))

        return respelled(request, Vocabulary(has, pool.postings.starting_with, is_author))

    def gather(self, tx: Transaction, space: Space, request: Request) -> Candidates:
        pool, records, chunks = self._pool, self._pool.records, self._pool.chunks
        eligible = visible = self._visible(space)
        visible_chunks = eligible[chunks["record"]]
        matches = pool.postings.matches(request.terms).among(visible_chunks)
        lengths = chunks["terms"][visible_chunks]
        statistics = Statistics(
            len(lengths),
            float(lengths.sum()) / max(len(lengths), 1),
            np.bincount(matches.terms, minlength=len(request.terms)),
        )
        filtered = self._filters.passing(tx, request.filters, records["version"], records["at"])
        if filtered is not None:
            eligible = visible & filtered
        if conditions := request.extra_conditions:
            eligible = eligible & passing(tx, conditions, records["version"])
        if eligible is not visible:
            matches = matches.among(eligible[chunks["record"]])
        places = np.arange(len(chunks)) - records["first_chunk"][chunks["record"]]
        scores, sampled = None, visible_chunks & chunks["embedded"] & (places < SAMPLED_CHUNKS)
        if pool.vectors is not None and request.vector is not None:
            scores = cosines(pool.vectors, request.vector)
        return Candidates(
            pool.for_ranking(),
            eligible,
            matches,
            statistics,
            scores,
            np.empty(0) if scores is None else scores[sampled],
            Mean() if scores is None else self._mean_of(sampled, request),
            read_cues(request, filter(None, pool.authors), partial(self._has_records, visible)),
            lambda rows: [pool.chunk_terms[row] for row in rows],
            int(np.count_nonzero(eligible[chunks["record"][chunks["pending"]]])),
        )

    def _mean_of(self, sampled: NDArray[np.bool_], request: Request) -> Mean:
        # Between two changes records only expire, so their number tells whether any did.
        count = int(np.count_nonzero(sampled))
        if self._mean is None or self._mean[0] != count:
            assert self._pool.vectors is not None
            sample = self._pool.vectors[mean_sample(sampled)]
            vector = mean_vector(sample.sum(axis=0), len(sample), request)
            products = cosines(self._pool.vectors, vector)
            self._mean = count, Mean(vector, products, float(vector @ vector))
        return self._mean[1]

    def _visible(self, space: Space) -> NDArray[np.bool_]:
        records = self._pool.records
        unexpired = records["expires_at"] > self._scope.moment(space)
        visible: NDArray[np.bool_] = unexpired & records["current"]
        return visible

    def _has_records(self, visible: NDArray[np.bool_], author: str) -> bool:
        return bool((visible & (self._pool.records["author"] == self._pool.authors[author])).any())
