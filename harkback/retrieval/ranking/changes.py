"""Changed facts: put a later statement ahead of one that it replaces, and note which may."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.retrieval.networks import network, probability
from harkback.retrieval.query import wording
from harkback.retrieval.ranking.pairs import Pairs, pairs
from harkback.retrieval.ranking.shortlist import Shortlist

# Chances that a later record replaces an earlier one. From the first, it goes ahead. From the
# others only the likeliest does, and only if its log odds as a hit lag by less than these.
_PROBABLE, _LIKELY, _POSSIBLE = 0.5, 0.2, 0.1
_LAG_IF_LIKELY, _LAG_IF_POSSIBLE = 3.0, 2.0
# A wrong guess that only adds a quote to a block costs little, if there are few of them.
_WORTH_A_QUOTE = 0.02
_MOST_GUESSES = 2


class Replacements(NamedTuple):
    """The later statements that may replace a record."""

    likely: list[int]
    """With whatever replaces them in turn, newest first."""
    guesses: list[int]
    """The likeliest of the others."""


class Changes:
    """`order` and `confidence` are the shortlist's, once replacements have moved ahead."""

    def __init__(
        self, shortlist: Shortlist, log_odds: Floats, is_singled_out: NDArray[np.bool_]
    ) -> None:
        self._shortlist, self._log_odds, self._is_singled_out = shortlist, log_odds, is_singled_out
        self.order: Integers = (-log_odds).argsort(kind="stable")
        self.confidence = probability(log_odds)
        self.replacements: dict[int, Replacements] = {}
        self.moved_ahead: set[int] = set()
        request = shortlist.first_stage.request
        if not (request.ranking.fitted and request.ranking.repeats):
            return
        self._is_about_the_past = _is_about_the_past(shortlist)
        if self._is_about_the_past and not request.is_for_context:
            return
        if found := pairs(shortlist, log_odds):
            could_mislead = request.is_for_context and not self._is_about_the_past
            self._apply(found, _WORTH_A_QUOTE if could_mislead else _POSSIBLE)

    def _apply(self, found: Pairs, least: float) -> None:
        chances, corrects = network("replacement").chances(found.inputs), found.are_corrections
        (possible,) = ((chances >= least) | corrects).nonzero()
        if not len(possible):
            return
        by_earlier = defaultdict[int, list[int]](list)
        for pair in possible[np.argsort(-chances[possible])].tolist():
            by_earlier[found.earlier.item(pair)].append(pair)
        # Oldest first, so that the last of several changes ends up ahead of them all.
        for earlier in sorted(by_earlier, key=self._time):
            self.replacements[earlier] = likely, guesses = Replacements([], [])
            for number, pair in enumerate(by_earlier[earlier]):
                later, chance = found.later.item(pair), chances.item(pair)
                supersedes = self._supersedes(earlier, later, chance, is_likeliest=not number)
                if supersedes and not self._is_about_the_past:
                    self._pass_on_confidence(earlier, later, chance)
                    # Deduplication orders variants, since a query may be about how they differ.
                    if not found.are_variants[pair]:
                        self._move_ahead(earlier, later)
                is_likely = supersedes or chance >= _LIKELY or corrects[pair]
                (likely if is_likely else guesses).append(later)
            del guesses[_MOST_GUESSES:]
        for likely, _ in reversed(self.replacements.values()):
            further = (self.replacements[each].likely for each in likely if each in by_earlier)
            likely[:] = sorted(set(likely).union(*further), key=self._time, reverse=True)

    def _time(self, place: int) -> int:
        return int(self._shortlist.time_order[place])

    def _supersedes(self, earlier: int, later: int, chance: float, *, is_likeliest: bool) -> bool:
        if self._is_singled_out[earlier]:
            # "Port alpha" asks for the record that says so, though the port has changed since.
            return chance >= _LIKELY and bool(self._is_singled_out[later])
        if chance >= _PROBABLE:
            return True
        allowed = _LAG_IF_LIKELY if chance >= _LIKELY else _LAG_IF_POSSIBLE
        lag = self._log_odds.item(earlier) - self._log_odds.item(later)
        return is_likeliest and chance >= _POSSIBLE and lag < allowed

    def _pass_on_confidence(self, earlier: int, later: int, chance: float) -> None:
        confidence = self.confidence
        # If it does replace the earlier record, it is the answer wherever that one was.
        confidence[later] += chance * confidence[earlier] * (1 - confidence[later])
        if chance >= _LIKELY:  # No threshold may keep the earlier and drop the later.
            confidence[later] = max(confidence[later], confidence[earlier])

    def _move_ahead(self, earlier: int, later: int) -> None:
        places = self.order.tolist()
        if places.index(later) > (place := places.index(earlier)):
            places.remove(later)
            places.insert(place, later)
            self.order = np.array(places)
            self.moved_ahead.add(later)


def _is_about_the_past(shortlist: Shortlist) -> bool:
    request, periods = shortlist.first_stage.request, shortlist.first_stage.candidates.cues.periods
    names_a_past_time = any(period.stop < request.now for period in periods)
    if names_a_past_time and not request.is_follow_up:
        return True
    return wording.asks_about_the_past(request.own_query) or wording.lists_events(request.own_query)
