"""Score a pool's records in each leg. The same pure functions serve every source.

A leg's scores are in standard deviations of the scope, so a boost is worth the same in both
legs, with any embedder, and whether the pool is the whole scope or only its best part.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword import bm25
from harkback.indexes.keyword.bm25 import Floats
from harkback.retrieval.pool import Candidates, Pool
from harkback.retrieval.query.cues import closeness
from harkback.retrieval.ranking.neighbours import Neighbours
from harkback.retrieval.request import Request

_AUTHOR_BOOST = 2.0
_DATE_BOOST = 4.0
# A record gets a cue's whole boost from this many standard deviations of match.
_CLEAR_MATCH = 2.0
_LEAST_CUE_SHARE = 0.1
# Up to this many characters, a message is read as part of an exchange; longer, it stands alone.
_SHORT_MESSAGE = 300
# A long reply touches many subjects, and a question names its subject without settling it.
_LONG_REPLY_DISCOUNT = 0.4
_QUESTION_DISCOUNT = 0.2
# Bounds the size of the terms-by-records table that neighbours' credit needs.
_MAX_TERMS_PASSED_ON = 24


class Leg(NamedTuple):
    name: str
    by_chunk: Floats
    """The BM25 score or cosine of each chunk."""
    raw: Floats
    """The score of each record's best chunk."""
    match: Floats
    """`raw`, in standard deviations of the scope."""
    boosts: dict[str, Floats]
    scores: Floats
    ranked: NDArray[np.bool_]
    """A mask of the records that this leg ranks."""


def score_legs(candidates: Candidates, request: Request) -> list[Leg]:
    scorer = _Scorer(candidates, request)
    legs = [] if request.mode == "vector" else [scorer.keyword()]
    return legs if candidates.cosines is None else [*legs, scorer.vector(candidates.cosines)]


def _cue_boosts(candidates: Candidates, request: Request) -> dict[str, Floats]:
    cues, boosts = candidates.cues, {}
    if cues.authors:
        boosts["author"] = _AUTHOR_BOOST * by_or_about(candidates, request)
    if cues.periods:
        boosts["date"] = _DATE_BOOST * closeness(candidates.pool.records["at"], cues.periods)
    return boosts


def by_or_about(candidates: Candidates, request: Request) -> NDArray[np.bool_]:
    """Return a mask of the records by a named author, or with no author and holding the name."""
    pool, cues, matches = candidates.pool, candidates.cues, candidates.matches
    is_named = np.zeros(len(pool.authors), bool)
    is_named[[pool.authors[name] for name in cues.authors if name in pool.authors]] = True
    cued: NDArray[np.bool_] = is_named[pool.records["author"]]
    if None in pool.authors:
        is_name = np.array([term in cues.name_terms for term in request.terms], bool)
        about = pool.chunks["record"][matches.documents[is_name[matches.terms]]]
        cued[about[pool.records["author"][about] == pool.authors[None]]] = True
    return cued


def best_of_chunks(by_chunk: Floats, pool: Pool) -> Floats:
    """Return the highest value among each record's chunks."""
    if len(by_chunk) == len(pool.records):
        return by_chunk
    return np.maximum.reduceat(by_chunk, pool.records["first_chunk"])


