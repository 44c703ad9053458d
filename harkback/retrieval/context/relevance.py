"""Decide whether hits are worth quoting. Ranks cannot say: something always comes first."""

import math
from collections.abc import Sequence

from harkback.retrieval.context.judge import HITS
from harkback.retrieval.results import RankedRecord

SURE = 3.0
# The sum of confidences at which relevance is 1: for a single hit, and for a full list, in which
# more are right by chance. `python -m eval.fit` prints what other sums would give.
_ENOUGH_FOR_ONE, _ENOUGH_FOR_MANY = 0.15, 0.33
# However many there are, one hit must have this confidence.
_LEAST_BEST = 0.07
# A hit is filler below this confidence, or below this share of the best one's.
_LEAST_CONFIDENCE = 0.012
_LEAST_SHARE = 0.04


def relevance(hits: Sequence[RankedRecord]) -> float:
    """Return how likely the hits are to help: about 0.5 for noise, 1 if enough, and 3 if sure.

    Confidences are added up, as a request that several facts may bear on makes none of them sure.
    """
    confidences = [hit.candidate.confidence for hit in hits[:HITS]]
    fullness = max(len(confidences) - 1, 0) / (HITS - 1)
    enough = _ENOUGH_FOR_ONE + fullness * (_ENOUGH_FOR_MANY - _ENOUGH_FOR_ONE)
    total = sum(confidences)
    if (share := min(total / enough, max(confidences, default=0) / _LEAST_BEST)) < 1:
        return math.sqrt(share)
    return 1 + (SURE - 1) * (min(total, 1) - enough) / (1 - enough)


def worth_quoting(hits: Sequence[RankedRecord], min_relevance: float) -> list[RankedRecord]:
    if not hits or relevance(hits) < min_relevance:
        return []
    best = max(hit.candidate.confidence for hit in hits)
    least = min(max(_LEAST_CONFIDENCE, _LEAST_SHARE * best) * min_relevance**4, best)
    return [hit for hit in hits if hit.candidate.confidence >= least]
