"""Rank a pool: the first stage, then the fitted stage, the records' weights and deduplication."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.indexes.text.passages import searched_text
from harkback.retrieval.pool import Candidates
from harkback.retrieval.query.cues import closeness
from harkback.retrieval.ranking import fusion
from harkback.retrieval.ranking.duplicates import deduplicate
from harkback.retrieval.ranking.first_stage import FirstStage
from harkback.retrieval.ranking.fitted import FittedStage
from harkback.retrieval.ranking.reasons import REPLACED, REPLACES, reasons
from harkback.retrieval.ranking.shortlist import Shortlist
from harkback.retrieval.request import Request
from harkback.retrieval.results import Candidate, Explanation
from harkback.storage import RecordRow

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
        self._first = first = FirstStage(candidates, request, wanted)
        self._scores, self._confidence = first.scores, np.zeros(len(first.scores))
        self._fitted, self._place = None, dict[int, int]()
        self._singled_out = set[int]()
        if len((short := Shortlist(first)).rows):
            self._fitted = FittedStage(short)
            self._place = {row: place for place, row in enumerate(short.rows.tolist())}
            self._singled_out.update(short.rows[self._fitted.is_singled_out].tolist())
            # What missed the shortlist is no likelier than the last that made it.
            self._confidence += self._fitted.confidence.min()
            self._confidence[short.rows] = self._fitted.confidence
            # For a bare name or date the boosts do better: there is no subject to match.
            if request.ranking.fitted and not candidates.cues.is_author_or_date_only:
                self._scores = self._scores_by_rank(short.rows[self._fitted.order])
        records = self._pool.records
        self._weighted = self._scores * records["weight"]
        among = (self._scores > 0) & (self._confidence >= request.min_confidence)
        ranked = self._best_first(
            fusion.best_first(self._weighted, among, 2 * first.depth, records["version"])
        )
        if request.ranking.repeats:
            self.best = deduplicate(ranked, wanted, request.query, self._texts)[:wanted]
        else:
            self.best = [(each, each.score) for each in itertools.islice(ranked, wanted)]

    def replacements(self, candidate: Candidate) -> list[Candidate]:
        """Return the later statements that may replace a candidate."""
        variants = (each for each, _ in self.best if each.cluster == candidate.cluster != -1)
        newest = max(variants, key=lambda each: each.recency, default=candidate)
        found = [] if newest.wording == candidate.wording else [newest]
        if self._fitted and (
            later := self._fitted.replacements.get(self._place.get(candidate.row, -1))
        ):
            rows = self._fitted.shortlist.rows[later]
            found += self._described(rows, self._weighted[rows].tolist())
        return found

    def replaced_versions(self) -> set[int]:
        if not self._fitted:
            return set()
        return set(
            self._fitted.shortlist.records["version"][list(self._fitted.replacements)].tolist()
        )

    def span(self, candidate: Candidate) -> tuple[int, int]:
        """Return the start and stop of a candidate's best chunk, in characters."""
        chunks = self._pool.chunks
        return chunks["start"].item(candidate.chunk), chunks["stop"].item(candidate.chunk)

    def explain(self, row: int) -> Explanation:
        fused, with_exact, fitted, weighted = (
            scores.item(row)
            for scores in (self._first.fused, self._first.scores, self._scores, self._weighted)
        )
        rescored = next((score for each, score in self.best if each.row == row), weighted)
        steps = {
            "exact": with_exact - fused,
            "fitted": fitted - with_exact,
            "weight": weighted - fitted,
            "repeats": rescored - weighted,
        }
        steps = {name: change for name, change in steps.items() if change}
        legs = self._first.explain(row)
        place, by_rank = self._place.get(row), self._scores is not self._first.scores
        if self._fitted and place is not None and by_rank:
            signals = {name: each[place] for name, each in self._fitted.contributions.items()}
            said = reasons(signals, steps)
            said += [REPLACES] * (place in self._fitted.replaces)
            said += [REPLACED] * (place in self._fitted.replacements)
        else:
            signals = {name: leg.match for name, leg in legs.items()}
            for leg in legs.values():
                signals |= {n: signals.get(n, 0) + boost for n, boost in leg.boosts.items()}
            said = reasons(signals, steps)
        return Explanation(legs=legs, fused=fused, adjustments=steps, reasons=said)

    def _scores_by_rank(self, fitted: Integers) -> Floats:
        """Score the fitted order, and then the rest, as RRF would if every leg agreed on it."""
        first = self._first
        rest = first.scores > 0
        rest[fitted] = False
        versions = self._pool.records["version"]
        rows = np.append(fitted, fusion.best_first(first.scores, rest, len(rest), versions).rows)
        scores = np.zeros(len(rest))
        scores[rows] = len(first.legs) * fusion.reciprocal_ranks(len(rows))
        return scores

    def _texts(self, candidates: list[Candidate]) -> list[str]:
        rows = self._load([each.version for each in candidates])
        return [searched_text(rows[each.version])[slice(*self.span(each))] for each in candidates]

    def _best_first(self, order: fusion.Order) -> Iterator[Candidate]:
        for start in range(0, len(order.rows), _BATCH):
            batch = slice(start, start + _BATCH)
            yield from self._described(order.rows[batch], order.scores[batch].tolist())

    def _described(self, rows: Integers, scores: list[float]) -> Iterator[Candidate]:
        candidates, query, vectors = self._candidates, set(self._request.terms), self._pool.vectors
        at, version, *key_columns = (self._pool.records[name][rows] for name in _CANDIDATE_COLUMNS)
        if periods := candidates.cues.periods:
            key_columns.append((2 * closeness(at, periods)).round())
        chunks = self._first.best_chunks(rows).tolist()
        cosines = [-math.inf] * len(rows)
        if candidates.cosines is not None:
            cosines = self._first.legs["vector"].by_chunk[chunks].tolist()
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
                *(
                    row,
                    chunk,
                    recency[1],
                    score,
                    self._confidence.item(row),
                    recency,
                    wording,
                    terms,
                ),
                *(bool(held), (held, key), vector, cosine, row in self._singled_out),
            )
