"""Pair the best records with later ones that may replace, correct or retract them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.indexes.text.analysis import index_terms
from harkback.indexes.text.english import NEGATIONS, STOP_WORDS
from harkback.retrieval.networks import Inputs, Signals
from harkback.retrieval.ranking.duplicates import are_variants
from harkback.retrieval.ranking.shortlist import Shortlist
from harkback.retrieval.ranking.signals import can_probe

# Each record is paired with this many of the later ones that are most like it and likeliest hits.
_PAIRS, _PAIRS_FOR_CONTEXT = 3, 10
_LOG_ODDS_SHARE = 0.05
# How many of the best records are checked, and from what log odds.
_CHECKED, _CHECKED_FOR_CONTEXT = 3, 16
_LEAST_LOG_ODDS = -3
_DAY = 86_400e6
_LONGEST_GAP_IN_DAYS = 30
_LONGEST_TEXT = 2000
_MOST_SHARED = 5
_SHARED_BY_A_CORRECTION = 3
COMMON_TERMS = frozenset(index_terms(" ".join(STOP_WORDS)))
# Each class is a signal, so a change here needs a new fit.
_WORD_CLASSES = {
    "change": "switched moved changed replaced swapped migrated upgraded raised lowered "
    "rescheduled renamed bumped instead",
    "end": "anymore longer stopped quit dropped removed cancelled sold left",
    "correction": "actually turns wrong correction scratch mistake mistaken misread sorry real",
    "present": "now new since",
    "negation": NEGATIONS,
    "first_person": "i my we our",
}
_CLASS_BITS = {
    term: 1 << number
    for number, words in enumerate(_WORD_CLASSES.values())
    for term in index_terms(words)
}
_CLASSED = frozenset(_CLASS_BITS)
_BITS = 1 << np.arange(len(_WORD_CLASSES))[:, None]


class Pairs(NamedTuple):
    """Places in the shortlist, and what the replacement network reads about each pair."""

    earlier: Integers
    later: Integers
    inputs: Inputs
    are_variants: list[bool]
    """Whether the two are worded nearly alike, and the later one has no word of change."""

    @property
    def are_corrections(self) -> NDArray[np.bool_]:
        """Whether the later record says that it corrects something, and names the same things."""
        signals = self.inputs.signals
        shares_enough = np.greater_equal(signals["pair"]["shared"], _SHARED_BY_A_CORRECTION)
        corrections: NDArray[np.bool_] = np.logical_and(
            signals["later"]["correction"], shares_enough
        )
        return corrections


def pairs(shortlist: Shortlist, log_odds: Floats) -> Pairs | None:
    """Pair the best records with the later ones that might replace them."""
    if not len(places := _checked(shortlist, log_odds)):
        return None
    request, records = shortlist.first_stage.request, shortlist.records
    if has_vector_leg := "vector" in shortlist.first_stage.legs:
        centred, likeness = shortlist.centred[shortlist.rows], shortlist.likeness(places)
    else:
        centred, likeness = np.zeros(len(records)), np.zeros((len(places), len(records)))
    width = _PAIRS_FOR_CONTEXT if request.is_for_context else _PAIRS
    distance = -_LOG_ODDS_SHARE * log_odds - likeness.astype(np.float64)
    which, later, nearness = nearest(distance, _may_replace(shortlist, places), width)
    if not len(which):
        return None
    both = np.array([earlier := places[which], later])
    described = records.take(both)
    times, segments = described["at"], described["segment"]
    has_vectors = shortlist.is_embedded[earlier] & shortlist.is_embedded[later] & has_vector_leg
    own_log_odds = log_odds[both]
    sides = {
        "centred": centred[both] * has_vectors,
        "log_odds": np.maximum(own_log_odds, 2 * _LEAST_LOG_ODDS),
        "lag": np.minimum(log_odds.max() - own_log_odds, -2 * _LEAST_LOG_ODDS),
        "machine": described["by_machine"],
        "memory": described["is_memory"],
        "question": described["is_question"],
        "length": np.log1p(np.minimum(described["length"], _LONGEST_TEXT)),
    }
    terms = _terms(shortlist, both)
    signals = class_signals(terms, both)
    for name, values in sides.items():
        signals["earlier"][name], signals["later"][name] = values[0], values[1]
    shared_words, variants = _compare_words(terms, both, request.terms)
    signals["pair"] = {
        **shared_words,
        "has_vectors": has_vectors,
        "likeness": likeness[which, later],
        **nearness,
        "days": log_days(times[1] - times[0]),
        "same_session": segments[0] == segments[1],
        "adjacent": described["next"][0] == shortlist.rows[later],
        "shortlist": math.log(len(records)),
    }
    vectors = {}
    if has_vector_leg and can_probe(request):
        signals["probe"] = {"on": has_vectors}
        probed = shortlist.to_probe.take(both, axis=0)
        if not shortlist.is_all_embedded:
            probed *= has_vectors[:, None]
        vectors = {"old": probed[0], "new": probed[1]}
    return Pairs(earlier, later, Inputs(len(later), signals, vectors), variants)


def _may_replace(shortlist: Shortlist, places: Integers) -> NDArray[np.bool_]:
    """Return a row for each of these places, of the records that could replace it."""
    records, order, checked = shortlist.records, shortlist.time_order, places[:, None]
    checksums, is_tool_output = records["checksum"], records["is_tool_output"]
    may_replace: NDArray[np.bool_] = (order > order[checked]) & (checksums != checksums[checked])
    if is_tool_output.any():
        # A log repeats a statement's words, and does not take it back.
        may_replace &= is_tool_output <= is_tool_output[checked]
    if len(numbers := shortlist.first_stage.candidates.pool.authors) > 1:
        # What one person says of themselves does not replace what another said.
        authors = records["author"]
        is_own = authors == authors[checked]
        if None in numbers:
            anonymous = authors == numbers[None]
            is_own |= anonymous | anonymous[checked]
        may_replace &= is_own
    return may_replace


def nearest(
    distance: Floats, may_replace: NDArray[np.bool_], width: int
) -> tuple[Integers, Integers, Signals]:
    """Return the rows and columns of each row's nearest allowed pairs, and how near each is."""
    distance = np.where(may_replace, distance, np.inf)
    order = distance.argsort(axis=1, kind="stable")[:, :width]
    least = distance[np.arange(len(order))[:, None], order]
    rows, rank = (least < np.inf).nonzero()
    columns, lag = order[rows, rank], least[rows, rank] - least[rows, 0]
    return rows, columns, {"rank": np.log1p(rank), "lag": lag}


