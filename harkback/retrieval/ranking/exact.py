"""Find the few records that match exactly, which embedders often rank low."""

import numpy as np
from numpy.typing import NDArray

from harkback.retrieval.pool import Candidates
from harkback.retrieval.query.identifiers import MAX_HOLDERS, groups
from harkback.retrieval.request import Request


def exact_holders(candidates: Candidates, request: Request) -> NDArray[np.bool_]:
    """Return a mask of the records with every term of one of the `groups`, if they are few."""
    chunks, matches = candidates.pool.chunks, candidates.matches
    holders = np.zeros(len(candidates.eligible), bool)
    for group in groups(request):
        in_group = np.zeros(len(request.terms), bool)
        in_group[group] = True
        held = np.bincount(matches.documents[in_group[matches.terms]])
        rows = set(chunks["record"][np.flatnonzero(held == len(group))].tolist())
        if len(rows) <= MAX_HOLDERS:
            holders[list(rows)] = True
    return holders
