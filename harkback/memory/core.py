"""What a Store and its handles share: one space of one database."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from harkback.memory import writing
from harkback.memory.embedding import Embedding
from harkback.storage.database import Database, Transaction
from harkback.storage.records import RecordRow
from harkback.storage.spaces import Space, changing, read_space


@dataclass(frozen=True)
class Core:
    database: Database
    space: str
    embedding: Embedding

    @contextmanager
    def reading(self) -> Iterator[tuple[Transaction, Space]]:
        with self.database.read() as tx:
            yield tx, read_space(tx, self.space)

    def changing(self) -> AbstractContextManager[tuple[Transaction, Space]]:
        return changing(self.database, self.space)

    def append(self, rows: Sequence[RecordRow], *, defer: bool) -> None:
        """Write new records of one session and kind, filling in their ids."""
        drafts = [writing.analyse(row) for row in rows]
        with self.changing() as (tx, space):
            wanting_vectors = writing.append(tx, space, drafts)
        if not defer:
            self.embedding.embed_written(self.space, wanting_vectors)
