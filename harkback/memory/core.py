"""What a Store and its handles share: one space of one database."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from harkback.indexes.vector_feeder import VectorFeeder
from harkback.memory.embedding import Embedding
from harkback.memory.writing import Writer, analyse
from harkback.retrieval import scope_cache
from harkback.storage.database import Database, Transaction
from harkback.storage.interrupts import interruptible
from harkback.storage.records import RecordRow
from harkback.storage.spaces import Space, changing, read_space


@dataclass(frozen=True)
class Core:
    database: Database
    space: str
    embedding: Embedding
    feeder: VectorFeeder

    @contextmanager
    def reading(self) -> Iterator[tuple[Transaction, Space]]:
        with self.database.read() as tx:
            yield tx, read_space(tx, self.space)

    def changing(self) -> AbstractContextManager[tuple[Transaction, Space]]:
        return changing(self.database, self.space)

    @interruptible
    def writing(self, *, defer: bool = False) -> Iterator[Writer]:
        """One change. Its vectors are made once it has committed, unless they are deferred."""
        with self.changing() as (tx, space):
            writer = Writer(tx, space)
            yield writer
        if not defer:
            self.embedding.embed_written(self.space, writer.wanting_vectors)
            if space.chunks > scope_cache.MAX_CACHED_CHUNKS:
                self.feeder.feed_in_background(damaged=False)

    def append(self, rows: Sequence[RecordRow], *, defer: bool) -> None:
        """Write new records of one session and kind, filling in their ids."""
        drafts = [analyse(row) for row in rows]
        with self.writing(defer=defer) as writer:
            writer.append(drafts)
