"""Whether a hit bears on the query at all. Ranks cannot say: something always comes first."""

import math

from harkback.retrieval.retriever import Answer, Found

# What an embedder makes of texts about nothing. Cosines are measured up from these, since
# unrelated texts score about 0.75 with one model and 0.05 with another.
SMALL_TALK = [
    "The weather was mild and nothing much happened.",
    "Thanks, that sounds good to me.",
    "I will look into it and get back to you.",
    "There are several ways to think about this.",
    "We talked about it for a while yesterday.",
    "Here is a short summary of the main points.",
    "Could you tell me a little more?",
    "It works as expected now.",
]

_COVERAGE_WEIGHT = 0.15
# Each is set so that one answerable question in ten falls below it (eval/silence.py).
_BAR = 0.35
_KEYWORD_ONLY_BAR = 0.27
# The best of a few records resembles a query by chance far less than the best of many.
_FULL_BAR_FROM_CHUNKS = 500
_LOWEST_SHARE_OF_BAR = 0.4


def relevance(hit: Found, answer: Answer, small_talk_cosine: float | None) -> float:
    """The hit's evidence, as a multiple of what it takes to be worth showing."""
    weights = answer.term_weights
    held = sum(weight for term, weight in weights.items() if term in hit.candidate.terms)
    coverage = held / sum(weights.values()) if held else 0.0
    if small_talk_cosine is None or not math.isfinite(hit.candidate.cosine):
        evidence = coverage / _KEYWORD_ONLY_BAR
    else:
        similarity = (hit.candidate.cosine - small_talk_cosine) / max(1 - small_talk_cosine, 0.01)
        evidence = max(similarity + _COVERAGE_WEIGHT * coverage, 0.0) / _BAR
    share_of_bar = math.log1p(answer.scope_chunks) / math.log(_FULL_BAR_FROM_CHUNKS)
    evidence /= min(max(share_of_bar, _LOWEST_SHARE_OF_BAR), 1.0)
    is_exact = hit.explanation is not None and "exact" in hit.explanation.adjustments
    return max(evidence, 1.0) if is_exact else evidence
