"""Find the few records that hold exactly what was asked for, which embedders often rank low."""

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.analysis import identifiers
from harkback.retrieval.gathered import Gathered
from harkback.retrieval.request import Request

# Held by more records than this, it is a topic and not a handle on one thing.
MAX_HOLDERS = 3
_MAX_IDENTIFIERS = 8


def groups(request: Request) -> list[list[int]]:
    """The whole query and each identifier in it, as places among the query's terms."""
    place = {term: number for number, term in enumerate(request.terms)}
    wholes = (request.terms, *identifiers(request.query)[:_MAX_IDENTIFIERS])
    return [sorted({place[term] for term in whole}) for whole in wholes if whole]


def exact_holders(gathered: Gathered, request: Request) -> NDArray[np.bool_]:
    """Records with every term of one of the `groups`, if they are few."""
    chunks, matches = gathered.pool.chunks, gathered.matches
    holders = np.zeros(len(gathered.eligible), bool)
    for group in groups(request):
        in_group = np.zeros(len(request.terms), bool)
        in_group[group] = True
        held = np.bincount(matches.documents[in_group[matches.terms]])
        rows = set(chunks["record"][np.flatnonzero(held == len(group))].tolist())
        if len(rows) <= MAX_HOLDERS:
            holders[list(rows)] = True
    return holders
