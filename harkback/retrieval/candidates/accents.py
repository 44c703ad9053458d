"""Keep "thé" from matching "the". Terms have no accents, so the records' texts decide."""

from dataclasses import replace

import numpy as np

from harkback.indexes.keyword.bm25 import Matches
from harkback.retrieval.pool import Candidates
from harkback.retrieval.query.accents import accent_conditions
from harkback.retrieval.request import Request
from harkback.storage import Transaction
from harkback.storage.tables.ranking import passing_versions


def with_accents(tx: Transaction, candidates: Candidates, request: Request) -> Candidates:
    """Drop the matches of an accented stop word in records that lack its accents."""
    if not (conditions := accent_conditions(request)):
        return candidates
    pool, matches = candidates.pool, candidates.matches
    versions = pool.records["version"][pool.chunks["record"][matches.documents]]
    keep, frequencies = np.ones(len(versions), bool), candidates.statistics.frequencies.copy()
    for place, condition in conditions.items():
        if (its := matches.terms == place).any():
            passing = passing_versions(tx, condition, np.unique(versions[its]))
            keep[its] = np.isin(versions[its], passing)
            frequencies[place] = round(frequencies[place] * keep[its].mean())
    dropped: dict[int, set[str]] = {}
    for row, place in zip(matches.documents[~keep].tolist(), matches.terms[~keep], strict=True):
        dropped.setdefault(row, set()).add(request.terms[place])

    def terms_of(rows: list[int]) -> list[str]:
        return [
            " ".join(term for term in terms.split() if term not in dropped.get(row, ()))
            for row, terms in zip(rows, candidates.terms_of(rows), strict=True)
        ]

    return replace(
        candidates,
        matches=Matches(matches.terms[keep], matches.documents[keep], matches.counts[keep]),
        statistics=replace(candidates.statistics, frequencies=frequencies),
        terms_of=terms_of,
    )