class _Scorer:
    def __init__(self, candidates: Candidates, request: Request) -> None:
        self._candidates = candidates
        self._request = request
        records = candidates.pool.records
        self._neighbours = Neighbours.of(records, candidates.eligible)
        self._shortness = (_SHORT_MESSAGE / np.maximum(records["length"], _SHORT_MESSAGE)) ** 2
        self._discount = (
            _LONG_REPLY_DISCOUNT * records["by_machine"] * (1 - self._shortness)
            + _QUESTION_DISCOUNT * records["is_question"]
        )
        self._cue_boosts = _cue_boosts(candidates, request)
        self._least_clearness: Floats | float = _LEAST_CUE_SHARE

    def keyword(self) -> Leg:
        candidates, chunks = self._candidates, self._candidates.pool.chunks
        matches, statistics = candidates.matches, candidates.statistics
        weights = bm25.term_weights(matches, chunks["terms"], statistics)
        by_chunk = bm25.scores(matches, weights, len(chunks))
        raw, deviation = self._best_chunk(by_chunk), bm25.deviation(statistics)
        terms, givers = matches.terms, chunks["record"][matches.documents]
        if len(statistics.frequencies) > _MAX_TERMS_PASSED_ON:
            rarity = _rarity_ranks(statistics.frequencies)[terms]
            passed = rarity < _MAX_TERMS_PASSED_ON
            terms, givers, weights = rarity[passed], givers[passed], weights[passed]
        count = min(len(statistics.frequencies), _MAX_TERMS_PASSED_ON)
        credit = self._neighbours.term_credit(count, terms, givers, weights / deviation)
        match = raw / deviation
        boosts = self._boosts(match, *credit)
        if self._cue_boosts:
            boosts |= self._cued(clearness := _clearness(match, boosts))
            # A clear match by keyword earns the cue in the vector leg too.
            self._least_clearness = np.maximum(clearness, _LEAST_CUE_SHARE)
        scores = sum(boosts.values(), match)
        # In keyword mode a hit must hold a term. In hybrid mode, a neighbour's match is enough.
        ranked = raw > 0 if self._request.mode == "keyword" else scores > 1e-3
        return Leg("keyword", by_chunk, raw, match, boosts, scores, ranked & candidates.eligible)

    def vector(self, cosines: Floats) -> Leg:
        candidates = self._candidates
        by_chunk = np.where(candidates.pool.chunks["embedded"], cosines, -np.inf)
        raw = self._best_chunk(by_chunk)
        ranked = candidates.eligible & (raw > -np.inf)
        match = np.where(ranked, _standardised(raw, candidates.background), 0)
        boosts = self._boosts(match, *self._neighbours.cosine_credit(match))
        if self._cue_boosts:
            boosts |= self._cued(np.maximum(_clearness(match, boosts), self._least_clearness))
        return Leg("vector", by_chunk, raw, match, boosts, sum(boosts.values(), match), ranked)

    def _best_chunk(self, by_chunk: Floats) -> Floats:
        return best_of_chunks(by_chunk, self._candidates.pool).astype(np.float64, copy=False)

    def _boosts(
        self, match: Floats, from_neighbours: Floats, from_session: Floats
    ) -> dict[str, Floats]:
        """Return the ranking signals that apply to both legs, by the names that `explain` shows."""
        ranking, boosts = self._request.ranking, {}
        if ranking.neighbours:
            boosts["neighbours"] = self._shortness * from_neighbours
        if ranking.sessions:
            boosts["session"] = from_session
        if ranking.roles:
            boosts["role"] = -self._discount * np.maximum(match, 0)
        return boosts

    def _cued(self, clearness: Floats) -> dict[str, Floats]:
        """Scale each cue's boost by the record's match, so that none lifts "ok" over the answer."""
        share = 1.0 if self._candidates.cues.is_author_or_date_only else clearness
        return {name: share * boost for name, boost in self._cue_boosts.items()}


def _clearness(match: Floats, boosts: dict[str, Floats]) -> Floats:
    """Score from 0 to 1 how clearly each record matches, by itself or through its neighbours."""
    # Where a scope is small, or all on one subject, even the best match hardly stands out.
    clear = min(_CLEAR_MATCH, max(float(match.max()), 1e-9))
    evidence: Floats = (match + boosts.get("neighbours", 0)) / clear
    return np.minimum(np.maximum(evidence, 0), 1)


def _standardised(values: Floats, background: Floats) -> Floats:
    if len(background) < 2:
        return values
    mean = float(background.sum()) / len(background)
    offsets = background - mean
    # The floor keeps rounding noise between copies of one text from looking like a difference.
    return (values - mean) / max(float(offsets @ offsets / (len(background) - 1)) ** 0.5, 1e-3)


def _rarity_ranks(frequencies: bm25.Integers) -> bm25.Integers:
    """Rank the terms from rarest to commonest, with those that match nothing last."""
    order = np.lexsort((frequencies, frequencies == 0))
    return np.argsort(order)
