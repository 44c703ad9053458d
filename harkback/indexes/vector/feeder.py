"""Feed a space's vector table: copy new vectors to it from SQL, in batches and under a lock."""

import logging
import re
import threading
import time
from contextlib import suppress
from dataclasses import replace

from harkback.errors import HarkbackError, StoreError
from harkback.indexes.vector.index import open_table, table_name, tables_of, verify_table
from harkback.indexes.vector.lance import ROWS_PER_FILE
from harkback.indexes.vector.tables import TableInUseError, VectorIndexError
from harkback.storage import Database, Space, read_space
from harkback.storage.database import LockHeldError, Row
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
# Recall scans the vectors that the table lacks, in memory, until there are this many.
BACKLOG = 5_000
# A process that ends sooner than this never imports LanceDB or feeds in the background.
LONG_LIVED_SECONDS = 5.0

# LanceDB passes on the system's errors as text only.
_CANNOT_WRITE = re.compile(
    "No space left|not enough space|quota exceeded|File too large|Permission denied|Read-only file"
)

_log = logging.getLogger("harkback")


class VectorFeeder:
    def __init__(self, database: Database, space: str) -> None:
        self._database = database
        self._space = space
        self._tables = tables_of(database)
        self._next_check = time.monotonic() + LONG_LIVED_SECONDS
        self._thread: threading.Thread | None = None
        self._thread_lock = threading.Lock()
        self._closing = threading.Event()

    def feed(self, *, verify: bool, wait: bool = True) -> None:
        """Add the vectors that the table lacks, rebuilding it if it is damaged.

        If `wait` is false and another process is feeding, do nothing.
        """
        try:
            with suppress(LockHeldError), self._database.locked("vectors", wait=wait):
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
        except OSError as error:
            raise StoreError(
                f"Cannot write the vector index in {self._database.location}: {error}. "
                "Check the folder's permissions and free space."
            ) from error

    def feed_in_background(self, *, damaged: bool) -> None:
        """Feed the table in a thread if it is far behind. Call this after using a large space."""
        with self._thread_lock:
            if self._database.read_only:
                return
            busy = self._closing.is_set() or (self._thread and self._thread.is_alive())
            if busy or time.monotonic() < self._next_check:
                return
            self._next_check = time.monotonic() + LONG_LIVED_SECONDS
            self._thread = threading.Thread(
                target=self._feed_if_behind, args=(damaged,), name="harkback-index"
            )
            self._thread.start()

    def close(self) -> None:
        with self._thread_lock:
            self._closing.set()
        if self._thread:
            self._thread.join()

    def _verify(self, space: Space) -> None:
        with self._database.read() as tx:
            if (state := read_index_state(tx, space)).size:
                verify_table(tx, self._tables, space, state)

    def _feed_if_behind(self, damaged: bool) -> None:
        try:
            with self._database.read() as tx:
                space = read_space(tx, self._space)
                state = read_index_state(tx, space)
                backlog = count_vectors(tx, space, after=state.watermark)
            if damaged or backlog >= BACKLOG or _needs_training(state):
                self.feed(verify=damaged, wait=False)
        except HarkbackError as error:
            _log.warning("The vector index is behind, so recall is slower: %s", error)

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
