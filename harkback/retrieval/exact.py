"""Find the few records that hold exactly what was asked for, which embedders often rank low."""

import numpy as np
from numpy.typing import NDArray

from harkback.indexes.analysis import identifiers
from harkback.retrieval.gathering import Gathered
from harkback.retrieval.request import Request

# Held by more records than this, it is a topic and not a handle on one thing.
_MAX_HOLDERS = 3
_MAX_IDENTIFIERS = 8


def exact_holders(gathered: Gathered, request: Request) -> NDArray[np.bool_]:
    """Records with every term of the query, or of one identifier in it, if they are few."""
    chunks, matches = gathered.pool.chunks, gathered.matches
    holders = np.zeros(len(gathered.eligible), bool)
    for group in (request.terms, *identifiers(request.query)[:_MAX_IDENTIFIERS]):
        if not (wanted := set(group)):
            continue
        in_group = np.array([term in wanted for term in request.terms])
        held = np.bincount(matches.documents[in_group[matches.terms]])
        rows = set(chunks["record"][np.flatnonzero(held == len(wanted))].tolist())
        if len(rows) <= _MAX_HOLDERS:
            holders[list(rows)] = True
    return holders
