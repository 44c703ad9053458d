"""Credit from the records around a record. An answer seldom repeats the question's words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.retrieval.pool import NO_ROW

# How many messages before a match, and how many after it, get credit from it.
CREDIT_REACH = (1, 2)
# The share of a match that passes to the message after it, the second after, and the one before.
_COSINE_SHARES = (0.45, 0.3, 0.2)
# Larger, since a term passes only to a message that lacks it.
_TERM_SHARES = (0.675, 0.45, 0.3)
_COSINE_SESSION_SHARE = 0.3
_TERM_SESSION_SHARE = 0.45
# A cosine is worth passing on only by how far it stands above this many standard deviations.
_ORDINARY_COSINE = 1.0


@dataclass(frozen=True)
class Surroundings:
    """For each record: the rows that its matches pass to, and its stretch of conversation."""

    receivers: tuple[Integers, Integers, Integers]
    stretch: Integers

    @classmethod
    def of(cls, records: NDArray[Any], eligible: NDArray[np.bool_]) -> "Surroundings":
        """A record that a filter excludes neither gives credit nor lets it through."""
        after, before = (
            np.where(eligible[rows], rows, NO_ROW)
            for rows in (records["next"], records["previous"])
        )
        second_after = np.where(after == NO_ROW, NO_ROW, after[after])
        return cls((after, second_after, before), records["stretch"])

    def cosine_credit(self, standardised: Floats) -> tuple[Floats, Floats]:
        """What each record gains from its best neighbour, and from the best in its stretch."""
        givers = np.flatnonzero(standardised > _ORDINARY_COSINE)
        excess = standardised[givers] - _ORDINARY_COSINE
        # The spare last cell takes what is sent to NO_ROW.
        from_neighbours = np.zeros(len(standardised) + 1)
        for rows, share in zip(self.receivers, _COSINE_SHARES, strict=True):
            np.maximum.at(from_neighbours, rows[givers], share * excess)
        best = np.zeros(len(standardised))
        np.maximum.at(best, self.stretch[givers], excess)
        return from_neighbours[:-1], _COSINE_SESSION_SHARE * best[self.stretch]

    def term_credit(
        self, terms: Integers, givers: Integers, weights: Floats
    ) -> tuple[Floats, Floats]:
        """The same for BM25, term by term: an exchange that covers the query beats an echo."""
        width = len(self.stretch) + 1
        table = np.zeros((int(terms.max(initial=0)) + 1, width))
        cells, offsets = table.reshape(-1), terms * width
        np.maximum.at(cells, offsets + givers, weights)
        own = table.sum(axis=0)
        for rows, share in zip(self.receivers, _TERM_SHARES, strict=True):
            np.maximum.at(cells, offsets + rows[givers], share * weights)
        from_neighbours = (table.sum(axis=0) - own)[:-1]
        table.fill(0)
        np.maximum.at(cells, offsets + self.stretch[givers], weights)
        return from_neighbours, _TERM_SESSION_SHARE * table.sum(axis=0)[self.stretch]
