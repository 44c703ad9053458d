"""The signals from which the ranking network scores a shortlist. Changing one needs a new fit.

A group that a switch turns off, or whose leg is missing, is left out. Its signal `on` is then zero,
and the network was fitted on such recalls too. Every signal costs time in every recall, so one is
here only if cross-validation is worse without it.
"""

import math

import numpy as np

from harkback.indexes.vector.cosine import centred_cosines, cosines
from harkback.retrieval.networks import Inputs, Signals, default_centre
from harkback.retrieval.pool import NO_ROW
from harkback.retrieval.query import wording
from harkback.retrieval.query.cues import closeness
from harkback.retrieval.ranking import fusion
from harkback.retrieval.ranking.scoring import Leg, by_or_about
from harkback.retrieval.ranking.shortlist import LEADERS, SIZE, Shortlist
from harkback.retrieval.request import Request

# A network knows nothing beyond the values that it was fitted on, so these are capped.
_LARGEST_SCOPE = 10_000
_MOST_TERMS = 40
_LONGEST_TEXT = 5000
_MATCH_RANGE = -4, 8
_LOG_RANKS = np.log1p(np.arange(SIZE))
_RECIPROCAL_RANKS = fusion.reciprocal_ranks(SIZE) / fusion.FIRST_PLACE
_KEYWORD_AROUND = "previous_keyword", "next_keyword", "second_previous_keyword"
_CENTRED_AROUND = "previous_centred", "next_centred", "second_previous_centred"


def ranking_inputs(shortlist: Shortlist, *, with_vectors: bool = True) -> Inputs:
    first, rows = shortlist.first_stage, shortlist.rows
    legs = {name: leg for name, leg in first.legs.items() if with_vectors or name != "vector"}
    reader = _Reader(shortlist, legs)
    request, ranking, cues = first.request, first.request.ranking, first.candidates.cues
    groups = {
        "query": query_signals(request),
        "fused": reader.fused(),
        "keyword": "keyword" in legs and reader.keyword(),
        "vector": "vector" in legs and reader.vector(),
        "neighbours": ranking.neighbours and reader.neighbours(),
        "session": ranking.sessions and reader.boosts("session"),
        "role": ranking.roles and reader.role(),
        "author": cues.authors and {"named": by_or_about(first.candidates, request)[rows]},
        "date": cues.periods and {"closeness": closeness(shortlist.records["at"], cues.periods)},
        "recency": ranking.repeats and reader.recency(),
    }
    signals = {group: {"on": 1, **found} for group, found in groups.items() if found}
    vectors = {}
    if "vector" in legs and can_probe(request):
        assert request.vector is not None
        signals["probe"] = {"on": 1}
        vectors["prompt"] = (request.vector - default_centre())[None]
        if ranking.roles:
            vectors["content"] = shortlist.to_probe
    return Inputs(len(rows), signals, vectors)


def can_probe(request: Request) -> bool:
    """Return whether the vectors are those that the probes know: the default's, of English."""
    return request.has_default_embedder and not wording.is_foreign(request.query)


def query_signals(request: Request) -> Signals:
    query, words = request.query, wording.words(request.query)
    return {
        **{name: not members.isdisjoint(words) for name, members in wording.WORD_CLASSES.items()},
        "past": wording.asks_about_the_past(request.own_query),
        "question": "?" in query or "？" in query,
        "terms": math.log1p(min(len(request.terms), _MOST_TERMS)),
        "bare": wording.is_bare(query),
        "pleasantry": wording.is_pleasantry(query),
        "opens_with_pleasantry": wording.opens_with_pleasantry(query),
        "foreign": (foreign := wording.is_foreign(query)),
        "foreign_to_model": foreign and request.has_default_embedder,
        "with_recent": request.is_follow_up,
    }


