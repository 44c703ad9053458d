"""Fuse the legs' rankings into one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers

# The customary 60 suits fusing many systems. With two legs it lets a record that is middling
# in both beat one that is first in either.
RRF_CONSTANT = 10
FIRST_PLACE = 1 / (RRF_CONSTANT + 1)


class Order(NamedTuple):
    """Rows, best first, and their scores."""

    rows: Integers
    scores: Floats

    def ranks(self) -> Floats:
        """Return ranks from 1. Equal scores share their mean rank, so a tie decides nothing."""
        ascending = -self.scores
        ahead = ascending.searchsorted(ascending, "left")
        return (ahead + 1 + ascending.searchsorted(ascending, "right")) / 2


def best_first(scores: Floats, among: NDArray[np.bool_], depth: int, versions: Integers) -> Order:
    """Return the `depth` highest scores. Ties go to the later write."""
    (rows,) = among.nonzero()
    kept = scores[rows]
    if len(rows) > depth:
        (high_enough,) = (kept >= np.partition(kept, -depth)[-depth]).nonzero()
        rows, kept = rows[high_enough], kept[high_enough]
    order = np.lexsort((versions[rows], kept))[::-1][:depth]
    return Order(rows[order], kept[order])


def reciprocal_rank_fusion(orders: Sequence[Order], size: int) -> Floats:
    """RRF (Cormack et al. 2009). Absent rows add nothing."""
    fused = np.zeros(size)
    for order in orders:
        fused[order.rows] += 1 / (RRF_CONSTANT + order.ranks())
    return fused


def reciprocal_ranks(count: int) -> Floats:
    """Return what RRF gives to each of the first `count` places in a ranking."""
    return 1 / np.arange(RRF_CONSTANT + 1, RRF_CONSTANT + 1 + count)


def weighted_fusion(orders: Sequence[Order], size: int) -> Floats:
    """The sum of min-max scaled scores (Bruch et al. 2023), over the same range as RRF's."""
    fused = np.zeros(size)
    for rows, scores in orders:
        if len(rows):
            spread = scores[0] - scores[-1]
            scaled = (scores - scores[-1]) / spread if spread else np.ones(len(rows))
            fused[rows] += FIRST_PLACE * (0.05 + 0.95 * scaled)
    return fused
