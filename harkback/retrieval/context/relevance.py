"""Estimate whether a hit is relevant at all. Ranks cannot say: something always comes first."""

import math

import numpy as np
from numpy.typing import NDArray

from harkback.retrieval.query.centres import Centres
from harkback.retrieval.query.cues import Cues, closeness
from harkback.retrieval.results import RankedRecord, SearchResult
from harkback.storage import RecordRow

_COVERAGE_WEIGHT = 0.15
# Each is set so that one answerable question in ten falls below it (eval/silence.py).
_THRESHOLD = 0.3
_KEYWORD_ONLY_THRESHOLD = 0.3
# Chance matches are weaker in a small scope, so its threshold is lower.
_FULL_THRESHOLD_FROM_CHUNKS = 500
_LOWEST_SHARE = 0.72


def relevance(
    hit: RankedRecord,
    result: SearchResult,
    query: NDArray[np.float32] | None,
    centres: Centres | None,
) -> float:
    """Return the hit's relevance, scaled so that 1 is the default threshold.

    `query` is embedded without authors' names, since all that Ana wrote resembles a question on
    Ana.
    """
    cues = result.cues
    if cues.is_author_or_date_only and _is_cued(hit.record, cues):
        return 1.0
    idf = zip(result.request.terms, result.statistics.idf.tolist(), strict=True)
    weights = {term: weight for term, weight in idf if term not in cues.name_terms}
    held = sum(weight for term, weight in weights.items() if term in hit.candidate.terms)
    coverage = held / sum(weights.values()) if held else 0.0
    document = hit.candidate.vector
    if centres is None or query is None or document is None:
        evidence = coverage / _KEYWORD_ONLY_THRESHOLD
    else:
        similarity = _cosine(query - centres.queries, document - centres.documents)
        evidence = max(similarity + _COVERAGE_WEIGHT * coverage, 0.0) / _THRESHOLD
    size = min(math.log(result.statistics.documents + 1, _FULL_THRESHOLD_FROM_CHUNKS), 1.0)
    evidence /= _LOWEST_SHARE + (1 - _LOWEST_SHARE) * size**2
    return max(evidence, 1.0) if hit.is_exact_match else evidence


def _is_cued(record: RecordRow, cues: Cues) -> bool:
    in_period = not cues.periods or closeness(np.array([record.at]), cues.periods)[0] == 1
    return in_period and (not cues.authors or record.author in cues.authors)


def _cosine(first: NDArray[np.float32], second: NDArray[np.float32]) -> float:
    return float(first @ second) / (math.sqrt((first @ first) * (second @ second)) or 1.0)
