"""Finish deferred erasures in a server's background thread."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from harkback.errors import HarkbackError
from harkback.memory.deleting.scrubbing import DELAYED, scrub
from harkback.memory.store import Store, core_of
from harkback.storage import Database
from harkback.storage.tables.audit import oldest_unfinished
from harkback.storage.tables.spaces import wall_clock

_log = logging.getLogger("harkback")


@contextmanager
def scrubbing_in_background(store: Store, interval: float) -> Iterator[None]:
    """Finish every space's erasures whenever the oldest has waited `interval` seconds.

    Leaving the block waits for a rewrite that has begun, and starts none.
    """
    database, stop = core_of(store).database, threading.Event()
    thread = threading.Thread(
        target=_run, args=(database, interval, stop), name="harkback-scrub", daemon=True
    )
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _run(database: Database, interval: float, stop: threading.Event) -> None:
    pause = 0.0
    while not database.read_only and not stop.wait(min(pause, threading.TIMEOUT_MAX)):
        try:
            pause = _scrub_if_due(database, interval)
        except (HarkbackError, OSError) as error:
            pause = interval
            _log.warning("Erasures could not be finished, and will be tried again. %s", error)


def _scrub_if_due(database: Database, interval: float) -> float:
    """Return the seconds until the next look.

    The audit log keeps the time, so restarts put nothing off, and several servers share a rewrite.
    """
    with database.read() as tx:
        oldest = oldest_unfinished(tx)
    if oldest is None:
        return interval
    # An age below zero means that the clock was set back, which must not hold an erasure up.
    if 0 <= (age := (wall_clock() - oldest) / 1e6) < interval:
        return interval - age
    if not scrub(database, wait=True):
        _log.warning("%s", DELAYED)
    return interval
