"""A pool and its raw scores, as ranking takes them from a scope of any size."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Matches, Statistics
from harkback.retrieval.pool import Pool
from harkback.retrieval.query.cues import Cues


@dataclass(frozen=True)
class Candidates:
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
    terms_of: Callable[[list[int]], list[str]]
    """The analysed text of chunks, by their rows."""
    pending: int
    index_damage: str | None = None
