"""Keep a space's derived indexes near its data: on demand, or in a background thread."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from harkback.errors import HarkbackError, StoreError
from harkback.indexes.columns.building import reading_cost
from harkback.indexes.columns.segment import LAYOUT
from harkback.indexes.columns.writer import ColumnWriter, Effort
from harkback.indexes.vector.feeder import VectorFeeder
from harkback.indexes.vector.index import tables_of
from harkback.indexes.vector.tables import TableInUseError
from harkback.storage import Database, Space, Transaction, read_space
from harkback.storage.database import LockHeldError
from harkback.storage.tables.deletion import clear_erased, count_erased
from harkback.storage.tables.ranking import changed_versions
from harkback.storage.tables.segments import list_segments, watermark_of
from harkback.storage.tables.spaces import changing
from harkback.storage.tables.vectors import count_vectors, read_index_state

# A scope of up to this many chunks is read whole from SQL, and needs no index.
MAX_CACHED_CHUNKS = 5_000
# From this many chunks, a vector table is quicker than a scan of the columns.
VECTOR_TABLE_FROM = 2_000_000
# Each new process reads the chunks that the columns lack from SQL, until there are this many.
BACKLOG = 1_000
# The log of erased versions may hold this many, or as many as the space has chunks.
MAX_LOGGED_ERASURES = 10_000
# A process that ends sooner than this does not look for work, and so never imports LanceDB.
LONG_LIVED_SECONDS = 5.0

_BEHIND = "The index is behind, so recall is slower: %s"
_log = logging.getLogger("harkback")


class Indexer:
    def __init__(self, database: Database, space: str, *, always: bool = False) -> None:
        """With `always`, a space of any size has columns and a vector table."""
        self.always = always
        self._database = database
        self._space = space
        self._closing = threading.Event()
        self.columns = ColumnWriter(database, space)
        self._tables = tables_of(database)
        self._feeder = VectorFeeder(database, space, self._closing)
        self._opened_at = time.monotonic()
        self._next_check = self._opened_at + LONG_LIVED_SECONDS
        self._next_retry = 0.0
        self._thread: threading.Thread | None = None
        self._thread_lock = threading.Lock()

    def wants_columns(self, space: Space) -> bool:
        return space.size > (0 if self.always else MAX_CACHED_CHUNKS)

    def wants_table(self, space: Space) -> bool:
        return space.chunks > (0 if self.always else VECTOR_TABLE_FROM) and self._tables.are_usable

    def uses_table(self, space: Space) -> bool:
        is_long_lived = time.monotonic() > self._opened_at + LONG_LIVED_SECONDS
        return self.wants_table(space) and (self.always or is_long_lived)

    def indexed_vectors(self, tx: Transaction, space: Space) -> int:
        if self.wants_table(space):
            return read_index_state(tx, space).size
        saved = watermark_of(list_segments(tx, space, LAYOUT))
        return count_vectors(tx, space) - count_vectors(tx, space, after=saved) if saved else 0

    def optimize(self) -> None:
        """Verify every index, and bring it fully up to date."""
        with self._database.read() as tx:
            space = read_space(tx, self._space)
            has_table = read_index_state(tx, space).size > 0
            erased = count_erased(tx, space)
        # By then, making everything anew costs less than those erasures did.
        if erased > max(space.chunks, MAX_LOGGED_ERASURES):
            with changing(self._database, self._space) as (tx, space):
                clear_erased(tx, space)
        with self._translated_errors():
            self.columns.update(Effort.COMPACT, create=self.wants_columns(space))
            try:
                if not (has_table or self.wants_table(space)):
                    self._feeder.drop(wait=True)  # One of an earlier epoch or release may be left.
                elif self._tables.are_usable:  # If not, it stays for the machine that made it.
                    self._feeder.feed(verify=True)
            except TableInUseError as error:  # The columns serve until it can be replaced.
                _log.warning("The old vector index remains for now: %s", error)

    def purge(self, *, wait: bool) -> None:
        """Leave nothing of the records erased so far in any index."""
        self.columns.update(Effort.MEND, wait=wait, create=False)
        self._feeder.drop(wait=wait)

    def save_columns(self, *, mend: bool = False, wait: bool = True) -> None:
        """Save what the columns lack, if that is much, or `mend` them.

        It waits for another process that is at it only if there are no sound columns to use.
        """
        with self._database.read() as tx:
            space = read_space(tx, self._space)
            if not (self.wants_columns(space) or mend):
                return
            saved = watermark_of(list_segments(tx, space, LAYOUT))
            if not mend and reading_cost(tx, changed_versions(tx, space, saved), BACKLOG) < BACKLOG:
                return
        with self._translated_errors(), suppress(LockHeldError):
            effort = Effort.MEND if mend else Effort.SAVE
            self.columns.update(effort, wait=wait and (mend or not saved))

    def save_after_write(self) -> None:
        """Save the columns now. The write has committed, so a failure is only logged."""
        try:
            self.save_columns(wait=False)
        except StoreError as error:
            _log.warning(_BEHIND, error)

    def update_in_background(
        self, *, is_due: bool = False, mend_columns: bool = False, mend_table: bool = False
    ) -> None:
        """Update what is far behind, in a thread. Call this after using a large space."""
        with self._thread_lock:
            now, is_due = time.monotonic(), is_due or mend_columns
            busy = self._closing.is_set() or (self._thread and self._thread.is_alive())
            if busy or self._database.read_only:
                return
            if now >= (self._next_retry if is_due else self._next_check):
                may_feed = now >= self._next_check
                self._next_retry = now + LONG_LIVED_SECONDS
                self._next_check = self._next_retry if may_feed else self._next_check
                arguments = mend_columns, mend_table, may_feed
                thread = threading.Thread(target=self._run, args=arguments, name="harkback-index")
                with suppress(RuntimeError):  # No thread starts once the main one has ended.
                    thread.start()
                    self._thread = thread

    def close(self) -> None:
        with self._thread_lock:
            self._closing.set()
        if self._thread:
            self._thread.join()

    def _run(self, mend_columns: bool, mend_table: bool, may_feed: bool) -> None:
        try:
            self.save_columns(mend=mend_columns, wait=False)
            with self._database.read() as tx:
                may_feed = may_feed and self.wants_table(read_space(tx, self._space))
            if may_feed and (mend_table or self._feeder.is_behind()):
                with self._translated_errors(), suppress(LockHeldError):
                    self._feeder.feed(verify=mend_table, wait=False)
        except HarkbackError as error:
            _log.warning(_BEHIND, error)

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        except OSError as error:
            # Or a full disk would keep a core busy with builds that cannot be saved.
            now = time.monotonic()
            self._next_retry = self._next_check = now + LONG_LIVED_SECONDS + 20 * (now - began)
            raise StoreError(
                f"Cannot write the index in {self._database.location}: {error}. "
                "Check the folder's permissions and free space."
            ) from error
