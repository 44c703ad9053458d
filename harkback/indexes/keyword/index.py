"""The on-disk keyword index, written with the record itself: FTS5 or GIN, over analysed terms."""

from collections.abc import Sequence
from typing import Protocol

from harkback.indexes.keyword import fts5, gin
from harkback.storage.database import Transaction
from harkback.storage.tables.chunks import ChunkRow
from harkback.storage.tables.ranking import Column
from harkback.storage.tables.spaces import Space


class KeywordIndex(Protocol):
    def index_chunks(self, tx: Transaction, space: Space, chunks: Sequence[ChunkRow]) -> None: ...

    def unindex_chunks(self, tx: Transaction, space: Space, chunks: Sequence[ChunkRow]) -> None: ...

    def merge_segments(self, tx: Transaction) -> None: ...

    def clear(self, tx: Transaction) -> None:
        """This works on a damaged index too. Call `rebuild` in the same transaction."""

    def rebuild(self, tx: Transaction) -> None:
        """Index every space's chunks afresh."""

    def matches_chunks(self, tx: Transaction) -> bool: ...

    def occurrences(self, tx: Transaction, space: Space, term: str) -> Column:
        """The chunks that hold a term, each as often as it does."""


def keyword_index(tx: Transaction) -> KeywordIndex:
    return fts5 if tx.dialect == "sqlite" else gin
