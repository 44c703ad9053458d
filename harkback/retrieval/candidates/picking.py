"""Pick the best records from scores for their chunks, so that no text or record fills the list."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.columns.snapshot import Mask, Snapshot, span_of
from harkback.indexes.keyword.bm25 import Integers
from harkback.storage import Sql, Transaction, all_of
from harkback.storage.tables.ranking import passing_versions

# Chunks to look at for each record wanted, and by what factor to look again if they are too few.
_CHUNKS_PER_RECORD = 1.3
_WIDENING = 4
_GROUPS_PER_ROW_WANTED = 4


class Proposal(NamedTuple):
    """Ascending rows, with their scores."""

    rows: Integers
    scores: NDArray[Any]
    is_all: bool
    """Whether no other row could be proposed."""


@dataclass(frozen=True)
class Picker:
    tx: Transaction
    snapshot: Snapshot
    max_copies: int | None
    conditions: Sequence[Sql]
    """Those that only SQL can test. It is asked about the best rows alone."""

    def best(self, propose: Callable[[int], Proposal], limit: int) -> Integers:
        """Return a row of each of the best records, best first. Ties go to the newest.

        `propose` is given a depth, and returns rows that include about that many of the best.
        """
        depth = round(limit * _CHUNKS_PER_RECORD)
        while True:
            rows, scores, is_all = propose(depth)
            if len(rows) > depth:
                (best,) = (scores >= np.partition(scores, -depth)[-depth]).nonzero()
                rows, scores, is_all = rows[best], scores[best], is_all and len(best) == len(rows)
            found = self._distinct(rows, scores) if len(rows) else rows
            if len(found) >= limit or is_all:
                return found[:limit]
            depth = _WIDENING * max(depth, len(rows))

    def newest(self, rows: Integers, limit: int) -> Integers:
        """Return a row of each of the last records written among these ascending rows."""
        return self.best(
            lambda depth: Proposal(last := rows[-depth:], np.zeros(len(last)), len(rows) <= depth),
            limit,
        )

    def meeting_conditions(self, rows: Integers) -> Integers:
        if not (self.conditions and len(rows)):
            return rows
        return rows[passing(self.tx, self.conditions, *self.snapshot.take(rows, "version"))]

    def _distinct(self, rows: Integers, scores: NDArray[Any]) -> Integers:
        versions, times, checksums = self.snapshot.take(rows, "version", "at", "checksum")
        order = np.lexsort((times, scores))[::-1]
        if (versions[1:] == versions[:-1]).any():
            order = order[_repeats(versions[order]) == 0]
        if self.conditions:
            order = order[passing(self.tx, self.conditions, versions[order])]
        if most := self.max_copies:
            ordered = np.sort(checksums)
            if (ordered[most:] == ordered[:-most]).any():
                order = order[_repeats(checksums[order]) < most]
        kept: Integers = rows[order]
        return kept


def passing(tx: Transaction, conditions: Sequence[Sql], versions: Integers) -> Mask:
    return np.isin(versions, passing_versions(tx, all_of(*conditions), among=versions))


def highest(scores: NDArray[Any], among: Mask, count: int) -> tuple[Integers, bool]:
    """Return at least the `count` rows with the highest positive scores, and if those are all."""
    first, stop = span_of(among)
    scores, among = scores[first:stop], among[first:stop]
    if not among.all():
        scores = scores * among
    # The maxima of groups give a threshold in one pass, where a partition would take several.
    groups, maxima = count * _GROUPS_PER_ROW_WANTED, scores
    if (size := len(scores) // groups) > 1:
        maxima = scores[: size * groups].reshape(size, groups).max(axis=0)
    threshold = np.partition(maxima, -count)[-count] if len(maxima) > count else 0
    return first + np.flatnonzero(
        scores >= threshold if threshold > 0 else scores > 0
    ), threshold <= 0


def _repeats(values: Integers) -> Integers:
    """Return how many times each value has come before."""
    order = values.argsort(kind="stable")
    ordered, repeats = values[order], np.empty(len(values), np.intp)
    repeats[order] = np.arange(len(values)) - ordered.searchsorted(ordered)
    return repeats
