"""The interface of the on-disk keyword index, which is written in the record's transaction."""

from collections.abc import Sequence
from typing import Protocol

from harkback.indexes.keyword import fts5, gin
from harkback.storage import Scope, Space, Transaction
from harkback.storage.tables.chunks import ChunkRow
from harkback.storage.tables.ranking import Column


class KeywordIndex(Protocol):
    def index_chunks(self, tx: Transaction, space: Space, chunks: Sequence[ChunkRow]) -> None: ...

    def unindex_chunks(self, tx: Transaction, space: Space, chunks: Sequence[ChunkRow]) -> None: ...

    def merge_segments(self, tx: Transaction) -> None:
        """Compact the index, dropping the terms of deleted chunks."""

    def clear(self, tx: Transaction) -> None:
        """Empty the index, even a damaged one. Call `rebuild` in the same transaction."""

    def rebuild(self, tx: Transaction) -> None:
        """Rebuild the index from the chunks of every space."""

    def matches_chunks(self, tx: Transaction) -> bool:
        """Return whether the index is consistent with the chunks of every space."""

    def occurrences(self, tx: Transaction, space: Space, term: str) -> Column:
        """Return the keys of the chunks that contain a term, once for each occurrence."""

    def starting_with(self, tx: Transaction, space: Space, scope: Scope, prefix: str) -> list[str]:
        """Return the scope's terms that have a prefix, perhaps with others of the space."""


def keyword_index(tx: Transaction) -> KeywordIndex:
    return fts5 if tx.dialect == "sqlite" else gin
