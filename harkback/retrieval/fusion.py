"""Turn the legs' scores into one ranking."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.bm25 import Floats, Integers

# The customary 60 suits fusing many systems. With two legs it lets a record that is middling
# in both beat one that is first in either.
RRF_CONSTANT = 10


def best_first(
    scores: Floats, among: NDArray[np.bool_], depth: int, versions: Integers
) -> Integers:
    """The rows of the `depth` highest scores. Of equal scores, the later write comes first."""
    rows = np.flatnonzero(among)
    if len(rows) > depth:
        lowest = np.partition(scores[rows], -depth)[-depth]
        rows = rows[scores[rows] >= lowest]
    return rows[np.lexsort((-versions[rows], -scores[rows]))[:depth]]


def reciprocal_rank_fusion(rankings: Sequence[Integers], size: int) -> Floats:
    """RRF (Cormack et al. 2009). Ranks start at 1, and absent rows add nothing."""
    fused = np.zeros(size)
    for rows in rankings:
        fused[rows] += 1 / (RRF_CONSTANT + np.arange(1, len(rows) + 1))
    return fused