def log_days(gaps: Integers) -> Floats:
    days: Floats = np.log1p(np.minimum(gaps / _DAY, _LONGEST_GAP_IN_DAYS))
    return days


def _checked(shortlist: Shortlist, log_odds: Floats) -> Integers:
    """Return the places of the best records or, for a block, of all that it might quote."""
    best = (-log_odds).argsort(kind="stable")
    leaders = best[:_CHECKED]
    if not shortlist.first_stage.request.is_for_context:
        return leaders[log_odds[leaders] > _LEAST_LOG_ODDS]
    around = shortlist.records[["previous", "next"]][leaders].tolist()
    (beside,) = np.isin(shortlist.rows, around).nonzero()
    return np.array(list(dict.fromkeys([*best[:_CHECKED_FOR_CONTEXT], *beside])))


def _terms(shortlist: Shortlist, both: Integers) -> dict[int, frozenset[str]]:
    places = list(set(both.ravel().tolist()))
    texts = shortlist.first_stage.candidates.terms_of(shortlist.chunks[places].tolist())
    return dict(zip(places, (frozenset(text.split()) for text in texts), strict=True))


def _compare_words(
    terms: dict[int, frozenset[str]], both: Integers, query_terms: Sequence[str]
) -> tuple[Signals, list[bool]]:
    """Return the signals of each pair's shared terms, and whether the two are variants."""
    olds, news = both.tolist()
    content = {old: terms[old] - COMMON_TERMS for old in set(olds)}
    asked, counts, variants = set(query_terms), [], []
    for old, new in zip(olds, news, strict=True):
        before, after = terms[old], terms[new]
        shared = content[old] & after
        overlap = len(shared) / (min(len(content[old]), len(after)) or 1)
        has_asked = not asked.isdisjoint(shared), not asked.isdisjoint(after)
        counts.append((overlap, min(len(shared), _MOST_SHARED), *has_asked))
        variants.append(are_variants(before, after) and _CLASSED.isdisjoint(after - before))
    names = "overlap", "shared", "shares_query_term", "later_has_query_term"
    return dict(zip(names, np.array(counts, float).T, strict=True)), variants


def class_signals(terms: dict[int, frozenset[str]], both: Integers) -> dict[str, Signals]:
    """Say which classes of word each side of each pair has."""
    classes = np.zeros(max(terms) + 1, int)
    for place, held in terms.items():
        classes[place] = sum({_CLASS_BITS[term] for term in held & _CLASSED})
    has_class = (classes[both][:, None] & _BITS) > 0
    return {
        "earlier": dict(zip(_WORD_CLASSES, has_class[0], strict=True)),
        "later": dict(zip(_WORD_CLASSES, has_class[1], strict=True)),
    }
