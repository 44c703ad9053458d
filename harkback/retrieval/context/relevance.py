"""Decide which hits are worth quoting. Ranks cannot say: something always comes first."""

from collections.abc import Sequence

from harkback.retrieval.results import RankedRecord

# The confidence at which relevance is 1. `python -m eval.fit` prints what others would give.
SPEAKING_CONFIDENCE = 0.16
# Relevance is this power of the odds, so that a certain hit has about 3 and noise about 0.5.
_POWER = 0.2
# Once one hit has passed the threshold, the others need only reach this share of it,
_RELAXED_SHARE = 0.7
# and this share of the best hit's relevance. Below that they are filler.
_SHARE_OF_BEST = 0.35


def relevance(hit: RankedRecord) -> float:
    """Return the hit's confidence on the scale of `min_relevance`."""
    return float((_odds(hit.candidate.confidence) / _odds(SPEAKING_CONFIDENCE)) ** _POWER)


def worth_quoting(hits: Sequence[RankedRecord], min_relevance: float) -> list[RankedRecord]:
    if (best := max(map(relevance, hits), default=0.0)) < min_relevance:
        return []
    least = max(_RELAXED_SHARE * min_relevance, _SHARE_OF_BEST * best * min(min_relevance, 1))
    return [hit for hit in hits if relevance(hit) >= least]


def _odds(chance: float) -> float:
    return chance / max(1 - chance, 1e-3)
