"""Lower bounds on confidence, for matches that labelled data has too few of to learn from."""

import numpy as np
from numpy.typing import NDArray

from harkback.retrieval.networks import Array
from harkback.retrieval.query import wording
from harkback.retrieval.query.cues import closeness
from harkback.retrieval.query.identifiers import code_term_groups
from harkback.retrieval.ranking.first_stage import holders
from harkback.retrieval.ranking.scoring import by_or_about
from harkback.retrieval.ranking.shortlist import Shortlist

_SAME_VECTOR = 0.999
# In standard deviations. With no keywords to single it out, a look-alike could displace it.
_OVERWHELMING_MATCH = 5
# The first stage's winner is right one time in three even where the network doubts it, if it has
# this many of the query's terms and this share of them.
_MANY_TERMS, _MOST_TERMS = 3, 0.75
_WINNER_LOG_ODDS = -1.0


def singled_out(shortlist: Shortlist) -> NDArray[np.bool_]:
    """Find what the query picks out by a code, bare keywords, its very text, or only its cues."""
    first, rows = shortlist.first_stage, shortlist.rows
    candidates, request, cues = first.candidates, first.request, first.candidates.cues
    if cues.is_author_or_date_only:
        is_cued = np.ones(len(rows), bool)
        if cues.periods:
            is_cued &= closeness(shortlist.records["at"], cues.periods) == 1
        return is_cued & by_or_about(candidates, request)[rows] if cues.authors else is_cued
    found = first.is_exact[rows]
    if found.any() and not wording.is_bare(request.query):
        found = holders(candidates, request, code_term_groups(request))[rows]
    if vector := first.legs.get("vector"):
        found |= vector.raw[rows] >= _SAME_VECTOR
        if request.mode == "vector":
            found |= vector.match[rows] >= _OVERWHELMING_MATCH
    return found


def with_floors(log_odds: Array, shortlist: Shortlist, is_singled_out: NDArray[np.bool_]) -> Array:
    """Raise a clear winner, and give what is singled out even odds, in the first stage's order."""
    log_odds, scores = log_odds.copy(), shortlist.first_stage.scores[shortlist.rows]
    if "keyword" in shortlist.first_stage.legs:
        winner = scores.argmax()
        held = np.count_nonzero(shortlist.held_terms[:, winner])
        if held >= max(_MANY_TERMS, _MOST_TERMS * np.count_nonzero(shortlist.is_subject)):
            log_odds[winner] = max(log_odds[winner], _WINNER_LOG_ODDS)
    (places,) = is_singled_out.nonzero()
    if len(places):
        places = places[np.argsort(-scores[places], kind="stable")]
        log_odds[places] = np.sort(np.logaddexp(log_odds[places], 0))[::-1]
    return log_odds
