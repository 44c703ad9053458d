"""The one interface between the pipeline and the two sources of candidates.

- `in_memory.py` holds a small scope whole, so that every record is a candidate.
- `indexed.py` picks candidates from a large scope, by its space's columns.

`cache.py` chooses between them, and keeps them up to date between recalls.
"""

from typing import Protocol

from harkback.retrieval.pool import Candidates
from harkback.retrieval.request import Request
from harkback.storage import Space, Transaction


class CandidateSource(Protocol):
    def respell(self, tx: Transaction, space: Space, request: Request) -> Request:
        """Return the request with its terms as the scope spells them. It needs no vector."""

    def gather(self, tx: Transaction, space: Space, request: Request) -> Candidates:
        """Return the records to rank. The request has its vector by now, if it is to get one."""
