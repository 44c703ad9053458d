"""The fitted stage: give each record of the shortlist a confidence, and order them by it."""

from functools import cached_property

import numpy as np

from harkback.indexes.keyword.bm25 import Integers
from harkback.retrieval.networks import network, probability
from harkback.retrieval.query import wording
from harkback.retrieval.ranking.floors import singled_out, with_floors
from harkback.retrieval.ranking.replacements import pairs
from harkback.retrieval.ranking.shortlist import Shortlist
from harkback.retrieval.ranking.signals import ranking_inputs

# A wrong guess that moves a record up costs more than one that only adds a quote to a block.
_LIKELY_REPLACEMENT = 0.2
_POSSIBLE_REPLACEMENT = 0.05
# In log odds. Between two hits this close, the likeliest possible replacement goes first.
_CLOSE = 2.0
# In log odds, for each better hit from the same session.
_CROWDING_PENALTY = 0.8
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
        inputs = ranking_inputs(shortlist)
        self._table = network("ranking").table(inputs)
        self.is_singled_out = singled_out(shortlist)
        fitted = network("ranking").log_odds(self._table)
        self.log_odds = with_floors(fitted, shortlist, inputs, self.is_singled_out)
        self.confidence = probability(self.log_odds)
        self._direct: dict[int, list[int]] = {}
        self.moved_ahead: set[int] = set()
        """The places that were moved ahead of a record that they replace."""
        order: Integers = np.argsort(-self.log_odds, kind="stable")
        if first.request.ranking.fitted and first.request.ranking.repeats:
            order = self._later_first(order)
        self.order = self._spread(order)

    @cached_property
    def contributions(self) -> dict[str, list[float]]:
        """What each kind of signal adds to each log odds, against the shortlist's average."""
        found = network("ranking").contributions(self._table, _EXPLAINED)
        for name, leg in self._first.legs.items():
            # Signals interact, and a reason must not contradict the match that the reader sees.
            match = leg.match[self.shortlist.rows]
            found[name] *= (found[name] > 0) == ((match >= match.mean()) & (match > 0))
        return {name: values.tolist() for name, values in found.items()}

    def _spread(self, order: Integers) -> Integers:
        """If the query asks for every instance, let each session's best precede one's tenth."""
        request = self._first.request
        if not (request.ranking.sessions and wording.asks_for_several(request.own_query)):
            return order
        segments = self.shortlist.records["segment"][order]
        ahead = np.tril(segments[:, None] == segments, -1).sum(axis=1)
        spread = np.sort(self.log_odds)[::-1] - _CROWDING_PENALTY * ahead
        return order[np.argsort(-spread, kind="stable")]

    def _later_first(self, order: Integers) -> Integers:
        """Note what may replace the best records, and move the likely replacements ahead."""
        request, cues = self._first.request, self._first.candidates.cues
        names_a_time = bool(cues.periods) and not request.is_follow_up
        is_about_the_past = names_a_time or wording.asks_about_the_past(request.own_query)
        if is_about_the_past and not request.is_for_context:
            return order
        if not (found := pairs(self.shortlist, self.log_odds)):
            return order
        chances = network("replacement").chances(found.inputs)
        (possible,) = ((chances >= _POSSIBLE_REPLACEMENT) | found.are_corrections).nonzero()
        places: list[int] = order.tolist()
        close = np.inf if wording.asks_about_the_present(request.own_query) else _CLOSE
        # Oldest first, so that the last of several changes ends up ahead of them all.
        for pair in possible[self.shortlist.time_order[found.earlier[possible]].argsort()].tolist():
            earlier, later, chance = found.earlier.item(pair), found.later.item(pair), chances[pair]
            self._direct.setdefault(earlier, []).append(later)
            if is_about_the_past:
                continue
            is_likely = chance >= _LIKELY_REPLACEMENT
            if self.is_singled_out[earlier]:
                # "Port alpha" asks for the record that says so, though the port has changed since.
                goes_first = is_likely and self.is_singled_out[later]
            else:
                is_close = self.log_odds[later] > self.log_odds[earlier] - close
                is_likeliest = chance == chances[found.earlier == earlier].max()
                goes_first = is_likely or (is_close and is_likeliest)
            if not goes_first:
                continue
            # If it does replace the earlier record, it is the answer wherever that one was.
            self.confidence[later] += (
                chance * self.confidence[earlier] * (1 - self.confidence[later])
            )
            if places.index(later) > (place := places.index(earlier)):
                places.remove(later)
                places.insert(place, later)
                self.moved_ahead.add(later)
        return np.array(places)

    @cached_property
    def replacements(self) -> dict[int, list[int]]:
        """From a place to those that may replace it, or replace one that does, newest first."""
        by_time, found = self.shortlist.time_order.item, dict[int, list[int]]()
        for earlier in sorted(self._direct, key=by_time, reverse=True):
            later = {n for each in self._direct[earlier] for n in (each, *found.get(each, ()))}
            found[earlier] = sorted(later, key=by_time, reverse=True)
        return found
