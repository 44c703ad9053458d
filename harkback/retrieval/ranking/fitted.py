"""The fitted stage: give each record of the shortlist a confidence, and order them by it."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Integers
from harkback.retrieval.networks import network, probability
from harkback.retrieval.query import wording
from harkback.retrieval.query.cues import closeness
from harkback.retrieval.query.identifiers import code_term_groups
from harkback.retrieval.ranking.first_stage import holders
from harkback.retrieval.ranking.replacements import pairs
from harkback.retrieval.ranking.scoring import by_or_about
from harkback.retrieval.ranking.shortlist import Shortlist
from harkback.retrieval.ranking.signals import ranking_inputs

# A wrong guess that moves a record up costs more than one that only adds a quote to a block.
_LIKELY_REPLACEMENT = 0.3
_POSSIBLE_REPLACEMENT = 0.1
# In log odds, for each doubling of the better hits from the same session.
_CROWDING_PENALTY = 0.7
# The groups of signals that tell records apart, and so can explain a hit.
_EXPLAINED = (
    *("keyword", "vector", "content", "neighbours", "session"),
    *("role", "author", "date", "recency"),
)


class FittedStage:
    """Arrays follow the shortlist, which must not be empty. A place is an index into them."""

    def __init__(self, shortlist: Shortlist) -> None:
        self.shortlist = shortlist
        self._first = first = shortlist.first_stage
        self._records = shortlist.records
        self._table = network("ranking").table(ranking_inputs(shortlist))
        self.log_odds = network("ranking").log_odds(self._table)
        self.is_singled_out = self._singled_out()
        self.log_odds[self.is_singled_out] = np.logaddexp(self.log_odds[self.is_singled_out], 0)
        self.confidence = probability(self.log_odds)
        self.replacements: dict[int, list[int]] = {}
        """From a place to those of the later statements that may replace it."""
        self.replaces: dict[int, int] = {}
        """From a place to the one that it was moved ahead of."""
        order = self._spread(np.argsort(-self.log_odds, kind="stable"))
        if first.request.ranking.fitted and first.request.ranking.repeats:
            order = self._later_first(order)
        self.order = order

    @cached_property
    def contributions(self) -> dict[str, list[float]]:
        """What each kind of signal adds to each log odds, against the shortlist's average."""
        found = network("ranking").contributions(self._table, _EXPLAINED)
        for name, leg in self._first.legs.items():
            # Signals interact, and a reason must not contradict the match that the reader sees.
            match = leg.match[self.shortlist.rows]
            found[name] *= (found[name] > 0) == ((match >= match.mean()) & (match > 0))
        return {name: values.tolist() for name, values in found.items()}

    def _singled_out(self) -> NDArray[np.bool_]:
        """Find what the query picks out by a code, by bare keywords, or by only its cues.

        Such queries are too rare in labelled data to be fitted. A match is at least even odds.
        """
        candidates, request, rows = self._first.candidates, self._first.request, self.shortlist.rows
        cues = candidates.cues
        if cues.is_author_or_date_only:
            is_cued = np.ones(len(rows), bool)
            if cues.periods:
                is_cued &= closeness(self._records["at"], cues.periods) == 1
            return is_cued & by_or_about(candidates, request)[rows] if cues.authors else is_cued
        is_exact = self._first.is_exact[rows]
        if not is_exact.any() or wording.is_bare(request.query):
            return is_exact
        return holders(candidates, request, code_term_groups(request))[rows]

    def _spread(self, order: Integers) -> Integers:
        """If the query asks for every instance, let each session's best precede one's tenth."""
        request = self._first.request
        if not (request.ranking.sessions and wording.asks_for_several(request.query)):
            return order
        segments = self._records["segment"][order]
        ahead = np.tril(segments[:, None] == segments, -1).sum(axis=1)
        spread = self.log_odds[order] - _CROWDING_PENALTY * np.log2(1 + ahead)
        return order[np.argsort(-spread, kind="stable")]

    def _later_first(self, order: Integers) -> Integers:
        """Note what may replace the best records, and move the likely replacements ahead."""
        if not (found := pairs(self.shortlist, self.log_odds)):
            return order
        chances = network("replacement").chances(found.inputs)
        candidates, query = self._first.candidates, self._first.request.query
        is_about_the_past = bool(candidates.cues.periods) or wording.asks_about_the_past(query)
        places: list[int] = order.tolist()
        for pair in np.flatnonzero(chances >= _POSSIBLE_REPLACEMENT).tolist():
            earlier, later = found.earlier.item(pair), found.later.item(pair)
            self.replacements.setdefault(earlier, []).append(later)
            if chances[pair] < _LIKELY_REPLACEMENT or is_about_the_past:
                continue
            if places.index(later) > (place := places.index(earlier)):
                places.remove(later)
                places.insert(place, later)
                self.replaces[later] = earlier
                self.confidence[later] = self.confidence[[earlier, later]].max()
        return np.array(places)
