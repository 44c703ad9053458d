"""Rank a pool: score each leg, fuse the legs, lift exact matches, and deduplicate."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Integers
from harkback.indexes.text.passages import searched_text
from harkback.retrieval.pool import Candidates
from harkback.retrieval.query.cues import closeness
from harkback.retrieval.query.identifiers import MAX_EXACT_MATCHES, exact_term_groups
from harkback.retrieval.ranking import fusion
from harkback.retrieval.ranking.duplicates import deduplicate, demote_copies, flooding_texts
from harkback.retrieval.ranking.scoring import Leg, score_legs
from harkback.retrieval.request import Request
from harkback.retrieval.results import Candidate, Explanation, LegScore
from harkback.storage import RecordRow

# Below this rank, a leg adds too little to the fused score to matter.
_DEPTH = 200
_MAX_FLOODS = 20
# Candidates are built lazily, and most recalls read about this many.
_BATCH = 24
_CANDIDATE_COLUMNS = ("at", "version", "author", "is_question", "weight")


class Ranker:
    """`best` holds the top candidates with their scores. The pool must not be empty."""

    def __init__(
        self,
        candidates: Candidates,
        request: Request,
        wanted: int,
        load: Callable[[list[int]], dict[int, RecordRow]],
    ) -> None:
        self._load = load
        self._candidates = candidates
        self._pool = candidates.pool
        self._request = request
        versions, depth = self._pool.records["version"], max(_DEPTH, wanted)
        self._legs = score_legs(candidates, request)
        self._orders = [self._order(leg, depth) for leg in self._legs]
        by_rank = request.ranking.fusion == "rrf"
        fuse = fusion.reciprocal_rank_fusion if by_rank else fusion.weighted_fusion
        self._fused = fuse(self._orders, len(versions))
        self._with_exact = self._fused
        if request.ranking.exact and request.mode != "vector":
            # Worth a first place in a third leg, so an exact match wins even with a poor cosine.
            bonus = fusion.FIRST_PLACE * _exact_matches(candidates, request)
            self._with_exact = self._fused + bonus
        self._weighted = self._with_exact * self._pool.records["weight"]
        order = fusion.best_first(self._weighted, self._with_exact > 0, 2 * depth, versions)
        fused = self._best_first(order)
        if request.ranking.repeats:
            self.best = deduplicate(fused, wanted, request.query, self._texts)[:wanted]
        else:
            self.best = [(each, each.score) for each in itertools.islice(fused, wanted)]

    def span(self, candidate: Candidate) -> tuple[int, int]:
        """Return the start and stop of a candidate's best chunk, in characters."""
        chunks = self._pool.chunks
        return chunks["start"].item(candidate.chunk), chunks["stop"].item(candidate.chunk)

    def explain(self, row: int) -> Explanation:
        fused, with_exact, weighted = (
            s.item(row) for s in (self._fused, self._with_exact, self._weighted)
        )
        rescored = next((score for each, score in self.best if each.row == row), weighted)
        steps = {
            "exact": with_exact - fused,
            "weight": weighted - with_exact,
            "repeats": rescored - weighted,
        }
        return Explanation(
            legs={
                leg.name: _leg_score(leg, order, row)
                for leg, order in zip(self._legs, self._orders, strict=True)
            },
            fused=fused,
            adjustments={name: change for name, change in steps.items() if change},
        )

    def _texts(self, candidates: list[Candidate]) -> list[str]:
        rows = self._load([each.version for each in candidates])
        return [searched_text(rows[each.version])[slice(*self.span(each))] for each in candidates]

    def _order(self, leg: Leg, depth: int) -> fusion.Order:
        """Rank one leg, demoting surplus copies of any text that floods its top."""
        records, scores = self._pool.records, leg.scores
        demoted: set[int] = set()
        while True:
            order = fusion.best_first(scores, leg.ranked, depth, records["version"])
            if not self._request.ranking.repeats:
                return order
            flooding = flooding_texts(records["fingerprint"][order.rows])
            if demoted.issuperset(flooding) or len(demoted) > _MAX_FLOODS:
                return order
            for fingerprint in set(flooding) - demoted:
                scores = demote_copies(scores, leg.ranked, records, fingerprint)
            demoted.update(flooding)

    def _best_chunks(self, rows: Integers) -> list[int]:
        records = self._pool.records
        chunks: list[int] = records["first_chunk"][rows].tolist()
        for number, count in enumerate(records["chunks"][rows].tolist()):
            if count > 1 and self._legs:
                by_chunk = self._clearest_leg(rows[number]).by_chunk
                chunks[number] += int(by_chunk[chunks[number] : chunks[number] + count].argmax())
        return chunks

    def _clearest_leg(self, row: int) -> Leg:
        matching = (leg for leg in self._legs if leg.match[row] > 0)
        return max(matching, key=lambda leg: leg.match[row], default=self._legs[-1])

    def _best_first(self, order: fusion.Order) -> Iterator[Candidate]:
        for start in range(0, len(order.rows), _BATCH):
            batch = slice(start, start + _BATCH)
            yield from self._described(order.rows[batch], order.scores[batch].tolist())

    def _described(self, rows: Integers, scores: list[float]) -> Iterator[Candidate]:
        candidates, query, vectors = self._candidates, set(self._request.terms), self._pool.vectors
        at, version, *key_columns = (self._pool.records[name][rows] for name in _CANDIDATE_COLUMNS)
        if periods := candidates.cues.periods:
            key_columns.append((2 * closeness(at, periods)).round())
        chunks = self._best_chunks(rows)
        cosines = [-math.inf] * len(rows)
        if candidates.cosines is not None:
            cosines = self._legs[-1].by_chunk[chunks].tolist()
        recencies = zip(at.tolist(), version.tolist(), strict=True)
        keys = zip(*[column.tolist() for column in key_columns], strict=True)
        for row, chunk, score, recency, cosine, key, text in zip(
            rows.tolist(),
            chunks,
            scores,
            recencies,
            cosines,
            keys,
            candidates.terms_of(chunks),
            strict=True,
        ):
            terms = frozenset(wording := text.split())
            held = terms & query
            vector = None if vectors is None or cosine == -math.inf else vectors[chunk]
            yield Candidate(
                *(row, chunk, recency[1], score, recency, wording, terms),
                *(bool(held), (held, key), vector, cosine),
            )


def _exact_matches(candidates: Candidates, request: Request) -> NDArray[np.bool_]:
    """Find the few records with every term of a group, which embedders often rank low."""
    chunks, matches = candidates.pool.chunks, candidates.matches
    holders = np.zeros(len(candidates.eligible), bool)
    for group in exact_term_groups(request):
        in_group = np.zeros(len(request.terms), bool)
        in_group[group] = True
        held = np.bincount(matches.documents[in_group[matches.terms]])
        rows = set(chunks["record"][np.flatnonzero(held == len(group))].tolist())
        if len(rows) <= MAX_EXACT_MATCHES:
            holders[list(rows)] = True
    return holders


def _leg_score(leg: Leg, order: fusion.Order, row: int) -> LegScore:
    place = np.flatnonzero(order.rows == row)
    return LegScore(
        rank=int(place[0]) + 1 if len(place) else None,
        raw=float(leg.raw[row]) if np.isfinite(leg.raw[row]) else None,
        match=float(leg.match[row]),
        boosts={
            name: float(boost[row]) for name, boost in leg.boosts.items() if abs(boost[row]) > 1e-9
        },
    )
