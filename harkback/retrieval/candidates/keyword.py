"""BM25 over a large scope, from the postings in its columns."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.columns.snapshot import Mask, Snapshot, concatenated
from harkback.indexes.keyword.bm25 import Integers, Matches, Statistics
from harkback.indexes.keyword.inverted import InvertedIndex
from harkback.retrieval.candidates.picking import Proposal, highest
from harkback.retrieval.candidates.view import View


class _Part(NamedTuple):
    """One term's postings in one segment."""

    term: int
    first_row: int
    inverted: InvertedIndex
    span: slice
    """Of the index's postings."""
    place: slice
    """Among the query's."""


class KeywordSearch:
    """One query's postings, term after term, and in the order of rows within each."""

    def __init__(self, snapshot: Snapshot, view: View, terms: Sequence[str]) -> None:
        self._size = len(snapshot)
        self._parts: list[_Part] = []
        starts = [0]
        for number, term in enumerate(terms):
            end = starts[-1]
            for start, segment in snapshot:
                if size := (span := segment.index.postings(term)).stop - span.start:
                    place = slice(end, end := end + size)
                    self._parts.append(_Part(number, start, segment.index, span, place))
            starts.append(end)
        self._starts, self._rows = np.array(starts), np.empty(starts[-1], np.intp)
        for part in self._parts:
            np.add(part.inverted.rows[part.span], part.first_row, out=self._rows[part.place])
        frequencies = np.diff(self._starts)
        if view.count < len(snapshot):
            by_term = np.split(view.visible.take(self._rows), self._starts[1:-1])
            frequencies = np.array([*map(np.count_nonzero, by_term)][: len(terms)], int)
        self.statistics = Statistics(view.count, view.mean_length, frequencies)

    def propose(self, among: Mask, depth: int) -> Proposal:
        rows, is_all = highest(self._scores, among, depth)
        return Proposal(rows, self._scores[rows], is_all)

    def holders(self, terms: Sequence[int], among: Mask) -> Integers:
        """Return the rows that have all of these terms."""
        postings = (self._rows[self._starts[term] : self._starts[term + 1]] for term in terms)
        rarest, *others = sorted(postings, key=len)
        rows: Integers = rarest[among[rarest]]
        for other in others:
            if not len(rows):
                break
            rows = rows[other.take(other.searchsorted(rows), mode="clip") == rows]
        return rows

    def matches(self, rows: Integers) -> Matches:
        """Return the matches in these ascending rows, numbered by their index among them."""
        is_wanted = np.zeros(self._size, bool)
        is_wanted[rows] = True
        (found,) = is_wanted.take(self._rows).nonzero()
        counts = concatenated([part.inverted.counts[part.span] for part in self._parts], np.int16)
        terms = self._starts.searchsorted(found, "right") - 1
        return Matches(terms, rows.searchsorted(self._rows[found]), counts[found])

    @cached_property
    def _scores(self) -> NDArray[np.uint16]:
        """BM25, scaled to 16 bits, since the time goes to passes over this array."""
        idf = self.statistics.idf
        scale = (2**16 - 1 - len(idf)) / (2**8 * idf.sum() or 1)
        factors, weights = (scale * idf).astype(np.float32), np.empty(len(self._rows), np.uint16)
        for term, _, index, span, place in self._parts:
            np.multiply(index.impacts[span], factors[term], out=weights[place], casting="unsafe")
        weights += 1  # However faint, a match counts.
        scores = np.zeros(self._size, np.uint16)
        np.add.at(scores, self._rows, weights)
        return scores
