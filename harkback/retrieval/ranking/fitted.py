"""The fitted stage: give each record of the shortlist a confidence, and order them by it."""

from functools import cached_property

import numpy as np

from harkback.indexes.keyword.bm25 import Integers
from harkback.retrieval.networks import network
from harkback.retrieval.query import wording
from harkback.retrieval.ranking.changes import Changes
from harkback.retrieval.ranking.floors import singled_out, with_floors
from harkback.retrieval.ranking.shortlist import Shortlist
from harkback.retrieval.ranking.signals import ranking_inputs

# In log odds, for each better hit from the same session.
_CROWDING_PENALTY = 0.8
# In log odds. Logs repeat the words of a task, and no labelled chat has any to learn that from.
_TOOL_OUTPUT_PENALTY = np.float32(1.5)
# The groups of signals that tell records apart, and so can explain a hit.
_EXPLAINED = (
    *("keyword", "vector", "content", "affinity", "neighbours", "session"),
    *("role", "author", "date", "recency"),
)


class FittedStage:
    """Arrays follow the shortlist, which must not be empty. A place is an index into them."""

    def __init__(self, shortlist: Shortlist) -> None:
        self.shortlist = shortlist
        self._first = first = shortlist.first_stage
        self._table = network("ranking").table(ranking_inputs(shortlist))
        if "vector" in first.legs and not shortlist.is_all_embedded:
            # A record without a vector is judged by its words, and not as a poor match in meaning.
            by_words = network("ranking").table(ranking_inputs(shortlist, with_vectors=False))
            pending = ~shortlist.is_embedded
            self._table[pending] = by_words[pending]
        self.is_singled_out = singled_out(shortlist)
        fitted = network("ranking").log_odds(self._table)
        if first.request.ranking.roles:
            fitted -= _TOOL_OUTPUT_PENALTY * shortlist.records["is_tool_output"]
        self.log_odds = with_floors(fitted, shortlist, self.is_singled_out)
        self.changes = Changes(shortlist, self.log_odds, self.is_singled_out)
        self.confidence, self.order = self.changes.confidence, self._spread(self.changes.order)

    @cached_property
    def contributions(self) -> dict[str, list[float]]:
        """What each kind of signal adds to each log odds, against the shortlist's average."""
        found = network("ranking").contributions(self._table, _EXPLAINED)
        for name, leg in self._first.legs.items():
            # Signals interact, and a reason must not contradict the match that the reader sees.
            match = leg.match[self.shortlist.rows]
            found[name] *= (found[name] > 0) == ((match >= match.mean()) & (match > 0))
        for name in ("vector", "content", "affinity"):
            found[name] *= self.shortlist.is_embedded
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
