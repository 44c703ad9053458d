"""Choose a large scope's candidates: a list for each way in which ranking could favour a record."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from harkback.core.filters import Filters
from harkback.indexes.columns.snapshot import Mask, Snapshot
from harkback.indexes.keyword.bm25 import Integers
from harkback.indexes.vector.cosine import centred_cosines
from harkback.indexes.vector.quantised import Vectors
from harkback.retrieval.candidates.keyword import KeywordSearch
from harkback.retrieval.candidates.picking import Picker, Proposal, passing
from harkback.retrieval.candidates.vector import Scan, Table, TableSearch
from harkback.retrieval.candidates.view import View
from harkback.retrieval.query.accents import accent_conditions
from harkback.retrieval.query.cues import MAX_SEARCHED_PERIODS, Cues, reach, span
from harkback.retrieval.query.identifiers import MAX_EXACT_MATCHES, exact_term_groups
from harkback.retrieval.request import Request
from harkback.storage import Transaction

# The lengths of the lists. Shorter ones find as many right answers, but in another order.
BY_KEYWORD = 150
BY_MEANING = 150
STATEMENTS = 120
PER_CUE = 40
# How many rows are scored in full for each chunk that a search by meaning wants.
SCORED = 3
# Less this share of the scope's mean, a query finds the best by both raw and centred cosine.
LEAN = 0.4
_MIN_COPIES = 10
# A query's accents are looked for in this many of the newest chunks that have its term.
_SEARCHED_FOR_ACCENTS = 10_000
# Memories get candidates of their own, as a cue does, so that messages cannot drown them.
_MEMORIES = Filters({"kind": ("memory",)})


@dataclass
class Chooser:
    tx: Transaction
    snapshot: Snapshot
    view: View
    request: Request
    eligible: Mask
    cues: Cues

    def __post_init__(self) -> None:
        request = self.request
        copies = max(request.k, _MIN_COPIES) if request.ranking.repeats else None
        self._picker = Picker(self.tx, self.snapshot, copies, request.extra_conditions)
        self._embedded = self.eligible & self.view.embedded
        narrower = [*_as_filters(self.cues), *[_MEMORIES] * bool(request.ranking.fitted)]
        masks = (self.view.passing(self.tx, self.snapshot, f, self.eligible) for f in narrower)
        self._cued = [mask for mask in masks if mask.any()]

    def start_search(
        self, query: Vectors, mean: Vectors, helper: Executor, table: Table | None
    ) -> Scan | TableSearch:
        if table and table.serves(self._embedded):
            return TableSearch(self.snapshot, self._embedded, query, helper, table)
        return Scan(self.snapshot, self._embedded, query - LEAN * mean, helper)

    def by_keyword(self, search: KeywordSearch) -> Iterator[Integers]:
        request, picker = self.request, self._picker
        yield picker.best(partial(search.propose, self.eligible), max(BY_KEYWORD, 2 * request.k))
        for mask in self._cued:
            yield picker.best(partial(search.propose, mask), PER_CUE)
        for terms in exact_term_groups(request):
            yield picker.newest(search.holders(terms, self.eligible), MAX_EXACT_MATCHES + 1)
        for place, condition in accent_conditions(request).items():
            holders = search.holders([place], self.eligible)[-_SEARCHED_FOR_ACCENTS:]
            strict = replace(picker, conditions=(*picker.conditions, condition))
            yield strict.newest(holders, PER_CUE)

    def by_cues_alone(self) -> Iterator[Integers]:
        for mask in self._cued if self.cues.is_author_or_date_only else ():
            yield self._picker.newest(np.flatnonzero(mask), PER_CUE)

    def by_meaning(
        self, search: Scan | TableSearch, query: Vectors, mean: Vectors
    ) -> Iterator[Integers]:
        def by_cosine(among: Mask, depth: int) -> Proposal:
            rows, is_all = search.nearest(among, SCORED * depth)
            return Proposal(rows, self.snapshot.products(rows, query)[0], is_all)

        def by_centred_cosine(among: Mask, depth: int) -> Proposal:
            rows, is_all = search.nearest(among, SCORED * depth)
            raw, to_mean = self.snapshot.products(rows, query, mean)
            centred = centred_cosines(raw, float(query @ mean), to_mean, float(mean @ mean))
            return Proposal(rows, centred + RAW * raw, is_all)

        ranking, best, among = self.request.ranking, self._picker.best, self._embedded
        yield best(partial(by_cosine, among), max(BY_MEANING, 2 * self.request.k))
        for mask in self._cued:
            yield best(partial(by_cosine, among & mask), PER_CUE)
        if ranking.fitted:  # The shortlist's second order favours what people state.
            people = among & self.view.by_people if ranking.roles else among
            yield best(partial(by_centred_cosine, people), STATEMENTS)

    def eligible_among(self, rows: Integers) -> Integers:
        rows = rows[self.eligible[rows]]
        if (conditions := self.request.extra_conditions) and len(rows):
            return rows[passing(self.tx, conditions, *self.snapshot.take(rows, "version"))]
        return rows


RAW = 2.0


def _as_filters(cues: Cues) -> list[Filters]:
    """Turn cues into filters: each cue alone, and the author within each period."""
    authors = tuple(cues.authors)
    filters = [Filters({"author": authors})] if authors else []
    for period in cues.periods[:MAX_SEARCHED_PERIODS]:
        (start, stop), (since, until) = span(period), reach(period)
        filters += [
            Filters({"author": authors, "since": start, "until": stop}),
            Filters({"since": since, "until": until}),
        ]
    return filters
