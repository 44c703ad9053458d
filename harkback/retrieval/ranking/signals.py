"""The signals from which the ranking network scores a shortlist. Changing one needs a new fit.

A group that a switch turns off, or whose leg is missing, is left out. Its signal `on` is then zero,
and the network was fitted on such recalls too.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.indexes.vector.cosine import cosines, products
from harkback.retrieval.networks import Inputs
from harkback.retrieval.pool import NO_ROW
from harkback.retrieval.query import wording
from harkback.retrieval.query.cues import closeness
from harkback.retrieval.ranking import fusion
from harkback.retrieval.ranking.scoring import by_or_about
from harkback.retrieval.ranking.shortlist import SIZE, Shortlist, directions
from harkback.retrieval.request import Request

Signals = Iterator[tuple[str, ArrayLike]]

# No scope that the network was fitted on has more chunks, nor any query more terms.
_LARGEST_SCOPE = 10_000
_MOST_TERMS = 40
# A record is compared with this many of the most promising.
_LEADERS = 20
_RECIPROCAL_RANKS = fusion.reciprocal_ranks(SIZE) / fusion.FIRST_PLACE


def ranking_inputs(shortlist: Shortlist) -> Inputs:
    first, reader = shortlist.first_stage, _Reader(shortlist)
    request, ranking = first.request, first.request.ranking
    groups = {
        "query": query_signals(request),
        "fused": reader.fused(),
        "keyword": "keyword" in first.legs and reader.keyword(),
        "vector": "vector" in first.legs and reader.vector(),
        "neighbours": ranking.neighbours and reader.neighbours(),
        "session": ranking.sessions and reader.session(),
        "role": ranking.roles and reader.role(),
        "author": first.candidates.cues.authors and reader.author(),
        "date": first.candidates.cues.periods and reader.date(),
        "recency": ranking.repeats and reader.recency(),
    }
    signals = {
        f"{group}.{name}": values
        for group, its_signals in groups.items()
        if its_signals
        for name, values in (("on", 1), *its_signals)
    }
    vectors = {}
    if reader.vectors is not None and can_probe(request):
        assert request.vector is not None
        signals["probe.on"] = 1
        vectors["prompt"] = (request.vector - request.centre)[None]
        if ranking.roles:
            vectors["content"] = reader.vectors - request.centre
    return Inputs(len(shortlist.rows), signals, vectors)


def can_probe(request: Request) -> bool:
    """Return whether the vectors are those that the probes know: the default's, of English."""
    return request.has_default_embedder and not wording.is_foreign(request.query)


def query_signals(request: Request) -> Signals:
    words = set(wording.words(request.query))
    for name, members in wording.WORD_CLASSES.items():
        yield name, not members.isdisjoint(words)
    yield "question", "?" in request.query or "？" in request.query
    yield "terms", math.log1p(min(len(request.terms), _MOST_TERMS))
    yield "stop_words", min(max(len(words) - len(request.terms), 0), 3)
    yield "pleasantry", wording.is_pleasantry(request.query)
    yield "foreign", (foreign := wording.is_foreign(request.query))
    yield "foreign_to_model", foreign and request.has_default_embedder
    yield "with_recent", request.is_follow_up


