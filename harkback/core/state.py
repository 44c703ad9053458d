"""The state that a Store and its handles share: one space of one database."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from harkback.core.embedding import Embedding
from harkback.core.redaction import is_redacting
from harkback.core.writer import Draft, Drafter, Rehearsal, TooMuchToDraftError, Writer, analyse
from harkback.errors import HarkbackError
from harkback.indexes import indexer
from harkback.indexes.indexer import Indexer
from harkback.storage import Database, RecordRow, Space, Transaction, read_space
from harkback.storage.interrupts import interruptible
from harkback.storage.tables.spaces import changing

_Result = TypeVar("_Result")

# In characters. At worst, about a third of a second.
DRAFTED_UNDER_LOCK = 100_000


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

    def draft(self, row: RecordRow) -> Draft:
        """Analyse a row before the lock is taken, and redact it in place if this call does so."""
        return analyse(row, redact=self.redact)

    @interruptible
    def writing(self, *, defer: bool = False, drafter: Drafter | None = None) -> Iterator[Writer]:
        """Open a write transaction. New chunks are embedded after its commit, unless deferred."""
        with self.changing() as (tx, space):
            writer = Writer(tx, space, drafter or Drafter(redact=self.redact))
            yield writer
        # Indexing a long record takes seconds, which no recall should have to spend.
        if is_long := writer.most_chunks >= indexer.BACKLOG:
            self.indexer.save_after_write()
        if not defer:
            self.embedding.embed_written(self.space, writer.wanting_vectors)
            if is_long:
                self.indexer.save_after_write()
            elif self.indexer.wants_columns(space):
                self.indexer.update_in_background()

    def write(self, work: Callable[[Writer], _Result], *, defer: bool = False) -> _Result:
        """Run `work` in a write transaction, for when its rows depend on what is stored.

        If they prove long, it is rolled back, rehearsed without the lock, and run again. So it
        must change nothing except through the writer's methods.
        """
        drafter = Drafter(redact=self.redact, room=DRAFTED_UNDER_LOCK)
        with suppress(TooMuchToDraftError), self.writing(defer=defer, drafter=drafter) as writer:
            return work(writer)
        drafter.room = math.inf
        with suppress(HarkbackError), self.reading() as (tx, space):  # The real run reports it.
            work(Rehearsal(tx, replace(space, clock=space.now()), drafter))
        with self.writing(defer=defer, drafter=drafter) as writer:
            return work(writer)

    def append(self, rows: Sequence[RecordRow], *, defer: bool) -> None:
        """Write new records of one session and kind, filling in their ids."""
        drafts = [self.draft(row) for row in rows]
        with self.writing(defer=defer) as writer:
            writer.append(drafts)
