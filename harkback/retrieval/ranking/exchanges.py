"""With `file`, bring up the prompt and the last reply of an exchange in which anything matches.

Those two give the reasons for a change, often in other words than the query's, and too many tool
calls lie between them and the match for neighbours' credit to reach.
"""

import numpy as np

from harkback.core.touched.exchanges import Exchanges
from harkback.indexes.keyword.bm25 import Floats
from harkback.retrieval.pool import Candidates

# Of the exchange's best. That puts them about two places behind it.
SCORE_SHARE = 0.85
CONFIDENCE_SHARE = 0.5


def lifted(values: Floats, share: float, candidates: Candidates, exchanges: Exchanges) -> Floats:
    """Raise each exchange's two ends to a share of the highest value in it."""
    (rows,) = candidates.eligible.nonzero()
    versions = candidates.pool.records["version"][rows]
    numbers = exchanges.numbers_of(versions)
    best = np.zeros(len(exchanges.ends))
    np.maximum.at(best, numbers, values[rows])
    is_end = (exchanges.ends[numbers] == versions[:, None]).any(axis=1)
    raised = values.copy()
    raised[rows] = np.maximum(values[rows], share * best[numbers] * is_end)
    return raised