class _Reader:
    def __init__(self, shortlist: Shortlist) -> None:
        self._shortlist, self._first = shortlist, shortlist.first_stage
        self._candidates, self._request = self._first.candidates, self._first.request
        self._rows = rows = shortlist.rows
        self._pool = pool = self._candidates.pool
        self._records = pool.records[rows]
        self._share = shortlist.promise / shortlist.promise[0]
        self._same_session = self._records["segment"][:, None] == self._records["segment"]
        self.vectors = None
        if shortlist.centred is not None and pool.vectors is not None:
            self.vectors = pool.vectors[shortlist.chunks]
            self._directions = directions(self.vectors, self._candidates.mean.vector)
            self._likeness = products(self._directions, self._directions[:_LEADERS].T)
            np.fill_diagonal(self._likeness[:_LEADERS], 0)
        if "keyword" in self._first.legs:
            self._read_terms()

    def _read_terms(self) -> None:
        candidates, terms = self._candidates, self._request.terms
        idf = candidates.statistics.idf * [term not in candidates.cues.name_terms for term in terms]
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
        return held[:, column[rows]]

    def fused(self) -> Signals:
        yield "score", self._first.scores[self._rows] / fusion.FIRST_PLACE
        yield "rank", np.log1p(np.arange(len(self._rows)))
        yield "scope", math.log1p(min(self._candidates.statistics.documents, _LARGEST_SCOPE))

    def keyword(self) -> Signals:
        match = self._first.legs["keyword"].match[self._rows]
        yield "match", np.log1p(match)
        yield "best_match", math.log1p(best := match.max())
        yield "share_of_best", match / max(best, 1e-9)
        yield "rank", _reciprocal_ranks(match) * (match > 0)
        yield "coverage", (coverage := self._term_shares @ self._held)
        yield "best_coverage", coverage.max()
        yield "scope_coverage", self._term_shares @ (self._candidates.statistics.frequencies > 0)
        rarities = self._held * self._rarity[:, None]
        yield "rarest", rarities.max(axis=0, initial=0)
        yield "rarity", np.log1p(rarities.sum(axis=0))
        yield "exact", self._first.is_exact[self._rows]
        yield "respelled", bool(self._request.corrections)

    def vector(self) -> Signals:
        assert self._shortlist.centred is not None
        assert self.vectors is not None
        assert self._request.vector is not None
        leg, centre = self._first.legs["vector"], self._request.centre
        embedded = leg.ranked[self._rows]
        query = directions(self._request.vector, centre)
        measures = {
            "match": np.clip(leg.match[self._rows], -4, 8),
            "centred": self._shortlist.centred[self._rows],
            # Unlike the other two, this does not depend on what else the scope holds.
            "absolute": cosines(directions(self.vectors, centre), query) * embedded,
        }
        for name, values in measures.items():
            yield name, values
            yield f"best_{name}", values.max()
            yield f"{name}_rank", _reciprocal_ranks(values)
        yield "pending", ~embedded
        mean = self._candidates.mean
        yield "typicality", _standardised(mean.products[self._shortlist.chunks], embedded)
        nearest = np.sort(self._likeness, axis=1)
        yield "likest", nearest[:, -1]
        yield "crowding", nearest[:, -5:].mean(axis=1)
        yield "like_the_best", self._likeness[:, :5] @ self._share[:5]

    def neighbours(self) -> Signals:
        records, eligible = self._pool.records, self._candidates.eligible
        for side in ("previous", "next"):
            near = np.where(eligible[self._records[side]], self._records[side], NO_ROW)
            has_near = near != NO_ROW
            far = records[side][near]
            has_far = has_near & (far != NO_ROW) & eligible[far]
            yield side, has_near
            yield f"{side}_asks", records["is_question"][near] & has_near
            yield f"{side}_length", np.log1p(records["length"][near].clip(max=5000)) * has_near
            if keyword := self._first.legs.get("keyword"):
                scale = 1 / max(keyword.raw.max(), 1e-9)
                yield f"{side}_keyword", keyword.raw[near] * scale * has_near
                yield f"second_{side}_keyword", keyword.raw[far] * scale * has_far
                added = self._terms_in(self._holders, near) & ~self._held
                yield f"{side}_coverage", self._term_shares @ added
            if (centred := self._shortlist.centred) is not None:
                yield f"{side}_match", self._first.legs["vector"].match[near].clip(-4, 8) * has_near
                yield f"{side}_centred", centred[near] * has_near
                yield f"second_{side}_centred", centred[far] * has_far
                yield f"{side}_likeness", self._likeness_to(near) * has_near
        yield from self._boosts("neighbours")

    def _likeness_to(self, rows: Integers) -> Floats:
        assert self._pool.vectors is not None
        vectors = self._pool.vectors[self._pool.records["first_chunk"][rows]]
        likeness: Floats = np.vecdot(
            self._directions, directions(vectors, self._candidates.mean.vector)
        )
        return likeness

    def session(self) -> Signals:
        same = self._same_session
        yield "ahead", np.log1p(np.tril(same, -1).sum(axis=1))
        yield "mass", np.log1p(same @ self._share)
        leader = same.argmax(axis=1)
        yield "best", self._share[leader]
        if self._shortlist.centred is not None:
            yield "centred", self._shortlist.centred[self._rows[leader]]
        if "keyword" in self._first.legs:
            segments = self._pool.records["segment"]
            held = self._terms_in(segments[self._holders], self._records["segment"])
            yield "coverage", self._term_shares @ held
        yield from self._boosts("session")

    def role(self) -> Signals:
        yield "machine", (by_machine := self._records["by_machine"])
        yield "machines", by_machine.mean()
        yield "memory", self._records["is_memory"]
        yield "question", self._records["is_question"]
        yield "length", np.log1p(self._records["length"].clip(max=5000))
        if self._shortlist.centred is not None:
            centred = self._shortlist.centred[self._rows]
            yield "rank_among_people", _reciprocal_ranks(centred - 2 * by_machine)

    def author(self) -> Signals:
        yield "named", by_or_about(self._candidates, self._request)[self._rows]
        yield from self._boosts("author")

    def date(self) -> Signals:
        yield "closeness", closeness(self._records["at"], self._candidates.cues.periods)
        yield from self._boosts("date")

    def recency(self) -> Signals:
        order = np.lexsort((self._records["version"], self._records["at"])).argsort()
        yield "order", (order + 0.5) / len(order)
        if self.vectors is not None:
            leaders = slice(_LEADERS)
            echoes = self._likeness * ~self._same_session[:, leaders] * self._share[leaders]
            is_later = order[:, None] > order[leaders]
            yield "follows_its_like", (echoes * is_later).max(axis=1)
            yield "precedes_its_like", (echoes * ~is_later).max(axis=1)

    def _boosts(self, name: str) -> Signals:
        for leg in self._first.legs.values():
            yield f"{leg.name}_boost", np.log1p(leg.boosts[name][self._rows].clip(min=0))


def _reciprocal_ranks(values: Floats) -> Floats:
    """Return 1 for the highest value, and less for each after it. Equal values share a rank."""
    ranks: Floats = _RECIPROCAL_RANKS[np.sort(-values).searchsorted(-values)]
    return ranks


def _standardised(values: Floats, known: NDArray[np.bool_]) -> Floats:
    values = np.where(known, values, values.max())
    offsets = values - values.mean()
    standardised: Floats = offsets / max(math.sqrt(offsets @ offsets / len(offsets)), 1e-3)
    return standardised
