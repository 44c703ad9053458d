"""Choose the records that the fitted stage orders."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.indexes.vector.cosine import centred_cosines, products
from harkback.retrieval.networks import default_centre
from harkback.retrieval.ranking import fusion
from harkback.retrieval.ranking.first_stage import FirstStage

SIZE = 100
# However many messages match better, the best few memories get a place.
_MEMORIES = 10
# In standard deviations of match. One of those is about a tenth of a centred cosine.
_MACHINE_HANDICAP = 4.0
_QUESTION_HANDICAP = 2.0
_CENTRED_HANDICAP = 0.05
_KEYWORD_SHARE = 0.5
_CLEAR_KEYWORD_MATCH = 6.0


class Shortlist:
    """The first stage's best, with what its boosts hide: statements that match by themselves.

    A place is an index into the shortlist, whose most promising record comes first.
    """

    def __init__(self, first: FirstStage) -> None:
        self.first_stage = first
        self._pool, self._mean = first.candidates.pool, first.candidates.mean
        self.centred = self._centred_cosines() if "vector" in first.legs else None
        """For every record of the pool, if there is a vector leg."""
        promise, versions = first.scores, self._pool.records["version"]
        if first.request.ranking.fitted:
            promise = promise + fusion.reciprocal_rank_fusion(self._other_orders(), len(versions))
        self.rows, self.promise = fusion.best_first(promise, promise > 0, SIZE, versions)
        self.records: NDArray[Any] = self._pool.records.take(self.rows)
        self.chunks = first.best_chunks(self.rows)

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        assert self._pool.vectors is not None
        return self._pool.vectors.take(self.chunks, axis=0)

    @cached_property
    def to_probe(self) -> NDArray[np.float32]:
        """The vectors less the default embedder's centre. A record without one is at the centre."""
        offsets = self.vectors - default_centre()
        offsets[~self._pool.chunks["embedded"][self.chunks]] = 0
        return offsets

    @cached_property
    def to_mean(self) -> Floats:
        """The product of each vector with the scope's mean."""
        to_mean: Floats = self._mean.products[self.chunks]
        return to_mean

    @cached_property
    def time_order(self) -> Integers:
        """Each record's rank by time, from 0 for the oldest."""
        return np.lexsort((self.records["version"], self.records["at"])).argsort()

    def likeness(self, places: Integers | slice) -> Floats:
        """Return a row for each of these places, of its centred cosine with every other."""
        raw = products(self.vectors, self.vectors[places].T).T
        return centred_cosines(raw, self.to_mean[places, None], self.to_mean, self._mean.square)

    def _centred_cosines(self) -> Floats:
        """The raw cosine favours texts that resemble everything. This one does not."""
        first, mean = self.first_stage, self._mean
        assert first.candidates.cosines is not None
        assert first.request.vector is not None
        query_to_mean = float(first.request.vector @ mean.vector)
        by_chunk = centred_cosines(
            first.candidates.cosines, query_to_mean, mean.products, mean.square
        )
        by_chunk *= self._pool.chunks["embedded"]
        best: Floats = np.maximum.reduceat(by_chunk, self._pool.records["first_chunk"])
        return best

    def _other_orders(self) -> list[fusion.Order]:
        first, records = self.first_stage, self._pool.records
        matching, match, orders = first.scores > 0, np.zeros(len(records)), []
        handicap: Floats | float = 0.0
        if first.request.ranking.roles:
            handicap = _MACHINE_HANDICAP * records["by_machine"]
            handicap += _QUESTION_HANDICAP * records["is_question"]
        if keyword := first.legs.get("keyword"):
            match += _KEYWORD_SHARE * np.minimum(keyword.match, _CLEAR_KEYWORD_MATCH)
        if self.centred is not None:
            vector = first.legs["vector"]
            matching |= vector.ranked
            match += vector.match
            centred = self.centred - _CENTRED_HANDICAP * handicap
            orders.append(first.order(centred, vector.ranked, SIZE))
        orders.append(first.order(match - handicap, matching, SIZE))
        if (memories := matching & records["is_memory"]).any():
            orders.append(fusion.best_first(match, memories, _MEMORIES, records["version"]))
        return orders
