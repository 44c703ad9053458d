"""The first stage's ranking of a gathered pool, and the means to explain it."""

import itertools
from collections.abc import Iterator

import numpy as np

from harkback.indexes.bm25 import Floats
from harkback.retrieval import fusion
from harkback.retrieval.exact import exact_holders
from harkback.retrieval.explanation import Explanation, LegScore
from harkback.retrieval.gathering import Gathered
from harkback.retrieval.repeats import Candidate, settle_repeats
from harkback.retrieval.request import Request
from harkback.retrieval.scoring import Leg, score_legs

# Below this rank, a leg's vote is too small to matter.
_DEPTH = 200


class Ranked:
    """`best` holds the top candidates and their scores. The pool must have at least one record."""

    def __init__(self, gathered: Gathered, request: Request, wanted: int) -> None:
        self._pool = gathered.pool
        self._request = request
        versions, depth = self._pool.records["version"], max(_DEPTH, wanted)
        self._legs = score_legs(gathered, request)
        self._orders = [
            fusion.best_first(leg.scores, leg.ranked, depth, versions) for leg in self._legs
        ]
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
        pool, records, query = self._pool, self._pool.records, frozenset(self._request.terms)
        at, version, author, weight = (
            records[name] for name in ("at", "version", "author", "weight")
        )
        vector_leg = self._legs[-1] if self._legs and self._legs[-1].name == "vector" else None
        date: Floats | None = self._legs[0].boosts.get("date") if self._legs else None
        for row, score in zip(order.rows.tolist(), order.scores.tolist(), strict=True):
            chunk = self._best_chunk(row)
            terms = frozenset(pool.chunk_terms[chunk].split())
            cosine = -np.inf if vector_leg is None else vector_leg.by_chunk.item(chunk)
            on_date = 0 if date is None else round(date.item(row))
            yield Candidate(
                row,
                chunk,
                score,
                (at.item(row), version.item(row)),
                terms,
                (terms & query, author.item(row), weight.item(row), on_date),
                None if pool.vectors is None or cosine == -np.inf else pool.vectors[chunk],
                cosine,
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
