"""Choose a large scope's candidates: a list for each way in which ranking could favour a record."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import numpy as np

from harkback.core.filters import Filters
from harkback.indexes.columns.snapshot import Mask, Snapshot
from harkback.indexes.keyword.bm25 import Integers
from harkback.indexes.vector.quantised import Vectors
from harkback.retrieval.candidates.keyword import KeywordSearch
from harkback.retrieval.candidates.picking import Picker, Proposal
from harkback.retrieval.candidates.vector import Scan, Table, TableSearch
from harkback.retrieval.candidates.view import View
from harkback.retrieval.query.accents import accent_conditions
from harkback.retrieval.query.cues import MAX_SEARCHED_PERIODS, Cues, reach, span
from harkback.retrieval.query.identifiers import MAX_EXACT_MATCHES, exact_term_groups
from harkback.retrieval.request import Request
from harkback.storage import Transaction

# The lengths of the lists. Half as long, they find as many right answers, but in another order.
_LONG, _SHORT = 100, 30
# How many rows are scored in full for each chunk that a search by meaning wants.
_SCORED = 4
# Less this share of the scope's mean, a query ranks about as the shortlist's second order does,
# which mixes the raw and the centred cosine. One scan for it serves the raw cosine too.
_CENTRING = 0.6
_MIN_COPIES = 10
# A query's accents are looked for in this many of the newest chunks that have its term.
_SEARCHED_FOR_ACCENTS = 10_000
# Memories get candidates of their own, as a cue does, so that messages cannot drown them.
_MEMORIES = Filters({"kind": ("memory",)})


class Chooser:
    """Each list has a row of each of its records, best first."""

    def __init__(
        self, tx: Transaction, snapshot: Snapshot, view: View, request: Request, cues: Cues
    ) -> None:
        self._snapshot, self._view, self._request, self._cues = snapshot, view, request, cues
        self.eligible = view.passing(tx, snapshot, request.filters, view.visible)
        self._embedded = self.eligible & view.embedded
        self._length = max(_LONG, 2 * request.k)
        copies = max(request.k, _MIN_COPIES) if request.ranking.repeats else None
        self._picker = Picker(tx, snapshot, copies, request.extra_conditions)
        narrower = list(_as_filters(cues))
        if request.ranking.fitted and view.has_memories:
            narrower.append((_MEMORIES, _SHORT))
        masks = ((view.passing(tx, snapshot, each, self.eligible), n) for each, n in narrower)
        self._cued = [(mask, length) for mask, length in masks if mask.any()]

    def start_search(
        self, query: Vectors, mean: Vectors, helper: Executor, table: Table | None
    ) -> Scan | TableSearch:
        if table and table.serves(self._embedded):
            return TableSearch(self._snapshot, self._embedded, query, helper, table)
        return Scan(self._snapshot, self._embedded, query - _CENTRING * mean)

    def by_keyword(self, search: KeywordSearch) -> Iterator[Integers]:
        request, picker = self._request, self._picker
        yield picker.best(partial(search.propose, self.eligible), self._length)
        for mask, length in self._cued:
            yield picker.best(partial(search.propose, mask), length)
        for terms in exact_term_groups(request):
            yield picker.newest(search.holders(terms, self.eligible), MAX_EXACT_MATCHES + 1)
        for place, condition in accent_conditions(request).items():
            holders = search.holders([place], self.eligible)[-_SEARCHED_FOR_ACCENTS:]
            strict = replace(picker, conditions=(*picker.conditions, condition))
            yield strict.newest(holders, _SHORT)

    def by_cues_alone(self) -> Iterator[Integers]:
        for mask, length in self._cued if self._cues.is_author_or_date_only else ():
            yield self._picker.newest(np.flatnonzero(mask), length)

    def by_meaning(
        self, search: Scan | TableSearch, query: Vectors, mean: Vectors
    ) -> Iterator[Integers]:
        def propose(among: Mask, vector: Vectors, depth: int) -> Proposal:
            rows, is_all = search.nearest(among, _SCORED * depth)
            return Proposal(rows, self._snapshot.products(rows, vector)[0], is_all)

        ranking, best, among = self._request.ranking, self._picker.best, self._embedded
        yield best(partial(propose, among, query), self._length)
        for mask, length in self._cued:
            yield best(partial(propose, among & mask, query), length)
        if ranking.fitted:  # The shortlist's second order favours what people state.
            people = among & self._view.by_people if ranking.roles else among
            yield best(partial(propose, people, query - _CENTRING * mean), _LONG)

    def eligible_among(self, rows: Integers) -> Integers:
        return self._picker.meeting_conditions(rows[self.eligible[rows]])


def _as_filters(cues: Cues) -> Iterator[tuple[Filters, int]]:
    """Turn cues into filters, each with its list's length. An author lifts the most records."""
    if authors := tuple(cues.authors):
        yield Filters({"author": authors}), _LONG
    for period in cues.periods[:MAX_SEARCHED_PERIODS]:
        (start, stop), (since, until) = span(period), reach(period)
        yield Filters({"author": authors, "since": start, "until": stop}), _SHORT
        yield Filters({"since": since, "until": until}), _SHORT
