"""The state that a Store and its handles share: one space of one database."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from harkback.core.embedding import Embedding
from harkback.core.redaction import Redactor, is_redacting
from harkback.core.writer import Writer, analyse
from harkback.indexes.indexer import Indexer
from harkback.storage import Database, RecordRow, Space, Transaction, read_space
from harkback.storage.interrupts import interruptible
from harkback.storage.tables.spaces import changing


@dataclass(frozen=True)
class Core:
    database: Database
    space: str
    embedding: Embedding
    indexer: Indexer
    always_redacts: bool

    @property
    def redact(self) -> bool:
        """Whether secrets are removed from the records that this call writes."""
        return self.always_redacts or is_redacting()

    @contextmanager
    def reading(self) -> Iterator[tuple[Transaction, Space]]:
        with self.database.read() as tx:
            yield tx, read_space(tx, self.space)

    def changing(self) -> AbstractContextManager[tuple[Transaction, Space]]:
        return changing(self.database, self.space)

    @interruptible
    def writing(self, *, defer: bool = False) -> Iterator[Writer]:
        """Open a write transaction. New chunks are embedded after its commit, unless deferred."""
        with self.changing() as (tx, space):
            writer = Writer(tx, space, Redactor() if self.redact else None)
            yield writer
        if not defer:
            self.embedding.embed_written(self.space, writer.wanting_vectors)
            if self.indexer.wants_columns(space):
                self.indexer.update_in_background()

    def append(self, rows: Sequence[RecordRow], *, defer: bool) -> None:
        """Write new records of one session and kind, filling in their ids."""
        drafts = [analyse(row) for row in rows]
        with self.writing(defer=defer) as writer:
            writer.append(drafts)