class _Reader:
    def __init__(self, shortlist: Shortlist, legs: dict[str, Leg]) -> None:
        self._shortlist, self._first, self._legs = shortlist, shortlist.first_stage, legs
        self._candidates, self._request = self._first.candidates, self._first.request
        self._rows, self._records = shortlist.rows, shortlist.records
        self._pool = self._candidates.pool
        if "vector" in legs:
            self._centred = shortlist.centred[self._rows]
            self._likeness = shortlist.likeness_of_leaders.copy()
            np.fill_diagonal(self._likeness, 0)
            self._leader_weights = shortlist.promise[:LEADERS] / shortlist.promise[0]

    def fused(self) -> Signals:
        return {
            "score": self._first.scores[self._rows] / fusion.FIRST_PLACE,
            "rank": _LOG_RANKS[: len(self._rows)],
            "scope": math.log1p(min(self._candidates.statistics.documents, _LARGEST_SCOPE)),
        }

    def keyword(self) -> Signals:
        statistics, held = self._candidates.statistics, self._shortlist.held_terms
        idf = statistics.idf * self._shortlist.is_subject
        shares = idf / max(idf.sum(), 1e-9)
        highest_idf = math.log1p(max(statistics.documents - 0.5, 0.5) / 1.5)
        match = self._legs["keyword"].match[self._rows]
        best, coverage = match.max(), shares @ held
        # In a tiny scope no held term is rare, so plain counts say more than weights do.
        count = held.sum(axis=0)
        return {
            "count": np.log1p(count),
            "share_of_terms": count / max(np.count_nonzero(self._shortlist.is_subject), 1),
            "match": np.log1p(match),
            "best_match": math.log1p(best),
            "share_of_best": match / max(best, 1e-9),
            "coverage": coverage,
            "best_coverage": coverage.max(),
            "scope_coverage": shares @ (statistics.frequencies > 0),
            "rarest": (held * idf[:, None]).max(axis=0, initial=0) / highest_idf,
            "exact": self._first.is_exact[self._rows],
            "respelled": bool(self._request.corrections),
        }

    def vector(self) -> Signals:
        match = self._legs["vector"].match[self._rows]
        match = np.minimum(np.maximum(match, _MATCH_RANGE[0]), _MATCH_RANGE[1])
        return {
            "match": match,
            "best_match": match.max(),
            "centred": self._centred,
            "best_centred": self._centred.max(),
            "likest": self._likeness.max(axis=0),
            "like_the_best": self._leader_weights @ self._likeness,
        } | self._absolute()

    def _absolute(self) -> Signals:
        """Measure from the embedder's centre, which does not depend on what the scope holds."""
        query, centre, shortlist = self._request.vector, self._request.centre, self._shortlist
        if query is None or centre is None:
            return {}
        assert self._candidates.cosines is not None
        absolute = shortlist.is_embedded * centred_cosines(
            self._candidates.cosines[shortlist.chunks],
            float(query @ centre),
            cosines(shortlist.vectors, centre),
            float(centre @ centre),
        )
        return {"has_centre": 1, "absolute": absolute, "best_absolute": absolute.max()}

    def neighbours(self) -> Signals:
        records, before = self._pool.records, self._records["previous"]
        rows = np.array([before, self._records["next"], records["previous"][before]])
        there = (rows != NO_ROW) & self._candidates.eligible[rows]
        there[2] &= there[0]
        length = np.log1p(np.minimum(records["length"][before], _LONGEST_TEXT))
        signals = self.boosts("neighbours") | {
            "has_previous": there[0],
            "has_next": there[1],
            "previous_asks": there[0] & records["is_question"][before],
            "previous_length": there[0] * length,
        }
        if keyword := self._legs.get("keyword"):
            shares = there * keyword.raw[rows] / max(keyword.raw.max(), 1e-9)
            signals |= zip(_KEYWORD_AROUND, shares, strict=True)
        if "vector" in self._legs:
            signals |= zip(_CENTRED_AROUND, there * self._shortlist.centred[rows], strict=True)
        return signals

    def role(self) -> Signals:
        by_machine = self._records["by_machine"]
        signals: Signals = {
            "machine": by_machine,
            "machines": np.count_nonzero(by_machine) / len(by_machine),
            "memory": self._records["is_memory"],
            "question": self._records["is_question"],
            "length": np.log1p(np.minimum(self._records["length"], _LONGEST_TEXT)),
        }
        if "vector" in self._legs:
            distance = 2 * by_machine - self._centred
            ranks = np.sort(distance).searchsorted(distance)  # Equal ones share a rank.
            signals["rank_among_people"] = _RECIPROCAL_RANKS[ranks]
        return signals

    def recency(self) -> Signals:
        order, segments = self._shortlist.time_order, self._records["segment"]
        signals: Signals = {"order": (order + 0.5) / len(order)}
        if "vector" in self._legs:
            follows = (order > order[:LEADERS, None]) & (segments != segments[:LEADERS, None])
            echoes = self._likeness * follows * self._leader_weights[:, None]
            signals["follows_its_like"] = echoes.max(axis=0)
        return signals

    def boosts(self, name: str) -> Signals:
        return {
            f"{leg.name}_boost": np.log1p(np.maximum(leg.boosts[name][self._rows], 0))
            for leg in self._legs.values()
        }
