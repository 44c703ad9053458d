"""Remove the bytes of erased rows from the store's files.

The audit entry counts the remaining steps, so any process can finish an interrupted or deferred
erasure. One rewrite serves all that were committed before it began.
"""

import logging

from harkback.errors import HarkbackError, StoreError
from harkback.indexes.indexer import Indexer
from harkback.indexes.vector.tables import TableInUseError
from harkback.storage import Database, read_space
from harkback.storage.database import LockHeldError
from harkback.storage.tables.audit import (
    DEFERRED,
    PURGE,
    REWRITE,
    set_steps_left,
    unfinished_erasures,
)
from harkback.storage.tables.spaces import space_names

READER_WAIT_SECONDS = 5.0
DELAYED = (
    "A reader still has an older view of the store, so the erased bytes remain on disk for now. "
    "They go once it ends: when the store is next opened, or with `harkback optimize`."
)

_log = logging.getLogger("harkback")


class Scrubber:
    """Scrubs on behalf of one Store, and retries on close if a reader delayed it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._delayed = False

    def finish(self) -> bool:
        self._delayed = not scrub(self._database, wait=True)
        return not self._delayed

    def finish_or_warn(self) -> None:
        if not self.finish():
            _log.warning("%s", DELAYED)

    def resume_unfinished(self) -> None:
        """Scrub without waiting for readers. The store is still usable, so failures only warn."""
        try:
            self._delayed = not scrub(self._database, wait=False, deferred=False)
        except HarkbackError as error:
            self._delayed = False
            _log.warning("%s", error)

    def close(self) -> None:
        if self._delayed:
            self.resume_unfinished()
        self._delayed = False


def scrub(database: Database, *, wait: bool, deferred: bool = True) -> bool:
    """Finish the pending erasures. Return False if a reader or another scrubber blocks that.

    Without `deferred`, those that were deferred are finished only if another needs the rewrite.
    """
    if not _unfinished(database, deferred):
        return True
    try:
        with database.locked("erasure", wait=wait):
            # Listed first, since the rewrite may miss an erasure that commits after this.
            erasures = _unfinished(database, deferred)
            if fresh := [erasure for erasure, steps in erasures.items() if steps >= REWRITE]:
                purge_indexes(database, {space for space, _ in fresh}, wait=wait)
                database.rewrite()
                _save_progress(database, fresh, PURGE)
            if erasures and not database.purge_old_snapshots(READER_WAIT_SECONDS if wait else 0):
                return False
            _save_progress(database, list(erasures), 0)
            return True
    except (LockHeldError, TableInUseError):
        return False
    except (OSError, StoreError) as error:
        raise StoreError(
            "The erased records are gone from every read, but not yet from the files in "
            f"{database.location}. Run `harkback optimize` once this is put right: {error}"
        ) from error


def purge_indexes(database: Database, spaces: set[int], *, wait: bool) -> None:
    with database.read() as tx:
        names = [name for name in space_names(tx) if read_space(tx, name).key in spaces]
    for name in names:
        Indexer(database, name).purge(wait=wait)


def _unfinished(database: Database, deferred: bool) -> dict[tuple[int, str], int]:
    with database.read() as tx:
        erasures = unfinished_erasures(tx)
    if deferred or REWRITE in erasures.values():
        return erasures
    return {erasure: steps for erasure, steps in erasures.items() if steps != DEFERRED}


def _save_progress(database: Database, erasures: list[tuple[int, str]], steps_left: int) -> None:
    with database.write() as tx:
        set_steps_left(tx, erasures, steps_left)
