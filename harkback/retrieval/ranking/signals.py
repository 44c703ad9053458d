"""The signals from which the ranking network scores a shortlist. Changing one needs a new fit.

A group that a switch turns off, or whose leg is missing, is left out. Its signal `on` is then zero,
and the network was fitted on such recalls too.
"""

import math

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.indexes.vector.cosine import centred_cosines, cosines
from harkback.retrieval.networks import Inputs, Signals, default_centre
from harkback.retrieval.pool import NO_ROW
from harkback.retrieval.query import wording
from harkback.retrieval.query.cues import closeness
from harkback.retrieval.ranking import fusion
from harkback.retrieval.ranking.scoring import by_or_about
from harkback.retrieval.ranking.shortlist import SIZE, Shortlist
from harkback.retrieval.request import Request

# A network knows nothing beyond the values that it was fitted on, so these are capped.
_LARGEST_SCOPE = 10_000
_MOST_TERMS = 40
_LONGEST_TEXT = 5000
_MATCH_RANGE = -4, 8
# A record is compared with this many of the most promising.
_LEADERS = 10
_RECIPROCAL_RANKS = fusion.reciprocal_ranks(SIZE) / fusion.FIRST_PLACE
_LOG_RANKS = np.log1p(np.arange(SIZE))
_IS_AHEAD = np.tri(SIZE, k=-1, dtype=bool)
_AROUND = ("previous", "next", "second_previous", "second_next")


def ranking_inputs(shortlist: Shortlist) -> Inputs:
    first, reader = shortlist.first_stage, _Reader(shortlist)
    request, ranking, cues = first.request, first.request.ranking, first.candidates.cues
    groups = {
        "query": query_signals(request),
        "fused": reader.fused(),
        "keyword": "keyword" in first.legs and reader.keyword(),
        "vector": "vector" in first.legs and reader.vector(),
        "neighbours": ranking.neighbours and reader.neighbours(),
        "session": ranking.sessions and reader.session(),
        "role": ranking.roles and reader.role(),
        "author": cues.authors and reader.author(),
        "date": cues.periods and reader.date(),
        "recency": ranking.repeats and reader.recency(),
    }
    signals = {group: {"on": 1, **found} for group, found in groups.items() if found}
    vectors = {}
    if "vector" in first.legs and can_probe(request):
        assert request.vector is not None
        signals["probe"] = {"on": 1}
        vectors["prompt"] = (request.vector - default_centre())[None]
        if ranking.roles:
            vectors["content"] = shortlist.to_probe
    return Inputs(len(shortlist.rows), signals, vectors)


def can_probe(request: Request) -> bool:
    """Return whether the vectors are those that the probes know: the default's, of English."""
    return request.has_default_embedder and not wording.is_foreign(request.query)


