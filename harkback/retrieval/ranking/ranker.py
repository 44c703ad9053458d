"""Rank a pool: the first stage, then the fitted stage, the records' weights and deduplication."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.keyword.bm25 import Floats, Integers
from harkback.indexes.text.passages import searched_text
from harkback.retrieval.pool import Candidates
from harkback.retrieval.query.cues import closeness
from harkback.retrieval.ranking import fusion
from harkback.retrieval.ranking.changes import Replacements
from harkback.retrieval.ranking.duplicates import deduplicate
from harkback.retrieval.ranking.exchanges import CONFIDENCE_SHARE, SCORE_SHARE, lifted
from harkback.retrieval.ranking.first_stage import FirstStage
from harkback.retrieval.ranking.fitted import FittedStage
from harkback.retrieval.ranking.reasons import REPLACED, REPLACES, reasons
from harkback.retrieval.ranking.shortlist import Shortlist
from harkback.retrieval.request import Request
from harkback.retrieval.results import Candidate, Explanation
from harkback.storage import RecordRow

# Candidates are built lazily, and most recalls read about this many.
_BATCH = 24
_NONE = Replacements([], [])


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
        self._scores = first.scores
        self._confidence: Floats = np.zeros(len(first.scores))
        self._fitted: FittedStage | None = None
        self._singled_out: set[int] = set()
        self._replaced_by: dict[int, Replacements] = {}
        if len((short := Shortlist(first)).rows):
            self._apply(FittedStage(short))
        self._lifted = self._scores
        if exchanges := request.exchanges:
            self._lifted = lifted(self._scores, SCORE_SHARE, candidates, exchanges)
            self._confidence = lifted(self._confidence, CONFIDENCE_SHARE, candidates, exchanges)
        self._weighted = self._lifted * self._pool.records["weight"]
        ranked = itertools.chain.from_iterable(map(self._described, self._batches()))
        if request.ranking.repeats:
            self.best = deduplicate(ranked, wanted, request.query, self._texts)[:wanted]
        else:
            self.best = [(each, each.score) for each in itertools.islice(ranked, wanted)]

    def _apply(self, fitted: FittedStage) -> None:
        """Take over the fitted stage's results, from places in its shortlist to the pool's rows."""
        self._fitted, rows = fitted, fitted.shortlist.rows
        # What missed the shortlist is no likelier than the last that made it.
        self._confidence += fitted.confidence.min()
        self._confidence[rows] = fitted.confidence
        self._singled_out.update(rows[fitted.is_singled_out].tolist())
        for earlier, (likely, guesses) in fitted.changes.replacements.items():
            later = Replacements(rows[likely].tolist(), rows[guesses].tolist())
            self._replaced_by[rows.item(earlier)] = later
        # For a bare name or date the boosts do better: there is no subject to match.
        if self._request.ranking.fitted and not self._candidates.cues.is_author_or_date_only:
            self._scores = self._scores_by_rank(rows[fitted.order])

    def replacements(self, candidate: Candidate) -> tuple[list[Candidate], list[Candidate]]:
        """Return the later statements that likely replace a candidate, and those that may."""
        variants = (each for each, _ in self.best if each.cluster == candidate.cluster != -1)
        newest = max(variants, key=lambda each: each.recency, default=candidate)
        found = [] if newest.wording == candidate.wording else [newest]
        likely, guesses = (
            list(self._described(np.array(rows))) if rows else []
            for rows in self._replaced_by.get(candidate.row, _NONE)
        )
        return found + likely, guesses

    def replaced_versions(self) -> set[int]:
        return set(self._pool.records["version"][list(self._replaced_by)].tolist())

    def explain(self, row: int) -> Explanation:
        stages = self._first.fused, self._first.scores, self._scores, self._lifted, self._weighted
        fused, with_exact, fitted, raised, weighted = (scores.item(row) for scores in stages)
        rescored = next((score for each, score in self.best if each.row == row), weighted)
        steps = {
            "exact": with_exact - fused,
            "fitted": fitted - with_exact,
            "exchange": raised - fitted,
            "weight": weighted - raised,
            "repeats": rescored - weighted,
        }
        steps = {name: change for name, change in steps.items() if change}
        legs = self._first.explain(row)
        is_fitted = self._scores is not self._first.scores
        if self._fitted and is_fitted and row in self._fitted.shortlist.rows:
            place = int(np.argmax(self._fitted.shortlist.rows == row))
            signals = {name: each[place] for name, each in self._fitted.contributions.items()}
            said = reasons(signals, steps)
            said += [REPLACES] * (place in self._fitted.changes.moved_ahead)
            said += [REPLACED] * (row in self._replaced_by)
        else:
            signals = {name: leg.match for name, leg in legs.items()}
            for leg in legs.values():
                signals |= {n: signals.get(n, 0) + boost for n, boost in leg.boosts.items()}
            said = reasons(signals, steps)
        return Explanation(legs=legs, fused=fused, adjustments=steps, reasons=said)

    def _scores_by_rank(self, fitted: Integers) -> Floats:
        """Score the fitted order as RRF would if every leg agreed on it, and the rest below."""
        first = self._first
        by_rank = len(first.legs) * fusion.reciprocal_ranks(len(fitted) + 1)
        scores: Floats = first.scores * (by_rank[-1] / max(first.scores.max(), 1e-9))
        scores[fitted] = by_rank[:-1]
        return scores

    def _texts(self, candidates: list[Candidate]) -> list[str]:
        rows = self._load([each.version for each in candidates])
        return [searched_text(rows[each.version])[slice(*each.span)] for each in candidates]

    def _batches(self) -> Iterator[Integers]:
        """Yield the rows best first. Those after the first batch are sorted only if needed."""
        among = (self._lifted > 0) & (self._confidence >= self._request.min_confidence)
        versions = self._pool.records["version"]
        if not among.any():
            return
        yield fusion.best_first(self._weighted, among, _BATCH, versions).rows
        rows = fusion.best_first(self._weighted, among, 2 * self._first.depth, versions).rows
        for start in range(_BATCH, len(rows), _BATCH):
            yield rows[start : start + _BATCH]

    def _described(self, rows: Integers) -> Iterator[Candidate]:
        candidates, query = self._candidates, set(self._request.terms)
        records, chunks = self._pool.records, self._first.best_chunks(rows)
        times, weights = records["at"][rows], records["weight"]
        keys = [records["author"][rows], records["is_question"][rows], weights[rows]]
        if periods := candidates.cues.periods:
            keys.append((2 * closeness(times, periods)).round())
        cosines = [-math.inf] * len(rows)
        vectors: Iterable[Any] = [None] * len(rows)
        if candidates.cosines is not None and self._pool.vectors_of:
            vectors = self._pool.vectors_of(chunks)
            cosines = self._first.legs["vector"].by_chunk[chunks].tolist()
        for row, vector, recency, span, key, cosine, text in zip(
            rows.tolist(),
            vectors,
            _zipped(times, records["version"][rows]),
            _zipped(self._pool.chunks["start"][chunks], self._pool.chunks["stop"][chunks]),
            _zipped(*keys),
            cosines,
            candidates.terms_of(chunks.tolist()),
            strict=True,
        ):
            terms = frozenset(wording := text.split())
            held = terms & query
            yield Candidate(
                row=row,
                span=span,
                version=recency[1],
                score=self._weighted.item(row),
                confidence=self._confidence.item(row),
                discount=min(weights.item(row), 1.0),
                recency=recency,
                wording=wording,
                terms=terms,
                holds_query_term=bool(held),
                duplicate_key=(held, key),
                vector=None if cosine == -math.inf else vector,
                cosine=cosine,
                is_singled_out=row in self._singled_out,
                replaced_by=self._replaced_by.get(row, _NONE).likely,
            )


def _zipped(*columns: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    return zip(*[column.tolist() for column in columns], strict=True)
