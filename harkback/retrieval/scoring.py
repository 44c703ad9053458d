"""Score a pool's records in each leg. Pure functions, whatever gathered the pool."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harkback.indexes import bm25
from harkback.indexes.bm25 import Floats
from harkback.retrieval.gathering import Gathered
from harkback.retrieval.request import Request


@dataclass(frozen=True)
class Leg:
    name: str
    by_chunk: Floats
    """BM25 or cosine."""
    raw: Floats
    """Each record's best chunk."""
    parts: dict[str, Floats]
    """What each record's score is the sum of: its own match, and each boost."""
    scores: Floats
    ranked: NDArray[np.bool_]
    """The records that this leg has an opinion on."""


def score_legs(gathered: Gathered, request: Request) -> list[Leg]:
    pool, legs = gathered.pool, []
    starts = pool.records["first_chunk"]
    if request.mode != "vector":
        by_chunk = bm25.scores(gathered.matches, pool.chunks["terms"], gathered.statistics)
        raw = np.maximum.reduceat(by_chunk, starts)
        legs.append(
            Leg("keyword", by_chunk, raw, {"match": raw}, raw, gathered.eligible & (raw > 0))
        )
    if gathered.cosines is not None:
        by_chunk = np.where(pool.chunks["embedded"], gathered.cosines, -np.inf)
        raw = np.maximum.reduceat(by_chunk, starts)
        legs.append(
            Leg("vector", by_chunk, raw, {"match": raw}, raw, gathered.eligible & (raw > -np.inf))
        )
    return legs