def query_signals(request: Request) -> Signals:
    query, words = request.query, wording.words(request.query)
    return {
        **{name: not members.isdisjoint(words) for name, members in wording.WORD_CLASSES.items()},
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
    def __init__(self, shortlist: Shortlist) -> None:
        self._shortlist, self._first = shortlist, shortlist.first_stage
        self._candidates, self._request = self._first.candidates, self._first.request
        self._rows, self._records = shortlist.rows, shortlist.records
        self._pool = self._candidates.pool
        self._share = shortlist.promise / shortlist.promise[0]
        self._same_session = self._records["segment"][:, None] == self._records["segment"]
        if shortlist.centred is not None:
            self._centred = shortlist.centred[self._rows]
            self._likeness = shortlist.likeness(slice(_LEADERS))
            np.fill_diagonal(self._likeness, 0)
        if "keyword" in self._first.legs:
            self._read_terms()

    def _read_terms(self) -> None:
        candidates, terms = self._candidates, self._request.terms
        self._is_subject = np.array([t not in candidates.cues.name_terms for t in terms], float)
        idf = candidates.statistics.idf * self._is_subject
        self._term_shares = idf / max(idf.sum(), 1e-9)
        self._rarity = idf / math.log1p(max(candidates.statistics.documents - 0.5, 0.5) / 1.5)
        self._holders = self._pool.chunks["record"][candidates.matches.documents]
        self._held = self._terms_in(self._holders, self._rows)

    def _terms_in(self, holders: Integers, rows: Integers) -> NDArray[np.bool_]:
        """Return a table of which of the query's terms each of these rows holds."""
        column = np.full(len(self._pool.records) + 1, len(rows))
        column[rows] = np.arange(len(rows))
        held = np.zeros((len(self._term_shares), len(rows) + 1), bool)
        held[self._candidates.matches.terms, column[holders]] = True
        return held.take(column[rows], axis=1)

    def fused(self) -> Signals:
        return {
            "score": self._first.scores[self._rows] / fusion.FIRST_PLACE,
            "rank": _LOG_RANKS[: len(self._rows)],
            "scope": math.log1p(min(self._candidates.statistics.documents, _LARGEST_SCOPE)),
        }

    def keyword(self) -> Signals:
        match = self._first.legs["keyword"].match[self._rows]
        best, coverage = match.max(), self._term_shares @ self._held
        # In a tiny scope no held term is rare, so plain counts say more than weights do.
        count = self._is_subject @ self._held
        return {
            "count": np.log1p(count),
            "share_of_terms": count / max(self._is_subject.sum(), 1),
            "match": np.log1p(match),
            "best_match": math.log1p(best),
            "share_of_best": match / max(best, 1e-9),
            "rank": _reciprocal_ranks(match) * (match > 0),
            "coverage": coverage,
            "best_coverage": coverage.max(),
            "scope_coverage": self._term_shares @ (self._candidates.statistics.frequencies > 0),
            "rarest": (self._held * self._rarity[:, None]).max(axis=0, initial=0),
            "rarity": np.log1p(self._rarity @ self._held),
            "exact": self._first.is_exact[self._rows],
            "respelled": bool(self._request.corrections),
        }

    def vector(self) -> Signals:
        shortlist, leg = self._shortlist, self._first.legs["vector"]
        embedded, match = leg.ranked[self._rows], _capped(leg.match[self._rows])
        typical = np.where(embedded, shortlist.to_mean, self._candidates.mean.square)
        typical -= typical.sum() / len(typical)
        return {
            "match": match,
            "best_match": match.max(),
            "rank": _reciprocal_ranks(match),
            "centred": self._centred,
            "best_centred": self._centred.max(),
            "centred_rank": _reciprocal_ranks(self._centred),
            "typicality": typical / max(math.sqrt(typical @ typical / len(typical)), 1e-3),
            "likest": self._likeness.max(axis=0),
            "like_the_best": self._share[:_LEADERS] @ self._likeness,
        } | self._absolute(embedded)

    def _absolute(self, embedded: NDArray[np.bool_]) -> Signals:
        """Measure from the embedder's centre, which does not depend on what the scope holds."""
        query, centre, shortlist = self._request.vector, self._request.centre, self._shortlist
        if query is None or centre is None:
            return {}
        assert self._candidates.cosines is not None
        absolute = embedded * centred_cosines(
            self._candidates.cosines[shortlist.chunks],
            float(query @ centre),
            cosines(shortlist.vectors, centre),
            float(centre @ centre),
        )
        return {"has_centre": 1, "absolute": absolute, "best_absolute": absolute.max()}

    def neighbours(self) -> Signals:
        records, eligible = self._pool.records, self._candidates.eligible
        before, after = self._records["previous"], self._records["next"]
        rows = np.array([before, after, records["previous"][before], records["next"][after]])
        there = (rows != NO_ROW) & eligible[rows]
        there[2:] &= there[:2]
        near = rows[:2]
        around = {
            "is_there": there[:2],
            "asks": records["is_question"][near],
            "length": np.log1p(np.minimum(records["length"][near], _LONGEST_TEXT)),
        }
        if keyword := self._first.legs.get("keyword"):
            held = self._terms_in(self._holders, near.ravel()).reshape(-1, *near.shape)
            added = (held > self._held[:, None]).reshape(-1, near.size)
            around["keyword"] = keyword.raw[rows] / max(keyword.raw.max(), 1e-9)
            around["coverage"] = (self._term_shares @ added).reshape(near.shape)
        if (centred := self._shortlist.centred) is not None:
            assert self._pool.vectors is not None
            mean, chunks = self._candidates.mean, records["first_chunk"][near]
            raw = np.vecdot(self._pool.vectors.take(chunks, axis=0), self._shortlist.vectors)
            around["match"] = _capped(self._first.legs["vector"].match[near])
            around["centred"] = centred[rows]
            around["likeness"] = centred_cosines(
                raw, self._shortlist.to_mean, mean.products[chunks], mean.square
            )
        signals = self._boosts("neighbours")
        for name, values in around.items():
            for side, row in zip(_AROUND, values * there[: len(values)], strict=False):
                signals[f"{side}_{name}"] = row
        return signals

    def session(self) -> Signals:
        same, size = self._same_session, len(self._rows)
        leader = same.argmax(axis=1)
        signals = self._boosts("session") | {
            "ahead": _LOG_RANKS[(same & _IS_AHEAD[:size, :size]).sum(axis=1)],
            "mass": np.log1p(np.bincount(leader, self._share)[leader]),
            "best": self._share[leader],
        }
        if self._shortlist.centred is not None:
            signals["centred"] = self._centred[leader]
        if "keyword" in self._first.legs:
            segments = self._pool.records["segment"]
            held = self._terms_in(segments[self._holders], self._records["segment"])
            signals["coverage"] = self._term_shares @ held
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
        if self._shortlist.centred is not None:
            signals["rank_among_people"] = _reciprocal_ranks(self._centred - 2 * by_machine)
        if "keyword" in self._first.legs:
            # A term that replies repeat at length may still be rare in what people said.
            holders = np.maximum((self._held > by_machine).sum(axis=1), 1)
            signals["rare_among_people"] = (self._term_shares / np.sqrt(holders)) @ self._held
        return signals

    def author(self) -> Signals:
        named = by_or_about(self._candidates, self._request)[self._rows]
        return self._boosts("author") | {"named": named}

    def date(self) -> Signals:
        close = closeness(self._records["at"], self._candidates.cues.periods)
        return self._boosts("date") | {"closeness": close}

    def recency(self) -> Signals:
        order = self._shortlist.time_order
        signals: Signals = {"order": (order + 0.5) / len(order)}
        if self._shortlist.centred is not None:
            leaders = slice(_LEADERS)
            echoes = self._likeness * ~self._same_session[leaders] * self._share[leaders, None]
            later = echoes * (order > order[leaders, None])
            signals["follows_its_like"] = later.max(axis=0)
            signals["precedes_its_like"] = (echoes - later).max(axis=0)
        return signals

    def _boosts(self, name: str) -> Signals:
        return {
            f"{leg.name}_boost": np.log1p(np.maximum(leg.boosts[name][self._rows], 0))
            for leg in self._first.legs.values()
        }


def _reciprocal_ranks(values: Floats) -> Floats:
    """Return 1 for the highest value, and less for each after it. Equal values share a rank."""
    negated = -values
    ranks: Floats = _RECIPROCAL_RANKS[np.sort(negated).searchsorted(negated)]
    return ranks


def _capped(match: Floats) -> Floats:
    capped: Floats = np.minimum(np.maximum(match, _MATCH_RANGE[0]), _MATCH_RANGE[1])
    return capped
