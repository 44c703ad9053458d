"""The first stage's ranking of a gathered pool, and the means to explain it."""

import itertools
from collections.abc import Iterator

import numpy as np

from harkback.retrieval import fusion
from harkback.retrieval.cues import closeness
from harkback.retrieval.exact import exact_holders
from harkback.retrieval.explanation import Explanation, LegScore
from harkback.retrieval.gathered import Gathered
from harkback.retrieval.repeats import Candidate, crowds, settle_repeats, without_crowd
from harkback.retrieval.request import Request
from harkback.retrieval.scoring import Leg, score_legs

# Below this rank, a leg's vote is too small to matter.
_DEPTH = 200
_MAX_CROWDS = 20
# Candidates are made as they are read, and most recalls read about this many.
_BATCH = 32


class Ranked:
    """`best` holds the top candidates and their scores. The pool must have at least one record."""

    def __init__(self, gathered: Gathered, request: Request, wanted: int) -> None:
        self._gathered = gathered
        self._pool = gathered.pool
        self._request = request
        versions, depth = self._pool.records["version"], max(_DEPTH, wanted)
        self._legs = score_legs(gathered, request)
        self._orders = [self._order(leg, depth) for leg in self._legs]
        by_rank = request.ranking.fusion == "rrf"
        fuse = fusion.reciprocal_rank_fusion if by_rank else fusion.weighted_fusion
        self._fused = fuse(self._orders, len(versions))
        self._with_exact = self._fused
        if request.ranking.exact and request.mode != "vector":
            # A third vote, so that first place in one leg and last in the other still wins.
            self._with_exact = self._fused + fusion.FIRST_PLACE * exact_holders(gathered, request)
        self._weighted = self._with_exact * self._pool.records["weight"]
        order = fusion.best_first(self._weighted, self._with_exact > 0, 2 * depth, versions)
        candidates = self._candidates(order)
        if request.ranking.repeats:
            self.best = settle_repeats(candidates, wanted)[:wanted]
        else:
            self.best = [(each, each.score) for each in itertools.islice(candidates, wanted)]

    def explain(self, row: int) -> Explanation:
        fused, with_exact, weighted = (
            s.item(row) for s in (self._fused, self._with_exact, self._weighted)
        )
        settled = next((score for each, score in self.best if each.row == row), weighted)
        steps = {
            "exact": with_exact - fused,
            "weight": weighted - with_exact,
            "repeats": settled - weighted,
        }
        return Explanation(
            legs={
                leg.name: _view(leg, order, row)
                for leg, order in zip(self._legs, self._orders, strict=True)
            },
            fused=fused,
            adjustments={name: change for name, change in steps.items() if change},
        )

    def _order(self, leg: Leg, depth: int) -> fusion.Order:
        records, scores = self._pool.records, leg.scores
        thinned: set[int] = set()
        while True:
            order = fusion.best_first(scores, leg.ranked, depth, records["version"])
            crowded = (
                crowds(records["fingerprint"][order.rows]) if self._request.ranking.repeats else []
            )
            if thinned.issuperset(crowded) or len(thinned) > _MAX_CROWDS:
                return order
            for fingerprint in set(crowded) - thinned:
                scores = without_crowd(scores, leg.ranked, records, fingerprint)
            thinned.update(crowded)

    def _best_chunk(self, row: int) -> int:
        """The best chunk in the leg where the record stands out most."""
        records = self._pool.records
        first, count = int(records["first_chunk"][row]), int(records["chunks"][row])
        if count == 1 or not self._legs:
            return first
        matching = (leg for leg in self._legs if leg.match[row] > 0)
        leg = max(matching, key=lambda leg: leg.match[row], default=self._legs[-1])
        return first + int(np.argmax(leg.by_chunk[first : first + count]))

    def _candidates(self, order: fusion.Order) -> Iterator[Candidate]:
        pool, query, periods = (
            self._pool,
            frozenset(self._request.terms),
            self._gathered.cues.periods,
        )
        vector_leg = self._legs[-1] if self._legs and self._legs[-1].name == "vector" else None
        for start in range(0, len(order.rows), _BATCH):
            rows, scores = order.rows[start : start + _BATCH], order.scores[start : start + _BATCH]
            records = pool.records[rows]
            on_date = (2 * closeness(records["at"], periods)).round().tolist()
            facts = records[["at", "version", "author", "is_question", "weight"]].tolist()
            for row, score, date, (at, version, *standing) in zip(
                rows.tolist(), scores.tolist(), on_date, facts, strict=True
            ):
                chunk = self._best_chunk(row)
                wording = self._gathered.terms_of(chunk).split()
                terms = frozenset(wording)
                cosine = -np.inf if vector_leg is None else vector_leg.by_chunk.item(chunk)
                yield Candidate(
                    *(row, chunk, version, score, (at, version), wording, terms),
                    holds_query_term=bool(held := terms & query),
                    standing=(held, date, *standing),
                    vector=None
                    if pool.vectors is None or cosine == -np.inf
                    else pool.vectors[chunk],
                    cosine=cosine,
                )


def _view(leg: Leg, order: fusion.Order, row: int) -> LegScore:
    place = np.flatnonzero(order.rows == row)
    return LegScore(
        rank=int(place[0]) + 1 if len(place) else None,
        raw=float(leg.raw[row]) if np.isfinite(leg.raw[row]) else None,
        match=float(leg.match[row]),
        boosts={
            name: float(boost[row]) for name, boost in leg.boosts.items() if abs(boost[row]) > 1e-9
        },
    )
