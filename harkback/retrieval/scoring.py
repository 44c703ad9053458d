"""Score a pool's records in each leg. Pure functions, whatever gathered the pool.

A leg's scores are in standard deviations of the scope, so a boost is worth the same in both
legs, with any embedder, and whether the pool is the whole scope or only its best part.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harkback.indexes import bm25
from harkback.indexes.bm25 import Floats
from harkback.retrieval.cues import closeness
from harkback.retrieval.gathering import Gathered
from harkback.retrieval.request import Request
from harkback.retrieval.surroundings import Surroundings

_AUTHOR_BOOST = 2.0
_DATE_BOOST = 4.0
# Up to this many characters, a message is read as part of an exchange; longer, it stands alone.
_SHORT_MESSAGE = 300
# A long reply touches many subjects, and a question names its subject without settling it.
_LONG_REPLY_DISCOUNT = 0.4
_QUESTION_DISCOUNT = 0.2
# Bounds the table of terms by records that passing credit needs.
_MAX_TERMS_PASSED_ON = 24


@dataclass(frozen=True)
class Leg:
    name: str
    by_chunk: Floats
    """BM25 or cosine."""
    raw: Floats
    """Each record's best chunk."""
    match: Floats
    """`raw`, standardised."""
    boosts: dict[str, Floats]
    scores: Floats
    ranked: NDArray[np.bool_]
    """The records that this leg has an opinion on."""


def score_legs(gathered: Gathered, request: Request) -> list[Leg]:
    scorer = _Scorer(gathered, request)
    legs = [] if request.mode == "vector" else [scorer.keyword()]
    return legs if gathered.cosines is None else [*legs, scorer.vector(gathered.cosines)]


def cue_boosts(gathered: Gathered) -> dict[str, Floats]:
    pool, cues, boosts = gathered.pool, gathered.cues, {}
    if cues.authors:
        by_author = np.zeros(len(pool.authors))
        by_author[[pool.authors[name] for name in cues.authors if name in pool.authors]] = (
            _AUTHOR_BOOST
        )
        boosts["author"] = by_author[pool.records["author"]]
    if cues.periods:
        boosts["date"] = _DATE_BOOST * closeness(pool.records["at"], cues.periods)
    return boosts


class _Scorer:
    def __init__(self, gathered: Gathered, request: Request) -> None:
        self._gathered = gathered
        self._request = request
        self._records = records = gathered.pool.records
        self._surroundings = Surroundings.of(records, gathered.eligible)
        self._shortness = (_SHORT_MESSAGE / np.maximum(records["length"], _SHORT_MESSAGE)) ** 2
        self._discount = (
            _LONG_REPLY_DISCOUNT * records["by_machine"] * (1 - self._shortness)
            + _QUESTION_DISCOUNT * records["is_question"]
        )
        self._cue_boosts = cue_boosts(gathered)

    def keyword(self) -> Leg:
        gathered, chunks = self._gathered, self._gathered.pool.chunks
        matches, statistics = gathered.matches, gathered.statistics
        weights = bm25.term_weights(matches, chunks["terms"], statistics)
        by_chunk = bm25.scores(matches, weights, len(chunks))
        raw, deviation = self._best_chunk(by_chunk), bm25.deviation(statistics)
        rarity = _rarity_ranks(statistics.frequencies)[matches.terms]
        passed = rarity < _MAX_TERMS_PASSED_ON
        credit = self._surroundings.term_credit(
            rarity[passed], chunks["record"][matches.documents[passed]], weights[passed] / deviation
        )
        boosts = self._boosts(raw / deviation, *credit)
        scores = sum(boosts.values(), raw / deviation)
        # In keyword mode a hit holds a term. In a hybrid, credit alone is evidence enough.
        ranked = raw > 0 if self._request.mode == "keyword" else scores > 1e-3
        return Leg(
            "keyword", by_chunk, raw, raw / deviation, boosts, scores, ranked & gathered.eligible
        )

    def vector(self, cosines: Floats) -> Leg:
        gathered = self._gathered
        by_chunk = np.where(gathered.pool.chunks["embedded"], cosines, -np.inf)
        raw = self._best_chunk(by_chunk)
        ranked = gathered.eligible & (raw > -np.inf)
        match = np.where(ranked, _standardised(raw, gathered.background), 0)
        boosts = self._boosts(match, *self._surroundings.cosine_credit(match))
        return Leg("vector", by_chunk, raw, match, boosts, sum(boosts.values(), match), ranked)

    def _best_chunk(self, by_chunk: Floats) -> Floats:
        best: Floats = np.maximum.reduceat(by_chunk, self._records["first_chunk"])
        return best.astype(np.float64, copy=False)

    def _boosts(
        self, match: Floats, from_neighbours: Floats, from_session: Floats
    ) -> dict[str, Floats]:
        ranking, boosts = self._request.ranking, {}
        if ranking.neighbours:
            boosts["neighbours"] = self._shortness * from_neighbours
        if ranking.sessions:
            boosts["session"] = from_session
        if ranking.roles:
            boosts["role"] = -self._discount * np.maximum(match, 0)
        return boosts | self._cue_boosts


def _standardised(values: Floats, background: Floats) -> Floats:
    if len(background) < 2:
        return values
    mean = float(background.sum()) / len(background)
    offsets = background - mean
    # The floor keeps rounding noise between copies of one text from looking like a difference.
    return (values - mean) / max(float(offsets @ offsets / (len(background) - 1)) ** 0.5, 1e-3)


def _rarity_ranks(frequencies: bm25.Integers) -> bm25.Integers:
    """Each term's place from rarest to commonest, with those that match nothing last."""
    order = np.lexsort((frequencies, frequencies == 0))
    return np.argsort(order)
