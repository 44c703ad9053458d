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
from harkback.retrieval.ranking.scoring import best_of_chunks

SIZE = 100
# Every record is compared with this many of the most promising.
LEADERS = 6
# However many messages match better, the best few memories get a place.
_MEMORIES = 10
# The second order mixes these. Its unit is a standard deviation of the vector leg's match.
_CENTRED_WEIGHT = 20.0
_KEYWORD_WEIGHT = 0.3
_CLEAR_KEYWORD_MATCH = 6.0
_MACHINE_HANDICAP = 6.0
_QUESTION_HANDICAP = 3.0


class Shortlist:
    """The first stage's best, with what its boosts hide: statements that match by themselves.

    A place is an index into the shortlist, whose most promising record comes first.
    """

    def __init__(self, first: FirstStage) -> None:
        self.first_stage = first
        self._pool, self._mean = first.candidates.pool, first.candidates.mean
        self.centred = self._centred_cosines() if "vector" in first.legs else np.empty(0)
        """The centred cosine of every record of the pool, if there is a vector leg."""
        promise, versions = first.scores, self._pool.records["version"]
        if first.request.ranking.fitted:
            # The first stage's scores fuse two legs, so these count double.
            others = fusion.reciprocal_rank_fusion(self._other_orders(), len(versions))
            promise = promise + 2 * others
        self.rows, self.promise = fusion.best_first(promise, promise > 0, SIZE, versions)
        self.records: NDArray[Any] = self._pool.records.take(self.rows)
        self.chunks = first.best_chunks(self.rows)
        self.is_embedded: NDArray[np.bool_] = self._pool.chunks["embedded"][self.chunks]
        self.is_all_embedded = np.count_nonzero(self.is_embedded) == len(self.rows)
        self.time_order = np.lexsort((self.records["version"], self.records["at"])).argsort()
        """Each record's rank by time, from 0 for the oldest."""
        names = first.candidates.cues.name_terms
        self.is_subject = np.array([term not in names for term in first.request.terms], bool)
        """For each of the query's terms, whether it is other than an author's name."""

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        assert self._pool.vectors_of is not None
        return self._pool.vectors_of(self.chunks)

    @cached_property
    def to_probe(self) -> NDArray[np.float32]:
        """The vectors less the default embedder's centre. A record without one is at the centre."""
        offsets = self.vectors - default_centre()
        if not self.is_all_embedded:
            offsets[~self.is_embedded] = 0
        return offsets

    @cached_property
    def held_terms(self) -> NDArray[np.bool_]:
        """A row for each of the query's terms: which records hold it. Names count as not held."""
        matches, size = self.first_stage.candidates.matches, len(self.rows)
        places = np.full(len(self._pool.records), size)
        places[self.rows] = np.arange(size)
        # The spare last column takes the matches of records that are not here.
        held = np.zeros((len(self.is_subject), size + 1), bool)
        held[matches.terms, places[self._pool.chunks["record"][matches.documents]]] = True
        subjects: NDArray[np.bool_] = held[:, :size] & self.is_subject[:, None]
        return subjects

    @cached_property
    def likeness_of_leaders(self) -> Floats:
        return self._likeness(slice(LEADERS))

    def likeness(self, places: Integers) -> Floats:
        """Return a row for each of these places, of its centred cosine with every other."""
        if places.max() < LEADERS:
            return self.likeness_of_leaders[places]
        return self._likeness(places)

    def _likeness(self, places: Integers | slice) -> Floats:
        raw = np.ascontiguousarray(products(self.vectors, self.vectors[places].T).T)
        to_mean = self._mean.products[self.chunks]
        found = centred_cosines(raw, to_mean[places, None], to_mean, self._mean.square)
        if not self.is_all_embedded:
            found *= self.is_embedded[places, None] & self.is_embedded
        return found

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
        return best_of_chunks(by_chunk, self._pool)

    def _other_orders(self) -> list[fusion.Order]:
        """Rank by the match alone, without boosts: all records, and the memories among them."""
        first, records = self.first_stage, self._pool.records
        matching, match = first.scores > 0, np.zeros(len(records))
        if keyword := first.legs.get("keyword"):
            match += _KEYWORD_WEIGHT * np.minimum(keyword.match, _CLEAR_KEYWORD_MATCH)
        if vector := first.legs.get("vector"):
            matching |= vector.ranked
            match += vector.match + _CENTRED_WEIGHT * self.centred
        if first.request.ranking.roles:
            match -= _MACHINE_HANDICAP * records["by_machine"]
            match -= _QUESTION_HANDICAP * records["is_question"]
        orders = [first.order(match, matching, SIZE)]
        if (memories := matching & records["is_memory"]).any():
            orders.append(fusion.best_first(match, memories, _MEMORIES, records["version"]))
        return orders
