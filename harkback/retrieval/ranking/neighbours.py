"""Credit a message for matches around it, since an answer seldom repeats a question's words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.retrieval.pool import NO_ROW

# The share of a match that passes to the message after it, the second after, and the one before.
_COSINE_SHARES = np.array([[0.45], [0.3], [0.2]])
# Larger, since a term passes only to a message that lacks it.
_TERM_SHARES = np.array([[0.675], [0.45], [0.3]])
_COSINE_SESSION_SHARE = 0.3
_TERM_SESSION_SHARE = 0.45
# Only the part of a cosine above this many standard deviations is passed on.
_ORDINARY_COSINE = 1.0


@dataclass(frozen=True)
class Neighbours:
    """For each record, the rows that its matches give credit to, and its segment of the session."""

    receivers: Integers
    """Three arrays of rows, in the order of the shares."""
    segment: Integers

    @classmethod
    def of(cls, records: NDArray[Any], eligible: NDArray[np.bool_]) -> "Neighbours":
        """Link a pool's records. One that a filter excludes neither gives nor passes on credit."""
        after, before = records["next"], records["previous"]
        if not eligible.all():
            after, before = (np.where(eligible[rows], rows, NO_ROW) for rows in (after, before))
        second_after = np.where(after == NO_ROW, NO_ROW, after[after])
        return cls(np.array([after, second_after, before]), records["segment"])

    def cosine_credit(self, standardised: Floats) -> tuple[Floats, Floats]:
        """Return each record's credit from its best neighbour, and from its segment's best."""
        (givers,) = (standardised > _ORDINARY_COSINE).nonzero()
        excess = standardised[givers] - _ORDINARY_COSINE
        # The spare last cell takes what is sent to NO_ROW.
        from_neighbours = np.zeros(len(standardised) + 1)
        receivers = self.receivers.take(givers, axis=1)
        np.maximum.at(from_neighbours, receivers.ravel(), (_COSINE_SHARES * excess).ravel())
        best = np.zeros(len(standardised))
        np.maximum.at(best, self.segment[givers], excess)
        return from_neighbours[:-1], _COSINE_SESSION_SHARE * best[self.segment]

    def term_credit(
        self, term_count: int, terms: Integers, givers: Integers, weights: Floats
    ) -> tuple[Floats, Floats]:
        """Do the same for BM25, term by term, so that covering the query beats repeating a term."""
        width = len(self.segment) + 1
        table = np.zeros((term_count, width))
        cells, offsets = table.reshape(-1), terms * width
        np.maximum.at(cells, offsets + givers, weights)
        own = table.sum(axis=0)
        receivers = offsets + self.receivers.take(givers, axis=1)
        np.maximum.at(cells, receivers.ravel(), (_TERM_SHARES * weights).ravel())
        from_neighbours = (table.sum(axis=0) - own)[:-1]
        table.fill(0)
        np.maximum.at(cells, offsets + self.segment[givers], weights)
        return from_neighbours, _TERM_SESSION_SHARE * table.sum(axis=0)[self.segment]
