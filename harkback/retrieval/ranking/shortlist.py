"""Choose the records that the fitted stage orders."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.retrieval.pool import Candidates
from harkback.retrieval.ranking import fusion
from harkback.retrieval.ranking.first_stage import FirstStage

SIZE = 100
# However many messages match better, the best few memories get a place.
_MEMORIES = 10
# In centred cosine, about one standard deviation.
_MACHINE_HANDICAP = 0.1


@dataclass(frozen=True)
class Shortlist:
    first_stage: FirstStage
    rows: Integers
    """Rows of the pool's records, most promising first."""
    chunks: Integers
    """The best chunk of each."""
    promise: Floats
    """The score by which each was chosen."""
    centred: Floats | None
    """The centred cosine of every record of the pool, if there is a vector leg."""


def shortlist(first: FirstStage) -> Shortlist:
    """Fuse the first stage's ranking with one by centred cosine, and one of memories alone."""
    records, ranking = first.candidates.pool.records, first.request.ranking
    versions, matching = records["version"], first.scores > 0
    centred, orders = None, []
    if "vector" in first.legs:
        centred = _centred_cosines(first.candidates, first.request.vector)
        matching = matching | first.legs["vector"].ranked
    if centred is not None and ranking.fitted:
        handicap = _MACHINE_HANDICAP * ranking.roles * records["by_machine"]
        orders.append(first.order(centred - handicap, first.legs["vector"].ranked))
    if ranking.fitted and (memories := matching & records["is_memory"]).any():
        match = np.sum([leg.match for leg in first.legs.values()], axis=0)
        orders.append(fusion.best_first(match, memories, _MEMORIES, versions))
    promise = first.scores + fusion.reciprocal_rank_fusion(orders, len(versions))
    rows, promise = fusion.best_first(promise, promise > 0, SIZE, versions)
    return Shortlist(first, rows, first.best_chunks(rows), promise, centred)


def _centred_cosines(candidates: Candidates, query: NDArray[np.float32] | None) -> Floats:
    """Return each record's best cosine once the scope's mean vector is taken from both sides.

    The raw cosine favours texts that resemble everything.
    """
    assert candidates.cosines is not None
    assert query is not None
    pool, mean = candidates.pool, candidates.mean
    square = float(mean.vector @ mean.vector)
    # All vectors have length 1, so products with the mean are enough to expand (q - m)·(d - m).
    query_product = float(query @ mean.vector)
    offsets = candidates.cosines - mean.products + (square - query_product)
    lengths = (1 + square - 2 * mean.products) * (1 + square - 2 * query_product)
    by_chunk = np.where(pool.chunks["embedded"], offsets / np.sqrt(np.maximum(lengths, 1e-6)), 0)
    best: Floats = np.maximum.reduceat(by_chunk, pool.records["first_chunk"])
    return best


def directions(vectors: NDArray[np.float32], origin: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the unit vectors from `origin` to these."""
    offsets = vectors - origin
    offsets /= np.sqrt(np.maximum(np.vecdot(offsets, offsets), 1e-6))[..., None]
    return offsets
