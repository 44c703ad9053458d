"""Measures of one ranking against its gold items, from 0 to 1, as trec_eval defines them.

A ranking lists distinct ids, best first. `gold` maps at least one id to a grade above 0.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from harkback.evaluation.benchmark import Level

Gold = Mapping[str, int]

_CUTOFFS = (1, 3, 5, 10, 20, 50, 100)
# Histories have few sessions, so papers on memory report sessions at a smaller cutoff.
_SESSION_CUTOFF = 5


def recall(ranking: Sequence[str], gold: Gold, k: int) -> float:
    """Return the share of gold items in the top k. With more than k of them it cannot reach 1."""
    return sum(id in gold for id in ranking[:k]) / len(gold)


def any_found(ranking: Sequence[str], gold: Gold, k: int) -> float:
    return float(recall(ranking, gold, k) > 0)


def all_found(ranking: Sequence[str], gold: Gold, k: int) -> float:
    return float(recall(ranking, gold, k) == 1)


def reciprocal_rank(ranking: Sequence[str], gold: Gold, k: int) -> float:
    """Return 1 / the rank of the first gold item, counting from 1, or 0 if none is in the top k."""
    return next((1 / rank for rank, id in enumerate(ranking[:k], 1) if id in gold), 0.0)


def ndcg(ranking: Sequence[str], gold: Gold, k: int) -> float:
    """Return nDCG with the grade as gain (not 2^grade - 1) and log2(rank + 1) as discount."""
    ideal = sorted(gold.values(), reverse=True)[:k]
    return _dcg([gold.get(id, 0) for id in ranking[:k]]) / _dcg(ideal)


def _dcg(grades: Sequence[int]) -> float:
    return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))


MEASURES: dict[str, Callable[[Sequence[str], Gold, int], float]] = {
    "recall": recall,
    "any": any_found,
    "all": all_found,
    "mrr": reciprocal_rank,
    "ndcg": ndcg,
}


class Metric(NamedTuple):
    """A measure of records or of sessions at a cutoff, such as `recall@10` or `session-any@5`."""

    level: Level
    measure: str
    cutoff: int

    def __str__(self) -> str:
        return f"{'session-' * (self.level == 'session')}{self.measure}@{self.cutoff}"

    def percent(self, ranking: Sequence[str], gold: Gold) -> float:
        return 100 * MEASURES[self.measure](ranking, gold, self.cutoff)


def cutoffs(k: int) -> list[int]:
    return [*(cutoff for cutoff in _CUTOFFS if cutoff < k), k]


def metrics_at(level: Level, k: int) -> list[Metric]:
    """Return every metric that can be measured from k hits."""
    return [Metric(level, measure, cutoff) for measure in MEASURES for cutoff in cutoffs(k)]


def reported(level: Level, measure: str, k: int) -> Metric:
    """Return the measure at the cutoff that the reports show."""
    return Metric(level, measure, k if level == "record" else min(k, _SESSION_CUTOFF))
