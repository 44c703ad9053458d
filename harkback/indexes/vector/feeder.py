"""Feed a space's vector table: copy new vectors to it from SQL, in batches and under a lock."""

import logging
import re
import threading
from contextlib import suppress
from dataclasses import replace

from harkback.indexes.vector.index import open_table, table_name, tables_of, verify_table
from harkback.indexes.vector.lance import ROWS_PER_FILE
from harkback.indexes.vector.tables import TableInUseError, VectorIndexError
from harkback.storage import Database, Space, read_space
from harkback.storage.database import Row
from harkback.storage.tables.vectors import (
    IndexState,
    count_vectors,
    read_index_state,
    unpack,
    write_index_state,
)

BATCH = ROWS_PER_FILE
# Below this, an exact search is as quick as a trained index.
TRAIN_FROM = 5_000
# Partitions are trained again once the table has grown by this factor.
_RETRAIN_GROWTH = 4
# Recall scans the vectors that the table lacks, so they can wait until there are this many.
BACKLOG = 5_000

# LanceDB passes on the system's errors as text only.
_CANNOT_WRITE = re.compile(
    "No space left|not enough space|quota exceeded|File too large|Permission denied|Read-only file"
)

_log = logging.getLogger("harkback")


class VectorFeeder:
    def __init__(self, database: Database, space: str, closing: threading.Event) -> None:
        self._database = database
        self._space = space
        self._tables = tables_of(database)
        self._closing = closing

    def feed(self, *, verify: bool, wait: bool = True) -> None:
        """Add the vectors that the table lacks, rebuilding it if it is damaged.

        Raises LockHeldError if another process is feeding, unless `wait`.
        """
        with self._database.locked("vectors", wait=wait):
            with self._database.read() as tx:
                space = read_space(tx, self._space)
                state = read_index_state(tx, space)
            try:
                self._feed(space, state, verify)
            except VectorIndexError as error:
                if _CANNOT_WRITE.search(str(error.__cause__)):  # A rebuild would fail too.
                    raise OSError(error.__cause__) from error
                _log.warning("%s Rebuilding it now.", error)
                self._feed(space, IndexState(space.epoch, state.serial), verify=False)

    def is_behind(self) -> bool:
        with self._database.read() as tx:
            space = read_space(tx, self._space)
            state = read_index_state(tx, space)
            backlog = count_vectors(tx, space, after=state.watermark)
        return backlog >= BACKLOG or _needs_training(state)

    def drop(self, *, wait: bool) -> None:
        """Delete the space's tables. Neither kind can be made to forget a vector completely."""
        with self._database.locked("vectors", wait=wait):
            with self._database.read() as tx:
                space = read_space(tx, self._space)
                state = read_index_state(tx, space)
            if state.size:
                self._save(space, IndexState(space.epoch, state.serial))
            for name in self._tables.names():
                if name.startswith(f"{space.key}-"):
                    self._tables.drop(name)

    def _verify(self, space: Space) -> None:
        with self._database.read() as tx:
            if (state := read_index_state(tx, space)).size:
                verify_table(tx, self._tables, space, state)

    def _feed(self, space: Space, state: IndexState, verify: bool) -> None:
        table = open_table(self._tables, space, state) if state.size else None
        if table is None:
            # Readers must stop trusting the table before it disappears.
            state = self._save(space, state)
            self._drop_tables(space)
        elif verify:
            self._verify(space)
        size_before = state.size
        while not self._closing.is_set() and (rows := self._next_batch(space, state.watermark)):
            chunks, changes, blobs = zip(*rows, strict=True)
            vectors = unpack(blobs)
            table = table or self._tables.create(table_name(space), vectors.shape[1])
            # A crash between these two lines duplicates rows. That is harmless, since the table
            # only proposes candidates.
            table.add(chunks, vectors)
            state = self._save(space, replace(state, watermark=max(changes), size=table.size()))
        if table is None or self._closing.is_set():
            return
        if _needs_training(state):
            table.train(state.size)
            state = replace(state, trained_size=state.size)
        elif state.size == size_before and not verify:
            return
        table.compact()
        self._save(space, state)

    def _drop_tables(self, space: Space) -> None:
        for name in self._tables.names():
            if name == table_name(space):
                self._tables.drop(name)
            elif name.startswith(f"{space.key}-"):
                # An older epoch's table can wait. An erasure stays unfinished until it is dropped.
                with suppress(TableInUseError):
                    self._tables.drop(name)

    def _next_batch(self, space: Space, after: int) -> list[Row]:
        """Return the next vectors, in whole changes, since the watermark is a change number."""
        with self._database.read() as tx:
            if read_space(tx, self._space).epoch != space.epoch:
                return []
            last = tx.value(
                "SELECT change FROM vectors WHERE space = ? AND change > ? "
                "ORDER BY change LIMIT 1 OFFSET ?",
                *(space.key, after, BATCH),
            )
            return tx.rows(
                "SELECT chunk, change, vector FROM vectors "
                "WHERE space = ? AND change > ? AND change <= ?",
                *(space.key, after, last or space.change),
            )

    def _save(self, space: Space, state: IndexState) -> IndexState:
        state = replace(state, serial=state.serial + 1)
        with self._database.write(space=self._space) as tx:
            write_index_state(tx, space, state)
        return state


def _needs_training(state: IndexState) -> bool:
    return state.size >= max(TRAIN_FROM, state.trained_size * _RETRAIN_GROWTH)
