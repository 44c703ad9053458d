"""The one interface between the pipeline and the three sources of candidates.

- `in_memory.py` holds a small scope whole, so that every record is a candidate.
- `indexed.py` picks candidates from a large scope with the keyword and vector indexes.
- `deadline.py` reads them straight from SQL, for a hook, which has no time to fill a cache.

`cache.py` chooses between the first two, and keeps them up to date between recalls.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from harkback.retrieval.pool import Candidates
from harkback.retrieval.request import Request
from harkback.storage import Space, Transaction


class CandidateSource(Protocol):
    def respell(self, tx: Transaction, space: Space, request: Request) -> Request:
        """Return the request with its terms as the scope spells them. It needs no vector."""

    def gather(self, tx: Transaction, space: Space, request: Request) -> Candidates:
        """Return the records to rank. The request has its vector by now, if it is to get one."""


OpenedSource = tuple[Transaction, Space, CandidateSource]
OpenSource = Callable[[Request], AbstractContextManager[OpenedSource]]
"""Begins a read transaction, and does the work that needs no query vector."""
